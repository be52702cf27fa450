"""The operator's own lists: allowed and blocked domains, and blocked patterns."""

from collections.abc import Iterable
from pathlib import Path

import re2

from streamstylo.errors import UserError
from streamstylo.settings.policy import BlockSettings
from streamstylo.text.links.parsing import parse_link

PATTERN_MEMORY = 64 << 20  # RE2's default of 8 MB is too little for a list of some thousand patterns


class DomainList:
    """A listed domain covers its subdomains."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._domains = {parse_link(entry.strip().lstrip("*.")).host for entry in entries} - {""}

    def __len__(self) -> int:
        return len(self._domains)

    def find(self, host: str) -> str | None:
        while self._domains and host:
            if host in self._domains:
                return host
            host = host.partition(".")[2]
        return None


class BlockList:
    """Patterns run on RE2, whose time is linear in the text, so that none can hang a worker."""

    def __init__(self, settings: BlockSettings) -> None:
        self.domains = DomainList([*settings.domains, *_lines(settings.domain_files)])
        self.patterns = [*settings.patterns, *_lines(settings.pattern_files)]
        self.is_empty = not (self.patterns or self.domains)
        options = re2.Options()
        options.case_sensitive, options.log_errors, options.max_mem = False, False, PATTERN_MEMORY
        self._matcher = re2.Set.SearchSet(options)
        for pattern in self.patterns:
            try:
                if re2.search(pattern, "", options):
                    raise UserError(f"The blocked pattern `{pattern}` matches an empty text, and so every post.")
            except re2.error as error:
                cause = error.args[0].decode(errors="replace")
                raise UserError(f"The blocked pattern `{pattern}` is not RE2 syntax: {cause}") from None
            self._matcher.Add(pattern)
        try:
            self._matcher.Compile()
        except re2.error:
            raise UserError("The blocked patterns are too large together. Shorten the list.") from None

    def find_pattern(self, texts: Iterable[str]) -> str | None:
        for text in texts:
            if text and (places := self._matcher.Match(text)):
                return self.patterns[min(places)]
        return None


def _lines(files: Iterable[str]) -> list[str]:
    lines: list[str] = []
    for file in files:
        try:
            lines += map(str.strip, Path(file).read_text(encoding="utf-8-sig").splitlines())
        except (OSError, UnicodeDecodeError) as error:
            raise UserError(f"Cannot read the block list {file}: {error}") from None
    return [line for line in lines if line and not line.startswith("#")]
