"""Fits the linear models of generated and translated text, which read every post."""

from collections.abc import Mapping
from random import Random

import numpy as np

from streamstylo.detectors.machine_text.model import HEADS, MAX_CHARS, RECIPE, MachineTextModel, model_text
from streamstylo.features.ngrams import BUCKETS, COMMON, Array, Recipe, hash_texts
from streamstylo.text.cleaning import clean
from streamstylo.training.augmenting import Names, excerpt, vary_typography
from streamstylo.training.corpora import Example
from streamstylo.training.linear import balance_weights, fit_correction, fit_idf, fit_svm, round_to_float16
from streamstylo.training.trials import FALSE_ALARM_COST

COMMON_WORDS = 250  # in each language: about its function words, which a skeleton keeps
HONEST_POSTS = 60_000  # bounds the time and memory that large timelines take
COST = 0.7  # the SVM's C: low, as what fits one corpus closely carries badly to another
CORRECTION_COST = 3.0  # higher, as a correction has few texts, and they are of the platform that it is for
CHAR_DISCOUNT = 0.55  # the part of its idf that a character n-gram loses
HONEST_COST, OTHER_KIND_COST = 0.3, 0.1  # nobody checked honest posts, and the two kinds of machine text overlap
LONG_WORDS = 60  # longer texts also train as an excerpt of a post's length

Row = tuple[str, Example]  # with its task


def fit_ngrams(tasks: Mapping[str, list[Example]]) -> dict[str, Array]:
    """The part's arrays, from the examples that are not held back. `tasks` has one for each head, and `accounts`."""
    rows, texts = _training_texts(tasks)
    ranks = _word_ranks(texts, [example.lang for _, example in rows])
    grams = hash_texts(texts, RECIPE, ranks)
    # Characters are many and follow a corpus closely; words and skeletons carry better to a new platform.
    of_chars = np.bincount(hash_texts(texts, Recipe(RECIPE.chars, words=0)).buckets, minlength=BUCKETS)
    char_share = of_chars / (1 + np.bincount(grams.buckets, minlength=BUCKETS))
    idf = round_to_float16(fit_idf(grams) ** 0.8 * (1 - CHAR_DISCOUNT * char_share))
    arrays = {"ranks": ranks, "rarity": idf.astype(np.float16)}
    for head in HEADS:
        labels = np.array([task == head and example.label == 1 for task, example in rows])
        if labels.any():
            arrays[head] = fit_svm(grams, idf, labels, COST * _costs(rows, head))[0].astype(np.float16)
    return arrays


def correction(model: MachineTextModel, kind: str, examples: list[Example]) -> Array:
    """What to add to a model's weights so that it fits these examples."""
    grams, idf = model.hash([example.text for example in examples]), model.arrays["rarity"]
    labels = np.array([example.label for example in examples], bool)
    # The calibration holds the SVM's bias. A logit divided by its slope is back on the SVM's scale.
    shipped, margins = model.margins(grams), np.zeros(len(examples))
    for n, example in enumerate(examples):
        calibration = model.languages[kind][example.lang]
        logit = calibration.logit(shipped[kind][n], shipped["older"][n], example.text.words)
        margins[n] = logit / max(1, calibration.fast[1])
    # Where both classes score low, the SVM would raise common n-grams, and with them every honest writer.
    # Centred, it learns only what tells the classes apart.
    margins -= min(0, (margins[labels].mean() + margins[~labels].mean()) / 2)
    return fit_correction(grams, idf, labels, CORRECTION_COST * np.where(labels, 1, FALSE_ALARM_COST), margins)


def _training_texts(tasks: Mapping[str, list[Example]]) -> tuple[list[Row], list[str]]:
    rng = Random(0)
    chosen = {task: [example for example in examples if not example.held_back] for task, examples in tasks.items()}
    chosen["accounts"] = rng.sample(chosen["accounts"], min(len(chosen["accounts"]), HONEST_POSTS))
    names, rows, texts = Names(chosen["translated"] + chosen["accounts"]), [], []
    for task, examples in chosen.items():
        for example in examples:
            varied = vary_typography(names.swap(example.text.authored[:MAX_CHARS], example.lang, rng), rng)
            versions = [model_text(clean(varied))]
            if example.text.words > LONG_WORDS:  # or length would stand in for the source
                versions.append(excerpt(versions[0], rng.randint(15, 45), rng).rstrip(".!? "))
            rows += [(task, example)] * len(versions)
            texts += versions
    return rows, texts


def _word_ranks(texts: list[str], languages: list[str]) -> Array:
    ranks = np.zeros(BUCKETS, np.uint8)
    for lang in sorted(set(languages)):
        own = [text for text, other in zip(texts, languages, strict=True) if other == lang]
        counts = np.bincount(hash_texts(own, Recipe(chars=0, words=1)).buckets, minlength=BUCKETS)
        ranks = np.maximum(ranks, np.minimum(np.log2(counts + 1), COMMON - 1).astype(np.uint8))
        ranks[np.argsort(-counts, kind="stable")[:COMMON_WORDS]] = COMMON
    return ranks


def _costs(rows: list[Row], head: str) -> Array:
    tasks, labels = np.array([task for task, _ in rows]), np.array([example.label for _, example in rows], bool)
    own = tasks == head if head == "translated" else np.isin(tasks, ("generated", "older"))
    costs = balance_weights([(task, example.source, example.label, example.lang) for task, example in rows], 0.4)
    if head == "translated":  # translations come in several near copies, and their originals are few
        costs[own & ~labels] *= np.sqrt((own & labels).sum() / (own & ~labels).sum())
    costs[own & labels & (tasks != head)] = 0  # text by the other generation of models is neither class
    return costs * np.where(own, 1, np.where(labels, OTHER_KIND_COST, HONEST_COST))
