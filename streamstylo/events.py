"""What the monitor takes in, once a source has decoded it. Times are seconds since 1970, UTC."""

from msgspec import Struct

HOUR, DAY = 3600, 86_400


class Post(Struct, gc=False):
    """A new post, or an edit if the account already has a post with this id."""

    account: str
    text: str
    id: str | None = None
    ts: float | None = None
    lang: str | None = None
    channel: str | None = None
    edited_at: float | None = None  # orders revisions that arrive out of order
    links: tuple[str, ...] = ()  # link targets that the text does not show
    quoted: str = ""  # someone else's words, from outside the channel
    forwarded: bool = False  # the text is not the account's own writing: only spam is judged


class Feedback(Struct, gc=False):
    """A moderator's word on one post. A `label` of None withdraws the earlier one."""

    post_id: str
    detector: str
    label: bool | None
    account: str | None = None
    text: str | None = None


class Delete(Struct, gc=False):
    id: str
    account: str | None = None


class Erase(Struct, gc=False):
    account: str


class Probe(Struct, gc=False):
    id: str
    account: str


Event = Post | Feedback | Delete | Erase | Probe
