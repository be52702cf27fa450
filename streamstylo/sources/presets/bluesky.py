"""Bluesky's Jetstream, versions 1 and 2."""

from streamstylo.sources.rules import Preset, Record, Rule, address

_POST = "did && rkey && collection == 'app.bsky.feed.post'"


def _uri(commit: Record) -> str:
    return f"at://{commit['did']}/{commit['collection']}/{commit['rkey']}"


PRESET = Preset(
    rules=(
        Rule("envelope", "did && commit.collection", inner="commit", did="did", time="time_us"),
        Rule("envelope", "payload.did", inner="payload"),
        Rule("delete", f"{_POST} && operation == 'delete'", id=_uri, account="did"),
        Rule(
            "post",
            _POST,
            id=_uri,
            account="did",
            text="record.text || record.embed.images[].alt || record.embed.alt",
            ts="time",  # the relay's clock: `createdAt` is whatever the client says
            lang="!(record.langs[1]) && record.langs[0]",
            edited_at="operation == 'update' && time",
            links="record.[facets[].features[].uri, embed.external.uri, embed.media.external.uri]",
            attachments="record.embed.images || record.embed.media.images",
            url=address("https://bsky.app/profile/{}/post/{}", "did", "rkey"),
        ),
        Rule("erase", "did && account.status == 'deleted'", account="did"),
        Rule("skip", 'did && (collection || kind || "$type" || account.did || identity)'),
        Rule("skip", 'payload."$type"'),
    )
)
