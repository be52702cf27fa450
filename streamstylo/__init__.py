"""Flags spam, machine-written text and taken-over accounts in a stream of posts."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamstylo.detectors.base import Assessment, Detector, PostContext
    from streamstylo.errors import BadRecord, UserError
    from streamstylo.monitor import Monitor, Result
    from streamstylo.results import Alert, Evidence, Finding, Implication, Label, Reason, Verdict

# ONNX Runtime reports to its makers by default. Its own switch comes too late for the first report.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "Alert",
    "Assessment",
    "BadRecord",
    "Detector",
    "Evidence",
    "Finding",
    "Implication",
    "Label",
    "Monitor",
    "PostContext",
    "Reason",
    "Result",
    "UserError",
    "Verdict",
]


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts without NumPy and Numba.
    if name in __all__:
        for module in ("errors", "results", "detectors.base", "monitor"):
            if value := getattr(import_module(f"streamstylo.{module}"), name, None):
                return value
    raise AttributeError(f"module 'streamstylo' has no attribute {name!r}")
