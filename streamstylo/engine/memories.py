"""Each detector's memory of an account: where it is stored, and how it is worked out again from the stored posts."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import replace

from streamstylo.detectors.base import Detector, read_posts
from streamstylo.engine.account import MEMORY, UNDO, Account
from streamstylo.engine.accounts import Accounts, History
from streamstylo.engine.policy import Policy
from streamstylo.engine.shared import Overlay
from streamstylo.results import Label
from streamstylo.store.packing import pack, unpacker

# Of one account and detector. A profile takes 12 kB, so eight make a row of 100 kB; and what older labels did has
# been overtaken by the posts and labels since. More labels in a row than this teach the models but not the account.
MAX_UNDO_POINTS, MAX_POINT_LABELS = 8, 1000


class Checkpoint(Struct, array_like=True):
    posts: int  # that the memory has seen
    memory: Raw


class UndoPoint(Struct, array_like=True):
    """A memory as it was before some labels, between which the account did not post."""

    posts: int
    memory: Raw
    labels: dict[int, Label] = {}  # by the post's number


class Memories:
    def __init__(self, accounts: Accounts, shared: Mapping[str, Overlay], policy: Policy) -> None:
        self._accounts, self._rows, self._shared, self._policy = accounts, accounts.rows, shared, policy

    def open(self, account: Account, detector: Detector, *, changing: bool = True) -> Any:
        """The memory, with all the account's posts so far in it."""
        if detector.checkpoint_posts == 1:
            memory: Any = account.memories.get(detector.name)
            if type(memory) is not detector.Memory:
                memory = detector.Memory() if memory is None else unpacker(detector.Memory)(memory)
                account.memories[detector.name] = memory
            return memory
        key = account.row(MEMORY, detector.name)
        dormant = account.memories.pop(detector.name, None)
        first: Any = dormant or detector.Memory()
        checkpoint: Any = self._rows.get(key, Checkpoint) or Checkpoint(0, first)
        if type(checkpoint.memory) is Raw:
            checkpoint.memory = unpacker(detector.Memory)(checkpoint.memory)
        if checkpoint.posts < account.posts:
            self._judge_again(account, detector, checkpoint.memory, range(checkpoint.posts, account.posts))
            checkpoint.posts = account.posts
        if changing:
            account.checkpoints.setdefault(detector.name, 0)
            (self._rows.put_deferred if dormant is None else self._rows.put)(key, checkpoint)
        return checkpoint.memory

    def checkpoint(self, account: Account, detector: Detector, *, force: bool) -> None:
        """After `open`: note the account's new count of posts, and have the memory saved if that is due."""
        key = account.row(MEMORY, detector.name)
        if detector.checkpoint_posts > 1 and (checkpoint := self._rows.get(key, Checkpoint)):
            checkpoint.posts = account.posts
            # A memory can be worked out again only from posts that are still stored.
            unsaved = account.posts - account.checkpoints[detector.name]
            if force or unsaved >= detector.checkpoint_posts or unsaved > len(account.recent_sizes):
                account.checkpoints[detector.name] = account.posts
                self._rows.put(key, checkpoint)

    def relabel(self, account: Account, detector: Detector, number: int, label: Label) -> None:
        """Take back what an earlier label on this post did to the memory, and apply the new one."""
        memory, key = self.open(account, detector), account.row(UNDO, detector.name)
        points = self._rows.get(key, list[UndoPoint]) or []
        if (first := next((n for n, point in enumerate(points) if number in point.labels), None)) is not None:
            del points[first].labels[number]
            self._replay(account, detector, memory, points[first:])
            points = [point for point in points if point.labels]
        if label.label is not None:
            if not points or points[-1].posts < account.posts:
                points = [*points[1 - MAX_UNDO_POINTS :], UndoPoint(account.posts, Raw(pack(memory)))]
            if len(points[-1].labels) < MAX_POINT_LABELS:
                bare = replace(label, text="", links=(), quoted="", name="", hashes=b"", features={}, note=None)
                points[-1].labels[number] = bare
                detector.apply_label(memory, bare, number, account.posts)
        self._rows.put(key, points or None)
        account.labelled = tuple(sorted({*account.labelled, detector.name} - {None if points else detector.name}))
        self.checkpoint(account, detector, force=True)

    def _replay(self, account: Account, detector: Detector, memory: Any, points: list[UndoPoint]) -> None:
        """Go back to the first point, and forward again through the labels and posts since."""
        earlier = unpacker(detector.Memory)(points[0].memory)
        for name in earlier.__struct_fields__:
            setattr(memory, name, getattr(earlier, name))
        for point, end in zip(points, [*(later.posts for later in points[1:]), account.posts], strict=True):
            point.memory = Raw(pack(memory))
            for number, label in point.labels.items():
                detector.apply_label(memory, label, number, point.posts)
            self._judge_again(account, detector, memory, range(point.posts, end))

    def _judge_again(self, account: Account, detector: Detector, memory: Any, numbers: range) -> None:
        """Only the memory changes. Posts that are no longer stored are left out."""
        first, shared = account.recent_numbers().start, Overlay({}, self._shared[detector.name])
        for number in range(max(first, numbers.start), numbers.stop):
            if stored := self._accounts.recent(account, number):
                [reading] = readings = read_posts([stored.post])
                [measure] = detector.measure(readings)
                reading.lang, reading.now, reading.earlier_posts = stored.lang, stored.now, number
                reading.history, reading.shared = History(self._rows, account, range(first, number)), shared
                reading.encoder_budget = account.encoder_budget
                detector.judge(reading, measure, memory, self._policy.thresholds(stored.post.channel)[detector.name])
