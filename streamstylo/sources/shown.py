"""Finds the words and links in the parts of a message beside its text: cards, polls, buttons, names of files."""

import re
from collections.abc import Collection
from typing import Any

MIN_NAME_WORDS = 3  # fewer are only a name, and `image.png` from twenty accounts is no campaign

_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{3}|[^\W\d_]{3,}")  # in CJK, any three characters
_EXTENSION = re.compile(r"\.\w{2,4}\Z")


def strings_under(value: Any, keys: Collection[str], leave: Collection[str] = ()) -> list[str]:
    """The strings under these keys at any depth, except below the keys in `leave`."""
    found: list[str] = []
    _collect(value, keys, leave, found, False)
    return found


def _collect(value: Any, keys: Collection[str], leave: Collection[str], found: list[str], wanted: bool) -> None:
    if type(value) is dict:
        for key, inner in value.items():
            if type(inner) is str:
                if key in keys:
                    found.append(inner)
            elif inner and key not in leave:
                _collect(inner, keys, leave, found, key in keys)
    elif type(value) is list:
        for inner in value:
            _collect(inner, keys, leave, found, wanted)
    elif wanted and type(value) is str:
        found.append(value)


def wordy(names: Any) -> list[str]:
    """Those names of files, stickers or people that are long enough to hold an advert."""
    if not isinstance(names, str):
        return [found for name in names for found in wordy(name)] if isinstance(names, list) else []
    return [names.replace("_", " ")] if len(_WORD.findall(_EXTENSION.sub("", names))) >= MIN_NAME_WORDS else []


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects in a list, whatever a record holds in its place."""
    return [item for item in value if type(item) is dict] if type(value) is list else []


def keys(names: str) -> frozenset[str]:
    return frozenset(names.split())
