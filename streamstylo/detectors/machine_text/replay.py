"""Takes training examples through a detector, as the engine would, so that thresholds are set on real verdicts."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from streamstylo.detectors.annotators import MAX_ENCODER_BUDGET, SlowAnnotators, encoder_budget_after
from streamstylo.detectors.base import Assessment, PostContext, Resources
from streamstylo.detectors.machine_text.detector import LONG_POST_WORDS, MachineText, MachineTextState
from streamstylo.detectors.machine_text.model import MachineTextModel
from streamstylo.events import Post
from streamstylo.settings import Settings
from streamstylo.settings.schema import Depth
from streamstylo.training.corpora import Example


class Replayed(NamedTuple):
    """One account."""

    peak: float  # the highest mean at which it could have been flagged
    last: float
    long_posts: list[float]  # their logits


def replay(model: MachineTextModel, kind: str, depth: Depth, timelines: Iterable[list[Example]]) -> list[Replayed]:
    detector, settings = MachineText(kind, model), Settings(depth=depth)
    detector.load(Resources(settings, model.bundle, SlowAnnotators(settings, model.bundle)))
    return [_account(detector, timeline, model.languages[kind][timeline[0].lang].prior) for timeline in timelines]


def _account(detector: MachineText, timeline: list[Example], prior: float) -> Replayed:
    readings = [PostContext(Post("", ""), example.text, example.lang, []) for example in timeline]
    memory, budget, peak, long_posts = MachineTextState(), MAX_ENCODER_BUDGET, -inf, []
    for reading, measure in zip(readings, detector.measure(readings), strict=True):
        reading.encoder_budget = budget
        answer = detector.judge(reading, measure, memory, 0.5)
        budget = encoder_budget_after(reading)
        if isinstance(answer, Assessment) and answer.signals:
            peak = peak if memory.pool.fits_other_kind else max(peak, memory.pool.mean(prior))
            if reading.text.words >= LONG_POST_WORDS:
                long_posts.append(answer.signals["post"])
    return Replayed(peak, memory.pool.mean(prior), long_posts)
