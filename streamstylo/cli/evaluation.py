"""Measures one detector on a user's labelled posts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from streamstylo.cli import terminal
from streamstylo.engine.engine import Engine
from streamstylo.errors import UserError
from streamstylo.events import DAY, Event, Post
from streamstylo.report.collector import Collector
from streamstylo.report.summary import DetectorView
from streamstylo.report.timeline import Timeline
from streamstylo.results import Finding
from streamstylo.settings import Settings
from streamstylo.sources.label_files import read_labelled
from streamstylo.training.measures import ranking, rates

BATCH = 500
LENGTHS = {"under 10 words": 10, "10 to 29 words": 30, "30 to 99 words": 100, "100 words or more": np.inf}


class Labelled(NamedTuple):
    post: Event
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

    def run(self, files: Sequence[str]) -> dict[str, Any]:
        """Posts are judged in order, as `scan` would. The labels are never learned."""
        with closing(Engine(self._settings)) as engine, terminal.progress("Evaluating") as advance:
            if self._detector not in engine.detector_names:
                raise UserError(f"Unknown detector `{self._detector}`. There are: {', '.join(engine.detector_names)}.")
            collector = Collector([self._detector], with_repeats=True)
            for batch in self._read(files):
                posts = [row.post for row in batch]
                outcome = engine.process(posts)
                outcome.alerts = []
                collector.add(posts, outcome)
                for row, verdict in zip(batch, outcome.verdicts, strict=True):
                    self._labels.append(row.label)
                    if row.label is not None:
                        for group in ("all", f"language {verdict.lang}", *row.groups):
                            self._groups[group].append(Rated(row.label, verdict.detectors[self._detector]))
                advance(len(batch), terminal.plural(len(self._labels), "post"))
        if not self._groups:
            raise UserError("No labelled posts found. Each needs a `text`, and a `label` of true or false.")
        groups = [{"group": name, **_measures(rows)} for name, rows in sorted(self._groups.items())]
        return {"detector": self._detector, "model": engine.model, "groups": groups, "thresholds": self._try(collector)}

    def _read(self, files: Sequence[str]) -> Iterator[list[Labelled]]:
        for batch in (part for whole in read_labelled(files, self._settings) for part in whole.split(BATCH)):
            self.rejected += len(batch.rejected)
            for bad in batch.rejected:
                terminal.say(terminal.safe(f"{bad.place}: {bad.cause}"))
            yield [_labelled(post, *note) for post, note in zip(batch.events, batch.notes, strict=True)]

    def _try(self, collector: Collector) -> list[dict[str, Any]]:
        timeline = Timeline(np.array(collector.times))
        view = DetectorView(self._detector, collector, np.array(collector.accounts), self._settings)
        days = max(1.0, float(np.ptp(timeline.positions)) / DAY)
        known = [label is not None for label in self._labels]
        labels = [bool(label) for label in self._labels if label is not None]
        return [
            {
                "threshold": row["threshold"],
                **rates(labels, view.scores[known] >= row["threshold"]),
                "alerts": row["alerts"],
                "alerts a day": row["alerts"] / days if timeline.dated else None,
                "alerts in 1,000 posts": 1000 * row["alerts"] / len(known),
            }
            for row in view.describe(timeline)["thresholds"]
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
