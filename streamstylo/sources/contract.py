"""streamstylo's own event format, in both directions. Every event of every source is built and checked here."""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Literal

import msgspec

from streamstylo.errors import BadRecord
from streamstylo.events import Delete, Erase, Event, Feedback, Judged, Post, Probe
from streamstylo.results import DETECTORS, Label
from streamstylo.settings import Settings
from streamstylo.sources.times import TimeReader
from streamstylo.sources.values import as_flag, as_language, as_name, as_required_name, as_text, as_url, flag_of

MAX_LINKS = 100
MAX_LINK_CHARS = 1000
MAX_SIGNAL = 1e12  # far beyond any real one; NaN or infinity would spread through a model
MAX_DISPLAY_CHARS, MAX_ATTACHMENTS = 200, 100  # more than any platform allows
MAX_NOTE_CHARS = 2000  # a few paragraphs; every worker holds all labels in memory

# Marks what encode_event wrote, so that no preset or field expression is applied to it a second time.
VERSION_KEY = "streamstylo"
VERSION = 1
ENCODED_START = b'{"%s":%d,' % (VERSION_KEY.encode(), VERSION)

ACTIONS = ("feedback", "delete", "erase", "probe")
POST_TYPES = ("post", "message", "comment", "reply", "edit")


class _PlainPost(msgspec.Struct, gc=False):
    """A post in the usual types. It decodes without a dictionary; whatever does not fit takes `Contract.event`."""

    account: str | int
    text: str
    id: str | int | None = None
    ts: str | int | float | None = None
    lang: str | None = None
    channel: str | int | None = None
    type: Literal["post"] = "post"
    streamstylo: Literal[1] = 1
    edited_at: None = None
    links: None = None
    quoted: None = None
    forwarded: None = None
    name: str | None = None
    url: str | None = None
    channel_name: str | None = None
    attachments: None = None
    occurrence: None = None
    history: None = None
    former_account: None = None
    post_id: None = None


_decode_plain = msgspec.json.Decoder(_PlainPost).decode


class Contract:
    def __init__(self, settings: Settings) -> None:
        self.times = TimeReader(settings.input.date_order)
        self._max_chars = settings.input.max_text_chars
        self._any_detector = bool(settings.plugins)

    def plain_post(self, raw: bytes) -> Post | None:
        """The fast way for an ordinary post. None means that the record must go through `event`."""
        try:
            plain = _decode_plain(raw)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None
        account = as_name(plain.account, "account")
        if account is None or len(plain.text) > self._max_chars:
            return None
        post = Post(
            account,
            plain.text,
            as_name(plain.id, "id"),
            self.times.seconds(plain.ts),
            None if plain.lang is None else as_language(plain.lang),
            None if plain.channel is None else as_name(plain.channel, "channel"),
        )
        if plain.name or plain.url or plain.channel_name:
            _describe(post, plain.name, plain.url, plain.channel_name)
        return post

    def event(self, kind: str, fields: Mapping[str, Any]) -> Event:
        """Build a post or one of the ACTIONS."""
        match kind:
            case "feedback":
                return self._feedback(fields)
            case "delete":
                return Delete(as_required_name(fields.get("id"), "id"), as_name(fields.get("account"), "account"))
            case "erase":
                return Erase(as_required_name(fields.get("account"), "account"))
            case "probe":
                return Probe(*(as_required_name(fields.get(key), key) for key in ("id", "account")))
        return self._post(fields)

    def _post(self, fields: Mapping[str, Any]) -> Post:
        get = fields.get
        post = Post(
            as_required_name(get("account"), "account"),
            self._text(get("text")),
            as_name(get("id"), "id"),
            self.times.seconds(get("ts")),
            as_language(get("lang")),
            as_name(get("channel"), "channel"),
            self.times.seconds(get("edited_at") or None),
        )
        # A record may use these keys in a sense of its own, such as a count, which is then ignored. Links and
        # quotes are cut, not refused, or padding them would keep the post's own text from being read.
        if links := get("links"):
            post.links = _links(links)
        if (quoted := get("quoted")) and isinstance(quoted, str) and flag_of(quoted) is None:
            post.quoted = quoted[: self._max_chars - len(post.text)]
        if forwarded := get("forwarded"):
            post.forwarded = bool(flag_of(forwarded))
        _describe(post, get("name"), get("url"), get("channel_name"))
        if attachments := get("attachments"):
            post.attachments = _count(attachments)
        if (former := get("former_account")) and (former := as_name(former, "former_account")) != post.account:
            post.former_account, post.former_id = former, as_name(get("former_id"), "former_id")
        if VERSION_KEY in fields and type(occurrence := get("occurrence")) is int and 0 < occurrence < 2**63:
            post.occurrence = occurrence
        post.history = VERSION_KEY in fields and get("history") is True
        return post

    def _feedback(self, fields: Mapping[str, Any]) -> Feedback:
        detector = as_required_name(fields.get("detector"), "detector")
        if detector.lower() in DETECTORS:
            detector = detector.lower()
        elif not self._any_detector:
            raise BadRecord(f"detector must be one of {', '.join(DETECTORS)}")
        label, note = fields.get("label", ""), fields.get("note")
        return Feedback(
            as_required_name(fields.get("post_id"), "post_id"),
            detector,
            None if label is None else as_flag(label, "label"),
            as_name(fields.get("account"), "account"),
            self._judged(fields),
            as_name(fields.get("moderator"), "moderator"),
            None if note in (None, "") else as_text(note, "note")[:MAX_NOTE_CHARS],
            self.times.seconds(fields.get("taken")),
        )

    def _judged(self, fields: Mapping[str, Any]) -> Judged | None:
        """The post that feedback carries. An exported label also has what the detector measured."""
        text, quoted = ("" if fields.get(key) is None else self._text(fields[key]) for key in ("text", "quoted"))
        judged = Judged(text=text, links=_links(fields.get("links")), quoted=quoted)
        if fields.get("model") and isinstance(fields.get("signals", {}), dict):
            exported = {key: fields[key] for key in Judged.__struct_fields__ if fields.get(key)}
            try:
                judged = msgspec.convert(exported | {"links": judged.links, "text": text}, Judged, strict=False)
            except msgspec.ValidationError as error:
                raise BadRecord(f"not as `labels export` writes it: {error}") from None
            if not all(abs(value) < MAX_SIGNAL for value in (*judged.signals.values(), *judged.features.values())):
                raise BadRecord("not as `labels export` writes it: a signal is out of range")
        return judged if judged != Judged() else None

    def _text(self, value: object) -> str:
        text = as_text(value, "text")
        if len(text) > self._max_chars:
            raise BadRecord(f"the text has {len(text):,} characters; input.max_text_chars is {self._max_chars:,}")
        return text


