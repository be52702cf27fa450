"""Measures of detection quality, for `evaluate` and the scorecard."""

from collections.abc import Sequence

import numpy as np


def ranking(labels: Sequence[bool], scores: Sequence[float | None]) -> dict[str, float]:
    """AUC, and recall at 1% false positives. A missing score ranks lowest, so abstaining on a positive is a miss."""
    if len(set(labels)) < 2:
        return {}
    from sklearn.metrics import roc_auc_score, roc_curve  # slow to import

    ranks = [-1.0 if score is None else score for score in scores]
    false_rates, recalls, _ = roc_curve(labels, ranks, drop_intermediate=False)
    return {"auc": float(roc_auc_score(labels, ranks)), "recall@1%": float(recalls[false_rates <= 0.01].max())}


def rates(labels: Sequence[bool], hits: Sequence[bool]) -> dict[str, float]:
    """The shares of positives and of negatives that were acted on."""
    positive, hit = np.array(labels, bool), np.array(hits, bool)
    groups = {"caught": hit[positive], "false": hit[~positive]}
    return {name: float(group.mean()) for name, group in groups.items() if len(group)}
