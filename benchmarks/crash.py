"""Sends posts through workers while killing them and troubling the broker, then checks that nothing was lost.

python -m benchmarks.crash CORPORA [--posts 100000] [--kills 20]
"""

import argparse
import json
import random
import signal
import sys
import time
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.worker_rig import Deployment, real_posts, wait_for
from streamstylo.servers import KafkaServer

SPAM = "WINNER!! Claim your FREE $1000 gift card now, click http://prize-{0}.example.com/win and call 0900{0} today!"
FRAGILE = "tests.plugins:Fragile"  # a detector that raises on the word "poison"
OTHER_FAULTS = ("terminate", "join", "freeze", "restart_broker", "slow_broker", "refuse_alerts", "refuse_state")


class FaultInjector:
    """Each method named in `faults` injects one fault, and leaves the deployment able to go on."""

    def __init__(self, deployment: Deployment, kafka: KafkaServer, seed: int) -> None:
        self.deployment, self.kafka, self.random = deployment, kafka, random.Random(seed)
        self.posts: Counter[str] = Counter()
        self.poisoned: set[str] = set()
        self.expected_alerts: set[tuple[str, str]] = set()

    def run(self, posts: list[dict[str, Any]], faults: list[str]) -> dict[str, Any]:
        self.deployment.create_topics()
        for number, fault in enumerate(faults):
            self._keep_two_running()
            self._share = self._with_planted_events(posts[number :: len(faults)])
            getattr(self, fault)()
        self._keep_two_running()
        self.deployment.drain(600)
        return {"faults": dict(Counter(faults)), "workers_started": len(self.deployment.workers), **self._audit()}

    def kill(self) -> None:
        self._send_and_pause()
        self.random.choice(self._running()).stop(signal.SIGKILL)

    def terminate(self) -> None:
        self._send_and_pause()
        self.random.choice(self._running()).stop()

    def join(self) -> None:
        joining = self.deployment.start(plugins=FRAGILE)
        wait_for(lambda: joining.facts()["status"] != "starting")
        self._send_and_pause()
        joining.wait_ready()

    def freeze(self) -> None:
        """A worker that the group gave up on wakes with its old state in hand."""
        self._send_and_pause()
        frozen = self.random.choice(self._running()).process
        frozen.send_signal(signal.SIGSTOP)
        time.sleep(self.deployment.settings.kafka.session_timeout_seconds * 2)
        frozen.send_signal(signal.SIGCONT)

    def restart_broker(self) -> None:
        self._send_and_pause()
        self.kafka.stop()
        self.kafka.start()

    def slow_broker(self) -> None:
        self._send()
        for _ in range(10):
            self.kafka.process.send_signal(signal.SIGSTOP)
            time.sleep(0.5)
            self.kafka.process.send_signal(signal.SIGCONT)
            time.sleep(0.05)

    def refuse_alerts(self) -> None:
        self._refuse("alerts")

    def refuse_state(self) -> None:
        self._refuse("accounts")

    def _refuse(self, role: str) -> None:
        self.deployment.configure(role, {"max.message.bytes": 100})
        before = len(self._running())
        self._send()
        wait_for(lambda: len(self._running()) < before)
        self.deployment.configure(role, {"max.message.bytes": 8 << 20})

    def _running(self) -> list[Any]:
        return [worker for worker in self.deployment.workers if worker.running]

    def _keep_two_running(self) -> None:
        def one_is_ready() -> bool:
            while len(self._running()) < 2:
                self.deployment.start(plugins=FRAGILE)
            return any(worker.is_ready() for worker in self._running())

        wait_for(one_is_ready)

    def _with_planted_events(self, posts: list[dict[str, Any]]) -> list[dict[str, Any]]:
        events = []
        for index, post in enumerate(posts):
            # The engine spots a repeated id by itself, which would hide a post that the worker applied twice.
            text = post["text"].replace("poison", "venom")
            events.append({**post, "text": text} | ({} if index % 4 == 0 else {"id": None}))
            if index % 100 == 0:
                number = len(self.expected_alerts)
                name = f"planted{number}"
                events.append({"type": "probe", "id": name, "account": name})
                events += [{"id": f"{name}-{n}", "account": name, "text": SPAM.format(number + n)} for n in range(3)]
                self.expected_alerts |= {("probe", name), ("spam", name)}
            if index % 250 == 0:
                self.poisoned.add(text := f"poison {len(self.poisoned)}")
                events.append({"account": post["account"], "text": text})
        self.posts.update(
            event["account"] for event in events if "text" in event and event["text"] not in self.poisoned
        )
        return events

    def _send(self) -> None:
        for start in range(0, len(self._share), 200):
            self.deployment.send(self._share[start : start + 200], key=self.random.choice(["account", None]))

    def _send_and_pause(self) -> None:
        self._send()
        time.sleep(self.random.uniform(0, 1.5))

    def _audit(self) -> dict[str, Any]:
        counted = Counter(self.deployment.posts_counted())
        alerts = self.deployment.alerts()
        ids = defaultdict(set)
        for alert in alerts:
            if alert["post_id"]:
                ids[alert["detector"], alert["account"], alert["post_id"]].add(alert["id"])
        dead = {json.loads(record.value)["text"] for record in self.deployment.records("dead_letters")}
        return {
            "posts": self.posts.total(),
            "alerts": len(alerts),
            "alerts_repeated": len(alerts) - len({alert["id"] for alert in alerts}),
            "alerts_planted": len(self.expected_alerts),
            "posts_that_a_detector_raised_on": len(self.poisoned),
            "wrong": {
                "dead_letters_missing_or_unexpected": len(dead ^ self.poisoned),
                "posts_skipped": (self.posts - counted).total(),
                "posts_counted_twice": (counted - self.posts).total(),
                "alerts_missing": len(
                    self.expected_alerts - {(alert["detector"], alert["account"]) for alert in alerts}
                ),
                "repeats_with_another_id": sum(len(found) > 1 for found in ids.values()),
                "tracebacks": sum("Traceback" in worker.log for worker in self.deployment.workers),
            },
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--posts", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    faults = ["kill"] * options.kills + [*OTHER_FAULTS, "terminate", "terminate"]
    random.Random(options.seed).shuffle(faults)
    posts = list(islice(real_posts(options.corpora), options.posts))
    with (
        TemporaryDirectory() as scratch,
        KafkaServer(Path(scratch)) as kafka,
        Deployment(kafka.address, Path(scratch), topics_partitions=8) as deployment,
    ):
        try:
            result = FaultInjector(deployment, kafka, options.seed).run(posts, faults)
        finally:
            print(*(worker.log for worker in deployment.workers), sep="\n", file=sys.stderr)
    print(json.dumps(result, indent=2))
    sys.exit(any(result["wrong"].values()))


if __name__ == "__main__":
    main()
