"""Moderators' decisions, through the Python API alone."""

import pytest

from streamstylo import Monitor
from tests.records import label, post
from tests.samples import ADVERT, HONEST, INTRUDER, NUISANCE, ORDINARY, OWNER, START

PHISHING = "URGENT your bank account is locked, verify your password now at http://bank{}.example/login to claim refund"
TICKETS = "the zorblat quartet plays this saturday and my four seats are going spare, whisper me"


@pytest.fixture
def monitor():
    with Monitor(depth="fast") as monitor:
        yield monitor


def timeline(texts, first=0, account="a"):
    return [post(n, account, text) for n, text in enumerate(texts, first)]


def honest_labels(count=10):
    return [label(f"h{n}", False, account=f"h{n}", text=text) for n, text in enumerate(ORDINARY[:count])]


def spam(monitor, text, account="stranger", **fields):
    return monitor.process([post(None, account, text, **fields)]).verdicts[0].detectors["spam"]


def test_a_post_on_which_a_detector_raises_fails_alone(caplog):
    posts = [post(1, "a", ADVERT, ts=START), post(2, "b", f"{ADVERT} poison", ts=START), post(3, "c", ADVERT, ts=START)]
    with Monitor(depth="fast", plugins=["tests.plugins:Fragile"], detectors={"spam": {"daily_cap": 2}}) as monitor:
        result = monitor.process(posts)
    verdicts, alerts = result
    assert [alert.account for alert in alerts] == ["a", "c"]
    assert [verdict.detectors["spam"].reason for verdict in verdicts] == [None, "failed", None]
    assert [(rejection.index, rejection.kind) for rejection in result.rejected] == [(1, "KeyError")]
    assert "plugins.py" in caplog.text and "poison" not in caplog.text


@pytest.mark.parametrize("removal", [{"type": "delete", "id": 1}, post(1, "a", "never mind")], ids=["delete", "edit"])
def test_an_alerted_post_still_teaches_once_its_text_is_gone(monitor, removal):
    monitor.process([post(1, "a", ADVERT), removal, label(1, False)])
    assert spam(monitor, ADVERT).verdict == "pass"
    assert "prize" not in str(monitor.labels())


def test_a_post_that_passed_can_be_deleted_and_then_labelled(monitor):
    monitor.process([post(1, "a", TICKETS), {"type": "delete", "id": 1}, label(1, True)])
    assert spam(monitor, TICKETS).verdict == "flag"


def test_an_alert_can_be_labelled_however_much_its_account_has_posted_since(monitor):
    monitor.process([*timeline([ADVERT, *[f"{ADVERT} {n}" for n in range(300)]]), label(0, False)])
    assert spam(monitor, ADVERT).verdict == "pass"


@pytest.mark.parametrize(
    "fields",
    [{"quoted": ADVERT}, {"text": f"> {ADVERT}\nwow"}],
    ids=["shared from outside", "quoted in the text"],
)
def test_a_label_on_quoted_spam_spares_the_words_around_it(monitor, fields):
    record = post(1, "a", "have a look at this, everybody in the garden group") | fields
    own_words = record["text"].split("\n")[-1]
    monitor.process([*honest_labels(), post(0, "z", own_words)])
    before = spam(monitor, own_words).score
    assert monitor.process([record, label(1, True)]).alerts
    assert spam(monitor, own_words).score < 1.5 * before
    monitor.process([label(1, False)])
    assert not monitor.process([record | {"account": "b"}]).alerts


def test_a_label_teaches_hidden_links_and_the_end_of_a_long_post(monitor):
    hidden, long = {"links": ["https://zorblat.example/t"]}, " ".join([*HONEST[:30], TICKETS])
    monitor.process([post(1, "a", "the notes from our last meeting", **hidden), post(2, "b", long)])
    monitor.process([label(1, True), label(2, True)])
    assert len(long) > 1200 and spam(monitor, long, "c").verdict == "flag"
    assert spam(monitor, "the notes from our last meeting", "d", **hidden).verdict == "flag"
    assert [(found["text"], found.get("links")) for found in monitor.labels()][1] == (long, None)


@pytest.mark.parametrize("text", ["thanks", "ok", "good morning", "thank you so much"])
def test_a_spam_label_on_everyday_words_moves_no_honest_post(monitor, text):
    monitor.process([*honest_labels(), post(1, "bot", text), label(1, True)])
    everyday = [text, f"{text}!", f"{text} all", f"{text} @ann", f"ok {text}", *HONEST[:40]]
    assert not monitor.process([post(n, f"u{n}", words) for n, words in enumerate(everyday, 2)]).alerts


def test_an_honest_label_silences_no_other_evidence(monitor):
    monitor.process([post(1, "a", "hey"), label(1, False)])
    assert monitor.process([post(f"f{n}", "flooder", "hey", ts=START + n / 2) for n in range(40)]).alerts
    assert spam(monitor, "hey", quoted=ADVERT).verdict == "flag"


