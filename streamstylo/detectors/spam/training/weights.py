"""Fits the weights of the signals with River, and places the threshold."""

import logging
from collections import defaultdict
from random import Random

import numpy as np
from river import linear_model, optim

from streamstylo.detectors.spam.detector import Spam
from streamstylo.detectors.spam.signals import LOWERING, SignalWeights, wording_value
from streamstylo.detectors.spam.stored import SpamModel
from streamstylo.detectors.spam.training import replay
from streamstylo.detectors.spam.training.replay import Sample
from streamstylo.detectors.spam.training.wording import example_weights
from streamstylo.detectors.spam.usual import WORDING_QUANTILE
from streamstylo.detectors.spam.wording import WordingReader
from streamstylo.text.encoder import Encoder
from streamstylo.training.corpora import Example

log = logging.getLogger(__name__)

FALSE_POSTS = 0.01  # the share of held-back legitimate posts that may be flagged. Many were chosen to look like spam
DRAWS, LEARNING_RATE = 400_000, 0.8  # AdaGrad; the rarest scenario is then drawn some hundred times


def fit_signals(model: SpamModel, encoder: Encoder, labelled: list[Example], honest: list[Example]) -> SpamModel:
    """All examples are held back from `model`, whose own weights and usual level are not used."""
    reader = WordingReader(model.wording, encoder)
    legitimate = reader.read([example.text for example in labelled if not example.label and example.text.folded])
    logits = list(map(reader.read_closely, legitimate))
    model = model._replace(usual_level=_usual_level(reader, honest))
    # An account's memory depends on its verdicts, so a first model of the wording alone gives those.
    by_wording = SignalWeights(-wording_value(float(np.quantile(logits, 1 - FALSE_POSTS))), {"wording": 1.0})
    detector = Spam()
    detector.use(model._replace(signals=by_wording), encoder)

    singles = replay.single_posts(detector, labelled)
    posts, members = replay.timelines(detector, honest)
    labels = [bool(example.label) for example in labelled] + [False] * len(posts)
    samples = list(map(Sample, singles + posts, labels, example_weights(labelled, len(posts))))
    samples += replay.scenario_samples(detector, labelled, honest, members)

    fitted = _regression(samples)
    logits = [fitted.logit(signals) for signals, example in zip(singles, labelled, strict=True) if not example.label]
    # Never below the boundary: a few posts that are easily told apart say nothing of where others fall.
    shift = max(0.0, float(np.quantile(logits, 1 - FALSE_POSTS)))
    log.info("spam: the threshold lies %.2f above the regression's boundary", shift)
    return model._replace(signals=SignalWeights(round(fitted.bias - shift, 3), fitted.weights))


def _usual_level(reader: WordingReader, honest: list[Example]) -> float:
    """That of the median platform."""
    logits = defaultdict(list)
    for example, wording in zip(honest, reader.read([example.text for example in honest]), strict=True):
        logits[example.source].append(wording.logit)
    levels = [float(np.quantile(group, WORDING_QUANTILE)) for group in logits.values()]
    return round(float(np.median(levels or [0.0])), 3)


def _regression(samples: list[Sample]) -> SignalWeights:
    """A signal that comes out with the wrong sign is dropped, or a spammer could add it to lower a score."""
    drawn = Random(0).choices(samples, [sample.weight for sample in samples], k=min(DRAWS, 50 * len(samples)))
    dropped: set[str] = set()
    while True:
        model = linear_model.LogisticRegression(optim.AdaGrad(LEARNING_RATE), intercept_lr=0)
        sums: dict[str, float] = defaultdict(float)
        averaged = range(len(drawn) // 2, len(drawn), 500)  # the mean of the later steps is steadier than the last
        for step, (signals, label, _) in enumerate(drawn):
            model.learn_one({"bias": 1.0} | {name: v for name, v in signals.items() if name not in dropped}, label)
            if step in averaged:
                for name, weight in model.weights.items():
                    sums[str(name)] += weight
        weights = {name: round(total / len(averaged), 3) for name, total in sorted(sums.items())}
        bias = weights.pop("bias")
        wrong = {name for name, weight in weights.items() if (weight > 0) == (name in LOWERING)} - {"wording"}
        if not wrong:
            return SignalWeights(bias, weights)
        dropped |= wrong
