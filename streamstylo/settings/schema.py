"""The top level of the settings file."""

from typing import Annotated, Literal

from msgspec import Meta

from streamstylo.settings.policy import AllowSettings, BlockSettings, ChannelSettings, DetectorSettings
from streamstylo.settings.review import ReviewSettings, WebhookSettings
from streamstylo.settings.section import Section
from streamstylo.settings.service import KafkaSettings, OAuthSettings, RegistrySettings, TopicSettings
from streamstylo.settings.source import InputSettings

Depth = Literal["fast", "auto", "full"]


class Settings(Section, frozen=True):
    broker: str = "127.0.0.1:9092"
    bind: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 6066
    languagetool: str | None = None  # a server's URL, or "local" to start one
    source: str | None = None
    encoding: str | None = None  # of the files that are read, where their content leaves a doubt
    depth: Depth = "auto"
    model: str | None = None  # a bundle's folder, in place of the shipped one
    learn: bool = True
    idle_days: Annotated[float, Meta(gt=0)] | None = None  # if not set, a profile outlasts the rest of an account
    label_days: Annotated[float, Meta(gt=0)] = 30  # for which an alerted or deleted post can still be labelled
    id_window: Annotated[int, Meta(ge=100)] = 100_000  # of each account's latest posts, whose ids are remembered
    plugins: tuple[str, ...] = ()  # extra detectors, as "module:Class"

    kafka: KafkaSettings = KafkaSettings()
    oauth: OAuthSettings = OAuthSettings()
    registry: RegistrySettings = RegistrySettings()
    topics: TopicSettings = TopicSettings()
    review: ReviewSettings = ReviewSettings()
    webhooks: WebhookSettings = WebhookSettings()
    input: InputSettings = InputSettings()
    allow: AllowSettings = AllowSettings()
    block: BlockSettings = BlockSettings()
    detectors: dict[str, DetectorSettings] = {}  # noqa: RUF012
    channels: dict[str, ChannelSettings] = {}  # noqa: RUF012

    def detector(self, name: str) -> DetectorSettings:
        return self.detectors.get(name, DetectorSettings())
