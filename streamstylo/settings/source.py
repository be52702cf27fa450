"""Settings for reading posts: limits, dates and a schema of the operator's own."""

from typing import Annotated, Literal

from msgspec import Meta

from streamstylo.settings.section import Section

DateOrder = Literal["day-first", "month-first"]


class FieldSettings(Section, frozen=True):
    """JMESPath expressions that find each part of a post in a record."""

    account: str | None = None
    text: str | None = None
    id: str | None = None
    ts: str | None = None
    lang: str | None = None
    channel: str | None = None
    edited_at: str | None = None
    links: str | None = None
    quoted: str | None = None
    forwarded: str | None = None
    name: str | None = None
    attachments: str | None = None
    url: str | None = None
    channel_name: str | None = None
    former_account: str | None = None
    delete: str | None = None  # true for a record that deletes the post with its id
    skip: str | None = None  # true for a record that is no post


class InputSettings(Section, frozen=True):
    max_text_chars: Annotated[int, Meta(gt=0)] = 200_000
    max_record_bytes: Annotated[int, Meta(gt=0, le=2**30)] = 4 * 2**20
    max_unpack_ratio: Annotated[int, Meta(gt=0)] = 200  # posts pack to about a tenth, and gzip at most to a thousandth
    date_order: DateOrder | None = None
    list_key: str | None = None  # the key under which a JSON document lists its records
    fields: FieldSettings = FieldSettings()
