import shutil
from itertools import permutations

import numpy as np
import pytest

from streamstylo.detectors.bundle import SHIPPED, Bundle
from streamstylo.detectors.mismatch.tracking import FIRST_PROFILE_POSTS
from streamstylo.engine.accounts import History
from streamstylo.events import DAY, Delete, Erase, Feedback, Post
from tests.detectors.timelines import WRITERS
from tests.inspecting import account_of, memory_of, stored_bytes
from tests.samples import INTRUDER, OWNER, START, posts_by

SPANISH = [
    f"{start} {end}"
    for start in (
        "Mañana voy a regar los tomates",
        "Esta tarde quiero podar el manzano",
        "El sábado traigo las semillas",
    )
    for end in ("si no llueve demasiado.", "porque ya hace mucho calor.", "y después nos tomamos un café.")
]


def verdicts(engine, texts, first=0):
    return [v.detectors["mismatch"] for v in engine.process(posts_by("a", texts, first)).verdicts]


def bits(engine):
    return memory_of(engine, "a", "mismatch").profiles["en"].bits.copy()


def test_the_alert_sets_before_against_after(engine):
    [alert] = [a for a in engine.process(posts_by("a", OWNER + INTRUDER)).alerts if a.detector == "mismatch"]
    assert int(alert.post_id.removeprefix("a-")) >= len(OWNER)
    assert any("small letter: 100% before" in reason.text for reason in alert.reasons)
    earlier, latest = alert.evidence.earlier, alert.evidence.latest
    assert len(earlier) == 5 and {post.text for post in earlier} <= set(OWNER)
    assert {post.text for post in latest} <= set(INTRUDER) and latest[-1].post_id == alert.post_id


def after_silence(engine, days):
    engine.process(posts_by("sleeper", OWNER, ts=START - days * DAY))
    engine.process([Post("busy", "hello", ts=START)] * 45)
    engine.expire(engine.state.store, at_once=True)
    assert account_of(engine, "sleeper") is None
    return engine


def takeover_alerts(engine, texts, account="sleeper", ts=START):
    outcome = engine.process(posts_by(account, texts, 100, ts=ts))
    return [alert for alert in outcome.alerts if alert.detector == "mismatch"]


def test_a_dormant_account_keeps_a_small_profile_without_its_name_or_text(engine):
    after_silence(engine, 1000)
    assert not any(word.encode() in stored_bytes(engine) for word in ["sleeper", *OWNER])
    [profile] = (value for key, value in engine.state.store.rows.items() if key.startswith(b"Z"))
    assert len(profile) < 8000
    [alert] = takeover_alerts(engine, INTRUDER)
    assert not {post.text for post in alert.evidence.earlier} & set(OWNER)
    assert not any(key.startswith((b"Z", b"XZ")) for key in engine.state.store.rows)


@pytest.mark.parametrize(("days", "settings"), [(2000, {}), (200, {"idle_days": 180})])
def test_a_profile_goes_after_five_years_or_with_the_idle_days_that_were_set(make_engine, days, settings):
    engine = after_silence(make_engine(**settings), days)
    assert not any(key.startswith(b"Z") for key in engine.state.store.rows)
    assert not takeover_alerts(engine, INTRUDER)


def test_setting_idle_days_later_drops_the_dormant_profiles(engine, make_engine):
    stricter = make_engine(store=after_silence(engine, 1000).state.store, idle_days=365)
    stricter.expire(engine.state.store, at_once=True)
    assert not any(key.startswith(b"Z") for key in engine.state.store.rows)


def test_erasing_an_expired_account_reaches_its_profile_and_the_cohort(engine):
    assert after_silence(engine, 1000).shared.tables["mismatch"]["en"].counts.any()
    outcome = engine.process([Erase("busy"), Erase("sleeper")])
    assert outcome.statuses == ["erased"] * 2 and outcome.erased == ["busy", "sleeper"]
    assert list(engine.state.store.rows) == [b"T"]
    assert not engine.shared.tables["mismatch"]["en"].counts.any()


def test_an_intruder_is_not_absorbed_and_the_owner_is_known_again(engine):
    verdicts(engine, OWNER + INTRUDER)
    before = bits(engine)
    assert {found.verdict for found in verdicts(engine, INTRUDER * 3, first=100)} == {"flag"}
    assert np.array_equal(bits(engine), before)
    assert verdicts(engine, OWNER[:20], first=200)[-1].verdict == "pass"
    assert not np.array_equal(bits(engine), before)


def test_same_person_ends_the_suspicion(engine):
    alerts = engine.process(posts_by("a", OWNER + INTRUDER[:-3])).alerts
    [post_id] = [alert.post_id for alert in alerts if alert.detector == "mismatch"]
    engine.process([Feedback(post_id, "mismatch", False)])
    assert {found.verdict for found in verdicts(engine, INTRUDER[-3:], first=100)} == {"pass"}


def test_the_profile_follows_a_slow_change(engine):
    owner, other = iter(OWNER * 9), iter(INTRUDER * 30)
    blend = [next(other if step % 12 < stage else owner) for stage in range(1, 13) for step in range(0, 120, 5)]
    assert "flag" not in {found.verdict for found in verdicts(engine, OWNER + blend)}


def test_a_change_of_language_is_no_mismatch(engine):
    found = verdicts(engine, OWNER + SPANISH)
    assert {f.reason for f in found[len(OWNER) :]} == {"no_history"}
    assert verdicts(engine, OWNER[:1], first=100)[0].verdict == "pass"


