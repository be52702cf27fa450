"""Slack's Events API, over HTTP or Socket Mode, its conversation history, and workspace exports."""

import re

from streamstylo.sources.markup import unescape_brackets
from streamstylo.sources.rules import FOLDER_KEY, Parts, Preset, Record, Rule, one_of
from streamstylo.sources.shown import keys, objects, strings_under, wordy

_TAG = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_STAMP = re.compile(r"\d+\.\d+")
_EVENT_NAME = re.compile(r"[a-z_]+")
_CHANNEL = f"{FOLDER_KEY} || channel"
_WRITTEN = ("me_message", "thread_broadcast", "reply_broadcast", "file_share", "message_changed")
# Their text is Slack's or a bot's, around words that someone chose.
_RELAYED = (
    *("bot_message", "slackbot_response", "reminder_add", "file_comment", "file_mention", "assistant_app_thread"),
    *(f"{place}_{what}" for place in ("channel", "group") for what in ("name", "purpose", "topic")),
)
_PLACES = ("blocks", "attachments", "files", "file")
_WORDS = keys("text pretext title footer author_name author_subname alt_text provider_name")
_LINKS = keys("url title_url title_link author_link")
_PICTURES = keys("image_url video_url")
_ALL_KEYS = _WORDS | _LINKS | _PICTURES
_FILE_WORDS = keys("preview plain_text alt_txt comment")
_NOT_SHOWN = keys("slack_file message_blocks confirm files")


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
    links: list[str] = []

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


def _parts(message: Record) -> Parts | None:
    if not any(map(message.get, _PLACES)):
        return None
    blocks, files = message.get("blocks"), objects(message.get("files") or [message.get("file")])
    text = str(message.get("text"))
    typed = {unescape_brackets(target) for target, _ in _TAG.findall(text)}
    parts = Parts(files=len(files))
    # A person's message has a block that repeats its text, and mostly nothing else.
    if strings_under(blocks, _ALL_KEYS) != [text]:
        parts.add(_block_parts(blocks))
        parts.links = [link for link in parts.links if link not in typed]
    for file in files:
        parts.words += strings_under(file, _FILE_WORDS), wordy([file.get("title"), file.get("name")])
        parts.links.append(file.get("external_url"))
    for card in objects(message.get("attachments")):
        found = _block_parts(card)
        parts.words.append(found.words + strings_under(card.get("fields"), ("value",)) or card.get("fallback"))
        if not card.get("is_share") and str(card.get("original_url") or card.get("from_url")) not in typed:
            parts.add(Parts([], found.links, found.files))
    return parts


def _block_parts(blocks: object) -> Parts:
    pictures = strings_under(blocks, _PICTURES) + [block for block in objects(blocks) if "slack_file" in block]
    return Parts(strings_under(blocks, _WORDS, _NOT_SHOWN), strings_under(blocks, _LINKS, _NOT_SHOWN), len(pictures))


def _message(kinds: tuple[str | None, ...], forwarded: str) -> Rule:
    return Rule(
        "post",
        lambda record: record.get("subtype") in kinds and _is_message(record),
        id=f"[{_CHANNEL}, original_ts || original.ts || ts]",
        account="user || bot_id || comment.user || username",
        text="text",
        ts="ts",
        channel=_CHANNEL,
        edited_at="edited.ts || subtype == 'message_changed' && ts",
        parts=_parts,
        name="user_profile.display_name || user_profile.real_name || username",
        url=_url,
        forwarded=forwarded,
    )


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
        _message((None, "", *_WRITTEN), forwarded="bot_id"),
        _message(_RELAYED, forwarded="subtype"),
        Rule("skip", f"type == 'message' && ts && subtype && !{one_of('subtype', *_WRITTEN, *_RELAYED)}"),
        Rule("skip", "envelope_id"),
        Rule("skip", one_of("type", "url_verification", "app_rate_limited", "hello", "disconnect")),
        Rule("envelope", "messages != `null`", inner="messages"),
    ),
    markup=_plain,
    list_keys={"messages": None},
    export_files=r"(?:[^/]+/){0,2}\d{4}-\d\d-\d\d\.json",
)
