"""Every speed target beside its yardstick, in one run, on the test files' posts.

python -m benchmarks.speed CORPORA [--only scan newcomers full worker scaling start-up api memory]

Run it on an idle machine. It takes about 20 minutes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks import scorecard, worker
from benchmarks.scorecard import Record
from streamstylo import Monitor
from streamstylo.servers import kafka_server, languagetool
from streamstylo.service.worker import SNAPSHOT_SECONDS

SCAN = [sys.executable, "-m", "streamstylo", "scan", "--verdicts"]
ROUNDS = 3  # the scanners take turns, so that a slow minute of the machine favours none
FEW = 200  # posts whose run stands for start-up
FULL_POSTS, FULL_WARM_UP = 1000, 1000
WORKER_POSTS = 120_000  # enough for every account to have a style profile
ACCOUNTS = 10_000


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""


class Run(NamedTuple):
    cpu_seconds: float
    megabytes: float


class Bench:
    def __init__(self, corpora: Path, scratch: Path) -> None:
        self.corpora, self.scratch = corpora, scratch
        sources = scorecard.read(sorted(corpora.glob("accounts/*.test.jsonl.gz")))
        self.rows = [row for rows in sources.values() for row in rows]
        self.posts = [
            {"id": f"p{n}", "account": post["author"], "text": post["text"], "lang": post["lang"], "ts": _time_of(n)}
            for n, post in enumerate(scorecard.busy_platform(sources))
        ]

    def file(self, posts: Iterable[Record]) -> str:
        path = self.scratch / "posts.jsonl"
        with path.open("w") as file:
            file.writelines(json.dumps(post) + "\n" for post in posts)
        return str(path)

    def run(self, command: list[str], posts: Iterable[Record], **settings: str) -> Run:
        process = subprocess.Popen(
            [*command, self.file(posts)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} failed")
        return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)

    def rate(self, command: list[str], posts: list[Record]) -> float:
        """Posts a CPU second, less start-up, as in the scorecard's `speed`."""
        start_up = self.run(command, posts[:FEW]).cpu_seconds
        return (len(posts) - FEW) / (self.run(command, posts).cpu_seconds - start_up)


def scan(bench: Bench) -> Iterator[Row]:
    commands = {
        "baseline": [sys.executable, str(Path(__file__).with_name("baseline.py")), str(bench.corpora), "--verdicts"],
        "fast": [*SCAN, "--depth", "fast"],
        "auto": SCAN,
    }
    posts = [{key: value for key, value in post.items() if key != "lang"} for post in bench.posts]
    for command in commands.values():
        bench.run(command, posts[: 10 * FEW])  # fills caches
    rounds = [[bench.rate(command, posts) for command in commands.values()] for _ in range(ROUNDS)]
    baseline, fast, auto = map(statistics.median, zip(*rounds, strict=True))
    yield Row(f"baseline.py, {len(posts):,} posts", f"{baseline:,.0f} posts a CPU second")
    yield Row("scan --depth fast", _beside(fast, baseline), "2.5x, towards 4x")
    yield Row("scan", _beside(auto, baseline), "1.3x, towards 2x")


def newcomers(bench: Bench) -> Iterator[Row]:
    """A real channel in a rush of new accounts, at the default depth."""
    [log] = scorecard.read([bench.corpora / "logs" / "telegram_xrp.test.jsonl.gz"]).values()
    rate = statistics.median(bench.rate(SCAN, log) for _ in range(ROUNDS))
    accounts = len({post["account"] for post in log})
    yield Row(
        f"scan, {len(log):,} posts of {accounts:,} new accounts", f"{rate * accounts / len(log):,.0f} a CPU second"
    )


def full(bench: Bench) -> Iterator[Row]:
    """English posts. Each side has a warm server, whose CPU time counts: a usual one, and the one that we start."""
    posts = [post for post in bench.posts if post["lang"] == "en"]
    warm_up, timed = posts[:FULL_WARM_UP], posts[FULL_WARM_UP : FULL_WARM_UP + FULL_POSTS]

    def rate(side: str, url: str) -> float:
        [server] = psutil.Process().children()
        plain = [sys.executable, "-m", "benchmarks.plain_loop", url]
        command = plain if side == "plain" else [*SCAN, "--depth", "full"]
        start_up = bench.run(command, warm_up[:1], STREAMSTYLO_LANGUAGETOOL=url).cpu_seconds
        before = sum(server.cpu_times()[:2])
        seconds = bench.run(command, timed, STREAMSTYLO_LANGUAGETOOL=url).cpu_seconds - start_up
        return len(timed) / (seconds + sum(server.cpu_times()[:2]) - before)

    rates = []
    for side, options in (("plain", {"properties": languagetool.POOL, "jvm_options": ()}), ("ours", {})):
        with languagetool.languagetool_server(**options) as url:
            bench.run([*SCAN, "--depth", "full"], warm_up, STREAMSTYLO_LANGUAGETOOL=url)
            rates.append(rate(side, url))
    yield Row(f"plain_loop.py, {len(timed):,} posts", f"{rates[0]:,.0f} posts a CPU second")
    yield Row("scan --depth full", _beside(rates[1], rates[0]), "2x")


