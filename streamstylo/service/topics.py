"""Creates and describes the topics that topics/topics.toml defines."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import msgspec
from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from kafka.errors import (
    IncompatibleBrokerVersion,
    InvalidConfigurationError,
    KafkaError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    for_code,
)
from msgspec import Struct
from xxhash import xxh32_hexdigest

from streamstylo.errors import TooLarge, UserError
from streamstylo.service.limits import BATCH_FRAME, MAX_MESSAGE_BYTES, USUAL_MESSAGE_BYTES, record_bytes
from streamstylo.service.messages import Headers
from streamstylo.settings import Settings

# A wheel holds the folder inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).parents[1]
FOLDER = _PACKAGE / "topics" if (_PACKAGE / "topics").is_dir() else _PACKAGE.parent / "topics"

USUAL_REPLICAS = 3  # so that writes go on while one broker is down
UNKNOWN_TOPIC = 3  # Kafka's error code
BY_ACCOUNT = ("routed", "accounts")  # an account has the same partition number in both


class Definition(Struct, forbid_unknown_fields=True):
    purpose: str
    config: dict[str, str | int]
    public: bool = False
    partitions: int | None = None
    least_bytes: int = 16_384  # an alert, or the answer about one post id, with the longest names


DEFINITIONS = msgspec.toml.decode((FOLDER / "topics.toml").read_bytes(), type=dict[str, Definition])


class Topic(Struct, frozen=True):
    """A topic as it is on the cluster."""

    name: str
    partitions: int
    replicas: int
    # Changes when the topic is deleted and made again, so that offsets stored for the old one are not trusted.
    identity: str
    config: dict[str, str] = {}
    max_bytes: int = USUAL_MESSAGE_BYTES  # the least of the topic's, the broker's and our own limit

    @property
    def room(self) -> int:
        """For one record. A hundredth is left for the request around it."""
        return self.max_bytes * 99 // 100 - BATCH_FRAME

    def measure(self, key: bytes | None, value: bytes | None, headers: Headers = ()) -> int:
        """A record's size. Raises `TooLarge` if the topic would refuse it."""
        if (size := record_bytes(key, value, headers)) > self.room:
            raise TooLarge(self.name, size, self.room)
        return size

    def source(self, number: int) -> str:
        """The name under which a partition's progress is stored."""
        return f"{self.identity}/{number}"

    def every_partition(self) -> list[TopicPartition]:
        return [TopicPartition(self.name, number) for number in range(self.partitions)]


Layout = dict[str, Topic]  # by role


def topic_names(settings: Settings) -> dict[str, str]:
    names = {
        role: getattr(settings.topics, role) if definition.public else f"{settings.kafka.group}.{role}"
        for role, definition in DEFINITIONS.items()
    }
    if len(set(names.values())) < len(names):
        raise UserError(f"Each topic needs a name of its own, but they are {', '.join(names.values())}.")
    return names


def describe(admin: KafkaAdminClient, settings: Settings, *roles: str) -> Layout:
    """Those of the topics, or of the given ones, that exist."""
    role_of = {name: role for role, name in topic_names(settings).items() if role in (roles or DEFINITIONS)}
    found = {}
    for topic in admin.describe_topics(list(role_of)):
        if topic["error_code"] not in (0, UNKNOWN_TOPIC):
            raise for_code(topic["error_code"])(topic["name"])
        if partitions := topic["partitions"]:
            identity = xxh32_hexdigest(f"{topic['name']} {topic.get('topic_id')}".encode())
            replicas = len(partitions[0]["replica_nodes"])
            found[role_of[topic["name"]]] = Topic(topic["name"], len(partitions), replicas, identity)
    return {role: found[role] for role in DEFINITIONS if role in found}


def inspect(admin: KafkaAdminClient, settings: Settings, *roles: str) -> Layout:
    """As `describe`, with each topic's settings and its limit on a message."""
    layout = describe(admin, settings, *roles)
    configs = _configs(admin, "topic", [topic.name for topic in layout.values()])
    request_bytes = min(
        MAX_MESSAGE_BYTES,
        settings.kafka.max_request_bytes
        or int(broker_config(admin).get("socket.request.max.bytes", MAX_MESSAGE_BYTES)),
    )
    for role, topic in layout.items():
        config = configs.get(topic.name, {})
        message_bytes = config.get("max.message.bytes", settings.kafka.max_request_bytes or USUAL_MESSAGE_BYTES)
        max_bytes = min(request_bytes, int(message_bytes), int(config.get("segment.bytes", request_bytes)))
        layout[role] = msgspec.structs.replace(topic, config=config, max_bytes=max_bytes)
    return layout


