import pytest

from streamstylo.demo import SAMPLE
from streamstylo.results import DETECTORS
from tests.records import parse_lines
from tests.samples import PLANTED


def alerted(output):
    return {(alert["account"], alert["detector"]) for alert in parse_lines(output)}


@pytest.mark.servers
def test_the_demo_finds_what_was_planted_and_nothing_else_whatever_the_settings(call, tmp_path):
    done = call("demo", "--report", "report.html", env={"STREAMSTYLO_DETECTORS_SPAM_MODE": "off"})
    assert done.exit_code == 0
    assert "invented" in done.stderr
    assert set(PLANTED.values()) == set(DETECTORS)
    assert alerted(done.stdout) >= set(PLANTED.items())
    assert {account for account, _ in alerted(done.stdout)} == set(PLANTED)
    assert "rory_b" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_demo_works_where_nothing_can_be_fetched(call, tmp_path):
    (tmp_path / "cache").write_text("A file, so that every fetch fails before it starts.")
    done = call("demo", env={"STREAMSTYLO_CACHE": str(tmp_path / "cache")})
    assert done.exit_code == 0
    assert alerted(done.stdout) >= set(PLANTED.items())


def test_the_sample_can_be_printed(call):
    assert call("demo", "--sample").stdout_bytes == SAMPLE.read_bytes()
