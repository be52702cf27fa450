"""Checks and tidies the single values of a record. `what` names the value in errors."""

import re
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from streamstylo.errors import BadRecord

MAX_NAME_CHARS = 512  # room for a URL as an id; names become keys in the state, so they are bounded

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\?#]\S*", re.IGNORECASE)
_LANGUAGE = re.compile(r"\s*([a-z]{2})(?:[-_][\w-]*)?[\s.]*")
_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(("false", "no", "n", "0", "0.0"), False)
_KINDS = {dict: "an object", list: "a list", bool: "true or false", float: "a number", int: "a number", str: "text"}


def kind_of(value: object) -> str:
    return _KINDS.get(type(value), "null")


def as_object(record: object) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise BadRecord(f"the record must be a JSON object, not {kind_of(record)}")
    return record


def as_name(value: object, what: str) -> str | None:
    """An id, account or channel as text, or None if it is empty."""
    if type(value) is str:
        if value.isascii() and len(value) <= MAX_NAME_CHARS:
            return value.strip() or None
        name = normalize("NFC", value[: MAX_NAME_CHARS + 1]).strip()
        if len(value) > MAX_NAME_CHARS or len(name) > MAX_NAME_CHARS:
            raise BadRecord(f"{what} is longer than {MAX_NAME_CHARS} characters")
        return name or None
    if value is None:
        return None
    if type(value) is int:
        return as_name(str(value), what)
    if type(value) is float:
        if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        raise BadRecord(f"{what} is a fraction or a rounded number; write it as a string")
    raise BadRecord(f"{what} must be a string or an integer, not {kind_of(value)}")


def as_required_name(value: object, what: str) -> str:
    name = as_name(value, what)
    if name is None:
        raise BadRecord(f"{what} is missing or empty")
    return name


def as_text(value: object, what: str) -> str:
    if isinstance(value, str):
        return value
    if type(value) in (int, float) and value == value:
        return str(value)  # tools that guess types turn the post "42" into a number
    raise BadRecord(f"{what} must be a string, not {kind_of(value)}")


def as_url(value: object) -> str:
    """An http or https address, which is safe to offer as a link. For anything else, or one that is too long, ""."""
    url = value.strip() if isinstance(value, str) else ""
    return url if len(url) <= MAX_NAME_CHARS and _WEB_ADDRESS.fullmatch(url) and url.isprintable() else ""


def flag_of(value: object) -> bool | None:
    """True or false, also as 1 and 0 or as a spreadsheet spells them. None for anything else."""
    return _FLAGS.get(str(value).strip().lower()) if isinstance(value, str | int | float) else None


def as_flag(value: object, what: str) -> bool:
    flag = flag_of(value)
    if flag is None:
        raise BadRecord(f"{what} must be true or false")
    return flag


def as_language(value: object) -> str | None:
    """The two-letter code of a tag such as en-GB. For anything else None, so that the text decides."""
    return _language_code(value) if type(value) is str and len(value) < 40 else None


@lru_cache(maxsize=512)
def _language_code(tag: str) -> str | None:
    match = _LANGUAGE.fullmatch(normalize("NFKC", tag).lower())
    return match[1] if match else None
