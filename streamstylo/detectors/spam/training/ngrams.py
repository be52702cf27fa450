"""Fits the n-gram model on labelled spam, against all the honest text there is."""

from typing import NamedTuple

import numpy as np

from streamstylo.detectors.spam.ngram_model import RECIPE, NgramModel
from streamstylo.features.ngrams import BUCKETS, Array, Grams, hash_texts
from streamstylo.training.linear import fit_correction, fit_idf, fit_svm, round_to_float16
from streamstylo.training.trials import FALSE_ALARM_COST

COST = 3.0  # the SVM's C, for a labelled post
PASSAGE_COST = 0.1  # relative to a labelled post: passages are many, and nobody checked their labels
MINING_ROUNDS, MIN_MINED_MARGIN = 1, 0.1  # honest passages on the wrong side of the boundary are added to the set


class TrainingSet(NamedTuple):
    texts: list[str]
    grams: Grams
    labels: Array
    costs: Array  # 0 leaves a text out


def fit_ngrams(data: TrainingSet, start: NgramModel | None = None, offsets: Array | None = None) -> NgramModel:
    """With `start`, only a correction is fitted. `offsets` are then what the other models add to each text's margin."""
    texts, grams, labels, costs = data
    idf = start.idf if start else _class_weighted_idf(grams, labels, costs > 0)

    def fit() -> NgramModel:
        if not start:
            return NgramModel(idf, *fit_svm(grams, idf, labels, COST * costs))
        # The threshold stays, so the costs must keep the model quiet.
        weighted, margins = COST * costs * np.where(labels, 1, FALSE_ALARM_COST), start.margins(grams)
        margins[: len(texts)] += 0 if offsets is None else offsets
        correction = fit_correction(grams, idf, labels, weighted, margins)
        return start._replace(weights=round_to_float16(start.weights + correction))

    model = fit()
    # Hard negatives: in use, the model is shown the worst passage of each honest post.
    innocent = [text for text, label, cost in zip(texts, labels, costs, strict=True) if cost and not label]
    for _ in range(MINING_ROUNDS):
        passages = hash_texts([passage for passage, _ in model.passages(innocent, MIN_MINED_MARGIN).values()], RECIPE)
        count = len(passages.bounds) - 1
        grams = Grams(
            np.r_[grams.buckets, passages.buckets], np.r_[grams.bounds, grams.bounds[-1] + passages.bounds[1:]]
        )
        labels, costs = np.r_[labels, np.zeros(count, bool)], np.r_[costs, np.full(count, PASSAGE_COST)]
        model = fit()
    return model


def _class_weighted_idf(grams: Grams, labels: Array, used: Array) -> Array:
    """The idf, raised for n-grams that lean to one class by their log-count ratio (Wang and Manning, 2012)."""
    spam, ham = (
        np.bincount(grams.buckets[np.repeat(used & (labels == label), np.diff(grams.bounds))], minlength=BUCKETS)
        for label in (True, False)
    )
    log_ratio = np.abs(np.log((spam + 2) / (ham * spam.sum() / ham.sum() + 2)))
    # The 0.7 leaves a neutral n-gram some value, which labels may need later.
    return round_to_float16((log_ratio + 0.7) * np.sqrt(fit_idf(grams)))
