"""Where the review server listens, and whom it tells of new cases."""

from typing import Annotated

from msgspec import Meta

from streamstylo.settings.section import Section
from streamstylo.settings.service import WebAddress


class ReviewSettings(Section, frozen=True):
    bind: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 6070
    url: WebAddress | None = None  # as moderators reach it, behind a proxy
    hosts: tuple[str, ...] = ()  # other names by which it may be called
    folder: str | None = None  # of its copy of the cases, with Kafka


class WebhookSettings(Section, frozen=True):
    slack: WebAddress | None = None
    discord: WebAddress | None = None
    json: WebAddress | None = None
    secret: str | None = None  # signs the JSON
    gather_seconds: Annotated[float, Meta(ge=0)] = 10  # so that a message tells of a wave, not of its first post
