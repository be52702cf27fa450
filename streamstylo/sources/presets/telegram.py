"""Telegram's Bot API updates and Telegram Desktop's JSON exports."""

from streamstylo.sources.rules import INNER_SLICE, Preset, Record, Rule, address, one_of

_UPDATED = (
    "(message || edited_message || channel_post || edited_channel_post || business_message || edited_business_message)"
)
_RICH_TEXT = "rich_message && join(' ', strings_under(rich_message, 'text'))"
_RICH_LINKS = "rich_message && strings_under(rich_message, 'url')"
_HAS_LINKS = one_of("chat_type", "public_supergroup", "private_supergroup", "public_channel", "private_channel")
_EXPORTED = "(date_unixtime || text_entities != `null` || date && from_id)"


def _exported_text(message: Record) -> object:
    parts = message.get("text_entities") or message.get("text")
    if not isinstance(parts, list):
        return parts
    return "".join(str(part.get("text", "") if isinstance(part, dict) else part) for part in parts)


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
            # Everyone who posts as a channel or as an anonymous admin shares one stand-in `from`.
            account="sender_chat.id || from.id || chat.id",
            text=f"text || caption || poll.[question, options[].text] || {_RICH_TEXT}",
            ts="date",
            channel="chat.id",
            channel_name="chat.title",
            url=_url,
            edited_at="edit_date",
            links="[entities[].url, caption_entities[].url, link_preview_options.url,"
            f" reply_markup.inline_keyboard[][].url, {_RICH_LINKS}]",
            quoted="external_reply && quote.text",
            name="sender_chat.title || [from.first_name, from.last_name]",
            attachments="[photo, video, document][?@]",
            forwarded="forward_origin || forward_date || is_automatic_forward || via_bot",
        ),
        Rule("envelope", "ok && result != `null`", inner="result"),
        Rule("envelope", "chats.list", inner="[chats.list, left_chats.list][]"),
        Rule("envelope", "messages != `null`", inner="messages", chat_id="id", chat_name="name", chat_type="type"),
        Rule(
            "post",
            f"type == 'message' && {_EXPORTED}",
            id="[chat_id, id]",
            account="from_id",
            text=_exported_text,
            ts="date_unixtime || date",
            channel="chat_id",
            channel_name="chat_name",
            url=address("https://t.me/c/{}/{}", f"{_HAS_LINKS} && chat_id", "id"),
            edited_at="edited_unixtime",
            links="[(text_entities || text)[].href, inline_bot_buttons[][] | [?type == 'url'].data]",
            name="from",
            attachments="[photo, !sticker_emoji && file][?@]",
            # The name is null where the first sender's account is gone.
            forwarded=lambda message: "forwarded_from" in message or "via_bot" in message,
        ),
        Rule("skip", "type == 'service' && (date_unixtime || actor_id) || type == 'unsupported' && id"),
    ),
    list_keys={"messages": "id", "result": "ok"},
    export_files=r"(?:[^/]+/)?result\.json",
)
