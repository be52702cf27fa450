"""All that a reader would see is judged, and only what the account typed counts as its writing."""

import json
from functools import reduce

import pytest
from msgspec.structs import replace

from streamstylo.events import Feedback, Post
from streamstylo.settings import Settings
from streamstylo.sources.decoder import Decoder
from tests.inspecting import labels_of
from tests.samples import ADVERT
from tests.sources.places import FORMATS, LINK, WORDS
from tests.sources.platforms import T
from tests.sources.properties import decode, outcome
from tests.sources.test_properties import mutations

TARGET, TYPED = "https://target.example/x", "good morning all"


def merged(message, place):
    both = {key: merged(message[key], value) for key, value in place.items() if isinstance(message.get(key), dict)}
    return message | place | both


def with_text(name, typed):
    _, message, path, _ = FORMATS[name]
    own = reduce(lambda value, key: {key: value}, reversed(path.split(".")), typed) if path else {}
    return merged(message, own)


def messages(name, typed):
    return [json.dumps(merged(with_text(name, typed), place)) for place in FORMATS[name][3]]


def adverts(name):
    """Each place's post, beside typed text and without any."""
    decoder = Decoder(Settings(source=FORMATS[name][0]))
    for message in dict.fromkeys(messages(name, "") + messages(name, TYPED)):
        [post] = decoder.decode(message.replace(WORDS, ADVERT).replace(LINK, TARGET).encode())
        yield message, post


@pytest.mark.parametrize("name", FORMATS)
def test_every_place_is_read_and_none_counts_as_the_accounts_writing(name):
    for message, post in adverts(name):
        assert post.forwarded or post.text in ("", TYPED), message
        assert post.links == ((TARGET,) if LINK in message else ()), message
        assert (ADVERT in post.text + post.quoted) == (WORDS in message), message


def test_an_advert_in_any_place_raises_an_alert(engine):
    found = [(message, post) for name in FORMATS for message, post in adverts(name) if WORDS in message]
    # Strangers, a day apart, so that no wave helps.
    posts = [replace(post, account=str(n), ts=T + 86_401 * n, former_account=None) for n, (_, post) in enumerate(found)]
    verdicts = engine.process(posts).verdicts
    assert [message for (message, _), verdict in zip(found, verdicts, strict=True) if verdict.alerts != ["spam"]] == []


@pytest.mark.parametrize("name", FORMATS)
def test_no_value_in_any_place_crashes(name):
    decoder = Decoder(Settings(source=FORMATS[name][0]))
    for message in messages(name, TYPED):
        for replacement in (7, "x", [None, {}, "x"]):
            for changed in mutations(json.loads(message), replacement):
                outcome(decoder.decode_record, changed, again=False)


def in_format(name, place, typed=""):
    return decode(FORMATS[name][0], merged(with_text(name, typed), place))


PICTURES = [
    ("bluesky", {"record": {"embed": {"images": [{"alt": "", "image": {"mimeType": "image/png"}}]}}}),
    ("bluesky", {"record": {"embed": {"video": {"mimeType": "video/mp4"}}}}),
    ("discord", {"attachments": [{"filename": "Screenshot_2026-01-01_at_10.00.png"}]}),
    ("discord", {"sticker_items": [{"name": "Wave"}]}),
    ("discord", {"embeds": [{"image": {"url": "https://cdn.example/a"}}]}),
    ("discord", {"components": [{"type": 12, "items": [{"media": {"url": "https://cdn.example/a"}}]}]}),
    ("discord", {"message_snapshots": [{"message": {"content": "", "attachments": [{"filename": "a.png"}]}}]}),
    ("mastodon", {"media_attachments": [{"description": None}]}),
    ("mastodon outbox", {"object": {"attachment": [{"type": "Document", "name": None}]}}),
    ("matrix events", {"content": {"msgtype": "m.image", "body": "image.png"}}),
    ("matrix events", {"type": "m.sticker", "content": {"body": "Happy cat", "url": "mxc://x/y"}}),
    ("reddit", {"url": "https://i.redd.it/abc.jpg"}),
    ("reddit", {"url": "https://www.reddit.com/gallery/abc", "media_metadata": {"a": {}}}),
    ("reddit", {"title": None, "body": "![gif](giphy|abc|downsized)", "media_metadata": {"a": {}}}),
    ("reddit", {"title": None, "body": "https://preview.redd.it/a.png?width=1&amp;s=2", "media_metadata": {"a": {}}}),
    ("slack", {"files": [{"name": "image.png", "title": "image.png"}]}),
    ("slack", {"blocks": [{"type": "image", "slack_file": {"url": "https://files.example/a"}}]}),
    *(("telegram", {kind: {"file_id": "f"}}) for kind in ("sticker", "voice", "video_note", "paid_media")),
    ("telegram", {"animation": {"file_id": "f"}, "document": {"file_id": "f", "file_name": "a.mp4"}}),
    ("telegram export", {"file": "stickers/a.webp", "sticker_emoji": "🙂"}),
]


@pytest.mark.parametrize(("name", "place"), PICTURES)
def test_a_picture_without_words_is_a_post(name, place):
    [post] = in_format(name, place)
    assert (post.text, post.quoted, post.links, post.attachments) == ("", "", (), 1)


