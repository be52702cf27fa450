"""Bluesky's Jetstream, versions 1 and 2."""

from streamstylo.sources.rules import Parts, Preset, Record, Rule, address
from streamstylo.sources.shown import keys, strings_under

_POST = "did && rkey && collection == 'app.bsky.feed.post'"
_WORDS = keys("alt title description")
_NOT_SHOWN = keys("record associatedRefs thumb captions")  # a quoted post is only an address


def _uri(commit: Record) -> str:
    return f"at://{commit['did']}/{commit['collection']}/{commit['rkey']}"


def _parts(commit: Record) -> Parts | None:
    post = commit.get("record")
    if type(post) is not dict or not (post.get("embed") or post.get("facets") or post.get("tags")):
        return None
    embed = post.get("embed")
    files = max(len(strings_under(embed, (key,), _NOT_SHOWN)) for key in ("mimeType", "alt")) if embed else 0
    links = strings_under([post.get("facets"), embed], ("uri",), _NOT_SHOWN)
    return Parts([strings_under(embed, _WORDS, _NOT_SHOWN), post.get("tags")], links, files)


PRESET = Preset(
    rules=(
        Rule("envelope", "did && commit.collection", inner="commit", did="did", time="time_us"),
        Rule("envelope", "payload.did", inner="payload"),
        Rule("delete", f"operation == 'delete' && {_POST}", id=_uri, account="did"),
        Rule(
            "post",
            _POST,
            id=_uri,
            account="did",
            text="record.text",
            ts="time",  # the relay's clock: `createdAt` is whatever the client says
            lang="!(record.langs[1]) && record.langs[0]",
            edited_at="operation == 'update' && time",
            links="record.entities[?type == 'link'].value",  # the older form of facets
            parts=_parts,
            url=address("https://bsky.app/profile/{}/post/{}", "did", "rkey"),
        ),
        Rule("erase", "did && account.status == 'deleted'", account="did"),
        Rule("skip", 'did && (collection || kind || "$type" || account.did || identity)'),
        Rule("skip", 'payload."$type"'),
    )
)
