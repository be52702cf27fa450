"""Faults that users of other moderation tools have met, each with an invented input."""

import pytest

from streamstylo.events import Erase, Feedback, Post
from streamstylo.settings import load_settings
from streamstylo.sources.decoder import Decoder
from streamstylo.text.cleaning import clean
from tests.commands import scan_verdicts
from tests.inspecting import account_of, memory_of, stored_bytes, texts_held
from tests.records import json_lines, label
from tests.samples import ADVERT, GENERATED, HONEST, NUISANCE, OWNER, START, finding, labelled, posts_by

STYLE = ("generated", "translated", "mismatch")
LOANS = "Fast loans at cash.example"


def spam_score(engine, text, account, **fields):
    return finding(engine, "spam", text, account, **fields).score


@pytest.mark.parametrize(
    ("text", "count"), [("Cl\u0430im your b\u043enus", 2), ("\u1d04\u029f\u1d00\u026a\u1d0d your bonus", 1)]
)
def test_look_alike_letters_are_read_as_plain_ones_and_counted(engine, text, count):
    assert (clean(text).folded, clean(text).disguises) == ("claim your bonus", count)
    assert spam_score(engine, text, "a") > spam_score(engine, "Claim your bonus", "b")
    assert clean("ура, сера").folded == "ура, сера"


@pytest.mark.parametrize("text", ["Zítra přinesu žlutý deštník.", "明日はiPhoneでメールを送ります"])
def test_accents_and_japanese_are_not_mixed_scripts(engine, text):
    assert clean(text).disguises == 0
    assert finding(engine, "spam", text).verdict != "flag"


def test_invisible_characters_inside_words_are_removed_and_counted():
    cleaned = clean("che\u200bap fol\u2060lowers here")
    assert (cleaned.folded, cleaned.disguises) == ("cheap followers here", 2)


@pytest.mark.parametrize("text", ["back at 4\u202fPM", "نمی\u200cدانم", "\U0001f469\u200d\U0001f52c"])
def test_invisible_characters_that_belong_survive(engine, text):
    cleaned = clean(text)
    assert (cleaned.authored, cleaned.disguises) == (text, 0)
    assert [joiner in cleaned.folded for joiner in "\u200c\u200d"] == [joiner in text for joiner in "\u200c\u200d"]
    assert finding(engine, "spam", text).verdict == "pass"


def test_writing_without_spaces_has_length_and_can_be_learned(engine):
    assert clean("今天注册就送现金").words > 3
    before = spam_score(engine, "快来今天注册就送现金", "a")
    engine.process(
        labelled("spam", HONEST[:10], False) + labelled("spam", ["今天注册就送现金", "注册就送现金哦"], True)
    )
    assert spam_score(engine, "快来今天注册就送现金", "b") > max(before, 0.5)


def test_very_short_messages_earn_no_trust_but_move_the_rate(engine, make_engine):
    texts = ["hey", "nice", "👍👍", "cool", "gifts at prize.example"]
    verdicts = engine.process([Post("a", text, ts=START + n) for n, text in enumerate(texts)]).verdicts
    assert {verdict.detectors[name].verdict for verdict in verdicts for name in STYLE} == {"abstain"}
    assert verdicts[-1].detectors["spam"] == finding(make_engine(), "spam", texts[-1])
    assert memory_of(engine, "a", "spam").rate > 4
    engine.process(posts_by("a", texts[:4] * 10))
    assert finding(engine, "mismatch", GENERATED[0], "a").reason == "no_history"


def test_mentions_do_not_dilute_spam(engine):
    padded = "Double your coins overnight " + " ".join(f"@u{n:02}" for n in range(1, 41))
    assert clean(padded).authored == "Double your coins overnight [user]"
    assert spam_score(engine, padded, "a") >= spam_score(engine, "Double your coins overnight", "b")


def test_a_post_edited_into_spam_alerts_even_on_a_trusted_account(engine):
    engine.process([*posts_by("a", OWNER), Post("a", "Thanks, that solved it", "7")])
    [alert] = engine.process([Post("a", LOANS, "7")]).alerts
    assert (alert.detector, alert.post_id) == ("spam", "7")
    assert account_of(engine, "a").posts == len(OWNER) + 1


