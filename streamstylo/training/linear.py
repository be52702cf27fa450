"""Fits linear models on hashed n-grams."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from streamstylo.features.ngrams import BUCKETS, Array, Grams
from streamstylo.jit import njit

EPOCHS = 7  # a fixed number of passes, so that the time is known and a run repeats exactly
BIAS_STEP = 0.1  # the squared value of the constant feature: small, so that the bias moves slowly


def round_to_float16(values: Array) -> Array:
    """Rounded as the bundle stores them."""
    return values.astype(np.float16).astype(np.float32)


def fit_idf(grams: Grams) -> Array:
    """Inverse document frequency, smoothed so that an n-gram of one or two texts does not outweigh the rest."""
    texts = np.bincount(grams.buckets, minlength=BUCKETS)
    return round_to_float16(np.log((len(grams.bounds) + 100) / (texts + 10)))


def balance_weights(kinds: Sequence[Hashable], power: float) -> Array:
    """Weights with a mean of 1 that give small kinds more say: all kinds the same at a power of 1."""
    sizes = Counter(kinds)
    weights = np.array([sizes[kind] ** -power for kind in kinds])
    return weights / weights.mean()


def fit_svm(grams: Grams, idf: Array, labels: Array, costs: Array) -> tuple[Array, float]:
    """Weights for `ngrams.weigh` and a bias: a squared-hinge SVM, by dual coordinate descent (Hsieh et al., 2008).

    A cost of 0 skips a text. Unlike scikit-learn's `LinearSVC`, it reads the buckets in place and takes offsets.
    """
    weights, bias = _solve(grams, idf, labels, costs, np.zeros(len(labels)), BIAS_STEP)
    return round_to_float16(weights), bias


def fit_correction(grams: Grams, idf: Array, labels: Array, costs: Array, margins: Array) -> Array:
    """The smallest change to a model's weights that mends its `margins` on these texts: the same SVM, with offsets.

    Only n-grams of the texts that the model gets wrong, or nearly so, change. The bias stays, as it moves every text.
    """
    return _solve(grams, idf, labels, costs, margins, 0.0)[0]


def _solve(
    grams: Grams, idf: Array, labels: Array, costs: Array, offsets: Array, bias_step: float
) -> tuple[Array, float]:
    rows = np.flatnonzero(costs)
    order = np.concatenate([np.random.default_rng(epoch).permutation(rows) for epoch in range(EPOCHS)])
    return _descend(*grams, idf, np.where(labels, 1.0, -1.0), costs, offsets, bias_step, order)


@njit(cache=True, fastmath=True)
def _descend(
    buckets: Array,
    bounds: Array,
    idf: Array,
    signs: Array,
    costs: Array,
    offsets: Array,
    bias_step: float,
    order: Array,
) -> tuple[Array, float]:
    weights, bias, duals = np.zeros(BUCKETS, np.float32), 0.0, np.zeros(len(signs))
    for n in order:
        row = buckets[bounds[n] : bounds[n + 1]]
        total, norm = np.float32(0), np.float32(1e-6)
        for bucket in row:
            total += idf[bucket] * weights[bucket]
            norm += idf[bucket] * idf[bucket]
        slack = 0.5 / costs[n]
        margin = total / np.sqrt(norm) + bias + offsets[n]
        step = max(-duals[n], (1 - signs[n] * margin - slack * duals[n]) / (1 + bias_step + slack))
        if step:
            duals[n] += step
            bias += step * signs[n] * bias_step
            scale = np.float32(step * signs[n] / np.sqrt(norm))
            for bucket in row:
                weights[bucket] += scale * idf[bucket]
    return weights, bias
