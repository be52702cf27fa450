"""CPU seconds of each command on a tiny input, a usual one, and one that is ten times as large in some way.

python -m benchmarks.growth CORPORA [--only NAME...]

Growth is the ratio of the last two times, each less the first: 10 is in proportion to the input.
Training refuses a really tiny input, so its ratios are rough.
The formats that `inputs.py` does not time go through `send`, which does least with a post. The broker's time is not
counted.
"""

import argparse
import csv
import gzip
import io
import json
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, chdir
from datetime import UTC, datetime
from email.utils import format_datetime
from functools import cache, partial
from itertools import groupby
from math import inf
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from streamstylo.servers import kafka_server

Record = dict[str, Any]

START = datetime(2026, 1, 20, tzinfo=UTC).timestamp()
POST_SECONDS = 30
MAX_SECONDS = 90  # a longer run is stopped, and shown as inf
SLASH_DATE = "%d/%m/%Y %H:%M:%S"
SCAN = ("scan", "--depth", "fast")
ADVERT = "our support team has 500 gift codes left, claim yours before midnight at https://gift-codes.example/claim"
MAIL = (
    "From {account} Tue Jan 20 00:00:00 2026\nFrom: A Member <{account}@mail.example>\nDate: {date}\n"
    "Message-ID: <{id}@mail.example>\nSubject: Re: news\nContent-Type: text/plain; charset=utf-8\n\n{text}\n\n"
)


class Size(NamedTuple):
    posts: int  # or documents, or problems
    accounts: int = 2
    length: int = 1  # how many real texts are joined into one
    labels: int = 0


