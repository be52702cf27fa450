"""Finds the run of words in a text to which a linear model gives the highest margin."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamstylo.features.ngrams import NO_RANKS, Array, Recipe, code_points, locate_points
from streamstylo.jit import njit

MIN_CHARS, MAX_CHARS = 20, 500  # of a passage: from a few words to a paragraph
NEAR_GRAMS = 400  # in the first guess, an n-gram counts again after this many others: about a short passage
RECENT_MASK = 0xFFFF  # a table that fits the cache; a rare clash only drops one n-gram
REACH = 20  # the exact search tries this many words on either side of the first guess
SHORT_NORM, LONG_NORM = 55, 200  # about the lengths of a short and a long passage, as vectors
MAX_TESTED = 1200  # n-grams: a longer text can use up a passage's n-grams before the passage comes
AT, GRAM, TOTAL, NORM = range(4)  # the columns of `gaps`: a place in the text, and running sums up to it


@njit(cache=True, fastmath=True)
def may_have_passage(buckets: Array, bounds: Array, idf: Array, weights: Array, min_margin: float) -> Array:
    """A quick test for each text, which most honest posts fail.

    A passage's weighted sum must exceed `min_margin` times its norm, the square root of a sum. A chord of the square
    root is a linear lower bound, so the best run against it is found in one pass (Kadane's algorithm).
    """
    slope = np.float32(min_margin / (SHORT_NORM + LONG_NORM))
    passed = np.zeros(len(bounds) - 1, np.bool_)
    for row in range(len(passed)):
        total = lowest = best = np.float32(0)
        for bucket in buckets[bounds[row] : bounds[row + 1]]:
            total += idf[bucket] * (weights[bucket] - slope * idf[bucket])
            lowest, best = min(lowest, total), max(best, total - lowest)
        passed[row] = best > slope * SHORT_NORM * LONG_NORM or bounds[row + 1] - bounds[row] > MAX_TESTED
    return passed


def strongest_passages(texts: Sequence[str], recipe: Recipe, idf: Array, weights: Array, min_margin: float) -> Array:
    """For each text, the passage's start, end and margin. The margin is only a guess where it is below `min_margin`."""
    return _passages(*code_points(texts), recipe.chars, recipe.words, NO_RANKS, idf, weights, min_margin)


@njit(cache=True, fastmath=True)
def _passages(
    points: Array, lengths: Array, chars: int, words: int, ranks: Array, idf: Array, weights: Array, min_margin: float
) -> Array:
    found = np.zeros((len(lengths), 3))
    last_seen = np.zeros(RECENT_MASK + 1, np.int32)
    start = grams_before = 0
    for row, length in enumerate(lengths):
        text = points[start : start + length]
        none: Any = np.int64(0)  # for a literal, Numba would compile the hashing once more
        buckets, counts = locate_points(text, chars, words, none, none, ranks)
        # For each n-gram: its share of the margin and of the norm, and its last place in this text, or less than 0.
        pulls, squares = np.empty((2, len(buckets)), np.float32)
        earlier = np.empty(len(buckets), np.int32)
        gaps, count, total, norm = np.zeros((length + 2, 4)), 1, 0.0, 0.0
        for at in range(length + 1):
            for n in range(counts[at - 1] if at else 0, counts[at]):
                bucket, slot = buckets[n], np.uint32(buckets[n] & RECENT_MASK)
                pulls[n], squares[n] = idf[bucket] * weights[bucket], idf[bucket] ** 2
                earlier[n], last_seen[slot] = last_seen[slot] - grams_before - 1, grams_before + n + 1
                if earlier[n] < 0 or n - earlier[n] > NEAR_GRAMS:
                    total, norm = total + pulls[n], norm + squares[n]
            # A gap is a space, or comes every so often in a script without spaces.
            if at and (at == length or text[at] == 32 or at - gaps[count - 1, AT] > 2 * MIN_CHARS):
                gaps[count, AT], gaps[count, GRAM], gaps[count, TOTAL], gaps[count, NORM] = at, counts[at], total, norm
                count += 1
        low, high, margin = _guess(gaps[:count])
        if margin > min_margin:
            low, high, margin = _search(gaps[:count], low, high, pulls, squares, earlier)
        found[row, 0], found[row, 1], found[row, 2] = gaps[low, AT], gaps[high, AT], margin
        start, grams_before = start + length, grams_before + len(buckets)
    return found


@njit(cache=True, fastmath=True)
def _guess(gaps: Array) -> tuple[int, int, float]:
    """From running sums, which can only roughly count each n-gram of a passage once."""
    best = 0, 0, 0.0
    for low in range(len(gaps)):
        for high in range(low + 1, len(gaps)):
            chars, pull = gaps[high, AT] - gaps[low, AT], gaps[high, TOTAL] - gaps[low, TOTAL]
            if chars > MAX_CHARS or pull < 0:  # a passage never starts with words that weigh against it
                break
            norm = gaps[high, NORM] - gaps[low, NORM] + 1e-6
            if chars >= MIN_CHARS and pull * pull > best[2] ** 2 * norm:
                best = low, high, pull / np.sqrt(norm)
    return best


@njit(cache=True, fastmath=True)
def _search(gaps: Array, near: int, far: int, pulls: Array, squares: Array, earlier: Array) -> tuple[int, int, float]:
    best = 0, 0, 0.0
    for low in range(max(0, near - REACH), min(far, near + REACH)):
        first, total, norm = int(gaps[low, GRAM]), np.float32(0), np.float32(1e-6)
        for high in range(low + 1, min(len(gaps), far + REACH)):
            chars = gaps[high, AT] - gaps[low, AT]
            if chars > MAX_CHARS:
                break
            for n in range(int(gaps[high - 1, GRAM]), int(gaps[high, GRAM])):
                total += pulls[n] * (earlier[n] < first)
                norm += squares[n] * (earlier[n] < first)
            if chars >= MIN_CHARS and total / np.sqrt(norm) > best[2]:
                best = low, high, total / np.sqrt(norm)
    return best
