"""Creates and checks the topics that topics/topics.toml defines."""

from pathlib import Path
from typing import Any

import msgspec
from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from kafka.errors import TopicAlreadyExistsError, for_code
from msgspec import Struct
from xxhash import xxh32_hexdigest

from streamstylo.errors import UserError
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


DEFINITIONS = msgspec.toml.decode((FOLDER / "topics.toml").read_bytes(), type=dict[str, Definition])


class Topic(Struct, frozen=True):
    """A topic as it is on the cluster."""

    name: str
    partitions: int
    replicas: int
    # Changes when the topic is deleted and made again, so that offsets stored for the old one are not trusted.
    identity: str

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


def apply(admin: KafkaAdminClient, settings: Settings, *roles: str) -> tuple[Layout, list[str]]:
    """Create the missing topics, or the missing ones of `roles`. Gives the layout and the roles created."""
    layout, names = describe(admin, settings, *roles), topic_names(settings)
    missing = [role for role in roles or DEFINITIONS if role not in layout]
    if not missing:
        return layout, []
    others = describe(admin, settings)
    model = next((others[role] for role in (*BY_ACCOUNT, "posts") if role in others), None)
    partitions = model.partitions if model else settings.topics.partitions
    replicas = settings.topics.replication_factor or min(USUAL_REPLICAS, len(admin.describe_cluster()["brokers"]))
    wanted = {names[role]: _specification(DEFINITIONS[role], partitions, replicas) for role in missing}
    for result in admin.create_topics(wanted, raise_errors=False)["topics"]:
        # Another worker that starts at the same moment may have been first.
        if result["error_code"] not in (0, TopicAlreadyExistsError.errno):
            raise UserError(
                f"Cannot create the topic {result['name']}: {result['error_message']} "
                "Mend that, or run `streamstylo topics apply` as a user who may create topics."
            )
    admin.wait_for_topics(list(wanted), timeout_ms=60_000)
    return describe(admin, settings, *roles), missing


def _specification(definition: Definition, partitions: int, replicas: int) -> dict[str, Any]:
    config = {"min.insync.replicas": max(1, replicas - 1), **definition.config}
    return {
        "num_partitions": definition.partitions or partitions,
        "replication_factor": replicas,
        "configs": {key: str(value) for key, value in config.items()},
    }


def faults(admin: KafkaAdminClient, settings: Settings) -> list[str]:
    """What a worker cannot run with, one sentence each. Changes nothing."""
    layout = describe(admin, settings)
    set_to = configs(admin, layout)
    found = [
        f"The topic {name} is missing: run `streamstylo topics apply`."
        for role, name in topic_names(settings).items()
        if role not in layout
    ]
    if len({layout[role].partitions for role in BY_ACCOUNT if role in layout}) > 1:
        names = " and ".join(layout[role].name for role in BY_ACCOUNT)
        found.append(f"{names} must keep the number of partitions they were made with. Start a new kafka.group.")
    for role, topic in layout.items():
        definition = DEFINITIONS[role]
        if not definition.public and definition.partitions not in (None, topic.partitions):
            found.append(f"{topic.name} must have one partition, not {topic.partitions}.")
        if definition.config["cleanup.policy"] == "compact" != set_to[role].get("cleanup.policy", "compact"):
            found.append(f"{topic.name} would lose state: set its cleanup.policy to compact.")
    return found


def advice(admin: KafkaAdminClient, settings: Settings) -> list[str]:
    """What works but is unwise, one sentence each. Changes nothing."""
    layout = describe(admin, settings)
    set_to = configs(admin, layout)
    replicas = settings.topics.replication_factor or min(USUAL_REPLICAS, len(admin.describe_cluster()["brokers"]))
    found = []
    for role, topic in layout.items():
        if topic.replicas < replicas:
            found.append(f"{topic.name} has a replication factor of {topic.replicas}; {replicas} suits this cluster.")
        if DEFINITIONS[role].config["cleanup.policy"] == "delete" and set_to[role].get("retention.ms") == "-1":
            found.append(f"{topic.name} keeps text for ever: set its retention.ms.")
    if {"posts", "accounts"} <= layout.keys() and layout["posts"].partitions != layout["accounts"].partitions:
        found.append(
            f"{layout['posts'].name} has {layout['posts'].partitions} partitions and {layout['accounts'].name} has "
            f"{layout['accounts'].partitions}, so every post takes an extra hop."
        )
    return found


def configs(admin: KafkaAdminClient, layout: Layout) -> dict[str, dict[str, str]]:
    resources = [ConfigResource("topic", topic.name) for topic in layout.values()]
    described = admin.describe_configs(resources, config_filter="all").get("topic", {}) if resources else {}
    return {
        role: {key: entry["value"] for key, entry in described.get(topic.name, {}).items()}
        for role, topic in layout.items()
    }


def end_offsets(admin: KafkaAdminClient, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
    """Where each partition ends for a reader that skips open transactions."""
    specs = dict.fromkeys(partitions, OffsetSpec.LATEST)
    found = admin.list_partition_offsets(specs, isolation_level="read_committed", timeout_ms=5000)
    return {partition: answer.offset for partition, answer in found.items()}


def committed_offsets(admin: KafkaAdminClient, group: str) -> dict[TopicPartition, int]:
    return {partition: answer.offset for partition, answer in admin.list_group_offsets(group)[group].items()}