def test_edits_are_not_repeats_but_four_ids_are(make_engine):
    def scores(ids):
        engine = make_engine()
        verdicts = engine.process([Post("a", "Notes are at docs.example", id) for id in ids]).verdicts
        return [verdict.detectors["spam"].score for verdict in verdicts], account_of(engine, "a").posts

    same, counted = scores("8888")
    assert counted == 1 and same[-1] <= same[0]
    different, counted = scores("1234")
    assert counted == 4 and different[-1] > different[0]


def test_a_reply_is_not_blamed_for_its_quote_and_shared_spam_is_named(engine):
    reply = f"> {LOANS}\nCould a moderator remove this?"
    assert clean(reply).authored == "Could a moderator remove this?"
    assert finding(engine, "spam", reply, "a").verdict == "pass"
    assert finding(engine, "spam", f"> {ADVERT}\nCould a moderator remove this?", "b").verdict == "pass"
    [alert] = engine.process([Post("c", "have a look at this", quoted=ADVERT)]).alerts
    assert "quote" in {reason.feature for reason in alert.reasons}


def test_a_captioned_forward_is_checked_under_its_real_sender_and_teaches_no_profile(engine):
    message = {
        "message_id": 1,
        "chat": {"id": -9},
        "date": int(START),
        "from": {"id": 1},
        "sender_chat": {"id": -50},
        "forward_origin": {"type": "channel"},
        "caption": "Join for daily tips",
    }
    events = Decoder(load_settings(environ={}, source="telegram")).decode_record({"update_id": 1, "message": message})
    [verdict] = engine.process(events).verdicts
    assert verdict.account == "-50" and verdict.detectors["spam"].verdict != "abstain"
    assert {verdict.detectors[name].reason for name in STYLE} == {"not_authored"}
    engine.process(posts_by("-50", OWNER, forwarded=True))
    assert finding(engine, "mismatch", OWNER[0], "-50").score is None


def test_code_hides_no_advert_and_is_no_prose(engine):
    assert finding(engine, "spam", f"{ADVERT}\n```\nprint(1)\n```", "a").verdict == "flag"
    [verdict] = engine.process([Post("b", f"```\n{GENERATED[0]}\n```")]).verdicts
    assert {verdict.detectors[name].verdict for name in STYLE} == {"abstain"}


@pytest.mark.parametrize(("spam", "ham"), [(30, 0), (100, 1)])
def test_labels_of_one_class_or_lopsided_ones_flag_no_honest_post(engine, spam, ham):
    texts = [f"{text} at noon, is the meeting on? {n}" for n, text in enumerate((NUISANCE * 3)[:spam])]
    engine.process(labelled("spam", HONEST[:ham], False) + labelled("spam", texts, True))
    assert finding(engine, "spam", "Is the meeting still at noon?").verdict == "pass"


def test_an_action_on_an_account_and_an_unknown_id_teach_nothing(engine):
    before = engine.fingerprint()
    posts = [Post(name, "The new release fixed my crash", name) for name in "AB"]
    outcome = engine.process([*posts, Erase("B"), Feedback("missing", "spam", True), Feedback("", "spam", True, "A")])
    assert outcome.feedback == [("spam", "unmatched")] * 2
    assert engine.fingerprint() == before


def test_a_repeated_label_does_nothing_and_the_last_one_wins(make_engine):
    corrected, right_first_time = make_engine(), make_engine()
    corrected.process([Post("a", ADVERT, "9"), Feedback("9", "spam", True)])
    assert not corrected.process([Feedback("9", "spam", True)]).labels
    corrected.process([Feedback("9", "spam", False)])
    right_first_time.process([Post("a", ADVERT, "9"), Feedback("9", "spam", False)])
    assert corrected.fingerprint() == right_first_time.fingerprint()
    assert finding(corrected, "spam", ADVERT).verdict == "pass"


def test_short_human_text_is_not_called_generated(engine):
    assert finding(engine, "generated", "Lovely evening at the lake with friends.").reason == "too_short"


