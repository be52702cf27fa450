"""Keeps what the scan report needs: a few numbers for every post, and the text of some alerts."""

from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from math import nan

import numpy as np

from streamstylo.events import Event, Post
from streamstylo.results import Alert, Outcome, Verdict

# The page shows this many alerts of each detector.
SHOWN_ALERTS = 1000


class Collector:
    """Columns with one row a post: 12 bytes, and 4 more for each detector. NaN is no time, or an abstention."""

    def __init__(self, detectors: Sequence[str], *, with_repeats: bool = False) -> None:
        self._with_repeats = with_repeats
        self.numbers: dict[str, int] = {}  # of accounts; an erased account loses its entry
        self.account_count = 0
        self.accounts = array("i")
        self.times = array("d")
        self.scores = {name: array("f") for name in detectors}
        self.abstentions: dict[str, Counter[str | None]] = {name: Counter() for name in detectors}
        self.alert_rows = {name: array("i") for name in detectors}
        self.alerts: dict[str, defaultdict[int, list[tuple[int, Alert]]]] = {
            name: defaultdict(list) for name in detectors
        }

    def add(self, events: Sequence[Event], outcome: Outcome) -> None:
        first_row = len(self.accounts)
        posts = [
            (post, status) for post, status in zip(events, outcome.statuses, strict=True) if isinstance(post, Post)
        ]
        judged = [
            (post, verdict)
            for (post, status), verdict in zip(posts, outcome.verdicts, strict=True)
            if status != "duplicate" or self._with_repeats
        ]
        verdicts = [verdict for _, verdict in judged]
        for verdict in verdicts:
            if verdict.account not in self.numbers:
                self.numbers[verdict.account] = self.account_count
                self.account_count += 1
        self.accounts.extend([self.numbers[verdict.account] for verdict in verdicts])
        self.times.extend([nan if post.ts is None else post.ts for post, _ in judged])
        for name, scores in self.scores.items():
            findings = [verdict.detectors[name] for verdict in verdicts]
            scores.extend([nan if f.verdict == "abstain" or f.score is None else f.score for f in findings])
            self.abstentions[name].update([f.reason for f in findings if f.verdict == "abstain"])
        if outcome.alerts:
            self._add_alerts(outcome.alerts, verdicts, first_row)
        for account in outcome.erased:
            number = self.numbers.pop(account, -1)
            for by_account in self.alerts.values():
                by_account.pop(number, None)

    def _add_alerts(self, alerts: list[Alert], verdicts: list[Verdict], first_row: int) -> None:
        rows: defaultdict[tuple[str, str | None, str], deque[int]] = defaultdict(deque)
        for row, verdict in enumerate(verdicts, first_row):
            for name in verdict.alerts:
                rows[verdict.account, verdict.id, name].append(row)
        for alert in alerts:
            if waiting := rows[alert.account, alert.post_id, alert.detector]:
                row = waiting.popleft()
            elif alert.detector in self.alerts and alert.account in self.numbers:  # on an earlier post
                row = int(np.flatnonzero(np.asarray(self.accounts) == self.numbers[alert.account])[-1])
            else:
                continue  # a probe, or the post is of an earlier scan
            self.alert_rows[alert.detector].append(row)
            kept = self.alerts[alert.detector][self.accounts[row]]
            # Any account may end up worth a look, so each keeps its first alert.
            if not kept or len(self.alert_rows[alert.detector]) <= SHOWN_ALERTS:
                kept.append((row, alert))
