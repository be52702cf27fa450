"""The arithmetic of style profiles.

A profile has two halves. The *sketch* is a count sketch of the account's n-grams, weighted by idf, in a few thousand
signed bytes. The *style embedding* is the sum of its posts in a learned space where one author's posts lie together.
A post is compared with both, and with the same halves of other accounts, the *cohort*.

The latest posts *wait* outside the profile. Each is a possible change point: had someone else taken over there, it
and all later posts would be theirs, and all earlier ones the owner's. A small network gives each change point's logit,
and the sum of their odds is the account's odds, as in the Shiryaev-Roberts test.

The column numbers below are stored in accounts' state and are the shipped network's inputs, so their order is fixed.
"""

from typing import Any, NamedTuple

import numpy as np

from streamstylo.features.ngrams import Array, Recipe
from streamstylo.jit import njit

RECIPE = Recipe(chars=4, words=2, shapes=5)
MAX_CHARS = 600  # of a post, so that one long post does not fill a profile
SLOTS = 6144  # bytes in a sketch, which is most of an account's state
DIMENSIONS = 64  # of a style embedding
COHORT_SLOTS = 32  # accounts in a cohort; one n-gram's counts in all of them are one vector of bytes
FADE_POSTS, FADE = 80, 0.75  # a full profile is scaled down, so that it follows slow change and its counts fit a byte
USUAL_DECAY = 0.95  # the owner's usual measures are a mean of about the last 20 posts
MAX_LOGIT = 30.0  # keeps the odds of a change point far from overflow
MEAN_LOG_SIZE = 5.5  # about the log of a chat post's n-grams, which centres SIZE
# A small cohort's spread is drawn towards these, for the sketch and the embedding, as if by three more accounts.
WORDS_PRIOR_SPREAD, STYLE_PRIOR_SPREAD = 0.02, 0.1
# One or two odd posts, such as a pasted text, are common among honest people, so short runs count for less.
RUN_PRIORS = np.array([-7, -4.5, -2.5, -1, 0], np.float32)
CLEARED_LOGIT = -8.5  # a change point below this adds almost nothing to the odds, so its post need not wait
# Sublinear counts, looked up by a count's byte: the tenth use of an n-gram says less than the first.
_COUNTS = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.float32)
SOFTENED = np.sign(_COUNTS) * np.abs(_COUNTS) ** np.float32(0.6)
SQUARED = SOFTENED**2
STRENGTHS = np.array([1, 2, 3, 4, -1, -2, -3, -4], np.int32)  # by the last three bits of a code
IN_ORDER = np.arange(SLOTS, dtype=np.uint16)
COHORT_SCALE = 6.9  # the largest softened count just fits a byte
COHORT_COUNTS = np.rint(SOFTENED * COHORT_SCALE).astype(np.int8)

# The measures of one post against one state of the profile. WORDS is by the sketch, and STYLE by the embedding.
SIZE, SIZE_SQUARED = 0, 1  # the centred log of the post's n-grams
WORDS_Z, STYLE_Z = 2, 3  # the gap, in standard deviations of the cohort
WORDS_GAP, STYLE_GAP = 4, 5  # the cosine, less the cohort's mean
WORDS_COSINE, STYLE_COSINE = 6, 7  # with the profile
WORDS_LEAD, STYLE_LEAD = 8, 9  # the cosine, less the cohort's best
WORDS_SPREAD = 10  # the cohort's standard deviation
WORDS_GAIN, STYLE_GAIN = 11, 12  # how the cosine rises if the posts since the change point are the owner's
MEASURES = 13
USUAL_MEASURES = WORDS_LEAD  # the measures before this one are also averaged over the owner's posts

# A waiting post's row: its embedding, its own measures, sums of the measures of the posts from it on, and then
# those sums' weight, its number of codes, and its logit as a change point.
OWN = DIMENSIONS
SUMS = OWN + USUAL_MEASURES
WEIGHT, CODES, LOGIT, POST_STATS = range(SUMS + MEASURES, SUMS + MEASURES + 4)

