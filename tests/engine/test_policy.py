import pytest

from streamstylo.errors import UserError
from streamstylo.events import Arrival, Post
from tests.samples import ADVERT, START, TIMELINES, posts_by

HOUR = 3600


def alerted(engine, posts):
    return [bool(verdict.alerts) for verdict in engine.process(posts).verdicts]


def test_a_cool_down_follows_the_clock(make_engine):
    engine = make_engine(detectors={"spam": {"cooldown_hours": 0.5}})
    assert alerted(engine, [Post("a", ADVERT, ts=START + n * 700) for n in range(4)]) == [True, False, False, True]


def test_without_times_a_cool_down_counts_posts(make_engine):
    engine = make_engine(detectors={"spam": {"cooldown_posts": 2}})
    assert alerted(engine, [Post("a", ADVERT)] * 4) == [True, False, True, False]


def test_the_drivers_times_win_over_the_posts(engine):
    outcome = engine.process(
        [Post("a", ADVERT, ts=START)] * 2, [Arrival(time, time) for time in (START, START + 25 * HOUR)]
    )
    assert len(outcome.alerts) == 2


def test_shadow_mode_flags_and_counts_but_sends_nothing(make_engine):
    outcome = make_engine(detectors={"spam": {"mode": "shadow"}}).process([Post("a", ADVERT)] * 2)
    assert outcome.verdicts[0].detectors["spam"].verdict == "flag"
    assert (outcome.alerts, outcome.suppressed) == ([], [("spam", "shadow"), ("spam", "cooldown")])


def test_a_daily_cap_counts_what_it_holds_back_and_lifts_next_day(make_engine):
    engine = make_engine(detectors={"spam": {"daily_cap": 2}})
    outcome = engine.process(
        [Post(f"a{n}", ADVERT) for n in range(4)], [Arrival(START, START + hours * HOUR) for hours in (0, 0, 0, 24)]
    )
    assert [alert.account for alert in outcome.alerts] == ["a0", "a1", "a3"]
    assert outcome.suppressed == [("spam", "capped")]


def test_an_allowed_account_is_still_checked_for_mismatch(make_engine):
    outcome = make_engine(allow={"accounts": ["a"]}).process(posts_by("a", [*TIMELINES["mismatch"], ADVERT]))
    assert [alert.detector for alert in outcome.alerts] == ["mismatch"]
    assert ("spam", "allowed") in outcome.suppressed


def test_thresholds_by_detector_and_channel(make_engine):
    engine = make_engine(detectors={"spam": {"threshold": 1e-9}}, channels={"calm": {"thresholds": {"spam": 0.9}}})
    posts = [Post("a", "see you at the gate", channel="calm"), Post("b", "see you at the gate", channel="other")]
    assert alerted(engine, posts) == [False, True]


@pytest.mark.parametrize("settings", [{"detectors": {"spamm": {}}}, {"channels": {"x": {"exempt": ["spamm"]}}}])
def test_an_unknown_detector_is_named(make_engine, settings):
    with pytest.raises(UserError, match="unknown detector `spamm`"):
        make_engine(**settings)
