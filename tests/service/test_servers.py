import socket
import subprocess
import sys

import pytest

from streamstylo.errors import UserError
from streamstylo.servers import downloads, kafka_server
from streamstylo.service.connection import connect
from streamstylo.settings import Settings


@pytest.mark.servers
def test_the_command_runs_kafka_until_it_is_stopped():
    command = [sys.executable, "-m", "streamstylo", "servers", "--no-languagetool", "--kafka-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as servers:
        try:
            address = servers.stdout.readline().strip().removeprefix("export STREAMSTYLO_BROKER=")
            with connect(Settings(broker=address)) as admin:
                assert admin.list_topics() == []
        finally:
            servers.terminate()
    assert servers.returncode == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address.split(":"))


def test_a_port_in_use_is_named():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(UserError, match="Address already in use"),
        kafka_server(taken.getsockname()[1]),
    ):
        pass


def test_a_fetch_that_broke_off_is_done_again_and_a_whole_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMSTYLO_CACHE", str(tmp_path))
    calls = []

    def fetch(folder):
        calls.append(list(folder.iterdir()))
        (folder / "half.jar").touch()
        if len(calls) == 1:
            raise UserError("broke off")

    with pytest.raises(UserError):
        downloads._fetched_once("server", fetch)
    assert downloads._fetched_once("server", fetch) == downloads._fetched_once("server", fetch)
    assert calls == [[], []]
