"""Where moderators' decisions go: to the workers, through Kafka, or into the folder of `scan --state`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from streamstylo.cli.options import config_option
from streamstylo.errors import UserError
from streamstylo.settings import Settings, load_settings

if TYPE_CHECKING:
    from streamstylo.events import Event
    from streamstylo.folder import StateFolder
    from streamstylo.results import Label

QUEUED = "queued"


class Answer(NamedTuple):
    status: str  # the engine's, or QUEUED
    cause: str = ""


class Target(NamedTuple):
    settings: Settings
    state: Path | None
    wait: float

    def apply(self, events: Sequence[Event]) -> list[Answer]:
        """Return once the events are stored."""
        if self.state:
            with self._folder() as folder:
                folder.checkpoint(outcome := folder.engine.process(events))
            causes = {rejection.index: rejection.cause for rejection in outcome.rejections}
            return [Answer(status, causes.get(index, "")) for index, status in enumerate(outcome.statuses)]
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
            with self._folder() as folder:
                return list(folder.engine.labels.labels.values())
        from streamstylo.service.clients import read_labels

        return read_labels(self.settings)

    def _folder(self) -> StateFolder:
        from streamstylo.folder import StateFolder

        assert self.state
        return StateFolder(self.state, self.settings)


def target_options(*, changes: bool = True, creates: bool = False) -> Callable[[Any], Any]:
    """Give a command its `target`."""

    def decorate(command: Callable[..., None]) -> Any:
        @wraps(command)
        def with_target(config: Path | None, state: Path | None, wait: float = 0, **arguments: Any) -> None:
            command(target=Target(load_settings(config), state, wait), **arguments)

        folder = click.Path(exists=not creates, file_okay=False, path_type=Path)
        decorated = click.option("--state", type=folder, help="Use this folder of `scan --state`, not Kafka.")(
            with_target
        )
        if changes:
            text = "How long to wait for a worker's answer. With 0, only send."
            seconds = click.FloatRange(0)
            decorated = click.option(
                "--wait", type=seconds, default=60, show_default=True, metavar="SECONDS", help=text
            )(decorated)
        return config_option(decorated)

    return decorate
