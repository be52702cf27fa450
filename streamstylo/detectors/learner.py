"""The River layer: a correction to a shipped model, learned from moderators' labels alone."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import repeat
from math import isnan, log1p, nan, sqrt
from random import Random
from typing import Any, NamedTuple

import numpy as np

from streamstylo.detectors.base import Detector
from streamstylo.detectors.batch_fit import SATISFIED, Lesson, fit_lessons
from streamstylo.features.ngrams import BUCKETS, Array, Grams, weigh
from streamstylo.results import Label

REHEARSALS = 6  # with each label: three of each class, however lopsided the labels are
# River learns the latest 200 to 700 labels one by one, which it can do again in a third of a second.
MIN_ONLINE_LABELS, BLOCK_LABELS = 200, 500
# With labels of abuse alone, any post's margin rises a little through the common words that it shares with them. That
# chance rise is taken off, and less so with each label of an honest post, until there are this many.
MIN_NEGATIVES = 10
CHANCE_RISE = 0.07  # times the root of the number of labels, as a sum of chance overlaps grows
MAX_CHANCE_RISE = 0.9  # a larger one would cancel all that the labels teach
HASHED_AT_ONCE = 500  # labels, which bounds the memory that hashing takes at a start
NO_BUCKETS = np.zeros(0, np.uint32)


class Step(NamedTuple):
    """One update, with what it replaced."""

    place: int  # of the lesson, among those learned online
    weights: Array  # River's for the lesson's features: NaN where it had none
    spent: float


class Learner:
    """A passive-aggressive classifier (Crammer et al., 2006) that starts from the shipped margin.

    It moves only for a label that the two models together get wrong or nearly so, and then as little as it can. The
    updates of one label add up to at most `max_weight`, so no single label can do much. Older labels are fitted in
    blocks, by `fit_lessons`. The result depends on the list of lessons alone, so a label can be taken back exactly.

    Parameters
    ----------
    idf
        The value of each bucket, before a text is scaled to unit length.
    gain
        For each bucket, how far a label of abuse may raise its weight, from 0 to 1.
    """

    def __init__(self, idf: Array, gain: Array, max_weight: float) -> None:
        self.weights = np.zeros(BUCKETS, np.float32)  # the blocks' and River's together, for batch scoring
        self.named: dict[str, float] = {}
        self.lessons: list[Lesson] = []
        self._idf, self._gain, self._max_weight = idf, gain, max_weight
        self._negatives = 0
        self._fitted = 0  # lessons in blocks
        self._block_weights, self._block_named = np.zeros(BUCKETS, np.float32), dict[str, float]()
        self._steps: list[list[Step]] = []  # for each later lesson
        self._spent: list[float] = []
        self._places: tuple[list[int], list[int]] = [], []  # of those lessons, by label

    def replace_last(self, dropped: int, lessons: Sequence[Lesson]) -> None:
        kept = len(self.lessons) - dropped
        fitted = max(0, kept + len(lessons) - MIN_ONLINE_LABELS) // BLOCK_LABELS * BLOCK_LABELS
        refit = fitted != self._fitted or kept < fitted
        while not refit and self._fitted + len(self._steps) > kept:
            self._undo_last()
        self._negatives += sum(not new.label for new in lessons) - sum(not old.label for old in self.lessons[kept:])
        self.lessons[kept:] = lessons
        if refit:
            self._fit_blocks(fitted)
        while self._fitted + len(self._steps) < len(self.lessons):
            self._learn_next()

    def margins(self, grams: Grams) -> Array:
        return weigh(*grams, self._idf, self.weights) if self.lessons else np.zeros(len(grams.bounds) - 1)

    def correction(self, from_grams: float, named: Mapping[str, float] | None = None) -> float:
        """What to add to the shipped margin."""
        from_named = sum(self.contributions(named).values()) if named and self.named else 0.0
        trust = min(1, self._negatives / MIN_NEGATIVES)
        if from_grams > 0:
            chance = min(MAX_CHANCE_RISE, CHANCE_RISE * sqrt(len(self.lessons)))
            from_grams = max(0.0, from_grams - chance * (1 - trust))
        return from_grams + (from_named * trust if from_named > 0 else from_named)

    def contributions(self, named: Mapping[str, float]) -> dict[str, float]:
        return {name: value * self.named[name] for name, value in named.items() if name in self.named}

    @cached_property
    def _model(self) -> Any:
        from river.linear_model import PAClassifier  # slow to import, and many runs have no labels

        return PAClassifier(learn_intercept=False)

    def _fit_blocks(self, count: int) -> None:
        self._block_weights, self._block_named = fit_lessons(
            self.lessons[:count], self._idf, self._gain, self._max_weight
        )
        self.weights, self.named = self._block_weights.copy(), self._block_named.copy()
        self._fitted, self._steps, self._spent, self._places = count, [], [], ([], [])
        vars(self).pop("_model", None)

    def _learn_next(self) -> None:
        place = len(self._steps)
        self._places[self.lessons[self._fitted + place].label].append(place)
        self._spent.append(0.0)
        rng = Random(place)
        rehearsed = [rng.choice(earlier) for turn in range(REHEARSALS) if (earlier := self._places[turn % 2])]
        self._steps.append([step for step in map(self._update, [place, *rehearsed]) if step])

    def _undo_last(self) -> None:
        for step in reversed(self._steps.pop()):
            lesson = self.lessons[self._fitted + step.place]
            for feature, weight in zip(lesson.features(), step.weights.tolist(), strict=True):
                if isnan(weight):
                    del self._model.weights[feature]
                else:
                    self._model.weights[feature] = weight
            self._spent[step.place] = step.spent
            self._mirror(lesson)
        self._spent.pop()
        self._places[self.lessons[self._fitted + len(self._steps)].label].pop()

    def _update(self, place: int) -> Step | None:
        lesson, spent = self.lessons[self._fitted + place], self._spent[place]
        values = self._idf[lesson.buckets]
        values /= np.sqrt(np.square(values).sum() + 1e-6)
        margin = lesson.margin + float(values @ self.weights[lesson.buckets])
        margin = (margin + sum(self.contributions(lesson.named).values())) * (1 if lesson.label else -1)
        if margin > SATISFIED or spent >= self._max_weight:
            return None
        if lesson.label:
            values *= self._gain[lesson.buckets]
        features, amounts = lesson.features(), np.append(values, list(lesson.named.values()))
        if not (square := float(amounts @ amounts)):
            return None
        model = self._model
        before = np.fromiter(map(model.weights.get, features, repeat(nan)), float)
        # River adds its own weights to the intercept, which thus carries the rest of the margin.
        model.intercept = (margin if lesson.label else -margin) - float(np.nan_to_num(before) @ amounts)
        model.C = min(self._max_weight - spent, (1 - margin) / square)
        model.learn_one(dict(zip(features, amounts.tolist(), strict=True)), lesson.label)
        self._spent[place] += model.C
        self._mirror(lesson)
        return Step(place, before, spent)

    def _mirror(self, lesson: Lesson) -> None:
        online = self._model.weights
        added = np.fromiter(map(online.get, lesson.buckets.tolist(), repeat(0.0)), np.float32)
        self.weights[lesson.buckets] = self._block_weights[lesson.buckets] + added
        for name in lesson.named:
            self.named[name] = self._block_named.get(name, 0.0) + online.get(name, 0.0)
            if not self.named[name]:
                del self.named[name]


class LearningDetector(Detector):
    """A detector whose labels all go to one `Learner`."""

    learner: Learner

    def __init__(self) -> None:
        self._labels: list[Label] = []
        self._lessons: list[Lesson | None] = []

    def lessons(self, labels: Sequence[Label]) -> Sequence[Lesson | None]:
        """What each label teaches, if anything."""
        raise NotImplementedError

    def validate(self, label: Label) -> None:
        for lesson in filter(None, self.lessons([label])):
            buckets = np.asarray(lesson.buckets)
            # The kernels check no bounds.
            if (
                buckets.dtype != np.uint32
                or buckets.ndim != 1
                or (buckets >= BUCKETS).any()
                or not abs(lesson.margin) < 1e6
            ):
                raise ValueError("not a hashed text")

    def sync_models(self, dropped: int, labels: Sequence[Label]) -> None:
        kept = len(self._labels) - dropped
        # A surviving label is the same object, and its text need not be hashed again.
        known = dict(zip(map(id, self._labels[kept:]), self._lessons[kept:], strict=True))
        lost = sum(lesson is not None for lesson in known.values())
        new = [label for label in labels if id(label) not in known]
        for start in range(0, len(new), HASHED_AT_ONCE):
            part = new[start : start + HASHED_AT_ONCE]
            known.update(zip(map(id, part), self.lessons(part), strict=True))
        self._labels[kept:], self._lessons[kept:] = labels, [known[id(label)] for label in labels]
        self.replace_lessons(lost, [lesson for lesson in self._lessons[kept:] if lesson is not None])

    def replace_lessons(self, dropped: int, lessons: Sequence[Lesson]) -> None:
        self.learner.replace_last(dropped, lessons)

    def model_digest(self) -> bytes:
        return self.learner.weights.tobytes() + repr(sorted(self.learner.named.items())).encode()


def squash(features: Mapping[str, float], length: float = 0.5) -> dict[str, float]:
    """Features of any size, as a vector of the given length."""
    logs = {name: log1p(abs(value)) for name, value in features.items() if value}
    scale = length / (sqrt(sum(value * value for value in logs.values())) or 1)
    return {name: value * scale for name, value in logs.items()}
