import signal

import pytest

from benchmarks.crash import SPAM, FaultInjector
from benchmarks.worker_rig import wait_for

pytestmark = pytest.mark.servers

# Each ends the process as kill -9 would, at the worst moment of a checkpoint.
AT = """
import os, signal, aiokafka
from streamstylo.service.faust_patches import GatedConsumer
from streamstylo.service.partition import Partition
def after(owner, name, action):
    method, done = getattr(owner, name), []
    async def hooked(*arguments):
        result = await method(*arguments)
        if not done:
            done.append(action())
        return result
    setattr(owner, name, hooked)
def die(*_): os._exit(9)
def freeze(*_): os.kill(os.getpid(), signal.SIGSTOP)
"""
DEATHS = {
    "after the alerts": "after(aiokafka.AIOKafkaProducer, 'begin_transaction', die)",
    "with the state sent but not committed": "aiokafka.AIOKafkaProducer.commit_transaction = die",
    "before the local copy": "after(aiokafka.AIOKafkaProducer, 'commit_transaction', die)",
    "before the offsets": "GatedConsumer.commit_now = die",
}
FREEZES = {
    "before it writes": "after(aiokafka.AIOKafkaProducer, 'begin_transaction', freeze)",
    "before it commits": """
commit, frozen = aiokafka.AIOKafkaProducer.commit_transaction, []
async def freeze_first(self):
    if not frozen:
        frozen.append(freeze())
    await commit(self)
aiokafka.AIOKafkaProducer.commit_transaction = freeze_first
""",
}


def posts(count, start=0):
    return [
        {"account": f"a{number % 50}", "text": f"I saw number {number} today"} for number in range(start, start + count)
    ]


def test_deaths_at_each_step_of_a_checkpoint_lose_and_repeat_nothing(deploy):
    rig = deploy(topics_partitions=2)
    rig.create_topics()
    for number, death in enumerate(DEATHS.values()):
        rig.send(posts(250, 500 * number))
        rig.send([*posts(250, 500 * number + 250), {"type": "probe", "id": f"t{number}", "account": "ops"}], key=None)
        assert rig.start(AT + death).process.wait(180) == 9
    rig.start()
    rig.drain()
    assert {name: count for name, count in rig.posts_counted().items() if count} == {f"a{n}": 40 for n in range(50)}
    probes = [(alert["post_id"], alert["id"]) for alert in rig.alerts() if alert["detector"] == "probe"]
    assert sorted(post for post, _ in set(probes)) == ["t0", "t1", "t2", "t3"]


def test_a_notice_that_waits_is_sent_before_the_state_is_stored(deploy):
    rig = deploy(topics_partitions=1, detectors_spam_mode="shadow")
    worker = rig.start("from streamstylo.service import worker; worker.SIGHTINGS_SECONDS = 1000").wait_ready()
    rig.send([{"id": "p1", "account": "ann", "text": SPAM.format(1)}])
    wait_for(lambda: worker.metric("events_total", outcome="scored"))
    assert not rig.records("notices")
    assert worker.stop() == 0
    assert rig.posts_counted() == {"ann": 1}
    assert b"gift card" in rig.records("notices")[0].value


@pytest.mark.parametrize("moment", FREEZES)
def test_a_worker_that_wakes_after_its_eviction_cannot_write_its_old_state(deploy, moment):
    rig = deploy(topics_partitions=1)
    rig.create_topics()
    rig.send(posts(100))
    sleeper = rig.start(AT + FREEZES[moment])
    wait_for(sleeper.is_frozen)
    rig.send(posts(100, 100))
    rig.start()
    rig.drain()
    sleeper.process.send_signal(signal.SIGCONT)
    wait_for(lambda: sleeper.log.count("Ready") > 1)
    assert "Kafka ended a transaction" in sleeper.log
    assert rig.posts_counted() == {f"a{number}": 4 for number in range(50)}


def test_a_short_storm(deploy, own_kafka):
    faults = ["kill", "slow_broker", "terminate", "restart_broker"]
    result = FaultInjector(deploy(own_kafka.address), own_kafka, seed=1).run(posts(4000), faults)
    assert result["posts"] > 4000
    assert not any(result["wrong"].values()), result
