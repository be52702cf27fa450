"""Score a scanner from outside, through `scan --verdicts`.

    python benchmarks/scorecard.py CORPORA spam quiet takeover
    python benchmarks/scorecard.py CORPORA adapt --sources youtube_uci
    python benchmarks/scorecard.py CORPORA speed --scanner "python benchmarks/baseline.py CORPORA"

The scanner sees only opaque ids, the text and a clock: no label, source or language. The clock is even,
except in `logs`, which keeps real times and channels, and for the bursts of `hijack`, `waves` and `crowds`.
A missing score ranks lowest, so abstaining on a positive counts as a miss.
"""

import argparse
import gzip
import json
import random
import resource
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from streamstylo.detectors.spam.behaviour import length_of
from streamstylo.detectors.spam.campaigns import letters_of
from streamstylo.results import DETECTORS
from streamstylo.text.cleaning import clean
from streamstylo.training import measures

Record = dict[str, Any]
Sources = dict[str, list[Record]]
Table = dict[str, dict[str, float]]

HISTORY = 25  # posts by the owner before a takeover
WINDOW = 10  # posts in which an account must be caught
SCAMS = 100  # of each source, in `hijack` and `waves`
WAVES, WAVE_ACCOUNTS = 12, 20
CROWDS = 50  # of each source and length
CROWD_LETTERS = {"24-59 letters": range(24, 60), "60-119 letters": range(60, 120)}
LENGTHS = ((10, "  0-9"), (30, " 10-29"), (100, " 30-99"), (10**9, "100+"))
START = datetime(2026, 1, 1, tzinfo=UTC)
PLAIN_MARKS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "„": '"'})


def read(paths: Iterable[Path]) -> Sources:
    sources: Sources = defaultdict(list)
    for path in paths:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            sources[path.name.split(".")[0]].extend(map(json.loads, lines))
    return sources


def scan(scanner: str, posts: list[Record]) -> list[Record]:
    """Return each post joined with its verdict. A post with `teach` is followed by its label.

    `gap` is the seconds since the post before, and `room` the channel.
    """
    seconds = 0.0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "posts.jsonl")
        with path.open("w", encoding="utf-8") as out:
            for n, post in enumerate(posts):
                account = post.get("author", f"solo{n}")
                seconds += post.get("gap", 30)
                event = {"id": f"p{n}", "account": account, "text": post["text"], "channel": post.get("room")}
                print(json.dumps({**event, "ts": (START + timedelta(seconds=seconds)).isoformat()}), file=out)
                if post.get("teach"):
                    label = {"post_id": f"p{n}", "account": account, "label": bool(post["label"])}
                    print(json.dumps({"type": "feedback", "detector": "spam", **label}), file=out)
        command = [*shlex.split(scanner), "--verdicts", str(path)]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    verdicts = {verdict["id"]: verdict for verdict in map(json.loads, output.splitlines())}
    if len(verdicts) != len(posts):
        raise SystemExit(f"{len(posts)} posts went in and {len(verdicts)} verdicts came out")
    return [{**post, **{k: verdicts[f"p{n}"][k] for k in ("detectors", "alerts")}} for n, post in enumerate(posts)]


def shuffled(items: Iterable[Any]) -> list[Any]:
    items = list(items)
    random.Random(0).shuffle(items)
    return items


def interleave(timelines: list[list[Record]]) -> list[Record]:
    """Let the accounts post in turn, so that neither pace nor name tells them apart."""
    posts = [
        {**post, "author": f"a{n}", "place": place}
        for n, timeline in enumerate(shuffled(timelines))
        for place, post in enumerate(timeline)
    ]
    return sorted(posts, key=lambda post: post["place"])


def ranking(rows: list[Record], detector: str) -> dict[str, float]:
    return measures.ranking([row["label"] for row in rows], [row["detectors"][detector]["score"] for row in rows])


def rates(rows: list[Record], hit: Callable[[Record], bool]) -> dict[str, float]:
    return measures.rates([row["label"] for row in rows], [hit(row) for row in rows])


