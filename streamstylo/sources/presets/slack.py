"""Slack's Events API, over HTTP or Socket Mode, its conversation history, and workspace exports."""

import re

from streamstylo.sources.markup import unescape_brackets
from streamstylo.sources.rules import FOLDER_KEY, Preset, Record, Rule, one_of

_TAG = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_STAMP = re.compile(r"\d+\.\d+")
_EVENT_NAME = re.compile(r"[a-z_]+")
_CHANNEL = f"{FOLDER_KEY} || channel"
_WRITTEN = ("bot_message", "me_message", "thread_broadcast", "file_share", "message_changed")


def _is_message(record: Record) -> bool:
    stamp = record.get("ts")
    return record.get("type") == "message" and isinstance(stamp, str) and bool(_STAMP.fullmatch(stamp))


def _is_other_event(record: Record) -> bool:
    event = record.get("event") if record.get("type") == "event_callback" else record.get("event_ts") and record
    name = event.get("type") if isinstance(event, dict) else None
    return isinstance(name, str) and name != "message" and bool(_EVENT_NAME.fullmatch(name))


def _url(message: Record) -> str | None:
    channel = message.get("channel")
    return f"https://slack.com/archives/{channel}/p{message['ts'].replace('.', '')}" if channel else None


def _plain(text: str) -> tuple[str, list[str]]:
    links = []

    def rewrite(tag: re.Match[str]) -> str:
        target, label = tag.groups()
        if target[0] in "@#":
            return target[0] + (label or target[1:])
        if target[0] == "!":
            return label or "@" + target[1:].partition("^")[0]
        # Slack makes a link of an address that was typed bare, and labels it with what was typed.
        if label and label not in (target, target.partition(":")[2].removeprefix("//")):
            links.append(unescape_brackets(target))
        return label or target

    return unescape_brackets(_TAG.sub(rewrite, text)), links


PRESET = Preset(
    rules=(
        Rule("envelope", "type == 'events_api' && payload", inner="payload"),
        Rule("skip", _is_other_event),
        Rule("envelope", "type == 'event_callback' && event", inner="event"),
        Rule(
            "envelope", "subtype == 'message_changed' && message", inner="message", channel=_CHANNEL, type="'message'"
        ),
        Rule(
            "delete",
            one_of("subtype", "message_deleted", "tombstone"),
            id=f"[{_CHANNEL}, deleted_ts || original_ts || original.ts || ts]",
            account="previous_message.user",
        ),
        Rule("skip", f"type == 'message' && ts && subtype && !{one_of('subtype', *_WRITTEN)}"),
        Rule(
            "post",
            _is_message,
            id=f"[{_CHANNEL}, original_ts || original.ts || ts]",
            account="user || bot_id",
            text="text",
            ts="ts",
            channel=_CHANNEL,
            edited_at="edited.ts || subtype == 'message_changed' && ts",
            links="blocks[?type == 'actions'].elements[].url",
            quoted="attachments[?is_share].text",
            name="user_profile.display_name || user_profile.real_name || username",
            attachments="files",
            url=_url,
            forwarded="bot_id",
        ),
        Rule("skip", "envelope_id"),
        Rule("skip", one_of("type", "url_verification", "app_rate_limited", "hello", "disconnect")),
        Rule("envelope", "messages != `null`", inner="messages"),
    ),
    markup=_plain,
    list_keys={"messages": None},
    export_files=r"(?:[^/]+/){0,2}\d{4}-\d\d-\d\d\.json",
)
