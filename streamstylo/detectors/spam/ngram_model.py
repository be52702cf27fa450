"""How much the letters of a text are those of an advert or a scam."""

import re
from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from streamstylo.features.ngrams import Array, Grams, Recipe, hash_texts, weigh
from streamstylo.features.passages import may_have_passage, strongest_passages

RECIPE = Recipe(chars=5, words=2)
PADDABLE_CHARS = 70  # a shorter text has no room for both an advert and its padding
MIN_PASSAGE = 0.2  # the margin of a text's worst run of words. Few honest texts have a worse one, and most spam does
MIN_PASSAGE_GAIN = 0.2  # a run that is little worse than the whole text says nothing new
SENTENCE_END, SENTENCE_REACH = re.compile(r"[.!?] |[。！？]"), 60  # about ten words
USUAL_CHARS, LENGTH_DISCOUNT = 700, 1.0  # the longer an honest text, the worse its worst passage


class Passage(NamedTuple):
    text: str
    margin: float  # less the discount for a long text


class NgramModel(NamedTuple):
    """Margins are an SVM's: training texts lie about -1 and 1."""

    idf: Array
    weights: Array
    bias: float

    def margins(self, grams: Grams) -> Array:
        return weigh(*grams, self.idf, self.weights) + self.bias

    def passages(self, texts: Sequence[str], grams: Grams, margins: Array) -> dict[int, Passage]:
        """By place in `texts`, the sentences that are much worse than their text, so that padding hides little.

        The worst run of words is widened to whole sentences. Alone it would be a fragment chosen for looking bad.
        """
        least = MIN_PASSAGE - self.bias
        suspects = np.flatnonzero(may_have_passage(*grams, self.idf, self.weights, least)).tolist()
        if not (suspects := [n for n in suspects if len(texts[n]) >= PADDABLE_CHARS]):
            return {}
        runs = strongest_passages([texts[n] for n in suspects], RECIPE, self.idf, self.weights)
        found = {
            n: passage
            for n, (start, end, margin) in zip(suspects, runs.tolist(), strict=True)
            if margin + self.bias > max(MIN_PASSAGE, margins[n] + MIN_PASSAGE_GAIN)
            and (passage := _sentences(texts[n], int(start), int(end))) != texts[n]
        }
        widened = self.margins(hash_texts(list(found.values()), RECIPE)).tolist()
        return {
            n: Passage(passage, margin - LENGTH_DISCOUNT * log(max(1, len(texts[n]) / USUAL_CHARS)))
            for (n, passage), margin in zip(found.items(), widened, strict=True)
        }


def _sentences(text: str, start: int, end: int) -> str:
    """`text[start:end]`, widened on each side to the edge of its sentence, if that is near."""
    edges = [0, *(match.end() for match in SENTENCE_END.finditer(text, max(0, start - SENTENCE_REACH), start + 1))]
    following = SENTENCE_END.search(text, end - 1, end + SENTENCE_REACH)
    low, high = edges[-1], following.end() if following else len(text)
    return text[low if start - low <= SENTENCE_REACH else start : high if high - end <= SENTENCE_REACH else end].strip()