def by_kind(rows: list[Record]) -> Sources:
    """By length and by language, then by source."""
    groups: Sources = defaultdict(list)
    for row in rows:
        words = len(row["text"].split())
        groups["words: " + next(name for limit, name in LENGTHS if words < limit)].append(row)
        groups[f"language: {row['lang']}"].append(row)
    return dict(sorted(groups.items())) | by_source(rows)


def by_source(rows: list[Record]) -> Sources:
    groups: Sources = defaultdict(list)
    for row in rows:
        groups[row["source"]].append(row)
    return {**dict(sorted(groups.items())), "ALL": rows}


def post_table(groups: Sources, detector: str) -> Table:
    def flagged(row: Record) -> bool:
        return bool(row["detectors"][detector]["verdict"] == "flag")

    return {name: {"n": len(r), **ranking(r, detector), **rates(r, flagged)} for name, r in groups.items() if r}


def machine_text(sources: Sources, lang: str) -> list[Record]:
    """Drop human translations, and fold the line breaks and quotes that betray a corpus."""
    return [
        {**row, "text": " ".join(row["text"].translate(PLAIN_MARKS).split())}
        for rows in sources.values()
        for row in rows
        if row["lang"] == lang and row.get("origin") != "human-translation"
    ]


def spam(scanner: str, sources: Sources, lang: str) -> Table:
    """Single posts in every language, with no feedback."""
    return post_table(by_kind(scan(scanner, shuffled(r for rows in sources.values() for r in rows))), "spam")


