"""Trains the mismatch detector by replaying real timelines, some of them spliced, through the serving code."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress
from random import Random
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.mismatch import profiles
from streamstylo.detectors.mismatch.detector import MIN_POSTS
from streamstylo.detectors.mismatch.profiles import COHORT_SLOTS, FEATURES
from streamstylo.detectors.mismatch.projection import fit_projection, frequent_rows, tune_projection
from streamstylo.detectors.mismatch.tracking import (
    FIRST_PROFILE_POSTS,
    MAX_WAITING,
    MIN_WAITING,
    Cohort,
    Profile,
    Sample,
    Tracker,
)
from streamstylo.features.ngrams import Array, Grams, hash_texts
from streamstylo.training.corpora import Corpora, Example, TooLittleData
from streamstylo.training.linear import fit_idf
from streamstylo.training.trials import LOWEST_MARGIN, Trial

FALSE_ACCOUNTS = 0.012  # the share of honest accounts that may be flagged within their first 80 posts
HONEST_POSTS, INTRUDER_POSTS = 80, 10  # the spans over which false alarms and catches are stated
MIN_TIMELINE = 35  # posts: enough for a mature profile, and for a splice at more than one place
MIN_ACCOUNTS = 40  # a fifth is held back, and a trial needs a few owners, strangers and a cohort
MIN_HELD_BACK = 4  # accounts of one source, for the same reason
HIDDEN = 32  # units in each of the two networks, which run for every waiting post
TRIAL_ROUNDS = 4  # held-back accounts are few, so each is spliced several times


class Author(NamedTuple):
    source: str
    held_back: bool
    posts: list[Sample]


class Replay(NamedTuple):
    """One row for each compared post."""

    features: list[Array]  # of the true change point or, for the owner's posts, of every point
    margins: Array
    intruded: Array  # how many posts the intruder has written; 0 for the owner
    timeline: Array
    spliced: Array


def train_mismatch(tasks: Corpora, base: Bundle, bundle: Bundle, *, from_scratch: bool) -> list[Trial]:
    """Adding to a model tunes its projection. Its network, with the threshold, stays."""
    examples = [example for example in tasks["accounts"] if example.text.authored]
    by_account = defaultdict(list)
    for n, example in enumerate(examples):
        by_account[example.account].append(n)
    timelines = [np.array(rows) for rows in by_account.values() if len(rows) >= MIN_TIMELINE]
    held_back = [rows for rows in timelines if examples[rows[0]].held_back]
    if len(timelines) < MIN_ACCOUNTS or max(map(len, _by_source(examples, held_back)), default=0) < MIN_HELD_BACK:
        raise TooLittleData(
            f"Training mismatch needs {MIN_ACCOUNTS} or more accounts of {MIN_TIMELINE} posts each, "
            f"with {MIN_HELD_BACK} of one source among the fifth that is held back."
        )
    grams = hash_texts([example.text.authored[: profiles.MAX_CHARS] for example in examples], profiles.RECIPE)
    old_arrays, part = base.read("mismatch")
    sources = {example.source for example in examples}
    if from_scratch:
        arrays, tracker, groups = _fit_new(examples, grams, timelines)
        splits = [[rows for rows in timelines[half::2] if examples[rows[0]].held_back] for half in (0, 1)]
    else:
        fitted = _by_source(examples, [rows for rows in timelines if not examples[rows[0]].held_back])
        projection = tune_projection(old_arrays["projection"], old_arrays["rows"], grams, fitted)
        tracker = Tracker(arrays := {**old_arrays, "projection": projection})
        splits, groups = [held_back], [_authors(tracker, examples, held_back)]
        sources.update(part.sources)
    bundle.write("mismatch", arrays, sorted(sources), {})
    old = Tracker(old_arrays)
    stolen, before = _peaks(old, [_authors(old, examples, split) for split in splits])
    return [Trial("mismatch", stolen, before, _peaks(tracker, groups)[1])]


def _by_source(examples: list[Example], timelines: list[Array]) -> list[list[Array]]:
    platforms = defaultdict(list)
    for rows in timelines:
        platforms[examples[rows[0]].source].append(rows)
    return list(platforms.values())


def _authors(tracker: Tracker, examples: list[Example], timelines: list[Array]) -> list[Author]:
    firsts = [(examples[rows[0]], [examples[n].text.authored for n in rows]) for rows in timelines]
    return [Author(first.source, first.held_back, tracker.samples(texts)) for first, texts in firsts]


def _fit_new(
    examples: list[Example], grams: Grams, timelines: list[Array]
) -> tuple[dict[str, Array], Tracker, list[list[Author]]]:
    """The part's arrays, a tracker with the new network, and the held-back authors of each half."""
    idf = fit_idf(grams)
    arrays = {"codes": profiles.bucket_codes(idf), "rows": frequent_rows(idf)[1]}
    arrays["network"] = np.zeros((FEATURES + 2, 1), np.float32)
    # The network must see authors that the projection has not, so each half is projected by the other's.
    halves = []
    for half in (0, 1):
        projection = fit_projection(grams, idf, _by_source(examples, timelines[1 - half :: 2]))
        tracker = Tracker({**arrays, "projection": projection})
        halves.append(_authors(tracker, examples, timelines[half::2]))
    arrays["network"] = _fit_and_calibrate(tracker, halves)
    arrays["projection"] = fit_projection(grams, idf, _by_source(examples, timelines))
    return arrays, tracker, [[author for author in half if author.held_back] for half in halves]


