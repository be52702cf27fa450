"""Hashed n-grams of characters and words, for whole batches of text.

A change to the hashing changes every bucket, so it needs a new bundle format and new weights.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamstylo.jit import njit

Array = NDArray[Any]
Chain = tuple[Any, ...]

BITS = 19  # a table of 32-bit weights is then 2 MB, which fits a processor's cache
BUCKETS = 1 << BITS
SHIFT = np.uint64(64 - BITS)
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing
# A seed for each kind of n-gram.
CHARS, WORDS, SKELETON, SHAPES, ENDING = (np.uint64(seed * 0x2545F491) for seed in range(1, 6))
MAX_N = 5  # `_extend` is written out for this many lengths
COMMON = 15  # the highest rank class: that of the words that a skeleton keeps
NO_RANKS = np.zeros(0, np.uint8)
NO_CHAIN = (np.uint64(0),) * MAX_N
ASCII_SHAPES = np.array(
    [97 if c.islower() else 65 if c.isupper() else 48 if c.isdigit() else ord(c) for c in map(chr, range(128))],
    np.uint8,
)


class Recipe(NamedTuple):
    """The longest n-gram of each kind, up to MAX_N."""

    chars: int
    words: int
    skeleton: int = 0  # words, each rare one reduced to its rank class and ending
    shapes: int = 0  # characters, each run of letters or digits reduced to its kind


class Grams(NamedTuple):
    """Text `n` has the buckets `buckets[bounds[n]:bounds[n + 1]]`, each once."""

    buckets: Array
    bounds: Array

    def row(self, n: int) -> Array:
        return self.buckets[self.bounds[n] : self.bounds[n + 1]]


def side_by_side(*tables: Array) -> Array:
    """The tables as rows, laid out so that one trip to memory fetches a bucket's entry in all of them."""
    return np.column_stack(tables).T


def code_points(texts: Sequence[str]) -> tuple[Array, Array]:
    """All the texts' characters in one array, and each text's length."""
    return np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32), np.fromiter(map(len, texts), np.int64)


def hash_texts(texts: Sequence[str], recipe: Recipe, ranks: Array = NO_RANKS) -> Grams:
    """`ranks` gives each word's bucket a class by frequency, from 0 to COMMON; skeletons need it."""
    return Grams(*_hash_texts(*code_points(texts), *recipe, ranks))


def locate(text: str, recipe: Recipe, ranks: Array = NO_RANKS) -> tuple[Array, Array]:
    """The bucket of every n-gram, repeats included, and where in the text it ends."""
    buckets, counts = locate_points(code_points([text])[0], *recipe, ranks)
    return buckets, np.searchsorted(counts, np.arange(len(buckets)), side="right")


@njit(cache=True, inline="always")
def _mix(state: Any, value: Any) -> Any:
    state = (state ^ np.uint64(value)) * MULTIPLIER
    return (state ^ (state >> np.uint64(29))) * MULTIPLIER


@njit(cache=True, inline="always")
def _shape(point: Any) -> Any:
    """A for a capital, a for another letter, 0 for a digit; anything else is itself."""
    if point < 128:
        return np.int64(ASCII_SHAPES[np.uint64(point)])
    if 0xC0 <= point <= 0xDE or 0x391 <= point <= 0x3A9 or 0x410 <= point <= 0x42F:
        return 65
    return 97 if 0xDF <= point < 0x2000 or 0x3040 <= point < 0xD800 else point


@njit(cache=True, inline="always")
def _extend(chain: Chain, seed: Any, value: Any, out: Array, count: int) -> Chain:
    """Append `value` to the running n-grams of every length, and write their buckets from `count` on.

    As a tuple the chain stays in registers. The caller then moves on by as many buckets as it wants.
    """
    value = np.uint64(value)
    chain = (
        (seed ^ value) * MULTIPLIER,
        (chain[0] ^ value) * MULTIPLIER,
        (chain[1] ^ value) * MULTIPLIER,
        (chain[2] ^ value) * MULTIPLIER,
        (chain[3] ^ value) * MULTIPLIER,
    )
    for n in range(MAX_N):
        out[np.uint64(count + n)] = ((chain[n] ^ (chain[n] >> np.uint64(29))) * MULTIPLIER) >> SHIFT
    return chain


