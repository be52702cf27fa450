"""Starts Python programs as forks of one process that has loaded the libraries, which saves each 2 to 3 CPU seconds.

`serve ADDRESS` is that process. `call ADDRESS ARGUMENT...` stands in for the `streamstylo` command.
"""

import json
import os
import signal
import socket
import sys
from contextlib import closing, suppress
from select import select

LOADED_LATE = ("streamstylo.service.main", "streamstylo.service.clients", "river.linear_model", "river.drift", "spacy")
COMMAND = "from streamstylo.cli import main; main(prog_name='streamstylo')"


class Forked:
    """As much of `subprocess.Popen` as the tests use. The program is killed when this object's process ends."""

    def __init__(self, address, program, arguments=(), environment=os.environ, streams=(0, 1, 2)):
        self.returncode = None
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(address)
        socket.send_fds(self._socket, [b"."], streams)
        request = [program, list(arguments), dict(environment), os.getcwd()]  # noqa: PTH109
        self._socket.sendall(json.dumps(request).encode() + b"\n")
        self.pid = self._number()

    def poll(self, seconds=0):
        if self.returncode is None and select([self._socket], [], [], seconds)[0]:
            self.returncode = self._number()
            self._socket.close()
        return self.returncode

    def wait(self, seconds=None):
        if self.poll(seconds) is None:
            raise TimeoutError(f"Process {self.pid} still runs after {seconds} s")
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def _number(self):
        return int.from_bytes(self._socket.recv(4, socket.MSG_WAITALL), signed=True)


def call(address, *arguments):
    process = Forked(address, COMMAND, arguments)
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda number, _: process.send_signal(number))
    status = process.wait()
    sys.exit(status if status >= 0 else 128 - status)


def serve(address):
    """Until standard input ends."""
    _load()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.create_server(address, family=socket.AF_UNIX)
    print("ready", flush=True)
    while sys.stdin not in select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if not os.fork():
                listener.close()
                _run(*_fork_and_watch(client))
                return


def _load():
    import gc
    import inspect
    from importlib import import_module

    from streamstylo.cli import COMMANDS
    from streamstylo.engine.engine import Engine
    from streamstylo.events import Post
    from streamstylo.settings import Settings
    from tests.samples import TIMELINES

    for name in (*(f"streamstylo.cli.{name}" for name in COMMANDS.values()), *LOADED_LATE):
        import_module(name)
    with closing(Engine(Settings(depth="fast"))) as engine:  # which loads the compiled kernels
        engine.process([Post(account, text) for account, texts in TIMELINES.items() for text in texts])
    inspect.stack()  # which indexes every module's file, as Faust would in each worker
    gc.freeze()


def _fork_and_watch(client):
    """Returns only in the program's process. Its parent stays to tell the client how it ended."""
    from threading import Thread

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(client, 1, 3)[1]
    with client.makefile("rb") as lines:
        request = json.loads(lines.readline())
    if not (pid := os.fork()):
        client.close()
        return streams, *request

    def kill_if_client_leaves():
        client.recv(1)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    try:
        for stream in streams:
            os.close(stream)
        client.sendall(pid.to_bytes(4))
        Thread(target=kill_if_client_leaves).start()
        client.sendall(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]).to_bytes(4, signed=True))
    finally:
        os._exit(0)


def _run(streams, program, arguments, environment, folder):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:], sys.path[:0] = arguments, environment.get("PYTHONPATH", "").split(os.pathsep)
    exec(compile(program, "<program>", "exec"), {"__name__": "__main__"})


if __name__ == "__main__":
    {"serve": serve, "call": call}[sys.argv[1]](*sys.argv[2:])
