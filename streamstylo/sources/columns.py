"""The names that people give to columns and keys."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from typing import Any
from unicodedata import normalize

from streamstylo.errors import BadRecord

# Best first: a stable id makes a better account than a display name.
USUAL_NAMES = {
    "account": "account_id user_id author_id sender_id from_id username user_name screen_name handle "
    "user author sender from author_name nick nickname",
    "text": "message body content comment post tweet msg full_text message_text post_text comment_text contents",
    "id": "post_id message_id comment_id tweet_id msg_id",
    "ts": "timestamp created_at created_utc datetime date_time created sent_at posted_at published_at date time",
    "lang": "language",
    "channel": "channel_id channel_name room_id room chat_id chat subreddit forum",
    "name": "display_name",
    "url": "permalink post_url message_url jump_url",
    "channel_name": "room_name chat_name chat_title",
}

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_SHOWABLE = re.compile(r"[\w.@$#:-]{1,30}(?: [\w()]{1,12})?")
_MAX_KEYS = 2000
_MAX_CACHED_CHARS = 40_000


def tidy(name: str) -> str:
    """`User ID`, `userId` and `user-id` all become `user_id`."""
    return _WORD_BREAK.sub("_", normalize("NFKC", name)).strip("_").lower()


def with_usual_names(record: dict[str, Any]) -> dict[str, Any]:
    """The record under tidy keys, with `account`, `text` and so on filled in from their usual names."""
    sources = _sources(record)
    renamed = {name: record[keys[0]] for name, keys in sources.items()}
    for field in ("text", "ts"):
        if len(sources.get(field, ())) > 1:
            renamed[field] = _choose(record, field, sources[field])
    return renamed


def usual_value(record: dict[str, Any], field: str) -> Any:
    """One field under its usual names. An object or a list there is taken to be something else."""
    keys = _sources(record).get(field)
    value = keys and _choose(record, field, keys)
    return None if isinstance(value, dict | list) else value


def known_names(keys: Iterable[str]) -> set[str]:
    """The tidy keys, and the fields that they can stand for."""
    names = {tidy(key) for key in keys}
    return names | {field for field, usual in USUAL_NAMES.items() if names.intersection(usual.split())}


def list_keys(keys: Iterable[str]) -> str:
    """Keys for an error message, without any that could be a post's text."""
    names = [key.strip() for key in keys if key.strip()]
    shown = [name if _SHOWABLE.fullmatch(name) else "?" for name in names[:20]]
    return ", ".join(shown + ["..."] * (len(names) > 20)) or "none"


def _choose(record: dict[str, Any], field: str, keys: list[str]) -> Any:
    value = record[keys[0]]
    if field == "text" and len(keys) > 1:
        raise BadRecord(f"the text could be any of {list_keys(keys)}; name one in input.fields.text")
    if field == "ts" and isinstance(value, str) and ":" not in value and [*map(tidy, keys)] == ["date", "time"]:
        return f"{value} {record[keys[1]] or ''}"
    return value


def _sources(record: dict[str, Any]) -> dict[str, list[str]]:
    keys = tuple(islice(record, _MAX_KEYS))
    return _resolve(keys) if sum(map(len, keys)) < _MAX_CACHED_CHARS else _resolve.__wrapped__(keys)


@lru_cache(maxsize=64)
def _resolve(keys: tuple[str, ...]) -> dict[str, list[str]]:
    """For each tidy name and each field, the keys that could give its value, best first."""
    sources: dict[str, list[str]] = {}
    for key in keys:
        name = tidy(key)
        if name not in sources or key == name:
            sources[name] = [key]
    for field, usual in USUAL_NAMES.items():
        if found := [sources[name][0] for name in usual.split() if name in sources]:
            sources.setdefault(field, found)
    return sources
