"""Fits many labels at once, fast enough to do it again whenever an old one is withdrawn."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count

import numpy as np
from msgspec import Struct

from streamstylo.features.ngrams import BUCKETS, Array
from streamstylo.jit import njit

EPOCHS = 3  # each takes about a tenth of a second for 100,000 labels
JOINED_LESSONS = 1000  # in one array at a time; joining all would double the memory that they take
SATISFIED = 0.95  # a margin this near to 1 is not worth an update
EASY = 1.15  # a lesson with such a margin is not looked at again, which spares most of the later epochs


class Lesson(Struct, gc=False):
    """What one label teaches."""

    label: bool
    margin: float  # the shipped model's, on a scale where its training examples lay at -1 and 1
    buckets: Array
    named: Mapping[str, float]
    digest: int | None = None  # of the text, if the label also decides its exact copies

    def features(self) -> list[int | str]:
        return [*self.buckets.tolist(), *self.named]


def fit_lessons(
    lessons: Sequence[Lesson], idf: Array, gain: Array, max_weight: float
) -> tuple[Array, dict[str, float]]:
    """The weights of the buckets and of the named features. The other parameters are those of `Learner`."""
    weights = np.zeros(BUCKETS, np.float32)
    if not lessons:
        return weights, {}
    buckets, named = [lesson.buckets for lesson in lessons], [lesson.named for lesson in lessons]
    columns = defaultdict[str, int](count().__next__)
    named_columns = np.fromiter(map(columns.__getitem__, chain.from_iterable(named)), np.uint32)
    named_values = np.fromiter(chain.from_iterable(row.values() for row in named if row), np.float32)
    named_weights = np.zeros(len(columns), np.float32)
    signs = np.array([1.0 if lesson.label else -1.0 for lesson in lessons])
    margins = np.array([lesson.margin for lesson in lessons], float)
    duals, is_easy = np.zeros(len(lessons)), np.zeros(len(lessons), np.bool_)
    named_rows = named_columns, _bounds(named), named_values, named_weights
    idf, rng = np.ascontiguousarray(idf), np.random.default_rng(0)
    for _ in range(EPOCHS):
        order = rng.permutation(len(lessons))
        order = order[~is_easy[order]]
        for start in range(0, len(order), JOINED_LESSONS):
            part = order[start : start + JOINED_LESSONS]
            rows = [buckets[n] for n in part.tolist()]
            hashed_rows = np.concatenate(rows), _bounds(rows), idf, gain, weights
            _descend(part, (signs, margins, duals, is_easy), hashed_rows, named_rows, max_weight)
    return weights, {name: weight for name, weight in zip(columns, named_weights.tolist(), strict=True) if weight}


def _bounds(rows: Sequence[Array] | Sequence[Mapping[str, float]]) -> Array:
    return np.cumsum([0, *map(len, rows)])


@njit(cache=True, fastmath=True)
def _descend(
    order: Array, lessons: tuple[Array, ...], hashed: tuple[Array, ...], named: tuple[Array, ...], max_weight: float
) -> None:
    """Dual coordinate descent on the hinge loss (Hsieh et al., 2008), starting from each lesson's shipped margin.

    `hashed` holds the rows of the lessons in `order`, and `lessons` and `named` hold those of all.
    """
    signs, margins, duals, is_easy = lessons
    buckets, bounds, idf, gain, weights = hashed
    columns, named_bounds, values, named_weights = named
    for place, n in enumerate(order):
        row, others = buckets[bounds[place] : bounds[place + 1]], range(named_bounds[n], named_bounds[n + 1])
        total, square = np.float32(0), np.float32(1e-6)
        for bucket in row:
            total += idf[bucket] * weights[bucket]
            square += idf[bucket] * idf[bucket]
        margin, curvature = margins[n] + total / np.sqrt(square), min(1, len(row)) + 1e-6
        for k in others:
            margin += values[k] * named_weights[columns[k]]
            curvature += values[k] * values[k]
        if margin * signs[n] > SATISFIED and not duals[n]:
            is_easy[n] = margin * signs[n] > EASY
            continue
        step = min(max_weight - duals[n], max(-duals[n], (1 - margin * signs[n]) / curvature))
        duals[n] += step
        scale = np.float32(step * signs[n] / np.sqrt(square))
        for bucket in row:
            weights[bucket] += scale * idf[bucket] * (gain[bucket] if signs[n] > 0 else np.float32(1))
        for k in others:
            named_weights[columns[k]] += step * signs[n] * values[k]