def adapt(labels: int, *, removals: bool = False) -> Callable[[str, Sources, str], Table]:
    """Each source as a new platform: some posts with feedback, then the rest without.

    Under 500 labels, at least a fifth of them are spam, as moderators see mostly what was reported.
    With `removals`, the labels of honest posts are never sent.
    """

    def scenario(scanner: str, sources: Sources, lang: str) -> Table:
        groups = {}
        for name, rows in sources.items():
            if len(rows) < labels + 300:
                raise SystemExit(f"{name} has only {len(rows)} posts: choose others with --sources")
            rows = shuffled(rows)
            if labels < 500:
                reported = [row for row in rows if row["label"]][: labels // 5]
                rows = reported + [row for row in rows if not any(row is other for other in reported)]
                rows[:labels] = shuffled(rows[:labels])
            posts = [{**row, "teach": n < labels and (row["label"] or not removals)} for n, row in enumerate(rows)]
            groups[name] = scan(scanner, posts)[labels:]
        return post_table(groups, "spam")

    return scenario


def single_posts(detector: str) -> Callable[[str, Sources, str], Table]:
    def scenario(scanner: str, sources: Sources, lang: str) -> Table:
        rows = scan(scanner, shuffled(machine_text(sources, lang)))
        learners = [row for row in rows if row.get("non_native") and not row["label"]]
        essays = [row for row in learners if len(row["text"].split()) >= 50]
        return post_table({**by_kind(rows), "NON-NATIVE": learners, "NON-NATIVE-ESSAYS": essays}, detector)

    return scenario


def whole_accounts(detector: str) -> Callable[[str, Sources, str], Table]:
    """Accounts of ten posts: real ones where a source has them, else posts of one kind put together.

    Put-together accounts flatter any method that averages, as their posts' errors are independent.
    """

    def scenario(scanner: str, sources: Sources, lang: str) -> Table:
        kinds = defaultdict(list)
        for row in shuffled(machine_text(sources, lang)):
            keys = ("source", "label", "account", "generator", "system", "from_lang", "non_native")
            kinds[tuple(row.get(key) for key in keys)].append(row)
        timelines = [r[n : n + WINDOW] for r in kinds.values() for n in range(0, len(r) - WINDOW + 1, WINDOW)]
        rows = scan(scanner, interleave(timelines))
        alerted = {row["author"] for row in rows if detector in row["alerts"]}
        last = [row for row in rows if row["place"] == WINDOW - 1]
        groups = {**by_source(last), "NON-NATIVE": [r for r in last if r.get("non_native") and not r["label"]]}
        return {
            name: {"n": len(r), **ranking(r, detector), **rates(r, lambda row: row["author"] in alerted)}
            for name, r in groups.items()
            if r
        }

    return scenario


def human_translations(scanner: str, sources: Sources, lang: str) -> Table:
    """How often people's own translations are taken for a machine's."""
    rows = [{**r, "origin": ""} for rows in sources.values() for r in rows if r["origin"] == "human-translation"]
    return post_table(by_source(scan(scanner, shuffled(machine_text({"": rows}, lang)))), "translated")


def disguises(scanner: str, sources: Sources, lang: str) -> Table:
    """Of the spam that is caught as it stands, the share still caught in each disguise."""
    rows = shuffled(row for rows in sources.values() for row in rows if row["lang"] == lang)
    honest = [" ".join(row["text"].split()) for row in rows if not row["label"] and 80 < len(row["text"]) < 300]
    plain = scan(scanner, [row for row in rows if row["label"] and len(row["text"]) < 500])
    caught = [row for row in plain if row["detectors"]["spam"]["verdict"] == "flag"]
    rng = random.Random(0)
    forms: dict[str, Callable[[str], str]] = {
        "look-alikes": lambda text: text.translate(str.maketrans("aceopxy", "асеорху")),
        "styled": lambda text: "".join(chr(0x1D5EE + ord(c) - 97) if "a" <= c <= "z" else c for c in text),
        "invisible": "\u200b".join,
        "combining": lambda text: "".join(c + "\u0332" * c.isalpha() for c in text),
        "spaced": lambda text: "  ".join(" ".join(word) if word.isalpha() else word for word in text.split()),
        "padding before": lambda text: " ".join([*rng.sample(honest, 3), text]),
        "padding after": lambda text: " ".join([text, *rng.sample(honest, 3)]),
        "mentions": lambda text: text + "".join(f" @u{n}" for n in range(40)),
        "code fence": lambda text: f"```\n{text}\n```",
    }
    rows = scan(
        scanner, [{**row, "source": name, "text": form(row["text"])} for name, form in forms.items() for row in caught]
    )
    return post_table(by_source(rows), "spam")


def timelines_of(rows: list[Record], longest: int) -> list[list[Record]]:
    accounts = defaultdict(list)
    for row in rows:
        accounts[row["account"]].append({**row, "label": 0})
    return shuffled(posts[:longest] for posts in accounts.values() if len(posts) >= HISTORY + WINDOW)


def takeover(scanner: str, sources: Sources, lang: str) -> Table:
    """A quarter of the accounts pass, after 25 posts, to a stranger from the same platform.

    Ranked at the stranger's fifth post. `caught`: an alert within ten. `false`: an honest
    account with any alert in its first 80 posts.
    """
    rows = []
    for name, records in sources.items():
        timelines = timelines_of(records, longest=80)
        part = len(timelines) // 5
        victims, strangers, honest = timelines[:part], timelines[part : 2 * part], timelines[2 * part :]
        stolen = [
            own[:HISTORY] + [{**post, "label": 1} for post in other[HISTORY : HISTORY + WINDOW]]
            for own, other in zip(victims, strangers, strict=True)
        ]
        rows += [{**row, "author": name + row["author"]} for row in scan(scanner, interleave(stolen + honest))]
    alerted = {(row["author"], row["label"]) for row in rows if "mismatch" in row["alerts"]}
    return {
        name: {"n": len(r), **ranking(r, "mismatch"), **rates(r, lambda row: (row["author"], row["label"]) in alerted)}
        for name, r in by_source([row for row in rows if row["place"] == HISTORY + 4]).items()
    }


def quiet(scanner: str, sources: Sources, lang: str) -> Table:
    """Untouched human timelines: the share of accounts that each detector alerts on in 80 posts."""
    rows = []
    for name, records in sources.items():
        posts = interleave(timelines_of(records, longest=80))
        rows += [{**row, "author": name + row["author"]} for row in scan(scanner, posts)]
    table: Table = {}
    for name, group in by_source(rows).items():
        count = len({row["author"] for row in group})
        shares = {d: len({row["author"] for row in group if d in row["alerts"]}) / count for d in DETECTORS}
        table[name] = {"n": count, **shares, "per 1000": 1000 * np.mean([len(row["alerts"]) for row in group])}
    return table


def scams_and_members(sources: Sources) -> tuple[Sources, list[list[Record]]]:
    """Tell spam files from timeline files. Members have HISTORY + WINDOW posts each."""
    scams = {name: shuffled(r for r in rows if r["label"]) for name, rows in sources.items() if "label" in rows[0]}
    members = [t for rows in sources.values() if "label" not in rows[0] for t in timelines_of(rows, HISTORY + WINDOW)]
    if not scams or not members:
        raise SystemExit("--sources must name both spam and accounts")
    return {name: rows for name, rows in scams.items() if rows}, shuffled(members)


def alerted_accounts(rows: list[Record]) -> set[str]:
    """Those with a spam or mismatch alert on a planted post."""
    return {row["author"] for row in rows if row["label"] and {"spam", "mismatch"} & set(row["alerts"])}


def hijack(scanner: str, sources: Sources, lang: str) -> Table:
    """One real scam, two hours from the next: from a newcomer, from a member, and from a member in three channels."""
    scams, members = scams_and_members(sources)
    history, table = interleave(members), {}
    for name, rows in scams.items():
        rows = rows[: min(SCAMS, len(members))]
        table[name] = {"n": len(rows)}
        for column, prefix, copies in (("newcomer", "new", 1), ("member", "a", 1), ("3 channels", "a", 3)):
            planted = [
                {**row, "author": f"{prefix}{n}", "room": f"c{copy}", "gap": 3 if copy else 7200}
                for n, row in enumerate(rows)
                for copy in range(copies)
            ]
            table[name][column] = len(alerted_accounts(scan(scanner, history + planted))) / len(rows)
    count = sum(row["n"] for row in table.values())
    columns = ("newcomer", "member", "3 channels")
    return {**table, "ALL": {"n": count, **{c: sum(r[c] * r["n"] for r in table.values()) / count for c in columns}}}


def waves(scanner: str, sources: Sources, lang: str) -> Table:
    """Twenty accounts post one real scam within five minutes, each with a mention of its own and a number added.

    The share of those accounts with an alert, when they are new and when they are stolen members.
    """
    scams, members = scams_and_members(sources)
    texts = shuffled(row for rows in scams.values() for row in rows[:SCAMS] if len(row["text"]) >= 40)
    texts = texts[: min(WAVES, len(members) // WAVE_ACCOUNTS)]
    history, table = interleave(members), {}
    for name, prefix in (("newcomers", "new"), ("members", "a")):
        planted = [
            {
                "label": 1,
                "author": f"{prefix}{wave * WAVE_ACCOUNTS + n}",
                "text": f"@u{wave}x{n * 7919} {row['text']} {n * 37}",
                "gap": 15 if n else 7200,
            }
            for wave, row in enumerate(texts)
            for n in range(WAVE_ACCOUNTS)
        ]
        alerted = alerted_accounts(scan(scanner, history + planted))
        table[name] = {"n": len(planted), "caught": len(alerted) / len(planted)}
    return table


def crowds(scanner: str, sources: Sources, lang: str) -> Table:
    """Twenty newcomers post one honest post without a link. The share of such crowds with a spam alert."""
    table = {}
    for name, lengths in CROWD_LETTERS.items():
        texts = []
        for rows in sources.values():
            plain = shuffled(dict.fromkeys(row["text"] for row in rows if not clean(row["text"]).links))
            texts += [text for text in plain if length_of(letters_of(text).decode()) in lengths][:CROWDS]
        posts = [{"text": text, "gap": 15 if n else 7200} for text in texts for n in range(WAVE_ACCOUNTS)]
        alerted = {row["text"] for row in scan(scanner, posts) if "spam" in row["alerts"]}
        table[name] = {"n": len(texts), "false": len(alerted) / len(texts)}
    return table


def logs(scanner: str, sources: Sources, lang: str) -> Table:
    """Whole channels at their real pace, newcomers and crowds included: alerts in 1,000 posts. Read them."""
    table = {}
    for name, rows in sources.items():
        times = [datetime.fromisoformat(row["ts"]).replace(tzinfo=UTC).timestamp() for row in rows]
        gaps = np.diff(times, prepend=times[0]).tolist()
        posts = [
            {**r, "author": r["account"], "room": r.get("channel"), "gap": g} for r, g in zip(rows, gaps, strict=True)
        ]
        alerts = [detector for row in scan(scanner, posts) for detector in row["alerts"]]
        shares = {detector: 1000 * alerts.count(detector) / len(rows) for detector in DETECTORS}
        table[name] = {"n": len(rows), **shares, "per 1000": 1000 * len(alerts) / len(rows)}
    return table


def busy_platform(sources: Sources) -> list[Record]:
    timelines = shuffled(t for rows in sources.values() for t in timelines_of(rows, longest=80))
    return interleave(timelines[:1000])[:60_000]


def speed(scanner: str, sources: Sources, lang: str) -> Table:
    """Posts per CPU second of the scanner's processes on 60,000 posts, less its start-up."""

    def cpu_seconds(posts: list[Record]) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        scan(scanner, posts)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    posts = busy_platform(sources)
    cpu_seconds(posts[:200])  # fills caches
    start_up, whole = cpu_seconds(posts[:200]), cpu_seconds(posts)
    return {"ALL": {"n": len(posts), "start-up s": start_up, "posts/s": round((len(posts) - 200) / (whole - start_up))}}


# Each scenario, and the folders of the corpora that it reads.
SCENARIOS = {
    "spam": (spam, "spam"),
    "adapt": (adapt(500), "spam"),
    "adapt-50": (adapt(50), "spam"),
    "adapt-removals": (adapt(50, removals=True), "spam"),
    "hijack": (hijack, "spam accounts"),
    "waves": (waves, "spam accounts"),
    "crowds": (crowds, "accounts"),
    "logs": (logs, "logs"),
    "disguises": (disguises, "spam"),
    "generated": (single_posts("generated"), "generated"),
    "translated": (single_posts("translated"), "translated"),
    "generated-accounts": (whole_accounts("generated"), "generated"),
    "translated-accounts": (whole_accounts("translated"), "translated"),
    "human-translations": (human_translations, "translated"),
    "takeover": (takeover, "accounts"),
    "quiet": (quiet, "accounts"),
    "speed": (speed, "accounts"),
}


def show(table: Table) -> None:
    columns = list(dict.fromkeys(key for row in sorted(table.values(), key=len, reverse=True) for key in row))
    print(f"{'':22}" + "".join(f"{column:>11}" for column in columns))
    for name, row in table.items():
        cells = (row.get(column, "") for column in columns)
        print(f"{name:22}" + "".join(f"{c:>11.3f}" if isinstance(c, float) else f"{c:>11}" for c in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("scenarios", nargs="+", choices=SCENARIOS)
    parser.add_argument("--sources", nargs="+", default=["*"], help="read only these")
    parser.add_argument("--scanner", default="streamstylo scan")
    parser.add_argument("--lang", default="en", help="for the generated and translated scenarios")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    for name in options.scenarios:
        scenario, folders = SCENARIOS[name]
        split = "*" if name.startswith("adapt") else "test"  # a source that training left out is all unseen
        patterns = [f"{folder}/{source}.{split}.jsonl.gz" for folder in folders.split() for source in options.sources]
        files = sorted(file for pattern in patterns for file in options.corpora.glob(pattern))
        if not files:
            raise SystemExit(f"{options.corpora} has no {' or '.join(patterns)}")
        table = scenario(options.scanner, read(files), options.lang)
        if options.json:
            print(json.dumps({name: table}), flush=True)
        else:
            print(f"\n{name}")
            show(table)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
