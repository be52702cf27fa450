"""Boils a scan down to the data of its report, whose size does not grow with the number of posts."""

from itertools import islice
from typing import Any

import numpy as np

from streamstylo.engine.policy import is_cooling
from streamstylo.report.collector import SHOWN_ALERTS, Collector
from streamstylo.report.marks import split_at_marks
from streamstylo.report.timeline import Timeline
from streamstylo.results import Alert
from streamstylo.settings import Settings
from streamstylo.settings.policy import DetectorSettings
from streamstylo.version import __version__

SHOWN_ACCOUNTS = 20
HISTORY_POINTS = 60
SCORE_EDGES = (np.arange(21) / 20).astype(np.float32)


def summarise(collector: Collector, settings: Settings) -> dict[str, Any]:
    accounts = np.array(collector.accounts)
    timeline = Timeline(np.array(collector.times))
    posts = np.bincount(accounts, minlength=collector.account_count)
    by_account = np.argsort(accounts, kind="stable")
    starts = np.concatenate([[0], posts.cumsum()])
    views = [DetectorView(name, collector, accounts, settings) for name in collector.scores]
    names = {number: name for name, number in collector.numbers.items()}
    ranking = [number for number in _rank_accounts(views) if number in names]

    alerts = []
    for view in views:
        kept = collector.alerts[view.name]
        for row, alert in islice((entry for number in ranking for entry in kept.get(number, ())), SHOWN_ALERTS):
            rows = by_account[starts[accounts[row]] : starts[accounts[row] + 1]]
            alerts.append(_describe(alert) | {"row": row, "history": _history(view.scores, rows, row, timeline)})

    return {
        "version": __version__,
        "depth": settings.depth,
        "posts": len(accounts),
        "accounts": collector.account_count,
        "alertedAccounts": int(np.count_nonzero(sum(view.alerts for view in views))),
        "timeline": timeline.describe(),
        "detectors": [view.describe(timeline) for view in views],
        "flaggedAccounts": len(ranking),
        "ranking": [
            {"account": names[number], "posts": int(posts[number]), "by": [view.of_account(number) for view in views]}
            for number in ranking[:SHOWN_ACCOUNTS]
        ],
        "alerts": alerts,
    }


class DetectorView:
    """One detector's scores, and what they add up to for each account."""

    def __init__(self, name: str, collector: Collector, accounts: np.ndarray, settings: Settings) -> None:
        self.name = name
        self.policy = settings.detector(name)
        self.scores = np.array(collector.scores[name])
        self._accounts = accounts
        self._abstentions = collector.abstentions[name]
        self._alert_rows = np.array(collector.alert_rows[name])
        size = collector.account_count
        self.alerts = np.bincount(accounts[self._alert_rows], minlength=size)
        self.flags = np.bincount(accounts[self.scores >= self.policy.threshold], minlength=size)
        self.peaks = np.full(size, np.nan, np.float32)
        np.fmax.at(self.peaks, accounts, self.scores)

    def of_account(self, number: int) -> dict[str, Any]:
        peak = round(float(self.peaks[number]), 3)
        return {"alerts": int(self.alerts[number]), "flags": int(self.flags[number]), "peak": peak}

    def describe(self, timeline: Timeline) -> dict[str, Any]:
        return {
            "name": self.name,
            "mode": self.policy.mode,
            "threshold": self.policy.threshold,
            "alerts": len(self._alert_rows),
            "accounts": int(np.count_nonzero(self.alerts)),
            "abstentions": self._abstentions.most_common(),
            "overTime": timeline.count(self._alert_rows),
            "histogram": np.histogram(self.scores[~np.isnan(self.scores)], SCORE_EDGES)[0].tolist(),
            "thresholds": self._try_thresholds(timeline),
        }

    def _try_thresholds(self, timeline: Timeline) -> list[dict[str, float]]:
        order = np.argsort(timeline.positions, kind="stable")
        times = timeline.positions[order] if timeline.dated else np.full(len(order), None)
        scores, columns = self.scores[order], (self._accounts[order], times, _post_numbers(self._accounts)[order])
        return [
            {
                "threshold": threshold,
                "alerts": _count_alerts(
                    self.policy, *(column[scores >= np.float32(threshold)].tolist() for column in columns)
                ),
                "accounts": int(np.count_nonzero(self.peaks >= threshold)),
            }
            for threshold in sorted({step / 20 for step in range(1, 20)} | {self.policy.threshold})
        ]


def _count_alerts(rules: DetectorSettings, accounts: list[int], times: list[float | None], numbers: list[int]) -> int:
    """Replay the cool-down over flagged posts."""
    last: dict[int, tuple[float | None, int]] = {}
    count = 0
    for account, now, number in zip(accounts, times, numbers, strict=True):
        if account not in last or not is_cooling(rules, last[account][0], now, number - last[account][1]):
            last[account] = now, number
            count += 1
    return count


def _post_numbers(accounts: np.ndarray) -> np.ndarray:
    """A clock that ticks once for each post of the same account."""
    numbers = np.empty(len(accounts))
    numbers[np.argsort(accounts, kind="stable")] = np.arange(len(accounts))
    return numbers


def _rank_accounts(views: list[DetectorView]) -> list[int]:
    """Flagged accounts: those that alerted most detectors first, then by flagged posts, then by highest score."""
    kinds = np.sum([view.alerts > 0 for view in views], axis=0)
    flags = np.sum([view.flags for view in views], axis=0)
    peaks = np.fmax.reduce([view.peaks for view in views])
    order = np.lexsort((-peaks, -flags, -kinds))
    return order[(kinds + flags)[order] > 0].tolist()


def _describe(alert: Alert) -> dict[str, Any]:
    return {
        "detector": alert.detector,
        "account": alert.account,
        "post": alert.post_id,
        "channel": alert.channel,
        "ts": alert.ts,
        "score": alert.score,
        "evidence": alert.evidence,
        "reasons": [reason.text for reason in alert.reasons],
        "pieces": [(text, [alert.reasons.index(r) for r in reasons]) for text, reasons in split_at_marks(alert)],
    }


def _history(scores: np.ndarray, rows: np.ndarray, alert_row: int, timeline: Timeline) -> dict[str, Any]:
    """An account's scores in percent, post by post. A long history keeps the highest of each stretch."""
    starts = np.linspace(0, len(rows), min(len(rows), HISTORY_POINTS), endpoint=False).astype(int)
    return {
        "scores": np.nan_to_num(np.fmax.reduceat(scores[rows], starts) * 100, nan=-1).round().astype(int).tolist(),
        "at": int(starts.searchsorted(rows.searchsorted(alert_row), "right")) - 1,
        "posts": len(rows),
        "span": timeline.positions[rows[[0, -1]]].tolist(),
    }
