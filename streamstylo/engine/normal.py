"""What is normal on this platform, and when that drifts."""

from collections import Counter
from math import log, sqrt
from zlib import crc32

from msgspec import Struct

ESTABLISHED_POSTS = 20
SAMPLED_EVERY = 10  # posts of one account
BLOCK = 150
MAX_VOTES = 5  # of one account in a block
MIN_SHIFT, MIN_Z = 0.5, 4.0


class Normal(Struct):
    """One detector's scores on established accounts, as log-odds, block by block.

    New accounts have no vote, so a wave of them changes nothing. Thresholds never follow it: it only reports.
    """

    voters: list[int] = []
    block: list[float] = []
    mean: float | None = None
    variance: float = 0.0

    def add(self, account: str, score: float) -> bool:
        """Return whether this completes a block that differs clearly from the one before."""
        voter = crc32(account.encode())
        if self.voters.count(voter) >= MAX_VOTES:
            return False
        self.voters.append(voter)
        self.block.append(log((score + 1e-6) / (1 - score + 1e-6)))
        # On a small platform everyone has voted long before a block is full.
        if len(self.block) < BLOCK and (len(self.block) < BLOCK // 5 or min(Counter(self.voters).values()) < MAX_VOTES):
            return False
        from river import stats

        spread = stats.Var()
        for logit in self.block:
            spread.update(logit)
        mean, variance, accounts = spread.mean.get(), spread.get(), len(set(self.voters))
        shift = 0 if self.mean is None else abs(mean - self.mean) / sqrt((variance + self.variance) / 2 + 0.01)
        self.voters, self.block, self.mean, self.variance = [], [], mean, variance
        return shift > max(MIN_SHIFT, MIN_Z * sqrt(2 / accounts))