def test_stored_posts_are_not_read_until_a_second_language_has_enough_for_a_profile(make_engine, monkeypatch):
    engine = make_engine(detectors={name: {"mode": "off"} for name in ("spam", "generated", "translated")})
    verdicts(engine, OWNER)
    with monkeypatch.context() as patch:
        readings = []
        patch.setattr(History, "__iter__", lambda history: readings.append(history) or iter([]))
        verdicts(engine, SPANISH[:FIRST_PROFILE_POSTS], first=100)
    assert not readings and list(memory_of(engine, "a", "mismatch").profiles) == ["en"]
    verdicts(engine, [SPANISH[FIRST_PROFILE_POSTS]], first=200)
    assert memory_of(engine, "a", "mismatch").profiles["es"].posts == FIRST_PROFILE_POSTS + 1


def test_most_takeovers_in_a_club_are_caught_and_no_member_is_suspected(engine):
    stream = [Post(name, texts[n]) for n in range(25) for name, texts in WRITERS.items()]
    assert not any("mismatch" in verdict.alerts for verdict in engine.process(stream).verdicts)
    caught = []
    for owner, stranger in permutations(WRITERS, 2):
        found = engine.process([Post(owner + stranger, text) for text in WRITERS[owner] + WRITERS[stranger][:10]])
        caught.append(any("mismatch" in verdict.alerts for verdict in found.verdicts[25:]))
        engine.process([Erase(owner + stranger)])
    assert np.mean(caught) >= 0.8


FRIENDS = ["Ann", "Bob", "Carla", "Dmitri", "Eve", "Farid", "Gwen", "Hugo", "Ines", "Jo", "Kwame", "Li"]
GAMES = {
    "greeting": [f"Happy New Year, {name}! Wishing you and your family all the best." for name in FRIENDS],
    "short greeting": [f"Merry Christmas, {name}!" for name in FRIENDS],
    "guesses": "CRANE SLOTH Pudgy WHISK Fjord BLIMP Vexed QUART Nymph GLYPH Waltz BRICK".split(),  # noqa: SIM905
    "questions": [f"Is it {name}?" for name in FRIENDS],
    "counting": [str(number) for number in range(995, 1007)],
    "scores": [f"Wordle 1,{200 + n} {n % 5 + 2}/6\n\n⬛🟨⬛⬛⬛\n{'🟩' * (n % 4)}⬛🟨\n🟩🟩🟩🟩🟩" for n in range(12)],
}


@pytest.mark.parametrize("game", GAMES)
def test_repeats_and_one_word_games_are_no_evidence(engine, game):
    found = verdicts(engine, OWNER + GAMES[game] + OWNER[:3])
    assert {each.verdict for each in found[len(OWNER) :]} == {"pass"}


def test_they_do_not_hide_an_intruder_either(engine):
    padded = [text for own in INTRUDER for text in (own, "lol", "ok")]
    assert verdicts(engine, OWNER + padded)[-1].verdict == "flag"


def test_lengths_count_fairly_without_spaces(engine):
    starts, ends = (
        ["今天早上", "昨天晚上", "上个周末", "下班以后"],
        ["我去菜园浇水了", "邻居送来一些黄瓜", "雨一直下个不停"],
    )
    texts = [f"{start}{end}。" for start in starts for end in ends]
    texts += [
        "西红柿终于红了",
        "谁有多余的种子",
        "这把铁锹很好用",
        "虫子把叶子吃光了",
        "明年想种点草莓",
        "肥料放在门口了",
    ]
    assert verdicts(engine, texts * 2)[-1].verdict == "pass"
    assert memory_of(engine, "a", "mismatch").profiles["zh"].words > 80


def test_a_long_change_of_language_raises_the_score_but_never_flags(engine):
    found = verdicts(engine, OWNER + SPANISH)
    assert found[len(OWNER) - 1].score < found[len(OWNER) + 4].score <= found[-1].score < 0.5


def test_a_later_alert_shows_no_post_of_the_intruder_as_an_earlier_one(make_engine):
    engine = make_engine(detectors={"mismatch": {"cooldown_posts": 0}})
    engine.process([*posts_by("a", OWNER + INTRUDER[:-1]), Delete(f"a-{len(OWNER) + 2}")])
    [alert] = takeover_alerts(engine, INTRUDER[-1:], "a", None)
    assert alert.evidence.earlier and {post.text for post in alert.evidence.earlier} <= set(OWNER)


def test_the_encoder_reads_only_a_suspicious_account(make_engine):
    engine = make_engine(
        depth="auto", detectors={name: {"mode": "off"} for name in ("spam", "generated", "translated")}
    )
    found = engine.process(posts_by("a", OWNER + INTRUDER)).verdicts
    read = [number for number, verdict in enumerate(found) if "encoder" in verdict.read]
    assert read and len(OWNER) < read[0] <= read[-1] < len(found) - 1
    assert found[-1].detectors["mismatch"].verdict == "flag"


@pytest.fixture
def other_bundle(tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "other", ignore=shutil.ignore_patterns("encoder*", "stylometry"))
    other = Bundle.open(tmp_path / "other")
    arrays, part = other.read("mismatch")
    other.write("mismatch", arrays | {"projection": -arrays["projection"]}, part.sources, part.settings)
    return str(other.folder)


def test_profiles_carry_over_to_another_bundle(engine, make_engine, other_bundle):
    engine.process(posts_by("a", OWNER[:-4]))
    upgraded = make_engine(store=engine.state.store, model=other_bundle)
    upgraded.shared.restore(engine.shared.snapshot())
    assert upgraded.model != engine.model
    assert {found.verdict for found in verdicts(upgraded, OWNER[-4:], first=100)} == {"pass"}
    assert verdicts(upgraded, INTRUDER, first=200)[-1].verdict == "flag"


def test_a_dormant_profile_outlasts_its_bundle(engine, make_engine, other_bundle):
    assert takeover_alerts(make_engine(store=after_silence(engine, 1000).state.store, model=other_bundle), INTRUDER)