def _fit_and_calibrate(tracker: Tracker, halves: list[list[Author]]) -> Array:
    rng = Random(0)
    fitted = [[author for author in half if not author.held_back] for half in halves]
    tracker.min_waiting = MAX_WAITING
    platforms = [platform for _ in range(3) for platform in _platforms(fitted, rng)]
    tracker.network = _fit_network(_replay(tracker, platforms, rng, spliced=0.9))
    tracker.min_waiting = MIN_WAITING

    honest = _replay(tracker, _platforms(halves, rng, varied=False), rng, spliced=0)
    peaks = np.full(honest.timeline.max() + 1, -np.inf)
    np.maximum.at(peaks, honest.timeline, honest.margins)
    tracker.network[-1, -1] -= np.quantile(peaks[np.isfinite(peaks)], 1 - FALSE_ACCOUNTS)
    return tracker.network


def _peaks(tracker: Tracker, groups: list[list[Author]]) -> tuple[Array, Array]:
    """For each replayed timeline, whether it was spliced, and its highest margin: after the splice, if it has one.

    The seed is fixed, so two models are given the same timelines.
    """
    rng = Random(0)
    replay = _replay(tracker, [*_platforms(groups, rng, varied=False)] * TRIAL_ROUNDS, rng, spliced=0.5)
    _, first, timeline = np.unique(replay.timeline, return_index=True, return_inverse=True)
    peaks, counted = np.full(len(first), LOWEST_MARGIN), replay.spliced == (replay.intruded > 0)
    np.maximum.at(peaks, timeline[counted], replay.margins[counted])
    return replay.spliced[first], peaks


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
        spread = rng.choice([1, 1, 60])  # accounts start together, or join over 60 posts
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
        first_posts: dict[int, list[Sample]] = defaultdict(list)
        known: dict[int, Profile] = {}
        for _, timeline, stolen, sample, intruded in stream:
            if timeline not in known:
                first_posts[timeline].append(sample)
                if len(first_posts[timeline]) == FIRST_PROFILE_POSTS:
                    known[timeline] = tracker.create(first_posts[timeline])
                continue
            # Scattered over the slots as hashed account names are, so that accounts share some.
            profile, cohort_slot = known[timeline], timeline * 2654435761 % 1021 % COHORT_SLOTS
            comparison = tracker.compare(sample, profile, cohort, cohort_slot)
            if profile.posts >= MIN_POSTS:
                features.append(comparison.features[-intruded:][:1] if intruded else comparison.features)
                rows.append((comparison.margin, intruded, timeline, stolen))
            tracker.follow(sample, comparison, profile, alarm=False, learn=True)
            tracker.update_cohort(profile, cohort, cohort_slot)
    return Replay(features, *map(np.array, zip(*rows, strict=True)))


def _fit_network(replay: Replay) -> Array:
    """Two networks side by side, as `profiles.compare` runs them. The second learns the first's false alarms."""
    changes, others = (
        np.concatenate(list(compress(replay.features, chosen)))
        for chosen in (replay.intruded > 0, replay.intruded == 0)
    )
    draws = np.random.default_rng(0).random(len(others))
    first = _fit_units(changes, others[draws < 0.05])
    logits = _logits(first, others)
    second = _fit_units(changes, others[draws < np.maximum(0.02, np.exp(0.7 * (logits - np.quantile(logits, 0.97))))])
    units = np.vstack([first, second, np.zeros(FEATURES + 2)]).astype(np.float32)
    units[:, -1] *= 0.6  # the two mostly agree, so their plain sum would be too sure
    # The last unit is always on. It holds a first guess at the threshold, which also decides which posts wait.
    units[-1, -2:] = 1, -np.quantile(_logits(units, others), 0.9995)
    return units.T.copy()


def _fit_units(changes: Array, others: Array) -> Array:
    inputs = np.concatenate([changes, others])
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
    network = MLPClassifier([HIDDEN], alpha=0.15, batch_size=512, learning_rate_init=0.003, max_iter=20, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((inputs - mean) / spread, np.arange(len(inputs)) < len(changes))
    weights = network.coefs_[0].T / spread
    return np.column_stack([weights, network.intercepts_[0] - weights @ mean, network.coefs_[1]])


def _logits(units: Array, features: Array) -> Array:
    network = np.ascontiguousarray(units.T, np.float32)
    return np.array([profiles.run_network(network, row) for row in features])
