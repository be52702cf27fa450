"""What the review server and the commands ask of a monitor, wherever it runs."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from streamstylo.errors import UserError
from streamstylo.events import Event, Post
from streamstylo.results import AccountRecord, Alert, Label, Verdict

QUEUED = "queued"
ADDRESS_FILE, TOKEN_FILE = "address", "token"  # in a server's folder
TOKEN_VARIABLE = "STREAMSTYLO_TOKEN"  # wins over the file


class Unavailable(UserError):
    """The workers or Kafka do not answer."""


class Answer(Struct):
    status: str  # the engine's, or QUEUED
    cause: str = ""


class Applied(Struct):
    answers: list[Answer]  # one for each event
    verdicts: list[Verdict] = []
    alerts: list[Alert] = []


class Backend(Protocol):
    def apply(self, events: Sequence[Event]) -> Applied:
        """Return once the events are safe. The cases show feedback and erasures by then."""

    def check(self, post: Post) -> Verdict:
        """Raises `BadRecord` if the post cannot be judged."""

    def account(self, name: str) -> AccountRecord | None:
        """All that is held on the account, its alerts included."""

    def labels(self) -> list[Label]:
        """Those in force, oldest first."""
