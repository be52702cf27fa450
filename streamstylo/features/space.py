"""A feature space: vocabulary, selection, discretising and scaling, fitted once and reused (Rygl 2015)."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from streamstylo.errors import UserError
from streamstylo.features.catalog import extract, value_of
from streamstylo.features.counting import Features
from streamstylo.features.layout import sizes
from streamstylo.features.vocabulary import Vocabulary, choose_vocabulary, count_vocabulary
from streamstylo.text.document import Document
from streamstylo.versioned import read_versioned

FORMAT = 1
# A space is fitted from the features that the most training texts have. The limit bounds the time that fitting takes.
MAX_CANDIDATES = 5000


class Column(msgspec.Struct, array_like=True):
    low: float
    high: float
    edges: list[float]  # between bins; none where the feature is not discretised


class FeatureSpace(msgspec.Struct):
    format: int
    vocabulary: Vocabulary
    columns: dict[str, Column] | None = None  # None: every feature, as measured
    target: tuple[float, float] | None = None

    @classmethod
    def fit(
        cls,
        docs: Sequence[Document],
        labels: Sequence[str] | None = None,
        *,
        top: int = 100,
        target: tuple[float, float] | None = None,
        bins: int | None = None,
        select: int | None = None,
    ) -> "FeatureSpace":
        """Fit a space on training documents.

        Parameters
        ----------
        top
            How many function words, phrases, character n-grams and tag n-grams to choose, of each.
        target
            The range to scale to, such as (0, 1) or (-1, 1).
        bins
            Replace each value by the number of its quantile, from 0.
        select
            Keep this many features: those that best separate `labels`, or without labels the most widespread.
        """
        space = cls(FORMAT, choose_vocabulary(docs, top), target=target)
        if not (target or bins or select):
            return space
        vectors = [space.transform(doc) for doc in docs]
        spread = Counter(name for vector in vectors for name, value in vector.items() if value)
        groups = np.unique(labels, return_inverse=True)[1] if labels and len(set(labels)) > 1 else None
        columns, merit = {}, {}
        for name, count in spread.most_common(MAX_CANDIDATES):
            every = np.array([value_of(vector, name) for vector in vectors], float)
            measured = ~np.isnan(every)
            values = every[measured]
            if values.min() < values.max():
                edges = np.unique(np.quantile(values, np.arange(1, bins) / bins)).tolist() if bins else []
                columns[name] = Column(float(values.min()), float(values.max()), edges)
                merit[name] = count if groups is None else _separation(values, groups[measured])
        if not columns:
            raise UserError("Scaling, bins and selection need a corpus of at least two different texts (--corpus).")
        kept = sorted(columns, key=lambda name: (-merit[name], name))[:select]
        space.columns = {name: columns[name] for name in sorted(kept)}
        return space

    def transform(self, doc: Document) -> Features:
        """A value outside the training range is held at its end. What was not measured stays missing."""
        features = sizes(doc) | extract(doc) | count_vocabulary(doc, self.vocabulary)
        if self.columns is None:
            return features
        values = ((name, column, value_of(features, name)) for name, column in self.columns.items())
        return {name: self._convert(value, column) for name, column, value in values if value is not None}

    def save(self, path: Path) -> None:
        try:
            path.write_bytes(msgspec.json.encode(self))
        except OSError as error:
            raise UserError(f"Cannot write {path}: {error.strerror}") from None

    @classmethod
    def load(cls, path: Path) -> "FeatureSpace":
        return read_versioned(path, cls, FORMAT, "feature space")

    def _convert(self, value: float, column: Column) -> float:
        low, high = column.low, column.high
        if column.edges:
            value, low, high = bisect_left(column.edges, value), 0, len(column.edges)
        if self.target is None:
            return value
        start, end = self.target
        return start + (end - start) * min(max((value - low) / (high - low), 0), 1)


def _separation(values: np.ndarray, groups: np.ndarray) -> float:
    """The variation between groups, in units of the whole variance. It ranks features as ANOVA's F does."""
    sums, counts = np.bincount(groups, values - values.mean()), np.bincount(groups)
    return float((sums**2 / np.maximum(counts, 1)).sum() / values.var())
