"""The review server's metrics: the backlog of cases, and webhooks."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from streamstylo.metrics.collection import PREFIX
from streamstylo.review.api import Review
from streamstylo.review.cases import backlog
from streamstylo.review.messages import SERVICES
from streamstylo.review.webhooks import OUTCOMES, waiting


class ReviewMetrics(Collector):
    def __init__(self, registry: CollectorRegistry, review: Review) -> None:
        self._review = review
        self._webhooks = Counter(
            "webhooks", "Tries to send a webhook.", ["webhook", "outcome"], namespace=PREFIX, registry=registry
        )
        for name in SERVICES:
            for outcome in OUTCOMES:
                self._webhooks.labels(name, outcome)
        registry.register(self)

    def count_webhook(self, name: str, outcome: str) -> None:
        self._webhooks.labels(name, outcome).inc()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        labels, now = ["detector", "mode"], time.time()
        counts = GaugeMetricFamily(f"{PREFIX}_open_cases", "Cases that wait for a decision.", labels=labels)
        ages = GaugeMetricFamily(f"{PREFIX}_oldest_open_case_seconds", "How long the oldest has waited.", labels=labels)
        found = {(name, shadow): (0, now) for name in self._review.detectors for shadow in (False, True)}
        found |= {(row.detector, row.shadow): (row.cases, row.oldest) for row in backlog(self._review.database)}
        for (detector, shadow), (cases, oldest) in found.items():
            counts.add_metric([detector, "shadow" if shadow else "live"], cases)
            ages.add_metric([detector, "shadow" if shadow else "live"], max(0.0, now - oldest))
        yield counts
        yield ages
        yield GaugeMetricFamily(f"{PREFIX}_webhooks_waiting", "Messages not yet sent.", waiting(self._review.database))
