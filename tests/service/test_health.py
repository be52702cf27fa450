import json
import socket
from urllib.request import urlopen

import pytest

from benchmarks.worker_rig import wait_for
from streamstylo.servers.jvm import free_port

pytestmark = pytest.mark.servers

POST = {"account": "ann", "text": "I went to the shops this morning, and he go to the the store with me every day."}


def test_a_stuck_engine_fails_healthz_and_shows_its_true_lag(deploy, tmp_path):
    flag = tmp_path / "stuck"
    spins = f"""
import os
from streamstylo.engine.engine import Engine
process = Engine.process
def stuck(*arguments, **options):
    while os.path.exists({str(flag)!r}):
        pass
    return process(*arguments, **options)
Engine.process = stuck
"""
    rig = deploy(kafka_stall_seconds=7)  # longer than the session: heartbeats must go on meanwhile
    worker = rig.start(spins).wait_ready()
    assert worker.get("/healthz")[0] == 200
    flag.touch()
    rig.send([POST])
    wait_for(lambda: worker.get("/healthz")[0] == 503)
    rig.send([POST] * 9)
    wait_for(lambda: worker.metric("consumer_lag_records") == 10)
    flag.unlink()
    rig.drain()
    assert worker.get("/healthz")[0] == 200
    assert worker.log.count("Ready") == 1


def test_readyz_is_false_during_recovery(deploy, tmp_path):
    flag = tmp_path / "recovering"
    waits = f"""
import os, time
from streamstylo.service.partition import Partition
recover = Partition.recover
def slow(*arguments):
    while os.path.exists({str(flag)!r}):
        time.sleep(0.05)
    recover(*arguments)
Partition.recover = slow
"""
    rig = deploy()
    first = rig.start().wait_ready()
    rig.send([POST])
    wait_for(lambda: first.metric("events_total", outcome="scored"))
    assert first.stop() == 0
    assert rig.backlog() == 0
    flag.touch()
    worker = rig.start(waits, kafka_state_folder=tmp_path / "empty")
    wait_for(lambda: worker.facts()["status"] == "recovering")
    assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)
    flag.unlink()
    wait_for(lambda: worker.metric("accounts") == 1)
    worker.wait_ready()


def test_a_worker_says_once_that_kafka_is_away_and_goes_on_when_it_is_back(deploy, own_kafka):
    rig = deploy(own_kafka.address)
    worker = rig.start().wait_ready()
    own_kafka.stop()
    try:
        wait_for(lambda: worker.facts()["status"] == "Kafka is unreachable")
    finally:
        own_kafka.start()
    rig.send([POST])
    rig.drain()
    assert rig.posts_counted() == {"ann": 1}
    assert worker.log.count("is unreachable") == 1
    assert "Traceback" not in worker.log


def test_posts_flow_while_languagetool_hangs_and_it_is_picked_up_again(deploy, languagetool_url, http_server):
    port = free_port()
    rig = deploy(depth="full", languagetool=f"http://127.0.0.1:{port}")

    def post_and_count_readings():
        scored = worker.metric("events_total", outcome="scored")
        rig.send([{**POST, "text": f"{POST['text']} That was day {scored}."}])
        wait_for(lambda: worker.metric("events_total", outcome="scored") > scored)
        return worker.metric("readings_total", annotator="languagetool")

    with socket.create_server(("127.0.0.1", port)):  # accepts connections and never answers
        impatient = "from streamstylo.text.grammar import STREAM; vars(STREAM).update(first_use=4, last_retry=2)"
        worker = rig.start(impatient).wait_ready()
        assert post_and_count_readings() == 0
        wait_for(lambda: worker.metric("annotator_up", annotator="languagetool") == 0)
    http_server(lambda path, _, body: (200, json.load(urlopen(languagetool_url + path, body or None))), port)
    wait_for(post_and_count_readings)
    wait_for(lambda: worker.metric("annotator_up", annotator="languagetool") == 1)


def test_a_port_in_use_is_named(deploy):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = deploy().command("run", "--port", port := taken.getsockname()[1])
    assert done.returncode == 2
    assert f"127.0.0.1:{port}: Address already in use" in done.stderr
