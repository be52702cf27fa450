"""Reddit's comments and submissions, from its API or from archives with one a line."""

import re

from streamstylo.sources.markup import unescape_brackets
from streamstylo.sources.rules import Parts, Preset, Record, Rule, one_of
from streamstylo.sources.shown import keys, objects, strings_under, wordy

_THING = "(subreddit || created_utc) && (author || author_fullname) && (body != `null` || title != `null`)"
_GONE = ("[deleted]", "[removed]")
_OWN_MEDIA = r"https://(?:(?:i|v|preview)\.redd\.it|i\.reddituploads\.com|www\.reddit\.com/gallery)/[\w./?=&;%-]+"
# Pictures and the link to a poll, which Reddit writes into the text.
_INSERTED = re.compile(
    rf"!\[(?:img|gif)\]\([\w|]+\)|^{_OWN_MEDIA}$|\[View Poll\]\(https://www\.reddit\.com/poll/\w+\)", re.MULTILINE
)
_PLACES = ("gallery_data", "poll_data", "media", "secure_media")
_WORDS = keys("caption call_to_action text title description")


def _fullname(thing: Record) -> object:
    prefix = "t3" if thing.get("body") is None else "t1"
    return thing.get("name") or (thing.get("id") and f"{prefix}_{thing['id']}")


def _url(thing: Record) -> str | None:
    """Built from ids where they are known, as a permalink also spells out the title."""
    own, thread = str(_fullname(thing) or ""), str(thing.get("link_id") or "")
    if own.startswith("t3_"):
        return f"https://redd.it/{own[3:]}"
    if own and thread:
        return f"https://www.reddit.com/comments/{thread.removeprefix('t3_')}/_/{own.removeprefix('t1_')}"
    path = str(thing.get("permalink"))
    return f"https://www.reddit.com{path}" if path.startswith("/") else None


def _edited_at(thing: Record) -> object:
    edited = thing.get("edited")  # a time, or in old records only true or false
    return None if str(edited).lower() in ("true", "false") else edited


def _plain(text: str) -> tuple[str, list[str]]:
    return unescape_brackets(_INSERTED.sub("", text).strip() if "redd" in text or "![" in text else text), []


def _parts(thing: Record) -> Parts | None:
    media = thing.get("media_metadata")
    files = len(media) if type(media) is dict else 0
    if thing.get("title") is None:
        return Parts(files=files) if files else None
    places = [*map(thing.get, _PLACES)]
    words = [strings_under(places, _WORDS), thing.get("call_to_action"), wordy(thing.get("link_flair_text"))]
    parts, url = Parts(words, strings_under(places, ("outbound_url",)), files), thing.get("url")
    if thing.get("crosspost_parent"):
        for parent in objects(thing.get("crosspost_parent_list")):
            parts.add(Parts([parent.get("title"), parent.get("selftext")]))
            parts.add(_parts(parent))
    elif type(url) is str and re.fullmatch(_OWN_MEDIA, url):
        parts.files = files or 1
    elif not thing.get("is_self"):
        parts.links.append(url)
    return parts


def _name(thing: Record) -> object:
    """A flair stands beside the name, and in many subreddits members write their own."""
    flair = thing.get("author_flair_text")
    return [thing.get("author"), flair] if flair and wordy(flair) else None


PRESET = Preset(
    rules=(
        Rule("envelope", "kind == 'Listing'", inner="data.children"),
        Rule("envelope", f"{one_of('kind', 't1', 't3')} && data", inner="[data, data.replies][?@]"),
        Rule("skip", f"{one_of('kind', 'more', 't2', 't4', 't5', 't6', 'modaction')} && data"),
        Rule("delete", f"{one_of('body', *_GONE)} && {_THING}", id=_fullname),
        Rule("delete", f"author == '[deleted]' && {one_of('selftext', *_GONE)} && {_THING}", id=_fullname),
        Rule("skip", f"{one_of('author', *_GONE)} && {_THING}"),
        Rule(
            "post",
            _THING,
            id=_fullname,
            # A name never changes, and the id is missing from older records.
            account="author || author_fullname",
            former_account="author_fullname",
            text=f"body || [title, !{one_of('selftext', *_GONE)} && selftext]",
            ts="created_utc",
            channel="subreddit",
            url=_url,
            edited_at=_edited_at,
            parts=_parts,
            name=_name,
            forwarded="crosspost_parent",
            deleted_later="_meta.was_deleted_later",
        ),
    ),
    markup=_plain,
    list_keys={"children": None},
)
