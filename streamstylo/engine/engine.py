"""Takes steps and commits them. The same events in the same order give the same verdicts, wherever a batch ends."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from itertools import groupby

from msgspec import Raw
from xxhash import xxh3_64_hexdigest

from streamstylo.detectors.base import read_posts
from streamstylo.engine.actions import owners
from streamstylo.engine.labels import LabelLog
from streamstylo.engine.lookup import account_record
from streamstylo.engine.shared import SharedState
from streamstylo.engine.state import Delta, Models, State
from streamstylo.engine.step import step
from streamstylo.engine.workspace import Workspace
from streamstylo.errors import SURROUNDINGS, TooLarge, place_of_failure
from streamstylo.events import Arrival, Event, Post
from streamstylo.results import AccountRecord, Finding, Implication, Outcome, Rejection, Transfer, Verdict
from streamstylo.settings import Settings
from streamstylo.store.memory import MemoryStore
from streamstylo.store.packing import unpacker
from streamstylo.store.transaction import Store
from streamstylo.text.language import UNKNOWN

# A step decodes and encodes each of its accounts once, so longer steps are cheaper. These bound what one holds in
# memory, and what a failure makes it do again.
MAX_STEP_EVENTS, MAX_STEP_ACCOUNTS = 10_000, 1500
# Enough for a style profile, and with a sentence like spam, so that every compiled function is called.
WARM_UP = [
    Post("", text)
    for text in (
        "This is an English post with a link, which is long enough for every detector: https://example.org",
        "The meeting moved to Tuesday, as the room is taken. Click here to claim your free prize now! See you there.",
        "Has anyone seen my blue umbrella?",
        "I left it by the door of the kitchen.",
        "Never mind, it was in the car all along.",
        "Thanks for looking, and sorry about that.",
    )
]
FAILED = Finding(None, "abstain", "failed")

Vet = Callable[[Outcome, Delta], None]  # sees a step before its commit, and raises TooLarge to make it fail


class Engine:
    """A method that is given a `store` works on that one, as a worker has one for each partition.

    With `shared_log`, labels reach the models only when the driver adds them to `labels`, from its log. Drift changes
    no verdict and shows only in metrics, so a driver without them can save its cost with `watch_drift=False`.
    """

    def __init__(
        self, settings: Settings, store: Store | None = None, shared_log: bool = False, *, watch_drift: bool = True
    ) -> None:
        self.models = Models(settings, watch_drift=watch_drift)
        self.model, self.detector_names = self.models.version, list(self.models.detectors)
        self.shared, self.labels = SharedState(self.models.schemas()), LabelLog(self.models.running)
        self.state = State(MemoryStore() if store is None else store, self.shared, self.labels, shared_log)

    def process(
        self,
        events: Sequence[Event | Implication | Transfer],
        arrivals: Sequence[Arrival] | None = None,
        store: Store | None = None,
        *,
        vet: Vet | None = None,
    ) -> Outcome:
        """Apply the events. An event that makes a step fail is rejected alone."""
        outcome, state = Outcome(), self._on(store)
        times: Sequence[Arrival | None] = arrivals or [None] * len(events)
        for are_posts, run in _runs_of_one_kind(events):
            if are_posts:
                self.labels.sync_models()
            for part in _steps(events, run):
                self._apply(events[part], times[part], state, outcome, vet)
        return outcome

    def check(self, post: Post, store: Store | None = None) -> Outcome:
        """What `process` would give, with the reasons of every finding. Nothing is committed."""
        return self._dry_run([post], store)

    def warm_up(self) -> None:
        """Load now what a post or a label would otherwise wait a second for."""
        for module in "river.linear_model", "river.drift":
            import_module(module)
        self._dry_run(WARM_UP, MemoryStore())
        self.models.annotators.warm_up(read_posts(WARM_UP)[0])

    def account(self, name: str, store: Store | None = None) -> AccountRecord | None:
        return account_record(Workspace(self._on(store), self.models), name)

    def reconfigure(self, settings: Settings) -> None:
        """Follow new thresholds, modes and lists. If they raise `UserError`, the old ones stay in force."""
        self.models.reconfigure(settings)
        self.labels.add_learners(self.models.running)

    def owners(self, post_ids: Iterable[str], store: Store | None = None) -> dict[str, list[str | None]]:
        """At most two for each id, which is enough to show that it is ambiguous."""
        work = Workspace(self._on(store), self.models)
        return {post_id: names[:2] for post_id in post_ids if (names := owners(work, post_id))}

    def expire(self, store: Store | None = None, *, now: float = 0.0, at_once: bool = False) -> int:
        """Let time pass without posts, and return how many rows were due. Call it again until none are."""
        work = Workspace(self._on(store), self.models)
        totals = work.accounts.totals
        totals.clock.settled = max(now, totals.clock.settled or 0) or None
        totals.next_sweep = 0 if at_once else totals.next_sweep
        due = work.accounts.sweep()
        self._on(store).commit(work.delta())
        return due

    def add_sightings(self, sightings: Iterable[tuple[str, Raw]]) -> None:
        """Take in what another worker has seen."""
        for name, sighting in sightings:
            if detector := self.models.running.get(name):
                detector.add_sighting(self.shared.tables[name], unpacker(detector.Sighting)(sighting))

    def forget(self, account: str) -> None:
        """Follow an erasure on another worker."""
        self.models.forget(self.shared.tables, account)

    def fingerprint(self) -> str:
        self.labels.sync_models(at_once=True)
        return xxh3_64_hexdigest(b"".join(detector.model_digest() for detector in self.models.running.values()))

    def close(self) -> None:
        self.models.annotators.close()

    def _on(self, store: Store | None) -> State:
        return self.state if store is None else self.state._replace(store=store)

    def _dry_run(self, posts: Sequence[Post], store: Store | None) -> Outcome:
        self.labels.sync_models()
        try:
            return step(posts, [None] * len(posts), self._on(store), self.models, explaining=True)[0]
        except SURROUNDINGS:
            raise
        except Exception as error:
            return self._failure(posts[0], error)

    def _apply(
        self,
        events: Sequence[Event | Implication | Transfer],
        arrivals: Sequence[Arrival | None],
        state: State,
        total: Outcome,
        vet: Vet | None,
    ) -> None:
        try:
            outcome, delta = step(events, arrivals, state, self.models)
            if vet:
                vet(outcome, delta)
        except SURROUNDINGS:
            raise
        except Exception as error:
            if len(events) == 1:
                total.extend(self._failure(events[0], error))
                return
            for half in slice(len(events) // 2), slice(len(events) // 2, None):
                self._apply(events[half], arrivals[half], state, total, vet)
        else:
            state.commit(delta)
            total.extend(outcome)

    def _failure(self, event: Event | Implication | Transfer, error: Exception) -> Outcome:
        cause = str(error) if isinstance(error, TooLarge) else f"the engine failed: {place_of_failure(error)}"
        rejection = Rejection(0, type(error).__name__, cause)
        outcome = Outcome(statuses=["rejected"], rejections=[rejection])
        if isinstance(event, Post):
            findings = dict.fromkeys(self.detector_names, FAILED)
            outcome.verdicts.append(Verdict(event.id, event.account, UNKNOWN, findings, [], []))
        return outcome


def _runs_of_one_kind(events: Sequence[Event | Implication | Transfer]) -> Iterator[tuple[bool, range]]:
    """The places of each run of posts, and of each run of other events."""
    start = 0
    for are_posts, run in groupby([type(event) is Post for event in events]):
        yield are_posts, range(start, start := start + len(list(run)))


def _steps(events: Sequence[Event | Implication | Transfer], run: range) -> Iterator[slice]:
    start, accounts = run.start, set[object]()
    for place in run:
        if len(accounts) == MAX_STEP_ACCOUNTS or place - start == MAX_STEP_EVENTS:
            yield slice(start, place)
            start, accounts = place, set()
        accounts.add(getattr(events[place], "account", place))
    yield slice(start, run.stop)
