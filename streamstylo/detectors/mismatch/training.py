"""Trains the mismatch detector on real timelines, some of which pass to a stranger."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.mismatch.close_reading import CloseWeights, style_gap
from streamstylo.detectors.mismatch.network import fit_network, untrained_network
from streamstylo.detectors.mismatch.projection import choose_rows, fit_projection, tune_projection
from streamstylo.detectors.mismatch.replay import Author, Step, platforms_of, replay
from streamstylo.detectors.mismatch.samples import SLOTS, grams_of, is_one_word, samples_of
from streamstylo.detectors.mismatch.stored import MismatchModel, read_model, write_model
from streamstylo.detectors.mismatch.tracking import Tracker
from streamstylo.features.ngrams import Array, Grams
from streamstylo.text.language import UNKNOWN, identify
from streamstylo.training.corpora import Corpora, Example, TooLittleData
from streamstylo.training.trials import Trial

FALSE_ACCOUNTS = 0.014  # the share of honest accounts that may be flagged within their first 80 posts
MIN_TIMELINE = 30  # posts: enough for a mature profile, and for a takeover at more than one place
MIN_ACCOUNTS = 40  # a fifth is held back, and a trial needs a few owners, strangers and a cohort
MIN_HELD_BACK = 4  # accounts of one source, for the same reason
SHARES_POSTS, SHARES_ACCOUNTS = 25, 30  # a young profile, and the fewest accounts that show a language's habits
CLOSE_TAKEOVERS, MIN_CLOSE_PEAKS = 0.02, 30  # the chance after each post, and the fewest examples of each kind
DOUBTFUL = 2.5  # logits to each side of the threshold; wider than where the encoder reads, to have more examples
TRIAL_TAKEOVERS, TRIAL_ROUNDS = 0.03, 3  # held-back accounts are few, so each is replayed several times

Peaks = dict[tuple[int, bool], float]  # the highest logit, by a timeline's number and whether it is a takeover


class Timeline(NamedTuple):
    platform: tuple[str, str]  # a source and a language
    held_back: bool
    texts: list[str]
    rows: Array  # of its posts among all n-grams


def train_mismatch(tasks: Corpora, base: Bundle, bundle: Bundle, *, from_scratch: bool) -> list[Trial]:
    """Adding to a model tunes its projection. Its network, with the threshold, stays."""
    timelines = list(_timelines(tasks["accounts"]))
    held_back = Counter(timeline.platform for timeline in timelines if timeline.held_back)
    if len(timelines) < MIN_ACCOUNTS or max(held_back.values(), default=0) < MIN_HELD_BACK:
        raise TooLittleData(
            f"Training mismatch needs {MIN_ACCOUNTS} or more accounts of {MIN_TIMELINE} posts each, "
            f"with {MIN_HELD_BACK} of one source among the fifth that is held back."
        )
    grams = grams_of([text for timeline in timelines for text in timeline.texts])
    old, sources = read_model(base), {timeline.platform[0] for timeline in timelines}
    if from_scratch:
        arrays, groups = _fit_new(grams, timelines)
        close_weights = _fit_close_weights(Tracker(arrays), groups, bundle)
    else:
        fitted = _rows_by_platform(timeline for timeline in timelines if not timeline.held_back)
        arrays = old.arrays | {
            "projection": tune_projection(old.arrays["projection"], old.arrays["rows"], grams, fitted)
        }
        groups, close_weights = [_authors(arrays, grams, timelines)], old.close_weights
        sources.update(old.sources)
    write_model(bundle, MismatchModel(arrays, sorted(sources), close_weights))

    old_tracker = Tracker(old.arrays)
    groups = [[author for author in group if author.held_back] for group in groups]
    as_before = [[author._replace(samples=old_tracker.samples(author.texts)) for author in group] for group in groups]
    before, after = _trial(old_tracker, as_before), _trial(Tracker(arrays), groups)
    stolen, *peaks = np.array([(key[1], before[key], after[key]) for key in before if key in after]).T
    return [Trial("mismatch", stolen > 0, *peaks)]


def _timelines(examples: list[Example]) -> Iterator[Timeline]:
    """Each account's posts that are evidence in its main language."""
    by_account, start = defaultdict(list), 0
    for example in examples:
        if not is_one_word(example.text):
            by_account[example.account].append(example)
    for posts in by_account.values():
        languages = [identify(post.text.prose) for post in posts]
        main = max([lang for lang in languages if lang != UNKNOWN], key=languages.count, default=UNKNOWN)
        texts = [post.text.authored for post, lang in zip(posts, languages, strict=True) if lang in (main, UNKNOWN)]
        if len(texts) >= MIN_TIMELINE:
            yield Timeline((posts[0].source, main), posts[0].held_back, texts, np.arange(start, start + len(texts)))
            start += len(texts)


