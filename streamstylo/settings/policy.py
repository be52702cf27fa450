"""When a detector's score becomes an alert."""

from typing import Annotated, Literal

from msgspec import Meta

from streamstylo.settings.section import Section

Score = Annotated[float, Meta(gt=0, le=1)]


class DetectorSettings(Section, frozen=True):
    mode: Literal["off", "shadow", "live"] = "live"
    threshold: Score = 0.5
    cooldown_hours: Annotated[float, Meta(ge=0)] = 24
    cooldown_posts: Annotated[int, Meta(ge=0)] = 100  # where posts carry no time
    daily_cap: Annotated[int, Meta(ge=0)] | None = None


class ChannelSettings(Section, frozen=True):
    thresholds: dict[str, Score] = {}  # noqa: RUF012
    exempt: frozenset[str] = frozenset()


class AllowSettings(Section, frozen=True):
    accounts: frozenset[str] = frozenset()
    domains: frozenset[str] = frozenset()


class BlockSettings(Section, frozen=True):
    domains: frozenset[str] = frozenset()
    patterns: tuple[str, ...] = ()
    domain_files: tuple[str, ...] = ()  # one entry a line
    pattern_files: tuple[str, ...] = ()
