"""The monitor that a command speaks to: the workers on Kafka, a state folder, or the server that holds one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from streamstylo.cli.options import config_option
from streamstylo.errors import UserError
from streamstylo.review.backend import ADDRESS_FILE, QUEUED, Answer, Backend
from streamstylo.settings import Settings, load_settings

if TYPE_CHECKING:
    from streamstylo.events import Event
    from streamstylo.results import Label


class Target(NamedTuple):
    settings: Settings
    state: Path | None
    wait: float

    def apply(self, events: Sequence[Event]) -> list[Answer]:
        """Return once the events are stored."""
        if self.state:
            with self.backend() as backend:
                return backend.apply(events).answers
        from streamstylo.service.clients import send_and_wait

        receipts = send_and_wait(self.settings, events, self.wait)
        if self.wait and None in receipts:
            raise UserError(
                f"No worker has answered for {receipts.count(None):,} of {len(events):,} within {self.wait:g} s. "
                f"They stay queued on {self.settings.topics.feedback}, and act once the earlier posts have been read."
            )
        return [Answer(receipt.status, receipt.cause) if receipt else Answer(QUEUED) for receipt in receipts]

    def labels(self) -> list[Label]:
        if self.state:
            with self.backend() as backend:
                return backend.labels()
        from streamstylo.service.clients import read_labels

        return read_labels(self.settings)

    @contextmanager
    def backend(self, cases_of: str | None = None) -> Iterator[Backend]:
        """With Kafka, it knows the alerts only of the account `cases_of`."""
        with ExitStack() as stack:
            yield (
                _open_folder(stack, self.state, self.settings)
                if self.state
                else _open_kafka(stack, self.settings, cases_of)
            )


def _require_state(path: Path) -> None:
    """Opening any other folder would start an empty state in it."""
    from streamstylo.folder import DATABASE

    if not (path / DATABASE).is_dir():
        raise UserError(f"{path} is not a state folder. `scan --state` and `serve --state` make one.")


def _open_folder(stack: ExitStack, path: Path, settings: Settings) -> Backend:
    from streamstylo.folder import FolderInUse, StateFolder
    from streamstylo.folder_backend import FolderBackend

    try:
        return FolderBackend(stack.enter_context(StateFolder(path, settings)))
    except FolderInUse:
        from streamstylo.review.client import ServerBackend

        if not (path / ADDRESS_FILE).exists():
            raise
        return stack.enter_context(closing(ServerBackend(path)))


def _open_kafka(stack: ExitStack, settings: Settings, cases_of: str | None) -> Backend:
    from streamstylo.review.database import Database
    from streamstylo.service.backend import kafka_backend
    from streamstylo.service.notices import load_account

    database = stack.enter_context(closing(Database(None)))
    if cases_of:
        load_account(settings, cases_of, database)
    return stack.enter_context(kafka_backend(settings, database))


def target_options(*, changes: bool = True, creates: bool = False) -> Callable[[Any], Any]:
    """Give a command its `target`."""

    def decorate(command: Callable[..., None]) -> Any:
        @wraps(command)
        def with_target(config: Path | None, state: Path | None, wait: float = 0, **arguments: Any) -> None:
            if state and not creates:
                _require_state(state)
            command(target=Target(load_settings(config), state, wait), **arguments)

        folder = click.Path(exists=not creates, file_okay=False, path_type=Path)
        decorated = click.option("--state", type=folder, help="Use this state folder, not Kafka.")(with_target)
        if changes:
            text = "How long to wait for a worker's answer. With 0, only send."
            seconds = click.FloatRange(0)
            decorated = click.option(
                "--wait", type=seconds, default=60, show_default=True, metavar="SECONDS", help=text
            )(decorated)
        return config_option(decorated)

    return decorate
