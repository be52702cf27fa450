"""Compares a cluster and its topics with what workers need. Nothing here changes anything."""

from collections.abc import Iterator
from typing import NamedTuple

from kafka import KafkaAdminClient

from streamstylo.events import DAY
from streamstylo.service import topics
from streamstylo.service.connection import transaction_timeout_ms
from streamstylo.service.topics import BY_ACCOUNT, DEFINITIONS, Layout
from streamstylo.settings import Settings
from streamstylo.sources.contract import MAX_LINK_CHARS, MAX_LINKS

JSON_BYTES_A_CHARACTER = 6  # at worst, as in \u0001
CLEANING = ("retention.ms", "segment.ms", "max.compaction.lag.ms")  # the settings that bound how long text stays
HOLDING_EVENTS = ("routed", "waiting", "accounts", "labels")
INTERNAL_REPLICAS = ("offsets.topic.replication.factor", "transaction.state.log.replication.factor")


class Problems(NamedTuple):
    """One sentence each."""

    faults: list[str]  # a worker cannot run with these
    advice: list[str]  # on what works but is unwise


def check_cluster(admin: KafkaAdminClient, settings: Settings) -> Problems:
    layout, config = topics.inspect(admin, settings), topics.broker_config(admin)
    brokers = len(admin.describe_cluster()["brokers"])
    return Problems(
        [*_topic_faults(layout, settings), *_timeout_faults(config, settings)],
        [
            *_layout_advice(layout, topics.wanted_replicas(settings, brokers)),
            *_retention_advice(layout),
            *_size_advice(layout, settings),
            *_broker_advice(config, brokers),
        ],
    )


def _topic_faults(layout: Layout, settings: Settings) -> Iterator[str]:
    for role, name in topics.topic_names(settings).items():
        if role not in layout:
            yield f"The topic {name} is missing: run `streamstylo topics apply`."
    if len({layout[role].partitions for role in BY_ACCOUNT if role in layout}) > 1:
        names = " and ".join(layout[role].name for role in BY_ACCOUNT)
        yield f"{names} must keep the number of partitions they were made with. Start a new kafka.group."
    for role, topic in layout.items():
        definition = DEFINITIONS[role]
        if not definition.public and definition.partitions not in (None, topic.partitions):
            yield f"{topic.name} must have one partition, not {topic.partitions}."
        if not definition.least_bytes:  # workers only read it
            continue
        policy = definition.config["cleanup.policy"]
        if topic.config.get("cleanup.policy", policy) != policy and role != "alerts":  # alerts all have a key
            yield f"{topic.name} would lose or refuse records: set its cleanup.policy to {policy}."
        if topic.max_bytes < definition.least_bytes:
            yield (
                f"{topic.name} takes messages of {topic.max_bytes:,} bytes, and workers need "
                f"{definition.least_bytes:,}: raise its max.message.bytes."
            )
        if int(topic.config.get("min.insync.replicas", 1)) > topic.replicas:
            yield f"{topic.name} has a min.insync.replicas above its {topic.replicas} replicas: lower it."


def _timeout_faults(broker: dict[str, str], settings: Settings) -> Iterator[str]:
    session_ms = settings.kafka.session_timeout_seconds * 1000
    low = int(broker.get("group.min.session.timeout.ms", session_ms))
    high = int(broker.get("group.max.session.timeout.ms", session_ms))
    if not low <= int(session_ms) <= high:
        yield f"The cluster allows a kafka.session_timeout_seconds of {low / 1000:g} to {high / 1000:g} only."
    if (wanted := transaction_timeout_ms(settings)) > int(broker.get("transaction.max.timeout.ms", wanted)):
        yield f"Raise the cluster's transaction.max.timeout.ms to {wanted}, or lower kafka.session_timeout_seconds."


def _layout_advice(layout: Layout, replicas: int) -> Iterator[str]:
    for topic in layout.values():
        if topic.replicas < replicas:
            yield f"{topic.name} has a replication factor of {topic.replicas}; {replicas} suits this cluster."
    if {"posts", "accounts"} <= layout.keys() and layout["posts"].partitions != layout["accounts"].partitions:
        yield (
            f"{layout['posts'].name} has {layout['posts'].partitions} partitions and {layout['accounts'].name} has "
            f"{layout['accounts'].partitions}, so every post takes an extra hop."
        )
    if silent := [topic.name for topic in layout.values() if not topic.config]:
        yield f"The settings of {', '.join(silent)} could not be checked. Grant DescribeConfigs on them."


def _broker_advice(config: dict[str, str], brokers: int) -> Iterator[str]:
    for key in INTERNAL_REPLICAS:
        if int(config.get(key, 1)) > brokers:
            yield (
                f"The cluster's {key} is {config[key]}, but it has only {brokers} up. "
                "On a new cluster, workers would wait."
            )


def _retention_advice(layout: Layout) -> Iterator[str]:
    for role, topic in layout.items():
        if DEFINITIONS[role].config["cleanup.policy"] == "delete" and topic.config.get("retention.ms") == "-1":
            yield f"{topic.name} keeps text for ever: set its retention.ms."
    for key in CLEANING:
        slow = [
            topic.name
            for role, topic in layout.items()
            if key in DEFINITIONS[role].config
            and int(topic.config.get(key, 0)) > max(int(DEFINITIONS[role].config[key]), DAY * 1000)
        ]
        if slow:
            yield f"Deleted and erased text stays longer than documented, through the {key} of {', '.join(slow)}."


def _size_advice(layout: Layout, settings: Settings) -> Iterator[str]:
    record_bytes, chars = settings.input.max_record_bytes, settings.input.max_text_chars + MAX_LINKS * MAX_LINK_CHARS
    event_bytes = min(record_bytes, JSON_BYTES_A_CHARACTER * chars)
    for roles, wanted, outcome in (
        (("posts", "feedback"), event_bytes, "`send` and `label` refuse a longer event"),
        (HOLDING_EVENTS, event_bytes, "an event that needs more is a dead letter"),
        (("dead_letters",), record_bytes, "a longer dead letter is cut, and points to its original"),
    ):
        if small := [layout[role] for role in roles if role in layout and layout[role].max_bytes < wanted]:
            names, least = ", ".join(topic.name for topic in small), min(topic.max_bytes for topic in small)
            yield (
                f"Messages on {names} are limited to {least:,} bytes (max.message.bytes, or the size of a request), "
                f"and the input settings allow {wanted:,}: {outcome}."
            )
