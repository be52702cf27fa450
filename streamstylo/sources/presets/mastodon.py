"""Mastodon's WebSocket stream, webhooks and REST statuses, and the outbox.json of an account's archive."""

import re
from urllib.parse import unquote

from streamstylo.sources.rules import Parts, Preset, Record, Rule, one_of
from streamstylo.sources.shown import keys, objects, strings_under

_TAG = re.compile(r"<[^<>]*>")
_ANCHOR = re.compile(r'<a href="([^"<>]*)"[^<>]*>((?:[^<>]|</?span>){1,200})</a>')
_QUOTE_FALLBACK = re.compile(
    r'<(p|span) class="quote-inline">(?:<br ?/?>|\s){0,4}R[ET]: <a (?:(?!<a ).){0,1000}?</a></\1>'
)
_WORDS = keys("description title author_name image_description")
_NOT_SHOWN = keys("meta emojis authors")


def _mention(anchor: re.Match[str]) -> str:
    """Mentions and hashtags come as links. One that leads to a page of another name stays a link."""
    label, page = _TAG.sub("", anchor[2]), unquote(anchor[1]).rpartition("/")[2]
    named = label.startswith(("@", "#")) and label[1:].partition("@")[0].lower() == page.lstrip("@").lower()
    return label if named else anchor[0]


def _plain(text: str) -> tuple[str, list[str]]:
    return _ANCHOR.sub(_mention, _QUOTE_FALLBACK.sub("", text)) if "<a " in text else text, []


def _parts(status: Record) -> Parts | None:
    media, poll, card, quote = map(status.get, ("media_attachments", "poll", "card", "quote"))
    if not (media or poll or card or quote):
        return None
    words = strings_under([media, poll, card], _WORDS, _NOT_SHOWN)
    parts = Parts(words, strings_under(card, ("url",), _NOT_SHOWN), len(objects(media)))
    if type(quote) is dict and type(quoted := quote.get("quoted_status")) is dict:
        parts.words += [quoted.get("spoiler_text"), quoted.get("content"), (_parts(quoted) or Parts()).words]
    return parts


def _note_parts(activity: Record) -> Parts:
    note = activity["object"]
    words = strings_under([*map(note.get, ("attachment", "oneOf", "anyOf"))], ("name", "summary"))
    links = strings_under(note.get("attachment"), ("href",))
    return Parts(words, links, len(objects(note.get("attachment"))) - len(links))


def _actor(status: Record) -> object:
    """The account as its outbox names it. Servers before 4.2 show that only in a status's address."""
    actor, found, _ = str(status.get("uri")).rpartition("/statuses/")
    return status["account"].get("uri") or (found and actor)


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
            text="[spoiler_text, content]",
            ts="created_at",
            lang="language",
            edited_at="edited_at",
            parts=_parts,
            name="account.display_name",
            url="url || uri",
            former_account=_actor,
            former_id="uri",
        ),
        Rule("envelope", "orderedItems != `null`", inner="orderedItems"),
        Rule("delete", "actor && type == 'Delete'", id="object.id || object", account="actor"),
        Rule(
            "post",
            f"actor && {one_of('type', 'Create', 'Update')} && object.attributedTo",
            id="object.id",
            account="object.attributedTo",
            text="object.[name, summary, content]",
            parts=_note_parts,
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
