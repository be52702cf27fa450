import json

import pytest

from tests.sources.platforms import T, live, write_export
from tests.sources.properties import decode


def post_of(record, source=None):
    [post] = decode(source, record)
    return post


@pytest.mark.parametrize(
    ("source", "url"),
    [
        ("bluesky", "https://bsky.app/profile/did:plc:ann/post/3a"),
        ("discord", "https://discord.com/channels/40/30/1"),
        ("mastodon", "https://social.example/users/ann/statuses/1"),
        ("matrix", "https://matrix.to/#/!r:chat.example/$1"),
        ("slack", f"https://slack.com/archives/C1/p{T}000000"),
    ],
)
def test_a_live_post_links_to_itself(source, url):
    assert post_of(live(source)[0][0], source).url == url


@pytest.mark.parametrize(
    ("chat", "url"),
    [
        ({"id": -1001234567890, "type": "supergroup"}, "https://t.me/c/1234567890/5"),
        ({"id": -1001234567890, "type": "channel", "username": "bikes"}, "https://t.me/bikes/5"),
        ({"id": -1005, "type": "group"}, ""),
    ],
)
def test_telegram_links_only_where_it_has_links(chat, url):
    post = post_of({"message_id": 5, "from": {"id": 1}, "chat": chat | {"title": "Bikes"}, "text": "hi"}, "telegram")
    assert (post.url, post.channel_name) == (url, "Bikes")


@pytest.mark.parametrize(
    ("fields", "url"),
    [
        ({"title": "Gears"}, "https://redd.it/c1"),
        ({"body": "hi", "link_id": "t3_s1"}, "https://www.reddit.com/comments/s1/_/c1"),
        ({"body": "hi", "permalink": "/r/b/comments/s1/x/c1/"}, "https://www.reddit.com/r/b/comments/s1/x/c1/"),
        ({"body": "hi", "permalink": ".evil.example"}, ""),
    ],
)
def test_reddit_links_are_built_from_ids(fields, url):
    assert post_of({"id": "c1", "author": "ann", "subreddit": "b", **fields}, "reddit").url == url


@pytest.mark.parametrize(
    ("source", "url", "channel_name"),
    [
        ("discord", "https://discord.com/channels/40/30/1", "general"),
        ("mastodon", "https://social.example/users/ann/statuses/1", ""),
        ("matrix", "https://matrix.to/#/!r:chat.example/$1", "Bikes"),
        ("telegram", "https://t.me/c/100/1", "Bikes"),
    ],
)
def test_an_exported_post_links_to_itself(source, url, channel_name, read, tmp_path):
    post = read(write_export(source, "hi", tmp_path), source=source).events[0]
    assert (post.url, post.channel_name) == (url, channel_name)


@pytest.mark.parametrize("more", [{}, {"attachments": 1}])
@pytest.mark.parametrize(
    "url",
    ["javascript:alert(1)", "data:text/html,x", "//a.example", "https://", "https://a b", "http://a\u202e", 7, []],
)
def test_only_a_web_address_is_kept(url, more):
    post = {"account": "ann", "text": "hi", **more}
    assert post_of(post | {"url": url}).url == ""
    assert post_of(post | {"url": " HTTPS://forum.example/t/1 "}).url == "HTTPS://forum.example/t/1"


def test_tables_and_own_schemas_give_links_and_channel_names(read):
    table = "User,Text,Channel ID,Channel Name,Permalink\nann,hi,9,general,https://forum.example/1\n"
    record = json.dumps({"user": "ann", "text": "hi", "at": {"href": "https://forum.example/1", "in": "general"}})
    for batch in read(table), read(record, input={"fields": {"url": "at.href", "channel_name": "at.in"}}):
        assert [(post.url, post.channel_name) for post in batch.events] == [("https://forum.example/1", "general")]


def test_a_channels_name_is_not_kept_twice(read):
    [post] = read("user,text,channel_name\nann,hi,general\n").events
    assert (post.channel, post.channel_name) == ("general", "")
