"""What /healthz and /readyz answer."""

import time
from collections import Counter
from typing import Any

from streamstylo.metrics.collection import Metrics
from streamstylo.settings import Settings


class Health:
    """What the worker's parts report, and what follows from it."""

    def __init__(self, settings: Settings) -> None:
        self._stall_seconds = settings.kafka.stall_seconds
        self.metrics = Metrics()
        self.phase = "starting"
        self.reachable = True
        self.facts: dict[str, Any] = {}
        self._lag = 0
        self._moved = time.monotonic()

    def moved(self) -> None:
        self._moved = time.monotonic()
        self.metrics.progress.set_to_current_time()

    def set_lag(self, lag: Counter[str]) -> None:
        self.metrics.set_lag(lag)
        if not lag.total() or not self._lag:  # a backlog's age counts from when it was first seen
            self.moved()
        self._lag = lag.total()

    def ready(self) -> tuple[bool, dict[str, Any]]:
        status = self.phase if self.reachable else "Kafka is unreachable"
        return status == "ready", {"status": status, **self.facts}

    def alive(self) -> tuple[bool, dict[str, Any]]:
        still = time.monotonic() - self._moved
        stalled = self._lag > 0 and still > self._stall_seconds
        return not stalled, {"status": "stalled" if stalled else "ok", "lag": self._lag, "idle_seconds": round(still)}
