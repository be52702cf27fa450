"""How much a text reads like spam: by its letters, and where it matters by its meaning too."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from streamstylo.detectors.spam.ngram_model import RECIPE, NgramModel, Passage
from streamstylo.features.ngrams import Grams, hash_texts
from streamstylo.text.cleaning import Cleaned
from streamstylo.text.encoder import Encoder
from streamstylo.text.folding import fold

SPELLED_LINK_CHARS = 40  # as 0.1.0 trained
MOST_HONEST, MOST_SPAM = -4.0, 4.5  # the encoder's logits. Tuning aims no further, so few answers lie far outside


class Calibration(NamedTuple):
    """Turns the models' answers into one logit, which is 0 for the median honest post."""

    bias: float
    letters: float
    encoder: float = 0.0

    def logit(self, margin: Any, meaning: float = 0.0) -> Any:
        """For one margin or an array of them."""
        return self.bias + self.letters * margin + self.encoder * meaning


class WordingModel(NamedTuple):
    letters: NgramModel
    fast: Calibration
    close: Calibration | None  # None for a model of 0.1.0, which knows no encoder and reads the letters of links

    def view(self, text: Cleaned) -> str:
        if self.close or not text.links:
            return text.folded
        links = [f"[link] {fold(link[:SPELLED_LINK_CHARS])[0]}" for link in text.links]
        return " ".join([text.folded, *links]).lstrip()


class Wording(Struct, gc=False):
    """One text, as the n-gram model reads it."""

    folded: str
    logit: float  # of the whole text or its passage, whichever is worse
    margin: float
    grams: Grams
    row: int  # in `grams`, which is the whole batch's
    passage: Passage | None = None


class WordingReader(NamedTuple):
    model: WordingModel
    encoder: Encoder

    def read(self, texts: Sequence[Cleaned]) -> list[Wording]:
        return self.read_folded(list(map(self.model.view, texts)))

    def read_folded(self, folded: Sequence[str]) -> list[Wording]:
        """A text without words reads as an ordinary post."""
        letters, fast = self.model.letters, self.model.fast
        grams = hash_texts(folded, RECIPE)
        margins = letters.margins(grams)
        logits = fast.logit(margins) * (np.diff(grams.bounds) > 0)
        wordings = list(map(Wording, folded, logits.tolist(), margins.tolist(), repeat(grams), range(len(folded))))
        for n, passage in letters.passages(folded, grams, margins).items():
            wordings[n].passage = passage
            wordings[n].logit = max(wordings[n].logit, fast.logit(passage.margin))
        return wordings

    def bounds(self, wording: Wording) -> tuple[float, float]:
        """About the least and the most that the logit can be, whether it is read closely or not."""
        close = self.model.close or self.model.fast
        margin = max(wording.margin, wording.passage.margin) if wording.passage else wording.margin
        logits = wording.logit, close.logit(margin, MOST_HONEST), close.logit(margin, MOST_SPAM)
        return min(logits), max(logits)

    def read_closely(self, wording: Wording) -> float:
        if not (close := self.model.close):
            return wording.logit
        parts = [(wording.folded, wording.margin), *filter(None, [wording.passage])]
        return max(close.logit(margin, self.encoder.read(text)["spam"]) for text, margin in parts)
