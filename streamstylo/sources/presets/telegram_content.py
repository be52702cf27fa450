"""What a Telegram message shows, in the Bot API and in exports."""

from streamstylo.sources.expressions import Getter, compile_expression
from streamstylo.sources.rules import Parts, Record, address
from streamstylo.sources.shown import keys, strings_under, wordy

# Where a message of the Bot API or of an export has words beside its text, and the keys of those words.
_PLACES = keys(
    "poll poll_option_added checklist checklist_tasks_added contact venue game invoice giveaway giveaway_winners gift "
    "audio reply_markup external_reply forum_topic_created forum_topic_edited new_chat_title "
    "todo_list items option contact_information place_name address game_title game_description game_link title "
    "new_title performer invoice_information giveaway_information giveaway_results gift_text inline_bot_buttons"
)
_WORDS = keys(
    "text title name question description explanation option_text first_name last_name phone_number address performer "
    "prize_description new_chat_title option place_name game_title game_description new_title additional_prize "
    "gift_text"
)
_LINKS = keys("url href game_link")
# Other people, chats and messages that these mention.
_OTHERS = keys(
    "user chat chats origin winners added_by_user added_by_chat completed_by_user completed_by_chat publisher_chat "
    "checklist_message poll_message"
)
_MEDIA = keys("photo live_photo video video_note animation document audio voice sticker paid_media story file")
_MEDIA |= {"paid_stars_amount"}  # all that an export says of paid media
# Where it shows the name of a file, or of the chat or person that it comes from.
_NAMED = keys("document video audio file_name forward_origin forwarded_from external_reply story reply_to_story")
_NAMES = keys("file_name title sender_user_name first_name forwarded_from")
_RICH_WORDS = keys("text caption credit summary label expression")
_RUNS = keys("text title question credit summary")  # may be formatted
_ANY_PART = _PLACES | _MEDIA | _NAMED
_button_links = compile_expression("inline_bot_buttons[][] | [?dataBase64 == `null`].data")
_story_link = address("https://t.me/{}/s/{}", "story.chat.username", "story.id")


def parts_of(message: Record) -> Parts | None:
    if _ANY_PART.isdisjoint(message):
        return None
    places = {key: _whole_runs(value) for key, value in message.items() if key in _PLACES}
    names = wordy(strings_under({key: value for key, value in message.items() if key in _NAMED}, _NAMES))
    buttons = [data for data in _button_links(message) or () if str(data).startswith(("http", "tg:"))]
    links = [strings_under([message[key] for key in places], _LINKS, _OTHERS), message.get("game_link"), buttons]
    has_media = any(map(message.get, _MEDIA))
    return Parts([strings_under(places, _WORDS, _OTHERS), names], [links, _story_link(message)], int(has_media))


def _whole_runs(value: object) -> object:
    """Formatted text comes as a list of runs, which may end in the middle of a word."""
    if type(value) is list:
        return [*map(_whole_runs, value)]
    if type(value) is not dict:
        return value
    return {key: _joined_runs(inner) if key in _RUNS else _whole_runs(inner) for key, inner in value.items()}


def _joined_runs(runs: object) -> object:
    return "".join(strings_under({"text": runs}, ("text",))) if type(runs) in (list, dict) else runs


def _rich_text(message: Record) -> object:
    return (rich := message.get("rich_message")) and strings_under(_whole_runs(rich), _RICH_WORDS)


def text_of(message: Record) -> object:
    return message.get("text") or message.get("caption") or _rich_text(message)


def exported_text_of(message: Record) -> object:
    return _joined_runs(message.get("text_entities") or message.get("text")) or _rich_text(message)


def links_in(*places: str) -> Getter:
    return lambda message: any(found := [*map(message.get, places)]) and strings_under(found, _LINKS)
