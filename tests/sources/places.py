"""For each format, an invented message and every place in it that can show words or a link.

A place is what to add to the message. WORDS and LINK stand where the advert and its address go.
"""

from tests.sources.platforms import ISO, T

WORDS, LINK = "<words>", "<link>"

_DISCORD_EMBEDS = [
    *({"embeds": [{key: WORDS}]} for key in ("title", "description")),
    {"embeds": [{"author": {"name": WORDS, "url": LINK}}]},
    {"embeds": [{"footer": {"text": WORDS}}]},
    {"embeds": [{"fields": [{"name": WORDS, "value": "-"}]}]},
    {"embeds": [{"fields": [{"name": "-", "value": WORDS}]}]},
    {"embeds": [{"title": "Open", "url": LINK}]},
    {"embeds": [{"type": "article", "description": WORDS}]},
    {"embeds": [{"type": "video", "title": WORDS}]},
]
_DISCORD_COMPONENTS = [
    {"type": 10, "content": WORDS},
    {"type": 1, "components": [{"type": 2, "label": WORDS, "url": LINK}]},
    {"type": 1, "components": [{"type": 3, "placeholder": WORDS}]},
    {"type": 1, "components": [{"type": 3, "options": [{"label": WORDS, "value": "1"}]}]},
    {"type": 1, "components": [{"type": 3, "options": [{"label": "a", "description": WORDS}]}]},
    {"type": 17, "components": [{"type": 9, "components": [{"type": 10, "content": WORDS}]}]},
    {"type": 9, "accessory": {"type": 2, "label": "Go", "url": LINK}},
    {"type": 9, "accessory": {"type": 11, "media": {"url": "https://cdn.example/a"}, "description": WORDS}},
    {"type": 12, "items": [{"media": {"url": "https://cdn.example/a"}, "description": WORDS}]},
    {"type": 13, "file": {"url": "attachment://a"}, "name": WORDS},
]
_DISCORD = [
    *_DISCORD_EMBEDS,
    *({"components": [component]} for component in _DISCORD_COMPONENTS),
    *({"attachments": [{"id": "1", key: WORDS}]} for key in ("filename", "title", "description")),
    {"sticker_items": [{"id": "1", "name": WORDS}]},
]
_SLACK_TEXT = {"type": "mrkdwn", "text": WORDS}
_SLACK_BLOCKS = [
    *({"type": kind, "text": _SLACK_TEXT} for kind in ("section", "header")),
    {"type": "section", "text": {"type": "mrkdwn", "text": f"<{LINK}|here>"}},
    {"type": "section", "fields": [_SLACK_TEXT]},
    {"type": "section", "accessory": {"type": "button", "text": _SLACK_TEXT, "url": LINK}},
    {"type": "context", "elements": [_SLACK_TEXT]},
    {"type": "markdown", "text": WORDS},
    {"type": "image", "image_url": "https://cdn.example/a", "alt_text": WORDS},
    {"type": "image", "image_url": "https://cdn.example/a", "title": _SLACK_TEXT},
    {"type": "video", "description": _SLACK_TEXT, "title_url": LINK},
    {"type": "actions", "elements": [{"type": "overflow", "options": [{"text": _SLACK_TEXT, "url": LINK}]}]},
    {"type": "actions", "elements": [{"type": "static_select", "placeholder": _SLACK_TEXT}]},
    {"type": "input", "label": _SLACK_TEXT},
    {"type": "table", "rows": [[{"type": "raw_text", "text": WORDS}]]},
    {"type": "rich_text", "elements": [{"elements": [{"type": "link", "text": WORDS, "url": LINK}]}]},
]
_TELEGRAM_LINK = [{"type": "text_link", "offset": 0, "length": 1, "url": LINK}]
_TELEGRAM_MEDIA = [
    *({"poll": {key: WORDS}} for key in ("question", "description", "explanation")),
    {"poll": {"question": "?", "options": [{"text": WORDS}], "explanation_entities": _TELEGRAM_LINK}},
    {"poll": {"question": "?", "options": [{"text": "a", "media": {"link": {"url": LINK}}}]}},
    {"checklist": {"title": WORDS}},
    {"checklist": {"title": "To do", "tasks": [{"text": WORDS, "text_entities": _TELEGRAM_LINK}]}},
    *({"contact": {key: WORDS}} for key in ("first_name", "last_name", "phone_number")),
    *({"venue": {key: WORDS}} for key in ("title", "address")),
    *({"game": {key: WORDS}} for key in ("title", "description", "text")),
    *({"invoice": {key: WORDS}} for key in ("title", "description")),
    *({kind: {"prize_description": WORDS}} for kind in ("giveaway", "giveaway_winners")),
    *({"audio": {key: WORDS}} for key in ("title", "performer", "file_name")),
    *({kind: {"file_name": WORDS}} for kind in ("document", "video")),
    {"story": {"chat": {"title": WORDS}, "id": 1}},
]
_EXPORTED_RUNS = ["", {"type": "text_link", "text": WORDS, "href": LINK}]
_BLUESKY_MEDIA = [
    {"images": [{"alt": ""}, {"alt": WORDS}]},
    {"items": [{"alt": WORDS}]},
    {"video": {"mimeType": "video/mp4"}, "alt": WORDS},
    *({"external": {"uri": LINK, key: WORDS}} for key in ("title", "description")),
]
_MASTODON_WORDS = [
    {"media_attachments": [{"description": WORDS}]},
    {"poll": {"options": [{"title": WORDS}]}},
    *({"card": {key: WORDS}} for key in ("title", "description", "author_name", "image_description")),
]
_REDDIT = [
    {"gallery_data": {"items": [{"caption": WORDS, "outbound_url": LINK}]}},
    {"poll_data": {"options": [{"text": WORDS}]}},
    *({place: {"oembed": {"title": WORDS}}} for place in ("media", "secure_media")),
    {"link_flair_text": WORDS},
    {"call_to_action": WORDS},
    {"url": LINK},
]
_MATRIX_EVENT = {"type": "m.room.message", "sender": "@a:x.example", "event_id": "$1", "origin_server_ts": T * 1000}
_MATRIX = [
    {"msgtype": "m.text", "formatted_body": f"<b>{WORDS}</b>"},
    {"msgtype": "m.text", "formatted_body": f"{WORDS}<mx-reply></mx-reply>"},
    {"msgtype": "m.text", "formatted_body": f'<a href="{LINK}"></a></mx-reply>'},
    *({"msgtype": "m.text", "formatted_body": f'<img {key}="{WORDS}">'} for key in ("alt", "title")),
    {"msgtype": "m.text", "formatted_body": f'<span data-mx-spoiler="{WORDS}"></span>'},
    {"msgtype": "m.text", "m.url_previews": [{"og:title": WORDS}]},
    {"msgtype": "m.text", "com.beeper.linkpreviews": [{"og:description": WORDS, "og:url": LINK}]},
    {"msgtype": "m.file", "filename": WORDS},
]

