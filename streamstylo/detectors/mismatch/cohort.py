"""Other accounts of one language, which tell what is common on this platform and so no sign of one writer."""

import numpy as np
from msgspec import Struct, field

from streamstylo.detectors.mismatch.profile import SUMMARY, Profile
from streamstylo.detectors.mismatch.samples import DIMENSIONS, SLOTS, length
from streamstylo.features.ngrams import Array
from streamstylo.jit import njit

MAX_MEMBERS = 48  # each takes 6 kB of the shared state, and more add little
BITS_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)


class Member(Struct, array_like=True, gc=False):
    """A copy of an account's profile."""

    bits: np.ndarray
    embedding: np.ndarray  # of unit length
    bits_set: float


class Cohort(Struct, array_like=True):
    """Never changed in place. Each account counts once, however much it posts."""

    members: dict[int, Member] = {}  # by a hash of the account's name, the longest-serving first
    # Sums over the members.
    counts: np.ndarray = field(default_factory=lambda: np.zeros(SLOTS, np.uint8))
    embedding: np.ndarray = field(default_factory=lambda: np.zeros(DIMENSIONS, np.float32))
    bits_set: float = 0.0

    def joined_by(self, account: int, profile: Profile) -> "Cohort":
        summary = profile.summary.view(SUMMARY)[0]
        embedding = summary["embedding"]
        new = Member(profile.bits.copy(), embedding / length(embedding), float(summary["bits_set"]))
        is_full = len(self.members) >= MAX_MEMBERS and account not in self.members
        members = self.members.copy()
        old = members.pop(next(iter(members)) if is_full else account, NO_MEMBER)
        members[account] = new
        return self._exchanged(members, old, new)

    def without(self, account: int) -> "Cohort":
        members = self.members.copy()
        old = members.pop(account, NO_MEMBER)
        return self._exchanged(members, old, NO_MEMBER) if members else Cohort()  # which has no rounding errors left

    def _exchanged(self, members: dict[int, Member], old: Member, new: Member) -> "Cohort":
        counts = _recount(self.counts.view(np.uint64), old.bits, new.bits).view(np.uint8)
        embedding = self.embedding - old.embedding + new.embedding
        return Cohort(members, counts, embedding, self.bits_set - old.bits_set + new.bits_set)


@njit(cache=True)
def _recount(counts: Array, old_bits: Array, new_bits: Array) -> Array:
    """Eight counts at a time. None can overflow into its neighbour."""
    result = np.empty(len(counts), np.uint64)
    for n in range(len(counts)):
        result[n] = counts[n] - BITS_AS_BYTES[old_bits[n]] + BITS_AS_BYTES[new_bits[n]]
    return result


NO_COHORT = Cohort()
NO_MEMBER = Member(np.zeros(SLOTS // 8, np.uint8), NO_COHORT.embedding, 0.0)
