"""What is normal on this platform, and when that drifts."""

from math import log
from statistics import fmean
from zlib import crc32

from msgspec import Struct

from streamstylo.detectors.base import Shared

ESTABLISHED_POSTS = 20  # new accounts have no vote, so a wave of them changes nothing
SAMPLED_EVERY = 10  # posts of one account, whose neighbours score much alike
BLOCK, MIN_BLOCK = 150, 30  # votes between two tests; on a small platform everyone has voted long before
MAX_VOTES = 5  # of one account in a block, so that a noisy one is no drift
MAX_BLOCKS = 40  # far enough back to show a slow creep
SMALLEST_SCORE = 1e-6  # keeps a logit finite
MIN_SHIFT = 1.0  # of a mean logit; less would change few verdicts
CONFIDENCE = 1e-5  # ADWIN's delta; far below its default, as one account's votes are not independent


class ScoreDrift(Struct, array_like=True, frozen=True):
    """One detector's scores on established accounts, as logits. Thresholds never follow it: it only reports."""

    voters: tuple[int, ...] = ()
    block: tuple[float, ...] = ()
    earlier: tuple[tuple[float, ...], ...] = ()  # the blocks since the last drift


def vote(drifts: Shared, detector: str, account: str, score: float) -> bool:
    """Return whether this completes a block that shows a drift."""
    drift, voter = drifts.get(detector) or ScoreDrift(), crc32(account.encode())
    if drift.voters.count(voter) >= MAX_VOTES:
        return False
    voters, block = (*drift.voters, voter), (*drift.block, log((score + SMALLEST_SCORE) / (1 - score + SMALLEST_SCORE)))
    if len(block) < BLOCK and (len(block) < MIN_BLOCK or len(voters) < MAX_VOTES * len({*voters})):
        drifts[detector] = ScoreDrift(voters, block, drift.earlier)
        return False
    blocks = (*drift.earlier[-MAX_BLOCKS:], block)
    latest = fmean(block)
    drifted = any(abs(fmean(other) - latest) >= MIN_SHIFT for other in blocks[:-1]) and _has_drifted(blocks)
    drifts[detector] = ScoreDrift(earlier=() if drifted else blocks)
    return drifted


def _has_drifted(blocks: tuple[tuple[float, ...], ...]) -> bool:
    from river.drift import ADWIN  # slow to import, and a steady platform never gets here

    # A new one each time, since the step must leave nothing behind but plain data.
    test = ADWIN(delta=CONFIDENCE, clock=MIN_BLOCK, min_window_length=MIN_BLOCK)
    for logit in (logit for block in blocks for logit in block):
        test.update(logit)
        if test.drift_detected:
            return True
    return False
