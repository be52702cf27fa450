"""Real worker processes on topics of their own, for the benchmarks and the tests."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any, Self

import psutil
from kafka import KafkaProducer
from kafka.admin import ConfigResource
from kafka.errors import KafkaError
from prometheus_client.parser import text_string_to_metric_families

from streamstylo.engine.account import ACCOUNT, Account, account_key
from streamstylo.engine.accounts import History
from streamstylo.service import topics
from streamstylo.service.clients import read_topic
from streamstylo.service.connection import connect
from streamstylo.service.limits import MAX_MESSAGE_BYTES
from streamstylo.settings import load_settings
from streamstylo.store.memory import MemoryStore
from streamstylo.store.transaction import Transaction

PATIENCE_SECONDS = 180


def wait_for(condition: Callable[[], Any], seconds: float = PATIENCE_SECONDS) -> Any:
    """The first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {condition}")
        time.sleep(0.1)
    return result


class WorkerProcess:
    def __init__(self, process: subprocess.Popen[bytes], log_file: Path) -> None:
        self.process, self._log_file = process, log_file

    @property
    def log(self) -> str:
        return self._log_file.read_text()

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    @property
    def url(self) -> str:
        def announced() -> Any:
            assert self.running, self.log
            return re.search(r"(http://\S+)/metrics", self.log)

        return wait_for(announced)[1]

    def get(self, path: str) -> tuple[int, str]:
        try:
            with urllib.request.urlopen(self.url + path, timeout=60) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()

    def facts(self) -> dict[str, Any]:
        return json.loads(self.get("/readyz")[1])

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series of streamstylo_`name` that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (sample for family in families for sample in family.samples if sample.name == f"streamstylo_{name}")
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_ready(self, seconds: float = PATIENCE_SECONDS) -> Self:
        wait_for(lambda: self.get("/readyz")[0] == 200, seconds)
        return self

    def is_ready(self) -> bool:
        """Without waiting, and also of a worker that may end at any moment."""
        with suppress(OSError, AssertionError):
            return "/metrics" in self.log and self.get("/readyz")[0] == 200
        return False

    def is_frozen(self) -> bool:
        return psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED

    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def megabytes(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 1e6

    def stop(self, number: int = signal.SIGTERM) -> int:
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_SECONDS)


