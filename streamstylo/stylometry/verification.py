"""The default verification method: impostors and passages, weighed into one probability."""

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
from streamstylo.stylometry.texts import Problem, count_words, join_short, spread_over
from streamstylo.stylometry.views import Views
from streamstylo.text.document import TOKEN

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "models" / "stylometry"
# Nothing in the training problems supports more certainty than this.
MAX_LOG_ODDS = 4.6
PART_TOKENS = 2000
MAX_PARTS = 10
SHORT_WORDS = 50


class Answer(NamedTuple):
    score: float
    same: bool


class Term(msgspec.Struct, array_like=True):
    """A signal's weight, and the range that training saw."""

    weight: float
    low: float
    high: float


class Calibration(msgspec.Struct):
    """A logistic regression, fitted on equally many problems of each answer."""

    bias: float
    terms: dict[str, Term]

    def log_odds(self, signals: dict[str, float]) -> float:
        return self.bias + sum(t.weight * min(max(signals[name], t.low), t.high) for name, t in self.terms.items())


class Manifest(msgspec.Struct):
    format: int
    languages: list[str]
    calibrations: dict[str, Calibration]


class Verifier:
    """Each problem is answered on its own, so its score does not depend on what else is asked.

    >>> Verifier.load().verify(Problem.of(known_texts, unknown_text))  # doctest: +SKIP
    Answer(score=0.91, same=True)
    """

    def __init__(self, manifest: Manifest, folder: Path = SHIPPED, impostors: dict[str, Impostors] | None = None):
        self.manifest = manifest
        self._folder = folder
        self._impostors = impostors or {}
        # Problems often share texts.
        self._views = lru_cache(maxsize=128)(Views)
        self._locate = lru_cache(maxsize=4096)(self._locate_text)

    @classmethod
    def load(cls, folder: Path = SHIPPED) -> "Verifier":
        try:
            stored = (folder / "verification.json").read_bytes()
            if (found := msgspec.json.decode(stored).get("format")) != FORMAT:
                raise UserError(f"The verification model in {folder} has format {found}; this version reads {FORMAT}.")
            return cls(msgspec.json.decode(stored, type=Manifest), folder)
        except (OSError, msgspec.DecodeError) as error:
            raise UserError(f"The verification model is missing or damaged: {error}") from None

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "verification.json").write_bytes(msgspec.json.format(msgspec.json.encode(self.manifest), indent=0))
        for lang in self.manifest.languages:
            self.impostors(lang).save(folder / f"impostors-{lang}.npz.xz")

    def verify(self, problem: Problem) -> Answer:
        if problem.unknown in problem.known:
            return Answer(1.0, True)
        odds = fmean(map(self._log_odds, parts_of(problem)))
        score = round(1 / (1 + exp(-MAX_LOG_ODDS * tanh(odds / MAX_LOG_ODDS))), 4)
        return Answer(score, score > 0.5)

    def _log_odds(self, problem: Problem) -> float:
        signals = self.text_signals(problem)
        if problem.lang not in self.manifest.languages:
            return self.manifest.calibrations["no impostors"].log_odds(signals)
        return self.manifest.calibrations[case_of(problem)].log_odds(signals | self.impostor_signals(problem))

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
    # Very short texts all lack the same words, which would pass for agreement.
    if min(count_words(text, SHORT_WORDS) for text in ("\n".join(problem.known), problem.unknown)) < SHORT_WORDS:
        return "short texts"
    return "one known text" if len(problem.known) == 1 else "several known texts"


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