@njit(cache=True)
def _scan(
    points: Array, chars: int, words: int, skeleton: int, shapes: int, ranks: Array, out: Array, counts: Array
) -> int:
    """Write the buckets to `out`, and to `counts` how many there are after each character."""
    of_words = of_skeleton = of_shapes = NO_CHAIN
    of_chars = _extend(NO_CHAIN, CHARS, 32, out, 0)  # as if after a space
    count = 0
    word, length, last_shape = WORDS, 0, 32
    for at in range(len(points) + 1):
        point = np.int64(points[np.uint64(at)]) if at < len(points) else 32
        shape = _shape(point)
        of_chars, count = _extend(of_chars, CHARS, point, out, count), count + chars
        in_word = (shape == 97) | (shape == 65) | (shape == 48)
        if shapes and (shape != last_shape or not in_word):
            of_shapes, count = _extend(of_shapes, SHAPES, shape, out, count), count + shapes
        last_shape = shape
        if in_word:
            word = (word ^ np.uint64(point + 32 if shape == 65 else point)) * MULTIPLIER
            length += 1
        elif length:
            word = _mix(word, 0)
            of_words, count = _extend(of_words, WORDS, word, out, count), count + words
            if skeleton:
                rank = ranks[out[count - words]]
                ending = points[at - 2] * 0x10000 + points[at - 1] if length > 4 else 0
                skeleton_word = word if rank == COMMON else _mix(_mix(ENDING, rank // 4), ending)
                of_skeleton, count = _extend(of_skeleton, SKELETON, skeleton_word, out, count), count + skeleton
            word, length = WORDS, 0
        if skeleton and not in_word and point != 32:
            of_skeleton, count = _extend(of_skeleton, SKELETON, point, out, count), count + skeleton
        counts[np.uint64(at)] = count
    return count


@njit(cache=True, inline="always")
def _room(longest_text: int, per_point: int) -> tuple[Array, Array]:
    return np.empty((longest_text + 2) * per_point + MAX_N, np.uint32), np.empty(longest_text + 1, np.int32)


@njit(cache=True)
def locate_points(
    points: Array, chars: int, words: int, skeleton: int, shapes: int, ranks: Array
) -> tuple[Array, Array]:
    """All buckets, and how many of them there are after each character and at the end."""
    out, counts = _room(len(points), chars + words + skeleton + shapes)
    return out[: _scan(points, chars, words, skeleton, shapes, ranks, out, counts)], counts


@njit(cache=True)
def _hash_texts(
    points: Array, lengths: Array, chars: int, words: int, skeleton: int, shapes: int, ranks: Array
) -> tuple[Array, Array]:
    per_point = chars + words + skeleton + shapes
    buckets = np.empty((len(points) + 2 * len(lengths)) * per_point, np.uint32)
    longest = 0
    for length in lengths:  # an array's own `max` is slow to compile
        longest = max(longest, length)
    out, counts = _room(longest, per_point)
    bounds = np.zeros(len(lengths) + 1, np.int64)
    seen = np.zeros(BUCKETS // 64, np.uint64)  # one bit each, to stay in the cache
    start = kept = 0
    for row, length in enumerate(lengths):
        text = points[start : start + length]
        for n in range(_scan(text, chars, words, skeleton, shapes, ranks, out, counts) if length else 0):
            bucket = buckets[np.uint64(kept)] = out[np.uint64(n)]
            at, bit = np.uint64(bucket) >> np.uint64(6), np.uint64(1) << np.uint64(bucket & 63)
            kept += (seen[at] & bit) == 0
            seen[at] |= bit
        for n in range(bounds[row], kept):
            seen[np.uint64(buckets[np.uint64(n)]) >> np.uint64(6)] = 0
        bounds[row + 1] = kept
        start += length
    return buckets[:kept], bounds


def weigh(buckets: Array, bounds: Array, idf: Array, weights: Array) -> Array:
    """Each text's margin under a linear model over its buckets, valued by `idf` and scaled to unit length."""
    return weigh_by_each(buckets, bounds, idf, weights[None])[0]


@njit(cache=True, fastmath=True)
def weigh_by_each(buckets: Array, bounds: Array, idf: Array, models: Array) -> Array:
    """A row of margins for each row of weights. Text by text, so that models side by side share trips to memory."""
    margins = np.zeros((len(models), len(bounds) - 1))
    for text in range(len(bounds) - 1):
        for model in range(len(models)):
            total, norm = np.float32(0), np.float32(1e-6)
            for bucket in buckets[bounds[text] : bounds[text + 1]]:
                total += idf[bucket] * models[model, bucket]
                norm += idf[bucket] * idf[bucket]
            margins[model, text] = total / np.sqrt(norm)
    return margins
