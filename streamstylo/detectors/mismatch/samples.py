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
    slots, embeddings = _project(*grams, rows, projection)
    spans = pairwise(grams.bounds.tolist())
    return [Sample(slots[start:end], embedding) for (start, end), embedding in zip(spans, embeddings, strict=True)]


def is_one_word(text: Cleaned) -> bool:
    """Such a post is no evidence: in a game of guesses or counting, everyone writes alike."""
    return text.words <= 3 and len(text.authored.split()) <= 1  # without spaces, one word can count as three


@njit(cache=True, fastmath=True)
def _project(buckets: Array, bounds: Array, rows: Array, projection: Array) -> tuple[Array, Array]:
    slots, found = np.empty(len(buckets), np.uint16), np.empty(len(buckets) + 3, np.uint16)
    embeddings = np.zeros((len(bounds) - 1, DIMENSIONS), np.float32)
    for text in range(len(embeddings)):
        total, count = embeddings[text], 0
        for n in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):
            slots[n], found[np.uint64(count)] = buckets[n] % np.uint32(SLOTS), rows[buckets[n]]
            count += rows[buckets[n]] > 0
        found[count] = found[count + 1] = found[count + 2] = 0  # whose row is all zeros
        for n in range(0, count, 4):  # four rows at a time, as `total` cannot stay in registers
            a, b, c, d = found[n], found[n + 1], found[n + 2], found[n + 3]
            for k in range(projection.shape[1]):
                total[k] += np.int16(projection[a, k] + projection[b, k] + projection[c, k] + projection[d, k])
        # A long post says more than a short one, but far less than as many short ones.
        scale = np.float32((bounds[text + 1] - bounds[text]) ** 0.25 / length(total))
        for k in range(DIMENSIONS):
            total[k] *= scale
    return slots, embeddings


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
    both = first = second = np.float32(0)
    for n in range(len(left)):
        both, first, second = both + left[n] * right[n], first + left[n] * left[n], second + right[n] * right[n]
    return both / np.sqrt(np.float64(first * second) + 1e-9)


@njit(cache=True, fastmath=True)
def add_to(total: Array, values: Array, factor: float) -> None:
    """A plain loop, as an array expression takes Numba seconds to compile."""
    for n in range(len(values)):
        total[n] += np.float32(factor) * values[n]
