"""The spam part of a bundle."""

from typing import NamedTuple

import numpy as np

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.spam.meaning import Head
from streamstylo.detectors.spam.ngram_model import NgramModel
from streamstylo.detectors.spam.signals import SignalWeights
from streamstylo.detectors.spam.wording import Calibration, WordingModel
from streamstylo.errors import UserError
from streamstylo.features.ngrams import Array, side_by_side

PART, ENCODER_PART = "spam", "multilingual"
VERSION = 2
FIRST_SHIPPED = "67bdb021f59b8e55"  # the digest of version 1 as shipped, which `train` copied into users' bundles
HEADS = ("table_head", "encoder_head")


class SpamModel(NamedTuple):
    wording: WordingModel
    signals: SignalWeights
    rare: Array  # for each bucket, whether few texts have it
    gate: float  # the encoder reads a post whose logit lies above this
    usual_level: float  # of the wording, on most platforms
    languages: list[str]  # those with enough spam in the training data


def is_current(bundle: Bundle) -> bool:
    part = bundle.manifest.parts.get(PART)
    return part is None or part.settings.get("version") == VERSION  # reading a missing part names the fault


def spam_bundle(bundle: Bundle) -> Bundle:
    """The bundle to take the spam part from. One that its user never trained stands for the shipped one."""
    if is_current(bundle):
        return bundle
    part = bundle.manifest.parts[PART]
    if part.digest == FIRST_SHIPPED:
        return Bundle.open()
    raise UserError(
        f"The spam part of the bundle in {bundle.folder} has version {part.settings.get('version', 1)}, and this "
        f"release reads {VERSION}. Train it again with `streamstylo train DATA --part spam --out NEW_FOLDER`, which "
        "keeps the other parts."
    )


def read_model(bundle: Bundle) -> SpamModel:
    arrays, part = bundle.read(PART)
    settings = part.settings
    idf, weights = side_by_side(arrays["idf"], arrays["weights"])
    table_head, encoder_head = (Head(*(arrays[f"{head}.{field}"] for field in Head._fields)) for head in HEADS)
    fast, close = Calibration(**settings["fast"]), Calibration(**settings["close"])
    return SpamModel(
        WordingModel(NgramModel(idf, weights, settings["ngram_bias"]), table_head, encoder_head, fast, close),
        SignalWeights(settings["bias"], settings["signals"]),
        arrays["rare"],
        settings["gate"],
        settings["usual_level"],
        settings["languages"],
    )


def write_model(bundle: Bundle, model: SpamModel, sources: list[str]) -> None:
    wording = model.wording
    arrays = {"idf": wording.letters.idf.astype(np.float16), "weights": wording.letters.weights.astype(np.float16)}
    arrays |= {f"{head}.{field}": array for head in HEADS for field, array in getattr(wording, head)._asdict().items()}
    settings = {
        "version": VERSION,
        "ngram_bias": wording.letters.bias,
        "fast": wording.fast._asdict(),
        "close": wording.close._asdict(),
        "bias": model.signals.bias,
        "signals": model.signals.weights,
        "gate": model.gate,
        "usual_level": model.usual_level,
        "languages": model.languages,
    }
    bundle.write(PART, arrays | {"rare": model.rare}, sources, settings)
