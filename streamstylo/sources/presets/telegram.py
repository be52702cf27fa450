"""Telegram's Bot API updates and Telegram Desktop's JSON exports."""

import re

from streamstylo.sources.expressions import Getter, compile_expression
from streamstylo.sources.presets.telegram_content import exported_text_of, links_in, parts_of, text_of
from streamstylo.sources.rules import INNER_SLICE, Preset, Record, Rule, address, one_of
from streamstylo.sources.shown import objects, strings_under, wordy
from streamstylo.sources.values import as_name

_UPDATED = (
    "(message || edited_message || channel_post || edited_channel_post"
    " || business_message || edited_business_message || guest_message)"
)
_LARGE_CHATS = ("public_supergroup", "private_supergroup", "public_channel", "private_channel")
_EXPORTED = "(date_unixtime || text_entities != `null` || date && from_id)"
_EXPORTED_PEER = re.compile(r"(user|chat|channel)(\d{1,19})")
_CHANNEL_IDS = 10**12  # the Bot API negates a group's id, and first adds this to a supergroup's or channel's

# Everyone who posts as a channel or as an anonymous admin shares one stand-in `from`.
_sender = compile_expression("sender_chat.id || from.id || chat.id")
_outside_quote = compile_expression("external_reply && quote.text")


def _own_join(message: Record) -> object:
    """The notice that someone has joined shows their name. It is theirs unless another has added them."""
    return "new_chat_members" in message and [
        wordy(" ".join(strings_under(member, ("first_name", "last_name"))))
        for member in objects(message["new_chat_members"])
        if member.get("id") == _sender(message)
    ]


def _bot_api_id(kind: str, number: int) -> int:
    return {"user": number, "chat": -number, "channel": -_CHANNEL_IDS - number}[kind]


def _exported_sender(message: Record) -> object:
    sender = message.get("from_id") or message.get("actor_id")
    peer = _EXPORTED_PEER.fullmatch(str(sender))
    return _bot_api_id(peer[1], int(peer[2])) if peer else sender


def _exported_chat(export: Record) -> object:
    name, kind = as_name(export.get("id"), "id"), export.get("type")
    if not (name and name.isdecimal()):
        return name
    return _bot_api_id("channel" if kind in _LARGE_CHATS else "chat" if kind == "private_group" else "user", int(name))


def _sender_as_exported(message: Record) -> str | None:
    if type(number := _sender(message)) is not int:
        return None
    if number < -_CHANNEL_IDS:
        return f"channel{-number - _CHANNEL_IDS}"
    return f"user{number}" if number > 0 else f"chat{-number}"


def _exported(when: str, **fields: str | Getter) -> Rule:
    is_large = one_of("chat_type", *_LARGE_CHATS)
    return Rule(
        "post",
        when,
        # In other chats each member has numbers of their own for the messages.
        id=f"[{is_large} && chat_id || exported_chat_id, id]",
        account=_exported_sender,
        ts="date_unixtime || date",
        channel="chat_id",
        channel_name="chat_name",
        url=address("https://t.me/c/{}/{}", f"{is_large} && exported_chat_id", "id"),
        edited_at="edited_unixtime",
        parts=parts_of,
        name="from || actor",
        former_account="from_id || actor_id",
        former_id="[exported_chat_id, id]",
        **fields,
    )


def _url(message: Record) -> str | None:
    """Only supergroups and channels have links to their messages."""
    chat, number = message.get("chat"), message.get("message_id")
    if not (number and isinstance(chat, dict) and chat.get("type") in ("supergroup", "channel")):
        return None
    return (
        f"https://t.me/{chat.get('username') or 'c/' + str(chat.get('id')).removeprefix('-100').lstrip('0')}/{number}"
    )


PRESET = Preset(
    rules=(
        Rule("envelope", f"update_id && {_UPDATED} || {_UPDATED}.message_id", inner=_UPDATED),
        Rule(
            "envelope",
            "deleted_business_messages",
            inner=f"deleted_business_messages.message_ids[{INNER_SLICE}].{{deleted_message_id: @}}",
            chat="deleted_business_messages.chat",
        ),
        Rule("delete", "deleted_message_id && chat", id="[chat.id, deleted_message_id]"),
        Rule("skip", "update_id"),
        Rule(
            "post",
            "sender_chat.id || message_id && chat.id || from.id && (message_id || forward_origin || caption)",
            id="[chat.id, message_id]",
            account=_sender,
            former_account=_sender_as_exported,
            text=text_of,
            ts="date",
            channel="chat.id",
            channel_name="chat.title",
            url=_url,
            edited_at="edit_date",
            links=links_in("entities", "caption_entities", "link_preview_options", "rich_message"),
            shown=lambda message: _outside_quote(message) or _own_join(message),
            parts=parts_of,
            name="[sender_chat.title || [from.first_name, from.last_name], sender_tag, author_signature]",
            forwarded="forward_origin || forward_date || is_automatic_forward || via_bot || sender_business_bot",
        ),
        Rule("envelope", "ok && result != `null`", inner="result"),
        Rule("envelope", "chats.list", inner="[chats.list, left_chats.list][]"),
        Rule(
            "envelope",
            "messages != `null`",
            inner="messages",
            chat_id=_exported_chat,
            exported_chat_id="id",
            chat_name="name",
            chat_type="type",
        ),
        _exported(
            f"type == 'message' && {_EXPORTED}",
            text=exported_text_of,
            links=links_in("text_entities", "text", "rich_message"),
            # The name is null where the first sender's account is gone.
            forwarded=lambda message: "forwarded_from" in message or "via_bot" in message,
        ),
        _exported(
            "type == 'service' && actor_id",
            shown=f"{one_of('action', 'join_group_by_link', 'join_group_by_request')} && wordy(actor)",
        ),
        Rule("skip", "type == 'service' && (date_unixtime || actor_id) || type == 'unsupported' && id"),
    ),
    list_keys={"messages": "id", "result": "ok"},
    export_files=r"(?:[^/]+/)?result\.json",
)
