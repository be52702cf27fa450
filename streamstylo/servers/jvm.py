"""Starts and stops a Java program that listens on a local port."""

import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from streamstylo.errors import UserError, socket_cause
from streamstylo.servers.downloads import java

HOST = "127.0.0.1"
START_SECONDS = 300  # generous, for a busy machine; a program that exits is noticed at once
STOP_SECONDS = 30  # for a clean shutdown, before it is killed


def free_port(port: int = 0) -> int:
    """`port` if nothing listens on it; for 0, any such port."""
    try:
        with socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        raise UserError(f"Cannot listen on {HOST}:{port}: {socket_cause(error)}.") from None


def command(classpath: str, arguments: Sequence[str]) -> list[str]:
    return [str(java()), "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true", "-cp", classpath, *arguments]


def start(name: str, command: Sequence[str], port: int, log: Path) -> subprocess.Popen[bytes]:
    """Return once the program accepts connections on `port`."""
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=log.parent)
    deadline = time.monotonic() + START_SECONDS
    try:
        while not _listens(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"{name} did not start. The end of its log:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)
    except BaseException:
        stop(process)
        raise
    return process


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
