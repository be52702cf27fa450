import fcntl
import os
import pty
import socket
import struct
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from tests import commands

COMMAND = [sys.executable, "-m", "streamstylo"]


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return commands.call


@pytest.fixture
def spawn(tmp_path):
    """Starts a command as a process of its own, with pipes unless told otherwise."""
    processes = []

    def start(*arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen([*COMMAND, *map(str, arguments)], cwd=tmp_path, **pipes | options))
        return processes[-1]

    yield start
    for process in processes:
        with suppress(BrokenPipeError), process:
            process.kill()


@pytest.fixture
def on_a_terminal(spawn):
    """Runs a command on a pseudo-terminal of 100 columns, and gives all that it drew."""

    def run(*arguments):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 100, 0, 0))
        spawn(*arguments, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"})
        os.close(theirs)
        drawn = b""
        with suppress(OSError):  # how Linux says that the other end is closed
            while chunk := os.read(ours, 65536):
                drawn += chunk
        os.close(ours)
        return drawn.decode()

    return run


@pytest.fixture
def dead_port():
    """A local port that this test holds and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
