"""Makes the built-in detectors, and the extra ones that the settings name."""

from pkgutil import resolve_name

from streamstylo.detectors.base import Detector, Resources
from streamstylo.detectors.machine_text.detector import machine_text_detectors
from streamstylo.detectors.mismatch.detector import Mismatch
from streamstylo.detectors.spam.detector import Spam
from streamstylo.errors import UserError


def load_detectors(resources: Resources) -> list[Detector]:
    detectors: list[Detector] = [Spam(), *machine_text_detectors(resources.bundle), Mismatch()]
    for path in resources.settings.plugins:
        detector = _make_plugin(path)
        if detector.name in ("probe", *(other.name for other in detectors)):
            raise UserError(f"The plug-in `{path}` is named `{detector.name}`, which is taken.")
        detectors.append(detector)
    for detector in detectors:
        detector.load(resources)
        detector.configure(resources.settings)
    return detectors


def _make_plugin(path: str) -> Detector:
    try:
        factory = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"Cannot load the plug-in `{path}`: {error}") from None
    detector = factory()
    if not isinstance(detector, Detector):
        raise UserError(f"The plug-in `{path}` must give a streamstylo.Detector, not {type(detector).__name__}.")
    if type(detector).judge is Detector.judge:
        raise UserError(f"The plug-in `{path}` has no `judge` method.")
    return detector
