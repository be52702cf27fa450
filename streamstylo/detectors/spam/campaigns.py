"""Finds the accounts that share one wording or link, in bounded memory."""

import re
from collections.abc import Sequence
from math import log2

import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from streamstylo.detectors.base import Shared
from streamstylo.detectors.spam.signals import Signals
from streamstylo.events import DAY, HOUR
from streamstylo.features.ngrams import MULTIPLIER, Array
from streamstylo.jit import njit
from streamstylo.results import PostRef
from streamstylo.text.links.parsing import Link

WINDOW_SECONDS = HOUR  # bots strike within minutes, while honest people share a link over days
COPY_SECONDS = 7 * DAY  # a comment is copied long after it was written
# Fingerprints are spread over shards of the shared state, each of which keeps its latest: 49,000 in all.
SHARDS, SHARD_FINGERPRINTS = 4093, 12
ACCOUNT_BYTES, SPARE_ACCOUNTS = 8, 24  # a shard's list of accounts is built anew after this many additions
MAX_ACCOUNTS = 20  # of one fingerprint; more would not raise a score
FULL_WAVE = 8  # accounts, beyond which a crowd is as likely as a wave to grow further
MAX_LINKS = 3  # of one post, so that a list of links cannot flush the shards
BANDS, NO_MINIMUM = 4, 1 << 30  # of the MinHash, whose values have 30 bits
MIN_RARE_GRAMS = 40  # about three uncommon words; unrelated posts share fewer by chance
MIN_BYTES, MIN_BYTES_WITH_LINK = 24, 10  # of letters. Strangers write shorter texts alike by chance
LONG_LETTERS, COPY_LETTERS = 60, 40  # longer than the greetings that a crowd repeats, and than a set phrase
NOT_LETTERS = re.compile(r"[\W\d_]+")
NOT_ASCII_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalpha())
# The lowest two bits of a fingerprint.
SIMILAR, VERBATIM, LINK, WORDS_AND_LINK = KINDS = range(4)


class Seen(Struct, array_like=True, frozen=True, gc=False):
    """One post, without its text or its account's name."""

    account: int
    post: PostRef
    time: float
    campaign: int
    logit: float  # without what the wave added
    from_wave: float
    flagged: bool
    lag: int = 0  # of the clock behind the post's own time. After a silence, the clock takes a few posts to catch up


class Shard(Struct, array_like=True, tag=True, frozen=True, gc=False):
    seen: dict[int, tuple[Seen, ...]] = {}  # by fingerprint, one for each account, oldest first
    accounts: bytes = b""  # theirs and a few earlier ones, so that an erasure can skip most shards


class Wave(Struct, gc=False):
    """The other accounts' recent posts that share something with one post."""

    by_kind: dict[int, list[Seen]]
    copied: bool  # someone else wrote the same long text before

    def members(self) -> list[Seen]:
        return list({seen.post: seen for group in self.by_kind.values() for seen in group}.values())


EMPTY = Shard()


def letters_of(folded: str) -> bytes:
    """Without the numbers, marks and emoji by which a bot varies its copies."""
    if folded.isascii():  # many times quicker
        return folded.encode().translate(None, NOT_ASCII_LETTERS)
    return NOT_LETTERS.sub("", folded).encode()


def fingerprints(letters: bytes, links: Sequence[Link]) -> list[int]:
    found = [_fingerprint(letters, VERBATIM)] if len(letters) >= MIN_BYTES else []
    for link in links[:MAX_LINKS]:
        page = link.page.lower().encode()
        found.append(_fingerprint(page, LINK))
        if len(letters) >= MIN_BYTES_WITH_LINK:
            found.append(_fingerprint(letters + page, WORDS_AND_LINK))
    return found


def similarity_fingerprints(buckets: Array, rare: Array) -> list[int]:
    """`rare` tells which buckets are too uncommon for unrelated posts to share by chance."""
    minima = np.empty(2 * BANDS, np.int64)
    return minima[:BANDS].tolist() if _write_bands(buckets, rare, minima) >= MIN_RARE_GRAMS else []


