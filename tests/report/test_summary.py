import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.events import Erase, Post
from streamstylo.report.collector import SHOWN_ALERTS
from streamstylo.report.page import render_page
from streamstylo.report.summary import HISTORY_POINTS
from streamstylo.report.timeline import DAY, MAX_BARS, Timeline
from streamstylo.settings import Settings
from streamstylo.settings.policy import DetectorSettings

NEW_YEAR = 1_767_225_600.0


def alerts_by_threshold(summary):
    return {trial["threshold"]: trial["alerts"] for trial in summary["detectors"][0]["thresholds"]}


def test_thresholds_replay_each_accounts_cool_down(summary_of):
    hours_and_scores = [(0, 0.3), (1, 0.7), (2, 0.9), (24.5, 0.7), (30, 0.3)]
    rows = [(("ann", NEW_YEAR + 3600 * hours), score) for hours, score in hours_and_scores]
    alerts = alerts_by_threshold(summary_of([*rows, (("bob", NEW_YEAR + 2 * DAY), 0.7)]))
    assert [alerts[threshold] for threshold in (0.3, 0.7, 0.75, 0.95)] == [3, 2, 1, 0]


def test_without_dates_cool_downs_count_posts_and_the_set_threshold_is_tried(summary_of):
    settings = Settings(detectors={"spam": DetectorSettings(threshold=0.52, cooldown_posts=4)})
    summary = summary_of([((name, None), 0.6) for _ in range(10) for name in ("ann", "bob")], settings)
    assert not summary["timeline"]["dated"]
    assert alerts_by_threshold(summary)[0.52] == 6


def test_abstentions_are_counted_and_are_not_scores(summary_of):
    [spam] = summary_of([(("ann", None), score) for score in (None, None, 0.0, 0.5, 1.0)])["detectors"]
    assert spam["abstentions"] == [("too_short", 2)]
    assert {index: count for index, count in enumerate(spam["histogram"]) if count} == {0: 1, 10: 1, 19: 1}


def test_accounts_are_ranked_and_quiet_ones_left_out(summary_of):
    scores = [("once", 0.99), ("quiet", 0.4), ("twice", 0.6), ("twice", 0.6), ("barely", 0.5), ("unjudged", None)]
    summary = summary_of([((name, None), score) for name, score in scores])
    assert [row["account"] for row in summary["ranking"]] == ["twice", "once", "barely"]


def test_a_long_history_is_short_but_keeps_its_peak(summary_of):
    [alert] = summary_of([(("ann", None), 0.9 if row == 777 else 0.1) for row in range(1000)])["alerts"]
    scores = alert["history"]["scores"]
    assert len(scores) == HISTORY_POINTS
    assert [place for place, score in enumerate(scores) if score == 90] == [alert["history"]["at"]]


def test_of_too_many_alerts_the_page_keeps_the_worst_account_though_it_came_last(summary_of):
    rows = [((f"a{number}", None), 0.6) for number in range(SHOWN_ALERTS + 50)] + [(("worst", None), 0.9)] * 3
    summary = summary_of(rows)
    assert (len(summary["alerts"]), summary["detectors"][0]["alerts"]) == (SHOWN_ALERTS, len(rows))
    assert summary["alerts"][0]["account"] == "worst"


def test_an_erased_account_leaves_neither_name_nor_text(summary_of):
    rows = [(Post("zebedee", "a secret"), 0.9), (Post("bob", "an advert"), 0.9), (Erase("zebedee"), None)]
    page = render_page(summary_of(rows))
    assert "an advert" in page
    assert "zebedee" not in page and "a secret" not in page


@pytest.mark.parametrize("wild", [0.0, 4_070_908_800.0, math.nan])
def test_a_wild_date_does_not_stretch_the_timeline(wild):
    times = [NEW_YEAR + DAY * day for day in range(20)]
    timeline = Timeline(np.array([wild, *times[:10], wild, *times[10:]])).describe()
    assert (timeline["first"], timeline["last"], timeline["step"]) == (times[0], times[-1], DAY)


@given(st.lists(st.floats(-1e10, 1e11) | st.just(math.nan)))
def test_every_post_is_in_one_of_a_few_bars(times):
    bars = Timeline(np.array(times)).describe()["posts"]
    assert sum(bars) == len(times)
    assert len(bars) <= MAX_BARS + 2
