"""A real `streamstylo serve`, for the benchmarks and the tests."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Self

import httpx


class ReviewProcess:
    """On a free port, and a folder that has no token yet."""

    def __init__(self, options: Sequence[object], environment: Mapping[str, str] = os.environ) -> None:
        command = [sys.executable, "-m", "streamstylo", "serve", "--port", "0", *map(str, options)]
        self.process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)

    def __enter__(self) -> Self:
        log = ""
        for line in self.process.stderr:
            log += line
            if found := re.search(r"(http\S+)/#token=(\S+)", line):
                self.url, self.token = found.groups()
                headers = {"Authorization": f"Bearer {self.token}"}
                self.client = httpx.Client(base_url=self.url, headers=headers, timeout=180)
                return self
        raise RuntimeError(log)

    def __exit__(self, *_: object) -> None:
        self.client.close()
        with self.process:
            self.process.kill()
