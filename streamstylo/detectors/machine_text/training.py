"""Trains the bundle's part `prose`, from nothing or on top of the one in use."""

import logging
from functools import cache
from random import Random

import numpy as np

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.machine_text import english_encoder
from streamstylo.detectors.machine_text.calibration import LANGUAGES, calibrate
from streamstylo.detectors.machine_text.model import (
    KINDS,
    MIN_WORDS,
    PART,
    VERSION,
    MachineTextModel,
    heads_of,
    word_counts,
)
from streamstylo.detectors.machine_text.ngram_training import correction, fit_ngrams
from streamstylo.features.ngrams import Array
from streamstylo.training.corpora import Corpora, Example, TooLittleData, require_both_labels
from streamstylo.training.machine_text import by_generation
from streamstylo.training.trials import LOWEST_MARGIN, Trial

log = logging.getLogger(__name__)

TRIAL_POSTS = 1_000  # for each kind: the encoder takes milliseconds a post


def train_prose(tasks: Corpora, base: Bundle, bundle: Bundle, *, from_scratch: bool) -> list[Trial]:
    old = MachineTextModel(base)
    kinds = _fit_new(tasks, bundle) if from_scratch else _add_to(tasks, old, bundle)
    new = MachineTextModel(bundle)
    if new.is_current:
        bundle.remove(english_encoder.PART, english_encoder.FILES)
    return [trial for kind in kinds for trial in _trials(kind, tasks[kind], old, new)]


def _add_to(tasks: Corpora, model: MachineTextModel, bundle: Bundle) -> list[str]:
    """Correct the weights of each kind that has enough labels, and return those kinds. Calibrations stay."""
    weights, trained, lacking = {head: model.arrays[head].copy() for head in model.heads}, [], []
    sources = set(model.part.sources)
    for kind in (kind for kind in KINDS if tasks[kind]):
        languages = model.languages[kind]
        examples = [e for e in tasks[kind] if e.lang in languages and e.text.words >= MIN_WORDS]
        if unused := len(tasks[kind]) - len(examples):
            log.warning(
                "Not used: %d for %s, under %d words or not in %s.", unused, kind, MIN_WORDS, "/".join(languages)
            )
        try:
            require_both_labels(examples, kind)
        except TooLittleData as error:
            lacking.append(str(error))
            continue
        fitted = [example for example in examples if not example.held_back]
        change = correction(model, kind, fitted)
        for head in weights.keys() & heads_of(kind):
            weights[head] += change
        sources.update(example.source for example in fitted)
        trained.append(kind)
    if not trained:
        raise TooLittleData(" ".join(lacking))
    for message in lacking:
        log.warning("Left as it was. %s", message)
    arrays = {name: array.astype(np.float16) for name, array in (weights | {"rarity": model.arrays["rarity"]}).items()}
    bundle.write(PART, arrays | {"ranks": model.arrays["ranks"]}, sorted(sources), model.part.settings)
    return trained


def _fit_new(tasks: Corpora, bundle: Bundle) -> list[str]:
    languages = {lang for kind in KINDS for lang in LANGUAGES[kind]}
    usable = {
        task: [e for e in examples if e.lang in languages and e.text.words >= MIN_WORDS]
        for task, examples in (
            by_generation(tasks) | {task: tasks[task] for task in ("translated", "accounts")}
        ).items()
    }
    if not any(example.label for example in usable["generated"]):  # one model is enough for one generation
        usable["generated"], usable["older"] = usable["generated"] + usable["older"], []
    for kind in KINDS:
        require_both_labels(usable[kind], kind)
    sources = sorted({example.source for examples in usable.values() for example in examples})
    arrays = fit_ngrams(usable)
    bundle.write(PART, arrays, sources, {"version": VERSION} | {kind: {} for kind in KINDS})
    model = MachineTextModel(bundle)
    model.read_passage = cache(model.read_passage)  # type: ignore[method-assign]  # each is met many times
    calibrate(model, {task: [e for e in examples if e.held_back] for task, examples in usable.items()})
    bundle.write(PART, arrays, sources, {"version": VERSION, **model.languages})
    return list(KINDS)


def _trials(kind: str, examples: list[Example], old: MachineTextModel, new: MachineTextModel) -> list[Trial]:
    """Single held-back posts under both models: by n-grams alone, and with the encoder."""
    languages = {*old.languages[kind], *new.languages[kind]}
    examples = [e for e in examples if e.held_back and e.lang in languages and e.text.words >= MIN_WORDS]
    sample = Random(0).sample(examples, min(len(examples), TRIAL_POSTS))
    return [
        Trial(
            name,
            np.array([example.label for example in posts], bool),
            _post_margins(old, kind, posts, encode),
            _post_margins(new, kind, posts, encode),
        )
        for name, posts, encode in ((kind, examples, False), (f"{kind} with the encoder", sample, True))
        if len({example.label for example in posts}) == 2
    ]


def _post_margins(model: MachineTextModel, kind: str, examples: list[Example], encode: bool) -> Array:
    """Each post's logit, less the threshold that an account of such posts is held to."""

    def judge(example: Example, margin: float, older_margin: float, words: int) -> float:
        calibration, text = model.languages[kind].get(example.lang), example.text
        if calibration is None:
            return LOWEST_MARGIN
        if encode and calibration.close:
            logit = calibration.logit(margin, older_margin, words, model.read_closely(text))
            return logit - calibration.close_threshold
        return calibration.logit(margin, older_margin, words) - calibration.fast_threshold

    grams = model.hash(texts := [example.text for example in examples])
    margins = model.margins(grams)
    return np.array(list(map(judge, examples, margins[kind], margins["older"], word_counts(texts, grams))))