# A profile's stats: its embedding, the owner's usual measures, and then its number of posts, the sketch's squared
# norm, the summed norms of its posts' embeddings, the usual measures' weight, and its mean cosine with the cohort.
USUAL = DIMENSIONS
POSTS, MASS, STYLE_WEIGHT, USUAL_WEIGHT, TYPICAL, STATS = range(USUAL + USUAL_MEASURES, USUAL + USUAL_MEASURES + 6)

# The network's features of a change point: the mean measures of the run of posts from it on, the owner's usual
# measures, and then these.
(
    LOG_POSTS,  # in the profile before the change point
    LOG_MASS,
    COHERENCE,  # 1 if all the owner's embeddings point the same way
    COHORT_SCARCITY,  # 1 for an empty cohort, and near 0 for a full one
    LOG_RUN_POSTS,
    MASS_GAP,  # LOG_MASS, less the cohort's mean
    TYPICALITY_GAP,  # likewise
    TYPICALITY,  # the sketch's mean cosine with the cohort
    STYLE_TYPICALITY,  # the same by the embedding
    RUN_COSINE,  # of the run's summed embedding with the profile's
    LOG_RUN_NORM,  # of that sum
    LOG_RUN_WEIGHT,  # the summed norms of the run's embeddings
    SIZE_CHANGE,  # between the run's posts and the owner's usual ones
    FIRST_WORDS_Z,  # of the post at the change point
    FEATURES,
) = range(MEASURES + USUAL_MEASURES, MEASURES + USUAL_MEASURES + 15)

# A cohort slot's stats: the unit embedding, then what scales its sketch to unit length (0 for an empty slot), the
# log of its mass, and its mean cosine with the others.
SCALE, COHORT_MASS, COHORT_TYPICAL, COHORT_STATS = range(DIMENSIONS, DIMENSIONS + 4)


# Numba cannot take the structs that hold these arrays, so they come as tuples.
SampleArrays = tuple[Array, Array]  # a post's codes and its style embedding
ProfileArrays = tuple[Array, Array, Array, Array]  # the sketch, the stats, and the waiting posts' codes and rows
CohortArrays = tuple[Array, Array, int]  # the sketches, the slots' stats, and the slot of the account in question
SparseVector = tuple[Array, Array, Any]  # a post's slots in a sketch, their strengths, and its norm


class CohortScores(NamedTuple):
    """One post against the cohort's other accounts, and sums of those accounts' own stats."""

    size: int
    words: tuple[float, float, float]  # the mean, the spread and the best of the cosines
    style: tuple[float, float, float]
    log_mass: float
    typicality: float
    style_overlap: float  # of their unit embeddings with this account's embedding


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
    longest = np.diff(bounds).max() if len(sums) else 0
    rows, ones = np.empty(longest, np.uint16), np.ones(longest, np.float32)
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
def _summary(cosines: Array, count: int, prior_spread: float) -> tuple[float, float, float]:
    """The mean, the spread and the best of a post's cosines with other accounts."""
    total, squares, best = 0.0, 0.0, -1.0
    for n in range(count):
        total, squares, best = total + cosines[n], squares + cosines[n] ** 2, max(best, cosines[n])
    mean = total / max(1, count)
    return mean, np.sqrt((max(0.0, squares - count * mean * mean) + 3 * prior_spread**2) / (count + 2)), best


@njit(cache=True, fastmath=True, inline="always")
def _score_cohort(post: Array, vector: SparseVector, stats: Array, cohort: CohortArrays) -> CohortScores:
    (slots, strengths, norm), (sketches, others, own_slot) = vector, cohort
    words, style = np.zeros(COHORT_SLOTS, np.float32), np.zeros(COHORT_SLOTS, np.float32)
    _add_rows(words, sketches, slots, strengths)
    length = _length(post)
    count, log_mass, typicality, style_overlap = 0, 0.0, 0.0, 0.0
    for slot in range(COHORT_SLOTS):
        if others[slot, SCALE] > 0 and slot != own_slot:
            words[count] = words[slot] * others[slot, SCALE] / norm
            style[count] = _dot(post, others[slot]) / length
            count += 1
            log_mass += others[slot, COHORT_MASS]
            typicality += others[slot, COHORT_TYPICAL]
            style_overlap += _dot(stats, others[slot])
    summaries = _summary(words, count, WORDS_PRIOR_SPREAD), _summary(style, count, STYLE_PRIOR_SPREAD)
    return CohortScores(count, summaries[0], summaries[1], log_mass, typicality, style_overlap)


