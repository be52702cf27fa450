import math

import pytest

from streamstylo.events import DAY, HOUR
from streamstylo.results import Decided, HighScore
from streamstylo.review.thresholds import ScoreHistory, days_spanned
from streamstylo.review.tuning import tuning
from streamstylo.settings import Settings
from streamstylo.settings.policy import DetectorSettings
from tests.review.notices import store
from tests.samples import START


def test_thresholds_replay_each_accounts_cool_down():
    times = [START + HOUR * hours for hours in (0, 1, 2, 24.5, 30, 48)]
    history = ScoreHistory(DetectorSettings(), [0] * 5 + [1], range(6), times, [0.3, 0.7, 0.9, 0.7, 0.3, 0.7])
    assert [history.alerts(threshold) for threshold in (0.3, 0.7, 0.75, 0.95)] == [3, 2, 1, 0]
    assert days_spanned(times) == 2


@pytest.mark.parametrize(("posts", "alerts"), [(4, 6), (0, 20)])
def test_without_dates_cool_downs_count_posts(posts, alerts):
    rules = DetectorSettings(cooldown_posts=posts)
    history = ScoreHistory(rules, [0, 1] * 10, [n // 2 for n in range(20)], [None] * 20, [0.6] * 20)
    assert (days_spanned([None] * 20), history.alerts(0.5)) == (None, alerts)


@pytest.mark.parametrize("wild", [0.0, 4_070_908_800.0, math.nan])
def test_a_wild_date_does_not_stretch_the_days(wild):
    times = [wild, *(START + DAY * day for day in range(21))]
    assert days_spanned(times) == 20


def test_work_and_precision_at_any_threshold(database):
    scores = {"a": (0.3, True), "b": (0.6, False), "c": (0.9, True), "d": (0.9997, True), "e": (0.7, None)}
    for day, (name, (score, label)) in enumerate(scores.items()):
        decided = Decided(name, "spam", "p", label, 0, score=score)
        store(database, [HighScore(name, "spam", 0, "p", START + day * DAY, score, None), decided])
    [spam] = tuning(database, Settings(), ["spam"], also=0.9123).detectors
    found = {t.threshold: (t.alerts_a_day, t.precision, t.missed) for t in spam.trials}
    assert [found[t] for t in (0.5, 0.9123, 0.9999)] == [(1, 2 / 3, 1), (0.25, 1, 2), (0, None, 3)]
