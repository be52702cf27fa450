"""For each detector and threshold: the work that it would make, and how moderators' decisions would rate it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import Struct

from streamstylo.engine.raising import MIN_NOTED_SCORE
from streamstylo.review.database import Database
from streamstylo.review.thresholds import ScoreHistory, days_spanned
from streamstylo.settings import Settings
from streamstylo.settings.policy import DetectorSettings

# Finer towards 1, where a busy platform still has too many alerts.
_STEPS = (*(step / 100 for step in range(100)), 0.995, 0.998, 0.999, 0.9995, 0.9999, 0.99999)
THRESHOLDS = tuple(step for step in _STEPS if step >= MIN_NOTED_SCORE)


class Trial(Struct):
    threshold: float
    alerts: int
    alerts_a_day: float | None  # None if the posts have no dates
    right: int  # decisions of "yes" on posts that it flags
    wrong: int  # and of "no"
    missed: int  # decisions of "yes" on posts that it passes
    precision: float | None


class DetectorTuning(Struct):
    detector: str
    mode: str
    threshold: float
    days: float | None
    trials: list[Trial]


class Tuning(Struct):
    detectors: list[DetectorTuning]


def tuning(database: Database, settings: Settings, detectors: Iterable[str], also: float | None = None) -> Tuning:
    with database.transaction() as db:
        scores = "SELECT account, number, time, score FROM scores WHERE detector = ?"
        labels = "SELECT label, score FROM decisions WHERE detector = ?"
        found = {
            name: (db.execute(scores, [name]).fetchall(), db.execute(labels, [name]).fetchall()) for name in detectors
        }
    days = days_spanned([time for rows, _ in found.values() for _, _, time, _ in rows])
    return Tuning([_try_thresholds(name, settings.detector(name), *found[name], days, also) for name in found])


def _try_thresholds(
    name: str, rules: DetectorSettings, rows: list[Any], labels: list[Any], days: float | None, also: float | None
) -> DetectorTuning:
    numbered: dict[str, int] = {}
    accounts, numbers, times, scores = ([row[column] for row in rows] for column in range(4))
    history = ScoreHistory(rules, [numbered.setdefault(a, len(numbered)) for a in accounts], numbers, times, scores)
    yes, no = (np.array([score for label, score in labels if label == wanted]) for wanted in (1, 0))
    trials = []
    for threshold in sorted({*THRESHOLDS, rules.threshold, also or rules.threshold}):
        alerts, right, wrong = history.alerts(threshold), int((yes >= threshold).sum()), int((no >= threshold).sum())
        rate, precision = days and alerts / days, right / (right + wrong) if right + wrong else None
        trials.append(Trial(threshold, alerts, rate, right, wrong, len(yes) - right, precision))
    return DetectorTuning(name, rules.mode, rules.threshold, days, trials)
