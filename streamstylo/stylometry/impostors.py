"""Compares two sides against other people's texts (after Koppel and Winter 2014).

Two texts on one subject are alike whoever wrote them. So each text is taken as its departure from the impostors
nearest to it, and the question is whether both depart in the same direction, further than impostors do.
"""

import lzma
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamstylo.stylometry.views import (
    KEPT_WORDS,
    Hashes,
    Views,
    count_in,
    distinct,
    hashed_ngrams,
    most_widespread,
    unit_rows,
)

Matrix = NDArray[np.float32]

COHORT_SIZE = 50  # the nearest impostors: enough for a steady mean and spread, few enough to share the topic
# N-grams in each view; they set the size of the shipped model.
VIEW_SIZES = {"frame": 2000, "words": 300, "characters": 1200, "shape": 200}
# Above this cosine, a text is taken to be one of the impostors' own.
SAME_TEXT_COSINE = 0.9


def _grams(text: Views, view: str, kept_words: Hashes) -> Hashes:
    if view == "frame":
        return hashed_ngrams(text.frame(kept_words), (1, 2, 3))
    return hashed_ngrams(getattr(text, view), {"words": (1,), "characters": (3, 4), "shape": (1, 3, 5)}[view])


class _Space:
    """Square roots of relative frequencies, centred, and half-way standardised: rare n-grams are mostly noise."""

    def __init__(self, counts: NDArray[np.integer]) -> None:
        roots = unit_rows(np.sqrt(counts, dtype=np.float32))
        self._mean, self._scale = roots.mean(axis=0), np.sqrt(roots.std(axis=0) + 1e-6)
        self.points = self.place(counts)
        self.directions = unit_rows(self.points)

    def place(self, counts: NDArray[np.integer]) -> Matrix:
        return (unit_rows(np.sqrt(counts, dtype=np.float32)) - self._mean) / self._scale


@dataclass
class Impostors:
    """One language's impostors, as counts of hashed n-grams."""

    kept_words: Hashes
    vocabularies: dict[str, Hashes]
    counts: dict[str, NDArray[np.uint8]]
    authors: NDArray[np.int32]

    @classmethod
    def fit(cls, texts: Sequence[Views], authors: Sequence[int]) -> "Impostors":
        kept_words = most_widespread([distinct(text.words) for text in texts], KEPT_WORDS)
        vocabularies, counts = {}, {}
        for view, size in VIEW_SIZES.items():
            grams = [_grams(text, view, kept_words) for text in texts]
            vocabularies[view] = most_widespread([distinct(each) for each in grams], size)
            counts[view] = _as_bytes(np.array([count_in(vocabularies[view], each) for each in grams]))
        return cls(kept_words, vocabularies, counts, np.array(authors, np.int32))

    @cached_property
    def _spaces(self) -> dict[str, _Space]:
        return {view: _Space(_from_bytes(counts)) for view, counts in self.counts.items()}

    def locate(self, text: Views) -> "Location":
        points = {
            view: space.place(count_in(self.vocabularies[view], _grams(text, view, self.kept_words)))
            for view, space in self._spaces.items()
        }
        nearness = {view: space.directions @ unit_rows(points[view]) for view, space in self._spaces.items()}
        return Location(points, nearness, len(text.tokens) ** 0.5)

    def compare(
        self, known: Sequence["Location"], unknown: "Location", allowed: NDArray[np.bool_] | None = None
    ) -> dict[str, float]:
        """Signals that rise with shared authorship, and signals of how well the impostors suit these texts."""
        texts = [*known, unknown]
        weights = np.array([text.weight for text in known], np.float32)
        # If a text is among the impostors, all of its author's texts are left out.
        recognised = np.max([text.nearness["frame"] for text in texts], axis=0) > SAME_TEXT_COSINE
        others = ~np.isin(self.authors, self.authors[recognised])
        rows = np.flatnonzero(others if allowed is None else others & allowed)
        signals: dict[str, float] = {}
        for view, space in self._spaces.items():
            points = np.array([text.points[view] for text in texts])
            to_known = np.average([text.nearness[view][rows] for text in known], axis=0, weights=weights)
            to_unknown = unknown.nearness[view][rows]
            cohorts = [space.points[rows[np.argsort(-near)[:COHORT_SIZE]]] for near in (to_known, to_unknown)]
            found = _compare_view(points, weights, cohorts)
            found["fit"] = np.sort(to_known)[-10:].mean() + np.sort(to_unknown)[-10:].mean()
            signals |= {f"{view}.{name}": float(value) for name, value in found.items()}
        return signals

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"kept_words": self.kept_words, "authors": self.authors}
        for view in VIEW_SIZES:
            arrays |= {f"vocabulary_{view}": self.vocabularies[view], f"counts_{view}": self.counts[view].T.copy()}
        packed = BytesIO()
        np.savez(packed, **arrays)
        path.write_bytes(lzma.compress(packed.getvalue()))

    @classmethod
    def load(cls, path: Path) -> "Impostors":
        arrays = np.load(BytesIO(lzma.decompress(path.read_bytes())))
        vocabularies = {view: arrays[f"vocabulary_{view}"] for view in VIEW_SIZES}
        counts = {view: arrays[f"counts_{view}"].T.copy() for view in VIEW_SIZES}
        return cls(arrays["kept_words"], vocabularies, counts, arrays["authors"])


class Location(NamedTuple):
    """By view, a text's place and its cosine with each impostor."""

    points: dict[str, Matrix]
    nearness: dict[str, Matrix]
    weight: float


def _compare_view(points: Matrix, weights: Matrix, cohorts: list[Matrix]) -> dict[str, Any]:
    """`points` are the known texts and then the unknown one; `cohorts` are the impostors near each side."""
    usual = [cohort.mean(axis=0) for cohort in cohorts]
    strangers = [cohort - centre for cohort, centre in zip(cohorts, usual, strict=True)]
    departures = np.vstack([points[:-1] - usual[0], points[-1] - usual[1]])
    directions, plain = unit_rows(departures), unit_rows(points)
    known, unknown = unit_rows(weights @ directions[:-1]), directions[-1]
    chance = (unit_rows(strangers[1]) @ known).std(), (unit_rows(strangers[0]) @ unknown).std()
    found = {
        "agreement": known @ unknown * np.mean(1 / np.maximum(chance, 1e-3)),
        "likeness": unit_rows(weights @ plain[:-1]) @ plain[-1],
        # Texts of a kind that no impostor has all depart the same way, whoever wrote them.
        "strangeness": np.log(_mean_length(departures) / _mean_length(np.vstack(strangers))),
    }
    if (count := len(weights)) > 1:
        # Is the unknown text as close to the known ones as they are to each other?
        total = directions[:-1].sum(axis=0)
        found["gap"] = total @ unknown / count - (total @ total - count) / (count * (count - 1))
    return found


def _mean_length(rows: Matrix) -> float:
    return float(np.linalg.norm(rows, axis=1).mean())


def _as_bytes(counts: NDArray[np.integer]) -> NDArray[np.uint8]:
    """Counts up to 2 are exact and larger ones are rounded ever more coarsely, which halves the model's size."""
    return np.minimum(np.round(np.sqrt(2 * counts)), 255).astype(np.uint8)


def _from_bytes(levels: NDArray[np.uint8]) -> NDArray[np.integer]:
    return (levels.astype(np.int32) ** 2 + 1) // 2
