"""How many alerts other thresholds would have raised."""

from collections.abc import Sequence

import numpy as np

from streamstylo.events import DAY, HOUR
from streamstylo.settings.policy import DetectorSettings

OUTLIER_SPANS = 5  # a date this many usual spans from the others is a client's mistake


class ScoreHistory:
    """One detector's scores. Each post has its account's number, its place among that one's, and maybe a time."""

    def __init__(
        self,
        rules: DetectorSettings,
        accounts: Sequence[int],
        numbers: Sequence[int],
        times: Sequence[float | None],
        scores: Sequence[float],
    ) -> None:
        seconds = np.array(times, dtype=float)
        dated = _plausible(seconds)
        if _mostly(dated):
            clock = np.where(dated, seconds, np.median(seconds[dated])) - seconds[dated].min()
            self._cooldown = rules.cooldown_hours * HOUR
        else:
            clock, self._cooldown = np.array(numbers, dtype=float), rules.cooldown_posts
        # All accounts on one axis, so far apart that no cool-down reaches from one to the next.
        positions = np.array(accounts) * (clock.max(initial=0) + self._cooldown + 1) + clock
        order = np.argsort(positions, kind="stable")
        self._positions, self._scores = positions[order], np.array(scores, dtype=float)[order]

    def alerts(self, threshold: float) -> int:
        """Replay the cool-downs over the posts that this threshold flags."""
        flagged = self._positions[self._scores >= threshold]
        following = np.maximum(flagged.searchsorted(flagged + self._cooldown), np.arange(len(flagged)) + 1).tolist()
        count = place = 0
        while place < len(following):
            count, place = count + 1, following[place]
        return count


def days_spanned(times: Sequence[float | None]) -> float | None:
    """At least one. None unless most posts have a date."""
    seconds = np.array(times, dtype=float)
    dated = _plausible(seconds)
    return max(1.0, float(np.ptp(seconds[dated])) / DAY) if _mostly(dated) else None


def _mostly(mask: np.ndarray) -> bool:
    return bool(2 * mask.sum() > len(mask))


def _plausible(times: np.ndarray) -> np.ndarray:
    known = times[np.isfinite(times)]
    if not len(known):
        return np.zeros(len(times), bool)
    low, high = np.quantile(known, [0.1, 0.9], method="nearest")
    margin = OUTLIER_SPANS * max(high - low, 7 * DAY)
    return (times >= low - margin) & (times <= high + margin)
