"""Chooses the texts that the wording models are fitted on."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from random import Random

import numpy as np

from streamstylo.detectors.spam.ngram_model import RECIPE
from streamstylo.detectors.spam.training.ngrams import PASSAGE_COST, TrainingSet
from streamstylo.features.ngrams import Array, hash_texts
from streamstylo.training.augmenting import excerpt
from streamstylo.training.corpora import Corpora, Example
from streamstylo.training.linear import balance_weights

HONEST_COST = 0.15  # relative to a labelled post: these are many, and nobody checked their labels
BALANCE = 0.4  # gives small sources more say, but not the same as large ones
POSTS_PER_PLATFORM, OTHER_TEXTS_PER_LANGUAGE = 50_000, 4_000  # or English would outweigh every other language
PROSE_TEXTS = 800  # of each source and label
MAX_CHARS = 3000  # bounds the memory that one long mail takes
LONG_CHARS, PASSAGE_WORDS = 300, 25  # a post of several sentences also trains as passages of about two


def sample_each(examples: list[Example], key: Callable[[Example], Hashable], most: int, rng: Random) -> list[Example]:
    groups: dict[Hashable, list[Example]] = defaultdict(list)
    for example in examples:
        groups[key(example)].append(example)
    return [example for group in groups.values() for example in rng.sample(group, min(most, len(group)))]


def training_set(labelled: list[Example], tasks: Corpora) -> tuple[TrainingSet, Array, set[str]]:
    """The set, which of its texts are held back, and their sources. The labelled posts come first."""
    rng = Random(0)
    honest = sample_each(tasks["accounts"], lambda example: example.source, POSTS_PER_PLATFORM, rng)
    # Texts of the other tasks keep languages and genres that only spam shows from looking guilty.
    other = tasks["generated"] + tasks["translated"] + tasks["verification"]
    other = sample_each(other, lambda example: example.lang, OTHER_TEXTS_PER_LANGUAGE, rng)
    texts = [example.text.folded[:MAX_CHARS] for example in labelled + honest]
    texts += [excerpt(example.text.folded, rng.randint(8, 60), rng)[:LONG_CHARS] for example in other]
    # Timelines are mostly chat, so without these any long or polished post would look like an advert.
    prose = sample_each(tasks["generated"], lambda example: (example.source, example.label), PROSE_TEXTS, rng)
    texts += [example.text.folded[:MAX_CHARS] for example in prose]
    other += prose
    labels = np.array([example.label for example in labelled] + [0] * (len(texts) - len(labelled)), bool)
    costs = balance_weights([(example.source, example.label) for example in labelled], BALANCE)
    costs = np.r_[costs, np.full(len(texts) - len(labelled), HONEST_COST)]
    held_back = np.array([example.held_back for example in labelled + honest + other])
    # Pieces of long posts, so that a long post's label also teaches what its passages mean.
    long = [n for n in range(len(labelled)) if len(texts[n]) > LONG_CHARS for _ in range(1 if labels[n] else 2)]
    texts += [excerpt(texts[n], PASSAGE_WORDS, rng) for n in long]
    labels, costs = np.r_[labels, labels[long]], np.r_[costs, np.full(len(long), PASSAGE_COST)]
    costs *= np.array([bool(text) for text in texts])  # a bare link has no wording to learn
    sources = {example.source for example in labelled + honest + other}
    return TrainingSet(texts, hash_texts(texts, RECIPE), labels, costs), np.r_[held_back, held_back[long]], sources
