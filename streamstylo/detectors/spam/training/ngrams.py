"""Fits the n-gram model on labelled spam, against all the honest text there is."""

from typing import NamedTuple

import numpy as np

from streamstylo.detectors.spam.ngram_model import RECIPE, NgramModel
from streamstylo.features.ngrams import Array, Grams, hash_texts
from streamstylo.training.linear import fit_correction, fit_idf, fit_svm, round_to_float16
from streamstylo.training.trials import FALSE_ALARM_COST

COST = 4.0  # the SVM's C, for a labelled post
PASSAGE_COST = 0.1  # relative to a labelled post: passages are many, and nobody checked their labels


class TrainingSet(NamedTuple):
    texts: list[str]
    grams: Grams
    labels: Array
    costs: Array  # 0 leaves a text out


def fit_ngrams(data: TrainingSet, start: NgramModel | None = None, offsets: Array | None = None) -> NgramModel:
    """With `start`, only a correction is fitted. `offsets` are then what the other models add to each text's margin."""
    texts, grams, labels, costs = data
    idf = start.idf if start else fit_idf(grams)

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
    found = model.passages(texts, grams, model.margins(grams))
    mined = [passage.text for n, passage in found.items() if costs[n] and not labels[n]]
    passages = hash_texts(mined, RECIPE)
    grams = Grams(np.r_[grams.buckets, passages.buckets], np.r_[grams.bounds, grams.bounds[-1] + passages.bounds[1:]])
    labels, costs = np.r_[labels, np.zeros(len(mined), bool)], np.r_[costs, np.full(len(mined), PASSAGE_COST)]
    return fit()
