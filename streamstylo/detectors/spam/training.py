"""Trains the spam model on labelled spam, against all the honest text there is."""

import logging
from random import Random

import numpy as np

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.spam.model import RECIPE, SpamModel
from streamstylo.features.ngrams import BUCKETS, Array, Grams, hash_texts
from streamstylo.training.augmenting import excerpt
from streamstylo.training.corpora import Example, require_both_labels
from streamstylo.training.linear import fit_idf, fit_svm, halved

log = logging.getLogger(__name__)

FALSE_POSTS = 0.003  # of the held-back legitimate posts that were collected beside spam
COST = 3.0
HONEST_COST, PASSAGE_COST = 0.05, 0.1  # relative to a labelled post
OTHER_TEXTS_PER_LANGUAGE = 6_000
MAX_CHARS = 3000
RARE_SHARE = 0.002


def train_spam(labelled: list[Example], honest: list[Example], other: list[Example], bundle: Bundle) -> None:
    """`other` is text from the other tasks: it keeps languages and genres that only spam shows from looking guilty."""
    require_both_labels(labelled, "spam")
    rng = Random(0)
    by_language: dict[str, list[Example]] = {}
    for example in rng.sample(other, len(other)):
        by_language.setdefault(example.lang, []).append(example)
    # Scarce languages are read more than once, in different excerpts.
    other = [example for examples in by_language.values() for example in (examples * 4)[:OTHER_TEXTS_PER_LANGUAGE]]
    texts = [example.text.folded[:MAX_CHARS] for example in labelled + honest]
    texts += [excerpt(example.text.folded, rng.randint(8, 60), rng) for example in other]
    labels = np.array([example.label for example in labelled] + [0] * (len(texts) - len(labelled)), bool)
    costs = np.where(np.arange(len(texts)) < len(labelled), 1, HONEST_COST)
    held_back = np.array([example.held_back for example in labelled + honest + other])
    # Pieces of long posts, so that a long post's label also teaches what its passages mean.
    long = [n for n in range(len(labelled)) if len(texts[n]) > 300 for _ in range(1 if labels[n] else 2)]
    texts += [excerpt(texts[n], 25, rng) for n in long]
    labels, held_back = np.r_[labels, labels[long]], np.r_[held_back, held_back[long]]
    costs = np.r_[costs, np.full(len(long), PASSAGE_COST)]
    grams = hash_texts(texts, RECIPE)

    trial = _fit(texts, grams, labels, costs * ~held_back)
    checked = [example for example in labelled if example.held_back]
    folded, spam = [example.text.folded for example in checked], np.array([bool(e.label) for e in checked])
    margins = trial.judge(folded, hash_texts(folded, RECIPE), [example.text.disguises for example in checked])
    # Never below the middle of the SVM's margin, however few legitimate posts were held back.
    threshold = max(0.2, float(np.quantile(margins[~spam], 1 - FALSE_POSTS)))
    log.info(
        "spam, held back: caught %.3f, false %.4f",
        np.mean(margins[spam] > threshold),
        np.mean(margins[~spam] > threshold),
    )

    model = _fit(texts, grams, labels, costs)
    rare = np.bincount(grams.buckets, minlength=BUCKETS) < max(3, RARE_SHARE * len(texts))
    arrays = {"rarity": model.idf.astype(np.float16), "weights": model.weights.astype(np.float16), "rare": rare}
    sources = sorted({example.source for example in labelled + honest + other})
    bundle.write("spam", arrays, sources, {"bias": model.bias, "bar": threshold})


def _fit(texts: list[str], grams: Grams, labels: Array, costs: Array) -> SpamModel:
    idf = _telling_idf(grams, labels, costs > 0)
    model = SpamModel(idf, *fit_svm(grams, idf, labels, COST * costs))
    # The worst passages of honest posts are what the model will be shown, so it learns them too.
    innocent = [text for text, label, cost in zip(texts, labels, costs, strict=True) if cost and not label]
    for _ in range(2):
        passages = hash_texts([passage for passage, _ in model.passages(innocent, least=0.1).values()], RECIPE)
        count = len(passages.bounds) - 1
        grams = Grams(
            np.r_[grams.buckets, passages.buckets], np.r_[grams.bounds, grams.bounds[-1] + passages.bounds[1:]]
        )
        labels, costs = np.r_[labels, np.zeros(count, bool)], np.r_[costs, np.full(count, PASSAGE_COST)]
        model = SpamModel(idf, *fit_svm(grams, idf, labels, COST * costs))
    return model


def _telling_idf(grams: Grams, labels: Array, used: Array) -> Array:
    """Rarity, raised for n-grams that lean to one class (Wang and Manning, 2012)."""
    spam, ham = (
        np.bincount(grams.buckets[np.repeat(used & (labels == label), np.diff(grams.bounds))], minlength=BUCKETS)
        for label in (True, False)
    )
    leaning = np.abs(np.log((spam + 2) / (ham * spam.sum() / ham.sum() + 2)))
    return halved((leaning + 0.7) * np.sqrt(fit_idf(grams)))
