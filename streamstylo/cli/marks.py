"""Cuts an alert's excerpt where its reasons point, for a terminal to highlight."""

from itertools import pairwise

from streamstylo.results import Alert, Reason


def split_at_marks(alert: Alert) -> list[tuple[str, list[Reason]]]:
    """The whole excerpt in pieces, each with the reasons that mark it. Marks may overlap or overshoot."""
    length = len(alert.excerpt)
    edges = {edge for reason in alert.reasons for mark in reason.marks for edge in mark if 0 < edge < length}
    return [
        (alert.excerpt[start:end], [r for r in alert.reasons if any(low <= start < high for low, high in r.marks)])
        for start, end in pairwise(sorted({0, length, *edges}))
    ]
