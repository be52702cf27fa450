"""Learns a projection of n-grams in which posts by one author lie together."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from streamstylo.detectors.mismatch.samples import DIMENSIONS
from streamstylo.features.ngrams import BUCKETS, Array, Grams

ROWS = 20_000  # the commonest n-grams get a row: about a megabyte in all, which stays in the processor's cache
STEPS, LEARNING_RATE, FIRST_SCALE = 800, 0.2, 0.4  # from random weights of that scale
TUNING_STEPS, TUNING_RATE = 150, 0.05  # from a trained projection: few and small, so that it keeps what it knows
AUTHORS = 96  # in a step; each is a negative example for the others
KNOWN, NEW = 10, 4  # posts: about a young profile, and an intruder's first few
INVERSE_TEMPERATURE = 20  # InfoNCE's usual temperature of 0.05
DROPOUT = 0.4  # of a post's n-grams, so that no author is known by a few pet words
CLIPPED_DEVIATIONS = 4  # weights are stored as bytes, and few lie beyond this

Platforms = Sequence[
    Sequence[Array]
]  # for each source and language, each author's posts in order, as rows of a `Grams`


def choose_rows(grams: Grams, platforms: Platforms) -> Array:
    """For every bucket its row in the projection, or 0. A small platform's n-grams count for more than its size."""
    scores = np.zeros(BUCKETS)
    for authors in platforms:
        buckets = np.concatenate(
            [grams.buckets[grams.bounds[rows[0]] : grams.bounds[rows[-1] + 1]] for rows in authors]
        )
        scores += np.bincount(buckets, minlength=BUCKETS) / np.sqrt(len(buckets))
    rows = np.zeros(BUCKETS, np.uint16)
    rows[np.argsort(-scores, kind="stable")[:ROWS]] = np.arange(1, ROWS + 1)
    return rows


def fit_projection(rows: Array, grams: Grams, platforms: Platforms) -> Array:
    rng = np.random.default_rng(0)
    weights = FIRST_SCALE * rng.standard_normal((ROWS, DIMENSIONS), np.float32)
    return _descend(weights, rows, grams, platforms, rng, STEPS, LEARNING_RATE)


def tune_projection(projection: Array, rows: Array, grams: Grams, platforms: Platforms) -> Array:
    """A trained projection, moved towards these authors. Its rows keep their meaning."""
    weights, rng = projection[1:].astype(np.float32), np.random.default_rng(0)
    return _descend(weights / weights.std(), rows, grams, platforms, rng, TUNING_STEPS, TUNING_RATE)


def _descend(
    weights: Array,
    rows: Array,
    grams: Grams,
    platforms: Platforms,
    rng: np.random.Generator,
    steps: int,
    rate: float,
) -> Array:
    """Each step asks which of a platform's authors wrote a few later or earlier posts (InfoNCE), and follows the
    gradient by AdaGrad. Authors of one platform share its topics and markup, so those do not help.
    """
    counts = sparse.csr_array((np.ones(len(grams.buckets), np.float32), *grams), (len(grams.bounds) - 1, BUCKETS))
    frequent = np.argsort(rows, kind="stable")[-len(weights) :]
    counts, sizes = counts[:, frequent], (np.diff(grams.bounds)[:, None] ** 0.25).astype(np.float32)
    squares = np.full((len(weights), 1), 1e-9, np.float32)
    chances = np.array([len(authors) ** 0.7 for authors in platforms])
    # Few authors are soon learned by heart, and further steps only take time.
    steps = min(steps, max(TUNING_STEPS, sum(map(len, platforms))))
    for platform in rng.choice(len(platforms), steps, p=chances / chances.sum()):
        authors = platforms[platform]
        posts = np.concatenate([_episode(authors[n], rng) for n in rng.permutation(len(authors))[:AUTHORS]])
        batch = counts[posts]
        batch.data *= rng.random(batch.nnz, np.float32) > DROPOUT
        gradient = batch.T @ _gradient(batch @ weights, sizes[posts])
        squares += np.square(gradient).mean(axis=1, keepdims=True)
        weights -= rate * gradient / np.sqrt(squares)
    scaled = np.rint(np.clip(weights / (CLIPPED_DEVIATIONS * weights.std()), -1, 1) * 127).astype(np.int8)
    return np.vstack([np.zeros((1, DIMENSIONS), np.int8), scaled])


def _episode(posts: Array, rng: np.random.Generator) -> Array:
    cut = rng.integers(KNOWN, len(posts) - KNOWN + 1)
    known, new = (posts[:cut], posts[cut:]) if rng.random() < 0.5 else (posts[cut:], posts[:cut])
    return np.concatenate([rng.choice(known, KNOWN, replace=False), rng.choice(new, NEW, replace=False)])


def _unit(vectors: Array) -> tuple[Array, Array]:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-3
    return vectors / lengths, lengths


def _through_unit(gradient: Array, units: Array, lengths: Array) -> Array:
    return (gradient - units * (gradient * units).sum(axis=1, keepdims=True)) / lengths


def _gradient(sums: Array, sizes: Array) -> Array:
    posts = _unit(sums)
    episodes = (posts[0] * sizes).reshape(-1, KNOWN + NEW, DIMENSIONS)
    known, new = _unit(episodes[:, :KNOWN].sum(axis=1)), _unit(episodes[:, KNOWN:].sum(axis=1))
    odds = np.exp(INVERSE_TEMPERATURE * new[0] @ known[0].T)
    errors = odds / odds.sum(axis=1, keepdims=True) + odds / odds.sum(axis=0) - 2 * np.eye(len(odds), dtype=np.float32)
    errors *= INVERSE_TEMPERATURE / len(odds)
    halves = np.stack([_through_unit(errors.T @ new[0], *known), _through_unit(errors @ known[0], *new)], axis=1)
    return _through_unit(np.repeat(halves, [KNOWN, NEW], axis=1).reshape(-1, DIMENSIONS) * sizes, *posts)