class Inputs:
    """Writes inputs of a given size, from the corpora's test files, into the current folder."""

    def __init__(self, corpora: Path) -> None:
        self._corpora = corpora
        self.rows = cache(self._rows)

    def _rows(self, pattern: str) -> list[Record]:
        """In a fixed random order that keeps each author's texts together."""
        files = sorted(self._corpora.glob(f"{pattern}.test.jsonl.gz"))
        rows = [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
        runs = [list(run) for _, run in groupby(rows, lambda row: row.get("account") or row["id"])]
        Random(0).shuffle(runs)
        return [row for run in runs for row in run]

    def posts(self, size: Size, pattern: str = "accounts/*") -> list[Record]:
        """The accounts take turns. Each reads on from its own place in the corpus."""
        rows, posts = self.rows(pattern), []
        for number in range(size.posts):
            turn, account = divmod(number, size.accounts)
            first = account * len(rows) // size.accounts + turn * size.length
            joined = [rows[(first + n) % len(rows)] for n in range(size.length)]
            ts = datetime.fromtimestamp(START + POST_SECONDS * number, UTC).isoformat()
            text = " ".join(row["text"] for row in joined)
            posts.append(joined[0] | {"id": f"p{number}", "account": f"u{account}", "text": text, "ts": ts})
        return posts


def json_lines(records: list[Record]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def table(posts: list[Record]) -> str:
    content = io.StringIO()
    rows = ([p["id"], p["account"], p["text"], datetime.fromisoformat(p["ts"]).strftime(SLASH_DATE)] for p in posts)
    csv.writer(content).writerows([["id", "account", "text", "ts"], *rows])
    return content.getvalue()


def mbox(posts: list[Record]) -> str:
    mails = (post | {"text": post["text"].replace("\nFrom ", "\n>From ")} for post in posts)
    return "".join(MAIL.format(date=format_datetime(datetime.fromisoformat(mail["ts"])), **mail) for mail in mails)


def write(name: str, content: str | list[Record]) -> str:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json_lines(content), encoding="utf-8")
    return name


def send(form: Callable[[list[Record]], str]) -> Callable[[Inputs, Size], list[str]]:
    return lambda inputs, size: ["send", write("posts", form(inputs.posts(size)))]


def scan(*options: str) -> Callable[[Inputs, Size], list[str]]:
    return lambda inputs, size: [*SCAN, *options, write("posts", inputs.posts(size))]


def newest_first(inputs: Inputs, size: Size) -> list[str]:
    return [*SCAN, "--verdicts", write("posts", inputs.posts(size)[::-1])]


def default_depth(inputs: Inputs, size: Size) -> list[str]:
    return ["scan", write("posts", inputs.posts(size))]


def wave(inputs: Inputs, size: Size) -> list[str]:
    """Ten new accounts a second send one advert, each with a few words of its own, at the default depth."""
    posts = inputs.posts(size._replace(accounts=size.posts))
    for number, post in enumerate(posts):
        post |= {"text": f"{' '.join(post['text'].split()[:3])} {ADVERT}", "ts": START + number / 10}
    return ["scan", "--report", "report.html", write("posts", posts)]


def feedback(second: Callable[[bool], bool | None] | None, inputs: Inputs, size: Size) -> list[str]:
    """Labels spread evenly among the posts. With `second`, every other one revises an earlier label."""
    events, spam = [], inputs.rows("spam/*")
    for number, post in enumerate(inputs.posts(size)):
        events.append(post)
        for n in range(number * size.labels // size.posts, (number + 1) * size.labels // size.posts):
            revises = second and n % 2
            row = spam[(n // 4 * 2 if revises else n) % len(spam)]
            label = second(bool(row["label"])) if revises else bool(row["label"])
            about = {"post_id": row["id"], "account": row["id"], "text": row["text"]}
            events.append({"type": "feedback", "detector": "spam", "label": label, **about})
    return [*SCAN, write("posts", events)]


def evaluate(inputs: Inputs, size: Size) -> list[str]:
    return ["evaluate", "--depth", "fast", write("posts", inputs.posts(size, "spam/*"))]


def train(part: str, inputs: Inputs, size: Size) -> list[str]:
    """The corpora hold every task, as a user's would. The bundle is thrown away, so it may be a worse one."""
    for task in ("spam", "generated", "translated", "accounts"):
        write(f"corpora/{task}/sample.train.jsonl", inputs.posts(size, f"{task}/*"))
    return ["train", "corpora", "--part", part, "--out", "bundle", "--force"]


def verify(inputs: Inputs, size: Size) -> list[str]:
    texts = [post["text"] for post in inputs.posts(size._replace(posts=3 * size.posts), "attribution/*")]
    problems = [{"known": texts[n : n + 2], "unknown": texts[n + 2]} for n in range(0, len(texts), 3)]
    return ["verify", "--problems", write("problems.jsonl", problems)]


def classify(command: tuple[str, ...], pattern: str, inputs: Inputs, size: Size) -> list[str]:
    """A fifth of the texts are questioned. The label to learn is `account`."""
    texts, known = inputs.posts(size, pattern), size.posts * 4 // 5
    return [*command, "--train", write("known.jsonl", texts[:known]), write("questioned.jsonl", texts[known:])]


class Case(NamedTuple):
    arguments: Callable[[Inputs, Size], list[str]]
    usual: Size
    grown: tuple[str, ...]  # each names the fields of `usual` that become ten times as large together
    tiny: Size = Size(10)
    repeats: int = 2  # of the two smaller sizes, since a first run may compile and the ratio magnifies their noise


EVERY_WAY = ("posts", "accounts", "length")
SENT, SCANNED = Size(6000, 100), Size(3000, 50)
FORMS = {
    "json": partial(json.dumps, indent=2),
    "csv-slash-dates": table,
    "mbox": mbox,
}
REVISIONS = {"new": None, "changed": lambda label: not label, "withdrawn": lambda label: None}
CASES = {
    "send": Case(send(json_lines), SENT, EVERY_WAY),
    **{f"format-{name}": Case(send(form), SENT, ("posts", "length")) for name, form in FORMS.items()},
    "scan": Case(scan(), SCANNED, EVERY_WAY),
    "scan-default-depth": Case(default_depth, SCANNED, EVERY_WAY),
    "scan-newest-first": Case(newest_first, SCANNED, ("posts",)),
    "scan-wave": Case(wave, Size(1000), ("posts",)),
    "scan-report": Case(scan("--report", "report.html"), SCANNED, EVERY_WAY),
    "scan-state": Case(scan("--state", "state"), SCANNED, EVERY_WAY),
    **{
        f"feedback-{name}": Case(
            partial(feedback, second), Size(2000, 50, labels=200), ("labels", "posts labels"), Size(10, labels=4)
        )
        for name, second in REVISIONS.items()
    },
    "evaluate": Case(evaluate, Size(2000, 50), EVERY_WAY),
    "train-spam": Case(partial(train, "spam"), Size(1000, 50), ("posts", "length"), Size(100, 50)),
    "train-prose": Case(partial(train, "prose"), Size(500, 50), ("posts", "length"), Size(100, 50), 1),
    "train-mismatch": Case(partial(train, "mismatch"), Size(8000, 160), ("posts accounts",), Size(3000, 60), 1),
    "verify": Case(verify, Size(40), ("posts", "length"), Size(1)),
    "attribute": Case(partial(classify, ("attribute",), "attribution/*"), Size(200, 5), EVERY_WAY),
    "profile": Case(partial(classify, ("profile", "--label", "account"), "profiling/blogs"), Size(180, 3), EVERY_WAY),
}


def cpu_seconds(case: Case, inputs: Inputs, size: Size, environment: dict[str, str]) -> float:
    limit = partial(resource.setrlimit, resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
    with TemporaryDirectory() as scratch, chdir(scratch):
        command = [sys.executable, "-m", "streamstylo", *case.arguments(inputs, size)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, env=environment, preexec_fn=limit, capture_output=True, text=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode == -signal.SIGKILL:
        return inf
    if done.returncode:
        raise SystemExit(f"{' '.join(command[2:])} failed at {size}:\n{done.stderr[-2000:]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(name: str, case: Case, seconds: Callable[[Size], float]) -> None:
    tiny, usual = (min(seconds(size) for _ in range(case.repeats)) for size in (case.tiny, case.usual))
    shown = ", ".join(f"{count:,} {field}" for field, count in case.usual._asdict().items() if count > 2)
    for fields in map(str.split, case.grown):
        large = seconds(case.usual._replace(**{field: 10 * getattr(case.usual, field) for field in fields}))
        times = f"{tiny:.2f} | {usual:.2f} | {large:.2f} | {(large - tiny) / (usual - tiny):.1f}"
        print(f"| {name} | {shown} | {' and '.join(fields)} | {times} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME", help=f"the start of: {', '.join(CASES)}")
    options = parser.parse_args()
    if unknown := [start for start in options.only if not any(name.startswith(start) for name in CASES)]:
        parser.error(f"no case starts with {unknown[0]}")
    cases = {name: case for name, case in CASES.items() if name.startswith(tuple(options.only))}
    inputs = Inputs(options.corpora.resolve())
    environment = {k: v for k, v in os.environ.items() if not k.startswith("STREAMSTYLO_") or k.endswith("_CACHE")}
    environment |= {"PYTHONPATH": str(Path(__file__).parents[1]), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with ExitStack() as stack:
        if any(case.usual is SENT for case in cases.values()):
            environment["STREAMSTYLO_BROKER"] = stack.enter_context(kafka_server())
        print("| Case | Usual size | Ten times the | Tiny | Usual | Ten times | Growth |")
        print("|---|---|---|--:|--:|--:|--:|")
        for name, case in cases.items():
            measure(name, case, partial(cpu_seconds, case, inputs, environment=environment))


if __name__ == "__main__":
    main()
