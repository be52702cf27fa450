"""Run small cases, each in a fresh `scan --verdicts`, and print the right results by kind.

    python benchmarks/cases.py CORPORA CASES.jsonl [--scanner "streamstylo scan"]

A case is `{kind, events, expect: {post, detector, flag}}`. It may name a `source` preset, and a `history`
from `CORPORA/accounts` that comes first. The files' `.example` domains get ordinary endings here, so that
the ending tells nothing. No link is ever opened.
"""

import argparse
import gzip
import json
import re
import shlex
import subprocess
import zlib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

ENDINGS = ("com", "net", "org", "io")


def history(corpora: Path, case: dict[str, Any]) -> list[dict[str, Any]]:
    if not (wanted := case.get("history")):
        return []
    with gzip.open(corpora / "accounts" / f"{wanted['source']}.jsonl.gz", "rt", encoding="utf-8") as lines:
        posts = [json.loads(line) for line in lines if wanted["account"] in line]
    own = [post for post in posts if post["account"] == wanted["account"]]
    return [{**post, "account": wanted["as"]} for post in own[: wanted["posts"]]]


def is_right(scanner: str, corpora: Path, case: dict[str, Any]) -> bool:
    lines = "".join(json.dumps(event) + "\n" for event in history(corpora, case) + case["events"])
    lines = re.sub(r"(\w+)\.example\b", lambda m: f"{m[1]}.{ENDINGS[zlib.crc32(m[1].encode()) % len(ENDINGS)]}", lines)
    source = ["--source", case["source"]] if "source" in case else []
    command = [*shlex.split(scanner), "--verdicts", *source, "-"]
    output = subprocess.run(command, input=lines, capture_output=True, text=True, check=True).stdout
    expect = case["expect"]
    verdicts = [verdict for verdict in map(json.loads, output.splitlines()) if verdict["id"] == expect["post"]]
    findings = verdicts[-1]["detectors"] if verdicts else {}
    flags = {name for name, finding in findings.items() if finding["verdict"] == "flag"}
    return bool(flags if expect["detector"] == "any" else expect["detector"] in flags) == expect["flag"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--scanner", default="streamstylo scan")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    cases = [json.loads(line) for line in options.file.read_text(encoding="utf-8").splitlines()]
    groups = defaultdict(list)
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(partial(is_right, options.scanner, options.corpora), cases)
        for case, right in zip(cases, results, strict=True):
            for name in (case["kind"], "ABUSE" if case["expect"]["flag"] else "HONEST"):
                groups[name].append(right)
    table = {name: {"n": len(rights), "right": sum(rights) / len(rights)} for name, rights in sorted(groups.items())}
    if options.json:
        print(json.dumps(table))
    else:
        for name, rights in sorted(groups.items()):
            print(f"{name:32}{sum(rights):4} of {len(rights)}")


if __name__ == "__main__":
    main()
