"""The shipped model of generated and translated text, which gives each post a logit for each kind."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from math import exp, log, log1p
from statistics import fmean

import msgspec
import numpy as np
from msgspec import Struct, field

from streamstylo.detectors.base import PostContext
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.machine_text.english_encoder import EnglishEncoder
from streamstylo.features.ngrams import Grams, Recipe, hash_texts, side_by_side, weigh_by_each
from streamstylo.text.cleaning import Cleaned
from streamstylo.text.document import pieces
from streamstylo.text.encoder import END_MARKS

PART, VERSION = "prose", 2
FIRST_SHIPPED = "55bdf0605fe4557f"  # the digest of version 1 as shipped, which `train` copied into users' bundles
KINDS = {"generated": "machine-generated text", "translated": "machine translation"}
HEADS = (*KINDS, "older")  # text by older generators has weights of its own, and counts as generated
RECIPE = Recipe(chars=4, words=2, skeleton=4)
MAX_CHARS = 1500  # a few hundred words show the style, and more only take time
MIN_WORDS = 5  # a shorter post has too few n-grams to judge
# Distinct n-grams. Under one text in a thousand has fewer a character, and a sentence has about this many a word.
MIN_GRAMS_PER_CHAR, GRAMS_PER_WORD = 1.5, 20
FAST_TERMS, CLOSE_TERMS = 3, 7  # the weights of `weighted_logit`, without and with the encoder
LONG_WORDS = 150  # a margin grows surer with the text's length, up to about here
MAX_ENCODED_LENGTH = 0.7  # the log length of 60 words, beyond which the encoder grows no surer
LOG_LENGTHS = [log(max(1, words) / 30) for words in range(LONG_WORDS + 1)]  # 0 for a middling post
PASSAGE_CHARS, MIN_PASSAGE_CHARS = 270, 60  # what the encoder reads at once, and the least that is worth a reading
MAX_PASSAGES = 3  # of a long post. Each takes some milliseconds
HUMAN_PASSAGE = -2.0  # when every head is below this logit, the rest of a post is not read

Encoded = dict[str, float]  # the encoder's logits, by head


class Calibration(Struct, omit_defaults=True):
    """For one kind and language: the weights of `weighted_logit`, and the thresholds.

    `fast` is by n-grams alone, and `close` with the encoder.
    """

    fast: list[float]
    fast_threshold: float = field(name="fast_bar", default=0.0)  # for an account's mean
    close: list[float] = []
    close_threshold: float = field(name="close_bar", default=0.0)
    older_fast: list[float] = []
    older_close: list[float] = []
    prior: float = 0.0  # the mean of an account without posts
    max_weight: float = 1.0  # of a long post in that mean
    post_threshold: float | None = None  # for one long post that the encoder has read
    max_lowering: float = 0.0  # of an account's threshold, on a platform whose honest accounts score low

    def logit(self, margin: float, older_margin: float, words: int, encoded: Encoded | None = None) -> float:
        logit = weighted_logit(self.close if encoded else self.fast, margin, words, encoded)
        if not self.older_fast:
            return logit
        older = weighted_logit(self.older_close if encoded else self.older_fast, older_margin, words, encoded, "older")
        return (logit if logit > older else older) + log1p(exp(-abs(logit - older)))  # the odds of the two add up


def weighted_logit(
    weights: Sequence[float], margin: float, words: int, encoded: Encoded | None = None, head: str = "generated"
) -> float:
    """Linear in the weights: FAST_TERMS of them, or CLOSE_TERMS with the encoder's answers."""
    length = LOG_LENGTHS[words if words < LONG_WORDS else LONG_WORDS]
    logit = weights[0] + margin * (weights[1] + weights[2] * length)
    if encoded:
        # Both kinds' heads count, since each kind of machine text is most often mistaken for the other.
        length = min(length, MAX_ENCODED_LENGTH)
        logit += encoded[head] * (weights[3] + weights[4] * length)
        logit += encoded["translated"] * (weights[5] + weights[6] * length)
    return logit


def heads_of(kind: str) -> tuple[str, ...]:
    return (kind, "older") if kind == "generated" else (kind,)


def model_text(text: Cleaned) -> str:
    return text.prose[:MAX_CHARS].rstrip(".!? ") if text.words >= MIN_WORDS else ""


def word_counts(texts: Sequence[Cleaned], grams: Grams) -> list[int]:
    """The model reads each n-gram once, so a text that repeats itself counts as about the words that it repeats."""
    return [
        text.words
        if count >= MIN_GRAMS_PER_CHAR * min(len(text.prose), MAX_CHARS)
        else min(text.words, count // GRAMS_PER_WORD)
        for text, count in zip(texts, np.diff(grams.bounds).tolist(), strict=True)
    ]


class MachineTextModel:
    """A bundle's arrays, and one hashing of each batch, that both detectors share."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.arrays, self.part = bundle.read(PART)
        if self.part.digest == FIRST_SHIPPED:  # its user never trained it, so today's takes its place
            self.arrays, self.part = Bundle.open().read(PART)
        self.is_current = self.part.settings.get("version") == VERSION
        self.heads = [head for head in HEADS if head in self.arrays]
        names = ["rarity", *self.heads]
        self._tables = side_by_side(*(self.arrays[name] for name in names))
        self.arrays.update(zip(names, self._tables, strict=True))
        self.languages = {kind: msgspec.convert(self.part.settings[kind], dict[str, Calibration]) for kind in KINDS}
        self._batch: list[Cleaned] = []
        self._measured = self.hash([]), dict[str, list[float]](), list[int]()

    def hash(self, texts: Sequence[Cleaned]) -> Grams:
        return hash_texts([model_text(text) for text in texts], RECIPE, self.arrays["ranks"])

    def margins(self, grams: Grams) -> dict[str, list[float]]:
        """By head. A part that has no weights for older generators gives them 0."""
        margins = weigh_by_each(*grams, self._tables[0], self._tables[1:]).tolist()
        return {"older": [0.0] * (len(grams.bounds) - 1)} | dict(zip(self.heads, margins, strict=True))

    def measure(self, readings: Sequence[PostContext]) -> tuple[Grams, dict[str, list[float]], list[int]]:
        """The n-grams, their margins and the counts of words."""
        texts = [reading.text for reading in readings]  # a reading would keep all of its step's rows in memory
        if texts != self._batch:
            grams = self.hash(texts)
            self._batch, self._measured = texts, (grams, self.margins(grams), word_counts(texts, grams))
        return self._measured

    def read_closely(self, text: Cleaned) -> Encoded:
        """The mean of the encoder's logits over the first passages."""
        if not self.is_current:
            return self._english_encoder.read(text.prose)
        answers: list[Encoded] = []
        for _, passage in islice(pieces(text.prose, PASSAGE_CHARS), MAX_PASSAGES):
            if answers and len(passage) < MIN_PASSAGE_CHARS:
                break
            answers.append(self.read_passage(passage))
            means = {head: fmean(answer[head] for answer in answers) for head in HEADS}
            if max(means.values()) < HUMAN_PASSAGE:
                break
        return means

    def read_passage(self, passage: str) -> Encoded:
        return self.bundle.encoder.read(passage.rstrip(END_MARKS))

    @cached_property
    def _english_encoder(self) -> EnglishEncoder:
        return EnglishEncoder(self.bundle.folder)