# The source, a message, the key of its own text, and the places. A place may take the own text away.
FORMATS = {
    "discord": (
        "discord",
        {"id": "1", "channel_id": "9", "author": {"id": "2"}, "type": 0, "content": ""},
        "content",
        [
            *_DISCORD,
            *({"message_snapshots": [{"message": place}]} for place in [{"content": WORDS}, *_DISCORD]),
            {"poll": {"question": {"text": WORDS}}},
            {"poll": {"question": {"text": "?"}, "answers": [{"poll_media": {"text": WORDS}}]}},
            *({"type": kind, "content": WORDS} for kind in (4, 12, 18, 27, 31)),
            *({"type": kind, "content": WORDS, "author": {"id": "2", "bot": True}} for kind in (19, 20, 23)),
            {"type": 7, "author": {"id": "2", "global_name": WORDS}},
        ],
    ),
    "discord threads": (
        "discord",
        {"op": 0, "t": "THREAD_CREATE"},
        None,
        [{"d": {"id": "1", "owner_id": "2", "newly_created": True, "name": WORDS}}],
    ),
    "discord exporter": (
        "discord",
        {"id": "1", "isPinned": False, "author": {"id": "2"}, "type": "Default", "content": ""},
        "content",
        [
            *_DISCORD_EMBEDS,
            *({"forwardedMessage": place} for place in [{"content": WORDS}, *_DISCORD_EMBEDS]),
            {"attachments": [{"fileName": WORDS}]},
            {"stickers": [{"name": WORDS}]},
            *({"type": kind, "content": WORDS, "author": {"id": "2", "isBot": True}} for kind in ("20", "23")),
            {"type": "ChannelNameChange", "content": WORDS},
        ],
    ),
    "slack": (
        "slack",
        {"type": "message", "user": "U1", "ts": f"{T}.000100", "text": ""},
        "text",
        [
            *({"blocks": [block]} for block in _SLACK_BLOCKS),
            *({"attachments": [{"blocks": [block]}]} for block in _SLACK_BLOCKS),
            *({"attachments": [{key: WORDS}]} for key in ("pretext", "text", "title", "footer", "fallback")),
            {"attachments": [{"author_name": WORDS, "author_link": LINK}]},
            {"attachments": [{"title": "Open", "title_link": LINK}]},
            *({"attachments": [{"fields": [{key: WORDS}]}]} for key in ("title", "value")),
            {"attachments": [{"actions": [{"type": "button", "text": WORDS, "url": LINK}]}]},
            {"attachments": [{"is_share": True, "text": WORDS}]},
            *({"files": [{key: WORDS}]} for key in ("title", "name", "preview", "plain_text", "alt_txt")),
            {"files": [{"external_url": LINK}]},
            {"file": {"initial_comment": {"comment": WORDS}}},
            *({"subtype": kind, "text": WORDS} for kind in ("channel_topic", "channel_purpose", "reminder_add")),
            {"subtype": "file_comment", "user": None, "comment": {"user": "U1"}, "text": WORDS},
            {"subtype": "bot_message", "user": None, "username": "hook", "text": WORDS},
        ],
    ),
    "telegram": (
        "telegram",
        {"message_id": 1, "from": {"id": 2}, "chat": {"id": -3}, "date": T},
        "text",
        [
            *_TELEGRAM_MEDIA,
            *({"external_reply": place} for place in _TELEGRAM_MEDIA),
            {"external_reply": {"origin": {"chat": {"title": WORDS}}}},
            {"external_reply": {"origin": {}}, "quote": {"text": WORDS}},
            {"reply_to_story": {"chat": {"title": WORDS}}},
            {"forward_origin": {"sender_user_name": WORDS}},
            {"reply_markup": {"inline_keyboard": [[{"text": WORDS, "url": LINK}]]}},
            *({"reply_markup": {"inline_keyboard": [[{key: {"url": LINK}}]]}} for key in ("web_app", "login_url")),
            {"link_preview_options": {"url": LINK}},
            {"caption_entities": _TELEGRAM_LINK},
            {"checklist_tasks_added": {"tasks": [{"text": WORDS}]}},
            {"poll_option_added": {"option_text": WORDS}},
            {"gift": {"text": WORDS}},
            *({kind: {"name": WORDS}} for kind in ("forum_topic_created", "forum_topic_edited")),
            {"new_chat_title": WORDS},
            {"new_chat_members": [{"id": 2, "first_name": WORDS}]},
        ],
    ),
    "telegram export": (
        "telegram",
        {"id": 1, "type": "message", "from_id": "user2", "date_unixtime": str(T), "text": ""},
        "text",
        [
            {"poll": {"question": _EXPORTED_RUNS}},
            {"poll": {"answers": [{"text": WORDS}]}},
            {"todo_list": {"title": WORDS}},
            {"todo_list": {"answers": [{"text": _EXPORTED_RUNS}]}},
            {"contact_information": {"first_name": WORDS}},
            {"invoice_information": {"description": WORDS}},
            *({kind: {"additional_prize": WORDS}} for kind in ("giveaway_information", "giveaway_results")),
            *({key: WORDS} for key in ("place_name", "address", "game_title", "game_description", "performer")),
            *({key: WORDS} for key in ("title", "file_name", "forwarded_from")),
            {"game_link": LINK},
            *({"inline_bot_buttons": [[{"type": kind, "text": WORDS, "data": LINK}]]} for kind in ("url", "web_view")),
            *(
                {"type": "service", "actor_id": "user2", **place}
                for place in [
                    {"action": "topic_created", "title": WORDS},
                    {"action": "topic_edit", "new_title": WORDS},
                    {"action": "todo_append_tasks", "items": [{"text": WORDS}]},
                    {"action": "send_star_gift", "gift_text": _EXPORTED_RUNS},
                    {"action": "join_group_by_link", "actor": WORDS},
                ]
            ),
        ],
    ),
    "bluesky": (
        "bluesky",
        {"did": "did:plc:a", "rkey": "1", "collection": "app.bsky.feed.post", "record": {"text": ""}},
        "record.text",
        [
            *({"record": {"embed": media}} for media in _BLUESKY_MEDIA),
            *({"record": {"embed": {"record": {"uri": "at://b"}, "media": media}}} for media in _BLUESKY_MEDIA),
            {"record": {"facets": [{"features": [{"uri": LINK}]}]}},
            {"record": {"entities": [{"type": "link", "value": LINK}]}},
            {"record": {"tags": [WORDS]}},
        ],
    ),
    "mastodon": (
        "mastodon",
        {"id": "1", "account": {"id": "2"}, "created_at": ISO, "content": ""},
        "content",
        [
            *_MASTODON_WORDS,
            {"card": {"url": LINK}},
            *(
                {"quote": {"quoted_status": place}}
                for place in [{"content": WORDS}, {"spoiler_text": WORDS}, *_MASTODON_WORDS]
            ),
        ],
    ),
    "mastodon outbox": (
        "mastodon",
        {"type": "Create", "actor": "a", "object": {"id": "1", "attributedTo": "a", "content": ""}},
        "object.content",
        [
            *({"object": {key: [{"name": WORDS}]}} for key in ("attachment", "oneOf", "anyOf")),
            {"object": {"attachment": [{"type": "Link", "href": LINK}]}},
        ],
    ),
    "reddit": (
        "reddit",
        {"id": "1", "author": "a", "subreddit": "s", "title": ""},
        "title",
        [
            *_REDDIT,
            *(
                {"crosspost_parent": "t3_2", "crosspost_parent_list": [{"title": "", **place}]}
                for place in [{"title": WORDS}, {"selftext": WORDS}, *_REDDIT]
            ),
        ],
    ),
    "matrix": ("matrix", _MATRIX_EVENT | {"content": {"body": ""}}, "content.body", [{"content": c} for c in _MATRIX]),
    "matrix edits": (
        "matrix",
        _MATRIX_EVENT | {"content": {"m.relates_to": {"rel_type": "m.replace", "event_id": "$0"}}},
        None,
        [{"content": {"m.new_content": content}} for content in _MATRIX],
    ),
    "matrix events": (
        "matrix",
        _MATRIX_EVENT,
        None,
        [
            *({"content": {"msgtype": kind, "body": WORDS}} for kind in ("m.image", "m.location", "m.notice")),
            {"type": "m.sticker", "content": {"body": WORDS, "url": "mxc://x/y"}},
            {"type": "m.message", "content": {"m.text": [{"body": WORDS}]}},
            {"type": "m.poll.start", "content": {"m.poll": {"question": {"m.text": [{"body": WORDS}]}}}},
            {"type": "m.poll.start", "content": {"m.poll.start": {"answers": [{"m.text": WORDS}]}}},
            {
                "type": "org.matrix.msc3381.poll.start",
                "content": {"org.matrix.msc3381.poll.start": {"answers": [{"org.matrix.msc1767.text": WORDS}]}},
            },
            {"type": "m.reaction", "content": {"m.relates_to": {"rel_type": "m.annotation", "key": WORDS}}},
            {"type": "m.room.name", "content": {"name": WORDS}},
            {"type": "m.room.topic", "content": {"topic": WORDS}},
            {"type": "m.room.member", "content": {"membership": "join", "displayname": WORDS}},
            {"type": "m.room.member", "content": {"membership": "invite", "reason": WORDS}},
        ],
    ),
}