def test_a_log_of_removals_alone_teaches(monitor):
    monitor.process([label(n, True, account=f"bot{n}", text=text) for n, text in enumerate(NUISANCE[:25])])
    assert spam(monitor, NUISANCE[-1]).verdict == "flag"
    assert not monitor.process([post(None, f"u{n}", text) for n, text in enumerate(ORDINARY + HONEST)]).alerts


def mismatch(monitor, texts, first):
    return [verdict.detectors["mismatch"].verdict for verdict in monitor.process(timeline(texts, first)).verdicts]


@pytest.mark.parametrize("number", [0, len(OWNER) - 2])
def test_same_person_on_a_post_of_the_owner_does_not_clear_the_intruder(monitor, number):
    monitor.process([*timeline(OWNER + INTRUDER[:-1]), label(number, False, "mismatch")])
    assert mismatch(monitor, INTRUDER[-1:], 100) == ["flag"]


def test_withdrawing_same_person_brings_the_suspicion_back_after_later_posts(monitor):
    last = len(OWNER + INTRUDER) - 3
    monitor.process([*timeline(OWNER + INTRUDER[:-2]), label(last, False, "mismatch")])
    assert mismatch(monitor, INTRUDER[-2:], 100) == ["pass"] * 2
    monitor.process([label(last, None, "mismatch")])
    assert mismatch(monitor, INTRUDER[:1], 200) == ["flag"]


def test_withdrawing_a_spam_label_gives_the_account_its_history_back(monitor):
    with Monitor(depth="fast") as plain:
        expected = plain.process(timeline(OWNER)).verdicts[-1]
    events = [*timeline(OWNER[:-3]), label(len(OWNER) - 4, True), *timeline(OWNER[-3:-1], len(OWNER) - 3)]
    events += [label(len(OWNER) - 4, None), *timeline(OWNER[-1:], len(OWNER) - 1)]
    assert monitor.process(events).verdicts[-1] == expected


def test_a_dismissal_ends_the_cool_down_and_its_withdrawal_restores_it(monitor):
    monitor.process([post(1, "a", ADVERT, ts=START), label(1, False), label(1, None)])
    assert not monitor.process([post(2, "a", f"{ADVERT} now", ts=START + 60), label(1, False)]).alerts
    later = [post(f"x{n}", "a", PHISHING.format(n), ts=START + 600 * (n + 1)) for n in range(50)]
    assert [alert.post_id for alert in monitor.process(later).alerts if alert.detector == "spam"] == ["x0"]


def test_another_kind_of_abuse_breaks_through_a_cool_down_a_few_times_at_most(monitor):
    texts = [ADVERT, f"{ADVERT} today", PHISHING.format(1), PHISHING.format(2), ADVERT, PHISHING.format(3)]
    alerts = monitor.process([post(n, "a", text, ts=START + 600 * n) for n, text in enumerate(texts)]).alerts
    assert [alert.post_id for alert in alerts if alert.detector == "spam"] == ["0", "2", "4"]


def test_feedback_on_an_id_that_two_accounts_use_is_refused(monitor):
    question = "Does anyone know when the library opens on Sunday?"
    result = monitor.process([post(1, "ann", question), post(1, "bot", ADVERT), label(1, True)])
    assert spam(monitor, question).verdict == "pass"
    assert "several accounts use this post id" in result.rejected[0].cause


@pytest.mark.parametrize("post_id", [0, "unknown"])
def test_no_label_outlives_the_erasure_of_its_account(monitor, post_id):
    monitor.process(timeline([TICKETS, *(f"line {n}" for n in range(120))]))
    monitor.process([label(post_id, True, text=TICKETS), {"type": "erase", "account": "a"}])
    assert spam(monitor, TICKETS).verdict == "pass"


def test_a_label_records_the_post_its_signals_and_the_decision_and_comes_back_as_it_was(monitor):
    record = post(1, "a", ADVERT, links=["https://other.example/x"], quoted="see this")
    [alert] = monitor.process([record, label(1, True, moderator="kim", note="third time")]).alerts
    [found] = monitor.labels()
    expected = {"text": ADVERT, "quoted": "see this", "model": alert.model, "score": alert.score, "flagged": True}
    assert (expected | {"moderator": "kim", "note": "third time"}).items() <= found.items()
    assert list(found["links"]) == record["links"] and found["signals"] and found["taken"]
    with Monitor(depth="fast") as other:
        other.process([found])
        assert other.labels() == [found]


def test_a_check_explains_a_post_and_leaves_no_trace(monitor):
    checks = [monitor.check("a", ADVERT, id=1) for _ in range(5)]
    assert checks[0] == checks[-1] and checks[0].alerts == ["spam"]
    assert all(finding.reasons for finding in checks[0].detectors.values())
    assert monitor.score("a", ADVERT, id=1).alerts == ["spam"]