@njit(cache=True, fastmath=True, inline="always")
def _against_cohort(others: CohortScores, stats: Array, measured: Array, inputs: Array) -> None:
    """Write the measures and features that set the profile beside the cohort."""
    words, (mean, spread, best) = measured[WORDS_COSINE], others.words
    measured[WORDS_GAP], measured[WORDS_LEAD], measured[WORDS_SPREAD] = words - mean, words - best, spread
    measured[WORDS_Z] = measured[WORDS_GAP] / spread
    style, (mean, spread, best) = measured[STYLE_COSINE], others.style
    measured[STYLE_GAP], measured[STYLE_LEAD] = style - mean, style - best
    measured[STYLE_Z] = measured[STYLE_GAP] / spread
    inputs[MASS_GAP] = inputs[LOG_MASS] - others.log_mass / others.size
    inputs[TYPICALITY_GAP], inputs[TYPICALITY] = stats[TYPICAL] - others.typicality / others.size, stats[TYPICAL]


@njit(cache=True, fastmath=True)
def compare(
    sample: SampleArrays, profile: ProfileArrays, cohort: CohortArrays, network: Array
) -> tuple[float, Array, Array]:
    """Change nothing. Return the account's logit, the waiting posts with this one added, and their features."""
    (codes, style_embedding), (sketch, stats, waiting_codes, waiting) = sample, profile
    points = len(waiting) + 1
    posts, features = np.zeros((points, POST_STATS), np.float32), np.zeros((points, FEATURES), np.float32)
    for point in range(points - 1):
        for n in range(POST_STATS):
            posts[point, n] = waiting[point, n]
    post = posts[points - 1]
    describe(codes, style_embedding, post)

    slots, strengths, squares = np.empty(len(codes), np.uint16), np.empty(len(codes), np.float32), np.float32(1e-3)
    for n in range(len(codes)):
        slots[n], strengths[n] = _slot(codes[n]), _strength(codes[n])
        squares += strengths[n] * strengths[n]
    norm, length = np.sqrt(squares), _length(post)
    others = _score_cohort(post, (slots, strengths, norm), stats, cohort)

    # The profile as it stood before each change point, from the oldest on.
    sketch_then, stats_then = sketch.copy(), stats.copy()
    measures, start = np.zeros((points, MEASURES), np.float32), 0
    for point in range(points):
        overlap = np.float32(0)
        for n in range(len(slots)):
            overlap += strengths[n] * SOFTENED[np.uint8(sketch_then[slots[n]])]
        measured, inputs, own_length = measures[point], features[point], _length(stats_then)
        measured[SIZE] = np.log(len(codes) + 1) - MEAN_LOG_SIZE
        measured[SIZE_SQUARED] = measured[SIZE] ** 2
        measured[WORDS_COSINE] = overlap / norm / np.sqrt(stats_then[MASS] + 1)
        measured[STYLE_COSINE] = _dot(post, stats_then) / length / own_length
        inputs[LOG_POSTS], inputs[LOG_MASS] = np.log(stats_then[POSTS] + 1), np.log(stats_then[MASS] + 1)
        inputs[COHERENCE] = own_length / (stats_then[STYLE_WEIGHT] + 1e-3)
        inputs[COHORT_SCARCITY], inputs[LOG_RUN_POSTS] = 1 / (1 + others.size), np.log(points - point)
        if others.size >= 2:
            _against_cohort(others, stats_then, measured, inputs)
            inputs[STYLE_TYPICALITY] = others.style_overlap / others.size / _length(stats)
        together = np.zeros(DIMENSIONS, np.float32)
        for later in range(point, points):
            for n in range(DIMENSIONS):
                together[n] += posts[later, n]
        inputs[RUN_COSINE] = _dot(together, stats_then) / _length(together) / own_length
        inputs[LOG_RUN_NORM] = np.log(_length(together))
        for n in range(USUAL_MEASURES):
            inputs[MEASURES + n] = stats_then[USUAL + n]
        if point < points - 1:
            end = start + int(posts[point, CODES])
            absorb(waiting_codes[start:end], posts[point], sketch_then, stats_then)
            start = end
    return _score_change_points(posts, measures, features, network), posts, features


