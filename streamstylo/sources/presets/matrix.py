"""Matrix room events: alone, in a /sync or /messages response, in a transaction, or in Element's export."""

import re

from streamstylo.sources.expressions import Getter, compile_expression
from streamstylo.sources.markup import link_targets
from streamstylo.sources.rules import Preset, Record, Rule, address, one_of

_MENTION = re.compile(r"https://matrix\.to/#/(?:@|%40)")
_MESSAGE = "type == 'm.room.message' && sender"
_IS_FILE = one_of("msgtype", "m.image", "m.file", "m.audio", "m.video")
_joined_rooms = compile_expression("rooms.join")
_timeline = compile_expression("timeline.events || `[]`")


def _timelines(sync: Record) -> list[Record]:
    rooms = _joined_rooms(sync)
    items = rooms.items() if isinstance(rooms, dict) else ()
    return [{"room_id": room_id, "events": _timeline(room)} for room_id, room in items]


def _links(content: str) -> Getter:
    formatted = compile_expression(f"{content}.formatted_body")

    def find(event: Record) -> list[str]:
        own_part = str(formatted(event) or "").rpartition("</mx-reply>")[2]
        return [target for target in link_targets(own_part) if not _MENTION.match(target)]

    return find


def _post(when: str, content: str, **fields: str) -> Rule:
    return Rule(
        "post",
        when,
        account="sender",
        # The body of a file is its name, unless `filename` gives another: then it is a caption.
        text=f"{content} | (!{_IS_FILE} || filename && filename != body) && body",
        ts="origin_server_ts",
        channel="room_id",
        channel_name="room_name",
        url=address("https://matrix.to/#/{}/{}", "room_id", fields["id"]),
        links=_links(content),
        attachments=f"{content} | {_IS_FILE} && `1`",
        forwarded=f"{content}.msgtype == 'm.notice'",
        **fields,
    )


PRESET = Preset(
    rules=(
        _post(
            f"""{_MESSAGE} && content."m.relates_to".rel_type == 'm.replace' && content."m.new_content" """,
            'content."m.new_content"',
            id='content."m.relates_to".event_id',
            edited_at="origin_server_ts",
        ),
        _post(_MESSAGE, "content", id="event_id"),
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
