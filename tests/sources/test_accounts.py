"""One person is one account in a platform's exports and in its live records."""

import pytest

from tests.inspecting import account_of
from tests.sources.platforms import export, live
from tests.sources.properties import decode


@pytest.mark.parametrize(
    ("exported", "live_id"), [("user123", 123), ("chat123", -123), ("channel123", -1_000_000_000_123)]
)
def test_telegrams_export_and_bot_api_agree(exported, live_id):
    message = {"id": 5, "type": "message", "from_id": exported, "date_unixtime": "9", "text": "hi"}
    [old] = decode("telegram", {"type": "private_supergroup", "id": "1234567890", "messages": [message]})
    [new] = decode("telegram", {"message_id": 5, "from": {"id": live_id}, "chat": {"id": -1001234567890}, "text": "hi"})
    for post in old, new:
        assert (post.account, post.former_account) == (str(live_id), exported)
        assert (post.id, post.channel) == ("-1001234567890:5", "-1001234567890")
    assert old.former_id == "1234567890:5"


def test_a_basic_groups_export_keeps_its_own_message_numbers():
    message = {"id": 5, "type": "message", "from_id": "user1", "date_unixtime": "9", "text": "hi"}
    [post] = decode("telegram", {"type": "private_group", "id": 77, "messages": [message]})
    assert (post.id, post.channel) == ("77:5", "-77")


def test_a_reddit_user_is_one_account_with_or_without_their_id():
    comment = {"author": "ann", "subreddit": "s", "body": "hi"}
    posts = decode("reddit", comment) + decode("reddit", comment | {"author_fullname": "t2_x1"})
    assert [(post.account, post.former_account) for post in posts] == [("ann", None), ("ann", "t2_x1")]


def test_a_mastodon_outbox_is_the_history_of_the_live_account(engine):
    (first, _), (second, _), *_ = live("mastodon")
    posts = decode("mastodon", export("mastodon")[0]["outbox.json"]) + decode("mastodon", first)
    assert engine.process(posts + decode("mastodon", second)).statuses == ["scored", "duplicate", "scored"]
    assert account_of(engine, "20").posts == 2
