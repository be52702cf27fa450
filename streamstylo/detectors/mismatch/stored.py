"""The mismatch part of a bundle."""

from typing import NamedTuple

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.mismatch.close_reading import CloseWeights
from streamstylo.errors import require_format
from streamstylo.features.ngrams import Array

PART = "mismatch"
VERSION = 2
FIRST_SHIPPED = "a6cbfed87f7515fb"  # the digest of version 1 as shipped, which `train` copied into users' bundles


class MismatchModel(NamedTuple):
    arrays: dict[str, Array]  # rows, projection, shares, network and threshold
    sources: list[str]
    close_weights: CloseWeights | None  # None where there was too little to fit them on
    version: str = ""  # profiles and cohorts from under another are made anew


def read_model(bundle: Bundle) -> MismatchModel:
    """Of version 1, what its user trained on their own accounts is the projection. The rest is the shipped part's."""
    arrays, part = bundle.read(PART)
    if "version" in part.settings:
        require_format(f"The mismatch part of the bundle in {bundle.folder}", part.settings["version"], VERSION)
        close = part.settings["close"] and CloseWeights(**part.settings["close"])
        return MismatchModel(arrays, part.sources, close, part.digest[:8])
    shipped = read_model(Bundle.open())
    if part.digest == FIRST_SHIPPED:
        return shipped
    own = {name: arrays[name] for name in ("rows", "projection")}
    return MismatchModel(
        shipped.arrays | own, part.sources, shipped.close_weights, part.digest[:4] + shipped.version[:4]
    )


def write_model(bundle: Bundle, model: MismatchModel) -> None:
    close = model.close_weights and model.close_weights._asdict()
    bundle.write(PART, model.arrays, model.sources, {"version": VERSION, "close": close})
