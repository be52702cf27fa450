"""Fits one language's calibration: from margins to a post's logit, and the threshold for an account's mean."""

from collections import defaultdict

import numpy as np
from sklearn.linear_model import LogisticRegression

from streamstylo.detectors.machine_text.english_encoder import Encoder
from streamstylo.detectors.machine_text.model import (
    CLOSE_TERMS,
    FAST_TERMS,
    MIN_POOLED_WORDS,
    Calibration,
    Pool,
    post_logit,
)
from streamstylo.features.ngrams import Array
from streamstylo.training.corpora import Example
from streamstylo.training.linear import balance_weights

FALSE_ACCOUNTS = 0.008  # the share of honest accounts, real or put together from human texts, that may be flagged
MIN_THRESHOLD = 0.5  # an account must lean to the machine's side, however few honest ones were held back
UNCHECKED_MARGIN = 1.0  # added to the threshold of a language that has no honest timelines to check it on
ENCODED_POSTS = 2_500  # of each class: plenty for seven weights, and the encoder takes milliseconds a post
SYNTHETIC_POSTS, SHUFFLES = 10, 8  # human texts make accounts of ten posts, in several orders for a steadier quantile
TIMELINE_POSTS = 80  # the span over which the share of false accounts is stated
HUMAN, MACHINE, TRAFFIC = range(3)


def calibrate(labelled: list[Example], traffic: list[Example], margins: Array, encoder: Encoder | None) -> Calibration:
    """`traffic` is honest accounts' posts, in order. `margins` are those of `labelled + traffic`."""
    examples = labelled + traffic
    labels = np.array([example.label for example in examples])
    kinds = np.where(np.arange(len(examples)) < len(labelled), labels, TRAFFIC)
    values = np.array([_terms(margin, e.text.words) for margin, e in zip(margins.tolist(), examples, strict=True)])
    fast = _fit_logit(values, kinds)
    logits = values @ fast
    calibration = Calibration(fast.round(4).tolist(), _threshold(examples, kinds, logits))
    if encoder:
        rng = np.random.default_rng(0)
        drawn = np.concatenate([rng.permutation(np.flatnonzero(kinds == kind))[:ENCODED_POSTS] for kind in range(3)])
        # The posts that could set the threshold are encoded too, as they would be in the stream.
        encoded = np.union1d(drawn, np.flatnonzero((logits > -1) & (labels == 0)))
        values = np.array(
            [_terms(margins.item(n), examples[n].text.words, encoder.read(examples[n].text.prose)) for n in encoded]
        )
        close = _fit_logit(values[np.searchsorted(encoded, drawn)], kinds[drawn])
        logits[encoded] = values @ close
        calibration.close, calibration.close_threshold = close.round(4).tolist(), _threshold(examples, kinds, logits)
    return calibration


def _terms(margin: float, words: int, encoded: dict[str, float] | None = None) -> list[float]:
    """What `post_logit` multiplies each weight by."""
    return [
        post_logit(unit, margin, words, encoded) for unit in np.eye(CLOSE_TERMS if encoded else FAST_TERMS).tolist()
    ]


def _fit_logit(values: Array, kinds: Array) -> Array:
    """Log-odds as if half of all posts were the machine's, and honest traffic a quarter of the rest."""
    weights = np.array([0.75, 1, 0.25])[kinds] * balance_weights(kinds.tolist(), 1)
    return LogisticRegression(fit_intercept=False).fit(values, kinds == MACHINE, weights).coef_[0]


def _threshold(examples: list[Example], kinds: Array, logits: Array) -> float:
    """The account mean that few real honest timelines, and few runs of one source's human texts, ever reach."""
    timelines: dict[tuple[int, str, int], list[int]] = defaultdict(list)
    rng = np.random.default_rng(0)
    for n in np.flatnonzero(kinds == TRAFFIC).tolist():
        timelines[TRAFFIC, examples[n].account, 0].append(n)
    seen: dict[str, int] = defaultdict(int)
    for n in np.concatenate([rng.permutation(np.flatnonzero(kinds == HUMAN)) for _ in range(SHUFFLES)]):
        timelines[HUMAN, examples[n].source, seen[examples[n].source] // SYNTHETIC_POSTS].append(n)
        seen[examples[n].source] += 1
    peaks = defaultdict(list)
    for (kind, *_), rows in timelines.items():
        pool, peak = Pool(), -10.0
        for n in rows[:TIMELINE_POSTS]:
            pool = pool.plus(logits[n], examples[n].text.words, False)
            peak = max(peak, pool.mean()) if pool.words >= MIN_POOLED_WORDS else peak
        peaks[kind].append(peak)
    thresholds = [float(np.quantile(values, 1 - FALSE_ACCOUNTS)) for values in peaks.values()]
    return round(max(MIN_THRESHOLD, *thresholds) + (0 if TRAFFIC in peaks else UNCHECKED_MARGIN), 3)
