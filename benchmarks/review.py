"""Times the review server over HTTP: checks at a steady rate, taking events, and the queue with many alerts.

python -m benchmarks.review CORPORA [--kafka] [--alerts 100000]
"""

import argparse
import gzip
import http.client
import json
import random
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from threading import local
from urllib.parse import urlsplit

import numpy as np
import psutil

from benchmarks.review_rig import ReviewProcess
from benchmarks.worker_rig import Deployment
from streamstylo.results import Alert, Evidence, Excerpt, HighScore, Notice, Raised, Reason
from streamstylo.review import recording
from streamstylo.review.database import Database
from streamstylo.servers import kafka_server

RATE, CHECKS, HISTORY = 100, 3000, 10_000
SOURCES = ("discord_dao", "discord_meshcore", "slack", "twitter_en")


def read_posts(corpora: Path) -> list[dict]:
    posts = []
    for source in SOURCES:
        with gzip.open(corpora / "accounts" / f"{source}.test.jsonl.gz") as lines:
            posts += [{key: post.get(key) for key in ("account", "text", "id")} for post in map(json.loads, lines)]
    accounts = sorted({post["account"] for post in posts})
    wanted = set(random.Random(0).sample(accounts, len(accounts) * (HISTORY + CHECKS) // len(posts) + 20))
    return [post for post in posts if post["account"] in wanted]


def time_checks(server: ReviewProcess, posts: list[dict]) -> dict[str, float]:
    """Each check is timed from when it was due, so that a stall counts against all that it holds up."""
    thread, start = local(), time.perf_counter() + 0.5

    def check(number: int) -> float:
        thread.http = getattr(thread, "http", None) or http.client.HTTPConnection(urlsplit(server.url).netloc)
        time.sleep(max(0, (due := start + number / RATE) - time.perf_counter()))
        body = json.dumps(posts[number] | {"id": None}).encode()
        thread.http.request("POST", "/v1/check", body, {"Authorization": f"Bearer {server.token}"})
        answer = thread.http.getresponse()
        assert answer.read() and answer.status == 200
        return time.perf_counter() - due

    before = cpu_seconds(server)
    with ThreadPoolExecutor(16) as pool:
        median, p99 = 1000 * np.quantile(list(pool.map(check, range(len(posts)))), [0.5, 0.99])
    return {"median ms": median, "p99 ms": p99, "server CPU ms": 1000 * (cpu_seconds(server) - before) / len(posts)}


def cpu_seconds(server: ReviewProcess) -> float:
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


def time_live(posts: list[dict], folder: Path, kafka: bool) -> Iterator[tuple[str, dict[str, float]]]:
    checked = set(random.Random(0).sample(range(len(posts)), min(CHECKS, len(posts) // 4)))
    history = [post for number, post in enumerate(posts) if number not in checked]
    with ExitStack() as stack:
        if kafka:
            broker = stack.enter_context(kafka_server())
            deployment = stack.enter_context(Deployment(broker, folder, depth="auto", review_folder=folder / "review"))
            deployment.start().wait_ready()
            server = stack.enter_context(ReviewProcess(["--kafka"], deployment.environment()))
        else:
            server = stack.enter_context(ReviewProcess(["--state", folder / "live"]))
        for size, part in (1, history[:500]), (1000, history[500:]):
            began = time.perf_counter()
            for first in range(0, len(part), size):
                server.client.post("/v1/events", json=part[first : first + size]).raise_for_status()
            yield f"events, {size} a call", {"a second": len(part) / (time.perf_counter() - began)}
        if kafka:
            deployment.drain()
        shuffled = random.Random(1).sample([posts[number] for number in sorted(checked)], len(checked))
        yield f"check, {RATE} a second", time_checks(server, shuffled)


def many_notices(texts: list[str], alerts: int) -> Iterator[Notice]:
    """A fifth of the alerts are in twenty waves. Each alert comes with four high scores."""
    draw = random.Random(0)
    for number in range(alerts):
        account, text, score = f"account{number}", draw.choice(texts)[:400], draw.uniform(0.5, 1)
        case = f"wave{number % 100}" if number % 5 == 0 else f"case{number}"
        facts = {"account": account, "post_id": f"p{number}", "channel": "general", "ts": None, "excerpt": text}
        grounds = {"reasons": [Reason("Its wording is that of spam.", "wording", 2)], "evidence": Evidence(1, 9)}
        alert = Alert(id=str(number), detector="spam", score=score, model="", case=case, **facts, **grounds)
        yield Raised(alert, [Excerpt(None, None, None, draw.choice(texts)[:300]) for _ in range(4)])
        for place in range(4):
            yield HighScore(account, "spam", place, None, 25.0 * number, score / (place + 1), None if place else case)


def time_queue(posts: list[dict], folder: Path, alerts: int) -> Iterator[tuple[str, dict[str, float]]]:
    (state := folder / "queue").mkdir()
    with closing(Database(state)) as database:
        recording.record(database, ((time.time(), n) for n in many_notices([post["text"] for post in posts], alerts)))
    paths = [
        "cases",
        "cases?status=all&offset=5000",
        "cases?q=the",
        "cases?q=unheard",
        "cases/wave0",
        "suggestions",
        "tuning",
    ]
    with ReviewProcess(["--state", state]) as server:
        for path in paths:
            times = [server.client.get(f"/v1/{path}").raise_for_status().elapsed.total_seconds() for _ in range(5)]
            yield f"{path}, {alerts} alerts", {"median ms": 1000 * np.median(times), "worst ms": 1000 * max(times)}
        for case in "case1", "wave0":
            answer = server.client.post(f"/v1/cases/{case}/decision", json={"label": True}).raise_for_status()
            yield f"deciding {answer.json()['learned']} alerts", {"ms": 1000 * answer.elapsed.total_seconds()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--kafka", action="store_true", help="time checks and events through a worker")
    parser.add_argument("--alerts", type=int, default=100_000, help="0 leaves the queue out")
    arguments = parser.parse_args()
    sample = read_posts(arguments.corpora)
    with tempfile.TemporaryDirectory() as temporary:
        runs = [time_live(sample, Path(temporary), arguments.kafka)]
        runs += [time_queue(sample, Path(temporary), arguments.alerts)] * bool(arguments.alerts)
        for name, figures in (row for run in runs for row in run):
            print(f"{name:45}", ", ".join(f"{value:,.1f} {unit}" for unit, value in figures.items()), flush=True)
