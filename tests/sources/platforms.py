"""Invented records in each platform's shape, with the events that they should give.

`live(source, text)` and `write_export(source, text, folder)` put `text` into the first post.
"""

import json
import zipfile

from msgspec.structs import replace

from streamstylo.events import Delete, Erase, Post

T = 1_767_261_600
ISO, ISO_LATER = "2026-01-01T10:00:00.000Z", "2026-01-01T10:01:00.000Z"
HIDDEN = "https://prize.example/a?b=1&c=2"


def _bluesky(text):
    def commit(operation, rkey, collection="app.bsky.feed.post", **record):
        body = {"rev": "3lrev", "operation": operation, "collection": collection, "rkey": rkey}
        return body | (
            {"record": {"$type": collection, "createdAt": "2099-01-01T00:00:00Z", **record}} if record else {}
        )

    def v1(seconds=0, **commit):
        return {"did": did, "time_us": (T + seconds) * 10**6, "kind": "commit", "commit": commit}

    def v2(kind, **payload):
        kind = f"network.bsky.jetstream.subscribeEvents#{kind}"
        return {"$type": "message", "payload": {"$type": kind, "did": did, "seq": 5, "time": ISO, **payload}}

    did = "did:plc:ann"
    uri = f"at://{did}/app.bsky.feed.post/"
    facet = {
        "index": {"byteStart": 0, "byteEnd": 4},
        "features": [{"$type": "app.bsky.richtext.facet#link", "uri": HIDDEN}],
    }
    image = {"$type": "app.bsky.embed.images", "images": [{"alt": "a red bicycle", "image": {}}]}
    card = {"$type": "app.bsky.embed.external", "external": {"uri": HIDDEN, "title": "Prize"}}
    return [
        (v1(**commit("create", "3a", text=text, langs=["en-GB"])), [Post(did, text, uri + "3a", T, "en")]),
        (
            v1(**commit("create", "3b", text="look", facets=[facet], langs=["en", "de"])),
            [Post(did, "look", uri + "3b", T, links=(HIDDEN,))],
        ),
        (v1(60, **commit("update", "3b", text="gone")), [Post(did, "gone", uri + "3b", T + 60, edited_at=T + 60)]),
        (
            v1(**commit("create", "3c", text="", embed=image)),
            [Post(did, "a red bicycle", uri + "3c", T, forwarded=True, attachments=1)],
        ),
        (v1(**commit("delete", "3b")), [Delete(uri + "3b", did)]),
        (v1(**commit("create", "3d", "app.bsky.feed.like", subject={"uri": uri + "3a"})), []),
        (v1(**commit("delete", "3d", "app.bsky.feed.like")), []),
        ({"did": did, "time_us": T * 10**6, "kind": "identity", "identity": {"did": did, "handle": "ann.example"}}, []),
        (
            v2("commit", **commit("create", "3e", text="card", embed=card)),
            [Post(did, "card", uri + "3e", T, links=(HIDDEN,), quoted="Prize")],
        ),
        (v2("commit", **commit("delete", "3e")), [Delete(uri + "3e", did)]),
        (v2("account", account={"active": False, "did": did, "status": "deactivated"}), []),
        (
            {
                "$type": "message",
                "payload": {"$type": "network.bsky.jetstream.subscribeEvents#info", "name": "OutdatedCursor"},
            },
            [],
        ),
        (v2("account", account={"active": False, "did": did, "status": "deleted"}), [Erase(did)]),
    ]


