"""The monitor itself. The same events in the same order give the same verdicts, wherever a batch ends."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from streamstylo.detectors.annotators import SlowAnnotators
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.machine_text.detector import MachineText
from streamstylo.detectors.machine_text.model import KINDS, MachineTextModel
from streamstylo.detectors.mismatch.detector import Mismatch
from streamstylo.detectors.mismatch.tracking import Cohort
from streamstylo.detectors.plugins import load_plugins
from streamstylo.detectors.spam.campaigns import Campaigns
from streamstylo.detectors.spam.detector import Spam
from streamstylo.engine.account import DELETED
from streamstylo.engine.accounts import OpenAccounts
from streamstylo.engine.alerts import probe_alert
from streamstylo.engine.clock import Clock
from streamstylo.engine.feedback import FeedbackDesk
from streamstylo.engine.labels import LabelBook
from streamstylo.engine.memory import MemoryStore
from streamstylo.engine.normal import Normal
from streamstylo.engine.packing import pack, unpack
from streamstylo.engine.posts import PostDesk
from streamstylo.engine.store import Store, post_key
from streamstylo.events import Delete, Erase, Event, Feedback, Post, Probe
from streamstylo.results import Label, Outcome, Sighting
from streamstylo.settings import Settings

SNAPSHOT_FORMAT = 1


class Snapshot(Struct):
    clock: Clock
    campaigns: Campaigns
    untimed_posts: int
    cohort_model: str
    cohorts: dict[str, Cohort]
    model: str
    normals: dict[str, Normal]
    sent_today: dict[str, tuple[int, int]]


class Engine:
    """With `shared_log`, labels and erasures reach the models only when the driver replays them from its log."""

    def __init__(self, settings: Settings, store: Store | None = None, shared_log: bool = False) -> None:
        bundle = Bundle.open(settings.model)
        self.store: Store = MemoryStore() if store is None else store
        self.model = bundle.version
        self._shared_log = shared_log
        self._annotators = SlowAnnotators(settings, bundle)
        self._spam = Spam(bundle, settings.allow.domains)
        self._mismatch = Mismatch(bundle, self._annotators, learn=settings.learn)
        prose = MachineTextModel(bundle)
        machine_text = [MachineText(name, prose, self._annotators) for name in KINDS]
        detectors = [self._spam, *machine_text, self._mismatch, *load_plugins(settings)]
        self.detector_names = [detector.name for detector in detectors]
        self._book = LabelBook({d.name: d for d in detectors if settings.detector(d.name).mode != "off"})
        self._accounts = OpenAccounts(self.store, settings.idle_days)
        self._posts = PostDesk(settings, detectors, self._accounts, self._book, self._annotators, self.model)
        desk = FeedbackDesk(self._accounts, self._book, self._annotators, learn=settings.learn, shared_log=shared_log)
        self._handlers: dict[type, Callable[[Any, float | None, Outcome], None]] = {
            Feedback: desk.take,
            Delete: self._delete,
            Erase: self._erase,
            Probe: self._probe,
        }

    def process(self, events: Sequence[Event], times: Sequence[float] | None = None) -> Outcome:
        """`times` are Kafka's, one for each event. Without them the clock follows the posts' own."""
        outcome, before = Outcome(), self._annotators.seconds()
        clocks: Sequence[float | None] = [None] * len(events) if times is None else times
        timed: Iterable[tuple[Any, float | None]] = zip(events, clocks, strict=True)
        for kind, run in groupby(timed, key=lambda pair: type(pair[0])):
            if kind is Post:
                self._posts.take(run, outcome)
            else:
                handle = self._handlers[kind]
                for event, now in run:
                    handle(event, now, outcome)
        self._accounts.close()
        outcome.sightings, self._spam.sightings = self._spam.sightings, []
        outcome.seconds |= {
            name: now - before[name] for name, now in self._annotators.seconds().items() if now > before[name]
        }
        return outcome

    def learn(self, label: Label) -> None:
        self._book.add(label)

    def forget(self, account: str) -> None:
        self._book.forget(account)
        self._mismatch.forget(account)

    def hear(self, sightings: Iterable[Sighting]) -> None:
        for sighting in sightings:
            self._spam.campaigns.add(sighting)

    def labels(self) -> list[Label]:
        return self._book.all()

    def fingerprint(self) -> str:
        self._book.teach(wholly=True)
        return xxh3_64_hexdigest(b"".join(detector.learned() for detector in self._book.detectors.values()))

    def snapshot(self) -> bytes:
        """All that is not kept by account or as labels."""
        spam, mismatch = self._spam, self._mismatch
        shared = self._accounts.clock, spam.campaigns, spam.untimed_posts, mismatch.model, mismatch.cohorts
        return pack(Snapshot(*shared, self.model, self._posts.normals, self._posts.policy.sent_today), SNAPSHOT_FORMAT)

    def restore(self, data: bytes) -> None:
        saved = unpack(data, Snapshot, SNAPSHOT_FORMAT, "The shared state")
        self._accounts.clock, self._posts.policy.sent_today = saved.clock, saved.sent_today
        self._spam.campaigns, self._spam.untimed_posts = saved.campaigns, saved.untimed_posts
        # These two mean nothing under other weights, and fill again from the traffic.
        if saved.cohort_model == self._mismatch.model:
            self._mismatch.cohorts = saved.cohorts
        if saved.model == self.model:
            self._posts.normals |= saved.normals

    def annotators(self) -> dict[str, bool]:
        return self._annotators.health()

    def close(self) -> None:
        self._annotators.close()

    def _delete(self, event: Delete, now: float | None, outcome: Outcome) -> None:
        key = post_key(event.id)
        if account := self._accounts.owner_of(key, event.account):
            account.release(key)
            account.digests[key] = DELETED
        outcome.events["deleted" if account else "unmatched"] += 1

    def _erase(self, event: Erase, now: float | None, outcome: Outcome) -> None:
        self._accounts.erase(event.account)
        outcome.labels = [label for label in outcome.labels if label.account != event.account]
        outcome.erased.append(event.account)
        outcome.events["erased"] += 1
        if not self._shared_log:
            self.forget(event.account)

    def _probe(self, event: Probe, now: float | None, outcome: Outcome) -> None:
        outcome.alerts.append(probe_alert(event, now, self.model))
        outcome.events["probe"] += 1
