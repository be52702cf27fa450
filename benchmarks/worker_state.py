"""What a large state costs a worker, in CPU seconds: many labels at its start, and many accounts as they post.

python -m benchmarks.worker_state CORPORA labels [--count 100000]
python -m benchmarks.worker_state CORPORA accounts [--count 1000000] [--checkout FOLDER]
"""

import argparse
import json
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.worker import backlog_rate, write
from benchmarks.worker_rig import Deployment, real_posts, short_texts
from streamstylo.engine.account import account_key
from streamstylo.engine.labels import encode_label
from streamstylo.results import Label
from streamstylo.servers import kafka_server

POSTERS, HISTORY_POSTS = 5000, 30  # the accounts that post once in the timed run, and what each has stored
WARM_UP = 500


def labels(rig: Deployment, corpora: Path, count: int, prelude: str) -> dict[str, Any]:
    rig.create_topics()
    rig.start().wait_ready(1800)
    assert rig.command("label", "0", "spam", "no", "--account", "a", "--text", "this compiles").returncode == 0
    rig.workers[0].stop()
    with_one = rig.start().wait_ready(1800)
    result = {"cpu_seconds_with_one": with_one.cpu_seconds()}
    with_one.stop()
    chosen = enumerate(Random(0).choices(short_texts(corpora, "spam"), k=count))
    taken = (
        Label("spam", f"a{n}", str(n), bool(row["label"]), text=row["text"], taken=time.time()) for n, row in chosen
    )
    write(rig, "labels", map(encode_label, taken))
    worker = rig.start(prelude).wait_ready(1800)
    return result | {"labels": worker.facts()["labels"], "cpu_seconds": worker.cpu_seconds(), "mb": worker.megabytes()}


def accounts(rig: Deployment, corpora: Path, count: int, prelude: str) -> dict[str, Any]:
    """The stored accounts are copies of two real ones: a newcomer, and a regular for those that will post."""
    texts = [post["text"] for post in islice(real_posts(corpora), HISTORY_POSTS + WARM_UP + POSTERS)]
    newcomer, regular = "n" * 8, "r" * 8
    rig.start(prelude).wait_ready(1800)
    rig.send({"id": n, "account": regular if n else newcomer, "text": texts[n]} for n in range(HISTORY_POSTS + 1))
    rig.drain(1800)
    rig.workers.pop().stop()
    rows = {key: value for key, value in rig.store().rows.items() if value}

    def copies(model: str, numbers: range) -> Iterable[tuple[bytes, bytes]]:
        name, key = model.encode(), account_key(model)
        own = [row for row in rows.items() if name in row[0] or key in row[0]]
        for number in numbers:
            new_name, new_key = b"%08d" % number, account_key(f"{number:08}")
            for row in own:
                yield tuple(part.replace(name, new_name).replace(key, new_key) for part in row)

    write(rig, "accounts", copies(regular, range(WARM_UP + POSTERS)))
    write(rig, "accounts", copies(newcomer, range(WARM_UP + POSTERS, count)))
    worker = rig.start(prelude).wait_ready(1800)
    result = {"cpu_seconds_to_recover": worker.cpu_seconds()}
    posts = [{"id": "new", "account": f"{n:08}", "text": text} for n, text in enumerate(texts[HISTORY_POSTS:])]
    backlog_rate(rig, posts[:WARM_UP])
    rate = backlog_rate(rig, posts[WARM_UP:])
    assert worker.metric("events_total", outcome="scored") == len(posts)
    if not prelude:  # the copies were taken for the accounts' own history
        assert json.loads(rig.command("account", posts[-1]["account"]).stdout)["posts_seen"] == HISTORY_POSTS + 1
    return result | {"posts_a_cpu_second": round(rate.per_cpu_second), "mb": rate.megabytes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("measure", choices=["labels", "accounts"])
    parser.add_argument("--count", type=int)
    parser.add_argument("--checkout", help="Run the worker from this folder, such as that of an earlier release.")
    options = parser.parse_args()
    measure, count = {"labels": (labels, 100_000), "accounts": (accounts, 1_000_000)}[options.measure]
    prelude = f"import sys; sys.path.insert(0, {options.checkout!r})" if options.checkout else ""
    with (
        TemporaryDirectory() as scratch,
        kafka_server() as broker,
        Deployment(broker, Path(scratch), topics_partitions=1, kafka_session_timeout_seconds=60) as rig,
    ):
        print(json.dumps(measure(rig, options.corpora, options.count or count, prelude)))


if __name__ == "__main__":
    main()
