"""Follows one page's examples in order, in a folder and on topics of its own."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import tomllib
from contextlib import suppress

import jsonschema

from benchmarks.worker_rig import wait_for
from streamstylo.cli import main
from streamstylo.servers.jvm import free_port
from streamstylo.settings import load_settings
from streamstylo.sources.decoder import Decoder
from tests.docs.files import MAKERS
from tests.docs.pages import ROOT
from tests.launcher import Forked

ASSIGNMENT = r"""\w+=(?:\$\([^)]*\)|"[^"]*"|'[^']*'|\S*)"""
ONLY_ASSIGNS = re.compile(rf"(export )?({ASSIGNMENT} *)+(#.*)?")
# Any other command installs something, or needs Docker, a cluster or the corpora. It is only checked.
RUNNABLE = re.compile(rf"({ASSIGNMENT} )*(streamstylo|echo|printf|cat|cp|mkdir|head|curl.* http://127\.0\.0\.1:)")
KEEPS_RUNNING = re.compile(r"streamstylo (run|serve|alerts(?!.*--no-follow))\b")
REVIEW_PORT = "6070"


class Reader:
    def __init__(self, folder, rig, launcher, languagetool):
        self._folder, self._rig, self._launcher, self._languagetool = folder / "page", rig, launcher, languagetool
        self._output, self._port = folder / "output", free_port()
        self._assignments, self._shells = [], []
        self._folder.mkdir()
        self._output.touch()
        (command := folder / "bin" / "streamstylo").parent.mkdir()
        port = f'[ "$1" = serve ] && set -- "$@" --port {self._port}'
        command.write_text(f'#!/bin/sh\n{port}\nexec {shlex.join(rig.program)} "$@"\n')
        command.chmod(0o755)
        self._environment = rig.environment(depth="") | {"PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}"}
        self._environment["PYTHONPATH"] += f"{os.pathsep}{self._folder}"

    def close(self):
        for shell in self._shells:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()

    def follow(self, block):
        for command in block.noted("first"):
            self._sh(command)
        start = len(self._printed())
        if names := block.noted("file"):
            (self._folder / names[0]).write_text(block.code)
        elif block.noted("not run"):
            for line in _commands(block.code) if block.language == "sh" else ():
                _check(line)
        else:
            kinds = {"sh": self._sh, "python": self._python, "toml": self._toml, "json": _json}
            if block.language:
                kinds[block.language](block.code)
        for text in block.noted("prints"):
            self._wait(lambda text=text: text in self._printed()[start:], f"Nothing printed {text}")
        for text in block.noted("never prints"):
            assert text not in self._printed()[start:]

    def _sh(self, code):
        for line in _commands(code):
            if ONLY_ASSIGNS.fullmatch(line):
                self._assignments.append(line)
                load_settings(environ=dict(re.findall(r"\b(STREAMSTYLO_(?!TOKEN)\w+)=(\S*)", line)))
            elif not RUNNABLE.match(line) or re.search(r"\bCORPORA\b|streamstylo servers", line):
                _check(line)
            else:
                self._run(line.removesuffix("&"))

    def _run(self, line):
        for word in re.findall(r"(?<!> )(?<![\w.-])[\w.-]+", line):
            make = next((make for pattern, make in MAKERS.items() if re.fullmatch(pattern, word)), None)
            if make and not (self._folder / word).exists():
                make(self._folder / word)
        start, script = len(self._printed()), self._localised("\n".join([*self._assignments, line]))
        with self._output.open("ab") as output:
            options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "process_group": 0}
            bash = ["bash", "-eo", "pipefail", "-c", script]
            self._shells.append(shell := subprocess.Popen(bash, cwd=self._folder, env=self._environment, **options))
        if not (server := KEEPS_RUNNING.search(line)):
            assert shell.wait(300) == 0, f"{line}\n{self._printed()[start:]}"
            return
        if ready := {"run": lambda: "Ready with" in self._printed()[start:], "serve": self._serves}.get(server[1]):
            self._wait(lambda: shell.poll() is not None or ready(), f"{line} did not start")
        assert shell.poll() is None, f"{line}\n{self._printed()[start:]}"

    def _python(self, code):
        """A comment after `print` gives the lines printed, with commas between. A loop on Kafka is left running."""
        start = len(self._printed())
        program = f"import os; os.chdir({str(self._folder)!r})\n{self._localised(code)}"
        with self._output.open("ab") as output, open(os.devnull) as nothing:  # noqa: PTH123
            streams = [nothing.fileno(), output.fileno(), output.fileno()]
            self._program = Forked(self._launcher, program, (), self._environment, streams)
        if "KafkaConsumer" not in code:
            assert self._program.wait(300) == 0, self._printed()[start:]
            if promised := re.findall(r"print\(.*\)  # (.*)", code):
                assert ", ".join(self._printed()[start:].splitlines()) == ", ".join(promised)

    def _toml(self, code):
        (file := self._folder / "settings.toml").write_text(code)
        Decoder(load_settings(file, {}))

    def _localised(self, code):
        """With this test's servers and topics in place of the default ones."""
        code = code.replace("127.0.0.1:9092", self._rig.settings.broker)
        code = code.replace(f"127.0.0.1:{REVIEW_PORT}", f"127.0.0.1:{self._port}")
        code = re.sub(r"http://127\.0\.0\.1:8081", lambda _: self._languagetool(), code)
        return re.sub(r'"streamstylo\.(posts|feedback|alerts)"', lambda topic: f'"{self._rig.names[topic[1]]}"', code)

    def _serves(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
            return True
        return False

    def _printed(self):
        return self._output.read_text(errors="replace")

    def _wait(self, condition, failure):
        try:
            wait_for(condition)
        except TimeoutError:
            raise AssertionError(f"{failure}:\n{self._printed()[-3000:]}") from None


def _commands(code):
    lines = (line.strip() for line in re.sub(r"\\\n\s*", "", code).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _check(line):
    """The project's commands, options, scripts and extras that the line names exist."""
    for script in re.findall(r"(?<![\w/])(?:scripts|benchmarks|kubernetes|tests|\.ci)/[\w./-]+", line):
        assert (ROOT / script).exists(), line
    for module in re.findall(r"-m ((?:benchmarks|streamstylo)\.[\w.]+)", line):
        assert (ROOT / f"{module.replace('.', '/')}.py").exists(), line
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {name for names in re.findall(r"\.\[([\w,]+)\]", line) for name in names.split(",")} <= extras.keys(), line
    for call in re.findall(r"(?:^|(?<!-t) )streamstylo ([a-z][^|>#]*)", line):
        command, words = main, call.split()
        while hasattr(command, "get_command"):
            command = command.get_command(None, words.pop(0))
            assert command, line
        known = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known, line


def _json(code):
    """One document, or one a line. Events fit their schema."""
    events = jsonschema.Draft202012Validator(json.loads((ROOT / "topics" / "event.schema.json").read_text()))
    lines = code.splitlines()
    for document in map(json.loads, lines if all(line.startswith("{") for line in lines) else [code]):
        if isinstance(document, dict) and "account" in document and not {"score", "detectors"} & document.keys():
            events.validate(document)
