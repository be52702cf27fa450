"""The arithmetic of style profiles.

A profile has two halves. The *sketch* counts the account's n-grams, rare ones weighing most, in a few thousand signed
bytes. The *manner* is the sum of its posts in a learned space where one author's posts lie together. A post is
compared with both, and with the same halves of other accounts, the *cohort*.

The latest posts *wait* outside the profile. Each is a possible point of change: had someone else taken over there, it
and all later posts would be theirs, and all earlier ones the owner's. A small network gives the odds of each such
point, and their sum is the account's odds, as in the Shiryaev-Roberts test.
"""

from typing import Any

import numpy as np
from numba import njit

from streamstylo.features.ngrams import Array, Recipe

RECIPE = Recipe(chars=4, words=2, shapes=5)
MAX_CHARS = 600
SLOTS = 6144
DIMENSIONS = 64
COHORT_SLOTS = 32
FADE_POSTS, FADE = 80, 0.75
# One or two odd posts, such as a pasted text, are common among honest people, so short runs count for less.
RUN_PRIORS = np.array([-7, -4.5, -2.5, -1, 0], np.float32)
CLEARED = -8.5  # a point of change with lower log-odds is dropped
# By a count's byte: the tenth use of an n-gram says less than the first.
_COUNTS = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.float32)
SOFTENED = np.sign(_COUNTS) * np.abs(_COUNTS) ** np.float32(0.6)
SQUARED = SOFTENED**2
STRENGTHS = np.array([1, 2, 3, 4, -1, -2, -3, -4], np.int32)
IN_ORDER = np.arange(SLOTS, dtype=np.uint16)
COHORT_SCALE = 6.9  # the largest softened count just fits a byte
COHORT_COUNTS = np.rint(SOFTENED * COHORT_SCALE).astype(np.int8)

# What one post's comparison with one state of the profile measures.
SIZE, SIZE_SQUARED, WORDS_Z, STYLE_Z, WORDS_GAP, STYLE_GAP, WORDS_LIKE, STYLE_LIKE = range(8)
WORDS_LEAD, STYLE_LEAD, WORDS_SPREAD, WORDS_GAIN, STYLE_GAIN, MEASURES = range(8, 14)
HABITUAL = WORDS_LEAD  # the measures before this one are also averaged over the owner's posts

# A waiting post: its manner, its own measures, sums of the measures of the posts from it on, and then these.
OWN = DIMENSIONS
SUMS = OWN + HABITUAL
WEIGHT, CODES, LOGIT, POST_STATS = range(SUMS + MEASURES, SUMS + MEASURES + 4)

# A profile's numbers: its manner, the owner's usual measures, and then these.
USUAL = DIMENSIONS
POSTS, MASS, STYLE_WEIGHT, USUAL_WEIGHT, TYPICAL, STATS = range(USUAL + HABITUAL, USUAL + HABITUAL + 6)

CONTEXT = MEASURES + HABITUAL
FEATURES = CONTEXT + 14

# A seat's numbers: the unit manner, then these. An empty seat's scale is 0.
SCALE, COHORT_MASS, COHORT_TYPICAL, COHORT_STATS = range(DIMENSIONS, DIMENSIONS + 4)


def bucket_codes(idf: Array) -> Array:
    """For each bucket, its slot in a sketch, its sign and a strength of 1 to 4, in 16 bits."""
    buckets = np.arange(len(idf))
    strength = np.clip(np.ceil(idf / 2.5), 1, 4).astype(np.int64)
    return ((buckets >> 1) % SLOTS << 3 | (buckets & 1) << 2 | strength - 1).astype(np.uint16)


# Numba uses vector instructions only with unsigned indices, explicit 32-bit types and loop lengths it cannot unroll.
@njit(cache=True, inline="always")
def _slot(code: Any) -> Any:
    return np.uint32(code >> 3)


@njit(cache=True, inline="always")
def _strength(code: Any) -> Any:
    return STRENGTHS[np.uint32(code & 7)]


@njit(cache=True, fastmath=True)
def _dot(left: Array, right: Array) -> Any:
    total = np.float32(0)
    for n in range(DIMENSIONS):
        total += left[n] * right[n]
    return total


