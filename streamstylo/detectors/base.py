"""What every detector is given, and what it must answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import exp
from typing import Any, ClassVar

from msgspec import Struct

from streamstylo.events import Post
from streamstylo.results import Evidence, Finding, Label, Reason
from streamstylo.text.cleaning import Cleaned, clean
from streamstylo.text.language import UNKNOWN, identify


class Held(Struct, array_like=True, gc=False):
    """One of an account's recent posts, kept for feedback and for reasons."""

    key: int | None
    text: str
    lang: str
    own: bool
    flagged: tuple[str, ...] = ()
    features: tuple[float, ...] = ()  # what the mismatch detector measured


class Reading(Struct, gc=False):
    """One post on its way through the detectors."""

    post: Post
    text: Cleaned
    lang: str  # as identified; when judged, the account's language if the post is too short to tell
    read: list[str]
    annotations: dict[str, float] | None = None  # spaCy's and LanguageTool's features, at full depth
    encoded: dict[str, float] | None = None
    features: tuple[float, ...] = ()

    # Set just before the post is judged.
    now: float | None = None
    fresh: bool = True  # False for an edit or a repeat, which must change no memory
    replaces: str = ""  # for an edit, the earlier text if it is still held
    earlier_posts: int = 0
    history: Sequence[Held] = ()
    readings_left: float = 0.0


def read_posts(posts: Sequence[Post]) -> list[Reading]:
    texts = [clean(post.text, post.links) for post in posts]
    languages = [identify(text.prose) for text in texts]
    # A platform's own tag is often just the language of its interface.
    return [
        Reading(post, text, post.lang or lang if lang == UNKNOWN else lang, [])
        for post, text, lang in zip(posts, texts, languages, strict=True)
    ]


class Nothing(Struct):
    """The memory of a detector that needs none."""


class Detector(ABC):
    """Scores a post together with what it remembers of the account.

    `Memory` is a msgspec Struct with defaults. The engine makes one for each account, and stores and erases it.
    """

    name: str
    Memory: ClassVar[type[Struct]] = Nothing

    def measure(self, readings: Sequence[Reading]) -> Sequence[Any]:
        """Work that needs no memory, done for a whole batch. Item `n` is handed to `judge` with post `n`."""
        return [None] * len(readings)

    @abstractmethod
    def judge(self, reading: Reading, measure: Any, memory: Any, threshold: float) -> Finding: ...

    @abstractmethod
    def explain(self, reading: Reading, measure: Any, memory: Any, shown: str) -> list[Reason]:
        """Why the post just judged was flagged. Marks are places in `shown`, the post as a moderator sees it."""

    def evidence(self, reading: Reading, memory: Any) -> Evidence:
        return Evidence(1, reading.text.words)

    def heed(self, memory: Any, label: bool) -> None:  # noqa: B027
        """Let a moderator's label on one of the account's posts change what is remembered of the account."""

    def learn(self, label: Label) -> None:  # noqa: B027
        """Learn the next label of the log."""

    def unlearn(self, count: int) -> None:  # noqa: B027
        """Become as before the last `count` labels. The surviving ones among them are then learned again."""

    def learned(self) -> bytes:
        """Bytes that are equal exactly when two detectors have learned the same."""
        return b""


def score_of(margin: float) -> float:
    return 1 / (1 + exp(-margin)) if margin > -30 else 0.0


def finding_of(margin: float, threshold: float) -> Finding:
    """The finding for log-odds that are 0 at the default threshold."""
    score = score_of(margin)
    return Finding(score, "flag" if score >= threshold else "pass")
