"""How to reach Kafka, and what the topics are called."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from streamstylo.settings.section import Section

TopicName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
WebAddress = Annotated[str, Meta(pattern=r"^https?://")]


class KafkaSettings(Section, frozen=True):
    group: TopicName = "streamstylo"  # also the prefix of the workers' own topics
    tls: bool | None = None  # None: on with a login or a certificate
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    username: str | None = None
    password: str | None = None
    connect_timeout_seconds: Annotated[float, Meta(gt=0)] = 10
    session_timeout_seconds: Annotated[float, Meta(ge=1)] = 30
    stall_seconds: Annotated[float, Meta(gt=0)] = 120
    state_folder: str | None = None
    max_request_bytes: Annotated[int, Meta(ge=65_536)] | None = None  # None: what the cluster says


class OAuthSettings(Section, frozen=True):
    """For the mechanism OAUTHBEARER."""

    token_url: WebAddress | None = None
    client_id: str | None = None
    client_secret: str | None = None
    scope: str | None = None
    token_file: str | None = None  # in place of the above, where something else renews the token
    extensions: dict[str, str] = {}  # noqa: RUF012


class RegistrySettings(Section, frozen=True):
    url: WebAddress | None = None
    username: str | None = None
    password: str | None = None
    ca_file: str | None = None


class TopicSettings(Section, frozen=True):
    posts: TopicName = "streamstylo.posts"
    feedback: TopicName = "streamstylo.feedback"
    alerts: TopicName = "streamstylo.alerts"
    dead_letters: TopicName = "streamstylo.dead-letters"
    partitions: Annotated[int, Meta(ge=1)] = 8
    replication_factor: Annotated[int, Meta(ge=1)] | None = None  # None: 3, or as many as there are brokers
    config: dict[str, Any] = {}  # noqa: RUF012  Kafka's settings for new topics; "ROLE.KEY" is for one topic
    leave_to_cluster: tuple[str, ...] = ()  # patterns of Kafka's settings that new topics are not given
