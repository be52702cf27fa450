"""Reddit's comments and submissions, from its API or from archives with one a line."""

from streamstylo.sources.markup import unescape_brackets
from streamstylo.sources.rules import Preset, Record, Rule, one_of

_THING = "(subreddit || created_utc) && (author || author_fullname) && (body != `null` || title != `null`)"
_GONE = ("[deleted]", "[removed]")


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


PRESET = Preset(
    rules=(
        Rule("envelope", "kind == 'Listing'", inner="data.children"),
        Rule("envelope", f"{one_of('kind', 't1', 't3')} && data", inner="[data, data.replies][?@]"),
        Rule("skip", f"{one_of('kind', 'more', 't2', 't4', 't5', 't6', 'modaction')} && data"),
        Rule("delete", f"{_THING} && {one_of('body', *_GONE)}", id=_fullname),
        Rule("delete", f"{_THING} && author == '[deleted]' && {one_of('selftext', *_GONE)}", id=_fullname),
        Rule("skip", f"{_THING} && {one_of('author', *_GONE)}"),
        Rule(
            "post",
            _THING,
            id=_fullname,
            account="author_fullname || author",
            text=f"body || [title, !{one_of('selftext', *_GONE)} && selftext]",
            ts="created_utc",
            channel="subreddit",
            url=_url,
            edited_at=_edited_at,
            links="title && !is_self && !crosspost_parent && url",
            quoted="crosspost_parent_list[0].[title, selftext]",
            forwarded="crosspost_parent",
            deleted_later="_meta.was_deleted_later",
        ),
    ),
    markup=lambda text: (unescape_brackets(text), []),
    list_keys={"children": None},
)
