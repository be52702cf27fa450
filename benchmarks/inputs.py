"""The cost of reading: each order, format and platform, on a tiny input, a usual one, and ten times that.

python -m benchmarks.inputs CORPORA [USUAL_POSTS [CASE...]]

Each run is a new process that reads a file as `scan` does, and judges nothing.
"""

import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pyarrow
import pyarrow.parquet
from xopen import zstd

from tests.sources.platforms import SOURCES, live

TINY = 100
START, SECONDS_APART = 1_767_261_600, 7
COLUMNS = "id", "account", "text", "ts", "channel"

READ = """
import re, sys, time
from pathlib import Path
from streamstylo.settings import Settings
from streamstylo.sources.ordering import read_in_order
began = time.process_time()
events = sum(len(batch.events) for batch in read_in_order([sys.argv[1]], Settings(source=sys.argv[2] or None)))
print(events, time.process_time() - began, re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""

Posts = list[dict]


def lines(posts: Posts) -> bytes:
    return "".join(json.dumps(post, ensure_ascii=False) + "\n" for post in posts).encode()


def table(posts: Posts, encoding: str = "utf-8") -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *(post.values() for post in posts)])
    return text.getvalue().encode(encoding, "replace")


def written(write: Callable[[Posts, io.BytesIO], object]) -> Callable[[Posts], bytes]:
    def content(posts: Posts) -> bytes:
        write(posts, file := io.BytesIO())
        return file.getvalue()

    return content


@written
def zipped(posts: Posts, file: io.BytesIO) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("posts.jsonl", lines(posts))


@written
def workbook(posts: Posts, file: io.BytesIO) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [COLUMNS, *(post.values() for post in posts)]:
        sheet.append(["".join(filter(str.isprintable, str(cell))) for cell in row])
    book.save(file)


def with_labels(posts: Posts) -> bytes:
    label = {"type": "feedback", "detector": "spam", "label": False}
    return lines(posts[::-1] + [label | {"post_id": post["id"]} for post in posts[::100]])


def records(source: str, posts: Posts) -> bytes:
    template = json.dumps(live(source, "TEXT")[0][0]) + "\n"
    texts = (json.dumps(post["text"])[1:-1] for post in posts)
    # Mastodon's stream has its JSON in a string.
    return "".join(template.replace("TEXT", json.dumps(t)[1:-1] if source == "mastodon" else t) for t in texts).encode()


CASES: dict[str, Callable[[Posts], bytes]] = {
    "stdin": lines,
    "in-order.jsonl": lines,
    "newest-first.jsonl": lambda posts: lines(posts[::-1]),
    "by-account.jsonl": lambda posts: lines(sorted(posts, key=lambda post: post["account"])),
    "newest-first-with-labels.jsonl": with_labels,
    "posts.jsonl.gz": lambda posts: gzip.compress(lines(posts), 6),
    "posts.jsonl.zst": lambda posts: zstd.compress(lines(posts)),
    "posts.jsonl.xz": lambda posts: lzma.compress(lines(posts), preset=1),
    "posts.jsonl.bz2": lambda posts: bz2.compress(lines(posts)),
    "posts.zip": zipped,
    "utf-8.csv": table,
    "utf-16.csv": partial(table, encoding="utf-16"),
    "windows.csv": partial(table, encoding="cp1252"),
    "posts.xlsx": workbook,
    "posts.parquet": written(lambda posts, file: pyarrow.parquet.write_table(pyarrow.Table.from_pylist(posts), file)),
    **{source: partial(records, source) for source in SOURCES},
}


def load(corpora: Path, count: int) -> Posts:
    with gzip.open(corpora / "logs" / "telegram_xrp.train.jsonl.gz") as file:
        real = [json.loads(line) for line in file]
    return [
        dict(zip(COLUMNS, (str(n), post["account"], post["text"], START + SECONDS_APART * n, "general"), strict=True))
        for n, post in enumerate(islice(cycle(real), count))
    ]


def measure(case: str, path: Path, posts: Posts) -> tuple[float, float]:
    """CPU seconds, and the peak of memory in MB."""
    path.write_bytes(CASES[case](posts))
    with path.open("rb") as file:
        call = [sys.executable, "-c", READ, "-" if case == "stdin" else path, case if case in SOURCES else ""]
        events, seconds, peak = subprocess.run(call, stdin=file, capture_output=True, check=True).stdout.split()
    assert int(events) >= len(posts), case
    return float(seconds), int(peak) / 1024


def main(corpora: str, usual: str = "10000", *cases: str) -> None:
    sizes = TINY, int(usual), 10 * int(usual)
    posts = load(Path(corpora), sizes[-1])
    print("| Case |", *(f"{size:,} posts, ms |" for size in sizes), "µs a post | Peak MB |")
    print("|---|" + "--:|" * (len(sizes) + 2))
    with TemporaryDirectory() as folder:
        for case in cases or CASES:
            runs = [measure(case, Path(folder, case), posts[:size]) for size in sizes]
            each = 1e6 * (runs[-1][0] - runs[0][0]) / (sizes[-1] - sizes[0])
            times = (f"{1000 * seconds:,.0f} |" for seconds, _ in runs)
            print(f"| `{case}` |", *times, f"{each:.1f} | {runs[-1][1]:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
