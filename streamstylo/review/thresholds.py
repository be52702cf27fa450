"""How many alerts other thresholds would have raised."""

from collections.abc import Sequence

import numpy as np

from streamstylo.events import DAY, HOUR
from streamstylo.jit import njit
from streamstylo.settings.policy import DetectorSettings

OUTLIER_SPANS = 5  # a date this many usual spans from the others is a client's mistake


class ScoreHistory:
    """One detector's scores. For each: the account's index, the post's number in that account, and its time if any."""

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
        if _is_majority(dated):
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
        return _count_alerts(self._positions, self._scores, float(threshold), float(self._cooldown))


@njit(cache=True)
def _count_alerts(positions: np.ndarray, scores: np.ndarray, threshold: float, cooldown: float) -> int:
    count, cooldown_end = 0, -np.inf
    for index in range(len(scores)):
        if scores[index] >= threshold and positions[index] >= cooldown_end:
            count, cooldown_end = count + 1, positions[index] + cooldown
    return count


def days_spanned(times: Sequence[float | None]) -> float | None:
    """At least one. None unless most posts have a date."""
    seconds = np.array(times, dtype=float)
    dated = _plausible(seconds)
    return max(1.0, float(np.ptp(seconds[dated])) / DAY) if _is_majority(dated) else None


def _is_majority(mask: np.ndarray) -> bool:
    return bool(2 * mask.sum() > len(mask))


def _plausible(times: np.ndarray) -> np.ndarray:
    known = times[np.isfinite(times)]
    if not len(known):
        return np.zeros(len(times), bool)
    low, high = np.quantile(known, [0.1, 0.9], method="nearest")
    margin = OUTLIER_SPANS * max(high - low, 7 * DAY)
    return (times >= low - margin) & (times <= high + margin)