def apply(admin: KafkaAdminClient, settings: Settings, *roles: str) -> tuple[Layout, list[str]]:
    """Create the missing topics, or the missing ones of `roles`. Gives the layout and the roles created."""
    layout, names = inspect(admin, settings, *roles), topic_names(settings)
    missing = [role for role in roles or DEFINITIONS if role not in layout]
    if not missing:
        return layout, []
    others = describe(admin, settings)
    model = next((others[role] for role in (*BY_ACCOUNT, "posts") if role in others), None)
    partitions = model.partitions if model else settings.topics.partitions
    replicas = wanted_replicas(settings, len(admin.describe_cluster()["brokers"]))
    wanted = {names[role]: _specification(role, settings, partitions, replicas) for role in missing}
    for result in admin.create_topics(wanted, raise_errors=False)["topics"]:
        # Another worker that starts at the same moment may have been first.
        if result["error_code"] not in (0, TopicAlreadyExistsError.errno):
            mend = (
                "Change that setting under topics.config, or name it in topics.leave_to_cluster."
                if result["error_code"] in (InvalidConfigurationError.errno, PolicyViolationError.errno)
                else "Mend that, or run `streamstylo topics apply` as a user who may create topics."
            )
            cause = (result["error_message"] or for_code(result["error_code"]).__name__).rstrip(".")
            raise UserError(f"Cannot create the topic {result['name']}: {cause}. {mend}")
    admin.wait_for_topics(list(wanted), timeout_ms=60_000)
    return inspect(admin, settings, *roles), missing


def wanted_replicas(settings: Settings, brokers: int) -> int:
    return settings.topics.replication_factor or min(USUAL_REPLICAS, brokers)


def _specification(role: str, settings: Settings, partitions: int, replicas: int) -> dict[str, Any]:
    defined = {"min.insync.replicas": max(1, replicas - 1), **DEFINITIONS[role].config}
    patterns = settings.topics.leave_to_cluster
    # Without its cleanup.policy a changelog would expire, so that is never left to the cluster.
    left = {key for key in defined if any(fnmatch(key, pattern) for pattern in patterns)} - {"cleanup.policy"}
    given = dict(_flattened(settings.topics.config))
    config = (
        {key: str(value) for key, value in defined.items() if key not in left}
        | {key: value for key, value in given.items() if key.partition(".")[0] not in DEFINITIONS}
        | {key.removeprefix(f"{role}."): value for key, value in given.items() if key.startswith(f"{role}.")}
    )
    return {
        "num_partitions": DEFINITIONS[role].partitions or partitions,
        "replication_factor": replicas,
        "configs": config,
    }


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads `segment.ms = 1` as a table in a table, unless the key is quoted."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value).lower() if isinstance(value, bool) else str(value)


def broker_config(admin: KafkaAdminClient) -> dict[str, str]:
    """One broker's settings. A hosted cluster seldom shows them."""
    for broker in admin.describe_cluster()["brokers"]:
        with suppress(KafkaError):  # one that is down is still listed
            return _configs(admin, "broker", [number := str(broker["broker_id"])]).get(number, {})
    return {}


def _configs(admin: KafkaAdminClient, kind: str, names: list[str]) -> dict[str, dict[str, str]]:
    """Empty for what may not be described."""
    try:
        resources = [ConfigResource(kind, name) for name in names]
        described = admin.describe_configs(resources, config_filter="all").get(kind, {}) if names else {}
    except IncompatibleBrokerVersion:
        return {}
    return {
        name: {key: entry["value"] for key, entry in entries.items() if entry["value"]}
        for name, entries in described.items()
    }


def end_offsets(admin: KafkaAdminClient, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
    """Where each partition ends for a reader that skips open transactions."""
    specs = dict.fromkeys(partitions, OffsetSpec.LATEST)
    found = admin.list_partition_offsets(specs, isolation_level="read_committed", timeout_ms=5000)
    return {partition: answer.offset for partition, answer in found.items()}


def committed_offsets(admin: KafkaAdminClient, group: str) -> dict[TopicPartition, int]:
    try:
        return {partition: answer.offset for partition, answer in admin.list_group_offsets(group)[group].items()}
    except KafkaError:
        # kafka-python would ask the group's first coordinator for ever, also after that broker has gone.
        admin._manager.cluster._coordinators.clear()
        raise
