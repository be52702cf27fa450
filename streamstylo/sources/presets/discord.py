"""Discord's gateway events, messages from its REST API, and DiscordChatExporter's JSON."""

import re

from streamstylo.sources.rules import INNER_SLICE, Preset, Rule, address

_TAG = re.compile(r"<(?:(@)[!&]?(\d+)|(#)(\d+)|a?(:\w+:)\d+|(/[\w -]+):\d+|t:-?\d+(?::\w)?|(https?://[^\s<>]+))>")
_MESSAGE = "author.id && content != `null` && (channel_id || isPinned != `null`)"
_WRITTEN = 'contains(`[0, 19, 20, 23, "Default", "Reply", null]`, type)'
_FORWARD = "(message_snapshots[].message.content || forwardedMessage.content)"
# Other embeds are previews that Discord makes of links in the text.
_CARDS = "embeds[?type == 'rich']"


def _plain(text: str) -> tuple[str, list[str]]:
    return _TAG.sub(lambda tag: "".join(filter(None, tag.groups())), text), []


PRESET = Preset(
    rules=(
        Rule(
            "envelope",
            "t == 'MESSAGE_CREATE' || t == 'MESSAGE_UPDATE' && d.author && d.content != `null`",
            inner="d",
        ),
        Rule("delete", "t == 'MESSAGE_DELETE'", id="d.id"),
        Rule(
            "envelope",
            "t == 'MESSAGE_DELETE_BULK'",
            inner=f"d.ids[{INNER_SLICE}].{{t: 'MESSAGE_DELETE', d: {{id: @}}}}",
        ),
        Rule("skip", "op != `null` && type(op) == 'number' || t && d"),
        Rule(
            "envelope",
            "messages != `null`",
            inner="messages",
            channel_id="channel.id",
            channel_name="channel.name",
            guild_id="guild.id == '0' && '@me' || guild.id",  # the exporter's number for direct messages
        ),
        Rule(
            "post",
            f"{_MESSAGE} && {_WRITTEN}",
            id="id",
            account="author.id",
            text=f"[content || {_FORWARD}, {_CARDS}.[title, description]]",
            ts="timestamp",
            channel="channel_id",
            edited_at="edited_timestamp || timestampEdited",
            links=f"[{_CARDS}.url, components[].components[].url]",
            quoted=f"content && {_FORWARD}",
            name="member.nick || author.nickname || author.global_name",
            attachments="attachments",
            url=address("https://discord.com/channels/{}/{}/{}", "guild_id", "channel_id", "id"),
            channel_name="channel_name",
            forwarded="!content || webhook_id || author.bot || author.isBot",
        ),
        Rule("skip", _MESSAGE),
    ),
    markup=_plain,
    list_keys={"messages": "channel"},
)
