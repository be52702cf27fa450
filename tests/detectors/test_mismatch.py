import shutil

import numpy as np
import pytest

from streamstylo.detectors.bundle import SHIPPED, Bundle
from streamstylo.events import DAY, Erase, Feedback, Post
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


def sketch(engine):
    return memory_of(engine, "a", "mismatch").profiles["en"].sketch.copy()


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


def takeover_alerts(engine, texts):
    outcome = engine.process(posts_by("sleeper", texts, 100, ts=START))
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
    assert after_silence(engine, 1000).shared.tables["mismatch"]["en"].sketches.any()
    outcome = engine.process([Erase("busy"), Erase("sleeper")])
    assert outcome.statuses == ["erased"] * 2 and outcome.erased == ["busy", "sleeper"]
    assert list(engine.state.store.rows) == [b"T"]
    assert not engine.shared.tables["mismatch"]["en"].sketches.any()


def test_an_intruder_is_not_absorbed_and_the_owner_is_known_again(engine):
    verdicts(engine, OWNER + INTRUDER)
    before = sketch(engine)
    assert {found.verdict for found in verdicts(engine, INTRUDER * 3, first=100)} == {"flag"}
    assert np.array_equal(sketch(engine), before)
    assert verdicts(engine, OWNER[:20], first=200)[-1].verdict == "pass"
    assert not np.array_equal(sketch(engine), before)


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


def test_profiles_carry_over_to_another_bundle(engine, make_engine, tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "other", ignore=shutil.ignore_patterns("encoder*", "stylometry"))
    other = Bundle.open(tmp_path / "other")
    arrays, part = other.read("mismatch")
    other.write("mismatch", arrays | {"projection": -arrays["projection"]}, part.sources, {})

    engine.process(posts_by("a", OWNER[:-4]))
    upgraded = make_engine(store=engine.state.store, model=str(other.folder))
    upgraded.shared.restore(engine.shared.snapshot())
    assert upgraded.model != engine.model
    assert {found.verdict for found in verdicts(upgraded, OWNER[-4:], first=100)} == {"pass"}
    assert verdicts(upgraded, INTRUDER, first=200)[-1].verdict == "flag"