@njit(cache=True, fastmath=True)
def _length(vector: Array) -> float:
    return np.sqrt(_dot(vector, vector)) + np.float32(1e-3)


@njit(cache=True, fastmath=True)
def _add_rows(total: Array, table: Array, rows: Array, factors: Array) -> None:
    """Add the given rows of a table, each times its factor. Four at a time, as `total` cannot stay in registers."""
    whole = len(rows) - len(rows) % 4
    for n in range(0, whole, 4):
        a, b, c, d = rows[np.uint64(n)], rows[np.uint64(n + 1)], rows[np.uint64(n + 2)], rows[np.uint64(n + 3)]
        p, q, r, s = (
            factors[np.uint64(n)],
            factors[np.uint64(n + 1)],
            factors[np.uint64(n + 2)],
            factors[np.uint64(n + 3)],
        )
        for k in range(table.shape[1]):
            total[k] += p * table[a, k] + q * table[b, k] + r * table[c, k] + s * table[d, k]
    for n in range(whole, len(rows)):
        a, p = rows[n], factors[n]
        for k in range(table.shape[1]):
            total[k] += p * table[a, k]


@njit(cache=True, fastmath=True)
def project(buckets: Array, bounds: Array, places: Array, projection: Array) -> tuple[Array, Array]:
    """Every bucket's code, and each text's sum of rows of the projection.

    `places` has a bucket's code and its row side by side. Row 0 stands for the buckets that have none.
    """
    codes, sums = np.empty(len(buckets), np.uint16), np.zeros((len(bounds) - 1, DIMENSIONS), np.float32)
    most = np.diff(bounds).max() if len(sums) else 0
    rows, ones = np.empty(most, np.uint16), np.ones(most, np.float32)
    for text in range(len(sums)):
        count = 0
        for n in range(bounds[text], bounds[text + 1]):
            bucket = buckets[np.uint64(n)]
            codes[np.uint64(n)], rows[np.uint64(count)] = places[bucket, 0], places[bucket, 1]
            count += places[bucket, 1] != 0
        _add_rows(sums[text], projection, rows[:count], ones)
    return codes, sums


@njit(cache=True, fastmath=True)
def describe(codes: Array, style_embedding: Array, post: Array) -> None:
    """Fill in what a post's row holds before any comparison."""
    scale = np.float32(len(codes) ** 0.25 / _length(style_embedding))
    for n in range(DIMENSIONS):
        post[n] = style_embedding[n] * scale
    post[CODES] = len(codes)


@njit(cache=True, fastmath=True)
def run_network(network: Array, inputs: Array) -> Any:
    """One hidden layer. A column is a unit: its input weights, its bias and its output weight."""
    activity, total = network[FEATURES].copy(), np.float32(0)
    _add_rows(activity, network, IN_ORDER[:FEATURES], inputs)
    for unit in range(len(activity)):
        total += max(activity[unit], np.float32(0)) * network[FEATURES + 1, unit]
    return total


@njit(cache=True, fastmath=True)
def _summary(likes: Array, count: int, least_spread: float) -> tuple[float, float, float]:
    """The mean, the spread and the best of a post's likeness to other accounts."""
    total, squares, best = 0.0, 0.0, -1.0
    for n in range(count):
        total, squares, best = total + likes[n], squares + likes[n] ** 2, max(best, likes[n])
    mean = total / max(1, count)
    return mean, np.sqrt((max(0.0, squares - count * mean * mean) + 3 * least_spread**2) / (count + 2)), best


