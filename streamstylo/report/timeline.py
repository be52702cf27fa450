"""Places a scan's posts on one axis: by date or, in a file without dates, by their number."""

from typing import Any

import numpy as np

from streamstylo.events import DAY

MAX_BARS = 60
TIME_STEPS = (1, 10, 60, 600, 3600, 6 * 3600, DAY, 7 * DAY, 28 * DAY, 91 * DAY, 365 * DAY)


class Timeline:
    def __init__(self, times: np.ndarray) -> None:
        """`times` has one entry a post, NaN where it has none."""
        sound = _plausible(times)
        self.dated = bool(2 * sound.sum() > len(times))
        if self.dated:
            # A post with no date, or a wild one, takes that of the post before it.
            self.positions = times[np.maximum.accumulate(np.where(sound, np.arange(len(times)), sound.argmax()))]
        else:
            self.positions = np.arange(1.0, len(times) + 1)
        span = self.positions if len(times) else np.ones(1)
        self._first, self._last = float(span.min()), float(span.max())
        least = (self._last - self._first + 1) / MAX_BARS
        if self.dated:
            self._step = next((step for step in TIME_STEPS if step >= least), least)
            self._start = self._first - self._first % min(self._step, DAY)
        else:
            self._step = np.ceil(least)
            self._start = self._first

    def count(self, rows: np.ndarray) -> list[int]:
        """How many of these posts fall in each bar."""
        bars = ((self.positions[rows] - self._start) // self._step).astype(int)
        return np.bincount(bars, minlength=int((self._last - self._start) // self._step) + 1).tolist()

    def describe(self) -> dict[str, Any]:
        numbers = {"first": self._first, "last": self._last, "start": self._start, "step": self._step}
        return {"dated": self.dated, "posts": self.count(np.arange(len(self.positions)))} | {
            name: float(value) for name, value in numbers.items()
        }


def _plausible(times: np.ndarray) -> np.ndarray:
    """Clients set their own dates. One post from 2099 must not squeeze the others into a single bar."""
    known = times[np.isfinite(times)]
    if not len(known):
        return np.zeros(len(times), bool)
    low, high = np.quantile(known, [0.1, 0.9], method="nearest")
    margin = 5 * max(high - low, 7 * DAY)
    return (times >= low - margin) & (times <= high + margin)
