"""Fits the network that gives each change point its logit."""

import warnings
from collections import defaultdict
from random import Random

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from streamstylo.detectors.mismatch.comparison import FEATURES, network_logits
from streamstylo.detectors.mismatch.replay import Author, platforms_of, replay
from streamstylo.detectors.mismatch.tracking import MAX_WAITING, Tracker
from streamstylo.features.ngrams import Array

UNITS = 40, 39  # of the two networks; with the one that is always on, they fill the processor's vectors
ROUNDS, MAX_AUTHORS = 3, 110  # each round draws this many of a platform, so that the largest do not decide alone
TAKEOVERS = 0.08  # the chance of one after each post, which gives about as many strangers' posts as owners'
KEPT_POINTS = 3  # every third change point of an honest post is enough


def untrained_network() -> Array:
    return np.zeros((FEATURES + 2, 1), np.float32)


def fit_network(arrays: dict[str, Array], groups: list[list[Author]]) -> Array:
    """Two networks side by side, as `comparison.compare` runs them. The second learns the first's false alarms."""
    changes, others = _examples(Tracker(arrays), groups)
    draws = np.random.default_rng(0).random(len(others))
    first = _fit_units(changes, others[draws < 0.25], UNITS[0])
    logits = network_logits(first, others)
    chances = np.maximum(0.08, np.exp(0.7 * (logits - np.quantile(logits, 0.95))))
    second = _fit_units(changes, others[draws < chances], UNITS[1])
    network = np.hstack([first, second, untrained_network()])
    network[-1] *= 0.6  # the two mostly agree, so their plain sum would be too sure
    # The last unit is always on, and puts the rarest honest change points at about 0.
    network[-2:, -1] = 1, -np.quantile(network_logits(network, others), 0.9995)
    return network


def _examples(tracker: Tracker, groups: list[list[Author]]) -> tuple[Array, Array]:
    """The features of true change points, and of honest posts' false ones."""
    rng, changes, others = Random(0), [], []
    tracker.limits = MAX_WAITING, MAX_WAITING, 0.0
    drawn = (_draw(group, rng) for _ in range(ROUNDS) for group in groups)
    for step in replay(tracker, platforms_of(drawn, rng, varied=True), rng, TAKEOVERS, varied=True):
        if step.intruded:
            changes.append(step.comparison.features[-step.intruded].copy())
        else:
            others.append(step.comparison.features[step.number % KEPT_POINTS :: KEPT_POINTS].copy())
    return np.array(changes), np.concatenate(others)


def _draw(authors: list[Author], rng: Random) -> list[Author]:
    by_platform = defaultdict(list)
    for author in rng.sample(authors, len(authors)):
        by_platform[author.platform].append(author)
    return [author for group in by_platform.values() for author in group[:MAX_AUTHORS]]


def _fit_units(changes: Array, others: Array, units: int) -> Array:
    inputs = np.concatenate([changes, others])
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    fitted = MLPClassifier([units], alpha=0.02, batch_size=512, learning_rate_init=0.003, max_iter=35, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted.fit((inputs - mean) / spread, np.arange(len(inputs)) < len(changes))
    weights = fitted.coefs_[0] / spread[:, None]
    return np.vstack([weights, fitted.intercepts_[0] - mean @ weights, fitted.coefs_[1].T]).astype(np.float32)
