"""Matrix room events: alone, in a /sync or /messages response, in a transaction, or in Element's export."""

import html
import re

from streamstylo.sources.expressions import Getter, compile_expression
from streamstylo.sources.markup import link_targets
from streamstylo.sources.rules import Parts, Preset, Record, Rule, address, one_of
from streamstylo.sources.shown import keys, strings_under, wordy

_MENTION = re.compile(r"https://matrix\.to/#/(?:@|%40)")
# Older clients start a reply with a copy of the message that it answers, which other clients hide.
_REPLY_LINES = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*+\n?")
_REPLY_HTML = re.compile(r"\A<mx-reply>.*?</mx-reply>", re.DOTALL)
_TAG = re.compile(r"<[^<>]*>")
_BREAK = re.compile(r"</?(?:br|p|div|li|td|th|h\d|blockquote|pre|summary)\b[^<>]*>", re.IGNORECASE)
_TOOLTIP = re.compile(r"""\s(?:alt|title|data-mx-spoiler|data-mx-maths)=(?:"([^"<>]*)"|'([^'<>]*)')""")

_FILES = ("m.image", "m.file", "m.audio", "m.video")
_MESSAGES = ("m.room.message", "m.sticker", "m.message", "m.poll.start", "org.matrix.msc3381.poll.start")
# Polls, link previews and extensible events. Those still in trial have a prefix.
_BLOCKS = (
    *("m.poll", "m.poll.start", "org.matrix.msc3381.poll.start", "m.url_previews", "com.beeper.linkpreviews"),
    *("m.text", "m.message", "org.matrix.msc1767.text", "org.matrix.msc1767.message", "org.matrix.msc3488.location"),
)
_WORDS = keys("body m.text org.matrix.msc1767.text description og:title og:description")
_joined_rooms = compile_expression("rooms.join")
_timeline = compile_expression("timeline.events || `[]`")


def _timelines(sync: Record) -> list[Record]:
    rooms = _joined_rooms(sync)
    items = rooms.items() if isinstance(rooms, dict) else ()
    return [{"room_id": room_id, "events": _timeline(room)} for room_id, room in items]


def _typed(content: Record) -> object:
    body, kind = content.get("body"), content.get("msgtype")
    if kind in _FILES:  # whose body is their name, unless `filename` gives another: then it is a caption
        return content.get("filename") not in (None, "", body) and body
    if kind == "m.location" or ("url" in content and kind is None):  # the second is a sticker
        return None
    return _REPLY_LINES.sub("", body) if type(body) is str and "m.relates_to" in content else body


def _parts(content: Record) -> Parts | None:
    if len(content) <= 2 and content.get("msgtype") == "m.text" and "body" in content:
        return None
    body, kind, formatted = content.get("body"), content.get("msgtype"), content.get("formatted_body")
    blocks = {key: content[key] for key in _BLOCKS if key in content}
    parts = Parts(strings_under(blocks, _WORDS), strings_under(blocks, ("og:url",)))
    if kind in _FILES or ("url" in content and kind is None):
        parts.add(Parts(wordy(content.get("filename") or body), files=1))
    elif kind == "m.location":
        parts.words.append(body)
    if type(formatted) is str:
        parts.add(_formatted_parts(_REPLY_HTML.sub("", formatted), str(body)))
    return parts


def _formatted_parts(formatted: str, body: str) -> Parts:
    """Clients show the HTML in place of the body, and nothing makes the two agree."""
    words = [html.unescape(double or single) for double, single in _TOOLTIP.findall(formatted)]
    position = 0
    for piece in filter(None, map(str.strip, _TAG.split(formatted))):
        if (position := body.find(html.unescape(piece), position)) < 0:
            words.append(html.unescape(_TAG.sub("", _BREAK.sub("\n", formatted))))
            break
    links = [target for target in link_targets(formatted) if not _MENTION.match(target)]
    return Parts(words, links, formatted.count("<img") - formatted.count("data-mx-emoticon"))


def _post(when: str, id: str = "event_id", **fields: str | Getter) -> Rule:
    return Rule(
        "post",
        f"{when} && sender",
        id=id,
        account="sender",
        ts="origin_server_ts",
        channel="room_id",
        channel_name="room_name",
        url=address("https://matrix.to/#/{}/{}", "room_id", id),
        **fields,
    )


def _message(when: str, path: str, **fields: str) -> Rule:
    get = compile_expression(path)

    def in_content(read: Getter) -> Getter:
        return lambda event: read(content) if type(content := get(event)) is dict else None

    forwarded = f"{path}.msgtype == 'm.notice'"
    return _post(when, text=in_content(_typed), parts=in_content(_parts), forwarded=forwarded, **fields)


PRESET = Preset(
    rules=(
        _message(
            f"""content."m.new_content" && content."m.relates_to".rel_type == 'm.replace'"""
            f" && {one_of('type', *_MESSAGES)}",
            'content."m.new_content"',
            id='content."m.relates_to".event_id',
            edited_at="origin_server_ts",
        ),
        _message(one_of("type", *_MESSAGES), "content"),
        _post("type == 'm.reaction'", shown='wordy(content."m.relates_to".key)'),  # which need not be an emoji
        _post(one_of("type", "m.room.name", "m.room.topic"), shown="[wordy(content.name), content.topic]"),
        _post("type == 'm.room.member' && content.membership == 'join'", shown="wordy(content.displayname)"),
        # Not the reason of a ban or a kick, in which a moderator may quote the spam.
        _post(f"type == 'm.room.member' && {one_of('content.membership', 'invite', 'knock')}", shown="content.reason"),
        # The sender of a redaction may be a moderator, so the post's account is left to be looked up.
        Rule("delete", "type == 'm.room.redaction' && (redacts || content.redacts)", id="redacts || content.redacts"),
        Rule("skip", "type && sender && (event_id || origin_server_ts)"),
        Rule("skip", "type != 'm.room.message' && content != `null` && starts_with(to_string(type), 'm.')"),
        Rule("envelope", "next_batch", inner=_timelines),
        Rule(
            "envelope",
            "events != `null` || chunk != `null` || messages != `null`",
            inner="not_null(events, chunk, messages)",
            room_id="room_id",
            room_name="room_name",
        ),
    ),
    list_keys={"messages": None, "chunk": None},
    export_files=r"(?:[^/]+/)?export\.json",
)
