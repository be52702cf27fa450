"""The shipped model of generated and translated text: a post's logit, and the pool of an account's logits."""

from collections.abc import Sequence
from math import log

import msgspec
from msgspec import Struct, field

from streamstylo.detectors.base import PostContext
from streamstylo.detectors.bundle import Bundle
from streamstylo.features.ngrams import Grams, Recipe, hash_texts, side_by_side, weigh
from streamstylo.text.cleaning import Cleaned

RECIPE = Recipe(chars=4, words=2, skeleton=4)
MAX_CHARS = 1500  # a few hundred words show the style, and more only take time
MIN_WORDS = 5  # a shorter post has too few n-grams to judge
MIN_POOLED_WORDS = 20  # an account is not judged on less than a sentence or two
FULL_WEIGHT_WORDS = 12  # about a sentence; a shorter post counts in proportion
KEPT_PER_POST = 0.92  # a memory of about 12 posts, so evidence cannot pile up against a steady honest writer
MIN_LOGIT, MAX_LOGIT = -5.0, 10.0  # no single post may decide an account's mean for long
FAST_TERMS, CLOSE_TERMS = 3, 7  # the weights of `post_logit`, without and with the encoder
PRIOR_WEIGHT = 1.5  # in posts, of a logit of 0: one odd post must not flag an account
LONG_WORDS = 150  # a margin grows surer with the text's length, up to about here
MAX_ENCODED_LENGTH = 0.7  # the log length of 60 words, which is about as far as the encoder reads
LOG_LENGTHS = [log(max(1, words) / 30) for words in range(LONG_WORDS + 1)]  # 0 for a middling post
KINDS = {"generated": "machine-generated text", "translated": "machine translation"}


class Calibration(Struct):
    """For one language: the weights of `post_logit`, and the threshold for an account's mean.

    `fast` is by n-grams alone, and `close` with the encoder.
    """

    fast: list[float]
    fast_threshold: float = field(name="fast_bar")
    close: list[float] = []
    close_threshold: float = field(name="close_bar", default=0.0)


class Pool(Struct, array_like=True, gc=False):
    """An account's recent logits as a fading, weighted sum."""

    total: float = 0.0
    weight: float = 0.0
    posts: float = 0.0
    words: float = 0.0
    encoded: bool = False  # whether the encoder has read one of the posts
    lead: float = 0.0  # how much better this kind of machine text fits than the other

    def plus(self, logit: float, words: int, encoded: bool, lead: float = 0.0) -> "Pool":
        weight = words / FULL_WEIGHT_WORDS if words < FULL_WEIGHT_WORDS else 1.0
        kept = KEPT_PER_POST**weight
        logit = MIN_LOGIT if logit < MIN_LOGIT else MAX_LOGIT if logit > MAX_LOGIT else logit
        return Pool(
            self.total * kept + weight * logit,
            self.weight * kept + weight,
            self.posts * kept + 1.0,
            self.words * kept + words,
            encoded,
            self.lead * kept + weight * lead,
        )

    def mean(self) -> float:
        """Drawn towards 0 while there is little evidence."""
        return self.total / (self.weight + PRIOR_WEIGHT)


def post_logit(weights: Sequence[float], margin: float, words: int, encoded: dict[str, float] | None = None) -> float:
    """Linear in the weights: FAST_TERMS of them, or CLOSE_TERMS with the encoder's answers."""
    length = LOG_LENGTHS[words if words < LONG_WORDS else LONG_WORDS]
    logit = weights[0] + margin * (weights[1] + weights[2] * length)
    if encoded:
        # Both of the encoder's answers count, since each kind of machine text is most often mistaken for the other.
        length = min(length, MAX_ENCODED_LENGTH)
        logit += encoded["generated"] * (weights[3] + weights[4] * length)
        logit += encoded["translated"] * (weights[5] + weights[6] * length)
    return logit


def model_text(text: Cleaned) -> str:
    return text.prose[:MAX_CHARS].rstrip(".!? ") if text.words >= MIN_WORDS else ""


class MachineTextModel:
    """The shipped arrays, and one hashing of each batch, that both detectors share."""

    def __init__(self, bundle: Bundle) -> None:
        self.arrays, self.part = bundle.read("prose")
        names = ["rarity", *KINDS]
        self.arrays.update(zip(names, side_by_side(*(self.arrays[name] for name in names)), strict=True))
        self._batch: Sequence[PostContext] = ()
        self._measured = self.hash([]), dict[str, list[float]]()
        self.languages = {kind: msgspec.convert(self.part.settings[kind], dict[str, Calibration]) for kind in KINDS}

    def hash(self, texts: Sequence[Cleaned]) -> Grams:
        return hash_texts([model_text(text) for text in texts], RECIPE, self.arrays["ranks"])

    def measure(self, readings: Sequence[PostContext]) -> tuple[Grams, dict[str, list[float]]]:
        """The batch's n-grams, and its margins for each kind."""
        if readings is not self._batch:
            grams, idf = self.hash([reading.text for reading in readings]), self.arrays["rarity"]
            margins = {kind: weigh(*grams, idf, self.arrays[kind]).tolist() for kind in KINDS}
            self._batch, self._measured = readings, (grams, margins)
        return self._measured