def _describe(post: Post, name: object, url: object, channel_name: object) -> None:
    if name and isinstance(name, str):
        post.name = name[:MAX_DISPLAY_CHARS].strip()
    if url:
        post.url = as_url(url)
    if channel_name and isinstance(channel_name, str) and channel_name.strip() != post.channel:
        post.channel_name = channel_name[:MAX_DISPLAY_CHARS].strip()


def _count(attachments: object) -> int:
    """A number, or a list of the attachments themselves."""
    if isinstance(attachments, list):
        return min(len(attachments), MAX_ATTACHMENTS)
    digits = str(attachments)
    return min(int(digits), MAX_ATTACHMENTS) if digits.isdecimal() and len(digits) < 10 else 0


def _links(links: object) -> tuple[str, ...]:
    targets = links.split() if isinstance(links, str) else links if isinstance(links, list) else []
    found = (target for target in targets if isinstance(target, str) and not target.isdigit())
    return tuple(target[:MAX_LINK_CHARS] for target in islice(found, MAX_LINKS))


def event_record(event: Event) -> dict[str, Any]:
    """The fields of an event, which a Decoder reads back whatever its source is."""
    record: dict[str, Any] = {VERSION_KEY: VERSION, "type": type(event).__name__.lower()}
    for key, value in msgspec.structs.asdict(event).items():
        if key in ("ts", "edited_at", "taken") and value is not None:
            record[key] = datetime.fromtimestamp(value, UTC)
        elif isinstance(value, Judged):
            record |= msgspec.to_builtins(value)
        elif value or key in ("label", "text"):
            record[key] = value
    return record


def label_record(label: Label) -> dict[str, Any]:
    """The feedback that gives this label again, as plain data."""
    judged = Judged(**{name: getattr(label, name) for name in Judged.__struct_fields__})
    fields = label.post_id, label.detector, label.label, label.account, judged, label.moderator, label.note, label.taken
    return msgspec.to_builtins(event_record(Feedback(*fields)) | {"text": label.text})


def encode_event(event: Event) -> bytes:
    return msgspec.json.encode(event_record(event))
