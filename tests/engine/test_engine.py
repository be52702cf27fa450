from itertools import pairwise
from random import Random
from unittest.mock import Mock

import pytest

from streamstylo.engine.account import ID_WINDOW, Account
from streamstylo.engine.labels import LabelBook
from streamstylo.engine.normal import Normal
from streamstylo.errors import UserError
from streamstylo.events import Delete, Erase, Feedback, Post, Probe
from streamstylo.results import DETECTORS, Label
from streamstylo.state.labels import decode_label, encode_label
from tests.samples import ADVERT, HONEST, NUISANCE, ORDINARY, OWNER, RECORDS, START, finding, labelled, posts_by

DAY = 86_400


def eventful_stream(seed):
    rng, events = Random(seed), []
    for n, record in enumerate(RECORDS):
        events.append(Post(record["account"], record["text"], str(n), START + 20 * n))
        earlier = rng.randint(max(0, n - 5), n)
        account = RECORDS[earlier]["account"]
        events += rng.choices(
            [
                [],
                [Feedback(str(earlier), rng.choice(DETECTORS), rng.choice([True, False, None]))],
                [Delete(str(earlier))],
                [Post(account, rng.choice(HONEST), str(earlier))],
                [Erase(account)],
            ],
            [40, 6, 2, 2, 0.5],
        )[0]
    return events


@pytest.mark.parametrize("seed", range(3))
def test_results_do_not_depend_on_where_batches_end(make_engine, seed):
    events = eventful_stream(seed)
    whole, pieces = make_engine(), make_engine()
    expected = whole.process(events)
    cuts = [0, *sorted(Random(seed).sample(range(len(events)), 60)), len(events)]
    outcomes = [pieces.process(events[start:end]) for start, end in pairwise(cuts)]
    assert [verdict for outcome in outcomes for verdict in outcome.verdicts] == expected.verdicts
    assert [alert for outcome in outcomes for alert in outcome.alerts] == expected.alerts
    assert pieces.fingerprint() == whole.fingerprint()


def test_accounts_that_take_turns_get_the_verdicts_of_one_post_at_a_time(make_engine):
    events = [Post(f"a{n % 7}", text, str(n), START + n) for n, text in enumerate([*HONEST, *[ADVERT] * 9, *OWNER] * 2)]
    together, single = make_engine().process(events), make_engine()
    outcomes = [single.process([event]) for event in events]
    assert [verdict for outcome in outcomes for verdict in outcome.verdicts] == together.verdicts
    assert [alert for outcome in outcomes for alert in outcome.alerts] == together.alerts != []


@pytest.mark.parametrize("seed", range(3))
def test_models_depend_on_the_surviving_labels_alone(make_engine, seed):
    first, late = make_engine(), make_engine()
    first.process(eventful_stream(seed))
    for label in first.labels():
        late.learn(label)
    assert first.labels() and late.fingerprint() == first.fingerprint()


@pytest.mark.parametrize("seed", range(3))
def test_labels_taken_back_between_posts_leave_the_models_of_the_survivors(make_engine, seed):
    rng, first, late = Random(seed), make_engine(), make_engine()
    texts, probes = [*NUISANCE[:6], *ORDINARY[:6], "too short"], posts_by("probe", [*NUISANCE[:6], *ORDINARY[:6]])
    for _ in range(120):
        features = {f"feature{rng.randrange(40)}": rng.random()}
        label = rng.choice([True, False, None])
        first.learn(Label(rng.choice(DETECTORS[:2]), "a", str(rng.randrange(12)), label, rng.choice(texts), features))
        if rng.random() < 0.5:
            first.fingerprint()  # teaches, as the next post would
    for label in first.labels():
        late.learn(label)
    assert late.fingerprint() == first.fingerprint()
    assert late.process(probes).verdicts == first.process(probes).verdicts


