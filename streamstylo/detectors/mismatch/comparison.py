"""Compares a new post with its account's profile.

Each waiting post, and the new one, is a possible *change point*: had someone else taken over there, the *run* of posts
from it on would be theirs, and all earlier ones the owner's. A small network gives each change point's logit, and the
sum of their odds is the account's odds, as in the Shiryaev-Roberts test.
"""

from typing import Any, NamedTuple

import numpy as np

from streamstylo.detectors.mismatch.profile import (
    MEASURES,
    POST_FLOATS,
    SUMMARY,
    WAITING_POST,
    add_to_summary,
    has_bit,
)
from streamstylo.detectors.mismatch.samples import DIMENSIONS, SLOTS, add_to, cosine, dot, length
from streamstylo.features.ngrams import Array
from streamstylo.jit import njit

# An n-gram's *rarity class* goes by the share of other accounts that use it. The rarer, the more it says.
CLASSES = 6
CLASS_OF_SHARE = np.searchsorted([0.012, 0.04, 0.1, 0.25, 0.6], np.arange(256) / 255).astype(np.uint8)
PRIOR_ACCOUNTS = 6  # the shares on the training platforms count as this many members of the cohort
PRIOR_BITS_SET = 3000.0  # those are of profiles of 25 posts, which set about this many bits
REPEAT_OVERLAP = 0.55  # Dice's coefficient of two posts' n-grams; one greeting with two names has about 0.7
MEAN_LOG_SLOTS = 5.5  # about a chat post's
MAX_RUN, FULL_RUN = 10, 9  # posts: the longest run, as each costs a pass of the network, and one that counts in full
MAX_LOGIT = 30.0  # keeps the odds of a change point far from overflow
# Added to a run's logit, by its length. Honest people write a few odd posts in a row when they shout or paste, so short
# runs count less. Long ones overlap, and would count the same evidence several times.
RUN_PRIORS = np.array([-4, -3, -1.5, -0.5, 0, -0.5, -1, -1, -1, -1])
# For the same reason, a short run loses this share of what its logit has above DISCOUNTED_FROM.
RUN_DISCOUNTS = 1 - np.minimum(np.arange(1, MAX_RUN + 1) / FULL_RUN, 1) ** 1.5
DISCOUNTED_FROM = -2.0


class Measures(NamedTuple):
    """Of one post, against the posts before a change point. Two shares of its n-grams for each rarity class follow."""

    size: float
    size_squared: float
    vocabulary: float  # how many more of its n-grams the owner has used than another account would, weighted by rarity
    vocabulary_squared: float
    echo: float  # the share of its n-grams that only the run has used before
    manner: float  # the cosine of its embedding with the owner's
    manner_squared: float
    typicality: float  # the same with the cohort's


class Context(NamedTuple):
    """Of a change point."""

    log_run_posts: float
    log_run_weight: float
    run_coherence: float  # 1 if all the run's embeddings point the same way
    run_manner: float  # the cosine of their sum with the owner's
    run_distinctive_manner: float  # the same, after taking out what the cohort shares
    run_typicality: float
    size_change: float
    first_vocabulary: float  # these two are of the post at the change point
    first_manner: float
    log_weight: float  # the rest are of the profile
    log_usual_weight: float
    log_bits_set: float
    log_relative_size: float  # against the cohort's profiles
    coherence: float
    typicality: float
    cohort_coherence: float
    cohort_scarcity: float  # 1 for an empty cohort, and near 0 for a full one


SCALARS = len(Measures._fields)
SIZE, VOCABULARY, MANNER = (Measures._fields.index(name) for name in ("size", "vocabulary", "manner"))
MEASURE_NAMES = [*Measures._fields, *(f"{kind}_{n}" for kind in ("in_class", "excess_known") for n in range(CLASSES))]
FEATURE_NAMES = [*(f"{of}.{name}" for of in ("run", "usual") for name in MEASURE_NAMES), *Context._fields]
FEATURES = len(FEATURE_NAMES)  # the network's inputs, in that order; `_run_network` needs a multiple of three


class Others(NamedTuple):
    """The cohort without the account in question."""

    accounts: float
    embedding: Array  # their mean
    load: float  # their mean


