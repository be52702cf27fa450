"""The metrics. No label holds an account, a channel or text."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from threading import Lock
from typing import Any, get_args

import numpy as np
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Info,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from streamstylo.results import ABSTENTIONS, DETECTORS, Cell, Disposition, Outcome, Verdict
from streamstylo.version import __version__

PREFIX = "streamstylo"
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

OUTCOMES = (
    *("scored", "edited", "duplicate", "feedback", "deleted", "erased", "probe", "unmatched"),
    *("skipped", "dead_letter"),
)
STAGES = ("clean", "measure", "judge", "encoder", "spacy", "languagetool")
ANNOTATORS = ("encoder", "spacy", "languagetool")
LANGUAGES = ("en", "es", "de", "fr", "pt", "ru", "zh", "ja", "other")

SCORE_BOUNDS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
STAGE_BOUNDS = (0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5, 30)
DELAY_BOUNDS = (0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800)


class BatchHistogram(Collector):
    """A histogram that takes a whole batch in one call; the client's own takes a lock for each value."""

    def __init__(self, name: str, documentation: str, bounds: Sequence[float], label: str | None = None) -> None:
        self._name = f"{PREFIX}_{name}"
        self._documentation = documentation
        self._bounds = np.array([*bounds, np.inf])
        self._labels = [label] if label else []
        self._series: dict[tuple[str, ...], tuple[np.ndarray, float]] = {}
        self._lock = Lock()

    def observe(self, values: Sequence[float], *labels: str) -> None:
        array = np.maximum(np.asarray(values, dtype=float), 0)  # a producer's clock may be ahead of ours
        counts = np.bincount(self._bounds.searchsorted(array), minlength=len(self._bounds))
        with self._lock:
            earlier_counts, earlier_sum = self._series.get(labels, (0, 0.0))
            self._series[labels] = (earlier_counts + counts, earlier_sum + float(array.sum()))

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._documentation, labels=self._labels)
        with self._lock:
            for labels, (counts, total) in self._series.items():
                buckets = zip(map(floatToGoString, self._bounds), counts.cumsum().tolist(), strict=True)
                family.add_metric(labels, list(buckets), total)
        yield family


