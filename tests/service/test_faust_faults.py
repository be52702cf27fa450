"""Each fault is first shown on real Kafka without its fix, so these also tell when a new Faust has mended one."""

import json

import pytest

from benchmarks.worker_rig import wait_for
from tests.samples import ADVERT

pytestmark = pytest.mark.servers

STOCK_FAUST = "from benchmarks.worker_bare import main; main()"
LIMITS_UNSEEN = "from streamstylo.service import topics; topics._configs = lambda *_: {}"
UNGATED = """
from streamstylo.service import app, faust_patches
app.MonitorApp.Consumer = faust_patches.BatchConsumer
"""
# Recovery ends with a look-up of the committed offsets. Load slows it; this does so for certain.
SLOW_LOOK_UP = """
import asyncio, aiokafka
from faust.tables import recovery
look_up, complete = aiokafka.AIOKafkaConsumer.seek_to_committed, recovery.Recovery.on_recovery_completed
async def slow_look_up(self):
    await asyncio.sleep(2)
    return await look_up(self)
async def complete_while_fetching(self, generation):
    await self.app._fetcher.maybe_start()
    await complete(self, generation)
aiokafka.AIOKafkaConsumer.seek_to_committed = slow_look_up
recovery.Recovery.on_recovery_completed = complete_while_fetching
"""


def posts(count):
    return [{"account": f"a{number % 10}", "text": f"post number {number}"} for number in range(count)]


def test_without_the_gate_posts_fetched_as_recovery_ends_are_dropped_and_the_worker_notices(deploy):
    rig = deploy()
    rig.create_topics()
    rig.send(posts(100))
    worker = rig.start(SLOW_LOOK_UP + UNGATED).wait_ready()
    rig.send(posts(100))
    wait_for(lambda: not worker.running)
    assert "Faust dropped records" in worker.log


def test_with_the_gate_they_are_all_read(deploy):
    rig = deploy()
    rig.create_topics()
    rig.send(posts(100))
    worker = rig.start(SLOW_LOOK_UP).wait_ready()
    rig.send(posts(100))
    rig.drain()
    assert sum(rig.posts_counted().values()) == 200
    assert worker.metric("offset_jumps_total") == 0


def test_stock_faust_commits_offsets_for_state_that_kafka_refused(deploy):
    rig = deploy()
    rig.create_topics()
    rig.configure("accounts", {"max.message.bytes": 10})
    rig.send(posts(100))
    rig.start(STOCK_FAUST)
    rig.drain()
    assert rig.records("accounts") == []


def test_the_worker_commits_nothing_that_kafka_refused(deploy):
    rig = deploy()
    rig.create_topics()
    rig.send([*posts(100), *({"type": "probe", "id": f"t{number}", "account": f"a{number}"} for number in range(10))])
    for role in ("alerts", "accounts"):
        rig.configure(role, {"max.message.bytes": 10})
        worker = rig.start(LIMITS_UNSEEN)
        assert worker.process.wait(180) == 2
        assert f"Kafka refused a write to {rig.names[role]}" in worker.log
        assert "Traceback" not in worker.log
        assert rig.backlog() == 110
        rig.configure(role, {"max.message.bytes": 1 << 20})
    rig.start()
    rig.drain()
    assert sum(rig.posts_counted().values()) == 100
    assert len({alert["id"] for alert in rig.alerts() if alert["detector"] == "probe"}) == 10


def test_stock_faust_loses_the_message_that_its_agent_fails_on(deploy):
    rig = deploy(topics_partitions=1)
    rig.create_topics()
    rig.send([{"no account": ""}, *posts(1)])
    rig.start(STOCK_FAUST)
    rig.drain()
    assert (len(rig.records("accounts")), rig.records("dead_letters")) == (1, [])


def test_an_event_that_breaks_the_engine_is_a_dead_letter_and_its_batch_counts_once(deploy):
    rig = deploy(topics_partitions=1, plugins="tests.plugins:Fragile")
    worker = rig.start().wait_ready()
    rig.send(posts(50))
    wait_for(lambda: worker.metric("events_total", outcome="scored") == 50)
    rig.send([*posts(20), {"account": "spammer", "text": ADVERT}, {"account": "a1", "text": "poison"}, *posts(30)])
    rig.drain()
    assert rig.posts_counted() == {f"a{number}": 10 for number in range(10)} | {"spammer": 1}
    assert "spammer" in {alert["account"] for alert in rig.alerts()}
    [letter] = rig.records("dead_letters")
    assert json.loads(letter.value)["text"] == "poison"
    assert dict(letter.headers)["__streamstylo.errors.exception.class.name"] == b"KeyError"
    assert "poison" not in worker.log
