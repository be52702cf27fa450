"""What every detector promises."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from streamstylo.events import Feedback, Post
from streamstylo.results import ABSTENTIONS, DETECTORS
from tests.inspecting import everything
from tests.samples import HONEST, OWNER, TIMELINES, finding, posts_by

pytestmark = pytest.mark.parametrize("detector", DETECTORS)


def findings(engine, detector, posts):
    return [verdict.detectors[detector] for verdict in engine.process(posts).verdicts]


def test_it_alerts_once_with_reasons_that_can_be_checked(engine, detector):
    outcome = engine.process(posts_by("a", TIMELINES[detector]))
    [alert] = [alert for alert in outcome.alerts if alert.detector == detector]
    assert alert.score >= 0.5
    assert alert.evidence.posts >= 1 and alert.evidence.words >= 10
    assert alert.model == engine.model
    assert alert.reasons and all(reason.text.endswith(".") and reason.feature for reason in alert.reasons)
    assert all(0 <= start < end <= len(alert.excerpt) for reason in alert.reasons for start, end in reason.marks)


def test_it_is_quiet_on_an_honest_account(engine, detector):
    assert "flag" not in {found.verdict for found in findings(engine, detector, posts_by("a", OWNER))}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(text=st.text(max_size=200) | st.sampled_from(["", " ", "\n", "🙂", "```", *HONEST[:9]]))
def test_any_text_gives_a_score_from_0_to_1_or_a_cause(engine, detector, text):
    found = finding(engine, detector, text)
    assert found.score is None or 0 <= found.score <= 1
    assert (
        found.reason in ABSTENTIONS if found.verdict == "abstain" else found.reason is None and found.score is not None
    )


def test_it_goes_on_the_same_after_its_state_is_stored_and_read(make_engine, detector):
    posts = posts_by("a", TIMELINES[detector] * 2)
    expected, got, stopped = findings(make_engine(), detector, posts), [], make_engine()
    for half in (posts[:-3], posts[-3:]):
        resumed = make_engine(store=stopped.state.store)
        resumed.shared.restore(stopped.shared.snapshot())
        got, stopped = got + findings(resumed, detector, half), resumed
    assert got == expected


def test_redelivery_changes_nothing(engine, detector):
    posts = posts_by("a", TIMELINES[detector])
    engine.process(posts)
    before = everything(engine)
    outcome = engine.process(posts)
    assert len(outcome.verdicts) == outcome.events["duplicate"] == len(posts)
    assert not outcome.alerts
    assert everything(engine) == before


def test_scoring_never_learns(engine, detector):
    before = engine.fingerprint()
    engine.process(posts_by("a", TIMELINES[detector]))
    assert engine.fingerprint() == before


def test_a_false_alarm_lowers_the_score_of_another_account_that_writes_the_same(make_engine, detector):
    texts = TIMELINES[detector]
    plain, taught = make_engine(), make_engine()
    for engine in (plain, taught):
        engine.process(posts_by("a", texts))
    taught.process([Feedback(f"a-{n}", detector, False) for n in range(len(texts))[-10:]])
    before, after = (findings(engine, detector, posts_by("b", texts))[-1].score for engine in (plain, taught))
    assert after < before


@pytest.mark.parametrize("label", [True, False])
def test_a_withdrawn_label_leaves_no_trace_in_later_verdicts(make_engine, detector, label):
    posts, later = posts_by("a", TIMELINES[detector]), posts_by("a", [*TIMELINES[detector][-3:], *OWNER[:5]], 100)
    plain, taught = make_engine(), make_engine()
    plain.process(posts)
    taught.process([*posts, Feedback(posts[-1].id, detector, label)])
    assert label or taught.fingerprint() != plain.fingerprint()
    taught.process([Feedback(posts[-1].id, detector, None)])
    assert taught.fingerprint() == plain.fingerprint()
    assert taught.process(later).verdicts == plain.process(later).verdicts


def test_a_check_gives_the_verdict_with_reasons_and_changes_nothing(engine, detector):
    for post in posts_by("a", TIMELINES[detector]):
        before = everything(engine)
        checked = engine.check(post).verdicts[0].detectors[detector]
        assert everything(engine) == before
        assert checked.reasons and all(reason.text.endswith(".") for reason in checked.reasons)
        assert findings(engine, detector, [post]) == [replace(checked, reasons=None)]


def test_it_can_be_switched_off(make_engine, detector):
    engine = make_engine(detectors={detector: {"mode": "off"}})
    outcome = engine.process([*posts_by("a", TIMELINES[detector]), Post("b", "hello")])
    assert {verdict.detectors[detector].reason for verdict in outcome.verdicts} == {"off"}
    assert detector not in {alert.detector for alert in outcome.alerts}
