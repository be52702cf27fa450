"""What can be checked of the compose file, the Dockerfile and the Kubernetes example without running them."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import kubernetes_validate
import pytest
import yaml

from streamstylo.cli import main
from streamstylo.servers import kafka, languagetool
from streamstylo.settings import load_settings

pytestmark = pytest.mark.servers

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")


def instructions(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)


def read_yaml(path):
    return yaml.safe_load((ROOT / path).read_text())


@pytest.fixture(scope="module")
def services():
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    command = [*compose, "--profile", "demo", "config", "--format", "json"]
    return json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)["services"]


@pytest.fixture(scope="module")
def worker_settings(services):
    """Loading refuses any variable that is not a setting."""
    built_in = dict(pair.split("=") for line in instructions("ENV") for pair in line.split())
    return load_settings(environ=built_in | services["worker"]["environment"])


def test_images_are_pinned_to_the_versions_that_the_tests_run(services):
    images = [service["image"] for service in services.values() if "build" not in service]
    assert all(re.search(r":v?\d+\.\d+", image) for image in images + instructions("FROM"))
    assert services["kafka"]["image"].endswith(f":{kafka.VERSION}")
    assert services["languagetool"]["image"].endswith(f":{languagetool.VERSION}")


def test_ports_are_open_to_this_machine_only(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}


def test_every_mounted_and_copied_file_exists(services):
    mounted = [v["source"] for service in services.values() for v in service.get("volumes", []) if v["type"] == "bind"]
    copied = [name for line in instructions("COPY") if "--from" not in line for name in line.split()[:-1]]
    assert mounted and copied
    assert all((ROOT / name).exists() for name in mounted + copied)
    assert {f"!{name}" for name in copied} <= set((ROOT / ".dockerignore").read_text().splitlines())


def test_every_command_and_option_exists(services):
    calls = [services[name]["command"] for name in ("topics", "worker", "review")]
    calls += map(shlex.split, re.findall(r"streamstylo ([^|]*)", services["demo"]["command"][0]))
    assert len(calls) == 5
    for words in calls:
        command = main
        while hasattr(command, "get_command"):
            command, words = command.get_command(None, words[0]), words[1:]
        assert command.make_context("streamstylo", words)


def test_workers_reach_kafka_and_languagetool(services, worker_settings):
    assert f"INTERNAL://{worker_settings.broker}" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert urlsplit(worker_settings.languagetool).hostname in services


def test_workers_scale_and_prometheus_reaches_each(services, worker_settings):
    worker = services["worker"]
    job, _ = read_yaml("prometheus/prometheus.yml")["scrape_configs"]
    [discovery] = job["dns_sd_configs"]
    assert (discovery["names"], discovery["port"]) == (["worker"], worker_settings.port)
    assert worker_settings.bind == "0.0.0.0"
    assert f":{worker_settings.port}/healthz" in instructions("HEALTHCHECK")[0]
    assert not {"ports", "container_name"} & set(worker)
    assert [volume["target"] for volume in worker["volumes"]] == [worker_settings.kafka.state_folder]


def test_the_review_page_is_published_and_scraped_and_keeps_its_token(services):
    service = services["review"]
    review = load_settings(environ=service["environment"]).review
    assert (review.bind, [port["target"] for port in service["ports"]]) == ("0.0.0.0", [review.port])
    assert f":{review.port}/healthz" in service["healthcheck"]["test"][-1]
    assert f"{review.hosts[0]}:{review.port}" in (ROOT / "prometheus/prometheus.yml").read_text()
    assert Path(review.folder).is_relative_to(service["volumes"][0]["target"])


def test_our_containers_are_read_only_but_for_their_state(services, worker_settings):
    assert all(service["read_only"] and service["tmpfs"] for service in services.values() if "build" in service)
    assert f"NUMBA_CACHE_DIR={worker_settings.kafka.state_folder}/" in instructions("ENV")[0]


def test_the_kubernetes_example_is_valid_and_fits_the_image(worker_settings):
    deployment = read_yaml("kubernetes/workers.yaml")
    kubernetes_validate.validate(deployment, "1.34", strict=True)
    pod = deployment["spec"]["template"]["spec"]
    [worker] = pod["containers"]
    [port] = worker["ports"]
    assert load_settings(environ={entry["name"]: entry["value"] for entry in worker["env"]}).broker == "kafka:9092"
    assert port["containerPort"] == worker_settings.port
    probes = [worker[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")]
    assert probes == [{"path": path, "port": port["name"]} for path in ("/healthz", "/healthz", "/readyz")]
    assert worker_settings.kafka.state_folder in {mount["mountPath"] for mount in worker["volumeMounts"]}
    assert instructions("USER")[-1].endswith(f":{pod['securityContext']['fsGroup']}")


def test_grafana_finds_prometheus_and_the_dashboards(services):
    mounts = {volume["target"]: Path(volume["source"]) for volume in services["grafana"]["volumes"]}
    [provider] = read_yaml("grafana/provisioning/dashboards/streamstylo.yml")["providers"]
    [source] = read_yaml("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    home = Path(services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home.parent.as_posix() == provider["options"]["path"]
    assert (mounts[provider["options"]["path"]] / home.name).exists()
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    assert source["jsonData"]["timeInterval"] == read_yaml("prometheus/prometheus.yml")["global"]["scrape_interval"]


def test_there_is_no_admin_and_no_root(services):
    environment = services["grafana"]["environment"]
    assert environment["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert environment["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"
    assert int(instructions("USER")[-1].split(":")[0]) > 0
