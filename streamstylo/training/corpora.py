"""Labelled examples from a corpora folder: `<task>/<source>.train.jsonl[.gz]`. Test files are never opened."""

import gzip
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from textwrap import wrap
from typing import Literal, TypeVar
from zlib import crc32

import msgspec
from msgspec import Struct

from streamstylo.errors import UserError
from streamstylo.text.cleaning import Cleaned, clean
from streamstylo.text.language import identify

HELD_BACK_SHARE = 5  # one group in five sets thresholds and is not fitted on
DOCUMENT_CHARS = 4000
# Traces of how a corpus was collected, which would give its labels away.
TOKENISED = re.compile(r" (?=[,.!?;:)](?: |$)|n' ?t\b|' ?(?:s|m|re|ve|ll|d)\b)|(?<=\() |(?<= n') (?=t\b)")
PLACEHOLDER = re.compile(r"&lt;[A-Z#]+&gt;|<[A-Z#]+>|#[A-Z_]+#|\(PERSON\d+\)|\[[A-Z]+\d+\]|\bXX+\b")
BROKEN_LINK = re.compile(r"\b(https?) //")


class Row(Struct):
    text: str
    id: str | int | None = None
    label: Literal[0, 1] | bool | None = None
    account: str | int | None = None
    group: str | None = None
    lang: str | None = None
    domain: str | None = None
    origin: str | None = None


class Problem(Struct):
    unknown: str
    known: list[str]
    lang: str | None = None


AnyRow = TypeVar("AnyRow", Row, Problem)


class Example(Struct):
    text: Cleaned
    lang: str
    label: int
    source: str
    account: str
    group: str
    held_back: bool


class Corpora(dict[str, list[Example]]):
    """Examples by task, each read when it is first asked for. `leave_out` names sources, or `source/domain`."""

    def __init__(self, folder: Path, leave_out: Collection[str] = ()) -> None:
        self._folder, self._leave_out = folder, leave_out

    def __missing__(self, task: str) -> list[Example]:
        self[task] = []
        for path in sorted((self._folder / task).glob("*.train.jsonl*")):
            source = path.name.split(".")[0]
            if source not in self._leave_out:
                rows = _paragraphs(path) if task == "verification" else self._posts(path, source, task)
                self[task] += [_example(row, source, task) for row in rows]
        return self[task]

    def _posts(self, path: Path, source: str, task: str) -> Iterator[Row]:
        for row in _rows(path, Row, "account" if task == "accounts" else "label"):
            # A human translation is neither class: its topics are those of one, its author of the other.
            if f"{source}/{row.domain}" not in self._leave_out and row.origin != "human-translation":
                yield row


def _paragraphs(path: Path) -> Iterator[Row]:
    """The paragraphs of verification problems' texts, as honest writing in languages that the posts lack."""
    texts = {text: row.lang for row in _rows(path, Problem, "unknown") for text in (row.unknown, *row.known)}
    return (Row(piece, lang=lang) for text, lang in texts.items() for piece in wrap(text[:DOCUMENT_CHARS], 600))


def require_both_labels(examples: list[Example], task: str) -> None:
    if len({(example.label, example.held_back) for example in examples}) < 4:
        raise UserError(f"Training {task} needs more posts of both labels, 0 and 1: at least about 50 of each.")


def _rows(path: Path, kind: type[AnyRow], needed: str) -> list[AnyRow]:
    rows = []
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    rows.append(msgspec.json.decode(line, type=kind))
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise UserError(f"{path}, line {number}: {error}") from None
                if getattr(rows[-1], needed) is None:
                    raise UserError(f"{path}, line {number}: `{needed}` is missing")
    return rows


def _example(row: Row, source: str, task: str) -> Example:
    text = row.text
    if task != "accounts":
        text = BROKEN_LINK.sub(r"\1://", PLACEHOLDER.sub("0" if task == "spam" else "", TOKENISED.sub("", text)))
    cleaned = clean(text)
    group = str(row.account) if task == "accounts" else row.group or cleaned.folded[:40]
    held_back = crc32(group.encode()) % (HELD_BACK_SHARE if task in ("accounts", "spam") else 2 * HELD_BACK_SHARE) == 0
    lang = row.lang or identify(cleaned.prose)
    return Example(cleaned, lang, int(row.label or 0), source, f"{source}/{row.account}", group, held_back)