def _discord(text):
    def gateway(name, **data):
        return {"op": 0, "s": 7, "t": name, "d": {"channel_id": "30", "guild_id": "40", **data}}

    def message(id, content, name="MESSAGE_CREATE", **more):
        base = {
            "type": 0,
            "author": {"id": "20", "username": "ann"},
            "timestamp": ISO,
            "edited_timestamp": None,
            "embeds": [],
        }
        return gateway(name, id=id, content=content, **base | more)

    def post(id, text, **more):
        return [Post("20", text, id, T, channel="30", name="ann", **more)]

    snapshot = {"message_snapshots": [{"message": {"type": 0, "content": "Join for tips"}}]}
    card = {"type": "rich", "title": "Gift", "description": "Open it", "url": HIDDEN}
    return [
        (message("1", text), post("1", text)),
        (
            message("2", "<@!55> <@&6> see <#30> <a:wave:77> <https://docs.example> <t:1767261600:R>"),
            post("2", "@55 @6 see #30 :wave: https://docs.example "),
        ),
        (message("2", "changed", "MESSAGE_UPDATE", edited_timestamp=ISO_LATER), post("2", "changed", edited_at=T + 60)),
        (message("3", "yes", type=19, referenced_message={"content": "is it on?"}), post("3", "yes")),
        (message("4", "", **snapshot), post("4", "Join for tips", forwarded=True)),
        (message("5", "is this real?", **snapshot), post("5", "is this real?", quoted="Join for tips")),
        (message("6", "", webhook_id="20", embeds=[card]), post("6", "Gift\nOpen it", links=(HIDDEN,), forwarded=True)),
        (
            message("7", "docs.example", embeds=[{"type": "link", "title": "Docs"}]),
            post("7", "docs.example", quoted="Docs"),
        ),
        (message("8", "", type=7), []),
        (
            message("9", "", attachments=[{"id": "1", "filename": "cat.png"}]),
            post("9", "", attachments=1),
        ),
        (gateway("MESSAGE_UPDATE", id="7", embeds=[]), []),
        (gateway("MESSAGE_REACTION_ADD", user_id="21", message_id="1"), []),
        ({"op": 11, "d": None}, []),
        (gateway("MESSAGE_DELETE", id="2"), [Delete("2")]),
        (gateway("MESSAGE_DELETE_BULK", ids=["3", "4"]), [Delete("3"), Delete("4")]),
    ]


def _mastodon(text):
    def status(id, content, **more):
        account = {"id": "20", "username": "ann", "acct": "ann"}
        base = {
            "created_at": ISO,
            "edited_at": None,
            "visibility": "public",
            "language": None,
            "spoiler_text": "",
            "reblog": None,
            "poll": None,
        }
        return {
            "id": id,
            "uri": f"https://social.example/users/ann/statuses/{id}",
            "account": account,
            "content": content,
            **base,
            **more,
        }

    def stream(event, payload):
        return {
            "stream": ["public"],
            "event": event,
            "payload": payload if isinstance(payload, str) else json.dumps(payload),
        }

    mention = (
        '<span class="h-card"><a href="https://social.example/@bob" class="u-url mention">@<span>bob</span></a></span>'
    )
    tag = '<a href="https://social.example/tags/Caf%C3%A9" class="mention hashtag" rel="tag">#<span>café</span></a>'
    disguised = '<a href="https://prize.example/win" class="mention">@<span>bob</span></a>'
    fallback = '<p class="quote-inline">RE: <a href="https://social.example/@bob/9"><span class="invisible">https://</span>social.example/@bob/9</a></p>'
    quote = {"state": "accepted", "quoted_status": status("9", "<p>Cheap loans</p>")}
    return [
        (stream("update", status("1", f"<p>{text}</p>", language="en")), [Post("20", f"<p>{text}</p>", "1", T, "en")]),
        (
            stream("update", status("2", f"<p>{mention} {tag}</p>", spoiler_text="food")),
            [Post("20", 'food\n<p><span class="h-card">@bob</span> #café</p>', "2", T)],
        ),
        (
            stream("status.update", status("2", disguised, edited_at=ISO_LATER)),
            [Post("20", disguised, "2", T, edited_at=T + 60)],
        ),
        (
            stream("update", status("3", fallback + "<p>Beware</p>", quote=quote)),
            [Post("20", "<p>Beware</p>", "3", T, quoted="<p>Cheap loans</p>")],
        ),
        (
            stream("update", status("4", "", media_attachments=[{"description": "a cat"}])),
            [Post("20", "a cat", "4", T, forwarded=True, attachments=1)],
        ),
        (stream("update", status("5", "", reblog=status("9", "<p>Hello</p>"))), []),
        (stream("notification", {"id": "8", "type": "favourite"}), []),
        (stream("delete", "109876543210987654"), [Delete("109876543210987654")]),
        (
            {"event": "status.created", "created_at": ISO, "object": status("6", "<p>hook</p>")},
            [Post("20", "<p>hook</p>", "6", T)],
        ),
        ({"event": "account.created", "created_at": ISO, "object": {"id": "21", "username": "bob"}}, []),
        (status("7", "<p>rest</p>", text="rest"), [Post("20", "<p>rest</p>", "7", T)]),
    ]


