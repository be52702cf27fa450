"""A real Prometheus scrapes a real worker and a review server under traffic."""

import json
import math
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
import yaml

from benchmarks.review_rig import ReviewProcess
from benchmarks.worker_rig import wait_for
from streamstylo.servers.jvm import free_port
from tests.samples import RECORDS

pytestmark = pytest.mark.servers

CONFIG = Path(__file__).parents[2] / "prometheus" / "prometheus.yml"
VARIABLES = {"$job": "streamstylo.*", "$instance": ".+", "$__rate_interval": "1m", "$__range": "1h"}


@pytest.fixture
def deployment(deploy):
    deployment = deploy()
    deployment.start().wait_ready()
    return deployment


@pytest.fixture
def review(deployment, tmp_path):
    with ReviewProcess(["--kafka"], deployment.environment(review_folder=tmp_path / "review")) as server:
        yield server


@pytest.fixture
def ask(deployment, review, tmp_path):
    """Calls the API of a Prometheus with the shipped rules, which scrapes both servers every second."""
    config = yaml.safe_load(CONFIG.read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(CONFIG.with_name(name)) for name in config["rule_files"]]
    job, review_job = config["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [{"targets": [deployment.workers[0].url.removeprefix("http://")]}]
    review_job["static_configs"] = [{"targets": [review.url.removeprefix("http://")]}]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"

    def call(path, **parameters):
        url = f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.urlopen(url, timeout=60) as answer:
            return json.load(answer)["data"]

    def started():
        with suppress(OSError):
            return call("query", query="up")["result"]

    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=series", f"--web.listen-address={address}"]
    with subprocess.Popen(["prometheus", *options, "--log.level=warn"], cwd=tmp_path) as process:
        try:
            wait_for(started)
            yield call
        finally:
            process.kill()


def send_traffic(deployment, turn):
    """The demo's sample under new names, then labels that confirm and deny."""
    posts = [post | {key: f"{post[key]}-{turn}" for key in ("id", "account")} for post in RECORDS]
    deployment.send(posts)
    deployment.send(
        {"type": "feedback", "post_id": post["id"], "account": post["account"], "detector": "spam", "label": label}
        for post in posts
        for start, label in (("prize_desk", True), ("nuala", False))
        if post["account"].startswith(start)
    )
    deployment.producer.send(deployment.names["posts"], b"not an event")


def test_every_panel_has_data_and_every_rule_runs(deployment, ask, panels):
    def has_data(query):
        for variable, value in VARIABLES.items():
            query = query.replace(variable, value)
        return any(math.isfinite(float(series["value"][1])) for series in ask("query", query=query)["result"])

    empty = [(panel["title"], target["expr"]) for panel in panels for target in panel["targets"]]
    turns = count()
    while empty and (turn := next(turns)) < 20:
        send_traffic(deployment, turn)
        deployment.drain()
        time.sleep(1)
        empty = [(title, query) for title, query in empty if not has_data(query)]
    assert empty == []

    rules = [rule for group in ask("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    assert not has_data('ALERTS{alertname=~"StreamstyloWorker.*"}')
    served = deployment.workers[0].get("/metrics")[1]
    assert subprocess.run(["promtool", "check", "metrics"], input=served, text=True).returncode == 0
    assert not any(post["account"] in served for post in RECORDS if len(post["account"]) > 3)