class Metrics:
    """Everything served on /metrics, in a registry of its own, with every known series created at zero.

    A driver calls `observe` after each batch and sets what only it knows: the public attributes and `set_*`.
    """

    def __init__(self, detectors: Sequence[str] = DETECTORS, model: str = "") -> None:
        disable_created_metrics()  # they would double the number of series
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._detectors = tuple(detectors)
        build = Info("build", "The release and the model bundle.", namespace=PREFIX, registry=self.registry)
        build.info({"version": __version__, "model": model})

        self._events = self._counter("events", "Events by what became of them.", outcome=OUTCOMES)
        self._posts = self._counter("posts", "Posts by language.", language=LANGUAGES)
        self._readings = self._counter("readings", "Posts that got a closer reading.", annotator=ANNOTATORS)
        self._verdicts = self._counter(
            "verdicts", "Verdicts on posts.", detector=detectors, verdict=("flag", "pass", "abstain")
        )
        self._abstentions = self._counter(
            "abstentions", "Abstentions by cause.", detector=detectors, reason=ABSTENTIONS
        )
        self._alerts = self._counter(
            "alerts",
            "Alerts sent, and those held back by cause.",
            detector=detectors,
            disposition=("sent", *get_args(Disposition)),
        )
        self._alerts.labels("probe", "sent")
        self._feedback = self._counter(
            "feedback", "Moderators' labels against the verdict.", detector=detectors, outcome=get_args(Cell)
        )
        self._drifts = self._counter("drifts", "Times that a detector's normal scores moved.", detector=detectors)

        self._scores = self._histogram("score", "Scores of the posts that were judged.", SCORE_BOUNDS, "detector")
        self._stages = self._histogram(
            "stage_duration_seconds", "Time that one batch spent in a stage.", STAGE_BOUNDS, "stage"
        )
        self._delays = self._histogram(
            "event_delay_seconds", "Time from a Kafka record's timestamp to its verdict.", DELAY_BOUNDS
        )
        for detector in detectors:
            self._scores.observe([], detector)
        for stage in STAGES:
            self._stages.observe([], stage)
        self._delays.observe([])

        self._lag = self._gauge("consumer_lag_records", "Records waiting on this worker's partitions.", "topic")
        self._annotators = self._gauge("annotator_up", "1 if a closer reading is usable now.", "annotator")
        self._last_event = self._gauge("last_event_timestamp_seconds", "When an event was last processed.")

        self.skipped = self._events.labels("skipped")
        self.dead_letters = self._events.labels("dead_letter")
        self.offset_jumps = self._counter("offset_jumps", "Times that records were gone before they were read.")
        self.accounts = self._gauge("accounts", "Accounts whose state is held.")
        self.settings_valid = self._gauge("settings_valid", "0 if the changed settings were refused.")
        self.settings_valid.set(1)
        self.progress = self._gauge("last_progress_timestamp_seconds", "When work was last finished or none waited.")
        self.progress.set_to_current_time()

    def observe(self, outcome: Outcome) -> None:
        """Count all that one batch led to."""
        for name, count in outcome.events.items():
            if name in OUTCOMES:  # the driver counts a rejected event, as a dead letter
                self._events.labels(name).inc(count)
        self._observe_verdicts(outcome.verdicts)
        _count(self._alerts, [*((alert.detector, "sent") for alert in outcome.alerts), *outcome.suppressed])
        # Feedback names its detector itself, and a sender must not be able to add series.
        _count(
            self._feedback, [(name if name in self._detectors else "other", cell) for name, cell in outcome.feedback]
        )
        _count(self._drifts, [(name,) for name in outcome.drifted])
        for stage, seconds in outcome.seconds.items():
            if seconds:
                self.observe_stage(stage, seconds)
        if outcome.statuses:
            self._last_event.set_to_current_time()
        self.progress.set_to_current_time()

    def observe_stage(self, stage: str, seconds: float) -> None:
        self._stages.observe([seconds], stage)

    def observe_delays(self, seconds: Sequence[float]) -> None:
        self._delays.observe(seconds)

    def set_lag(self, records_by_topic: Mapping[str, int]) -> None:
        for topic, records in records_by_topic.items():
            self._lag.labels(topic).set(records)

    def set_annotators(self, usable: Mapping[str, bool]) -> None:
        for annotator, up in usable.items():
            self._annotators.labels(annotator).set(up)

    def render(self) -> bytes:
        """The body of /metrics, to be served as `CONTENT_TYPE`."""
        return generate_latest(self.registry)

    def _observe_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        for language, count in collections.Counter([verdict.lang for verdict in verdicts]).items():
            self._posts.labels(language if language in LANGUAGES else "other").inc(count)
        _count(self._readings, [(annotator,) for verdict in verdicts for annotator in verdict.read])
        for name in self._detectors:
            findings = [finding for verdict in verdicts if (finding := verdict.detectors.get(name))]
            for (answer, reason), count in collections.Counter([(f.verdict, f.reason) for f in findings]).items():
                self._verdicts.labels(name, answer).inc(count)
                if answer == "abstain":
                    self._abstentions.labels(name, reason if reason in ABSTENTIONS else "other").inc(count)
            self._scores.observe([f.score for f in findings if f.verdict != "abstain" and f.score is not None], name)

    def _counter(self, name: str, documentation: str, **labels: Sequence[str]) -> Counter:
        counter = Counter(name, documentation, list(labels), namespace=PREFIX, registry=self.registry)
        if labels:
            for values in product(*labels.values()):
                counter.labels(*values)
        return counter

    def _gauge(self, name: str, documentation: str, *labels: str) -> Gauge:
        return Gauge(name, documentation, labels, namespace=PREFIX, registry=self.registry)

    def _histogram(self, *arguments: Any) -> BatchHistogram:
        histogram = BatchHistogram(*arguments)
        self.registry.register(histogram)
        return histogram


def _count(counter: Counter, occurrences: Sequence[tuple[str, ...]]) -> None:
    for labels, count in collections.Counter(occurrences).items():
        counter.labels(*labels).inc(count)
