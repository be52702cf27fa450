"""Fetches packages from conda-forge, with no conda installed.

It works in a process of its own, as py-rattler's threads can crash Python while it exits.
"""

import asyncio
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


class FetchError(Exception):
    """Its message is the root cause, in one line."""


def install(folder: Path, *specs: str) -> None:
    """Make `folder` an environment with these packages and all that they need."""
    _in_child("install", folder, *specs)


def unpack(folder: Path, spec: str) -> None:
    """Put the files of one package that fits every platform into `folder`, without what it needs."""
    _in_child("unpack", folder, spec)


def _in_child(*arguments: str | Path) -> None:
    # -P, or this file's neighbours would hide the standard modules of the same names.
    command = [sys.executable, "-P", __file__, *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise FetchError(done.stderr.strip().rpartition("\n")[2].strip() or f"exit status {done.returncode}")


async def _install(scratch: Path, folder: Path, *specs: str) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway = Gateway(cache_dir=scratch / "index")
    records = await solve(["conda-forge"], specs, gateway, virtual_packages=VirtualPackage.detect())
    await install(records, folder, cache_dir=scratch / "packages", show_progress=False)


async def _unpack(scratch: Path, folder: Path, spec: str) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    client = Client.default_client(max_retries=1, timeout=300)
    gateway = Gateway(cache_dir=scratch / "index", client=client)
    found = await gateway.query(["conda-forge"], ["noarch"], [spec], recursive=False)
    records = [record for source in found for record in source]
    if not records:
        raise LookupError("the channel does not offer it")
    newest = max(records, key=lambda record: (record.version, record.build_number))
    await download_and_extract(client, newest.url, folder, newest.sha256)


def _main(action: str, folder: str, *specs: str) -> int:
    try:
        with TemporaryDirectory(dir=Path(folder).parent) as scratch:
            asyncio.run((_install if action == "install" else _unpack)(Path(scratch), Path(folder), *specs))
    except Exception as error:  # rattler's errors have no common base
        print(error, file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(_main(*sys.argv[1:]))