def test_a_changed_label_has_only_the_later_ones_learned_again():
    detector = Mock()
    book = LabelBook({"spam": detector})
    for number in range(100):
        book.add(Label("spam", "a", str(number), True))
    book.teach()
    detector.reset_mock()
    book.add(Label("spam", "a", "97", False))
    book.teach()
    detector.unlearn.assert_called_once_with(3)
    assert [call.args[0].post_id for call in detector.learn.call_args_list] == ["98", "99", "97"]


@pytest.mark.parametrize("count", [1000, 10_000])
def test_a_flood_of_revisions_costs_a_few_lessons_each_and_is_caught_up_with(count):
    learned = []
    detector = Mock(learn=Mock(side_effect=learned.append), unlearn=lambda n: [learned.pop() for _ in range(n)])
    book = LabelBook({"spam": detector})
    for number in range(count):
        book.add(Label("spam", "a", str(number), True))
        book.add(Label("spam", "a", str(number // 2), False))
        wait = book.teach()
        book.count_posts(1)
    assert detector.learn.call_count < 4 * count and learned != book.all()
    book.count_posts(wait)
    book.teach()
    assert learned == book.all()


def test_postponed_learning_does_not_depend_on_where_batches_end(make_engine, monkeypatch):
    monkeypatch.setattr("streamstylo.engine.labels.MAX_CREDIT", 0)
    events = labelled("spam", NUISANCE[:4], True) + labelled("spam", ORDINARY[:10], False)
    for number in range(2):
        events += [Feedback(f"True{number}", "spam", None), *posts_by(f"a{number}", NUISANCE * 2)]
    whole, single = make_engine().process(events), make_engine()
    assert [verdict for event in events for verdict in single.process([event]).verdicts] == whole.verdicts


def test_packed_accounts_give_the_same_verdicts(make_engine, monkeypatch):
    events = eventful_stream(0)
    expected = make_engine().process(events).verdicts
    monkeypatch.setattr("streamstylo.engine.memory.LIVE_ACCOUNTS", 1)
    engine = make_engine()
    assert [verdict for event in events for verdict in engine.process([event]).verdicts] == expected


def test_with_a_shared_log_labels_wait_for_the_log(make_engine):
    engine = make_engine(shared_log=True)
    before = engine.fingerprint()
    [label] = engine.process(labelled("spam", [ADVERT], False)).labels
    assert engine.fingerprint() == before
    engine.learn(label)
    assert engine.fingerprint() != before


def test_feedback_is_counted_by_confusion_cell(engine):
    events = labelled("spam", [ADVERT, NUISANCE[0]], True) + labelled("spam", [f"{ADVERT} now", ORDINARY[0]], False)
    cells = [cell for _, cell in engine.process(events).feedback]
    assert cells == ["true_positive", "false_negative", "false_positive", "true_negative"]


def test_an_alerted_post_can_be_labelled_long_after_and_others_need_their_text(engine):
    engine.process(posts_by("a", [ADVERT, *ORDINARY, *ORDINARY]))
    outcome = engine.process([Feedback("a-0", "spam", True), Feedback("a-1", "spam", False)])
    assert [label.text for label in outcome.labels] == [ADVERT]
    assert outcome.events["unmatched"] == 1
    [label] = engine.process([Feedback("a-1", "spam", False, text=ORDINARY[0])]).labels
    assert (label.account, label.text) == ("a", ORDINARY[0])


def test_a_delete_removes_the_text_and_a_replay_does_not_restore_it(engine):
    post = Post("a", ADVERT, "1")
    engine.process([post])
    assert b"cash prize" in engine.store.load("a").to_bytes()
    engine.process([Delete("1"), post])
    assert b"cash prize" not in engine.store.load("a").to_bytes()


def test_ids_are_remembered_for_the_stated_window(engine):
    engine.process(posts_by("a", ["hello"] * (ID_WINDOW + 1)))
    assert engine.process([Delete("a-0"), Delete("a-1")]).events == {"unmatched": 1, "deleted": 1}


def test_another_account_cannot_take_over_a_post_id(engine):
    engine.process([Post("a", "first words", "1"), Post("b", "other words", "1"), Erase("b"), Delete("1")])
    assert b"first words" not in engine.store.load("a").to_bytes()


def test_a_probe_always_alerts_and_changes_nothing(engine):
    alerts = engine.process([Probe("t1", "ops"), Probe("t2", "ops")]).alerts
    assert [(alert.detector, alert.post_id) for alert in alerts] == [("probe", "t1"), ("probe", "t2")]
    assert engine.store.load("ops") is None


def test_an_alert_has_the_same_id_on_every_replay_and_its_own_for_each_revision(make_engine):
    posts = [Post("a", ADVERT, "1"), Post("a", f"{ADVERT} now", "1")]
    settings = {"detectors": {"spam": {"cooldown_posts": 0}}}
    first, second = ([alert.id for alert in make_engine(**settings).process(posts).alerts] for _ in range(2))
    assert first == second and len(set(first)) == 2


def test_idle_accounts_expire(make_engine):
    engine = make_engine(idle_days=10)
    engine.process([Post("idle", "hello", "1", START)])
    for day in range(14):
        engine.process([Post("busy", "hello", ts=START + day * DAY + n * 60) for n in range(20)])
        assert (engine.store.load("idle") is None) == (day > 10) or day == 10
    assert engine.process([Delete("1")]).events == {"unmatched": 1}


def test_state_stays_small_with_an_endless_vocabulary(engine):
    rng = Random(0)
    engine.process([Post("brief", "see you at 8", "1", START)])
    assert len(engine.store.load("brief").to_bytes()) < 1000
    sizes = []
    for n in range(500):
        engine.process([Post("a", f"{OWNER[n % len(OWNER)]} {rng.getrandbits(24):x}", str(n), START + 600 * n)])
        sizes.append(len(engine.store.load("a").to_bytes()))
    assert sorted(sizes[150:])[175] < 16_000
    assert max(sizes) < 24_000


def test_scoring_without_learning_keeps_no_text_profile_or_label(make_engine):
    engine = make_engine(learn=False)
    outcome = engine.process([*posts_by("a", [*OWNER, ADVERT]), Feedback("a-0", "spam", True, text=OWNER[0])])
    assert [alert.detector for alert in outcome.alerts] == ["spam"]
    assert not engine.labels() and not outcome.labels
    assert len(engine.store.load("a").to_bytes()) < 1000


def test_drift_is_reported_when_established_accounts_move_but_not_for_one_noisy_account():
    rng, normal = Random(0), Normal()
    assert not any(normal.add(f"a{n % 60}", rng.uniform(0.01, 0.05)) for n in range(900))
    assert not any(
        normal.add("noisy" if n % 2 else f"a{n % 120}", 0.9 if n % 2 else rng.uniform(0.01, 0.05)) for n in range(900)
    )
    assert any(normal.add(f"a{n % 60}", rng.uniform(0.1, 0.4)) for n in range(400))


def test_the_engine_reports_drift(engine):
    def traffic(texts):
        return [Post(f"a{account}", texts[(n + account) % len(texts)]) for n in range(100) for account in range(30)]

    assert "spam" not in engine.process(traffic(ORDINARY)).drifted
    assert "spam" in engine.process(traffic([ADVERT])).drifted


def test_newer_formats_are_refused_by_name(engine):
    with pytest.raises(UserError, match="Account state has format 9"):
        Account.from_bytes(b"\x09")
    with pytest.raises(UserError, match="shared state has format 9"):
        engine.restore(b"\x09")
    with pytest.raises(UserError, match="label has format 9"):
        decode_label(b"", encode_label(Label("spam", "a", "1", True, version=9)))


def test_a_declared_language_counts_only_where_the_text_does_not_tell(engine):
    verdicts = engine.process([Post("a", "ok", lang="de"), Post("b", ORDINARY[0], lang="de")]).verdicts
    assert [verdict.lang for verdict in verdicts] == ["de", "en"]
    assert finding(engine, "generated", "ok").reason == "too_short"
