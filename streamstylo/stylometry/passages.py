"""Compares two sides with no outside texts: are passages as alike across the sides as they are within each?"""

from collections.abc import Sequence

import numpy as np

from streamstylo.stylometry.views import Hashes, Views, hashed_ngrams, unit_rows

BUCKETS = 8192  # several times the n-grams of the longest passage, so few collide
MAX_PASSAGES = 8  # of each side, which bounds the pairs to compare
# A view's n-gram sizes and its longest passage.
VIEWS = {"characters": ((3,), 2500), "words": ((1,), 500), "shape": ((1, 3, 5), 1000)}


def compare_passages(known: Sequence[Views], unknown: Views) -> dict[str, float]:
    signals = {}
    for view, (sizes, longest) in VIEWS.items():
        sides = np.concatenate([getattr(text, view) for text in known]), getattr(unknown, view)
        length = min(longest, *(len(side) // 2 for side in sides))
        first, second = (_passages(side, length, sizes) for side in sides)
        within = [(side @ side.T)[np.triu_indices(len(side), 1)].mean() for side in (first, second)]
        across = (first @ second.T).mean()
        signals[f"{view}.passages"] = float(np.log((across + 0.01) / (np.mean(within) + 0.01)))
    return signals


def _passages(units: Hashes, length: int, sizes: tuple[int, ...]) -> np.ndarray:
    starts = np.linspace(0, len(units) - length, min(len(units) // length, MAX_PASSAGES)).astype(int)
    grams = (hashed_ngrams(units[start : start + length], sizes) for start in starts)
    return unit_rows(np.sqrt([np.bincount(each % BUCKETS, minlength=BUCKETS) for each in grams]))
