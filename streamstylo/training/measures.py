"""Measures of detection quality, for `evaluate` and the scorecard."""

from collections.abc import Sequence

import numpy as np


def ranking(labels: Sequence[bool], scores: Sequence[float | None]) -> dict[str, float]:
    """AUC, and recall at 1% false positives. A missing score ranks lowest, so abstaining on a positive is a miss."""
    if len(set(labels)) < 2:
        return {}
    # Not scikit-learn's, which takes longer to import than a few thousand posts take to judge.
    ranks, positive = np.array([-1.0 if score is None else score for score in scores]), np.array(labels, bool)
    wanted, others = ranks[positive], np.sort(ranks[~positive])
    beaten = (others.searchsorted(wanted, "left") + others.searchsorted(wanted, "right")) / 2  # a tie counts half
    threshold = others[-1 - len(others) // 100]
    return {"auc": float(beaten.mean() / len(others)), "recall@1%": float(np.mean(wanted > threshold))}


def rates(labels: Sequence[bool], hits: Sequence[bool]) -> dict[str, float]:
    """The shares of positives and of negatives that were acted on."""
    positive, hit = np.array(labels, bool), np.array(hits, bool)
    groups = {"caught": hit[positive], "false": hit[~positive]}
    return {name: float(group.mean()) for name, group in groups.items() if len(group)}
