"""River's running estimate of a quantile, by which the detectors learn what is usual on a platform."""

from collections.abc import Iterable


def estimate_quantile(values: Iterable[float], share: float) -> float:
    from river.stats import Quantile  # slow to import, and a short run never gets here

    estimate = Quantile(share)
    for value in values:
        estimate.update(value)
    return estimate.get() or 0.0
