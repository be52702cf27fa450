"""One Apache Kafka node in KRaft mode."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from streamstylo.errors import UserError
from streamstylo.servers import jvm
from streamstylo.servers.downloads import classpath

VERSION = "4.1.0"
ARTIFACTS = (f"org.apache.kafka:kafka_2.13:{VERSION}", "org.slf4j:slf4j-simple:1.7.36")
CLUSTER_ID = "streamstylo-local-node"
# The quick compiler alone halves the CPU that a short-lived broker takes.
JVM_OPTIONS = ("-Xmx512m", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")


class KafkaServer:
    """A broker that keeps its data in `folder`, so it can be stopped and started again.

    `properties` add to or replace the broker's settings, and `format_options` go to Kafka's storage tool.
    """

    def __init__(
        self,
        folder: Path,
        port: int = 0,
        properties: Mapping[str, object] | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        self.folder = folder.resolve()
        self.port = jvm.free_port(port)
        self.address = f"{jvm.HOST}:{self.port}"
        controller = f"{jvm.HOST}:{jvm.free_port()}"
        self.properties: dict[str, object] = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "advertised.listeners": f"PLAINTEXT://{self.address}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": (self.folder / "data").as_posix(),
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            **(properties or {}),
        }
        self._format_options = format_options

    def start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / "server.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in self.properties.items()))
        java = jvm.command(classpath(f"kafka-{VERSION}", ARTIFACTS), JVM_OPTIONS)
        if not (self.folder / "data" / "meta.properties").exists():
            tool = [*java, "kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", str(file)]
            done = subprocess.run([*tool, *self._format_options], capture_output=True, text=True)
            if done.returncode:
                raise UserError(f"Kafka could not format {self.folder}:\n{done.stdout}{done.stderr}")
        self.process = jvm.start("Kafka", [*java, "kafka.Kafka", str(file)], self.port, self.folder / "kafka.log")

    def stop(self) -> None:
        jvm.stop(self.process)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


@contextmanager
def kafka_server(port: int = 0, folder: Path | None = None) -> Iterator[str]:
    """Run Kafka and give its address. Without a `folder`, its data is deleted at the end."""
    with (
        TemporaryDirectory(prefix="streamstylo-kafka-") as scratch,
        KafkaServer(folder or Path(scratch), port) as kafka,
    ):
        yield kafka.address
