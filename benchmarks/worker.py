"""A worker's rate and delay, for benchmarks/speed.py."""

import json
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.worker_rig import Deployment

WARM_UP = 2000
BARE = "from benchmarks.worker_bare import main; main()"
PROBES_A_SECOND = 25
DELAY_SECONDS = 70  # longer than the time between a worker's snapshots


class Rate(NamedTuple):
    per_second: float
    per_cpu_second: float
    megabytes: float


def spread(posts: list[dict[str, Any]], accounts: int, count: int) -> Iterator[dict[str, Any]]:
    """`count` posts by accounts that come at random. Each reads on from its own place among the real ones."""
    rng, turns = Random(0), Counter[int]()
    for number in range(count):
        account = rng.randrange(accounts)
        turns[account] += 1
        text = posts[(account * len(posts) // accounts + turns[account]) % len(posts)]["text"]
        yield {"id": number, "account": f"u{account}", "text": text}


@contextmanager
def warm(
    broker: str, posts: list[Any], workers: int = 1, prelude: str = "", depth: str = "fast"
) -> Iterator[Deployment]:
    with (
        TemporaryDirectory() as scratch,
        Deployment(broker, Path(scratch), topics_partitions=8, depth=depth, kafka_session_timeout_seconds=30) as rig,
    ):
        rig.create_topics()
        started = [rig.start(prelude) for _ in range(workers)]
        for worker in [] if prelude else started * 2:
            worker.wait_ready()
        rig.send(posts[:WARM_UP])
        rig.drain(600)
        yield rig


def rate(broker: str, posts: list[Any], key: str | None = "account", **options: Any) -> Rate:
    with warm(broker, posts, **options) as rig:
        return backlog_rate(rig, posts[WARM_UP:], key)


def backlog_rate(rig: Deployment, posts: list[Any], key: str | None = "account") -> Rate:
    """The posts wait in the topic, as after an outage, and the clock runs until all are committed."""
    with rig.frozen():
        rig.send(posts, key=key)
    began, cpu = time.monotonic(), sum(worker.cpu_seconds() for worker in rig.workers)
    rig.drain(3600)
    seconds, cpu = time.monotonic() - began, sum(worker.cpu_seconds() for worker in rig.workers) - cpu
    return Rate(len(posts) / seconds, len(posts) / cpu, max(worker.megabytes() for worker in rig.workers))


def delay(rig: Deployment, posts: Iterator[Any], per_second: float) -> tuple[float, float, float]:
    """From producing a probe to the broker's taking its alert, among posts at a steady rate.

    Gives the rate reached, and the median and the 99th percentile in milliseconds.
    """
    rig.configure("alerts", {"message.timestamp.type": "LogAppendTime"})
    step, sent, began = max(1, round(per_second / PROBES_A_SECOND)), {}, time.monotonic()
    while time.monotonic() < began + DELAY_SECONDS:
        name = f"probe{len(sent)}"
        sent[name] = time.time()
        rig.send([*islice(posts, step), {"type": "probe", "id": name, "account": name}])
        time.sleep(max(0, began + len(sent) * step / per_second - time.monotonic()))
    reached = len(sent) * step / (time.monotonic() - began)
    rig.drain()
    alerts = ((json.loads(record.value), record.timestamp) for record in rig.records("alerts"))
    delays = [stamp - sent[alert["post_id"]] * 1000 for alert, stamp in alerts if alert["detector"] == "probe"]
    percentiles = statistics.quantiles(delays, n=100)
    return reached, percentiles[49], percentiles[98]