def _rows_by_platform(timelines: Iterable[Timeline]) -> list[list[Array]]:
    platforms = defaultdict(list)
    for timeline in timelines:
        platforms[timeline.platform].append(timeline.rows)
    return [authors for authors in platforms.values() if len(authors) > 1]


def _grams_of_rows(grams: Grams, rows: Array) -> Grams:
    bounds = grams.bounds[rows[0] : rows[-1] + 2]
    return Grams(grams.buckets[bounds[0] : bounds[-1]], bounds - bounds[0])


def _authors(arrays: dict[str, Array], grams: Grams, timelines: list[Timeline]) -> list[Author]:
    return [
        Author(
            platform, held_back, texts, samples_of(_grams_of_rows(grams, rows), arrays["rows"], arrays["projection"])
        )
        for platform, held_back, texts, rows in timelines
    ]


def _fit_new(grams: Grams, timelines: list[Timeline]) -> tuple[dict[str, Array], list[list[Author]]]:
    """The part's arrays, and the authors in two halves, each under a projection that has not seen it."""
    platforms = _rows_by_platform(timelines)
    arrays = {"rows": choose_rows(grams, platforms), "shares": _shares(grams, timelines)}
    arrays |= {"network": untrained_network(), "threshold": np.zeros(())}
    halves = []
    for half in (0, 1):
        seen = _rows_by_platform(timelines[1 - half :: 2])
        # Some platforms are left out whole, so that the network also meets ones that the projection does not know.
        seen = [authors for n, authors in enumerate(sorted(seen, key=len, reverse=True)) if n % 4 != 2 + half or n < 4]
        projection = fit_projection(arrays["rows"], grams, seen)
        halves.append(_authors(arrays | {"projection": projection}, grams, timelines[half::2]))
    arrays["projection"] = fit_projection(arrays["rows"], grams, platforms)
    arrays["network"] = fit_network(arrays, [[author for author in half if not author.held_back] for half in halves])
    rng = Random(0)
    peaks = _peaks(replay(Tracker(arrays), platforms_of(halves, rng), rng, takeovers=0))
    arrays["threshold"] = np.quantile(list(peaks.values()), 1 - FALSE_ACCOUNTS)
    return arrays, halves


def _shares(grams: Grams, timelines: list[Timeline]) -> Array:
    """For each slot, the share of young profiles that have it, in the language where that is highest; up to 255."""
    counts: dict[str, Array] = defaultdict(lambda: np.zeros(SLOTS))
    accounts = Counter(timeline.platform[1] for timeline in timelines)
    for timeline in timelines:
        counts[timeline.platform[1]][_grams_of_rows(grams, timeline.rows[:SHARES_POSTS]).buckets % SLOTS] += 1
    shares = [count / max(accounts[lang], SHARES_ACCOUNTS) for lang, count in counts.items()]
    return (255 * np.max(shares, axis=0)).astype(np.uint8)


def _fit_close_weights(tracker: Tracker, groups: list[list[Author]], bundle: Bundle) -> CloseWeights | None:
    """Fitted at the peaks of doubtful timelines whose owners the encoder has not seen."""
    rng, peaks = Random(0), dict[int, Step]()
    for step in replay(tracker, [*platforms_of(groups, rng), *platforms_of(groups, rng)], rng, CLOSE_TAKEOVERS):
        peak = peaks.get(step.timeline)
        if step.author.held_back and step.comparison.logit > (peak.comparison.logit if peak else -DOUBTFUL):
            peaks[step.timeline] = step
    rows = []
    for step in (step for step in peaks.values() if step.comparison.logit < DOUBTFUL):
        cut = step.comparison.change_point
        if (gap := style_gap(bundle.encoder, step.texts[:cut], step.texts[cut : step.number + 1])) is not None:
            rows.append((step.comparison.logit, gap, step.intruded > 0))
    logits, gaps, stolen = np.array(rows).reshape(-1, 3).T
    if min(stolen.sum(), (1 - stolen).sum()) < MIN_CLOSE_PEAKS:
        return None
    fitted = LogisticRegression().fit(np.column_stack([logits, gaps / gaps.std()]), stolen)
    weight = max(0.0, fitted.coef_[0, 1] / gaps.std())
    # The odds of honest accounts are left as they were on average, and so is the rate of false alarms.
    bias = -np.log(np.exp(weight * gaps[stolen == 0]).mean())
    return CloseWeights(round(float(weight), 3), round(float(bias), 3), bundle.encoder_digest)


def _trial(tracker: Tracker, groups: list[list[Author]]) -> Peaks:
    """The seed is fixed, so two models are given the same timelines."""
    rng = Random(0)
    return _peaks(replay(tracker, [*platforms_of(groups, rng)] * TRIAL_ROUNDS, rng, TRIAL_TAKEOVERS))


def _peaks(steps: Iterable[Step]) -> Peaks:
    peaks: Peaks = {}
    for step in steps:
        key = step.timeline, step.intruded > 0
        peaks[key] = max(step.comparison.logit, peaks.get(key, -np.inf))
    return peaks
