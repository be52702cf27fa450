"""The labels in force, in log order, and how far the detectors have learned them."""

import logging
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

import msgspec

from streamstylo.errors import SURROUNDINGS, place_of_failure
from streamstylo.results import Label

if TYPE_CHECKING:
    from streamstylo.detectors.base import Detector

log = logging.getLogger(__name__)

# A withdrawal takes effect before the next post. Only in a flood of them, once this many seconds have gone into
# learning again, are they gathered so that it takes no more than this share of the time.
BURST_SECONDS, TIME_SHARE = 10.0, 0.25

FORMAT = 2

Key = tuple[str, str, str]  # account, post id and detector


def key_of(label: Label) -> Key:
    return label.account, label.post_id, label.detector


def withdrawal(key: Key) -> Label:
    account, post_id, detector = key
    return Label(detector, account, post_id, None)


def encode_label(label: Label) -> tuple[bytes, bytes | None]:
    """A key, which a later label replaces, and a value. A withdrawal has none, so storing it removes the text."""
    value = None if label.label is None else msgspec.json.encode({"version": FORMAT, "label": label})
    return msgspec.json.encode(key_of(label)), value


class LabelLog:
    """What the detectors have learned is a function of the labels in force and their order, and of nothing else."""

    def __init__(self, detectors: Mapping[str, "Detector"]) -> None:
        self.labels: dict[Key, Label] = {}
        self.staged: dict[Key, Label] = {}  # on their way to a log that all workers share
        self._detectors: dict[str, Detector] = {}
        self._by_account: dict[str, dict[Key, None]] = {}
        self._by_post: dict[str, dict[Key, None]] = {}
        self._new: dict[str, dict[Key, Label]] = {}
        self._learned: dict[str, list[Label]] = {}
        self._places: dict[int, int] = {}  # in `_learned`, by the identity of each label that is still in force
        self._first_lost: dict[str, int] = {}  # by detector, the first place there whose label is gone
        self._rested_at = 0.0  # from when relearning is back within its share of the time
        self.add_learners(detectors)

    def add_learners(self, detectors: Mapping[str, "Detector"]) -> None:
        """Those that are new will learn all their labels in force."""
        for name in detectors.keys() - self._detectors.keys():
            self._detectors[name], self._learned[name] = detectors[name], []
            self._new[name] = {key: label for key, label in self.labels.items() if label.detector == name}

    def find(self, key: Key) -> Label | None:
        return self.staged.get(key) or self.labels.get(key)

    def keys_of(self, account: str) -> list[Key]:
        return [*self._by_account.get(account, ()), *(key for key in self.staged if key[0] == account)]

    def keys_on(self, post_id: str) -> list[Key]:
        return [*self._by_post.get(post_id, ()), *(key for key in self.staged if key[1] == post_id)]

    def add(self, label: Label) -> None:
        key = key_of(label)
        if self.staged.get(key) == label:
            del self.staged[key]
        if key in self.labels:
            self._remove(key)
        if label.label is not None:
            self.labels[key] = label
            self._by_account.setdefault(label.account, {})[key] = None
            self._by_post.setdefault(label.post_id, {})[key] = None
            if label.detector in self._new:
                self._new[label.detector][key] = label

    def sync_models(self, *, at_once: bool = False) -> None:
        for name, new in self._new.items():
            if not new and name not in self._first_lost:
                continue
            learned, began = self._learned[name], time.monotonic()
            may_relearn = at_once or self._rested_at - began < BURST_SECONDS / TIME_SHARE
            kept = self._first_lost.pop(name, len(learned)) if may_relearn else len(learned)
            dropped = len(learned) - kept
            learned[kept:] = [*(label for label in learned[kept:] if id(label) in self._places), *new.values()]
            self._places.update(zip(map(id, learned[kept:]), range(kept, len(learned)), strict=True))
            new.clear()
            self._teach(name, dropped, learned[kept:])
            if dropped:
                self._rested_at = max(self._rested_at, began) + (time.monotonic() - began) / TIME_SHARE

    def _teach(self, name: str, dropped: int, labels: list[Label]) -> None:
        try:
            self._detectors[name].sync_models(dropped, labels)
        except SURROUNDINGS:
            raise
        except Exception as error:  # the log is read at every start, so raising would stop the monitor for good
            log.warning("The detector %s failed to learn a label: %s", name, place_of_failure(error))

    def _remove(self, key: Key) -> None:
        account, post_id, detector = key
        label = self.labels.pop(key)
        for index, name in (self._by_account, account), (self._by_post, post_id):
            del index[name][key]
            if not index[name]:
                del index[name]
        self._new.get(detector, {}).pop(key, None)
        if (place := self._places.pop(id(label), None)) is not None:
            self._first_lost[detector] = min(place, self._first_lost.get(detector, place))
