"""Three brokers with ACLs: each user has only the documented rights, and brokers are killed under load.

python -m benchmarks.cluster CORPORA [--posts 9000]
"""

import argparse
import json
import re
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kafka.admin import ACL, ACLOperation, ACLPermissionType, ACLResourcePatternType, ResourcePattern, ResourceType

from benchmarks.crash import FaultInjector
from benchmarks.review_rig import ReviewProcess
from benchmarks.worker_rig import Deployment, WorkerProcess, real_posts, wait_for
from streamstylo.servers import KafkaServer
from streamstylo.servers.jvm import HOST, free_port

MANUAL = Path(__file__).parents[1] / "docs" / "kafka.md"
USERS, PASSWORD = ("workers", "clients"), "for-this-run"
OPERATIONS = {
    "Read": ACLOperation.READ,
    "Write": ACLOperation.WRITE,
    "Describe": ACLOperation.DESCRIBE,
    "Create": ACLOperation.CREATE,
    "DescribeConfigs": ACLOperation.DESCRIBE_CONFIGS,
}
RESOURCES = {
    "topic": ResourceType.TOPIC,
    "group": ResourceType.GROUP,
    "transactional id": ResourceType.TRANSACTIONAL_ID,
}


@contextmanager
def three_brokers(folder: Path) -> Iterator[tuple[list[KafkaServer], str]]:
    """Gives them, and the addresses that need a login. On the others anyone may do anything."""
    users = " ".join(f'user_{name}="{PASSWORD}"' for name in USERS)
    shared = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,LOGIN:SASL_PLAINTEXT",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": (
            f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"
        ),
        **{f"{log}.num.partitions": 3 for log in ("offsets.topic", "transaction.state.log")},
        **{f"{log}.replication.factor": 3 for log in ("offsets.topic", "transaction.state.log")},
        "transaction.state.log.min.isr": 2,
    }
    brokers = [KafkaServer(folder / f"broker{number}", properties=shared | {"node.id": number}) for number in (1, 2, 3)]
    voters = ",".join(f"{n}{str(b.properties['controller.quorum.voters'])[1:]}" for n, b in enumerate(brokers, 1))
    logins = [f"{HOST}:{free_port()}" for _ in brokers]
    for broker, login in zip(brokers, logins, strict=True):
        broker.properties["controller.quorum.voters"] = voters
        for name in ("listeners", "advertised.listeners"):
            broker.properties[name] = f"{broker.properties[name]},LOGIN://{login}"
    with ExitStack() as stack:
        with ThreadPoolExecutor() as pool:  # none listens until two have met
            list(pool.map(stack.enter_context, brokers))
        yield brokers, ",".join(logins)


class GuardedDeployment(Deployment):
    logins: str

    def login(self, user: str) -> dict[str, object]:
        return {"broker": self.logins, "kafka_username": user, "kafka_password": PASSWORD, "kafka_tls": False}

    def start(self, prelude: str = "", **settings: object) -> WorkerProcess:
        return super().start(prelude, **self.login("workers") | settings)

    def grant_documented_rights(self) -> int:
        """From the manual's table, so that this run tests it."""
        group, rights = self.settings.kafka.group, []
        rows = re.findall(
            rf"^\| ({'|'.join(USERS)}) \| (.*?) \| ([a-z ]+?)s? (`.*) \|$", MANUAL.read_text(), re.M | re.I
        )
        for user, operations, kind, names in rows:
            for name in re.findall(r"`(.*?)`", names):
                name = name.replace("streamstylo", group).replace("dead-letters", "dead_letters")
                form = ACLResourcePatternType.PREFIXED if name.endswith("*") else ACLResourcePatternType.LITERAL
                pattern = ResourcePattern(RESOURCES[kind.lower()], name.removesuffix("*"), form)
                rights += [
                    ACL(f"User:{user.lower()}", "*", OPERATIONS[operation], ACLPermissionType.ALLOW, pattern)
                    for operation in operations.split(", ")
                ]
        assert not self.admin.create_acls(rights)["failed"]
        return len(rights)


class BrokerFaultInjector(FaultInjector):
    brokers: list[KafkaServer]

    def kill_broker(self) -> None:
        """Each call kills the next. Before it comes back, all posts must be stored and a worker replaced."""
        self.brokers.append(victim := self.brokers.pop(0))
        half, later = self._share[: len(self._share) // 2], self._share[len(self._share) // 2 :]
        self._share, scored = half, self._scored()
        self._send()
        wait_for(lambda: self._scored() > scored)
        victim.process.send_signal(signal.SIGKILL)
        self._share = later
        self._send()
        self.deployment.drain(240)
        self._running()[0].stop()
        self._keep_two_running()
        wait_for(lambda: all(worker.is_ready() for worker in self._running()))
        victim.start()
        wait_for(self._in_sync, 600)

    def _scored(self) -> float:
        return sum(worker.metric("events_total", outcome="scored") for worker in self._running())

    def _in_sync(self) -> bool:
        described = self.deployment.admin.describe_topics()
        return all(len(partition["isr_nodes"]) == 3 for topic in described for partition in topic["partitions"])


def use_commands(rig: GuardedDeployment, folder: Path) -> dict[str, Any]:
    """The error of each command that fails."""
    post = json.dumps({"id": "c1", "account": "cleo", "text": "see you at the gate"})
    calls = {
        "workers": ["doctor", "topics apply"],
        "clients": [
            *("send -", "label c1 spam no", "labels list", "labels withdraw --post c1"),
            *("alerts --no-follow", "account cleo", "explain hello", "erase cleo", "replay"),
        ],
    }
    done = {call: rig.command(*call.split(), stdin=post, **rig.login(user)) for user in calls for call in calls[user]}
    failed = {call: result.stderr for call, result in done.items() if result.returncode}
    with ReviewProcess(["--kafka"], rig.environment(**rig.login("clients"), review_folder=folder)) as server:
        [case, *_] = wait_for(lambda: server.client.get("/v1/cases").json()["cases"])
        decided = server.client.post(f"/v1/cases/{case['id']}/decision", json={"label": True})
    return failed | ({} if decided.is_success else {"serve": decided.text})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--posts", type=int, default=9000)
    options = parser.parse_args()
    posts = list(islice(real_posts(options.corpora), options.posts))
    with TemporaryDirectory() as scratch, three_brokers(Path(scratch)) as (brokers, logins):
        addresses = ",".join(broker.address for broker in brokers)
        with GuardedDeployment(addresses, Path(scratch), kafka_session_timeout_seconds=30) as rig:
            rig.logins, injector = logins, BrokerFaultInjector(rig, brokers[0], seed=1)
            injector.brokers = brokers.copy()
            result: dict[str, Any] = {"rights": rig.grant_documented_rights()}
            try:
                result |= injector.run(posts, ["kill_broker"] * 3)
                print(json.dumps(result), file=sys.stderr)
                result["wrong"]["commands"] = use_commands(rig, Path(scratch) / "review")
            finally:
                print(*(worker.log for worker in rig.workers), sep="\n", file=sys.stderr)
    print(json.dumps(result, indent=2))
    sys.exit(any(result["wrong"].values()))


if __name__ == "__main__":
    main()
