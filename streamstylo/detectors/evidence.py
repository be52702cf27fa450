"""Posts as a moderator sees them in an alert."""

from datetime import UTC, datetime, timedelta

from streamstylo.events import Post
from streamstylo.results import Excerpt
from streamstylo.text.markup import split_parts

SHOWN_CHARS = 20_000  # bounds the search for phrases to mark
EVIDENCE_CHARS = 300  # of each post beside the alerted one: enough to show a manner of writing
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def shown_text(post: Post) -> str:
    """The post without markup, on one line: its own words, then what they hide or quote."""
    own, quoted, aside, hidden = split_parts(post.text)
    links = [link for link in dict.fromkeys([*hidden, *post.links]) if link not in own]
    quotes = [f"> {quote}" for quote in (" ".join(quoted), post.quoted) if quote.strip()]
    return " ".join(" ".join([own, *aside, *links, *quotes]).split())[:SHOWN_CHARS]


def shown_time(post: Post, now: float | None) -> str | None:
    seconds = now if post.ts is None else post.ts
    return None if seconds is None else (EPOCH + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def excerpt_of(post: Post, now: float | None) -> Excerpt:
    text = shown_text(post)
    text = text if len(text) <= EVIDENCE_CHARS else text[: EVIDENCE_CHARS - 1] + "…"
    return Excerpt(post.id, shown_time(post, now), post.channel, text)
