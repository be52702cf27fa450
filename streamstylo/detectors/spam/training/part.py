"""Trains the whole spam part, from nothing or on top of the one in use."""

import shutil
from collections import Counter
from functools import cache

import numpy as np
from msgspec.structs import replace

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.spam.detector import Spam
from streamstylo.detectors.spam.signals import SignalWeights, wording_value
from streamstylo.detectors.spam.stored import ENCODER_PART, PART, SpamModel, is_current, read_model, write_model
from streamstylo.detectors.spam.training.ngrams import TrainingSet, fit_ngrams
from streamstylo.detectors.spam.training.replay import single_posts
from streamstylo.detectors.spam.training.texts import training_set
from streamstylo.detectors.spam.training.weights import fit_signals
from streamstylo.detectors.spam.training.wording import fit_fast_models, fit_wording
from streamstylo.detectors.spam.wording import Embedders, WordingReader
from streamstylo.features.ngrams import BUCKETS, Array
from streamstylo.text.multilingual import MODEL_FILE
from streamstylo.text.token_table import TABLE_FILE, TOKENIZER_FILE
from streamstylo.training.corpora import Corpora, Example, require_both_labels
from streamstylo.training.trials import Trial

RARE_SHARE = 0.002  # n-grams in fewer texts than this can tell one campaign from another
MIN_LANGUAGE_SPAM = 50  # with fewer examples of spam in a language, a pass in it says little


def train_spam(tasks: Corpora, base: Bundle, bundle: Bundle, *, from_scratch: bool) -> list[Trial]:
    """A first fit without the held-back posts is calibrated and measured, and a second on all posts is written."""
    require_both_labels(tasks["spam"], "spam")
    if not is_current(base):  # a model of an earlier version cannot be added to
        base = Bundle.open()
    if ENCODER_PART not in bundle.manifest.parts:
        _copy_encoder(base, bundle)
    old, old_embedders, embedders = read_model(base), Embedders(base.folder), Embedders(bundle.folder)
    embedders.closely = cache(embedders.closely)  # scenarios use each text many times
    labelled = [_judged_part(example, WordingReader(old.wording, old_embedders)) for example in tasks["spam"]]
    checked = [example for example in labelled if example.held_back]
    spam_by_language = Counter(example.lang for example in labelled if example.label)
    languages = {lang for lang, count in spam_by_language.items() if count >= MIN_LANGUAGE_SPAM}
    data, held_back, sources = training_set(labelled, tasks)
    if from_scratch:
        trial, model = train_anew(data, held_back, labelled, tasks["accounts"], embedders)
    else:
        trial, model = _add_to(old, data, held_back, embedders)
        sources.update(base.manifest.parts[PART].sources)
        languages.update(old.languages)
    write_model(bundle, model._replace(languages=sorted(languages)), sorted(sources))
    is_spam = np.array([example.label for example in checked], bool)
    return [Trial("spam", is_spam, _logits(old, old_embedders, checked), _logits(trial, embedders, checked))]


def train_anew(
    data: TrainingSet, held_back: Array, labelled: list[Example], honest: list[Example], embedders: Embedders
) -> tuple[SpamModel, SpamModel]:
    embeddings = embedders.table.embed(data.texts)
    wording = fit_wording(data._replace(costs=data.costs * ~held_back), embeddings, labelled + honest, embedders)
    rare = np.bincount(data.grams.buckets, minlength=BUCKETS) < max(3, RARE_SHARE * len(data.texts))
    checked = ([example for example in examples if example.held_back] for examples in (labelled, honest))
    trial = fit_signals(SpamModel(wording, SignalWeights(0, {}), rare, 0, 0, []), embedders, *checked)
    letters, table_head = fit_fast_models(data, embeddings)
    return trial, trial._replace(wording=wording._replace(letters=letters, table_head=table_head))


def _add_to(old: SpamModel, data: TrainingSet, held_back: Array, embedders: Embedders) -> tuple[SpamModel, SpamModel]:
    """Only the n-gram weights change: they are many, so a correction can stay with the texts that need it."""
    reader = WordingReader(old.wording, embedders)
    slope = old.signals.weights["wording"] * old.wording.close.letters  # logits for each unit of the n-grams' margin
    offsets = np.zeros(len(data.texts))
    for n, wording in enumerate(reader.read(data.texts)):
        logit = old.signals.logit({"wording": wording_value(wording.logit)})
        if logit > old.gate or data.labels[n]:
            logit = old.signals.logit({"wording": wording_value(reader.read_closely(wording))})
        offsets[n] = logit / slope - wording.answers[0]

    def corrected(costs: Array) -> SpamModel:
        letters = fit_ngrams(data._replace(costs=costs), old.wording.letters, offsets)
        return old._replace(wording=old.wording._replace(letters=letters))

    return corrected(data.costs * ~held_back), corrected(data.costs)


def _copy_encoder(source: Bundle, bundle: Bundle) -> None:
    for file in (MODEL_FILE, TABLE_FILE, TOKENIZER_FILE):
        shutil.copyfile(source.folder / file, bundle.folder / file)
    part = source.manifest.parts[ENCODER_PART]
    bundle.register(ENCODER_PART, MODEL_FILE, part.sources, part.settings)


def _logits(model: SpamModel, embedders: Embedders, examples: list[Example]) -> Array:
    detector = Spam()
    detector.use(model, embedders)
    return np.array([model.signals.logit(signals) for signals in single_posts(detector, examples)])


def _judged_part(example: Example, reader: WordingReader) -> Example:
    """A post that quotes spam is spam for its quote, and must not condemn the innocent words around it."""
    if not example.quotes or (example.text.folded and not example.label):
        return example
    parts = [text for text in (example.text, *example.quotes) if text.folded] or [example.text]
    logits = [wording.logit for wording in reader.read([text.folded for text in parts])]
    return replace(example, text=parts[np.argmax(logits)])
