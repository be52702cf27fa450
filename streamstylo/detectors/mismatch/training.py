"""Trains the mismatch detector by replaying real timelines, some of them spliced, through the serving code."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress
from random import Random
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.mismatch import profiles
from streamstylo.detectors.mismatch.detector import MIN_POSTS
from streamstylo.detectors.mismatch.profiles import COHORT_SLOTS, FEATURES
from streamstylo.detectors.mismatch.projection import fit_projection, frequent_rows
from streamstylo.detectors.mismatch.tracking import (
    FOUNDING_POSTS,
    MAX_WAITING,
    MIN_WAITING,
    Cohort,
    Profile,
    Sample,
    Tracker,
)
from streamstylo.errors import UserError
from streamstylo.features.ngrams import Array, hash_texts
from streamstylo.training.corpora import Example
from streamstylo.training.linear import fit_idf

log = logging.getLogger(__name__)

FALSE_ACCOUNTS = 0.012  # the share of honest accounts that may be flagged within their first 80 posts
HONEST_POSTS, INTRUDER_POSTS, MIN_TIMELINE = 80, 10, 35
MIN_ACCOUNTS = 40
HIDDEN = 32


class Author(NamedTuple):
    source: str
    held_back: bool
    posts: list[Sample]


class Replay(NamedTuple):
    """One row for each compared post."""

    features: list[Array]  # of the true point of change or, for the owner's posts, of every point
    margins: Array
    intruded: Array  # how many posts the intruder has written; 0 for the owner
    timeline: Array
    spliced: Array


def train_mismatch(examples: list[Example], bundle: Bundle) -> None:
    examples = [example for example in examples if example.text.authored]
    grams = hash_texts([example.text.authored[: profiles.MAX_CHARS] for example in examples], profiles.RECIPE)
    idf = fit_idf(grams)
    by_account = defaultdict(list)
    for n, example in enumerate(examples):
        by_account[example.account].append(n)
    timelines = [np.array(rows) for rows in by_account.values() if len(rows) >= MIN_TIMELINE]
    if len(timelines) < MIN_ACCOUNTS or not any(examples[rows[0]].held_back for rows in timelines):
        raise UserError(f"Training mismatch needs {MIN_ACCOUNTS} or more accounts of {MIN_TIMELINE} posts each.")

    def fit(timelines: list[Array]) -> Array:
        platforms = defaultdict(list)
        for rows in timelines:
            platforms[examples[rows[0]].source].append(rows)
        return fit_projection(grams, idf, list(platforms.values()))

    arrays = {"codes": profiles.bucket_codes(idf), "rows": frequent_rows(idf)[1]}
    arrays["network"] = np.zeros((FEATURES + 2, 1), np.float32)
    # The network must see authors that the projection has not, so each half is projected by the other's.
    halves = []
    for half in (0, 1):
        tracker = Tracker({**arrays, "projection": fit(timelines[1 - half :: 2])})
        firsts = [(examples[rows[0]], [examples[n].text.authored for n in rows]) for rows in timelines[half::2]]
        halves.append([Author(first.source, first.held_back, tracker.samples(texts)) for first, texts in firsts])
    arrays |= {"network": _fit_and_calibrate(tracker, halves), "projection": fit(timelines)}
    bundle.write("mismatch", arrays, sorted({example.source for example in examples}), {})


def _fit_and_calibrate(tracker: Tracker, halves: list[list[Author]]) -> Array:
    rng = Random(0)
    fitted = [[author for author in half if not author.held_back] for half in halves]
    tracker.least_waiting = MAX_WAITING
    platforms = [platform for _ in range(3) for platform in _platforms(fitted, rng)]
    tracker.network = _fit_network(_replay(tracker, platforms, rng, spliced=0.9))
    tracker.least_waiting = MIN_WAITING

    honest = _replay(tracker, _platforms(halves, rng, varied=False), rng, spliced=0)
    peaks = np.full(honest.timeline.max() + 1, -np.inf)
    np.maximum.at(peaks, honest.timeline, honest.margins)
    tracker.network[-1, -1] -= np.quantile(peaks[np.isfinite(peaks)], 1 - FALSE_ACCOUNTS)

    held_back = [[author for author in half if author.held_back] for half in halves]
    _report(_replay(tracker, [*_platforms(held_back, rng, varied=False)] * 4, rng, spliced=0.5))
    return tracker.network


def _platforms(halves: list[list[Author]], rng: Random, *, varied: bool = True) -> Iterator[list[Author]]:
    """Groups of authors who post side by side: mostly those of one source, but also tiny and mixed platforms."""
    for authors in halves:
        authors, by_source = rng.sample(authors, len(authors)), defaultdict(list)
        for author in authors:
            by_source[author.source].append(author)
        for group in by_source.values():
            while group:
                size = rng.choice([2, 3, 4, 6, 10, 20, 40, 80, 160]) if varied else 100
                yield group[:size]
                group = group[size:]
        if varied:
            yield authors[: len(authors) // 10]


def _replay(tracker: Tracker, platforms: Iterable[list[Author]], rng: Random, spliced: float) -> Replay:
    rows, features, number = [], [], 0
    for authors in platforms:
        cohort, stream = Cohort(), []
        spread = rng.choice([1, 1, 60])
        # Intruders have no account of their own here, or the cohort would recognise them.
        strangers = rng.sample(range(len(authors)), len(authors) // 4 or len(authors) // 2) if spliced else []
        for author in (author for n, author in enumerate(authors) if n not in strangers):
            posts = [(post, 0) for post in author.posts[: HONEST_POSTS * (2 if rng.random() < 0.3 * spliced else 1)]]
            if stolen := bool(strangers) and rng.random() < spliced:
                other = authors[rng.choice(strangers)].posts
                start, cut = rng.randrange(len(other) - INTRUDER_POSTS), rng.randint(MIN_POSTS, len(posts))
                posts[cut:] = [(other[start + n], n + 1) for n in range(INTRUDER_POSTS)]
            number, joined = number + 1, rng.randrange(spread)
            stream += [(joined + n, number, stolen, *post) for n, post in enumerate(posts)]
        stream.sort(key=lambda post: post[:2])
        founding: dict[int, list[Sample]] = defaultdict(list)
        known: dict[int, Profile] = {}
        for _, timeline, stolen, sample, intruded in stream:
            if timeline not in known:
                founding[timeline].append(sample)
                if len(founding[timeline]) == FOUNDING_POSTS:
                    known[timeline] = tracker.found(founding[timeline])
                continue
            profile, cohort_slot = known[timeline], timeline * 2654435761 % 1021 % COHORT_SLOTS
            comparison = tracker.compare(sample, profile, cohort, cohort_slot)
            if profile.posts >= MIN_POSTS:
                features.append(comparison.features[-intruded:][:1] if intruded else comparison.features)
                rows.append((comparison.margin, intruded, timeline, stolen))
            tracker.follow(sample, comparison, profile, alarm=False, learn=True)
            tracker.cohort_slot(profile, cohort, cohort_slot)
    return Replay(features, *map(np.array, zip(*rows, strict=True)))


def _fit_network(replay: Replay) -> Array:
    """Two networks side by side, as `profiles.compare` runs them. The second learns the first's false alarms."""
    changes, others = (
        np.concatenate(list(compress(replay.features, chosen)))
        for chosen in (replay.intruded > 0, replay.intruded == 0)
    )
    draws = np.random.default_rng(0).random(len(others))
    first = _fit_units(changes, others[draws < 0.05])
    logit = _run(first, others)
    second = _fit_units(changes, others[draws < np.maximum(0.02, np.exp(0.7 * (logit - np.quantile(logit, 0.97))))])
    network = np.vstack([first, second, np.zeros(FEATURES + 2)]).astype(np.float32)
    network[:, -1] *= 0.6
    # The last unit is always on. It holds a first guess at the bar, which also decides which posts wait.
    network[-1, -2:] = 1, -np.quantile(_run(network, others), 0.9995)
    return network.T.copy()


def _fit_units(changes: Array, others: Array) -> Array:
    inputs = np.concatenate([changes, others])
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
    network = MLPClassifier([HIDDEN], alpha=0.15, batch_size=512, learning_rate_init=0.003, max_iter=20, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((inputs - mean) / spread, np.arange(len(inputs)) < len(changes))
    weights = network.coefs_[0].T / spread
    return np.column_stack([weights, network.intercepts_[0] - weights @ mean, network.coefs_[1]])


def _run(network: Array, features: Array) -> Array:
    return np.maximum(features @ network[:, :-2].T + network[:, -2], 0) @ network[:, -1]


def _report(replay: Replay) -> None:
    margins, ranked = replay.margins, np.isin(replay.intruded, (0, 5))
    stolen, honest = set(replay.timeline[replay.spliced]), set(replay.timeline[~replay.spliced])
    if stolen and honest:
        log.info(
            "mismatch, held back: AUC %.3f at the fifth post; caught %.2f; false %.3f",
            roc_auc_score(replay.intruded[ranked] > 0, margins[ranked]),
            len(set(replay.timeline[(margins >= 0) & (replay.intruded > 0)])) / len(stolen),
            len(honest & set(replay.timeline[margins >= 0])) / len(honest),
        )
