import pytest

from streamstylo.training.measures import ranking


def test_recall_is_taken_above_all_but_one_in_a_hundred_negatives():
    result = ranking([False] * 100 + [True] * 4, [*range(100), 97.5, 98, 98.5, 200])
    assert result == pytest.approx({"auc": (0.98 + 0.985 + 0.99 + 1) / 4, "recall@1%": 0.5})


def test_abstaining_on_a_positive_is_a_miss():
    assert ranking([True, True, False], [None, 0.5, 0.0]) == {"auc": 0.5, "recall@1%": 0.5}
