"""The default verification method: impostors and passages, weighed into one probability."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, exp, log, tanh
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import msgspec
import numpy as np

from streamstylo.errors import UserError
from streamstylo.stylometry.impostors import Impostors, Location
from streamstylo.stylometry.passages import compare_passages
from streamstylo.stylometry.texts import SHORT_WORDS, Problem, count_words, join_short, spread_over
from streamstylo.stylometry.views import Views
from streamstylo.text.document import TOKEN
from streamstylo.versioned import read_versioned

FORMAT = 2
MANIFEST = "verification.json"
SHIPPED = Path(__file__).parents[1] / "models" / "stylometry"
# Nothing in the training problems supports more certainty than this.
MAX_LOGIT = 4.6
PART_TOKENS = 2000  # longer texts are cut, to stay near the lengths that the calibration was fitted on
MAX_PARTS = 10  # of each side, which bounds the time that a book takes
# Every signal means something else in a shorter text. So there is a calibration for each pair of these lengths, in
# words, and a problem takes the weighted mean of the nearest ones.
KNOWN_LENGTHS, UNKNOWN_LENGTHS = (60, 1500), (25, 80, 250, 800)
TOO_SHORT = "Unclear: too little text to tell"
# The lowest score of each wording.
WORDINGS = (
    (0.85, "Very likely the same author"),
    (0.6, "Probably the same author"),
    (0.5, "Unclear, leaning to the same author"),
    (0.4, "Unclear, leaning to a different author"),
    (0.15, "Probably a different author"),
    (0.0, "Very likely a different author"),
)


class Answer(NamedTuple):
    score: float
    same: bool
    answer: str  # in words


class Term(msgspec.Struct, array_like=True):
    """A signal's weight, and the range that training saw."""

    weight: float
    low: float
    high: float


class SignalWeights(msgspec.Struct):
    """A logistic regression, fitted on equally many problems of each answer."""

    bias: float
    terms: dict[str, Term]

    def logit(self, signals: dict[str, float]) -> float:
        return self.bias + sum(t.weight * min(max(signals[name], t.low), t.high) for name, t in self.terms.items())


class VerifierManifest(msgspec.Struct):
    format: int
    languages: list[str]
    calibrations: dict[str, list[SignalWeights]]  # by case, in the order of `length_weights`


class Verifier:
    """Each problem is answered on its own, so its score does not depend on what else is asked.

    >>> Verifier.load().verify(Problem.of(known_texts, unknown_text))  # doctest: +SKIP
    Answer(score=0.91, same=True, answer='Very likely the same author')
    """

    def __init__(
        self, manifest: VerifierManifest, folder: Path = SHIPPED, impostors: dict[str, Impostors] | None = None
    ):
        self.manifest = manifest
        self._folder = folder
        self._impostors = impostors or {}
        # Problems often share texts.
        self._views = lru_cache(maxsize=128)(Views)
        self._locate = lru_cache(maxsize=4096)(self._locate_text)

    @classmethod
    def load(cls, folder: Path = SHIPPED) -> "Verifier":
        return cls(read_versioned(folder / MANIFEST, VerifierManifest, FORMAT, "verification model"), folder)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(self.manifest), indent=0))
        for lang in self.manifest.languages:
            self.impostors(lang).save(folder / f"impostors-{lang}.npz.xz")

    def verify(self, problem: Problem) -> Answer:
        if problem.unknown in problem.known:
            return Answer(1.0, True, WORDINGS[0][1])
        score = probability(fmean(map(self._logit, parts_of(problem))))
        wording = next(wording for lowest, wording in WORDINGS if score > lowest)
        return Answer(score, score > 0.5, TOO_SHORT if is_too_short(problem.known, problem.unknown) else wording)

    def _logit(self, problem: Problem) -> float:
        signals = self.text_signals(problem)
        if has_impostors := problem.lang in self.manifest.languages:
            signals |= self.impostor_signals(problem)
        calibrations = self.manifest.calibrations[case_of(problem) if has_impostors else "no impostors"]
        return weighted_logit(calibrations, signals, length_weights(*lengths_of(problem)))

    def text_signals(self, problem: Problem) -> dict[str, float]:
        known, unknown = [self._views(text) for text in problem.known], self._views(problem.unknown)
        return compare_passages(known, unknown) | {
            "known.length": log(sum(len(text.tokens) for text in known)),
            "unknown.length": log(len(unknown.tokens)),
        }

    def impostor_signals(self, problem: Problem, allowed: np.ndarray | None = None) -> dict[str, float]:
        known = [self._locate(text, problem.lang) for text in problem.known]
        return self.impostors(problem.lang).compare(known, self._locate(problem.unknown, problem.lang), allowed)

    def impostors(self, lang: str) -> Impostors:
        if lang not in self._impostors:
            try:
                self._impostors[lang] = Impostors.load(self._folder / f"impostors-{lang}.npz.xz")
            except OSError as error:
                raise UserError(f"The verification model for {lang!r} is missing: {error}") from None
        return self._impostors[lang]

    def _locate_text(self, text: str, lang: str) -> Location:
        return self.impostors(lang).locate(self._views(text))


def case_of(problem: Problem) -> str:
    return "one known text" if len(problem.known) == 1 else "several known texts"


def is_too_short(known: Sequence[str], unknown: str) -> bool:
    return min(count_words(text, SHORT_WORDS) for text in ("\n".join(known), unknown)) < SHORT_WORDS


def lengths_of(problem: Problem) -> tuple[int, int]:
    """The words of each side, as far as they matter to the calibration."""
    return count_words("\n".join(problem.known), KNOWN_LENGTHS[-1]), count_words(problem.unknown, UNKNOWN_LENGTHS[-1])


def length_weights(known_words: int, unknown_words: int) -> list[float]:
    """Each calibration's share: linear interpolation in the logarithm of both lengths."""
    known, unknown = (
        [np.interp(log(max(1, words)), np.log(lengths), row) for row in np.eye(len(lengths))]
        for words, lengths in ((known_words, KNOWN_LENGTHS), (unknown_words, UNKNOWN_LENGTHS))
    )
    return [float(first * second) for first in known for second in unknown]


def weighted_logit(calibrations: list[SignalWeights], signals: dict[str, float], weights: list[float]) -> float:
    return sum(weight * each.logit(signals) for each, weight in zip(calibrations, weights, strict=True) if weight)


def probability(logit: float) -> float:
    return round(1 / (1 + exp(-MAX_LOGIT * tanh(logit / MAX_LOGIT))), 4)


def parts_of(problem: Problem) -> list[Problem]:
    """The problem in the sizes that the calibration knows.

    Chance differences fade with length, so any two books of one genre would agree more than one author's essays do.
    """
    known = problem.known
    if len(known) > MAX_PARTS:
        enough = MAX_PARTS * PART_TOKENS // 2
        known = join_short(known, count_words("\n".join(known), enough) // MAX_PARTS)
    known = spread_over([part for text in known for part in _cut(text)], MAX_PARTS)
    return [Problem(known, part, problem.lang) for part in spread_over(_cut(problem.unknown), MAX_PARTS)]


@lru_cache(maxsize=512)  # problems often share texts
def _cut(text: str) -> list[str]:
    tokens = TOKEN.findall(text) if len(text) > PART_TOKENS else []
    if (count := ceil(len(tokens) / PART_TOKENS)) < 2:
        return [text]
    return [" ".join(tokens[n * len(tokens) // count : (n + 1) * len(tokens) // count]) for n in range(count)]
