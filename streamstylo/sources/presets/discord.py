"""Discord's gateway events, messages from its REST API, and DiscordChatExporter's JSON and CSV."""

import re

from streamstylo.sources.expressions import Getter
from streamstylo.sources.rules import INNER_SLICE, Parts, Preset, Record, Rule, address
from streamstylo.sources.shown import keys, objects, strings_under, wordy

_TAG = re.compile(r"<(?:(@)[!&]?(\d+)|(#)(\d+)|a?(:\w+:)\d+|(/[\w -]+):\d+|t:-?\d+(?::\w)?|(https?://[^\s<>]+))>")
_MESSAGE = "author.id && content != `null` && (channel_id || isPinned != `null`)"
_NAME = "member.nick || author.nickname || author.global_name || author.username || author.name"
# Kinds of message. The exporter writes their names, or the number as text where it knows no name.
_WRITTEN = keys("None 0 Default 19 Reply 20 ChatInputCommand 23 ContextMenuCommand")
_TITLES = keys("4 ChannelNameChange 12 27 31")  # the content names a channel or a stage
_JOINS = keys("7 GuildMemberJoin")
# What the exporter's CSV, which has no kinds, writes for the notices.
_NOTICE = re.compile(
    r"(?:(?:Added|Removed) (?:a recipient|.{1,32} (?:to|from) the group)|Left the group|Pinned a message"
    r"|Joined the server|Started a (?:thread|call that lasted [\d,]+ minutes)|Changed the channel (?:name|icon))\."
)
_COLUMNS = keys("date content attachments reactions")
_RENAMED = "Changed the channel name: "

_PLACES = (
    *("embeds", "components", "poll", "attachments", "sticker_items", "stickers"),
    *("message_snapshots", "forwardedMessage"),
)
_EMBED_WORDS = keys("title description name value text")
_OTHER_WORDS = keys("content label description placeholder text title")
_FILE_NAMES = keys("filename fileName name")
_EMOJI = keys("emoji inlineEmojis")
_MEDIA = keys("media file")


def _plain(text: str) -> tuple[str, list[str]]:
    return _TAG.sub(lambda tag: "".join(filter(None, tag.groups())), text), []


def _parts(message: Record) -> Parts | None:
    if not any(map(message.get, _PLACES)):
        return None
    components, stickers = message.get("components"), message.get("sticker_items") or message.get("stickers")
    files = objects(message.get("attachments")) + objects(stickers)
    parts = Parts(
        strings_under([components, message.get("poll"), message.get("attachments")], _OTHER_WORDS, _EMOJI),
        strings_under(components, ("url",), _MEDIA),
    )
    parts.files = len(files) or len(strings_under(components, ("url",))) - len(parts.links)
    parts.words += wordy(strings_under([files, components], _FILE_NAMES, _EMOJI))
    for embed in objects(message.get("embeds")):
        parts.add(_embed_parts(embed, str(message.get("content"))))
    snapshots = [snapshot.get("message") for snapshot in objects(message.get("message_snapshots"))]
    for forward in objects([*snapshots, message.get("forwardedMessage")]):
        parts.add(Parts([forward.get("content")]))
        parts.add(_parts(forward))
    return parts


def _embed_parts(embed: Record, content: str) -> Parts:
    if embed.get("type") == "video":  # whose player shows no description
        embed = embed | {"description": None}
    words, url = strings_under(embed, _EMBED_WORDS, ("provider", *_EMOJI)), embed.get("url")
    if isinstance(url, str) and url in content:  # the preview of a link in the text
        return Parts(words, [url])
    pictures = any(map(embed.get, ("image", "thumbnail", "video")))
    return Parts(words, [url, strings_under(embed.get("author"), ("url",))], int(pictures))


def _message(kinds: frozenset[str], **fields: str | Getter) -> Rule:
    return Rule(
        "post",
        _MESSAGE,
        lambda message: str(message.get("type")) in kinds,
        id="id",
        account="author.id",
        ts="timestamp",
        channel="channel_id",
        edited_at="edited_timestamp || timestampEdited",
        name=_NAME,
        url=address("https://discord.com/channels/{}/{}/{}", "guild_id", "channel_id", "id"),
        channel_name="channel_name",
        **fields,
    )


def _is_row(row: Record) -> bool:
    return row.keys() >= _COLUMNS and ("author_id" in row or "authorid" in row)


PRESET = Preset(
    rules=(
        Rule(
            "envelope",
            "t == 'MESSAGE_CREATE' || t == 'MESSAGE_UPDATE' && d.author && d.content != `null`",
            inner="d",
        ),
        Rule(
            "envelope",
            "messages != `null`",
            inner="messages",
            channel_id="channel.id",
            channel_name="channel.name",
            guild_id="guild.id == '0' && '@me' || guild.id",  # the exporter's number for direct messages
        ),
        _message(_WRITTEN, text="content", parts=_parts, forwarded="webhook_id || author.bot || author.isBot"),
        _message(_TITLES, shown="content"),
        _message(_JOINS, shown=f"wordy({_NAME})"),
        # A new thread comes as a notice, as an event, or as both. A forum's first message has the thread's own id.
        Rule(
            "post",
            f"{_MESSAGE} && type == `18`",
            id="['thread', message_reference.channel_id || id]",
            account="author.id",
            shown="content",
            ts="timestamp",
            channel="channel_id",
        ),
        Rule(
            "post",
            "t == 'THREAD_CREATE' && d.newly_created && d.owner_id",
            id="['thread', d.id]",
            account="d.owner_id",
            shown="d.name",
            ts="d.thread_metadata.create_timestamp",
            channel="d.parent_id",
            url=address("https://discord.com/channels/{}/{}", "d.guild_id", "d.id"),
        ),
        Rule("delete", "t == 'MESSAGE_DELETE'", id="d.id"),
        Rule("delete", "t == 'THREAD_DELETE'", id="['thread', d.id]"),
        Rule(
            "envelope",
            "t == 'MESSAGE_DELETE_BULK'",
            inner=f"d.ids[{INNER_SLICE}].{{t: 'MESSAGE_DELETE', d: {{id: @}}}}",
        ),
        Rule("skip", f"op != `null` && type(op) == 'number' || t && d || {_MESSAGE}"),
        Rule("skip", _is_row, lambda row: bool(_NOTICE.fullmatch(str(row["content"])))),
        Rule(
            "post",
            _is_row,
            account="author_id || authorid",
            text="content",
            ts="date",
            name="author",
            attachments=lambda row: str(row["attachments"]).split(",") if row["attachments"] else None,
            forwarded=lambda row: str(row["content"]).startswith(_RENAMED),
        ),
    ),
    markup=_plain,
    list_keys={"messages": "channel"},
    export_files=r".*\[\d+\][^/]*\.(?:json|csv)",
    is_own_row=_is_row,
)
