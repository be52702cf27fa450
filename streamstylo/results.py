"""What the monitor gives out."""

from collections import Counter, defaultdict
from typing import Any, Literal

from msgspec import Raw, Struct, field

from streamstylo.events import Judged

DETECTORS = ("spam", "generated", "translated", "mismatch")
ABSTENTIONS = ("too_short", "no_history", "unsupported_language", "not_authored", "off", "failed")

Disposition = Literal["shadow", "cooldown", "allowed", "capped", "history"]
Cell = Literal["true_positive", "false_positive", "true_negative", "false_negative", "withdrawn", "unmatched"]


class Reason(Struct):
    """A plain sentence, the feature behind it, and how far that moved the score."""

    text: str
    feature: str
    weight: float
    marks: list[tuple[int, int]] = []  # start and end, in code points of the alert's excerpt


class Finding(Struct, omit_defaults=True, gc=False):
    """One detector's answer at one post. `reason` is the cause of an abstention."""

    score: float | None
    verdict: Literal["flag", "pass", "abstain"]
    reason: str | None = None
    reasons: list[Reason] | None = None  # only in the answer to a check


class Verdict(Struct, gc=False):
    id: str | None
    account: str
    lang: str
    detectors: dict[str, Finding]
    read: list[str]
    alerts: list[str]


class Excerpt(Struct):
    """The start of a post that is shown beside the alerted one."""

    post_id: str | None
    ts: str | None  # ISO 8601, UTC
    channel: str | None
    text: str


class Evidence(Struct, omit_defaults=True):
    posts: int
    words: int
    # Oldest first: how the account wrote before, and the posts that the alert rests on, the alerted one last.
    earlier: list[Excerpt] = []
    latest: list[Excerpt] = []


class Alert(Struct, kw_only=True):
    schema: int = 1
    id: str
    detector: str
    account: str
    post_id: str | None
    channel: str | None
    ts: str | None  # ISO 8601, UTC
    score: float
    reasons: list[Reason]
    evidence: Evidence
    excerpt: str
    model: str
    campaign: str | None = None  # the same on all alerts of one wave
    case: str | None = None  # the same on the alerts that a moderator decides together
    shadow: bool = False
    name: str | None = None  # the account's display name
    url: str | None = None
    channel_name: str | None = None
    attachments: int = 0

    @property
    def label_id(self) -> str:
        """The `post_id` of feedback on this alert."""
        return self.id if self.post_id is None else self.post_id


class Label(Judged):
    """One entry of the label log. The last entry with the same account, post and detector wins."""

    detector: str
    account: str
    post_id: str
    label: bool | None  # None withdraws
    moderator: str | None = None
    note: str | None = None
    taken: float | None = None


class PostRef(Struct, array_like=True, frozen=True, gc=False):
    """Points to a stored post, and holds neither a name nor text."""

    account: bytes
    number: int
    digest: int


class Implication(Struct, gc=False):
    """Flags an earlier post of any account, in the light of the post being judged."""

    post: PostRef
    detector: str
    score: float
    reasons: list[Reason]
    campaign: str | None = None


class Transfer(Struct, gc=False):
    """Asks the partition of an account's former name for its history or, with a `history`, answers."""

    account: str
    former: str
    posts: int  # that the account had when it asked
    history: bytes | None = None


class Rejection(Struct, gc=False):
    """An event that was not applied. The cause never quotes it."""

    index: int  # in its batch
    kind: str
    cause: str


class Raised(Struct, tag=True):
    """A live or shadow alert, with the account's posts before it."""

    alert: Alert
    earlier: list[Excerpt]
    edited: bool = False  # so an earlier decision on the post was about other words

    @property
    def account(self) -> str:
        return self.alert.account


class HighScore(Struct, tag=True, gc=False):
    """A post that was flagged, or that a lower threshold would flag."""

    account: str
    detector: str
    number: int  # among the account's posts
    post_id: str | None
    time: float | None
    score: float
    case: str | None  # of a flagged post, even if a cool-down held its alert back


class Decided(Struct, tag=True, gc=False):
    account: str
    detector: str
    post_id: str
    label: bool | None
    sent: float
    moderator: str | None = None
    note: str | None = None
    score: float | None = None


class Removed(Struct, tag=True, gc=False):
    """A post's text was deleted, or replaced by an edit."""

    account: str
    post_id: str
    deleted: bool


class Erased(Struct, tag=True, gc=False):
    account: str


# What the store of cases is told, in the order in which it happened.
Notice = Raised | HighScore | Decided | Removed | Erased


class HeldPost(Struct):
    id: str | None
    ts: str | None
    text: str | None  # None once it is deleted or edited
    lang: str
    channel: str | None
    channel_name: str | None
    url: str | None
    links: tuple[str, ...]
    quoted: str
    attachments: int
    scores: dict[str, float | None]
    flagged: tuple[str, ...]


class AccountRecord(Struct):
    """All that is held on an account, but for the numbers of its style profile."""

    account: str
    name: str | None
    posts_seen: int
    languages: tuple[str, ...]
    scores: dict[str, float | None]  # the latest of each detector
    posts: list[HeldPost]  # oldest first
    labels: list[dict[str, Any]]  # as `labels export` writes them
    alerts: list[Alert] = []


class Outcome(Struct):
    """All that one batch of events led to."""

    verdicts: list[Verdict] = []  # one for each post, in order
    # One for each event: scored, edited, duplicate, feedback, deleted, erased, probe, unmatched or rejected. What
    # another partition has sent is implicated or transfer.
    statuses: list[str] = []
    rejections: list[Rejection] = []
    alerts: list[Alert] = []
    suppressed: list[tuple[str, Disposition]] = []  # detector, and why its alert was not sent
    notices: list[Notice] = []
    labels: list[Label] = []
    erased: list[str] = []
    expired: int = 0  # accounts and posts
    feedback: list[tuple[str, Cell]] = []  # detector, and how its verdict compared with the label
    drifted: list[str] = []  # detectors whose normal scores on this platform have moved
    # For other workers: each detector's sightings, and implications of posts that this store does not hold.
    sightings: list[tuple[str, Raw]] = []
    implications: list[Implication] = []
    transfers: list[Transfer] = []
    # By stage: clean, measure, judge, encoder, spacy, languagetool.
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def events(self) -> Counter[str]:
        return Counter(self.statuses)

    def extend(self, later: "Outcome") -> None:
        for rejection in later.rejections:
            rejection.index += len(self.statuses)
        for name in self.__struct_fields__:
            if isinstance(values := getattr(self, name), list):
                values += getattr(later, name)
        self.expired += later.expired
        for stage, seconds in later.seconds.items():
            self.seconds[stage] += seconds
