"""Fits linear models on hashed n-grams."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numba import njit

from streamstylo.features.ngrams import BUCKETS, Array, Grams

EPOCHS = 7
BIAS_STEP = 0.1


def halved(values: Array) -> Array:
    """Rounded as the bundle stores them."""
    return values.astype(np.float16).astype(np.float32)


def fit_idf(grams: Grams) -> Array:
    """Inverse document frequency."""
    texts = np.bincount(grams.buckets, minlength=BUCKETS)
    return halved(np.log((len(grams.bounds) + 100) / (texts + 10)))


def even_out(kinds: Sequence[Hashable], power: float) -> Array:
    """Weights with a mean of 1 that give small kinds more say: all kinds the same at a power of 1."""
    sizes = Counter(kinds)
    weights = np.array([sizes[kind] ** -power for kind in kinds])
    return weights / weights.mean()


def fit_svm(grams: Grams, idf: Array, labels: Array, costs: Array) -> tuple[Array, float]:
    """Weights for `ngrams.weigh` and a bias: a squared-hinge SVM, by dual coordinate descent (Hsieh et al., 2008).

    A cost of 0 skips a text. It reads the buckets in place, where scikit-learn would copy them at four times the size.
    """
    rows = np.flatnonzero(costs)
    order = np.concatenate([np.random.default_rng(epoch).permutation(rows) for epoch in range(EPOCHS)])
    weights, bias = _descend(*grams, idf, np.where(labels, 1.0, -1.0), costs, order)
    return halved(weights), bias


@njit(cache=True, fastmath=True)
def _descend(
    buckets: Array, bounds: Array, idf: Array, signs: Array, costs: Array, order: Array
) -> tuple[Array, float]:
    weights, bias, duals = np.zeros(BUCKETS, np.float32), 0.0, np.zeros(len(signs))
    for n in order:
        row = buckets[bounds[n] : bounds[n + 1]]
        total, norm = np.float32(0), np.float32(1e-6)
        for bucket in row:
            total += idf[bucket] * weights[bucket]
            norm += idf[bucket] * idf[bucket]
        slack = 0.5 / costs[n]
        step = max(
            -duals[n], (1 - signs[n] * (total / np.sqrt(norm) + bias) - slack * duals[n]) / (1 + BIAS_STEP + slack)
        )
        if step:
            duals[n] += step
            bias += step * signs[n] * BIAS_STEP
            scale = np.float32(step * signs[n] / np.sqrt(norm))
            for bucket in row:
                weights[bucket] += scale * idf[bucket]
    return weights, bias
