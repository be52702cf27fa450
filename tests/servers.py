"""Fixtures that run real servers. STREAMSTYLO_BROKER and STREAMSTYLO_LANGUAGETOOL name others to use.

Each server starts when a test first asks for it. Under `pytest -n`, the main process runs them for all the others.
"""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from socketserver import ThreadingMixIn
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from xmlrpc.client import ServerProxy
from xmlrpc.server import SimpleXMLRPCServer

import pytest

from streamstylo.servers import kafka_server, languagetool_server

ROOT = Path(__file__).parents[1]


@contextmanager
def launcher_server():
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tests.launcher", "serve", address := f"{folder}/launcher"]
        with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline() == b"ready\n"
            yield address


STARTERS = {"broker": kafka_server, "languagetool": languagetool_server, "launcher": launcher_server}
# Read at import, before any test clears the environment.
ADDRESSES = {name: os.environ.get(f"STREAMSTYLO_{name.upper()}") for name in ("broker", "languagetool")}


class Servers(ThreadingMixIn, SimpleXMLRPCServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), logRequests=False)
        self.register_function(self.address_of)
        self._running, self._locks = ExitStack(), {name: Lock() for name in STARTERS}
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def address_of(self, name):
        with self._locks[name]:
            ADDRESSES[name] = ADDRESSES.get(name) or self._running.enter_context(STARTERS[name]())
        return ADDRESSES[name]

    def close(self):
        self.shutdown()
        self.server_close()
        self._running.close()


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        servers = Servers()
        config.add_cleanup(servers.close)
        os.environ["TEST_SERVERS"] = "http://{}:{}".format(*servers.server_address)


def address_of(name):
    with ServerProxy(os.environ["TEST_SERVERS"]) as servers:
        return servers.address_of(name)


@pytest.fixture(scope="session")
def broker():
    return address_of("broker")


@pytest.fixture(scope="session")
def languagetool_url():
    return address_of("languagetool")


@pytest.fixture(scope="session")
def launcher():
    return address_of("launcher")


@pytest.fixture
def deploy(request, tmp_path, launcher):
    """`deploy(**settings)` gives a `Deployment`: topics of its own, on which `.start()` runs a real worker."""
    from tests.forked_rig import ForkedDeployment  # most test runs need not load the Kafka clients

    with ExitStack() as stack:

        def deployment(broker=None, **settings):
            rig = ForkedDeployment(launcher, broker or request.getfixturevalue("broker"), tmp_path, **settings)
            return stack.enter_context(rig)

        yield deployment
