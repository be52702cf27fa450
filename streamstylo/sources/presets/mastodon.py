"""Mastodon's WebSocket stream, webhooks and REST statuses, and the outbox.json of an account's archive."""

import re
from urllib.parse import unquote

from streamstylo.sources.rules import Preset, Rule, one_of

_TAG = re.compile(r"<[^<>]*>")
_ANCHOR = re.compile(r'<a href="([^"<>]*)"[^<>]*>((?:[^<>]|</?span>){1,200})</a>')
_QUOTE_FALLBACK = re.compile(
    r'<(p|span) class="quote-inline">(?:<br ?/?>|\s){0,4}R[ET]: <a (?:(?!<a ).){0,1000}?</a></\1>'
)


def _mention(anchor: re.Match[str]) -> str:
    """Mentions and hashtags come as links. One that leads to a page of another name stays a link."""
    label, page = _TAG.sub("", anchor[2]), unquote(anchor[1]).rpartition("/")[2]
    named = label.startswith(("@", "#")) and label[1:].partition("@")[0].lower() == page.lstrip("@").lower()
    return label if named else anchor[0]


def _plain(text: str) -> tuple[str, list[str]]:
    return _ANCHOR.sub(_mention, _QUOTE_FALLBACK.sub("", text)), []


PRESET = Preset(
    rules=(
        Rule("envelope", f"{one_of('event', 'update', 'status.update')} && payload", inner="from_json(payload)"),
        Rule("envelope", f"{one_of('event', 'status.created', 'status.updated')} && object", inner="object"),
        Rule("delete", "event == 'delete' && payload", id="payload"),
        Rule("skip", "event && (stream || payload || object && created_at)"),
        Rule("skip", "account.id && reblog"),  # a boost adds no words, and the status is read under its author
        Rule(
            "post",
            "account.id && content != `null`",
            id="id",
            account="account.id",
            text="[spoiler_text, content || media_attachments[].description, poll.options[].title]",
            ts="created_at",
            lang="language",
            edited_at="edited_at",
            quoted="quote.quoted_status.content",
            name="account.display_name",
            attachments="media_attachments",
            url="url || uri",
        ),
        Rule("envelope", "orderedItems != `null`", inner="orderedItems"),
        Rule("delete", "actor && type == 'Delete'", id="object.id || object", account="actor"),
        Rule(
            "post",
            f"actor && {one_of('type', 'Create', 'Update')} && object.attributedTo",
            id="object.id",
            account="object.attributedTo",
            text="object.[summary, content || attachment[].name, oneOf[].name, anyOf[].name]",
            ts="object.published",
            lang="object.contentMap && keys(object.contentMap)[0]",
            edited_at="object.updated",
            url="object.url || object.id",
        ),
        Rule("skip", "actor && type && object"),
    ),
    markup=_plain,
    list_keys={"orderedItems": None},
    export_files=r"outbox\.json",
)
