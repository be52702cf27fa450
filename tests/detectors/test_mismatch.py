import shutil

import numpy as np

from streamstylo.detectors.bundle import SHIPPED, Bundle
from streamstylo.events import Feedback
from tests.inspecting import memory_of
from tests.samples import INTRUDER, OWNER, posts_by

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