@njit(cache=True, fastmath=True, inline="always")
def _score_change_points(posts: Array, measures: Array, features: Array, network: Array) -> float:
    """Add the last post's measures to every run, finish the features, and note each logit. Return the account's."""
    points, odds = len(posts), 0.0
    post = posts[points - 1]
    length = _length(post)
    for n in range(USUAL_MEASURES):
        post[OWN + n] = measures[points - 1, n]
    for point in range(points):
        measured, inputs, row = measures[point], features[point], posts[point]
        measured[WORDS_GAIN] = post[OWN + WORDS_COSINE] - measured[WORDS_COSINE]
        measured[STYLE_GAIN] = post[OWN + STYLE_COSINE] - measured[STYLE_COSINE]
        row[WEIGHT] += length
        for n in range(MEASURES):
            row[SUMS + n] += length * measured[n]
            inputs[n] = row[SUMS + n] / row[WEIGHT]
        inputs[LOG_RUN_WEIGHT], inputs[SIZE_CHANGE] = np.log(row[WEIGHT]), abs(inputs[SIZE] - inputs[MEASURES + SIZE])
        inputs[FIRST_WORDS_Z] = row[OWN + WORDS_Z]
        row[LOGIT] = min(MAX_LOGIT, run_network(network, inputs)) + RUN_PRIORS[min(points - point, len(RUN_PRIORS)) - 1]
        odds += np.exp(row[LOGIT])
    return np.log(odds + 1e-12)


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
    if post[WEIGHT]:  # the posts that create a profile were compared with nothing
        stats[USUAL_WEIGHT] = USUAL_DECAY * stats[USUAL_WEIGHT] + 1
        for n in range(USUAL_MEASURES):
            stats[USUAL + n] += (post[OWN + n] - stats[USUAL + n]) / stats[USUAL_WEIGHT]


@njit(cache=True)
def advance(
    codes: Array, profile: ProfileArrays, min_waiting: int, max_waiting: int, keep: bool
) -> tuple[Array, Array]:
    """The codes and rows that go on waiting. The oldest leave once they are cleared, or have waited longest.

    `profile` already has the new post's row, and `codes` are that post's. With `keep`, those that leave are absorbed.
    """
    sketch, stats, waiting_codes, posts = profile
    waiting_codes = np.concatenate((waiting_codes, codes))
    first = start = 0
    while len(posts) - first > max_waiting or (
        len(posts) - first > min_waiting and posts[first, LOGIT] < CLEARED_LOGIT
    ):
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
def join_cohort(sketch: Array, stats: Array, cohort: CohortArrays) -> None:
    """Copy a profile into its slot of the cohort, and note its mean cosine with the others."""
    sketches, others, own_slot = cohort
    overlaps, values = np.zeros(COHORT_SLOTS, np.float32), np.empty(SLOTS, np.float32)
    for slot in range(SLOTS):
        count = np.uint8(sketch[slot])
        values[slot], sketches[slot, np.uint64(own_slot)] = SOFTENED[count], COHORT_COUNTS[count]
    _add_rows(overlaps, sketches, IN_ORDER, values)
    norm, length = np.sqrt(stats[MASS] + 1), np.sqrt(_dot(stats, stats)) + 1e-3
    others[own_slot, SCALE] = 0
    stats[TYPICAL] = (overlaps * others[:, SCALE]).sum() / norm / max(1, (others[:, SCALE] > 0).sum())
    for n in range(DIMENSIONS):
        others[own_slot, n] = stats[n] / length
    others[own_slot, SCALE], others[own_slot, COHORT_MASS] = 1 / (norm * COHORT_SCALE), np.log(stats[MASS] + 1)
    others[own_slot, COHORT_TYPICAL] = stats[TYPICAL]
