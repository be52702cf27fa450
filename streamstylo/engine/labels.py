"""The surviving labels, in log order, and the detectors that have learned them."""

import math
from collections.abc import Mapping

from streamstylo.detectors.base import Detector
from streamstylo.results import Label

# Learning labels again is paid for in posts, so that a flood of revisions cannot take time that grows with its square.
POSTS_PER_LABEL = 10
MAX_CREDIT = 1000 * POSTS_PER_LABEL

Key = tuple[str, str, str]  # detector, post id and account


class LabelBook:
    """What the detectors have learned is a function of the surviving labels and their order, and of nothing else.

    A detector that loses a label goes back to before it and learns the later ones again. That happens before the next
    post or, if it has been happening much of late, once enough posts have passed.
    """

    def __init__(self, detectors: Mapping[str, Detector]) -> None:
        self.detectors = detectors
        self._credit = MAX_CREDIT
        self._labels: dict[Key, Label] = {}
        self._keys_by_account: dict[str, set[Key]] = {}
        self._accounts: dict[tuple[str, str], str] = {}
        self._unlearned: dict[Key, None] = {}
        self._learned: dict[str, list[Key]] = {name: [] for name in detectors}
        self._places: dict[Key, int] = {}  # of the surviving labels, in `_learned`
        self._first_lost: dict[str, int] = {}  # by detector, the first place there whose label is gone

    def all(self) -> list[Label]:
        return list(self._labels.values())

    def find(self, detector: str, post_id: str, account: str | None) -> Label | None:
        if account is None:
            account = self._accounts.get((detector, post_id), "")
        return self._labels.get((detector, post_id, account))

    def add(self, label: Label) -> None:
        key = label.detector, label.post_id, label.account
        if key in self._labels:
            if self._labels[key] == label and key == next(reversed(self._labels)):
                return
            self._remove(key)
        if label.label is not None:
            self._labels[key], self._accounts[key[:2]] = label, label.account
            self._keys_by_account.setdefault(label.account, set()).add(key)
            if label.detector in self.detectors:
                self._unlearned[key] = None

    def forget(self, account: str) -> None:
        for key in list(self._keys_by_account.get(account, ())):
            self._remove(key)

    def teach(self, *, wholly: bool = False) -> float:
        """Bring the detectors up to date. Return how many posts may be judged before the next call."""
        if wholly or self._credit >= 0:
            while self._first_lost:
                self._learn_again(*self._first_lost.popitem())
        for key in self._unlearned:
            self._learn(key)
        self._unlearned = {}
        return -self._credit if self._first_lost else math.inf

    def count_posts(self, count: int) -> None:
        self._credit = min(MAX_CREDIT, self._credit + count)

    def _learn(self, key: Key) -> None:
        learned = self._learned[key[0]]
        self._places[key] = len(learned)
        learned.append(key)
        self.detectors[key[0]].learn(self._labels[key])

    def _learn_again(self, detector: str, first: int) -> None:
        learned = self._learned[detector]
        survivors = [key for place, key in enumerate(learned[first:], first) if self._places.get(key) == place]
        self.detectors[detector].unlearn(len(learned) - first)
        del learned[first:]
        for key in survivors:
            self._learn(key)
        self._credit -= POSTS_PER_LABEL * len(survivors)

    def _remove(self, key: Key) -> None:
        detector, _, account = key
        del self._labels[key]
        self._accounts.pop(key[:2], None)
        self._keys_by_account[account].discard(key)
        if not self._keys_by_account[account]:
            del self._keys_by_account[account]
        self._unlearned.pop(key, None)
        if (place := self._places.pop(key, None)) is not None:
            self._first_lost[detector] = min(place, self._first_lost.get(detector, place))
