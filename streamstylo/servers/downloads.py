"""Fetches jars, and Java and Maven where they are missing, into the cache."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from filelock import FileLock

from streamstylo import conda_forge
from streamstylo.cache import cache_folder
from streamstylo.errors import UserError

log = logging.getLogger(__name__)

MIN_JAVA = 17  # Kafka 4 and LanguageTool 6.8 need it
TOOLCHAIN = (f"openjdk>={MIN_JAVA},<22", "maven")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


@cache
def java() -> Path:
    """The `java` on the PATH if it is new enough, or else a fetched one."""
    if found := shutil.which("java"):
        printed = subprocess.run([found, "-version"], capture_output=True, text=True).stderr
        version = re.search(r'version "(\d+)', printed)
        if version and int(version[1]) >= MIN_JAVA:
            return Path(found).resolve()
    return (_toolchain() / "bin" / "java").resolve()


def classpath(name: str, artifacts: Sequence[str]) -> str:
    """A class path of Maven `artifacts` (group:artifact:version) and all that they need."""
    return str(_fetched_once(name, lambda folder: _copy_jars(artifacts, folder)) / "*")


def _fetched_once(name: str, fetch: Callable[[Path], None]) -> Path:
    folder = cache_folder() / "servers" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            log.warning("Fetching %s into %s; this happens once", name, folder)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fetch(folder)
            (folder / "complete").touch()
    return folder


def _toolchain() -> Path:
    try:
        return _fetched_once("java-and-maven", lambda folder: conda_forge.install(folder, *TOOLCHAIN))
    except conda_forge.FetchError as error:
        raise UserError(
            f"Cannot fetch Java and Maven from conda-forge: {error}. Install Java {MIN_JAVA}+ and Maven yourself."
        ) from None


def _copy_jars(artifacts: Sequence[str], folder: Path) -> None:
    dependencies = "".join(
        "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>".format(
            *artifact.split(":")
        )
        for artifact in artifacts
    )
    (folder / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>streamstylo</groupId><artifactId>server</artifactId>"
        f"<version>1</version><dependencies>{dependencies}</dependencies></project>"
    )
    maven = shutil.which("mvn") or _toolchain() / "bin" / "mvn"
    done = subprocess.run(
        [maven, "-B", "-q", COPY_JARS, "-DincludeScope=runtime", "-DoutputDirectory=."],
        cwd=folder,
        env={**os.environ, "JAVA_HOME": str(java().parents[1])},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        # A fetched Java has a trust store of its own, which knows nothing of a company's proxy.
        advice = "Set MAVEN_OPTS=-Djavax.net.ssl.trustStore=FILE to trust a proxy.\n" * ("PKIX" in done.stdout)
        raise UserError(f"Maven could not fetch {artifacts[0]}. {advice}{done.stdout[:2000]}")
