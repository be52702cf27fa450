"""The one clock of cool-downs, bursts and expiry, which a wild date cannot move."""

import time

from msgspec import Struct

from streamstylo.events import HOUR

VOTERS = 5  # two wild dates in a row are outvoted
BELIEVED_SECONDS = HOUR  # more than clients' clocks usually err by
BLOCK = 20  # posts in a row that must all have passed a time before anything expires by it


class Clock(Struct):
    recent: list[float] = []
    settled: float | None = None  # the time that expiry follows; it never goes back
    block_posts: int = 0
    block_earliest: float | None = None

    def vote(self, claimed: float | None) -> float | None:
        """The time of a post. A claim far from the median of the last few gives way to that median."""
        if claimed is None:
            return None
        self.recent.append(claimed)
        del self.recent[:-VOTERS]
        median = sorted(self.recent)[len(self.recent) // 2]
        return claimed if abs(claimed - median) <= BELIEVED_SECONDS else median

    def settle(self, claimed: float) -> None:
        if self.block_earliest is None or claimed < self.block_earliest:
            self.block_earliest = claimed
        self.block_posts += 1
        if self.block_posts == BLOCK:
            if self.block_earliest <= time.time() + BELIEVED_SECONDS:
                self.settled = max(self.block_earliest, self.settled or 0)
            self.block_posts, self.block_earliest = 0, None
