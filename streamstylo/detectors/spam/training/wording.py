"""Joins the n-gram model and the encoder into one logit."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from streamstylo.detectors.spam.ngram_model import RECIPE, NgramModel
from streamstylo.detectors.spam.wording import Calibration, WordingModel
from streamstylo.features.ngrams import hash_texts
from streamstylo.text.encoder import Encoder
from streamstylo.training.corpora import Example
from streamstylo.training.linear import balance_weights

BALANCE = 0.5  # gives small sources more say, but not the same as large ones
# Beside all spam at 1. So heavy that a regression's own boundary falls near the threshold.
LEGITIMATE_SHARE, TIMELINES_SHARE = 8.0, 40.0
READ_TIMELINE_POSTS = 8000  # the most doubtful ones. The rest are far from the threshold, and the encoder is slow


def example_weights(labelled: list[Example], timeline_posts: int) -> list[float]:
    """For these examples, and then for the honest timelines' posts."""
    weights, labels = np.zeros(len(labelled)), np.array([example.label for example in labelled])
    for label, share in ((1, 1.0), (0, LEGITIMATE_SHARE)):
        sources = [example.source for example in labelled if example.label == label]
        weights[labels == label] = balance_weights(sources, BALANCE) * share / len(sources)
    return weights.tolist() + [TIMELINES_SHARE / max(1, timeline_posts)] * timeline_posts


def calibrate(letters: NgramModel, encoder: Encoder, labelled: list[Example], honest: list[Example]) -> WordingModel:
    """The examples are held back from both models."""
    labelled, honest = ([example for example in group if example.text.folded] for group in (labelled, honest))
    texts = [example.text.folded for example in labelled + honest]
    labels = np.array([example.label for example in labelled + honest], bool)
    weights = np.array(example_weights(labelled, len(honest))) * len(labelled)
    margins = letters.margins(hash_texts(texts, RECIPE))[:, None]
    fast = LogisticRegression().fit(margins, labels, weights)

    doubtful = len(labelled) + np.argsort(-margins[len(labelled) :, 0])[:READ_TIMELINE_POSTS]
    read = np.r_[np.arange(len(labelled)), doubtful]
    meanings = [encoder.read(texts[n])["spam"] for n in read]
    close = LogisticRegression().fit(np.column_stack([margins[read], meanings]), labels[read], weights[read])

    median = np.median(fast.decision_function(margins[~labels]))
    fits = (Calibration(*np.r_[fit.intercept_ - median, fit.coef_[0]].round(4).tolist()) for fit in (fast, close))
    return WordingModel(letters, *fits)
