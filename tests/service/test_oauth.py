"""OAUTHBEARER on real Kafka, with a token endpoint of the test's own."""

import json
import time
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import parse_qs

import pytest

from benchmarks.worker_rig import wait_for
from streamstylo.errors import UserError
from streamstylo.service.connection import connect
from streamstylo.settings import load_settings

pytestmark = pytest.mark.servers

SECRET = "correct-horse"


def token(seconds):
    parts = {"alg": "none"}, {"sub": "ann", "iat": time.time() - 60, "exp": time.time() + seconds}
    return "".join(urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


@pytest.fixture
def given_out():
    return []


@pytest.fixture
def login(own_kafka, http_server, given_out):
    def endpoint(path, headers, body):
        if headers["Authorization"] != "Basic " + b64encode(f"ann:{SECRET}".encode()).decode():
            return 401, {"error": "invalid_client"}
        assert parse_qs(body.decode()) == {"grant_type": ["client_credentials"], "scope": ["kafka"]}
        given_out.append(token(6))
        return 200, {"access_token": given_out[-1], "token_type": "Bearer", "expires_in": 6}

    return {
        **{key: own_kafka.with_password[key] for key in ("broker", "kafka_ca_file")},
        "oauth_token_url": http_server(endpoint),
        "oauth_client_id": "ann",
        "oauth_client_secret": SECRET,
        "oauth_scope": "kafka",
    }


def connected(values):
    return connect(load_settings(environ={f"STREAMSTYLO_{key.upper()}": str(value) for key, value in values.items()}))


def test_a_worker_and_the_commands_outlive_their_tokens(deploy, own_kafka, login, given_out):
    rig = deploy(own_kafka.address, topics_partitions=1)
    worker, began, sent = rig.start(**login).wait_ready(), time.monotonic(), 0
    while time.monotonic() < began + 8:
        rig.send([{"id": f"p{sent}", "account": "ann", "text": f"post number {sent}"}])
        sent += 1
        time.sleep(0.3)
    assert rig.command("label", "p0", "spam", "no", **login).returncode == 0
    rig.drain()
    assert rig.posts_counted() == {"ann": sent}
    assert wait_for(worker.is_ready) and len(given_out) > 2
    assert not any(secret in worker.log + repr(rig.settings) for secret in (SECRET, "Traceback", *given_out))


def test_a_token_can_come_from_a_file(login, tmp_path):
    (file := tmp_path / "token").write_text(token(60) + "\n")
    with connected({**login, "oauth_token_url": "", "oauth_token_file": file}) as admin:
        assert admin.describe_cluster()["brokers"]
    file.write_text(token(-30))
    expired = {**login, "oauth_token_url": "", "oauth_token_file": file, "kafka_connect_timeout_seconds": 3}
    with pytest.raises(UserError, match="refused the token"), connected(expired):
        pass


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"oauth_client_secret": "wrong"}, "token_url answered 401"),
        ({"oauth_client_secret": ""}, "OAUTHBEARER takes"),
        ({"oauth_token_file": "missing"}, "Cannot read oauth.token_file"),
    ],
)
def test_a_wrong_login_is_named(login, change, advice):
    with pytest.raises(UserError, match=advice), connected(login | change):
        pass
