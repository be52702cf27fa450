import signal

import pytest

from benchmarks.crash import Storm
from benchmarks.worker_rig import wait_for

pytestmark = pytest.mark.servers

# Each ends the process as kill -9 would, at the worst moment of a checkpoint.
DEATHS = {
    "after the alerts": """
from streamstylo.service.checkpoints import Checkpoints
async def die(*_): __import__("os")._exit(9)
Checkpoints._send_state = die
""",
    "half-way through the state": """
from streamstylo.service.partition import Partition
records = Partition.changelog_records
Partition.changelog_records = lambda *arguments: (every := records(*arguments))[: len(every) // 2 + 1]
Partition.write = lambda *_: __import__("os")._exit(9)
""",
    "between two slices": """
from streamstylo.service import checkpoints
checkpoints.SLICE_ACCOUNTS = 3
send = checkpoints.Checkpoints._send_state
async def die_after_a_slice(self, number, partition, *most):
    end = await send(self, number, partition, *most)
    return __import__("os")._exit(9) if most else end
checkpoints.Checkpoints._send_state = die_after_a_slice
""",
    "before the offsets": """
from streamstylo.service.batching import BatchConsumer
from streamstylo.service.checkpoints import Checkpoints
write = Checkpoints._send_state
async def write_then_arm(*arguments):
    end = await write(*arguments)
    BatchConsumer.commit_now = lambda *_: __import__("os")._exit(9)
    return end
Checkpoints._send_state = write_then_arm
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
        assert rig.start(death).process.wait(180) == 9
    rig.start()
    rig.drain()
    assert {name: count for name, count in rig.posts_counted().items() if count} == {f"a{n}": 40 for n in range(50)}
    probes = [(alert["post_id"], alert["id"]) for alert in rig.alerts() if alert["detector"] == "probe"]
    assert sorted(post for post, _ in set(probes)) == ["t0", "t1", "t2", "t3"]


def test_a_worker_that_wakes_after_its_eviction_does_not_write_its_old_state(deploy):
    rig = deploy(topics_partitions=1)
    slow_to_store = """
from streamstylo.service.checkpoints import Checkpoints
write, frozen = Checkpoints._send_state, []
async def freeze_first(*arguments):
    if not frozen:
        frozen.append(__import__("os").kill(__import__("os").getpid(), __import__("signal").SIGSTOP))
    return await write(*arguments)
Checkpoints._send_state = freeze_first
"""
    rig.create_topics()
    rig.send(posts(100))
    sleeper = rig.start(slow_to_store)
    wait_for(sleeper.is_frozen)
    rig.send(posts(100, 100))
    rig.start()
    rig.drain()
    sleeper.process.send_signal(signal.SIGCONT)
    wait_for(lambda: sleeper.log.count("Ready") > 1)
    assert rig.posts_counted() == {f"a{number}": 4 for number in range(50)}


def test_a_short_storm(deploy, own_kafka):
    faults = ["kill", "slow_broker", "terminate", "restart_broker"]
    result = Storm(deploy(own_kafka.address), own_kafka, seed=1).run(posts(4000), faults)
    assert result["posts"] > 4000
    assert not any(result["wrong"].values()), result