def test_a_host_that_only_starts_like_reddits_is_a_link():
    assert in_format("reddit", {"url": "https://i.redd.it.example/a"})[0].links == ("https://i.redd.it.example/a",)


def test_a_telegram_story_links_to_its_channel():
    [post] = in_format("telegram", {"story": {"chat": {"username": "tips"}, "id": 4}})
    assert post.links == ("https://t.me/tips/s/4",)


@pytest.mark.parametrize("name", ["telegram", "telegram export"])
def test_a_rich_message_is_read_in_whole_words(name):
    runs = ["Fr", {"type": "bold", "text": ["e", {"type": "italic", "text": "e"}]}]
    blocks = [{"summary": runs, "blocks": [{"cells": [[{"text": "cell"}]], "caption": {"credit": "by"}}]}]
    assert in_format(name, {"rich_message": {"blocks": blocks}})[0].text == "Free\ncell\nby"


@pytest.mark.parametrize(
    ("name", "typed", "place"),
    [
        ("matrix", "a **b** < c", {"content": {"formatted_body": "a <strong>b</strong> &lt; c"}}),
        ("matrix", "hi", {"content": {"formatted_body": f"<mx-reply>{ADVERT}</mx-reply>hi"}}),
        ("telegram", "hi", {"reply_to_message": {"poll": {"question": ADVERT}}, "quote": {"text": ADVERT}}),
        ("telegram", "hi", {"poll": {"options": [{"added_by_user": {"first_name": ADVERT}}]}}),
        ("discord", "hi", {"referenced_message": {"content": ADVERT}, "reactions": [{"emoji": {"name": ADVERT}}]}),
        ("discord", TARGET, {"embeds": [{"type": "video", "url": TARGET, "description": ADVERT}]}),
        (
            "slack",
            "see <http://docs.example|docs.example>",
            {"blocks": [{"elements": [{"text": "see "}, {"url": "http://docs.example", "text": "docs.example"}]}]},
        ),
    ],
)
def test_what_repeats_the_text_or_is_not_the_accounts_adds_nothing(name, typed, place):
    [post] = in_format(name, place, typed)
    assert (post.quoted, post.links, post.forwarded) == ("", (), False)


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("discord", {"type": 7, "author": {"id": "2", "global_name": "Ann Lee"}}),
        ("discord", {"type": 24, "embeds": [{"description": ADVERT}]}),
        ("discord exporter", {"type": "ChannelPinnedMessage", "content": "Pinned a message."}),
        ("matrix events", {"type": "m.reaction", "content": {"m.relates_to": {"key": "👍"}}}),
        ("matrix events", {"type": "m.room.member", "content": {"membership": "ban", "reason": ADVERT}}),
        ("telegram", {"new_chat_members": [{"id": 99, "first_name": ADVERT}]}),
        ("telegram", {"pinned_message": {"text": ADVERT}}),
    ],
)
def test_notices_are_no_posts(name, place):
    assert in_format(name, place) == []


def test_a_matrix_reply_is_read_without_the_copy_that_clients_hide():
    content = {"body": f"> <@b:x.example> {ADVERT}\n> more\n\nban", "m.relates_to": {"m.in_reply_to": {}}}
    assert in_format("matrix events", {"content": content})[0].text == "ban"


def test_quoting_inside_a_card_hides_nothing():
    assert in_format("discord", {"embeds": [{"description": f"> {ADVERT}"}]}, TYPED)[0].quoted == ADVERT


@pytest.mark.parametrize("spell", [str, str.upper])
@pytest.mark.parametrize("source", [None, "discord"])
def test_the_discord_exporters_csv_is_read_without_its_notices(source, spell, read):
    notices = ["Pinned a message.", "Joined the server.", "Started a call that lasted 1,200 minutes.", ""]
    rows = [("hi", ""), ("", "https://cdn.example/a,https://cdn.example/b"), ("Changed the channel name: x", "")]
    content = spell("AuthorID,Author,Date,Content,Attachments,Reactions\n") + "".join(
        f'"1","ann","2026-01-01T11:00:00.0000000+01:00","{text}","{files}",""\n'
        for text, files in [*rows, *((notice, "") for notice in notices)]
    )
    batch, post = read(content, "general [9].csv", source=source), Post("1", "hi", ts=T, name="ann")
    assert batch.events == [post, replace(post, text="", attachments=2), replace(post, text=rows[2][0], forwarded=True)]
    assert (batch.skipped, batch.rejected) == (4, [])


def test_a_preview_that_comes_later_is_judged_and_leaves_an_alerts_text(engine):
    preview = {"embeds": [{"type": "link", "url": TARGET, "description": ADVERT}]}
    posts = [post for place in ({}, preview) for post in in_format("discord", place, TARGET)]
    assert [verdict.alerts for verdict in engine.process(posts).verdicts] == [[], ["spam"]]
    advert = Post("bo", ADVERT, "2")
    engine.process([advert, replace(advert, quoted="A site"), Feedback("2", "spam", True)])
    assert labels_of(engine)[0].text == ADVERT
