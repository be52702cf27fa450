"""The spam part of a bundle."""

from typing import NamedTuple

import numpy as np

from streamstylo.detectors.bundle import Bundle, Part
from streamstylo.detectors.mismatch import stored as mismatch
from streamstylo.detectors.spam.ngram_model import NgramModel
from streamstylo.detectors.spam.owner import StyleSpace
from streamstylo.detectors.spam.signals import SignalWeights
from streamstylo.detectors.spam.wording import Calibration, WordingModel
from streamstylo.errors import require_format
from streamstylo.features.ngrams import Array, side_by_side

PART, VERSION = "spam", 2
FIRST_SHIPPED = "67bdb021f59b8e55"  # the digest of version 1 as shipped, which `train` copied into users' bundles
FIRST_LOGIT_PER_MARGIN = 5.0  # version 1 scored a post by this times its margin's distance from a bar


class SpamModel(NamedTuple):
    wording: WordingModel
    signals: SignalWeights
    rare: Array  # for each bucket, whether few texts have it
    usual_level: float  # of the wording, on most platforms
    languages: list[str] | None  # those with enough spam in the training data, if that is known
    style: StyleSpace  # stored in the mismatch part


def read_model(bundle: Bundle) -> SpamModel:
    arrays, part = bundle.read(PART)
    settings = part.settings
    if "version" not in settings:
        return _from_first_version(arrays, part, read_model(Bundle.open()))
    require_format(f"The spam model in {bundle.folder}", settings["version"], VERSION)
    idf, weights = side_by_side(arrays["idf"], arrays["weights"])
    fast, close = Calibration(**settings["fast"]), settings["close"] and Calibration(**settings["close"])
    styles = mismatch.read_model(bundle).arrays
    return SpamModel(
        WordingModel(NgramModel(idf, weights, settings["ngram_bias"]), fast, close),
        SignalWeights(settings["bias"], settings["signals"]),
        arrays["rare"],
        settings["usual_level"],
        settings["languages"],
        StyleSpace(styles["rows"], styles["projection"]),
    )


def write_model(bundle: Bundle, model: SpamModel, sources: list[str]) -> None:
    letters, fast, close = model.wording
    arrays = {"idf": letters.idf.astype(np.float16), "weights": letters.weights.astype(np.float16), "rare": model.rare}
    settings = {
        "version": VERSION,
        "ngram_bias": letters.bias,
        "fast": fast._asdict(),
        "close": close and close._asdict(),
        "bias": model.signals.bias,
        "signals": model.signals.weights,
        "usual_level": model.usual_level,
        "languages": model.languages,
    }
    bundle.write(PART, arrays, sources, settings)


def _from_first_version(arrays: dict[str, Array], part: Part, shipped: SpamModel) -> SpamModel:
    """A user's own n-grams and bar judge the wording as they did. The other signals take the shipped weights."""
    if part.digest == FIRST_SHIPPED:
        return shipped
    idf, weights = side_by_side(arrays["rarity"], arrays["weights"])
    per_wording = shipped.signals.weights["wording"]
    slope, at_threshold = FIRST_LOGIT_PER_MARGIN / per_wording, -shipped.signals.bias / per_wording
    fast = Calibration(at_threshold - slope * part.settings["bar"], slope)
    wording = WordingModel(NgramModel(idf, weights, part.settings["bias"]), fast, None)
    return shipped._replace(wording=wording, rare=arrays["rare"], languages=None)
