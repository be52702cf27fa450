"""Brings the shared state of format 1, and its sightings, to the present form."""

from typing import Any

from msgspec import Raw, Struct

from streamstylo.detectors.spam import campaigns
from streamstylo.detectors.spam.detector import Spam, SpamSighting
from streamstylo.detectors.spam.scoring import UNTIMED_POSTS
from streamstylo.engine.clock import Clock
from streamstylo.engine.drift import ScoreDrift
from streamstylo.engine.policy import DailyCount
from streamstylo.engine.shared import FORMAT, SavedTable
from streamstylo.engine.state import DAILY_COUNTS, DRIFT
from streamstylo.results import PostRef
from streamstylo.store.packing import pack, unpacker
from streamstylo.versioned import decode_versioned


class VotesV1(Struct):
    voters: tuple[int, ...]
    block: tuple[float, ...]


class SnapshotV1(Struct):
    clock: Clock
    campaigns: dict[str, dict[int, dict[int, float]]]  # two generations of: fingerprint, account, time
    untimed_posts: int
    model: str
    normals: dict[str, VotesV1]
    sent_today: dict[str, tuple[int, int]]


class SightingsV1(Struct):
    sightings: list[tuple[int, float, list[int]]]


def upgrade_snapshot(data: bytes) -> tuple[bytes, Clock | None]:
    """The snapshot, and the clock that format 1 kept in it. Cohorts fill again as their accounts post."""
    if data[0] > 1:
        return data, None
    old = unpacker(SnapshotV1)(data[1:])
    spam: dict[int | str, Any] = {UNTIMED_POSTS: old.untimed_posts}
    for fingerprint, accounts in (old.campaigns["older"] | old.campaigns["newer"]).items():
        for account, time in accounts.items():
            sighting = _sighting(account, time, [fingerprint])
            campaigns.add(spam, sighting.fingerprints, sighting.seen)
    drifts = {name: ScoreDrift(votes.voters, votes.block) for name, votes in old.normals.items()}
    counts = {name: DailyCount(day, tuple(range(sent))) for name, (day, sent) in old.sent_today.items()}
    tables = {
        "spam": SavedTable(Spam.shared_version, Raw(pack(spam))),
        DRIFT: SavedTable(old.model, Raw(pack(drifts))),
        DAILY_COUNTS: SavedTable("", Raw(pack(counts))),
    }
    return bytes([FORMAT]) + pack(tables), old.clock


def upgrade_sightings(data: bytes) -> list[tuple[str, Raw]]:
    old = decode_versioned("A record of sightings", data, SightingsV1, 1)
    return [("spam", Raw(pack(_sighting(*sighting)))) for sighting in old.sightings]


def _sighting(account: int, time: float, old: list[int]) -> SpamSighting:
    """Format 1 told a link from a wording by the lowest bit, and named no post, so none can be alerted late."""
    new = [mark >> 2 << 2 | campaigns.LINK if mark & 1 else mark + (mark & 0xFFFFFFFF) for mark in old]
    seen = campaigns.Seen(account, PostRef(b"", account, 0), time, min(new, default=0), 0.0, 0.0, True)
    return SpamSighting(seen, new)