def _matrix_event(id, content, type="m.room.message", **more):
    return {
        "type": type,
        "event_id": id,
        "sender": "@ann:chat.example",
        "origin_server_ts": T * 1000,
        "room_id": "!r:chat.example",
        "content": content,
        **more,
    }


def _matrix(text):
    def post(id, text, **more):
        return [Post("@ann:chat.example", text, id, T, channel="!r:chat.example", **more)]

    event = _matrix_event
    html = (
        '<mx-reply><a href="https://old.example">x</a></mx-reply>'
        '<a href="https://matrix.to/#/@bob:chat.example">Bob</a> <a href="https://prize.example/a?b=1&amp;c=2">this</a>'
    )
    edit = {
        "msgtype": "m.text",
        "body": "* new",
        "m.new_content": {"msgtype": "m.text", "body": "new"},
        "m.relates_to": {"rel_type": "m.replace", "event_id": "$2"},
    }
    synced = {
        key: value for key, value in event("$9", {"msgtype": "m.text", "body": "synced"}).items() if key != "room_id"
    }
    return [
        (event("$1", {"msgtype": "m.text", "body": text}), post("$1", text)),
        (
            event(
                "$2",
                {"msgtype": "m.text", "body": "Bob this", "format": "org.matrix.custom.html", "formatted_body": html},
            ),
            post("$2", "Bob this", links=(HIDDEN,)),
        ),
        (event("$3", edit), post("$2", "new", edited_at=T)),
        (
            event("$4", {"msgtype": "m.image", "body": "cat.png", "url": "mxc://chat.example/a"}),
            post("$4", "", attachments=1),
        ),
        (
            event("$5", {"msgtype": "m.image", "body": "my cat", "filename": "cat.png", "url": "mxc://chat.example/a"}),
            post("$5", "my cat", attachments=1),
        ),
        (event("$6", {"msgtype": "m.notice", "body": "build passed"}), post("$6", "build passed", forwarded=True)),
        (event("$7", {"msgtype": "m.text", "body": "not a file", "url": "x"}), post("$7", "not a file")),
        (event("$a", {}, "m.room.redaction", redacts="$2", sender="@mod:chat.example"), [Delete("$2")]),
        (event("$b", {"redacts": "$5"}, "m.room.redaction"), [Delete("$5")]),
        (event("$c", {"membership": "join"}, "m.room.member"), []),
        (event("$d", {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AwgA"}, "m.room.encrypted"), []),
        (
            {"next_batch": "s1", "rooms": {"join": {"!r:chat.example": {"timeline": {"events": [synced]}}}}},
            post("$9", "synced"),
        ),
        ({"next_batch": "s2"}, []),
        ({"events": [event("$e", {"msgtype": "m.emote", "body": "waves"})]}, post("$e", "waves")),
    ]


def _reddit(text):
    def thing(id, **more):
        return {
            "id": id,
            "author": "ann",
            "author_fullname": "t2_ann",
            "created_utc": T,
            "edited": False,
            "subreddit": "bikes",
            **more,
        }

    def post(id, text, **more):
        return Post("ann", text, id, T, channel="bikes", **more)

    def listing(*children):
        return {"kind": "Listing", "data": {"after": None, "children": list(children)}}

    reply = {"kind": "t1", "data": thing("h", name="t1_h", body="reply", replies="")}
    parent = [{"title": "Deal", "selftext": "Cheap"}]
    return [
        (thing("a", body=text), [post("t1_a", text)]),
        (
            thing("b", body="&gt; old\n\nnew &amp;lt;", created_utc=str(T), edited=True, author_fullname=None),
            [post("t1_b", "> old\n\nnew &lt;")],
        ),
        (
            thing("c", title="Gears", selftext="Which?", is_self=True, url="https://reddit.example/c", edited=T + 60.0),
            [post("t3_c", "Gears\nWhich?", edited_at=T + 60)],
        ),
        (thing("d", title="Wow", selftext="", is_self=False, url=HIDDEN), [post("t3_d", "Wow", links=(HIDDEN,))]),
        (
            thing("e", title="Deal", selftext="", crosspost_parent="t3_z", crosspost_parent_list=parent),
            [post("t3_e", "Deal", quoted="Cheap", forwarded=True)],
        ),
        (thing("f", title="Title stays", selftext="[removed]", is_self=True), [post("t3_f", "Title stays")]),
        (thing("b", body="[removed]", author="[deleted]"), [Delete("t1_b")]),
        (thing("x", body="the account is gone", author="[deleted]", author_fullname=None), []),
        (
            thing("y", body="brief", _meta={"was_deleted_later": True}),
            [post("t1_y", "brief"), Delete("t1_y", "ann")],
        ),
        (
            listing(
                {"kind": "t1", "data": thing("g", body="top", replies=listing(reply))},
                {"kind": "more", "data": {"count": 3}},
            ),
            [post("t1_g", "top"), post("t1_h", "reply")],
        ),
    ]


def _slack_message(second, text, **more):
    return {"type": "message", "user": "U1", "text": text, "ts": f"{T + second}.000000", **more}


def _slack(text):
    def callback(event):
        return {
            "type": "event_callback",
            "team_id": "T1",
            "event": {"channel": "C1", "event_ts": f"{T}.000000", **event},
        }

    def post(second, text, account="U1", **more):
        return [Post(account, text, f"C1:{T + second}.000000", T + second, channel="C1", **more)]

    message = _slack_message
    marked = (
        "<@U2> <!here> <#C1|general> <https://prize.example/a?b=1&amp;c=2|this> "
        "<http://docs.example|docs.example> <https://a.example> 1 &lt; 2"
    )
    changed = {
        "type": "message",
        "subtype": "message_changed",
        "ts": f"{T + 60}.000000",
        "message": message(1, "new", edited={"user": "U1", "ts": f"{T + 60}.000000"}),
    }
    return [
        (callback(message(0, text)), post(0, text)),
        (
            callback(message(1, marked)),
            post(1, "@U2 @here #general this docs.example https://a.example 1 < 2", links=(HIDDEN,)),
        ),
        (callback(changed), post(1, "new", edited_at=T + 60)),
        (
            callback(message(2, "deployed", subtype="bot_message", user=None, bot_id="B1")),
            post(2, "deployed", "B1", forwarded=True),
        ),
        (
            callback(message(3, "see", attachments=[{"is_share": True, "text": "Cheap loans"}])),
            post(3, "see", quoted="Cheap loans"),
        ),
        (callback(message(4, "my cat", subtype="file_share")), post(4, "my cat")),
        (callback(message(5, "<@U1> has joined the channel", subtype="channel_join")), []),
        (callback({"type": "reaction_added", "user": "U2", "reaction": "tada"}), []),
        ({"type": "url_verification", "challenge": "abc"}, []),
        (
            callback(
                {
                    "type": "message",
                    "subtype": "message_deleted",
                    "ts": f"{T + 70}.000000",
                    "deleted_ts": f"{T + 1}.000000",
                }
            ),
            [Delete(f"C1:{T + 1}.000000")],
        ),
        (
            {"type": "events_api", "envelope_id": "e1", "payload": callback(message(6, "by socket"))},
            post(6, "by socket"),
        ),
    ]


def _telegram(text):
    def update(id, kind="message", **more):
        base = {
            "message_id": id,
            "from": {"id": 20, "is_bot": False, "language_code": "de"},
            "chat": {"id": -100, "type": "supergroup"},
            "date": T,
        }
        return {"update_id": 900 + id, kind: base | more}

    def post(id, text, account="20", **more):
        return [Post(account, text, f"-100:{id}", T, channel="-100", **more)]

    link = [{"type": "text_link", "offset": 0, "length": 4, "url": HIDDEN}]
    buttons = {"inline_keyboard": [[{"text": "Go", "url": HIDDEN}, {"text": "No", "callback_data": "n"}]]}
    rich = {"blocks": [{"type": "paragraph", "text": ["Claim ", {"type": "url", "text": "here", "url": HIDDEN}]}]}
    return [
        (update(1, text=text), post(1, text)),
        (update(2, text="look", entities=link), post(2, "look", links=(HIDDEN,))),
        (update(2, "edited_message", text="new", edit_date=T + 60), post(2, "new", edited_at=T + 60)),
        (
            update(3, photo=[{"file_id": "f"}], caption="look", caption_entities=link),
            post(3, "look", links=(HIDDEN,), attachments=1),
        ),
        (
            update(4, text="tips", forward_origin={"type": "hidden_user"}, reply_markup=buttons),
            post(4, "tips", links=(HIDDEN,), quoted="Go\nNo", forwarded=True),
        ),
        (update(5, "channel_post", text="news", sender_chat={"id": -100}), post(5, "news", "-100")),
        (
            update(6, text="wow", quote={"text": "Cheap loans"}, external_reply={"origin": {"type": "channel"}}),
            post(6, "wow", quoted="Cheap loans"),
        ),
        (update(7, text="yes", quote={"text": "is it on?"}, reply_to_message={"message_id": 1}), post(7, "yes")),
        (update(8, rich_message=rich), post(8, "Claim here", links=(HIDDEN,))),
        (update(9, new_chat_members=[{"id": 21}]), []),
        ({"update_id": 1, "message_reaction": {"chat": {"id": -100}, "message_id": 1}}, []),
        (
            {"update_id": 2, "deleted_business_messages": {"chat": {"id": -100}, "message_ids": [2, 3]}},
            [Delete("-100:2"), Delete("-100:3")],
        ),
        ({"ok": True, "result": [update(10, text="polled")]}, post(10, "polled")),
    ]


_LIVE = {
    "bluesky": _bluesky,
    "discord": _discord,
    "mastodon": _mastodon,
    "matrix": _matrix,
    "reddit": _reddit,
    "slack": _slack,
    "telegram": _telegram,
}
SOURCES = tuple(_LIVE)
EXPORTS = ("discord", "mastodon", "matrix", "slack", "telegram")  # the others' archives are their live records


def without_places(events):
    """The events without what test_permalinks.py and test_accounts.py check."""
    blank = {"url": "", "channel_name": "", "former_account": None, "former_id": None}
    return [replace(event, **blank) if isinstance(event, Post) else event for event in events]


def live(source, text="see you at 8"):
    """Pairs of a record and its events."""
    return _LIVE[source](text)


def export(source, text="see you at 8"):
    """The export's files by name, and their events."""
    if source == "discord":

        def message(id, content, type="Default", edited=None):
            times = {"timestamp": "2026-01-01T11:00:00+01:00", "timestampEdited": edited}
            return {
                "id": id,
                "type": type,
                **times,
                "isPinned": False,
                "content": content,
                "author": {"id": "20", "name": "ann", "isBot": False},
                "embeds": [],
            }

        messages = [
            message("1", text),
            message("2", "Joined the server.", "GuildMemberJoin"),
            message("3", "yes", "Reply", ISO_LATER),
        ]
        document = {
            "guild": {"id": "40"},
            "channel": {"id": "30", "name": "general"},
            "messages": messages,
            "messageCount": 3,
        }
        return {"general.json": document}, [
            Post("20", text, "1", T, channel="30", name="ann"),
            Post("20", "yes", "3", T, channel="30", name="ann", edited_at=T + 60),
        ]
    if source == "mastodon":
        actor = "https://social.example/users/ann"
        note = {
            "id": f"{actor}/statuses/1",
            "type": "Note",
            "summary": None,
            "published": ISO,
            "attributedTo": actor,
            "content": f"<p>{text}</p>",
            "contentMap": {"en": f"<p>{text}</p>"},
        }
        items = [
            {"type": "Create", "actor": actor, "object": note},
            {"type": "Announce", "actor": actor, "object": "https://social.example/9"},
        ]
        outbox = {
            "@context": ["https://www.w3.org/ns/activitystreams", {"toot": "x"}],
            "id": "outbox.json",
            "type": "OrderedCollection",
            "totalItems": 2,
            "orderedItems": items,
        }
        return {"outbox.json": outbox, "likes.json": {"orderedItems": ["x"]}}, [
            Post(actor, f"<p>{text}</p>", note["id"], T, "en")
        ]
    if source == "matrix":
        messages = [
            _matrix_event("$1", {"msgtype": "m.text", "body": text}),
            _matrix_event("$2", {"name": "Bikes"}, "m.room.name"),
        ]
        return {"export.json": {"room_name": "Bikes", "topic": "", "messages": messages}}, [
            Post("@ann:chat.example", text, "$1", T, channel="!r:chat.example")
        ]
    if source == "slack":
        files = {
            "channels.json": [{"id": "C1", "name": "general"}],
            "general/2026-01-01.json": [_slack_message(0, text), _slack_message(20, "third")],
            "general/2026-01-02.json": [_slack_message(86_400, "fourth")],
            "random/2026-01-01.json": [
                _slack_message(10, "second"),
                _slack_message(15, "joined", subtype="channel_join"),
            ],
        }
        posts = [
            ("general", 0, text),
            ("general", 20, "third"),
            ("random", 10, "second"),
            ("general", 86_400, "fourth"),
        ]
        return files, [Post("U1", words, f"{room}:{T + at}.000000", T + at, channel=room) for room, at, words in posts]

    def message(id, *parts, **more):
        entities = [{"type": "plain", "text": part} if isinstance(part, str) else part for part in parts]
        times = {"date": "2026-01-01T13:00:00", "date_unixtime": str(T)}
        return {
            "id": id,
            "type": "message",
            **times,
            "from": "Ann",
            "from_id": "user20",
            "text": list(parts),
            "text_entities": entities,
            **more,
        }

    messages = [
        message(1, text),
        message(2, "look ", {"type": "text_link", "text": "here", "href": HIDDEN}, edited_unixtime=str(T + 60)),
        message(3, "tips", forwarded_from=None),
        message(4, photo="photos/1.jpg"),
        {
            "id": 5,
            "type": "service",
            "date_unixtime": str(T),
            "actor_id": "user21",
            "action": "join_group_by_link",
            "text": "",
        },
    ]
    chat = "-1000000000100"
    events = [
        Post("20", text, f"{chat}:1", T, channel=chat, name="Ann"),
        Post("20", "look here", f"{chat}:2", T, channel=chat, name="Ann", edited_at=T + 60, links=(HIDDEN,)),
        Post("20", "tips", f"{chat}:3", T, channel=chat, name="Ann", forwarded=True),
        Post("20", "", f"{chat}:4", T, channel=chat, name="Ann", attachments=1),
    ]
    return {"result.json": {"name": "Bikes", "type": "public_supergroup", "id": 100, "messages": messages}}, events


def write_export(source, text, folder, *, indent=1, zipped=False):
    """Returns the path that a user would name."""
    files, _ = export(source, text)
    if zipped:
        with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, document in files.items():
                archive.writestr(name, json.dumps(document, indent=indent))
        return folder / "export.zip"
    for name, document in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(document, indent=indent))
    return folder if len(files) > 1 else folder / name
