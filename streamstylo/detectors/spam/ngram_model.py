"""How much the letters of a text are those of an advert or a scam."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from streamstylo.features.ngrams import Array, Grams, Recipe, weigh
from streamstylo.features.passages import may_have_passage, strongest_passages

RECIPE = Recipe(chars=5, words=2)
PADDABLE_CHARS = 70  # a shorter text has no room for both an advert and its padding
MIN_PASSAGE = 0.1  # a passage that is merely doubtful says less than the whole text
MIN_PASSAGE_GAIN = 0.5  # and so does one that is little worse than the whole
GUESS_SLACK = 0.2  # the first guess at a passage can be this far below the best one


def passage_discount(chars: int) -> float:
    """Honest texts have their worst passage too, and long ones a worse one."""
    return 0.27 + 0.3 * log(max(1, chars / 800))


class NgramModel(NamedTuple):
    """Margins are an SVM's: training texts lie about -1 and 1."""

    idf: Array
    weights: Array
    bias: float

    def margins(self, grams: Grams) -> Array:
        return weigh(*grams, self.idf, self.weights) + self.bias

    def passages(self, texts: Sequence[str], least: float) -> dict[int, tuple[str, float]]:
        """By place in `texts`, the most spam-like passage of each and its margin, where that is above `least`."""
        long = [n for n, text in enumerate(texts) if len(text) >= PADDABLE_CHARS]
        if not long:
            return {}
        floor = least - self.bias - GUESS_SLACK
        found = strongest_passages([texts[n] for n in long], RECIPE, self.idf, self.weights, floor)
        return {
            n: (texts[n][int(start) : int(end)].strip(), margin + self.bias)
            for n, (start, end, margin) in zip(long, found.tolist(), strict=True)
            if margin + self.bias > least
        }

    def judge(self, texts: Sequence[str], grams: Grams) -> tuple[Array, list[str]]:
        """Each text's margin and the text itself, or those of its worst passage, so that padding hides less."""
        margins, judged = self.margins(grams), list(texts)
        least = MIN_PASSAGE + passage_discount(0)
        suspects = np.flatnonzero(may_have_passage(*grams, self.idf, self.weights, least - self.bias)).tolist()
        for place, (passage, margin) in self.passages([texts[n] for n in suspects], least).items():
            n = suspects[place]
            if (margin := margin - passage_discount(len(texts[n]))) > max(MIN_PASSAGE, margins[n] + MIN_PASSAGE_GAIN):
                margins[n], judged[n] = margin, passage
        return margins, judged
