"""The files that the manual's examples name, as a reader would have them."""

import csv
import gzip
import mailbox
import shutil
from email.message import EmailMessage

from tests.records import json_lines
from tests.samples import ADVERT, HONEST, NUISANCE, RECORDS, SAMPLE
from tests.sources import platforms
from tests.sources.test_formats import long_window, workbook
from tests.stylometry.writers import SENTENCES, write
from tests.training.corpora import both, shuffles


def _table(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def _mailbox(path):
    message = EmailMessage()
    message["From"], message["Message-ID"] = "ann@list.example", "<1@list.example>"
    message.set_content(ADVERT)
    box = mailbox.mbox(path)
    box.add(message)
    box.close()


def _documents(path):
    rows = [
        {"id": f"{style}{n}", "author": style, "age": style, "region": style[::-1], "text": write(style, n)}
        for style in SENTENCES
        for n in range(6)
    ]
    _table(path, rows)


def _judged(path):
    rows = both(shuffles(NUISANCE, 100), shuffles(HONEST, 100))
    _table(path, [{"account": f"j{n}", "text": row["text"], "label": row["label"]} for n, row in enumerate(rows)])


def _authors(path):
    path.mkdir()
    for style in SENTENCES:
        (path / f"{style}.txt").write_text(write(style, 0, 120))


def _reddit(path):
    path.write_bytes(long_window(json_lines(record for record, _ in platforms.live("reddit")).encode()))


def _slack(path):
    (folder := path.with_suffix("")).mkdir()
    shutil.move(platforms.write_export("slack", ADVERT, folder, zipped=True), path)


# By a pattern of the file's name; the first that fits is used.
MAKERS = {
    r"problems\.jsonl": lambda path: path.write_text(
        json_lines([{"id": "1", "lang": "en", "known": [write("formal", 0)], "unknown": write("formal", 1)}])
    ),
    r"(posts|export)\.jsonl": lambda path: shutil.copy(SAMPLE, path),
    r"posts\.jsonl\.gz": lambda path: path.write_bytes(gzip.compress(SAMPLE.read_bytes())),
    r"export\.csv": lambda path: _table(path, RECORDS),
    r"removed\.csv": lambda path: _table(path, [{"account": f"r{n}", "text": t} for n, t in enumerate(NUISANCE)]),
    r"judged\.csv": _judged,
    r"(known|labelled|essays)\.csv": _documents,
    r"(questioned|new)\.csv": lambda path: _table(path, [{"id": "q", "text": write("casual", 9)}]),
    r"(a|b|letter|essay|other)\.txt": lambda path: path.write_text(write("formal", path.name)),
    r"authors": _authors,
    r"\w+\.mbox": _mailbox,
    r"[\w-]*export\.zip": _slack,
    r"R[CS]_[\d-]+\.zst": _reddit,
    r"comments\.xlsx": lambda path: path.write_bytes(workbook(posts=[["user", "comment"], ["ann", ADVERT]])),
}
