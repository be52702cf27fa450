"""Measures one detector on a user's labelled posts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from streamstylo.cli import terminal
from streamstylo.engine.engine import Engine
from streamstylo.errors import UserError
from streamstylo.events import Event, Post
from streamstylo.results import Finding
from streamstylo.review.thresholds import ScoreHistory, days_spanned
from streamstylo.settings import Settings
from streamstylo.sources.label_files import read_labelled
from streamstylo.training.measures import ranking, rates

BATCH = 500
THRESHOLDS = (*(step / 20 for step in range(1, 20)), 0.99, 0.999)
LENGTHS = {"under 10 words": 10, "10 to 29 words": 30, "30 to 99 words": 100, "100 words or more": np.inf}


class Labelled(NamedTuple):
    post: Post
    label: bool | None
    groups: tuple[str, ...]


class Rated(NamedTuple):
    label: bool
    finding: Finding


class Evaluation:
    def __init__(self, detector: str, settings: Settings) -> None:
        self.rejected = 0
        self._detector = detector
        self._settings = settings
        self._groups: dict[str, list[Rated]] = defaultdict(list)
        self._labels: list[bool | None] = []
        self._places: dict[str, list[int]] = {}  # each account's number, and its count of posts
        self._scores: list[tuple[int, int, float | None, float]] = []  # as `ScoreHistory` takes them

    def run(self, files: Sequence[str]) -> dict[str, Any]:
        """Posts are judged in order, as `scan` would. The labels are never learned."""
        with closing(Engine(self._settings)) as engine, terminal.progress("Evaluating") as advance:
            if self._detector not in engine.detector_names:
                raise UserError(f"Unknown detector `{self._detector}`. There are: {', '.join(engine.detector_names)}.")
            for batch in self._read(files):
                outcome = engine.process([row.post for row in batch])
                for row, verdict in zip(batch, outcome.verdicts, strict=True):
                    self._add(row, verdict.detectors[self._detector])
                    if row.label is not None:
                        for group in ("all", f"language {verdict.lang}", *row.groups):
                            self._groups[group].append(Rated(row.label, verdict.detectors[self._detector]))
                advance(len(batch), terminal.plural(len(self._labels), "post"))
        if not self._groups:
            raise UserError("No labelled posts found. Each needs a `text`, and a `label` of true or false.")
        groups = [{"group": name, **_measures(rows)} for name, rows in sorted(self._groups.items())]
        return {"detector": self._detector, "model": engine.model, "groups": groups, "thresholds": self._try()}

    def _read(self, files: Sequence[str]) -> Iterator[list[Labelled]]:
        for batch in (part for whole in read_labelled(files, self._settings) for part in whole.split(BATCH)):
            self.rejected += len(batch.rejected)
            terminal.say_rejected(batch.rejected)
            yield [_labelled(post, *note) for post, note in zip(batch.events, batch.notes, strict=True)]

    def _add(self, row: Labelled, finding: Finding) -> None:
        place = self._places.setdefault(row.post.account, [len(self._places), 0])
        place[1] += 1
        self._labels.append(row.label)
        self._scores.append(
            (place[0], place[1], row.post.ts, finding.score or 0 if finding.verdict != "abstain" else 0)
        )

    def _try(self) -> list[dict[str, Any]]:
        rules = self._settings.detector(self._detector)
        accounts, numbers, times, scores = zip(*self._scores, strict=True)
        history, days = ScoreHistory(rules, accounts, numbers, times, scores), days_spanned(times)
        labels = [label for label in self._labels if label is not None]
        labelled = np.array([score for score, label in zip(scores, self._labels, strict=True) if label is not None])
        return [
            {
                "threshold": threshold,
                **rates(labels, (labelled >= threshold).tolist()),
                "alerts": (alerts := history.alerts(threshold)),
                "alerts a day": days and alerts / days,
                "alerts in 1,000 posts": 1000 * alerts / len(scores),
            }
            for threshold in sorted({*THRESHOLDS, rules.threshold})
        ]


def _labelled(post: Event, label: bool | None, source: str) -> Labelled:
    assert isinstance(post, Post)
    words = len(post.text.split())
    length = next(f"length {n}: {name}" for n, (name, limit) in enumerate(LENGTHS.items(), 1) if words < limit)
    return Labelled(post, label, (length, f"source {source}") if source else (length,))


def _measures(rows: list[Rated]) -> dict[str, float]:
    labels = [row.label for row in rows]
    return {
        "posts": len(rows),
        "positive": sum(labels),
        **ranking(labels, [row.finding.score for row in rows]),
        **rates(labels, [row.finding.verdict == "flag" for row in rows]),
        "abstained": sum(row.finding.verdict == "abstain" for row in rows) / len(rows),
    }
