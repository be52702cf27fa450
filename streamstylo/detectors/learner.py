"""The River layer: a correction to a shipped model, learned from moderators' labels alone."""

from collections.abc import Mapping
from functools import cached_property
from itertools import repeat
from math import isnan, log1p, nan, sqrt
from random import Random
from typing import Any, NamedTuple

import numpy as np

from streamstylo.detectors.base import Detector
from streamstylo.features.ngrams import BUCKETS, Array, Grams, weigh

REHEARSALS = 6
REHEARSED_LABELS = 2_000  # the latest of each class
MIN_NEGATIVES = 10
NO_BUCKETS = np.zeros(0, np.uint32)


class Lesson(NamedTuple):
    margin: float  # the shipped model's, on a scale where its training examples lay at -1 and 1
    buckets: Array
    named: Mapping[str, float]

    def features(self) -> list[int | str]:
        return [*self.buckets.tolist(), *self.named]


class Step(NamedTuple):
    """One step of learning, with River's weights for the lesson's features before it: NaN where it had none."""

    lesson: Lesson
    before: Array


class Learner:
    """A passive-aggressive classifier (Crammer et al., 2006) that starts from the shipped margin.

    It moves only for a label that the two models together get wrong or nearly so, and then as little as it can, so
    what was shipped stays. Each label also rehearses earlier ones of both classes equally, however lopsided they are.
    Every step can be taken back exactly.
    """

    def __init__(self, idf: Array, largest_step: float = 1.0) -> None:
        self.active = False
        self.weights = np.zeros(BUCKETS, np.float32)  # River's, mirrored for batch scoring
        self.named: dict[str, float] = {}
        self._idf = idf
        self._largest_step = largest_step
        self._lessons: tuple[list[Lesson], list[Lesson]] = [], []  # by label
        self._history: list[tuple[bool, list[Step]] | None] = []

    def learn(self, lesson: Lesson | None, label: bool) -> None:
        """Take the next label. One that teaches nothing has no lesson, but still counts for `unlearn`."""
        if lesson is None:
            self._history.append(None)
            return
        self.active = True
        self._lessons[label].append(lesson)
        rng = Random(sum(map(len, self._lessons)))
        steps = [self._step(lesson, label)]
        for turn in range(REHEARSALS):
            if earlier := self._lessons[turn % 2]:
                steps.append(self._step(earlier[~rng.randrange(min(len(earlier), REHEARSED_LABELS))], bool(turn % 2)))
        self._history.append((label, [step for step in steps if step]))

    def unlearn(self, count: int) -> None:
        for label, steps in filter(None, [self._history.pop() for _ in range(count)]):
            self._lessons[label].pop()
            for step in reversed(steps):
                for feature, weight in zip(step.lesson.features(), step.before.tolist(), strict=True):
                    if isnan(weight):
                        del self._model.weights[feature]
                    else:
                        self._model.weights[feature] = weight
                self._mirror(step.lesson)
        self.active = any(self._lessons)

    def margins(self, grams: Grams) -> Array:
        return weigh(*grams, self._idf, self.weights) if self.active else np.zeros(len(grams.bounds) - 1)

    def correction(self, from_grams: float, named: Mapping[str, float] | None = None) -> float:
        """What to add to the shipped margin."""
        total = from_grams + sum(self.contributions(named).values()) if named and self.named else from_grams
        # Labels of abuse alone would raise every score on the platform, so a rise waits for honest examples.
        return total * min(1, len(self._lessons[False]) / MIN_NEGATIVES) if total > 0 else total

    def contributions(self, named: Mapping[str, float]) -> dict[str, float]:
        return {name: value * self.named[name] for name, value in named.items() if name in self.named}

    @cached_property
    def _model(self) -> Any:
        from river.linear_model import PAClassifier  # slow to import, and many runs have no labels

        return PAClassifier(C=self._largest_step, learn_intercept=False)

    def _step(self, lesson: Lesson, label: bool) -> Step | None:
        values = self._idf[lesson.buckets]
        values /= np.sqrt(np.square(values).sum() + 1e-6)
        margin = lesson.margin + (values * self.weights[lesson.buckets]).sum()
        if (margin + sum(self.contributions(lesson.named).values())) * (1 if label else -1) > 0.95:
            return None
        features = lesson.features()
        step = Step(lesson, np.fromiter(map(self._model.weights.get, features, repeat(nan)), float))
        self._model.intercept = lesson.margin
        self._model.learn_one(dict(zip(features, [*values.tolist(), *lesson.named.values()], strict=True)), label)
        self._mirror(lesson)
        return step

    def _mirror(self, lesson: Lesson) -> None:
        weights = self._model.weights
        self.weights[lesson.buckets] = list(map(weights.get, lesson.buckets.tolist(), repeat(0.0)))
        for name in lesson.named:
            if name in weights:
                self.named[name] = weights[name]
            else:
                del self.named[name]


class LearningDetector(Detector):
    """A detector whose labels all go to one `Learner`."""

    _learner: Learner

    def unlearn(self, count: int) -> None:
        self._learner.unlearn(count)

    def learned(self) -> bytes:
        return self._learner.weights.tobytes() + repr(sorted(self._learner.named.items())).encode()


def squash(features: Mapping[str, float], length: float = 0.5) -> dict[str, float]:
    """Features of any size, as a vector of the given length."""
    logs = {name: log1p(abs(value)) for name, value in features.items() if value}
    scale = length / (sqrt(sum(value * value for value in logs.values())) or 1)
    return {name: value * scale for name, value in logs.items()}
