"""Trains the spam model on labelled spam, against all the honest text there is."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.spam.model import RECIPE, SpamModel
from streamstylo.features.ngrams import BUCKETS, Array, Grams, hash_texts
from streamstylo.text.cleaning import Cleaned
from streamstylo.training.augmenting import excerpt
from streamstylo.training.corpora import Corpora, Example, require_both_labels
from streamstylo.training.linear import fit_correction, fit_idf, fit_svm, round_to_float16
from streamstylo.training.trials import FALSE_ALARM_COST, Trial

FALSE_POSTS = 0.003  # the share of held-back legitimate posts that the threshold may flag
MIN_THRESHOLD = 0.2  # above the SVM's boundary, however few legitimate posts were held back
COST = 3.0  # the SVM's C, for a labelled post
HONEST_COST, PASSAGE_COST = 0.05, 0.1  # relative to a labelled post: these are many, and nobody checked their labels
OTHER_TEXTS_PER_LANGUAGE = 6_000  # or English would outweigh every other language
MAX_CHARS = 3000  # bounds the memory that one long mail takes
LONG_CHARS, PASSAGE_WORDS = 300, 25  # a post of several sentences also trains as passages of about two
MINING_ROUNDS, MIN_MINED_MARGIN = 2, 0.1  # honest passages on the wrong side of the boundary are added to the set
RARE_SHARE = 0.002  # n-grams in fewer texts than this can tell one campaign from another


class TrainingSet(NamedTuple):
    texts: list[str]
    grams: Grams
    labels: Array
    costs: Array
    held_back: Array


def train_spam(tasks: Corpora, base: Bundle, bundle: Bundle, *, from_scratch: bool) -> list[Trial]:
    """A first fit without the held-back posts is measured, and a second on all posts is written."""
    arrays, part = base.read("spam")
    old, old_threshold = SpamModel(arrays["rarity"], arrays["weights"], part.settings["bias"]), part.settings["bar"]
    require_both_labels(tasks["spam"], "spam")
    labelled = [_judged_part(example, old) for example in tasks["spam"]]
    other = _other_texts(tasks["generated"] + tasks["translated"] + tasks["verification"], rng := Random(0))
    data = _training_set(labelled, tasks["accounts"], other, rng)
    start = None if from_scratch else old

    checked = [example for example in labelled if example.held_back]
    texts, is_spam = [example.text for example in checked], np.array([example.label for example in checked], bool)
    margins = _margins(_fit(data._replace(costs=data.costs * ~data.held_back), start), texts)
    sources, rare, threshold = {e.source for e in labelled + tasks["accounts"] + other}, arrays["rare"], old_threshold
    if from_scratch:
        threshold = max(MIN_THRESHOLD, float(np.quantile(margins[~is_spam], 1 - FALSE_POSTS)))
        rare = np.bincount(data.grams.buckets, minlength=BUCKETS) < max(3, RARE_SHARE * len(data.texts))
    else:
        sources.update(part.sources)

    model = _fit(data, start)
    arrays = {"rarity": model.idf.astype(np.float16), "weights": model.weights.astype(np.float16), "rare": rare}
    bundle.write("spam", arrays, sorted(sources), {"bias": model.bias, "bar": threshold})
    return [Trial("spam", is_spam, _margins(old, texts) - old_threshold, margins - threshold)]


def _margins(model: SpamModel, texts: Sequence[Cleaned]) -> Array:
    folded = [text.folded for text in texts]
    return model.judge(folded, hash_texts(folded, RECIPE), [text.disguises for text in texts])


def _judged_part(example: Example, model: SpamModel) -> Example:
    """A post that quotes spam is spam for its quote, and must not condemn the innocent words around it."""
    if not example.quotes or (example.text.folded and not example.label):
        return example
    parts = [text for text in (example.text, *example.quotes) if text.folded] or [example.text]
    return replace(example, text=parts[_margins(model, parts).argmax()])


def _other_texts(examples: list[Example], rng: Random) -> list[Example]:
    """Texts of the other tasks. They keep languages and genres that only spam shows from looking guilty."""
    by_language: dict[str, list[Example]] = {}
    for example in rng.sample(examples, len(examples)):
        by_language.setdefault(example.lang, []).append(example)
    # Scarce languages are read up to four times, in different excerpts.
    return [example for examples in by_language.values() for example in (examples * 4)[:OTHER_TEXTS_PER_LANGUAGE]]


def _training_set(labelled: list[Example], honest: list[Example], other: list[Example], rng: Random) -> TrainingSet:
    texts = [example.text.folded[:MAX_CHARS] for example in labelled + honest]
    texts += [excerpt(example.text.folded, rng.randint(8, 60), rng) for example in other]
    labels = np.array([example.label for example in labelled] + [0] * (len(texts) - len(labelled)), bool)
    costs = np.where(np.arange(len(texts)) < len(labelled), 1, HONEST_COST)
    held_back = np.array([example.held_back for example in labelled + honest + other])
    # Pieces of long posts, so that a long post's label also teaches what its passages mean.
    long = [n for n in range(len(labelled)) if len(texts[n]) > LONG_CHARS for _ in range(1 if labels[n] else 2)]
    texts += [excerpt(texts[n], PASSAGE_WORDS, rng) for n in long]
    labels, held_back = np.r_[labels, labels[long]], np.r_[held_back, held_back[long]]
    costs = np.r_[costs, np.full(len(long), PASSAGE_COST)]
    return TrainingSet(texts, hash_texts(texts, RECIPE), labels, costs, held_back)


def _fit(data: TrainingSet, start: SpamModel | None) -> SpamModel:
    texts, grams, labels, costs, _ = data
    idf = start.idf if start else _class_weighted_idf(grams, labels, costs > 0)

    def fit() -> SpamModel:
        if not start:
            return SpamModel(idf, *fit_svm(grams, idf, labels, COST * costs))
        # The threshold stays, so the costs must keep the model quiet.
        weighted = COST * costs * np.where(labels, 1, FALSE_ALARM_COST)
        correction = fit_correction(grams, idf, labels, weighted, start.margins(grams))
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
