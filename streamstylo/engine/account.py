"""What is remembered of one account, and its stored form."""

from operator import attrgetter
from typing import Any
from zlib import crc32

import msgspec
from msgspec import Struct

from streamstylo.detectors.annotators import MAX_READINGS
from streamstylo.detectors.base import Detector, Held
from streamstylo.detectors.mismatch.detector import MAX_LANGUAGES
from streamstylo.engine.packing import pack, unpack, unpack_part
from streamstylo.events import Post
from streamstylo.text.language import UNKNOWN

FORMAT = 1
ID_WINDOW = 100
HELD_CHARS = 1200  # of one post
HELD_BUDGET, MIN_HELD, HELD_OVERHEAD = 4000, 14, 50
MAX_FLAGGED = 3
DELETED = -1

_key_of = attrgetter("key")


def digest_of(post: Post) -> int:
    """What tells an edit from a repeat."""
    digest = crc32(post.text.encode())
    return crc32(repr((post.links, post.quoted)).encode(), digest) if post.links or post.quoted else digest


class Account(Struct, array_like=True):
    name: str
    last_seen: float | None = None
    offsets: dict[str, int] = {}  # for the driver: the last offset applied from each input
    posts: int = 0
    digests: dict[int, int] = {}  # the id window: each post's key, and a digest of its text
    edit_times: dict[int, float] = {}
    held: list[Held] = []
    held_size: int = 0
    flagged: list[Held] = []  # alerted posts stay longer, as they are the ones that moderators label
    languages: tuple[str, ...] = ()  # the latest first
    new_language: str = UNKNOWN  # of the last identified post, if it was none of those
    readings_left: float = MAX_READINGS
    alerted: dict[str, tuple[float | None, int]] = {}  # by detector: the time and the count of posts
    memories: dict[str, msgspec.Raw] = {}  # by detector; each is decoded when first asked for

    def post_keys(self) -> list[int]:
        """The `post_key` of every post still in the id window."""
        return list(self.digests)

    def memory(self, detector: Detector) -> Any:
        memory: Any = self.memories.get(detector.name)
        if type(memory) is not detector.Memory:
            memory = detector.Memory() if memory is None else unpack_part(memory, detector.Memory)
            self.memories[detector.name] = memory
        return memory

    def settle_language(self, lang: str, *, sure: bool, keep: bool) -> str:
        """The language to judge a post in: its own if that is sure or known here, otherwise the account's latest."""
        known = self.languages
        if lang == UNKNOWN or (known and not sure and lang not in known):
            return known[0] if known else UNKNOWN
        if keep:
            # One post in a new language is often a mistake of the identifier; two in a row are not.
            confirmed = not known or lang in known or lang == self.new_language
            self.new_language = UNKNOWN if confirmed else lang
            if confirmed and known[:1] != (lang,):
                self.languages = (lang, *(other for other in known if other != lang))[:MAX_LANGUAGES]
        return lang

    def kind_of(self, key: Any, digest: int, edited_at: float | None) -> str:
        """What a post is whose id is in the window."""
        is_newer = (edited_at or 0) >= self.edit_times.get(key, 0)
        return "edited" if is_newer and self.digests[key] not in (digest, DELETED) else "duplicate"

    def remember(self, key: int, digest: int, edited_at: float | None) -> int | None:
        """Add a post to the id window, or replace it there. Return the key that this pushes out."""
        if key in self.digests:
            self.release(key)
        if edited_at is not None:
            self.edit_times[key] = edited_at
        self.digests[key] = digest
        if len(self.digests) <= ID_WINDOW:
            return None
        oldest = next(iter(self.digests))
        self.release(oldest)  # or a delete could no longer reach its text
        del self.digests[oldest]
        self.edit_times.pop(oldest, None)
        return oldest

    def hold(self, post: Held, *, alerted: bool) -> None:
        self.held.append(post)
        self.held_size += len(post.text) + HELD_OVERHEAD
        while self.held_size > HELD_BUDGET and len(self.held) > MIN_HELD:
            self.held_size -= len(self.held.pop(0).text) + HELD_OVERHEAD
        if alerted and post.key is not None:
            self.flagged = [*self.flagged[1 - MAX_FLAGGED :], post]

    def find(self, key: int | None) -> Held | None:
        return next((post for post in self.held + self.flagged if post.key == key), None)

    def release(self, key: int) -> None:
        """Drop a post's text."""
        if self.flagged:
            self.flagged = [post for post in self.flagged if post.key != key]
        if key in map(_key_of, self.held):
            self.held = [post for post in self.held if post.key != key]
            self.held_size = sum(len(post.text) + HELD_OVERHEAD for post in self.held)

    def to_bytes(self) -> bytes:
        return pack(self, FORMAT)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Account":
        return unpack(data, cls, FORMAT, "Account state")
