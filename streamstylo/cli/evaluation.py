"""Measures one detector on a user's labelled posts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from streamstylo.cli import terminal
from streamstylo.engine.engine import Engine
from streamstylo.errors import BadRecord, UserError
from streamstylo.events import DAY, Event
from streamstylo.report.collector import Collector
from streamstylo.report.summary import DetectorView
from streamstylo.report.timeline import Timeline
from streamstylo.results import Finding
from streamstylo.settings import Settings
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.label_files import label_of
from streamstylo.sources.records import Rejected, read_records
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
            collector, rows = Collector([self._detector], with_repeats=True), self._read(files)
            while batch := list(islice(rows, BATCH)):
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

    def _read(self, files: Sequence[str]) -> Iterator[Labelled]:
        decoder = Decoder(self._settings)
        for file in files:
            for item in read_records(file, ("text",)):
                if not isinstance(item, Rejected):
                    try:
                        yield _labelled(decoder, *item)
                        continue
                    except BadRecord as error:
                        item = Rejected(item[0], str(error))
                self.rejected += 1
                terminal.say(terminal.safe(f"{item.place}: {item.cause}"))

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


def _labelled(decoder: Decoder, place: str, record: dict[str, Any]) -> Labelled:
    label = label_of(record)
    # A post without an account stands alone.
    [post] = decoder.decode_fields(
        record | {"account": place[-200:]} if record.get("account") in (None, "") else record
    )
    words = len(str(record["text"]).split())
    length = next(f"length {n}: {name}" for n, (name, limit) in enumerate(LENGTHS.items(), 1) if words < limit)
    return Labelled(post, label, (length, f"source {record['source']}") if record.get("source") else (length,))


def _measures(rows: list[Rated]) -> dict[str, float]:
    labels = [row.label for row in rows]
    return {
        "posts": len(rows),
        "positive": sum(labels),
        **ranking(labels, [row.finding.score for row in rows]),
        **rates(labels, [row.finding.verdict == "flag" for row in rows]),
        "abstained": sum(row.finding.verdict == "abstain" for row in rows) / len(rows),
    }