class Deployment:
    """A consumer group and topics under a new name. `settings` are STREAMSTYLO_* variables, in lower case."""

    program: Sequence[str] = (sys.executable, "-m", "streamstylo")

    def __init__(self, broker: str, folder: Path, **settings: object) -> None:
        self._folder, self._stack = folder, ExitStack()
        self.workers: list[WorkerProcess] = []
        name = f"rig-{uuid.uuid4().hex[:8]}"
        self._values = {
            **{f"topics_{role}": f"{name}.{role}" for role in ("posts", "feedback", "alerts", "dead_letters")},
            "broker": broker,
            "depth": "fast",
            "port": 0,
            "topics_partitions": 4,
            "kafka_group": name,
            "kafka_session_timeout_seconds": 6,
            "kafka_connect_timeout_seconds": 30,
            "kafka_state_folder": folder / "state",
            **settings,
        }
        self.settings = load_settings(environ=self.environment())
        self.names = topics.topic_names(self.settings)

    def __enter__(self) -> Self:
        self.admin = self._stack.enter_context(connect(self.settings))
        options = {"max_request_size": MAX_MESSAGE_BYTES, "linger_ms": 50, "batch_size": 256 << 10}
        self.producer = self._stack.enter_context(connect(self.settings, KafkaProducer, **options))
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self.workers:
            worker.stop(signal.SIGKILL)
        with self._stack, suppress(KafkaError):
            self.admin.delete_topics(list(self.names.values()), raise_errors=False)

    def environment(self, **settings: object) -> dict[str, str]:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("STREAMSTYLO_") or k.endswith("_CACHE")}
        ours = {f"STREAMSTYLO_{key.upper()}": str(value) for key, value in {**self._values, **settings}.items()}
        return {
            **inherited,
            **ours,
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }

    def create_topics(self) -> topics.Layout:
        return topics.apply(self.admin, self.settings)[0]

    def configure(self, role: str, config: dict[str, object]) -> None:
        """Change a topic's settings, and return once the broker uses them."""
        wanted = {key: str(value) for key, value in config.items()}
        self.admin.alter_configs([ConfigResource("topic", self.names[role], wanted)])
        wait_for(lambda: wanted.items() <= topics.inspect(self.admin, self.settings, role)[role].config.items())

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Stop the workers' processes for a while, so that a backlog builds."""
        for worker in self.workers:
            worker.process.send_signal(signal.SIGSTOP)
        yield
        for worker in self.workers:
            worker.process.send_signal(signal.SIGCONT)

    def start(self, prelude: str = "", **settings: object) -> WorkerProcess:
        """`streamstylo run`. `prelude` is Python that runs first in the process, to plant a fault."""
        log_file = self._folder / f"{self.settings.kafka.group}-{len(self.workers)}.log"
        program = f"{prelude}\nfrom streamstylo.cli import main\nmain(['run'])"
        with log_file.open("wb") as log:
            self.workers.append(WorkerProcess(self.run_python(program, self.environment(**settings), log), log_file))
        return self.workers[-1]

    @staticmethod
    def run_python(program: str, environment: dict[str, str], log: IO[bytes]) -> subprocess.Popen[bytes]:
        return subprocess.Popen([sys.executable, "-c", program], env=environment, stdout=log, stderr=log)

    def command(self, *arguments: object, stdin: str | None = None, **settings: object) -> Any:
        return subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.environment(**settings),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    def send(self, events: Iterable[dict[str, Any]], role: str = "posts", key: str | None = "account") -> None:
        """Produce events as another program would, keyed by the field `key`."""
        for event in events:
            name = event.get(key) if key else None
            self.producer.send(self.names[role], json.dumps(event).encode(), key=name and name.encode())
        self.producer.flush()

    def ends(self, role: str) -> dict[Any, int]:
        return topics.end_offsets(self.admin, topics.describe(self.admin, self.settings, role)[role].every_partition())

    def backlog(self) -> int:
        """Records not yet committed, looked at in the order in which they move."""
        left = 0
        for role in ("posts", "feedback", "waiting", "routed"):
            if not any((ends := self.ends(role)).values()):
                continue
            group = self.names[role] if role == "waiting" else self.settings.kafka.group
            committed = topics.committed_offsets(self.admin, group)
            left += sum(end - committed.get(partition, 0) for partition, end in ends.items())
        return left

    def drain(self, seconds: float = PATIENCE_SECONDS) -> None:
        """Return when all that was sent is stored."""

        def drained() -> bool:
            assert any(worker.running for worker in self.workers), self.workers[-1].log
            with suppress(KafkaError):
                return not self.backlog()
            return False

        wait_for(drained, seconds)

    def records(self, role: str) -> list[Any]:
        return list(read_topic(self.settings, role))

    def alerts(self) -> list[dict[str, Any]]:
        return [json.loads(record.value) for record in self.records("alerts")]

    def store(self) -> MemoryStore:
        """The rows that new workers would recover, of all partitions together."""
        store = MemoryStore()
        store.commit({record.key: record.value for record in read_topic(self.settings, "accounts")}, {})
        return store

    def accounts(self) -> dict[str, Account]:
        store = self.store()
        found = (Transaction(store).get(key, Account) for key in store.rows if key.startswith(ACCOUNT))
        return {account.name: account for account in found if account}

    def texts_held(self, name: str) -> list[str]:
        rows = Transaction(self.store())
        account = rows.get(ACCOUNT + account_key(name), Account)
        return [post.text for post in History(rows, account, account.recent_numbers())] if account else []

    def posts_counted(self) -> dict[str, int]:
        return {name: account.posts for name, account in self.accounts().items()}


def short_texts(corpora: Path, *folders: str) -> list[dict[str, Any]]:
    """The rows of these folders' train files that are as short as posts."""
    rows = []
    for file in sorted(file for folder in folders for file in corpora.glob(f"{folder}/*.train.jsonl.gz")):
        with gzip.open(file) as lines:
            rows += [row for row in map(json.loads, lines) if 0 < len(row["text"]) < 1000]
    return rows


def real_posts(corpora: Path) -> Iterator[dict[str, Any]]:
    """The posts of corpora/accounts, with the accounts taking turns as on a live platform."""
    timelines: dict[str, list[dict[str, Any]]] = {}
    for file in sorted((corpora / "accounts").glob("*.train.jsonl.gz")):
        with gzip.open(file) as lines:
            for post in map(json.loads, lines):
                timelines.setdefault(post["account"], []).append(post)
    return (post for turn in zip_longest(*timelines.values()) for post in turn if post)
