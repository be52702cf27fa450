"""What a step reads, and the one way in which that changes."""

from collections.abc import Mapping
from typing import NamedTuple

from streamstylo.detectors.annotators import SlowAnnotators
from streamstylo.detectors.base import Detector, Resources, Shared
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.registry import load_detectors
from streamstylo.engine.drift import ScoreDrift
from streamstylo.engine.labels import LabelLog, key_of
from streamstylo.engine.policy import DailyCount, Policy
from streamstylo.engine.shared import Overlay, Schema, SharedState
from streamstylo.results import Label
from streamstylo.settings import Settings
from streamstylo.store.transaction import Rows, Store

# The engine's own tables of the shared state, beside one under each detector's name.
DRIFT, DAILY_COUNTS, LANGUAGES = "engine.drift", "engine.daily_counts", "engine.languages"


class Models:
    """The detectors, and the settings under which they run."""

    def __init__(self, settings: Settings, *, watch_drift: bool = True) -> None:
        bundle = Bundle.open(settings.model)
        self.settings, self.version, self.watch_drift = settings, bundle.version, watch_drift
        self.annotators = SlowAnnotators(settings, bundle)
        self.detectors: dict[str, Detector] = {
            detector.name: detector for detector in load_detectors(Resources(settings, bundle, self.annotators))
        }
        self._follow(settings, Policy(settings, self.detectors))

    def reconfigure(self, settings: Settings) -> None:
        policy = Policy(settings, self.detectors)
        for detector in self.detectors.values():
            detector.configure(settings)
        self._follow(settings, policy)

    def _follow(self, settings: Settings, policy: Policy) -> None:
        self.settings, self.policy = settings, policy
        self.running = {name: found for name, found in self.detectors.items() if settings.detector(name).mode != "off"}

    def forget(self, tables: Mapping[str, Shared], account: str) -> None:
        """Take an account out of every detector's shared state."""
        for name, detector in self.detectors.items():
            detector.forget(tables[name], account)

    def schemas(self) -> dict[str, Schema]:
        own = {DRIFT: Schema(ScoreDrift, self.version), DAILY_COUNTS: Schema(DailyCount), LANGUAGES: Schema(int)}
        return own | {name: Schema(found.SharedValue, found.shared_version) for name, found in self.detectors.items()}


class Delta(NamedTuple):
    rows: Rows
    deferred_rows: dict[bytes, bytes]
    shared: dict[str, Overlay]
    labels: list[Label]


class State(NamedTuple):
    store: Store
    shared: SharedState
    labels: LabelLog
    # If so, a label reaches the models only when it comes back from the log, in the same order on every worker.
    log_is_shared: bool = False

    def commit(self, delta: Delta) -> None:
        self.store.commit(delta.rows, delta.deferred_rows)
        self.shared.commit(delta.shared)
        for label in delta.labels:
            if self.log_is_shared:
                self.labels.staged[key_of(label)] = label
            else:
                self.labels.add(label)
