"""A worker's rate and delay, for benchmarks/speed.py."""

import json
import statistics
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from confluent_kafka import Producer  # kafka-python would take much of a core from the worker

from benchmarks.worker_rig import Deployment

WARM_UP = 2000
BARE = "from benchmarks.worker_bare import main; main()"
PROBES_A_SECOND = 50

Post = dict[str, Any]


class Rate(NamedTuple):
    per_second: float
    per_cpu_second: float
    megabytes: float


class Delay(NamedTuple):
    per_second: float  # of posts, as reached
    median_ms: float
    p99_ms: float


def spread(posts: list[Post], accounts: int, count: int) -> Iterator[Post]:
    """`count` posts by accounts that come at random. Each reads on from its own place among the real ones."""
    rng, turns = Random(0), Counter[int]()
    for number in range(count):
        account = rng.randrange(accounts)
        turns[account] += 1
        text = posts[(account * len(posts) // accounts + turns[account]) % len(posts)]["text"]
        yield {"id": number, "account": f"u{account}", "text": text}


def newcomers(posts: list[Post], accounts: int) -> Iterator[Post]:
    """One post by each account."""
    for number, post in enumerate(Random(0).sample(posts, accounts)):
        yield {"id": number, "account": f"u{number}", "text": post["text"]}


@contextmanager
def started(broker: str, workers: int = 1, prelude: str = "", depth: str = "fast") -> Iterator[Deployment]:
    """Workers on empty topics."""
    with (
        TemporaryDirectory() as scratch,
        Deployment(broker, Path(scratch), topics_partitions=8, depth=depth, kafka_session_timeout_seconds=30) as rig,
    ):
        rig.create_topics()
        rig.configure("alerts", {"message.timestamp.type": "LogAppendTime"})
        processes = [rig.start(prelude) for _ in range(workers)]
        for worker in [] if prelude == BARE else processes * 2:  # twice, as a later one makes the first join again
            worker.wait_ready()
        yield rig


def warm_rate(rig: Deployment, posts: list[Post], *, keyed: bool = True) -> Rate:
    """The rate after the first posts."""
    backlog_rate(rig, posts[:WARM_UP])
    return backlog_rate(rig, posts[WARM_UP:], keyed=keyed)


def backlog_rate(rig: Deployment, posts: list[Post], *, keyed: bool = True) -> Rate:
    """The posts wait in the topic, as after an outage, and the clock runs until all are committed."""
    with rig.frozen():
        write(rig, "posts", (_record(post, keyed=keyed) for post in posts))
    began, cpu = time.monotonic(), sum(worker.cpu_seconds() for worker in rig.workers)
    rig.drain(3600)
    seconds, cpu = time.monotonic() - began, sum(worker.cpu_seconds() for worker in rig.workers) - cpu
    return Rate(len(posts) / seconds, len(posts) / cpu, max(worker.megabytes() for worker in rig.workers))


def delay(rig: Deployment, posts: Iterator[Post], per_second: float) -> Delay:
    """From producing a probe to the broker's taking its alert, among posts at a steady rate."""
    producer, topic = _producer(rig, linger_ms=1), rig.names["posts"]
    producer.list_topics(topic)  # connects
    step, count, sent, began = max(1, round(per_second / PROBES_A_SECOND)), 0, {}, time.monotonic()
    while batch := list(islice(posts, step)):
        name = f"probe{len(sent)}"
        sent[name] = time.time()
        for key, value in map(_record, [*batch, {"type": "probe", "id": name, "account": name}]):
            producer.produce(topic, value, key)
        producer.poll(0)
        count += len(batch)
        time.sleep(max(0, began + count / per_second - time.monotonic()))
    producer.flush()
    reached = count / (time.monotonic() - began)
    rig.drain()
    alerts = ((json.loads(record.value), record.timestamp) for record in rig.records("alerts"))
    delays = [stamp - sent[alert["post_id"]] * 1000 for alert, stamp in alerts if alert["detector"] == "probe"]
    assert len(delays) == len(sent)
    percentiles = statistics.quantiles(delays, n=100, method="inclusive")
    return Delay(reached, percentiles[49], percentiles[98])


def write(rig: Deployment, role: str, records: Iterable[tuple[bytes | None, bytes | None]]) -> None:
    producer = _producer(rig, linger_ms=100)
    for number, (key, value) in enumerate(records, 1):
        producer.produce(rig.names[role], value, key)
        if number % 20_000 == 0:  # its queue is bounded
            producer.flush()
    producer.flush()


def _producer(rig: Deployment, linger_ms: int) -> Producer:
    return Producer({"bootstrap.servers": rig.settings.broker, "linger.ms": linger_ms, "partitioner": "murmur2_random"})


def _record(event: Post, *, keyed: bool = True) -> tuple[bytes | None, bytes]:
    return event["account"].encode() if keyed else None, json.dumps(event).encode()
