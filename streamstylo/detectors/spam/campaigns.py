"""Counts the new accounts that share one wording or link, in bounded memory."""

import re
from collections.abc import Iterable

import numpy as np
from msgspec import Struct
from numba import njit
from xxhash import xxh3_64_intdigest

from streamstylo.detectors.base import Shared
from streamstylo.features.ngrams import MULTIPLIER, Array

WINDOW_SECONDS = 3600  # bots strike within minutes, while honest people share a link over days
# Fingerprints are spread over shards of the shared state, each of which keeps its latest: 49,000 in all.
SHARDS, SHARD_FINGERPRINTS = 4093, 12
MAX_ACCOUNTS = 64  # of one fingerprint; more would not raise a score
MAX_LINKS = 3  # of one post, so that a list of links cannot flush the shards
BANDS = 4  # of the MinHash
MIN_RARE_GRAMS = 40  # about three uncommon words; unrelated posts share fewer by chance
TRACKING = re.compile(r"#.*|[?&](?!(?:v|id|p)=)[^&#]*")

Shard = dict[int, dict[int, float]]  # for each fingerprint, when each account last showed it


class Sighting(Struct, array_like=True, gc=False):
    """Hashes of a new account's wording and links. A link's fingerprint is odd, a wording's even."""

    account: int
    time: float
    fingerprints: list[int]


def add(shared: Shared, sighting: Sighting) -> None:
    for fingerprint in sighting.fingerprints:
        shard: Shard = shared.get(fingerprint % SHARDS, {}).copy()
        accounts = shard[fingerprint] = shard.pop(fingerprint, {}).copy()
        accounts.pop(sighting.account, None)
        accounts[sighting.account] = sighting.time
        if len(accounts) > MAX_ACCOUNTS:
            del accounts[next(iter(accounts))]
        if len(shard) > SHARD_FINGERPRINTS:
            del shard[next(iter(shard))]
        shared[fingerprint % SHARDS] = shard


def count_others(shared: Shared, sighting: Sighting) -> tuple[int, int]:
    """How many other accounts lately showed the same wording, and how many the same link."""
    counts = [0, 0]
    for fingerprint in sighting.fingerprints:
        if accounts := shared.get(fingerprint % SHARDS, {}).get(fingerprint):
            count = sum(
                account != sighting.account and abs(sighting.time - time) <= WINDOW_SECONDS
                for account, time in accounts.items()
            )
            counts[fingerprint & 1] = max(counts[fingerprint & 1], count)
    return counts[0], counts[1]


def fingerprints(buckets: Array, rare: Array, links: Iterable[str]) -> list[int]:
    """`rare` tells which buckets are too uncommon for unrelated posts to share by chance."""
    pages = [TRACKING.sub("", link).rstrip("/").lower() for link in list(links)[:MAX_LINKS]]
    return _bands(buckets, rare).tolist() + [xxh3_64_intdigest(page.encode()) >> 1 | 1 for page in pages]


@njit(cache=True)
def _bands(buckets: Array, rare: Array) -> Array:
    """One-permutation MinHash (Li et al., 2012), two minima a band: texts that share half their n-grams often meet."""
    minima = np.full(2 * BANDS, 1 << 30, np.int64)
    count = 0
    for bucket in buckets:
        if rare[bucket]:
            count += 1
            mixed = np.int64((np.uint64(bucket) * MULTIPLIER) >> np.uint64(34))
            minima[mixed % len(minima)] = min(minima[mixed % len(minima)], mixed)
    bands = minima[::2] << 32 | minima[1::2] << 1
    return bands if count >= MIN_RARE_GRAMS else bands[:0]
