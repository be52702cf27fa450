"""Counts the new accounts that share one wording or link, in bounded memory."""

import re
from collections.abc import Iterable

import numpy as np
from msgspec import Struct
from numba import njit
from xxhash import xxh3_64_intdigest

from streamstylo.features.ngrams import MULTIPLIER, Array
from streamstylo.results import Sighting

WINDOW_SECONDS = 3600
GENERATION = 25_000  # fingerprints; two generations are kept
MAX_ACCOUNTS = 64
MAX_LINKS = 3
BANDS = 4
MIN_RARE_GRAMS = 40
TRACKING = re.compile(r"#.*|[?&](?!(?:v|id|p)=)[^&#]*")


class Campaigns(Struct):
    """For each fingerprint, when each account last showed it. A link's fingerprint is odd, a wording's even."""

    newer: dict[int, dict[int, float]] = {}
    older: dict[int, dict[int, float]] = {}

    def add(self, sighting: Sighting) -> None:
        if len(self.newer) >= GENERATION:
            self.newer, self.older = {}, self.newer
        for fingerprint in sighting.fingerprints:
            accounts = self.newer.get(fingerprint)
            if accounts is None:
                accounts = self.newer[fingerprint] = self.older.pop(fingerprint, {})
            accounts.pop(sighting.account, None)
            accounts[sighting.account] = sighting.time
            if len(accounts) > MAX_ACCOUNTS:
                del accounts[next(iter(accounts))]

    def others(self, sighting: Sighting) -> tuple[int, int]:
        """How many other accounts lately showed the same wording, and how many the same link."""
        counts = [0, 0]
        for fingerprint in sighting.fingerprints:
            if accounts := self.newer.get(fingerprint) or self.older.get(fingerprint):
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
