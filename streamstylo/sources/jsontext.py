"""Parses one JSON value within fixed limits."""

import json
import re
from itertools import accumulate
from typing import Any

import msgspec

from streamstylo.errors import BadRecord

MAX_DEPTH = 100  # far beyond any platform's records, and far below Python's recursion limit
NOT_UTF8 = "not valid UTF-8; save it as UTF-8, or name the file's --encoding"

_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_ESCAPE = re.compile(
    r"\\(?:x(?P<byte>[0-9a-f]{2})|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<lone>ud[89a-f][0-9a-f]{2})|\\)",
    re.IGNORECASE,
)


def too_large(limit: int) -> BadRecord:
    return BadRecord(f"the record is larger than {limit:,} bytes (input.max_record_bytes)")


def check_depth(raw: bytes) -> None:
    if raw.count(b"{") + raw.count(b"[") > MAX_DEPTH:
        brackets = _STRING.sub(b"", raw).translate(None, _NOT_BRACKETS)
        if any(depth > MAX_DEPTH for depth in accumulate(1 if mark in b"[{" else -1 for mark in brackets)):
            raise BadRecord(f"the JSON is nested more than {MAX_DEPTH} levels deep")


def parse_json(raw: bytes) -> Any:
    """Parse UTF-8 JSON. No string of the result holds a lone surrogate."""
    check_depth(raw)
    try:
        return msgspec.json.decode(raw)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _parse_flawed(raw)


def _parse_flawed(raw: bytes) -> Any:
    """Take what real writers emit: half an emoji, NaN, raw tabs, and Telegram's \\xNN.

    A poster controls some of these, so refusing them would be a way to post unseen.
    """
    try:
        return json.loads(_ESCAPE.sub(_mend_escape, raw.decode("utf-8-sig")), strict=False)
    except UnicodeDecodeError:
        raise BadRecord(NOT_UTF8) from None
    except json.JSONDecodeError as error:
        raise BadRecord(f"not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}") from None
    except ValueError:
        raise BadRecord("not valid JSON: a number has too many digits") from None


def _mend_escape(match: re.Match[str]) -> str:
    if match["byte"]:
        return rf"\u00{match['byte']}"
    return r"\ufffd" if match["lone"] else match[0]
