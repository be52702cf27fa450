"""Other accounts of one language, which tell what is common on this platform and so no sign of one writer."""

import numpy as np
from msgspec import Struct, field

from streamstylo.detectors.mismatch.profile import SUMMARY, Profile
from streamstylo.detectors.mismatch.samples import DIMENSIONS, SLOTS, length

MAX_MEMBERS = 48  # each takes 6 kB of the shared state, and more add little
NO_BITS = np.zeros(SLOTS // 8, np.uint8)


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
        is_full = len(self.members) >= MAX_MEMBERS and account not in self.members
        rest = self.without(next(iter(self.members)) if is_full else account)
        embedding, bits_set = (profile.summary.view(SUMMARY)[0][name] for name in ("embedding", "bits_set"))
        new = Member(profile.bits.copy(), embedding / np.float32(length(embedding)), float(bits_set))
        counts = rest.counts + np.unpackbits(new.bits, bitorder="little")
        return Cohort(
            rest.members | {account: new}, counts, rest.embedding + new.embedding, rest.bits_set + bits_set.item()
        )

    def without(self, account: int) -> "Cohort":
        members = self.members.copy()
        if (old := members.pop(account, None)) is None:
            return self
        if not members:
            return Cohort()  # subtracting would leave rounding errors
        counts = self.counts - np.unpackbits(old.bits, bitorder="little")
        return Cohort(members, counts, self.embedding - old.embedding, self.bits_set - old.bits_set)


NO_COHORT = Cohort()
NO_MEMBER = Member(NO_BITS, NO_COHORT.embedding, 0.0)
