"""Brings the shared state of format 1, and its sightings, to the present form."""

from typing import Any

from msgspec import Raw, Struct

from streamstylo.detectors.spam import campaigns
from streamstylo.detectors.spam.detector import UNTIMED_POSTS
from streamstylo.engine.clock import Clock
from streamstylo.engine.drift import ScoreDrift
from streamstylo.engine.policy import DailyCount
from streamstylo.engine.shared import FORMAT, SavedTable
from streamstylo.engine.state import DAILY_COUNTS, DRIFT
from streamstylo.store.packing import pack, unpacker
from streamstylo.versioned import decode_versioned


class VotesV1(Struct):
    voters: tuple[int, ...]
    block: tuple[float, ...]


class SnapshotV1(Struct):
    clock: Clock
    campaigns: dict[str, dict[int, dict[int, float]]]  # two generations of: fingerprint, account, time
    untimed_posts: int
    cohort_model: str
    cohorts: Raw
    model: str
    normals: dict[str, VotesV1]
    sent_today: dict[str, tuple[int, int]]


class SightingsV1(Struct):
    sightings: list[tuple[int, float, list[int]]]


def upgrade_snapshot(data: bytes) -> tuple[bytes, Clock | None]:
    """The snapshot, and the clock that format 1 kept in it."""
    if data[0] > 1:
        return data, None
    old = unpacker(SnapshotV1)(data[1:])
    spam: dict[int | str, Any] = {UNTIMED_POSTS: old.untimed_posts}
    for fingerprint, accounts in (old.campaigns["older"] | old.campaigns["newer"]).items():
        for account, time in accounts.items():
            campaigns.add(spam, campaigns.Sighting(account, time, [fingerprint]))
    drifts = {name: ScoreDrift(votes.voters, votes.block) for name, votes in old.normals.items()}
    counts = {name: DailyCount(day, tuple(range(sent))) for name, (day, sent) in old.sent_today.items()}
    tables = {
        "spam": SavedTable("", Raw(pack(spam))),
        "mismatch": SavedTable(old.cohort_model, old.cohorts),
        DRIFT: SavedTable(old.model, Raw(pack(drifts))),
        DAILY_COUNTS: SavedTable("", Raw(pack(counts))),
    }
    return bytes([FORMAT]) + pack(tables), old.clock


def upgrade_sightings(data: bytes) -> list[tuple[str, Raw]]:
    old = decode_versioned("A record of sightings", data, SightingsV1, 1)
    return [("spam", Raw(pack(campaigns.Sighting(*sighting)))) for sighting in old.sightings]
