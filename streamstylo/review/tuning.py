"""For each detector and threshold: the work that it would make, and how moderators' decisions would rate it."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from streamstylo.review.database import Database
from streamstylo.review.thresholds import ScoreHistory
from streamstylo.settings import Settings

# Finer towards 1, where a busy platform still has too many alerts.
THRESHOLDS = (*(step / 100 for step in range(10, 100)), 0.995, 0.998, 0.999, 0.9995, 0.9999, 0.99999)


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
    return Tuning([_try_thresholds(database, settings, name, also) for name in detectors])


def _try_thresholds(database: Database, settings: Settings, name: str, also: float | None) -> DetectorTuning:
    with database.transaction() as db:
        rows = db.execute("SELECT account, number, time, score FROM scores WHERE detector = ?", [name]).fetchall()
        labels = db.execute("SELECT label, score FROM decisions WHERE detector = ? AND score >= 0", [name]).fetchall()
    rules, numbered = settings.detector(name), dict[str, int]()
    accounts, numbers, times, scores = zip(*rows, strict=True) if rows else ((),) * 4
    history = ScoreHistory(rules, [numbered.setdefault(a, len(numbered)) for a in accounts], numbers, times, scores)
    yes, no = (np.array([score for label, score in labels if label == wanted]) for wanted in (1, 0))
    trials = []
    for threshold in sorted({*THRESHOLDS, rules.threshold, also or rules.threshold}):
        alerts, right, wrong = history.alerts(threshold), int((yes >= threshold).sum()), int((no >= threshold).sum())
        rate, precision = history.days and alerts / history.days, right / (right + wrong) if right + wrong else None
        trials.append(Trial(threshold, alerts, rate, right, wrong, len(yes) - right, precision))
    return DetectorTuning(name, rules.mode, rules.threshold, history.days, trials)
