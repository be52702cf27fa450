import os

import pytest

from tests.records import parse_lines


@pytest.fixture
def doctor(call, dead_port):
    """Gives the exit status, and each check's status and detail. The broker is dead unless one is given."""

    def run(environment):
        cleared = {name: None for name in os.environ if name.startswith("STREAMSTYLO_") and "CACHE" not in name}
        dead = {"STREAMSTYLO_BROKER": f"127.0.0.1:{dead_port}", "STREAMSTYLO_KAFKA_CONNECT_TIMEOUT_SECONDS": "0.5"}
        done = call("doctor", env=cleared | dead | environment)
        checks = reversed(parse_lines(done.stdout))
        return done.exit_code, {check["check"]: (check["status"], check["detail"]) for check in checks}

    return run


def test_a_misspelt_setting_is_the_only_thing_reported(doctor):
    status, checks = doctor({"STREAMSTYLO_BROKR": "x"})
    assert (status, list(checks)) == (2, ["settings"])
    assert "Did you mean STREAMSTYLO_BROKER?" in checks["settings"][1]


def test_each_broken_part_is_named_in_one_run(doctor, dead_port, tmp_path):
    status, checks = doctor(
        {
            "STREAMSTYLO_MODEL": "no-bundle",
            "STREAMSTYLO_LANGUAGETOOL": f"http://ann:hunter2@127.0.0.1:{dead_port}",
            "STREAMSTYLO_CACHE": str(tmp_path),
        }
    )
    assert status == 2
    assert [name for name, (found, _) in checks.items() if found == "fault"] == ["broker", "languagetool", "models"]
    assert "no-bundle" in checks["models"][1]
    assert "cannot be reached" in checks["languagetool"][1]
    assert str(dead_port) in checks["broker"][1]
    assert "hunter2" not in str(checks)


@pytest.mark.servers
def test_following_its_advice_leaves_no_fault(doctor, deploy, languagetool_url):
    deployment = deploy(depth="auto", languagetool=languagetool_url)
    status, checks = doctor(deployment.environment())
    assert (status, checks["broker"][0], checks["topics"][0]) == (2, "ok", "fault")
    assert "streamstylo topics apply" in checks["topics"][1]

    deployment.create_topics()
    status, checks = doctor(deployment.environment())
    assert (status, checks["topics"][0], checks["languagetool"][0], checks["models"][0]) == (0, "ok", "ok", "ok")