@njit(cache=True, fastmath=True)
def compare(
    codes: Array,
    style_embedding: Array,
    sketch: Array,
    stats: Array,
    waiting_codes: Array,
    waiting: Array,
    cohort: Array,
    cohort_slots: Array,
    own_slot: int,
    network: Array,
) -> tuple[float, Array, Array]:
    """Change nothing. Return the account's log-odds, the waiting posts with this one added, and their features."""
    points = len(waiting) + 1
    posts, features = np.zeros((points, POST_STATS), np.float32), np.zeros((points, FEATURES), np.float32)
    for point in range(points - 1):
        for n in range(POST_STATS):
            posts[point, n] = waiting[point, n]
    post = posts[points - 1]
    describe(codes, style_embedding, post)

    slots, strengths, norm = np.empty(len(codes), np.uint16), np.empty(len(codes), np.float32), np.float32(1e-3)
    for n in range(len(codes)):
        slots[n], strengths[n] = _slot(codes[n]), _strength(codes[n])
        norm += strengths[n] * strengths[n]
    others = np.zeros(COHORT_SLOTS, np.float32)
    _add_rows(others, cohort, slots, strengths)
    norm, length = np.sqrt(norm), _length(post)
    style_embeddings = np.zeros(COHORT_SLOTS, np.float32)
    count, mass, typical, common_style = 0, 0.0, 0.0, 0.0
    for cohort_slot in range(COHORT_SLOTS):
        if cohort_slots[cohort_slot, SCALE] > 0 and cohort_slot != own_slot:
            others[count], style_embeddings[count] = (
                others[cohort_slot] * cohort_slots[cohort_slot, SCALE] / norm,
                _dot(post, cohort_slots[cohort_slot]) / length,
            )
            count, mass, typical = (
                count + 1,
                mass + cohort_slots[cohort_slot, COHORT_MASS],
                typical + cohort_slots[cohort_slot, COHORT_TYPICAL],
            )
            common_style += _dot(stats, cohort_slots[cohort_slot])
    words_mean, words_spread, words_best = _summary(others, count, 0.02)
    style_embedding_mean, style_embedding_spread, style_embedding_best = _summary(style_embeddings, count, 0.1)

    # The profile as it stood before each point, from the oldest on.
    then_sketch, then = sketch.copy(), stats.copy()
    measures, start = np.zeros((points, MEASURES), np.float32), 0
    for point in range(points):
        like = np.float32(0)
        for n in range(len(slots)):
            like += strengths[n] * SOFTENED[np.uint8(then_sketch[slots[n]])]
        m, f, own_length = measures[point], features[point, CONTEXT:], _length(then)
        m[SIZE] = np.log(len(codes) + 1) - 5.5
        m[SIZE_SQUARED] = m[SIZE] ** 2
        m[WORDS_LIKE], m[STYLE_LIKE] = like / norm / np.sqrt(then[MASS] + 1), _dot(post, then) / length / own_length
        f[0], f[1], f[2] = np.log(then[POSTS] + 1), np.log(then[MASS] + 1), own_length / (then[STYLE_WEIGHT] + 1e-3)
        f[3], f[4] = 1 / (1 + count), np.log(points - point)
        if count >= 2:
            m[WORDS_GAP], m[STYLE_GAP] = m[WORDS_LIKE] - words_mean, m[STYLE_LIKE] - style_embedding_mean
            m[WORDS_Z], m[STYLE_Z] = m[WORDS_GAP] / words_spread, m[STYLE_GAP] / style_embedding_spread
            m[WORDS_LEAD], m[STYLE_LEAD] = m[WORDS_LIKE] - words_best, m[STYLE_LIKE] - style_embedding_best
            m[WORDS_SPREAD] = words_spread
            f[5], f[6], f[7] = f[1] - mass / count, then[TYPICAL] - typical / count, then[TYPICAL]
            f[8] = common_style / count / _length(stats)
        together = np.zeros(DIMENSIONS, np.float32)
        for later in range(point, points):
            for n in range(DIMENSIONS):
                together[n] += posts[later, n]
        f[9], f[10] = _dot(together, then) / _length(together) / own_length, np.log(_length(together))
        for n in range(HABITUAL):
            features[point, MEASURES + n] = then[USUAL + n]
        if point < points - 1:
            end = start + int(posts[point, CODES])
            absorb(waiting_codes[start:end], posts[point], then_sketch, then)
            start = end

    logit = 0.0
    for n in range(HABITUAL):
        post[OWN + n] = measures[points - 1, n]
    for point in range(points):
        m, f, row = measures[point], features[point], posts[point]
        # How much more like the account this post becomes if the posts since the point are the owner's.
        m[WORDS_GAIN], m[STYLE_GAIN] = post[OWN + WORDS_LIKE] - m[WORDS_LIKE], post[OWN + STYLE_LIKE] - m[STYLE_LIKE]
        row[WEIGHT] += length
        for n in range(MEASURES):
            row[SUMS + n] += length * m[n]
            f[n] = row[SUMS + n] / row[WEIGHT]
        f[CONTEXT + 11], f[CONTEXT + 12] = np.log(row[WEIGHT]), abs(f[SIZE] - f[MEASURES + SIZE])
        f[CONTEXT + 13] = row[OWN + WORDS_Z]
        row[LOGIT] = min(30.0, run_network(network, f)) + RUN_PRIORS[min(points - point, len(RUN_PRIORS)) - 1]
        logit += np.exp(row[LOGIT])
    return np.log(logit + 1e-12), posts, features