@njit(cache=True, fastmath=True)
def compare(
    number: int,
    slots: Array,
    embedding: Array,
    bits: Array,
    summary_floats: Array,
    waiting: Array,
    waiting_slots: Array,
    cohort_counts: Array,
    cohort_embedding: Array,
    own_bits: Array,
    own_embedding: Array,
    accounts: int,
    cohort_bits_set: float,
    prior_shares: Array,
    network: Array,
) -> tuple[float, Array, Array]:
    """Change nothing. Return the account's logit, the waiting posts with this one added, and their features.

    A repeat of a waiting post gets no posts and no features. `own_bits` and `own_embedding` are what the account has
    added to the cohort's arrays, and the two numbers after them are without it.
    """
    post_floats = np.zeros(len(waiting) + POST_FLOATS, np.float32)
    add_to(post_floats, waiting, 1.0)
    posts: Any = post_floats.view(WAITING_POST)
    post, features = posts[-1], np.empty((len(posts), FEATURES), np.float32)
    post.number, post.slots = number, len(slots)
    add_to(post.embedding, embedding, 1.0)

    shares = _Shares(cohort_counts, own_bits, prior_shares, np.float32(1 / (accounts + PRIOR_ACCOUNTS)))
    in_class, mean_shares, known = _count_known(slots, bits, shares, len(posts))
    if _count_in_waiting(slots, bits, shares, posts, waiting_slots, known) >= REPEAT_OVERLAP:
        return 0.0, post_floats[:0], features[:0]
    for rarity in range(CLASSES):
        post.new_slots += in_class[rarity] - known[-1, rarity]

    load = _load((cohort_bits_set + PRIOR_ACCOUNTS * PRIOR_BITS_SET) / (accounts + PRIOR_ACCOUNTS))
    others = Others(float(accounts), np.zeros(DIMENSIONS, np.float32), load)
    add_to(others.embedding, cohort_embedding, 1 / max(1, accounts))
    add_to(others.embedding, own_embedding, -1 / max(1, accounts))
    owner_floats, run = np.zeros(len(summary_floats), np.float32), np.zeros(DIMENSIONS, np.float32)
    add_to(owner_floats, summary_floats, 1.0)
    owner = owner_floats.view(SUMMARY)[0]  # as before each change point in turn
    for each in posts:
        add_to(run, each.embedding, 1.0)
    weight, odds, hidden = length(embedding), 1e-12, np.empty(network.shape[1], np.float32)
    for point, first in enumerate(posts):
        # The last round leaves the post's measures against all earlier posts.
        _measure(post, owner, others, in_class, mean_shares, known[point], known[-1])
        first.run_weight += weight
        inputs = features[point]
        for n in range(MEASURES):
            first.run_measures[n] += (post.measures[n] - first.run_measures[n]) * (weight / first.run_weight)
            inputs[n], inputs[MEASURES + n] = first.run_measures[n], owner.usual[n]
        for n, value in enumerate(_context(first, run, len(posts) - point, owner, others)):
            inputs[2 * MEASURES + n] = value
        logit, later_posts = min(MAX_LOGIT, _run_network(network, inputs, hidden)), len(posts) - point - 1
        first.logit = logit + RUN_PRIORS[later_posts] - RUN_DISCOUNTS[later_posts] * max(0, logit - DISCOUNTED_FROM)
        odds += np.exp(first.logit)

        add_to_summary(owner, first)
        owner.bits_set += first.new_slots
        add_to(run, first.embedding, -1.0)
    return np.log(odds), post_floats, features


class _Shares(NamedTuple):
    counts: Array
    own_bits: Array
    prior: Array
    per_account: np.float32


@njit(cache=True, fastmath=True, inline="always")
def _share(shares: _Shares, slot: Any) -> Any:
    """Of other accounts that use this n-gram, from 0 to 255."""
    users = np.int32(shares.counts[slot]) - has_bit(shares.own_bits, slot)
    return np.float32(255 * users + PRIOR_ACCOUNTS * shares.prior[slot]) * shares.per_account


@njit(cache=True, fastmath=True, inline="always")
def _load(bits_set: float) -> float:
    """The distinct n-grams for each slot that set so many bits."""
    return -np.log(1 - min(bits_set + 1, 0.9 * SLOTS) / SLOTS)


@njit(cache=True, fastmath=True)
def _count_known(slots: Array, bits: Array, shares: _Shares, points: int) -> tuple[Array, Array, Array]:
    """By rarity class: the post's n-grams, their mean share, and for each change point those that the profile has."""
    in_class, summed_shares = np.zeros(CLASSES, np.int32), np.zeros(CLASSES, np.float32)
    known = np.zeros((points, CLASSES), np.int32)
    for slot in slots:
        share = _share(shares, slot)
        rarity = CLASS_OF_SHARE[np.uint8(share)]
        in_class[rarity] += 1
        summed_shares[rarity] += share
        known[0, rarity] += has_bit(bits, slot)
    for rarity in range(CLASSES):
        summed_shares[rarity] /= 255 * max(1, in_class[rarity])
    return in_class, summed_shares, known


