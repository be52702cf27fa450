"""Which of the known authors wrote a text, if any."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

from scipy.special import expit

from streamstylo.errors import UserError
from streamstylo.stylometry.linear import LinearModel
from streamstylo.stylometry.texts import MIN_WORDS, SHORT_WORDS, Problem, count_words, join_short, spread_over
from streamstylo.stylometry.verification import Verifier

PENALTY = 0.15  # ridge's alpha, on views of unit total variance; small, as an author may have only a few texts
MIN_CONFIDENCE = 0.3  # under a half, as the author is usually on the user's list
VERIFIED_TEXTS = 8  # of the nearest author, which bounds the time of each check
# A logistic regression on `Attributor.evidence`, printed by `benchmarks/stylometry.py CORPORA confidence`.
CONFIDENCE_WEIGHTS = (6.99, 0.66, 2.72)
CONFIDENCE_BIAS = -2.41


class Attribution(NamedTuple):
    author: str | None  # None: none of them
    nearest: str
    confidence: float  # that `nearest` wrote it, where about half of all texts are by strangers


class Attributor:
    """A classifier picks the nearest author, and verification against that author's texts checks the pick."""

    def __init__(
        self, texts: Sequence[str], authors: Sequence[str], advance: Callable[[float], None] = lambda share: None
    ) -> None:
        by_author = defaultdict(list)
        for text, author in dict.fromkeys(zip(texts, authors, strict=True)):
            by_author[author].append(text)
        if len(by_author) < 2:
            raise UserError(
                f"Attribution needs two or more known authors, and has {len(by_author)}. For one, use verify."
            )
        # A short post alone is too little to learn from.
        joined = {author: join_short(written, SHORT_WORDS) for author, written in by_author.items()}
        labels = [(author,) for author, written in joined.items() for _ in written]
        self._model = LinearModel([text for written in joined.values() for text in written], labels, PENALTY, advance)
        self._known = {author: spread_over(each, VERIFIED_TEXTS) for author, each in joined.items()}
        self._verifier = Verifier.load()

    def attribute(self, text: str, lang: str, min_confidence: float = MIN_CONFIDENCE) -> Attribution:
        nearest, evidence = self.evidence(text, lang)
        logit = CONFIDENCE_BIAS + sum(
            weight * value for weight, value in zip(CONFIDENCE_WEIGHTS, evidence, strict=True)
        )
        confidence = round(float(expit(logit)), 4)
        return Attribution(nearest if confidence >= min_confidence else None, nearest, confidence)

    def evidence(self, text: str, lang: str) -> tuple[str, tuple[float, float, float]]:
        """The nearest author; their lead over chance, the log-odds of verification, and chance itself."""
        [[scores]], [authors] = self._model.scores([text]), self._model.classes
        nearest, chance = authors[scores.argmax()], 1 / len(authors)
        known, verified = self._known[nearest], 0.5
        if count_words(known[0], MIN_WORDS) >= MIN_WORDS:
            verified = min(self._verifier.verify(Problem(known, text, lang)).score, 0.99)
        return nearest, (float(scores.max() - chance) / (1 - chance), log(verified / (1 - verified)), chance)