@njit(cache=True, fastmath=True)
def absorb(codes: Array, post: Array, sketch: Array, stats: Array) -> None:
    """Make a post part of the profile."""
    mass = np.float32(0)
    for code in codes:
        before = np.int64(sketch[_slot(code)])
        sketch[_slot(code)] = after = min(127, max(-127, before + _strength(code)))
        mass += SQUARED[np.uint8(after)] - SQUARED[np.uint8(before)]
    stats[MASS] = max(0, stats[MASS] + mass)
    for n in range(DIMENSIONS):
        stats[n] += post[n]
    stats[STYLE_WEIGHT] += _length(post)
    stats[POSTS] += 1
    if post[WEIGHT]:  # the posts that found a profile were compared with nothing
        stats[USUAL_WEIGHT] = 0.95 * stats[USUAL_WEIGHT] + 1
        for n in range(HABITUAL):
            stats[USUAL + n] += (post[OWN + n] - stats[USUAL + n]) / stats[USUAL_WEIGHT]


@njit(cache=True)
def advance(
    codes: Array, waiting_codes: Array, posts: Array, sketch: Array, stats: Array, least: int, most: int, keep: bool
) -> tuple[Array, Array]:
    """The codes and rows that go on waiting. The oldest leave once they are above suspicion, or have waited longest."""
    waiting_codes = np.concatenate((waiting_codes, codes))
    first = start = 0
    while len(posts) - first > most or (len(posts) - first > least and posts[first, LOGIT] < CLEARED):
        end = start + int(posts[first, CODES])
        if keep:
            absorb(waiting_codes[start:end], posts[first], sketch, stats)
        first, start = first + 1, end
    if stats[POSTS] >= FADE_POSTS:
        _fade(sketch, stats, len(codes))
    return waiting_codes[start:], posts[first:]


@njit(cache=True)
def _fade(sketch: Array, stats: Array, salt: int) -> None:
    stats[MASS] = 0
    for slot in range(SLOTS):
        # Rounded up or down by turns, or a count of 1 would either stay for ever or go at once.
        sketch[slot] = np.floor(sketch[slot] * FADE + (slot + salt) % 4 / 4)
        stats[MASS] += SQUARED[np.uint8(sketch[slot])]
    for n in range(DIMENSIONS):
        stats[n] *= FADE
    stats[STYLE_WEIGHT] *= FADE
    stats[POSTS] *= FADE


@njit(cache=True, fastmath=True)
def join_cohort(sketch: Array, stats: Array, cohort: Array, cohort_slots: Array, cohort_slot: int) -> None:
    """Copy a profile into the cohort, and note how like the others it is."""
    likes, values = np.zeros(COHORT_SLOTS, np.float32), np.empty(SLOTS, np.float32)
    for slot in range(SLOTS):
        values[slot], cohort[slot, np.uint64(cohort_slot)] = (
            SOFTENED[np.uint8(sketch[slot])],
            COHORT_COUNTS[np.uint8(sketch[slot])],
        )
    _add_rows(likes, cohort, IN_ORDER, values)
    norm, length = np.sqrt(stats[MASS] + 1), np.sqrt(_dot(stats, stats)) + 1e-3
    cohort_slots[cohort_slot, SCALE] = 0
    stats[TYPICAL] = (likes * cohort_slots[:, SCALE]).sum() / norm / max(1, (cohort_slots[:, SCALE] > 0).sum())
    for n in range(DIMENSIONS):
        cohort_slots[cohort_slot, n] = stats[n] / length
    cohort_slots[cohort_slot, SCALE], cohort_slots[cohort_slot, COHORT_MASS] = (
        1 / (norm * COHORT_SCALE),
        np.log(stats[MASS] + 1),
    )
    cohort_slots[cohort_slot, COHORT_TYPICAL] = stats[TYPICAL]