@pytest.mark.parametrize("depth", ["fast", "auto"])
def test_plain_second_language_writing_raises_no_alert(make_engine, depth):
    texts = [
        "I like this city. It has many parks. The people are kind, and I can learn many things.",
        "My school is near the river. I go there by bus. The teachers are good, and they help me every day.",
        "On Sunday I visit my aunt. She has a small garden. We drink tea and we talk about my studies.",
        "I think English is difficult. There are many words. I read a book every week, and I write new words.",
        "Last year I worked in a shop. The work was hard. I met many people and I made two good friends.",
        "In my country the winter is cold. We eat hot soup. I miss my family, but I am happy here.",
    ]
    assert not make_engine(depth=depth).process([*posts_by("a", texts), Post("b", " ".join(texts))]).alerts


def test_an_unknown_language_is_unsupported_and_no_mismatch(engine):
    engine.process(posts_by("a", OWNER))
    japanese = "今日は天気がよかったので、畑にトマトときゅうりをたくさん植えました。来週また水をやりに来ます。"
    [verdict] = engine.process([Post("a", japanese)]).verdicts
    assert [verdict.detectors[name].reason for name in STYLE] == [*["unsupported_language"] * 2, "no_history"]


def test_too_little_history_abstains(engine):
    engine.process(posts_by("a", ["good morning"] * 2))
    found = finding(engine, "mismatch", GENERATED[0], "a")
    assert (found.score, found.reason) == (None, "no_history")


@pytest.mark.parametrize("piece", ["a.", "<div>", "@a", "[a](", "`", "a\u0301\u0336", "аa ", "http://", "> ", "\ufdfa"])
def test_a_pathological_post_leaves_bounded_state_and_the_next_is_scored(engine, piece):
    outcome = engine.process([Post("a", piece * (100_000 // len(piece)), "1"), Post("b", ADVERT, "2")])
    assert outcome.verdicts[1].alerts == ["spam"]
    assert len(stored_bytes(engine)) < 16_000 + 2 * 3 * 100_000  # the post itself, which a label must teach whole


def test_erasure_holds_after_a_restart(tmp_path):
    def scan(events):
        return scan_verdicts("-", "--state", tmp_path, input=json_lines(events))[1]

    posts = [{"id": n, "account": "leaver", "text": f"{OWNER[n % len(OWNER)]} marrowfat"} for n in range(50)]
    assert scan([*posts, label(49)])[-1]["detectors"]["mismatch"]["score"] is not None
    assert any(b"marrowfat" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    scan([{"type": "erase", "account": "leaver"}])
    assert not any(
        word in file.read_bytes()
        for file in tmp_path.rglob("*")
        if file.is_file()
        for word in (b"marrowfat", b"leaver")
    )
    [verdict] = scan(posts[-1:])
    assert (verdict["detectors"]["mismatch"]["score"], verdict["alerts"]) == (None, [])


def test_wild_dates_evict_nothing_and_end_no_cool_down(engine):
    engine.process([Post("a", text, ts=START + 60 * n) for n, text in enumerate([*OWNER, ADVERT])])
    assert not engine.process([Post("a", ADVERT, ts=4_070_908_800.0), Post("a", ADVERT, ts=978_307_200.0)]).alerts
    engine.process([Post("b", "hello", ts=4_070_908_800.0)] * 100)
    assert account_of(engine, "a").posts == len(OWNER) + 3


def test_the_newest_revision_wins_whichever_comes_first(engine):
    outcome = engine.process(
        [Post("a", "second thoughts", "1", START, edited_at=START + 9), Post("a", ADVERT, "1", START)]
    )
    assert not outcome.alerts
    assert texts_held(engine, "a") == ["second thoughts"]


def test_business_in_one_room_can_be_exempt_and_emoji_alone_never_decide(make_engine):
    engine = make_engine(channels={"trading": {"exempt": ["spam"]}, "help": {"thresholds": {"spam": 1e-6}}})
    offer = "🚲🚲 City bike 120, helmet 15, collect today"
    posts = [
        Post("a", offer, channel="trading"),
        Post("b", ADVERT, channel="trading"),
        Post("c", offer, channel="help"),
    ]
    assert [alert.account for alert in engine.process(posts).alerts] == ["c"]
    for n, emoji in enumerate(["🚲" * 30, "🔥" * 30, "💰🎉✅❤️" * 8]):
        assert finding(engine, "spam", emoji, f"e{n}").verdict == "pass"
