import re
import runpy
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.reviewing import serving

ROOT = Path(__file__).parents[2]
RULES = [
    rule for group in yaml.safe_load((ROOT / "prometheus/rules.yml").read_text())["groups"] for rule in group["rules"]
]


# The SDK prefers its second schema; the classic one is what every Grafana release can import.
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
def test_the_committed_dashboards_are_the_generated_ones():
    generated = runpy.run_path(str(ROOT / "grafana/generate.py"))["files"]()
    assert {path.name: path.read_text() for path in (ROOT / "grafana/dashboards").iterdir()} == generated


def test_every_panel_has_a_unit_a_description_and_a_query(panels):
    assert len(panels) > 20
    for panel in panels:
        assert panel["fieldConfig"]["defaults"]["unit"] and panel["description"] and panel["targets"], panel["title"]


@pytest.mark.servers
@pytest.mark.parametrize("arguments", ["check config prometheus.yml", "test rules rules.test.yml"])
def test_promtool_passes(arguments):
    done = subprocess.run(["promtool", *arguments.split()], cwd=ROOT / "prometheus", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("rule", [rule for rule in RULES if "alert" in rule], ids=lambda rule: rule["alert"])
def test_every_alert_is_tested_and_documented_and_says_what_to_do(rule):
    assert rule["alert"] in (ROOT / "prometheus/rules.test.yml").read_text()
    assert rule["alert"] in (ROOT / "docs/monitoring.md").read_text()
    assert rule["annotations"]["action"]
    assert (ROOT / f"grafana/dashboards/{rule['annotations']['dashboard'].removeprefix('/d/')}.json").exists()


def test_the_rules_and_the_docs_name_the_metrics_that_are_served(tmp_path):
    with serving(tmp_path) as client:
        served = set(re.findall(r"# TYPE streamstylo_(\w+)", client.get("/metrics").text))
    queried = {name for rule in RULES for name in re.findall(r"(?<!:)\bstreamstylo_(\w+)", rule["expr"])}
    assert queried and queried <= served
    assert served <= set(re.findall(r"`(\w+)`", (ROOT / "docs/monitoring.md").read_text()))
