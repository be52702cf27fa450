"""The `Backend` of a state folder: the whole monitor, for callers on several threads."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock

from streamstylo.errors import UserError
from streamstylo.events import Event, Post
from streamstylo.folder import StateFolder
from streamstylo.monitor import sole_verdict
from streamstylo.results import AccountRecord, Label, Outcome, Verdict
from streamstylo.review.backend import Answer, Applied
from streamstylo.review.cases import with_alerts
from streamstylo.settings import Settings

# Tidying holds up every call, so the pause after it is this many times as long as it took.
TIDY_SPACING, MIN_TIDY_SECONDS = 200, 10


class FolderBackend:
    def __init__(self, folder: StateFolder, observe: Callable[[Outcome], None] = lambda outcome: None) -> None:
        self._folder, self._engine, self._observe = folder, folder.engine, observe
        self._lock = Lock()
        self._failure: Exception | None = None
        self._tidy_at = time.monotonic() + MIN_TIDY_SECONDS

    def apply(self, events: Sequence[Event]) -> Applied:
        with self._changing():
            self._folder.checkpoint(outcome := self._engine.process(events))
            self._observe(outcome)
        causes = {rejection.index: rejection.cause for rejection in outcome.rejections}
        answers = [Answer(status, causes.get(index, "")) for index, status in enumerate(outcome.statuses)]
        return Applied(answers, outcome.verdicts, outcome.alerts)

    def check(self, post: Post) -> Verdict:
        with self._lock:
            return sole_verdict(self._engine.check(post))

    def account(self, name: str) -> AccountRecord | None:
        with self._lock:
            return with_alerts(self._folder.cases, name, self._engine.account(name))

    def labels(self) -> list[Label]:
        with self._lock:
            return list(self._engine.labels.labels.values())

    def reconfigure(self, settings: Settings) -> None:
        with self._lock:
            self._engine.reconfigure(settings)

    def maintain(self) -> None:
        """Expire and tidy, if that is due. Raises if a write has failed, as the engine is then ahead of its files."""
        if self._failure:
            raise self._failure
        if (began := time.monotonic()) >= self._tidy_at:
            with self._changing():
                self._folder.expire_cases()
                self._folder.tidy()
            self._tidy_at = time.monotonic() + max(MIN_TIDY_SECONDS, TIDY_SPACING * (time.monotonic() - began))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            if self._failure:
                raise UserError("The server is stopping, as it could not store its state.")
            try:
                yield
            except Exception as error:
                self._failure = error
                raise
