"""Finds the run of words in a text to which a linear model gives the highest margin."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamstylo.features.ngrams import NO_RANKS, Array, Recipe, code_points, locate_points
from streamstylo.jit import njit

MIN_CHARS, MAX_CHARS = 20, 500  # of a passage: from a few words to a paragraph
SLOTS = 1 << 16  # a table that fits the cache. A clash only makes a repeated n-gram count twice
SHORT_NORM, LONG_NORM = 55, 200  # about the lengths of a short and a long passage, as vectors
MAX_TESTED = 1200  # n-grams: a longer text can use up a passage's n-grams before the passage comes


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


def strongest_passages(texts: Sequence[str], recipe: Recipe, idf: Array, weights: Array) -> Array:
    """For each text, the passage's start, end and margin."""
    return _passages(*code_points(texts), recipe.chars, recipe.words, NO_RANKS, idf, weights)


@njit(cache=True, fastmath=True)
def _passages(points: Array, lengths: Array, chars: int, words: int, ranks: Array, idf: Array, weights: Array) -> Array:
    """Tries each word as the start, the last first. An n-gram counts only in the first word from there that has it."""
    found = np.zeros((len(lengths), 3))
    # For each slot: the latest word that had an n-gram there, numbered across the texts, and that n-gram's bucket.
    last_word, last_bucket = np.zeros((2, SLOTS), np.int32)
    start = words_before = 0
    for row, length in enumerate(lengths):
        text = points[start : start + length]
        none: Any = np.int64(0)  # for a literal, Numba would compile the hashing once more
        buckets, counts = locate_points(text, chars, words, none, none, ranks)
        edges = _word_edges(text)
        # Each word's share of the margin and of the norm. Word `n` ends at edge `n`, and place 0 is a dump.
        pulls, squares = np.zeros((2, len(edges)))
        for word in range(len(edges) - 1, 0, -1):
            pull = square = np.float32(0)
            for bucket in buckets[counts[edges[word - 1]] if word > 1 else 0 : counts[edges[word]]]:
                slot, own_pull, own_square = np.uint32(bucket % SLOTS), idf[bucket] * weights[bucket], idf[bucket] ** 2
                later = np.uint32(max(0, last_word[slot] - words_before) * (last_bucket[slot] == bucket))
                pulls[later] -= own_pull
                squares[later] -= own_square
                last_word[slot], last_bucket[slot] = words_before + word, bucket
                pull, square = pull + own_pull, square + own_square
            pulls[word] += pull
            squares[word] += square
            _try_ends(word, edges, pulls, squares, found[row])
        start, words_before = start + length, words_before + len(edges)
    return found


@njit(cache=True, inline="always")
def _word_edges(text: Array) -> Array:
    """A word ends at a space, or every so often in a script without spaces."""
    edges, count = np.zeros(len(text) + 1, np.int32), 1
    for at in range(1, len(text) + 1):
        edges[count] = at
        count += at == len(text) or text[at] == 32 or at - edges[count - 1] > 2 * MIN_CHARS
    return edges[:count]


@njit(cache=True, fastmath=True, inline="always")
def _try_ends(first: int, edges: Array, pulls: Array, squares: Array, best: Array) -> None:
    """Put into `best` a better passage that starts with the word `first`."""
    total, norm = 0.0, 1e-6
    for last in range(first, len(edges)):
        total, norm, chars = total + pulls[last], norm + squares[last], edges[last] - edges[first - 1]
        if chars > MAX_CHARS or total < 0:  # a passage never starts with words that weigh against it
            break
        if chars >= MIN_CHARS and total * total > best[2] ** 2 * norm:
            best[0], best[1], best[2] = edges[first - 1], edges[last], total / np.sqrt(norm)