@njit(cache=True, fastmath=True)
def _count_in_waiting(
    slots: Array, bits: Array, shares: _Shares, posts: Array, waiting_slots: Array, known: Array
) -> float:
    """Fill in `known` for the later change points. Return the post's greatest overlap with a waiting one."""
    marks = np.zeros(SLOTS, np.uint8)  # 1 for an n-gram of the post, and 2 until an earlier post is seen to have it
    for slot in slots:
        marks[slot] = 2 - has_bit(bits, slot)
    start, overlap = 0, 0.0
    for point in range(1, len(posts)):
        size, in_both = int(posts[point - 1].slots), 0
        for rarity in range(CLASSES):
            known[point, rarity] = known[point - 1, rarity]
        for slot in waiting_slots[start : start + size]:
            in_both += marks[slot] > 0
            if marks[slot] == 2:
                marks[slot] = 1
                known[point, CLASS_OF_SHARE[np.uint8(_share(shares, slot))]] += 1
        start, overlap = start + size, max(overlap, 2 * in_both / (size + len(slots)))
    return overlap


@njit(cache=True, fastmath=True, inline="always")
def _measure(
    post: Any, owner: Any, others: Others, in_class: Array, mean_shares: Array, known: Array, known_to_all: Array
) -> None:
    """Write the post's measures against `owner`."""
    relative_size, vocabulary, echo = np.float32(_load(owner.bits_set) / others.load), 0.0, 0.0
    for rarity in range(CLASSES):
        # The chance that a stranger's profile of this size has such an n-gram. It is kept from 0 and 1.
        share = np.float32(0.004) + np.float32(0.99) * mean_shares[rarity]
        chance = relative_size * share / (relative_size * share + 1 - share)
        excess = (known[rarity] - chance * in_class[rarity]) / post.slots
        post.measures[SCALARS + rarity] = in_class[rarity] / post.slots
        post.measures[SCALARS + CLASSES + rarity] = excess
        vocabulary += excess * (1 - chance) / np.sqrt(chance)
        echo += (known_to_all[rarity] - known[rarity]) / post.slots
    size, manner = np.log(post.slots) - MEAN_LOG_SLOTS, cosine(post.embedding, owner.embedding)
    vocabulary, typicality = np.arcsinh(4 * vocabulary), cosine(post.embedding, others.embedding)
    measures = Measures(size, size**2, vocabulary, vocabulary**2, echo, manner, manner**2, typicality)
    for n, value in enumerate(measures):
        post.measures[n] = value


@njit(cache=True, fastmath=True, inline="always")
def _context(first: Any, run: Array, run_posts: int, owner: Any, others: Others) -> Context:
    manner = cosine(run, owner.embedding)
    run_typicality, typicality = cosine(run, others.embedding), cosine(owner.embedding, others.embedding)
    distinctive = (manner - run_typicality * typicality) / np.sqrt((1.01 - run_typicality**2) * (1.01 - typicality**2))
    return Context(
        log_run_posts=np.log(run_posts),
        log_run_weight=np.log(np.float64(first.run_weight)),
        run_coherence=length(run) / first.run_weight,
        run_manner=manner,
        run_distinctive_manner=distinctive,
        run_typicality=run_typicality,
        size_change=np.float64(abs(first.run_measures[SIZE] - owner.usual[SIZE])),
        first_vocabulary=np.float64(first.measures[VOCABULARY]),
        first_manner=np.float64(first.measures[MANNER]),
        log_weight=np.log(owner.weight + 1.0),
        log_usual_weight=np.log(owner.usual_weight + 1.0),
        log_bits_set=np.log(owner.bits_set + 1.0),
        log_relative_size=np.log(_load(owner.bits_set) / others.load),
        coherence=length(owner.embedding) / (owner.weight + 1e-3),
        typicality=typicality,
        cohort_coherence=dot(others.embedding, others.embedding),
        cohort_scarcity=1 / (1 + others.accounts),
    )


@njit(cache=True, fastmath=True, inline="always")
def _run_network(network: Array, inputs: Array, hidden: Array) -> Any:
    """One hidden layer. A column is a unit: its input weights, its bias and its output weight."""
    for unit in range(len(hidden)):
        hidden[unit] = network[FEATURES, unit]
    for n in range(0, FEATURES, 3):  # three inputs at a time, as `hidden` cannot stay in registers
        first, second, third = inputs[n], inputs[n + 1], inputs[n + 2]
        for unit in range(len(hidden)):
            hidden[unit] += first * network[n, unit] + second * network[n + 1, unit] + third * network[n + 2, unit]
    total = np.float32(0)
    for unit in range(len(hidden)):
        total += max(hidden[unit], np.float32(0)) * network[FEATURES + 1, unit]
    return total


@njit(cache=True)
def network_logits(network: Array, features: Array) -> Array:
    logits, hidden = np.empty(len(features), np.float32), np.empty(network.shape[1], np.float32)
    for n in range(len(features)):
        logits[n] = _run_network(network, features[n], hidden)
    return logits
