"""The one clock of cool-downs, bursts and expiry, which a wild date cannot move."""

import time

from msgspec import Struct

VOTERS = 5
BELIEVED_SECONDS = 3600
BLOCK = 20


class Clock(Struct):
    """Expiry follows `settled`, a time that a whole block of posts in a row has passed. It never goes back."""

    recent: list[float] = []
    settled: float | None = None
    block_posts: int = 0
    block_earliest: float | None = None

    def tick(self, claimed: float | None, *, trusted: bool) -> float | None:
        """The time of a post. An untrusted claim far from the median of the last few gives way to that median."""
        if claimed is None:
            return None
        if self.block_earliest is None or claimed < self.block_earliest:
            self.block_earliest = claimed
        self.block_posts += 1
        if self.block_posts == BLOCK:
            if self.block_earliest <= time.time() + BELIEVED_SECONDS:
                self.settled = max(self.block_earliest, self.settled or 0)
            self.block_posts, self.block_earliest = 0, None
        if trusted:
            return claimed
        self.recent.append(claimed)
        del self.recent[:-VOTERS]
        median = sorted(self.recent)[len(self.recent) // 2]
        return claimed if abs(claimed - median) <= BELIEVED_SECONDS else median
