"""The review server in front of a real worker."""

import json
import shutil
import signal

import pytest

from benchmarks.review_rig import ReviewProcess
from benchmarks.worker_rig import wait_for
from tests.reviewing import OTHER_ADVERT, cases, decide_a_wave_and_an_account, post, spam_verdict, wave
from tests.samples import ADVERT

pytestmark = pytest.mark.servers


def test_moderators_decide_on_kafka_and_nothing_is_lost(deploy, page, tmp_path):
    (config := tmp_path / "settings.toml").write_text("")
    # One partition, or the wave's posts would be read in no fixed order.
    deployment = deploy(topics_partitions=1, review_folder=tmp_path / "review", config=config)
    worker = deployment.start().wait_ready()
    with ReviewProcess(["--kafka"], deployment.environment()) as server:
        client = server.client
        assert set(client.post("/v1/events", json=[*wave(), post("lone", OTHER_ADVERT)]).json()["statuses"]) == {
            "queued"
        }
        wait_for(lambda: len(cases(client)) == 2)
        decide_a_wave_and_an_account(page, client, server.token, wait_for)
        record = client.get("/v1/accounts/bot2").json()
        assert (record["posts"][0]["text"], len(record["alerts"]), record["labels"][0]["label"]) == (ADVERT, 1, True)
        assert json.loads(deployment.command("account", "bot2").stdout) == record

        # History raises nothing, and a shadow alert becomes a case but reaches no subscriber.
        history = "\n".join(json.dumps(post("old", ADVERT, n)) for n in range(2))
        assert deployment.command("send", "--history", "-", stdin=history).returncode == 0
        config.write_text('[detectors.spam]\nmode = "shadow"')
        wait_for(lambda: "Reloaded" in worker.log)
        deployment.send([post("shy", ADVERT, at=90_000), {"type": "erase", "account": "bot0"}])
        wait_for(lambda: [case["shadow"] for case in cases(client)] == [False, True])
        assert {alert["account"] for alert in deployment.alerts()} == {"lone", *(f"bot{n}" for n in range(5))}
        assert client.get("/v1/accounts/old").json()["posts_seen"] == 2

        with deployment.frozen():
            taken = client.post(f"/v1/cases/{cases(client)[0]['id']}/decision", json={"label": False}).json()
            assert (taken["queued"], taken["case"]["status"]) == (1, "decided")
            before = cases(client, "all")
            server.process.send_signal(signal.SIGKILL)

    shutil.rmtree(tmp_path / "review")
    with ReviewProcess(["--kafka"], deployment.environment()) as server:
        wait_for(lambda: cases(server.client, "all") == before)
        wait_for(lambda: spam_verdict(server.client, OTHER_ADVERT) == "pass")
        assert "bot0" not in json.dumps(before)
