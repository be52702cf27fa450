"""What every detector is given, and what it must answer."""

from collections.abc import Callable, MutableMapping, Reversible, Sequence
from math import exp
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from streamstylo.events import Post
from streamstylo.results import Evidence, Finding, Implication, Label, PostRef, Reason
from streamstylo.text.cleaning import Cleaned, clean
from streamstylo.text.language import UNKNOWN, identify

if TYPE_CHECKING:
    from streamstylo.detectors.annotators import SlowAnnotators
    from streamstylo.detectors.bundle import Bundle
    from streamstylo.settings import Settings

Shared = MutableMapping[int | str, Any]


class StoredPost(Struct, array_like=True, omit_defaults=True, gc=False):
    """One of an account's posts, kept for feedback and for reasons."""

    post: Post
    lang: str
    now: float | None = None
    sent: float | None = None
    model: str = ""
    scores: dict[str, float | None] = {}  # these three by detector
    signals: dict[str, dict[str, float]] = {}
    flagged: tuple[str, ...] = ()
    kept_since: float | None = None
    hashes: dict[str, bytes] | None = None  # by detector, once the text is gone
    number: int = 0  # among its account's posts, while it is one of the latest

    @property
    def text(self) -> str:
        return self.post.text

    @property
    def own(self) -> bool:
        return not self.post.forwarded


class PostContext(Struct, gc=False):
    """One post on its way through the detectors."""

    post: Post
    text: Cleaned
    lang: str  # as identified; when judged, the account's language if the post is too short to tell
    annotated_by: list[str]
    annotations: dict[str, float] | None = None  # spaCy's and LanguageTool's features, at full depth
    encoded: dict[str, float] | None = None

    # Set just before the post is judged.
    now: float | None = None
    fresh: bool = True  # False for an edit or a repeat, which must change no memory
    replaces: str = ""  # for an edit, the earlier text if it is still held
    earlier_posts: int = 0
    history: Reversible[StoredPost] = ()  # the account's latest posts, oldest first; read from the store when iterated
    encoder_budget: float = 0.0
    ref: PostRef = PostRef(b"", 0, 0)
    shared: Shared = {}  # the judging detector's state across accounts

    def note_annotator(self, name: str) -> None:
        if name not in self.annotated_by:
            self.annotated_by.append(name)


def account_digest(account: str) -> int:
    """Stands for an account in shared state. It has 63 bits, to fit a signed integer."""
    return xxh3_64_intdigest(account.encode()) >> 1


def read_posts(posts: Sequence[Post]) -> list[PostContext]:
    texts = [clean(post.text, post.links) for post in posts]
    languages = [identify(text.prose) for text in texts]
    # A platform's own tag is often just the language of its interface.
    return [
        PostContext(post, text, post.lang or lang if lang == UNKNOWN else lang, [])
        for post, text, lang in zip(posts, texts, languages, strict=True)
    ]


class Assessment(Struct, gc=False):
    """A finding together with its grounds."""

    finding: Finding
    # Given the post as a moderator sees it, in which marks are places. Called only for an alert or a check.
    explain: Callable[[str], tuple[list[Reason], Evidence]]
    signals: dict[str, float] | None = None  # stored with the post, and copied to its label
    sighting: Any = None  # of a fresh post, goes to `add_sighting` on every worker
    campaign: str | None = None
    implications: Sequence[Implication] = ()
    in_wave: bool = False  # other accounts have posted in this campaign


class Resources(NamedTuple):
    settings: "Settings"
    bundle: "Bundle"
    annotators: "SlowAnnotators"


class Nothing(Struct):
    """The memory of a detector that needs none."""


class Detector:
    """Scores a post together with what it remembers of the account and of the platform.

    All that changes from post to post lives in `memory` and `reading.shared`, never on the detector, so that the
    engine can take a post back. The detector itself holds only its models.
    """

    name: str
    # A msgspec Struct with defaults. The engine makes one for each account, and stores and erases it.
    Memory: ClassVar[type[Struct]] = Nothing
    # Above 1, a large memory is saved only this often, and after a crash the posts since are judged again.
    checkpoint_posts: ClassVar[int] = 1
    # The types of the values of `reading.shared`, which are replaced and never changed in place, and of a sighting.
    SharedValue: ClassVar[Any] = Any
    Sighting: ClassVar[Any] = Any
    shared_version = ""  # shared state that was saved under another is dropped
    judges_single_posts: ClassVar[bool] = False  # if so, a much worse or a different post breaks through a cool-down
    needs_text: ClassVar[bool] = True  # if not, a label counts even on a post that is no longer stored
    spares_allowed_accounts: ClassVar[bool] = True

    def load(self, resources: Resources) -> None:
        """Called once, before any other method."""

    def configure(self, settings: "Settings") -> None:
        """Called after `load`, and when the settings have changed. To refuse them, raise before changing anything."""

    def measure(self, readings: Sequence[PostContext]) -> Sequence[Any]:
        """Work that needs no memory, done for a whole batch. Item `n` is handed to `judge` with post `n`."""
        return [None] * len(readings)

    def judge(self, reading: PostContext, measure: Any, memory: Any, threshold: float) -> Finding | Assessment:
        raise NotImplementedError

    def explain(self, reading: PostContext, measure: Any, memory: Any, shown: str) -> list[Reason]:
        """Why `judge` has just flagged the post with a bare `Finding`. Marks are places in `shown`."""
        return []

    def add_sighting(self, shared: Shared, sighting: Any) -> None:
        """Take in what this or another worker has seen. One sighting may come twice."""

    def forget(self, shared: Shared, account: str) -> None:
        """Remove what the shared state holds of an erased account."""

    def dormant_memory(self, memory: Any) -> Struct | None:
        """What to keep of an account whose posts expire: a small memory without text. Its posts count from 0 again."""
        return None

    def hash_text(self, label: Label) -> bytes:
        """What a later label needs in order to teach without the text. It comes back as that label's `hashes`."""
        return b""

    def validate(self, label: Label) -> None:
        """Raise ValueError unless an imported label's `hashes` are such as `hash_text` gives."""

    def apply_label(self, memory: Any, label: Label, number: int, posts: int) -> None:
        """Let a label change what is remembered of the account. It is on post `number`, from 0, of `posts`."""
        self.heed(memory, bool(label.label))

    def heed(self, memory: Any, label: bool) -> None:
        """The short form of `apply_label`."""

    def sync_models(self, dropped: int, labels: Sequence[Label]) -> None:
        """Become as before the last `dropped` labels, and then learn these."""
        if dropped:
            self.unlearn(dropped)
        failure = None
        for label in labels:
            try:
                self.learn(label)
            except Exception as error:  # the others must still be learned
                failure = error
        if failure:
            raise failure

    def learn(self, label: Label) -> None:
        """Learn the next label of the log."""

    def unlearn(self, count: int) -> None:
        """Become as before the last `count` labels. The surviving ones among them are then learned again."""

    def model_digest(self) -> bytes:
        """Bytes that are equal exactly when two detectors have learned the same."""
        return b""


def score_of(logit: float) -> float:
    return 1 / (1 + exp(-logit)) if logit > -30 else 0.0  # beyond which exp could overflow


def finding_of(logit: float, threshold: float) -> Finding:
    """The finding for a logit that is 0 at the default threshold."""
    score = score_of(logit)
    return Finding(score, "flag" if score >= threshold else "pass")
