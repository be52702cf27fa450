"""No message stops a worker, whatever the cluster's limits."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from aiokafka.producer.message_accumulator import BatchBuilder
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaProducer

from streamstylo.errors import TooLarge
from streamstylo.service.cluster_checks import check_cluster
from streamstylo.service.connection import connect
from streamstylo.service.dead_letters import CAUSE, PREFIX, TRUNCATED
from streamstylo.service.limits import BATCH_BYTES
from streamstylo.service.outbox import Outbox
from streamstylo.service.topics import Topic
from tests.samples import ADVERT


def send_gzipped(rig, *events, key=b"k", headers=None):
    """Kafka's limit is on the compressed size, so these pass it however long they are."""
    with connect(rig.settings, KafkaProducer, compression_type="gzip", max_request_size=8 << 20) as producer:
        for event in events:
            producer.send(rig.names["posts"], json.dumps(event).encode(), key=key, headers=headers).get()


@pytest.mark.servers
def test_on_kafkas_own_defaults_a_large_dead_letter_is_cut_and_points_to_its_original(deploy):
    rig = deploy(topics_partitions=1, topics_leave_to_cluster="*")
    worker = rig.start().wait_ready()
    assert "a longer dead letter is cut" in "".join(check_cluster(rig.admin, rig.settings).advice)
    send_gzipped(rig, {"account": "ann", "text": "hello"}, {"account": "big", "text": "word " * 240_000})
    rig.send([{"account": "ann", "text": "and on it goes"}])
    rig.drain()
    assert rig.posts_counted() == {"ann": 2}
    [letter] = rig.records("dead_letters")
    headers = dict(letter.headers)
    assert (len(letter.value), headers[PREFIX + "offset"], headers[TRUNCATED]) == (4096, b"1", b"1200031")
    assert "1 more" in rig.command("replay", "--dry-run").stderr

    assert worker.stop() == 0
    rig.configure("posts", {"max.message.bytes": 2 << 20})
    assert rig.command("replay").stderr == "Replayed 1 dead letter.\n"
    assert len(rig.records("posts")[-1].value) == 1_200_030


@pytest.mark.servers
def test_with_the_least_limits_only_what_does_not_fit_is_refused(deploy):
    rig = deploy(topics_partitions=2, topics_config='{"max.message.bytes": 65536, "labels.max.message.bytes": 16384}')
    rig.start().wait_ready()
    long = {"id": "long", "text": "A long e-mail goes on and on. " * 3000}
    send_gzipped(rig, {**long, "account": "far0"}, {**long, "account": "far1"})  # one of which needs the hop
    send_gzipped(rig, {"account": "ann", "text": "hi"}, headers=[("streamstylo.request", b"r" * 200_000)])
    rig.send({"account": f"bot{n}", "text": ADVERT} for n in range(300))  # whose state and alerts fill many messages
    label = {"type": "feedback", "post_id": "x", "account": "ann", "detector": "spam", "label": True}
    rig.send([{**label, "text": "é" * 9000}], role="feedback")
    rig.drain()

    causes = [dict(letter.headers)[CAUSE].decode() for letter in rig.records("dead_letters")]
    full = [role for role, name in rig.names.items() for cause in causes if f"on {name}," in cause]
    assert (full, len(causes)) == (["routed", "accounts", "labels"], 3)
    assert rig.posts_counted() == {"ann": 1} | {f"bot{n}": 1 for n in range(300)}
    assert len({alert["account"] for alert in rig.alerts() if alert["account"].startswith("bot")}) == 300

    lines = (json.dumps({"account": "sent", "text": text}) + "\n" for text in ("one", long["text"], "two"))
    done = rig.command("send", "-", stdin="".join(lines))
    assert done.returncode == 1 and "Sent 2 events" in done.stderr and "which has room for" in done.stderr


class Producer:
    """Builds real batches, and notes which go out together."""

    def __init__(self):
        self.requests, self._open = [], []

    def create_batch(self):
        return BatchBuilder(BATCH_BYTES, 0, is_transactional=False)

    async def send_batch(self, batch, topic, partition):
        self._open.append((partition, batch.record_count(), len(batch._build())))
        return asyncio.create_task(self._answer())

    async def _answer(self):
        self.requests, self._open = [*self.requests, self._open], []
        return SimpleNamespace(offset=0)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 20_000), st.integers(0, 3))))
def test_no_request_passes_the_limit_and_every_record_that_fits_is_sent(records):
    outbox, producer, added = Outbox({"t": Topic("t", 4, 1, "t", max_bytes=16_384)}), Producer(), 0
    for partition, size, headers in records:
        try:
            outbox.add("t", partition, b"key", b"x" * size, [("näme", b"value")] * headers)
            added += 1
        except TooLarge:
            assert size > 15_000
    asyncio.run(outbox.deliver(producer))
    assert all(sum(size for _, _, size in request) < 16_384 for request in producer.requests)
    assert sum(count for request in producer.requests for _, count, _ in request) == added
