"""The surviving labels, in log order, and the detectors that have learned them."""

from collections.abc import Mapping

from streamstylo.detectors.base import Detector
from streamstylo.results import Label

Key = tuple[str, str, str]  # detector, post id and account


class LabelBook:
    """What the detectors have learned is a function of the surviving labels and their order, and of nothing else.

    A detector that loses a label goes back to before it, when it is next needed, and learns the later ones again.
    """

    def __init__(self, detectors: Mapping[str, Detector]) -> None:
        self.detectors = detectors
        self._labels: dict[Key, Label] = {}
        self._keys_by_account: dict[str, set[Key]] = {}
        self._accounts: dict[tuple[str, str], str] = {}
        self._learned: dict[str, dict[Key, None]] = {name: {} for name in detectors}  # in order
        self._unlearned: dict[Key, None] = {}
        self._lost: set[Key] = set()  # learned, and since withdrawn or replaced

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

    def teach(self) -> None:
        """Bring the detectors up to date."""
        again = []
        for name in {detector for detector, _, _ in self._lost}:
            learned, undone = self._learned[name], []
            for key in self._lost:
                while key in learned:
                    undone.append(learned.popitem()[0])
            self.detectors[name].unlearn(len(undone))
            again += [key for key in reversed(undone) if key not in self._lost]
        for key in (*again, *self._unlearned):
            self.detectors[key[0]].learn(self._labels[key])
            self._learned[key[0]][key] = None
        self._unlearned, self._lost = {}, set()

    def _remove(self, key: Key) -> None:
        detector, _, account = key
        del self._labels[key]
        self._accounts.pop(key[:2], None)
        self._keys_by_account[account].discard(key)
        if not self._keys_by_account[account]:
            del self._keys_by_account[account]
        self._unlearned.pop(key, None)
        if key in self._learned.get(detector, ()):
            self._lost.add(key)