def find_wave(shared: Shared, prints: Sequence[int], account: int, now: float, lag: int = 0) -> Wave | None:
    wave = None
    for fingerprint in prints:
        if not (earlier := shared.get(fingerprint % SHARDS, EMPTY).seen.get(fingerprint)):
            continue
        wave, kind = wave or Wave({}, False), fingerprint % len(KINDS)
        recent = [
            seen
            for seen in earlier
            if seen.account != account
            and min(abs(now - seen.time), abs(now + lag - seen.time - seen.lag)) <= WINDOW_SECONDS
        ]
        if len(recent) > len(wave.by_kind.get(kind, ())):
            wave.by_kind[kind] = recent
        if kind == VERBATIM and all(seen.account != account for seen in earlier):
            wave.copied = abs(now - earlier[-1].time) <= COPY_SECONDS
    return wave


def has_seen(shared: Shared, letters: bytes, links: Sequence[Link]) -> bool:
    return any(mark in shared.get(mark % SHARDS, EMPTY).seen for mark in fingerprints(letters, links))


def add_wave_signals(signals: Signals, wave: Wave, *, is_long: bool) -> None:
    for kind, group in wave.by_kind.items():
        size = log2(min(len(group), FULL_WAVE))  # 0 for a second post, which is often a reply or a coincidence
        name = {LINK: "campaign.link", WORDS_AND_LINK: "campaign.both"}.get(kind, "campaign.wording")
        signals.add(name, size + 1 if name == "campaign.wording" else size, len(group))
        if kind == VERBATIM and is_long:
            signals.add("campaign.verbatim", size, len(group))


def campaign_of(post: PostRef, wave: Wave | None) -> int:
    """Inherited from the earliest post of the wave, so it stays when that one has left the window."""
    if wave and wave.by_kind:
        return min((seen.time, seen.campaign) for seen in wave.members())[1]
    return xxh3_64_intdigest(post.account, post.number) >> 1


def add(shared: Shared, prints: Sequence[int], seen: Seen) -> None:
    for fingerprint in prints:
        shard = shared.get(fingerprint % SHARDS, EMPTY)
        entries, accounts = shard.seen.copy(), shard.accounts + seen.account.to_bytes(ACCOUNT_BYTES)
        if earlier := entries.pop(fingerprint, ()):
            earlier = tuple(other for other in earlier if other.account != seen.account)[1 - MAX_ACCOUNTS :]
        entries[fingerprint] = (*earlier, seen)
        if len(entries) > SHARD_FINGERPRINTS:
            del entries[next(iter(entries))]
        is_stale = not len(accounts) % (SPARE_ACCOUNTS * ACCOUNT_BYTES)
        shared[fingerprint % SHARDS] = _shard(entries) if is_stale else Shard(entries, accounts)


def forget(shared: Shared, account: int) -> None:
    for key in range(SHARDS):
        if (shard := shared.get(key)) and account.to_bytes(ACCOUNT_BYTES) in shard.accounts:
            left = {mark: tuple(s for s in group if s.account != account) for mark, group in shard.seen.items()}
            shared[key] = _shard({mark: group for mark, group in left.items() if group})


def _shard(seen: dict[int, tuple[Seen, ...]]) -> Shard:
    return Shard(seen, b"".join([one.account.to_bytes(ACCOUNT_BYTES) for group in seen.values() for one in group]))


def _fingerprint(content: bytes, kind: int) -> int:
    return xxh3_64_intdigest(content) >> 3 << 2 | kind


@njit(cache=True)
def _write_bands(buckets: Array, rare: Array, minima: Array) -> int:
    """Return the number of rare buckets, and leave the bands in the first half of `minima`.

    One-permutation MinHash (Li et al., 2012), two minima a band: texts that share half their n-grams often meet.
    """
    for n in range(2 * BANDS):
        minima[n] = NO_MINIMUM
    count = 0
    for bucket in buckets:
        mixed = np.int64((np.uint64(bucket) * MULTIPLIER) >> np.uint64(34))
        place = np.uint64(mixed) % np.uint64(2 * BANDS)
        minima[place] = min(minima[place], mixed + NO_MINIMUM * (not rare[bucket]))  # a branch would be mispredicted
        count += rare[bucket]
    for band in range(BANDS):
        minima[band] = minima[2 * band] << 32 | minima[2 * band + 1] << 2 | SIMILAR
    return count
