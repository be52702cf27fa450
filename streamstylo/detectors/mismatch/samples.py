"""A post as the mismatch detector sees it: which n-grams it has, and its place in a learned space of styles."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec import Struct

from streamstylo.features.ngrams import Array, Grams, Recipe, hash_texts
from streamstylo.jit import njit
from streamstylo.text.cleaning import Cleaned

RECIPE = Recipe(chars=4, words=2, shapes=5)
MAX_CHARS = 600  # of a post, so that one long post does not fill a profile
END = "\x03"  # follows every post, as how one ends is among the steadiest habits
SLOTS = 49_152  # n-grams are hashed into this many; with half as many, collisions cost accuracy
DIMENSIONS = 64  # of an embedding; twice as many add nothing


class Sample(Struct, gc=False):
    slots: Array
    embedding: Array  # its length is the post's weight


def grams_of(texts: Sequence[str]) -> Grams:
    return hash_texts([text[:MAX_CHARS] + END for text in texts], RECIPE)


def samples_of(grams: Grams, rows: Array, projection: Array) -> list[Sample]:
    """`rows` gives each bucket's row in `projection`, or 0 for none."""
    slots, sums = (
        (grams.buckets % SLOTS).astype(np.uint16),
        _sum_rows(rows.take(grams.buckets), grams.bounds, projection),
    )
    # A long post says more than a short one, but far less than as many short ones.
    scales = np.diff(grams.bounds) ** 0.25 / (np.linalg.norm(sums, axis=1) + 1e-3)
    embeddings = (sums * scales[:, None]).astype(np.float32)
    spans = pairwise(grams.bounds.tolist())
    return [Sample(slots[start:end], embedding) for (start, end), embedding in zip(spans, embeddings, strict=True)]


def is_one_word(text: Cleaned) -> bool:
    """Such a post is no evidence: in a game of guesses or counting, everyone writes alike."""
    return text.words <= 3 and " " not in text.prose  # without spaces, one word can count as three


@njit(cache=True)
def _sum_rows(rows: Array, bounds: Array, table: Array) -> Array:
    sums = np.zeros((len(bounds) - 1, DIMENSIONS), np.int32)
    for text in range(len(sums)):
        total = sums[text]
        for row in rows[bounds[text] : bounds[text + 1]]:
            for k in range(table.shape[1]):
                total[k] += table[row, k]
    return sums


@njit(cache=True, fastmath=True)
def dot(left: Array, right: Array) -> float:
    total = np.float32(0)
    for n in range(len(left)):
        total += left[n] * right[n]
    return np.float64(total)


@njit(cache=True, fastmath=True)
def length(vector: Array) -> float:
    """Never quite 0, so that it can divide."""
    return np.sqrt(dot(vector, vector)) + 1e-3


@njit(cache=True, fastmath=True)
def cosine(left: Array, right: Array) -> float:
    return dot(left, right) / (length(left) * length(right))


@njit(cache=True, fastmath=True)
def add_to(total: Array, values: Array, factor: float) -> None:
    """A plain loop, as an array expression takes Numba seconds to compile."""
    for n in range(len(values)):
        total[n] += np.float32(factor) * values[n]
