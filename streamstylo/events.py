"""What the monitor takes in, once a source has decoded it. Times are seconds since 1970, UTC."""

from collections.abc import Iterable

from msgspec import Struct

HOUR, DAY = 3600, 86_400
NO_ACCOUNT = "(unknown)"  # of a label that came without one


class Post(Struct, array_like=True, omit_defaults=True, gc=False):
    """A new post, or an edit if the account already has a post with this id. Stored by place, so only append."""

    account: str
    text: str
    id: str | None = None
    ts: float | None = None
    lang: str | None = None
    channel: str | None = None
    edited_at: float | None = None  # orders revisions that arrive out of order
    links: tuple[str, ...] = ()  # link targets that the text does not show
    quoted: str = ""  # words shown beside the text: a quotation from outside the channel, a card, a poll
    forwarded: bool = False  # the text is not the account's own writing: only spam is judged
    occurrence: int = 0  # in a file without ids, tells this post from others with the same content
    name: str = ""  # the account's display name
    attachments: int = 0
    url: str = ""  # where a moderator can see the post
    channel_name: str = ""
    history: bool = False  # fills profiles and the platform's statistics, and raises no alert
    # What the account and the post were called before, or are called in another of the platform's formats.
    former_account: str | None = None
    former_id: str | None = None


class Judged(Struct, kw_only=True, omit_defaults=True, gc=False):
    """A post as one detector judged it."""

    text: str = ""
    links: tuple[str, ...] = ()
    quoted: str = ""
    name: str = ""
    lang: str = "und"
    hashes: bytes = b""  # in place of the text of a post that was deleted or edited
    signals: dict[str, float] = {}  # what the detector measured, by name
    features: dict[str, float] = {}  # spaCy's and LanguageTool's, at full depth
    score: float | None = None
    flagged: bool = False
    model: str = ""


class Feedback(Struct, gc=False):
    """A moderator's word on one post. A `label` of None withdraws the earlier one."""

    post_id: str
    detector: str
    label: bool | None
    account: str | None = None
    judged: Judged | None = None  # for a post that is no longer held
    moderator: str | None = None
    note: str | None = None
    taken: float | None = None  # when it was first given, for an imported label


class Delete(Struct, gc=False):
    id: str
    account: str | None = None


class Erase(Struct, gc=False):
    account: str


class Probe(Struct, gc=False):
    id: str
    account: str


Event = Post | Feedback | Delete | Erase | Probe


def mark_history(events: Iterable[Event]) -> None:
    for event in events:
        if isinstance(event, Post):
            event.history = True


class Arrival(Struct, array_like=True, gc=False):
    """The times of an event that came through Kafka, where events can overtake each other."""

    sent: float
    clock: float | None  # for cool-downs and bursts; None for a post of a file without times
    in_order: bool = False  # nothing sent later for this account can have come first
