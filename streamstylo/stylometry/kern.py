"""Verification as in Kern's poster, "Grammar Checker Features for Author Identification and Author Profiling" (2013).

The poster leaves four things open. They are set here by convention and were not tuned: comparisons are strict,
"about the mean" is within one standard deviation, smoothing adds a half, and close and less close matches are
p-values of 0.5 and 0.05.
"""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from statistics import fmean, pstdev
from typing import NamedTuple

import numpy as np
from scipy.special import kolmogorov

from streamstylo.features.catalog import extract, value_of
from streamstylo.features.counting import Features
from streamstylo.features.layout import sizes
from streamstylo.stylometry.verification import TOO_SHORT, Answer, is_too_short
from streamstylo.text.document import Document

RATIO = 0.35  # the poster's threshold on the share of true meta-features
SMOOTHING = 0.5  # the Jeffreys prior
SAME_P, ABOUT_SAME_P = 0.5, 0.05  # a close match, and the usual level of significance
SPACES = (
    *("line.", "sentence.", "paragraph.", "size.", "document.stop_words"),
    *("richness.", "characters."),
    "suffix.",
    *("slang.", "swear_word.", "smiley."),
    *("tree.depth.", "dependency."),  # only of parsed documents; the poster leaves its parser off by default
)


class MetaFeatures(NamedTuple):
    above_minimum: bool
    below_maximum: bool
    within_both: bool
    about_mean: bool


def verify(known: Sequence[Document], unknown: Document) -> Answer:
    """The score is the share of true meta-features, not a probability."""
    votes = [vote for meta in compare_features(known, unknown).values() for vote in meta]
    for doc in known:
        if doc.errors is not None and unknown.errors is not None:
            p = same_errors_p(*(Counter(error.rule for error in errors) for errors in (doc.errors, unknown.errors)))
            votes += [p >= SAME_P, p >= ABOUT_SAME_P]
    ratio = sum(votes) / len(votes)
    wording = "Similar enough to count as the same author" if ratio > RATIO else "Too unlike to count as one author"
    is_short = is_too_short([doc.text for doc in known], unknown.text)
    return Answer(round(ratio, 4), ratio > RATIO, TOO_SHORT if is_short else wording)


def compare_features(known: Sequence[Document], unknown: Document) -> dict[str, MetaFeatures]:
    vectors = [_features(doc) for doc in (*known, unknown)]
    compared = {}
    for name in sorted({name for vector in vectors for name in vector if name.startswith(SPACES)}):
        *references, value = (value_of(vector, name) for vector in vectors)
        if value is not None and (measured := [each for each in references if each is not None]):
            compared[name] = meta_features(measured, value)
    return compared


def meta_features(references: Sequence[float], value: float) -> MetaFeatures:
    above, below = value > min(references), value < max(references)
    return MetaFeatures(above, below, above and below, abs(value - fmean(references)) <= pstdev(references))


def same_errors_p(first: Counter[str], second: Counter[str]) -> float:
    """The two-sample Kolmogorov-Smirnov p-value of two smoothed error counts, the commonest rule first."""
    both = first + second
    if not both:
        return 1.0
    rules = sorted(both, key=lambda rule: (-both[rule], rule))
    counts = np.array([[side[rule] + SMOOTHING for rule in rules] for side in (first, second)])
    totals = counts.sum(axis=1)
    cumulative = counts.cumsum(axis=1) / totals[:, None]
    distance = np.abs(cumulative[0] - cumulative[1]).max()
    return float(kolmogorov(distance * sqrt(totals.prod() / totals.sum())))


def _features(doc: Document) -> Features:
    return extract(doc) | sizes(doc)
