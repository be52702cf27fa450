"""Fits the heads on the embeddings, and joins them with the n-gram model into one logit."""

import warnings
from random import Random

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from streamstylo.detectors.spam.meaning import Head
from streamstylo.detectors.spam.ngram_model import NgramModel
from streamstylo.detectors.spam.training.ngrams import TrainingSet, fit_ngrams
from streamstylo.detectors.spam.training.texts import sample_each
from streamstylo.detectors.spam.wording import Calibration, Embedders, WordingModel, WordingReader
from streamstylo.features.ngrams import Array
from streamstylo.training.corpora import Example
from streamstylo.training.linear import balance_weights
from streamstylo.training.trials import FALSE_ALARM_COST

UNITS, LEARNING_RATE, L2 = 96, 2e-3, 0.1  # chosen on held-back posts
DRAWS, MAX_EPOCHS = 600_000, 15  # more passes would learn the sources by heart
INPUT_SIZE, VARIANCE_FLOOR = 0.4, 0.01  # what the network's first weights suit; and no axis of pure noise is blown up
CLOSELY_READ = 750  # texts of each source and label; the encoder takes some milliseconds for each
CALIBRATION_TEXTS = 300  # of each source and label, among the held-back ones
PADDED_ONE_IN, FILLER_CHARS = 20, 300
UNCALIBRATED = Calibration(0, 0, 0, 0, 0)


def fit_fast_models(data: TrainingSet, embeddings: Array) -> tuple[NgramModel, Head]:
    used = data.costs > 0
    return fit_ngrams(data), _fit_head(embeddings[used], data.labels[used], data.costs[used])


def fit_wording(data: TrainingSet, embeddings: Array, examples: list[Example], embedders: Embedders) -> WordingModel:
    """`data` leaves the held-back texts out. Those of `examples`, the labelled and honest posts, then calibrate."""
    rng, examples = Random(0), [example for example in examples if example.text.folded]
    fitted = sample_each([e for e in examples if not e.held_back], _source_and_label, CLOSELY_READ, rng)
    vectors = np.array([embedders.closely(example.text.folded) for example in fitted])
    head = _fit_head(vectors, np.array([example.label for example in fitted]), np.ones(len(fitted)))
    model = WordingModel(*fit_fast_models(data, embeddings), head, UNCALIBRATED, UNCALIBRATED)

    checked = sample_each([e for e in examples if e.held_back], _source_and_label, CALIBRATION_TEXTS, rng)
    reader, labels = WordingReader(model, embedders), np.array([example.label for example in checked], bool)
    texts = [example.text.folded for example in checked]
    # Few corpora have padded spam, and without some a bad passage would seem to be a sign of honesty.
    filler = [text for text, label in zip(texts, labels, strict=True) if not label and len(text) < FILLER_CHARS] or [""]
    for n in np.flatnonzero(labels)[::PADDED_ONE_IN]:
        texts[n] = " ".join([*rng.choices(filler, k=4), texts[n]])
    wordings = reader.read(texts)
    answers = np.array([(*wording.answers, reader.encoder_logit(wording)) for wording in wordings])
    weights = balance_weights(labels.tolist(), 1) * np.where(labels, 1, FALSE_ALARM_COST)
    fast, close = (LogisticRegression().fit(answers[:, :count], labels, weights) for count in (-1, None))
    median = np.median(fast.decision_function(answers[~labels, :-1]))
    fast, close = (
        Calibration(*np.r_[fit.intercept_ - median, fit.coef_[0]].round(4).tolist()) for fit in (fast, close)
    )
    return model._replace(fast=fast, close=close)


def _source_and_label(example: Example) -> tuple[str, int]:
    return example.source, example.label


def _fit_head(embeddings: Array, labels: Array, weights: Array) -> Head:
    """On whitened embeddings. Tuning puts most of their variance on one axis, which would drown the others."""
    mean, (variances, axes) = embeddings.mean(axis=0), np.linalg.eigh(np.cov(embeddings.T, dtype=np.float32))
    whitening = INPUT_SIZE * axes / np.sqrt(variances.clip(0) + VARIANCE_FLOOR * variances.mean())
    epochs = min(MAX_EPOCHS, max(1, DRAWS // len(labels)))
    network = MLPClassifier((UNITS,), alpha=L2, learning_rate_init=LEARNING_RATE, max_iter=epochs, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((embeddings - mean) @ whitening, labels, weights / weights.mean())
    hidden = whitening @ network.coefs_[0]
    arrays = hidden.T, network.intercepts_[0] - mean @ hidden, network.coefs_[1][:, 0]
    return Head(*(np.ascontiguousarray(array, np.float32) for array in arrays))
