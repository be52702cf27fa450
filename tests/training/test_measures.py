import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from streamstylo.training.measures import ranking


@pytest.mark.parametrize("negatives", [1, 99, 100, 700, 1234])
@pytest.mark.parametrize("decimals", [0, 2, 9])
def test_ranking_agrees_with_scikit_learn(negatives, decimals):
    labels = np.arange(negatives + 300) >= negatives
    scores = np.random.default_rng(0).normal(2 * labels).round(decimals)
    false_rate, recall, _ = roc_curve(labels, scores, drop_intermediate=False)
    expected = {"auc": roc_auc_score(labels, scores), "recall@1%": recall[false_rate <= 0.01].max()}
    assert ranking(labels.tolist(), scores.tolist()) == pytest.approx(expected)


def test_abstaining_on_a_positive_is_a_miss():
    assert ranking([True, True, False], [None, 0.5, 0.0]) == {"auc": 0.5, "recall@1%": 0.5}
