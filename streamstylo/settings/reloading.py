"""Follows changes to thresholds, modes and lists while the monitor runs."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from streamstylo.errors import UserError
from streamstylo.settings.loading import load_settings, settings_file
from streamstylo.settings.schema import Settings

log = logging.getLogger(__name__)

RELOADED = ("detectors", "channels", "allow", "block")
POLL_SECONDS = 0.5
SETTLE_SECONDS = 0.5  # a file that is being saved is empty for a moment, which would read as all defaults


class LiveSettings:
    """Takes the arguments of `load_settings`."""

    def __init__(self, path: Path | None = None, **options: Any) -> None:
        self._path, self._options = settings_file(path), options
        self.current = self._latest = load_settings(self._path, **options)
        self.is_valid = True  # whether the files as they now are were accepted
        self._read = self._changed = self._stamps()
        self._changed_at = 0.0

    def poll(self, apply: Callable[[Settings], None] = lambda settings: None) -> None:
        """Hand new settings to `apply`, which may refuse them with `UserError`."""
        if (stamps := self._stamps()) == self._read:
            return
        if stamps != self._changed:
            self._changed, self._changed_at = stamps, time.monotonic()
        # A caller that polls seldom has only the files' own times to go by.
        age = time.time() - max((stamp[0] for stamp in stamps.values() if stamp), default=0)
        if max(age, time.monotonic() - self._changed_at) < SETTLE_SECONDS:
            return
        self._read = stamps
        try:
            self._latest = load_settings(self._path, **self._options)
            self._read = {path: stamps.get(path, now) for path, now in self._stamps().items()}  # it may name new lists
            settings = replace(self.current, **{name: getattr(self._latest, name) for name in RELOADED})
            apply(settings)
        except UserError as error:
            self.is_valid = False
            log.warning("The old settings stay in force. %s", error)
            return
        self.current, self.is_valid = settings, True
        others = [name for name in Settings.__struct_fields__ if getattr(self._latest, name) != getattr(settings, name)]
        log.warning("Reloaded the settings.%s", f" A change to {', '.join(others)} needs a restart." * bool(others))

    def _stamps(self) -> dict[Path, tuple[float, int] | None]:
        lists = map(Path, (*self._latest.block.domain_files, *self._latest.block.pattern_files))
        return {path: _stamp(path) for path in filter(None, (self._path, *lists))}


def _stamp(path: Path) -> tuple[float, int] | None:
    try:
        return (found := path.stat()).st_mtime, found.st_size
    except OSError:
        return None
