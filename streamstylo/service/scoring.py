"""Runs the engine on a partition, so that an event which breaks it takes no other with it."""

from collections.abc import Callable
from pathlib import Path
from traceback import extract_tb
from typing import Any

from streamstylo.engine.account import Account
from streamstylo.engine.engine import Engine
from streamstylo.errors import UserError
from streamstylo.results import Outcome
from streamstylo.service.partition import Partition, PartitionView
from streamstylo.service.sorting import Work, post_of

SURROUNDINGS = (UserError, OSError, MemoryError)  # no fault of an event


class Scorer:
    def __init__(self, engine: Engine, view: PartitionView, reject: Callable[[Any, str, str], None]) -> None:
        self._engine, self._view, self._reject = engine, view, reject

    def score(self, partition: Partition, work: Work) -> list[Outcome]:
        try:
            return [self._process(partition, work)]
        except SURROUNDINGS:
            raise
        except Exception:
            # Any account may be half changed. Work up from the checkpoint again, and then go one event at a time.
            partition.store.discard()
        earlier, partition.applied = partition.applied, []
        outcomes = [Outcome(alerts=self._process(partition, done).alerts) for done in earlier]
        for event, when, record in zip(work.events, work.times, work.records, strict=True):
            outcomes.append(self._score_one(partition, Work(work.source, work.offset, [event], [when]), record))
        return outcomes

    def _score_one(self, partition: Partition, work: Work, record: Any) -> Outcome:
        store, [event] = partition.store, work.events
        name = event.account or store.owner_of(post_of(event)) or ""
        before = account.to_bytes() if (account := store.load(name)) else None
        try:
            return self._process(partition, work)
        except SURROUNDINGS:
            raise
        except Exception as error:
            store.replace(name, Account.from_bytes(before) if before else None)
            place = extract_tb(error.__traceback__)[-1]  # the message itself might quote the post
            self._reject(
                record, type(error).__name__, f"the engine failed at {Path(place.filename).name}:{place.lineno}"
            )
            return Outcome()

    def _process(self, partition: Partition, work: Work) -> Outcome:
        self._view.point_at(partition.store, work.source, work.offset)
        outcome = self._engine.process(work.events, work.times)
        partition.applied.append(Work(work.source, work.offset, work.events, work.times))
        return outcome
