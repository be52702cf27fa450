"""Compares a newly trained model with the one in use, on examples that it was not fitted on."""

from typing import NamedTuple

import numpy as np

from streamstylo.features.ngrams import Array
from streamstylo.training.measures import ranking, rates

FALSE_ALARM_COST = 3  # against a miss, with both classes equally common: a moderator's queue must stay quiet
MAX_AUC_LOSS = 0.02  # on the hundred posts that a small set holds back, one swapped post moves AUC about this much
LOWEST_MARGIN = -1e9  # stands for an abstention


class Trial(NamedTuple):
    """Two models' margins on the same held-back examples. A margin above 0 is a flag."""

    name: str
    labels: Array
    before: Array
    after: Array

    @property
    def is_worse(self) -> bool:
        """Whether it ranks clearly worse, or its decisions cost more by over one standard error of the difference."""
        values = np.where(self.labels, 1 / self.labels.sum(), -FALSE_ALARM_COST / (~self.labels).sum())
        gains = values * ((self.after > 0).astype(int) - (self.before > 0))
        auc_loss = self._measures(self.before)["auc"] - self._measures(self.after)["auc"]
        return bool(auc_loss > MAX_AUC_LOSS or gains.sum() + np.linalg.norm(gains) < -1e-9)

    def __str__(self) -> str:
        before, after = self._measures(self.before), self._measures(self.after)
        names = {"auc": "AUC", "caught": "caught", "false": "false"}
        changes = ", ".join(f"{name} {before[key]:.3f} to {after[key]:.3f}" for key, name in names.items())
        return f"{self.name}, {len(self.labels):,} held back: {changes}"

    def _measures(self, margins: Array) -> dict[str, float]:
        labels = self.labels.tolist()
        return ranking(labels, margins.tolist()) | rates(labels, (margins > 0).tolist())
