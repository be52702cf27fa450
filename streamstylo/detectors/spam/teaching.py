"""Turns moderators' labels into lessons for the River layer."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from streamstylo.detectors.spam.behaviour import is_distinctive
from streamstylo.detectors.spam.labels import SpamLesson, place_digests, text_digest
from streamstylo.detectors.spam.scoring import LOGIT_PER_MARGIN, Measure, Scorer, named_features
from streamstylo.detectors.spam.signals import DOUBTFUL_WORDING, SignalWeights, wording_value
from streamstylo.results import Label
from streamstylo.text.cleaning import clean

# Spam with one of these signals is not spam for its own words, which may be anyone's.
NOT_THE_WORDS = frozenset({"wording.name", "link.name", "copies"})


class HashedText(Struct, array_like=True):
    """All that a label needs of a text. The buckets are sorted, since their order would give the text away."""

    logit: float
    buckets: np.ndarray
    digest: int
    is_distinctive: bool
    places: list[int]


def hash_labels(labels: Sequence[Label], scorer: Scorer) -> list[HashedText]:
    hashed = []
    for label, own in zip(labels, scorer.measure([clean(label.text, label.links) for label in labels]), strict=True):
        judged = _judged_part(label, own, scorer) if label.quoted or own.text.quoted else own
        wording, links = judged.wording, scorer.links_of(judged.text)
        places = place_digests(links + (scorer.links_of(own.text) if judged is not own else []))
        buckets, distinctive = np.sort(wording.grams.row(wording.row)), is_distinctive(judged.text.folded)
        hashed.append(HashedText(wording.logit, buckets, text_digest(judged.text.folded, links), distinctive, places))
    return hashed


def lesson_of(label: Label, text: HashedText, weights: SignalWeights, *, same_model: bool) -> SpamLesson | None:
    if not (len(text.buckets) or text.places or label.signals):
        return None
    # Another model's wording is on another scale. Its other signals mean the same.
    signals = {name: value for name, value in label.signals.items() if same_model or not name.startswith("wording")}
    signals.setdefault("wording", wording_value(text.logit))
    is_borrowed = label.flagged and not NOT_THE_WORDS.isdisjoint(signals)
    # A spammer's "thanks" must not condemn everyone else's.
    about_words = not label.label or (text.is_distinctive and not is_borrowed)
    decides_copies = text.places or (about_words and len(text.buckets))
    return SpamLesson(
        bool(label.label),
        weights.logit(signals) / LOGIT_PER_MARGIN,
        text.buckets if about_words else text.buckets[:0],
        named_features(signals, label.features),
        text.digest if decides_copies else None,
        text.places,
    )


def _judged_part(label: Label, own: Measure, scorer: Scorer) -> Measure:
    """The post or one of its quotations. Where spam lay in a quotation, the words around it are innocent."""
    outside, inside = scorer.measure([clean(label.quoted), clean(own.text.quoted)])
    worst = max(own, outside, inside, key=lambda part: part.wording.logit)
    if worst.wording.logit > DOUBTFUL_WORDING:
        return worst
    # The model sees spam in none. Guess the longer of the post and what it shares, and never a post that it replies to.
    if label.quoted:
        return max(outside, own, key=lambda part: len(part.text.folded))
    return own if own.text.folded or own.text.links else inside
