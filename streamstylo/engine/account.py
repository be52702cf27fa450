"""What is stored of one account, and under which keys."""

from hashlib import blake2b
from math import inf
from typing import Literal
from zlib import crc32

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from streamstylo.detectors.annotators import MAX_ENCODER_BUDGET
from streamstylo.events import Post
from streamstylo.text.language import UNKNOWN

# Tables. All but SEEN and DECIDED go on with the account's key.
ACCOUNT = b"A"
RECENT = b"P"  # and a post's number: the latest posts
KEPT = b"K"  # and a post's number: alerted and deleted posts, which moderators label later
MEMORY = b"M"  # and a detector: a memory that is too large to write with every post
UNDO = b"U"  # and a detector: its memory as it was before each label
POST_KEYS = b"C"  # and a count: the keys of earlier posts, by which their SEEN rows are found
FORGOTTEN = b"F"  # in place of ACCOUNT, once that has expired
DORMANT = b"Z"  # likewise: what detectors keep for its return
SEEN = b"I"  # and a post's key: the id index
DECIDED = b"D"  # and a hash: when the last label on a post, or an account's last erasure, was sent

# The latest posts are stored while they fit this many characters, which is enough to start or explain a profile.
RECENT_CHARS, MIN_RECENT_POSTS = 4000, 14
MIN_COUNTED_CHARS, MAX_COUNTED_CHARS = 50, 1250  # of each, so that the number of posts stays from 14 to 80
MAX_LANGUAGES = 3  # few people write in more, and a longer list would only hold misidentified ones


def account_key(name: str) -> bytes:
    """Keys outlive their rows in Kafka and RocksDB, so they hold no name. Nobody can choose a name that collides."""
    return blake2b(name.encode(), digest_size=12).digest()


def post_key(post_id: str) -> bytes:
    return (xxh3_64_intdigest(post_id.encode()) >> 1).to_bytes(8)


def repeat_key(post: Post) -> bytes | None:
    """What a repeat of this post would share with it, if anything."""
    if post.id is not None:
        return post_key(post.id)
    return (
        post_key(repr((post.account, post.ts, post.channel, post.text, post.occurrence))) if post.occurrence else None
    )


def digest_of(post: Post) -> int:
    """What tells an edit from a repeat."""
    digest = crc32(post.text.encode())
    return crc32(repr((post.links, post.quoted)).encode(), digest) if post.links or post.quoted else digest


def counted_size(chars: int) -> int:
    """What a post of this length counts for among an account's latest."""
    return min(chars + MIN_COUNTED_CHARS, MAX_COUNTED_CHARS)


class Cooldown(Struct, array_like=True, gc=False):
    """A detector's last alert on an account."""

    time: float | None
    posts: int  # that the account had by then
    number: int | None  # of the alerted post
    score: float = 1.0
    sketch: tuple[int, ...] = ()  # of its text
    shadow: bool = False
    breaks: int = 0  # alerts that have broken through since it began
    dismissed: bool = False
    case: str | None = None
    alert: str | None = None  # the id by which feedback names a post that has none


class Account(Struct, array_like=True):
    name: str
    key: bytes
    posts: int = 0
    last_seen: float | None = None
    indexed_at: float | None = None  # the time under which the expiry index lists it
    first_sent: float = inf  # through Kafka
    recent_sizes: list[int] = []  # of its latest posts
    post_keys: bytes = b""  # those not yet in a POST_KEYS row
    key_rows: tuple[int, int] = 0, 0  # the range of those rows
    languages: tuple[str, ...] = ()  # the latest first
    new_language: str = UNKNOWN  # of the last identified post, if it was none of those
    encoder_budget: float = MAX_ENCODER_BUDGET
    # By detector.
    cooldowns: dict[str, Cooldown] = {}
    memories: dict[str, msgspec.Raw] = {}  # each is decoded when first asked for
    checkpoints: dict[str, int] = {}  # the posts that its MEMORY row held when it was last made durable
    labelled: tuple[str, ...] = ()  # those with an UNDO row
    renaming: Literal["", "asked", "done"] = ""  # how far the move of its history from a former name is
    former: str | None = None  # that name, under which its earlier cases stay

    def row(self, table: bytes, part: int | str) -> bytes:
        return table + self.key + (part.encode() if isinstance(part, str) else part.to_bytes(5, signed=True))

    def recent_numbers(self) -> range:
        return range(self.posts - len(self.recent_sizes), self.posts)

    def count_post(self, chars: int) -> range:
        first, sizes = self.posts - len(self.recent_sizes), self.recent_sizes
        self.posts += 1
        sizes.append(counted_size(chars))
        excess = sum(sizes) - RECENT_CHARS
        while excess > 0 and len(sizes) > MIN_RECENT_POSTS:
            excess -= sizes.pop(0)
        return range(first, self.posts - len(sizes))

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
