"""Trains the whole spam part, from nothing or on top of the one in use."""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.spam.detector import Spam
from streamstylo.detectors.spam.owner import StyleSpace
from streamstylo.detectors.spam.scoring import ADVERT_BELOW
from streamstylo.detectors.spam.signals import SignalWeights, wording_value
from streamstylo.detectors.spam.stored import PART, SpamModel, read_model, write_model
from streamstylo.detectors.spam.training.ngrams import TrainingSet, fit_ngrams
from streamstylo.detectors.spam.training.replay import single_posts
from streamstylo.detectors.spam.training.texts import training_set
from streamstylo.detectors.spam.training.weights import fit_signals
from streamstylo.detectors.spam.training.wording import calibrate
from streamstylo.detectors.spam.wording import WordingReader
from streamstylo.features.ngrams import BUCKETS, Array
from streamstylo.text.encoder import Encoder
from streamstylo.training.corpora import Corpora, Example, require_both_labels
from streamstylo.training.trials import Trial

RARE_SHARE = 0.002  # n-grams in fewer texts than this can tell one campaign from another
MIN_LANGUAGE_SPAM = 50  # with fewer examples of spam in a language, a pass in it says little


def train_spam(tasks: Corpora, base: Bundle, bundle: Bundle, *, from_scratch: bool) -> list[Trial]:
    """A first fit without the held-back posts is calibrated and measured, and a second on all posts is written."""
    require_both_labels(tasks["spam"], "spam")
    old, encoder = read_model(base), bundle.encoder
    labelled = [_spam_part(example, WordingReader(old.wording, base.encoder)) for example in tasks["spam"]]
    checked = [example for example in labelled if example.held_back]
    spam_by_language = Counter(example.lang for example in labelled if example.label)
    languages = {lang for lang, count in spam_by_language.items() if count >= MIN_LANGUAGE_SPAM}
    data, held_back, sources = training_set(labelled, tasks)
    if from_scratch:
        honest = [example for example in tasks["accounts"] if example.held_back]
        trial = _fit_anew(data, held_back, checked, honest, encoder, old.style)
        model = trial._replace(wording=trial.wording._replace(letters=fit_ngrams(data)), languages=sorted(languages))
    else:
        trial, model = _add_to(old, data, held_back, encoder)
        sources.update(base.manifest.parts[PART].sources)
        model = model._replace(languages=old.languages and sorted({*old.languages, *languages}))
    write_model(bundle, model, sorted(sources))
    is_spam = np.array([example.label for example in checked], bool)
    return [Trial("spam", is_spam, _logits(old, base.encoder, checked), _logits(trial, encoder, checked))]


def _fit_anew(
    data: TrainingSet,
    held_back: Array,
    labelled: list[Example],
    honest: list[Example],
    encoder: Encoder,
    style: StyleSpace,
) -> SpamModel:
    """`labelled` and `honest` are the held-back examples."""
    letters = fit_ngrams(data._replace(costs=data.costs * ~held_back))
    wording = calibrate(letters, encoder, labelled, honest)
    rare = np.bincount(data.grams.buckets, minlength=BUCKETS) < max(3, RARE_SHARE * len(data.texts))
    return fit_signals(SpamModel(wording, SignalWeights(0, {}), rare, 0, None, style), encoder, labelled, honest)


def _add_to(old: SpamModel, data: TrainingSet, held_back: Array, encoder: Encoder) -> tuple[SpamModel, SpamModel]:
    """Only the n-gram weights change: they are many, so a correction can stay with the texts that need it."""
    reader, calibration = WordingReader(old.wording, encoder), old.wording.close or old.wording.fast
    slope = old.signals.weights["wording"] * calibration.letters  # logits for each unit of the n-grams' margin
    offsets = np.zeros(len(data.texts))
    for n, wording in enumerate(reader.read_folded(data.texts)):
        logit = old.signals.logit({"wording": wording_value(wording.logit)})
        if logit > -ADVERT_BELOW or data.labels[n]:
            logit = old.signals.logit({"wording": wording_value(reader.read_closely(wording))})
        offsets[n] = logit / slope - wording.margin

    def corrected(costs: Array) -> SpamModel:
        letters = fit_ngrams(data._replace(costs=costs), old.wording.letters, offsets)
        return old._replace(wording=old.wording._replace(letters=letters))

    return corrected(data.costs * ~held_back), corrected(data.costs)


def _logits(model: SpamModel, encoder: Encoder, examples: list[Example]) -> Array:
    detector = Spam()
    detector.use(model, encoder)
    return np.array([model.signals.logit(signals) for signals in single_posts(detector, examples)])


def _spam_part(example: Example, reader: WordingReader) -> Example:
    """A post that quotes spam is spam for its quote, and the words around it must not be learned as spam."""
    if not example.quotes or (example.text.folded and not example.label):
        return example
    parts = [text for text in (example.text, *example.quotes) if text.folded] or [example.text]
    logits = [wording.logit for wording in reader.read(parts)]
    return replace(example, text=parts[np.argmax(logits)])