def on_kafka(bench: Bench) -> Iterator[Row]:
    """Both delays are at half load: half of the rate at which the worker clears a backlog by accounts that it knows."""
    with kafka_server() as broker:
        for depth in "fast", "auto":
            posts = worker.spread(bench.rows, ACCOUNTS, 100 * ACCOUNTS)
            with worker.started(broker, depth=depth) as rig:
                rate = worker.warm_rate(rig, list(islice(posts, WORKER_POSTS)))
                yield Row(f"Worker, {depth}, the first posts of {ACCOUNTS:,} accounts", _rate(rate))
                rate = worker.backlog_rate(rig, list(islice(posts, WORKER_POSTS // 3)))
                yield Row(f"Worker, {depth}, accounts known", _rate(rate))
                half = rate.per_second / 2
                delay = worker.delay(rig, islice(posts, round(half * SNAPSHOT_SECONDS)), half)  # which meets one
                yield Row(f"Produce to alert, {depth}", _delay(delay), "p99 of 200 ms")
            with worker.started(broker, depth=depth) as rig:
                delay = worker.delay(rig, worker.newcomers(bench.rows, ACCOUNTS), half)
                yield Row(f"The same on a cold worker, {ACCOUNTS:,} new accounts", _delay(delay), "p99 of 1 s")


def scaling(bench: Bench) -> Iterator[Row]:
    """Workers at depth fast, from an empty state."""
    posts = list(worker.spread(bench.rows, ACCOUNTS, WORKER_POSTS // 2))

    def rate(*, workers: int = 1, prelude: str = "", keyed: bool = True) -> float:
        with worker.started(broker, workers, prelude) as rig:
            return worker.warm_rate(rig, posts, keyed=keyed).per_cpu_second

    with kafka_server() as broker:
        bare, one = rate(prelude=worker.BARE), rate()
        yield Row(f"Bare Faust agent, {ACCOUNTS:,} accounts", f"{bare:,.0f} posts a CPU second")
        yield Row("Worker", _beside(one, bare), "1x")
        yield Row("Worker, unkeyed", _beside(rate(keyed=False), bare))
        yield Row("Two workers against one", f"{one / rate(workers=2) - 1:+.0%} CPU a post", "within 15%")


def start_up(bench: Bench) -> Iterator[Row]:
    def first_line(command: list[str]) -> float:
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            assert process.stdout.readline()
            seconds = time.perf_counter() - began
            process.stdout.read()
        return seconds

    file = bench.file(bench.posts[:20])
    for name, command, target in (
        ("Start-up to the first verdict, fast", [*SCAN, "--depth", "fast", file], "2 s"),
        ("Start-up to the first verdict", [*SCAN, file], "2 s"),
        ("--help", [*SCAN[:3], "--help"], "0.3 s"),
    ):
        yield Row(name, f"{statistics.median(first_line(command) for _ in range(5)):.2f} s", f"under {target}")
    with TemporaryDirectory() as no_cache:
        seconds = bench.run(SCAN, bench.posts[:5000], NUMBA_CACHE_DIR=no_cache).cpu_seconds
    yield Row("The first scan after an install, 5,000 posts", f"{seconds:.1f} CPU s", "under 10 s")


def api(bench: Bench) -> Iterator[Row]:
    with Monitor(depth="fast") as monitor:
        seconds = []
        for post in bench.posts[:20_000]:
            began = time.perf_counter()
            monitor.score(post["account"], post["text"], id=post["id"], ts=post["ts"])
            seconds.append(time.perf_counter() - began)
    cuts = statistics.quantiles(seconds, n=100)
    yield Row("Monitor.score, fast", f"median {cuts[49] * 1e3:.2f} ms, p99 {cuts[98] * 1e3:.2f} ms", "under 1 ms")


def memory(bench: Bench) -> Iterator[Row]:
    """An account stops growing at 100 posts."""
    for depth, each in (("auto", 10), ("auto", 100), ("fast", 100)):
        run = bench.run([*SCAN, "--depth", depth], worker.spread(bench.rows, ACCOUNTS, each * ACCOUNTS))
        measure = f"Memory of scan, {depth}, {ACCOUNTS:,} accounts of {each} posts"
        yield Row(measure, f"{run.megabytes:.0f} MB", "under 600 MB")


def _time_of(place: int) -> str:
    return (scorecard.START + timedelta(seconds=30 * place)).isoformat()


def _beside(rate: float, yardstick: float) -> str:
    return f"{rate:,.0f}: {rate / yardstick:.2f}x"


def _rate(rate: worker.Rate) -> str:
    return f"{rate.per_cpu_second:,.0f} posts a CPU second; {rate.megabytes:.0f} MB"


def _delay(delay: worker.Delay) -> str:
    return f"median {delay.median_ms:.0f} ms, p99 {delay.p99_ms:.0f} ms at {delay.per_second:,.0f} posts a second"


MEASURES = {
    "scan": scan,
    "newcomers": newcomers,
    "full": full,
    "worker": on_kafka,
    "scaling": scaling,
    "start-up": start_up,
    "api": api,
    "memory": memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        bench = Bench(options.corpora, Path(scratch))
        print("| Measure | Result | Target |\n|---|---|---|")
        for name in options.only:
            for row in MEASURES[name](bench):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
