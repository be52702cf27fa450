"""Labelled examples, from corpora folders (`<task>/<source>.train.jsonl[.gz]`) and files of exported labels.

A folder's test files are never opened.
"""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import wrap
from typing import Any, Literal, TypeVar
from zlib import crc32

import msgspec
from msgspec import Struct

from streamstylo.errors import BadRecord, UserError
from streamstylo.sources.records import Rejected, read_records
from streamstylo.sources.times import TimeReader
from streamstylo.text.cleaning import Cleaned, clean
from streamstylo.text.language import identify

log = logging.getLogger(__name__)

LABELLED_TASKS = ("spam", "generated", "translated")
HELD_BACK_ONE_IN = 5  # groups that set thresholds and measure the result, and are not fitted on
MACHINE_TEXT_HELD_BACK_ONE_IN = 10  # those corpora are large, so a smaller share is enough
GROUP_CHARS = 40  # texts that start alike are taken for copies, and kept on one side of the split
DOCUMENT_CHARS, PARAGRAPH_CHARS = 4000, 600  # a verification text gives a few pieces, each as long as a long post
# Traces of how a corpus was collected, which would give its labels away.
TOKENISED = re.compile(r" (?=[,.!?;:)](?: |$)|n' ?t\b|' ?(?:s|m|re|ve|ll|d)\b)|(?<=\() |(?<= n') (?=t\b)")
PLACEHOLDER = re.compile(r"&lt;[A-Z#]+&gt;|<[A-Z#]+>|#[A-Z_]+#|\(PERSON\d+\)|\[[A-Z]+\d+\]|\bXX+\b")
BROKEN_LINK = re.compile(r"\b(https?) //")
TIMES = TimeReader()


class TooLittleData(UserError):
    """A part cannot be both fitted and measured on these examples."""


class CorpusRow(Struct):
    text: str
    label: Literal[0, 1] | bool | None = None
    account: str | int | None = None
    group: str | None = None
    lang: str | None = None
    domain: str | None = None
    origin: str | None = None
    ts: Any = None
    channel: str | int | None = None


class VerificationRow(Struct):
    unknown: str
    known: list[str]
    lang: str | None = None


class LabelRow(Struct):
    """A moderator's label, as a feedback event. A `label` of None withdraws the earlier one."""

    detector: str
    post_id: str | int
    label: Literal[0, 1] | bool | None
    account: str | int | None = None
    text: str | None = None
    links: list[str] | None = None
    quoted: str | None = None
    lang: str | None = None


AnyRow = TypeVar("AnyRow", CorpusRow, VerificationRow, LabelRow)


class Example(Struct):
    text: Cleaned
    lang: str
    label: int
    source: str
    account: str
    group: str
    held_back: bool
    quotes: tuple[Cleaned, ...] = ()  # of a moderated post, whose label may be about one of them
    raw: str = ""  # these three are for the signals of spam, which look at markup and behaviour
    ts: float | None = None
    channel: str | None = None


class Corpora(dict[str, list[Example]]):
    """Examples by task, each read when it is first asked for. `leave_out` has `source` or `source/domain-or-origin`."""

    def __init__(self, paths: Sequence[Path], leave_out: Collection[str] = ()) -> None:
        self._folders, self._leave_out = [path for path in paths if path.is_dir()], leave_out
        files = [path for path in paths if not path.is_dir() and _source_of(path) not in leave_out]
        rows = [(_source_of(path), _convert(*record, LabelRow)) for path in files for record in _records(path)]
        self._labels = _labels_in_force(rows, LABELLED_TASKS)

    def __missing__(self, task: str) -> list[Example]:
        examples: list[Example] = []
        for path in (path for folder in self._folders for path in sorted((folder / task).glob("*.train.jsonl*"))):
            if _source_of(path) not in self._leave_out:
                examples += _paragraphs(path) if task == "verification" else self._posts(path, task)
        self[task] = examples + [_label_example(source, row) for source, row in self._labels if row.detector == task]
        return self[task]

    def _posts(self, path: Path, task: str) -> Iterator[Example]:
        source, needed, labels = _source_of(path), "account" if task == "accounts" else "label", []
        for place, record in _records(path):
            if record.get("type") == "feedback" and task in LABELLED_TASKS:
                labels.append((source, _convert(place, record, LabelRow)))
                continue
            row = _convert(place, record, CorpusRow)
            if getattr(row, needed) is None:
                raise UserError(f"{place}: `{needed}` is missing")
            # A human translation is neither class: it has the topics of machine translations, and a human author.
            is_left_out = any(f"{source}/{part}" in self._leave_out for part in (row.domain, row.origin))
            if not is_left_out and row.origin != "human-translation":
                yield _corpus_example(row, source, task)
        yield from (_label_example(*label) for label in _labels_in_force(labels, [task]))


def require_both_labels(examples: list[Example], task: str) -> None:
    if len({(example.label, example.held_back) for example in examples}) < 4:
        raise TooLittleData(f"Training {task} needs more posts of both labels, 0 and 1: at least about 50 of each.")


def _source_of(path: Path) -> str:
    return path.name.split(".")[0]


def _records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for record in read_records(path):
        if isinstance(record, Rejected):
            raise UserError(f"{record.place}: {record.cause}")
        yield record


def _convert(place: str, record: dict[str, Any], kind: type[AnyRow]) -> AnyRow:
    try:
        return msgspec.convert(record, kind)
    except msgspec.ValidationError as error:
        raise UserError(f"{place}: {error}") from None


def _labels_in_force(rows: Iterable[tuple[str, LabelRow]], tasks: Collection[str]) -> list[tuple[str, LabelRow]]:
    """The last label on each post, with its source. Those that cannot train one of `tasks` are counted in the log."""
    latest = {(row.detector, str(row.account), str(row.post_id)): (source, row) for source, row in rows}
    usable, unused = [], Counter[str]()
    for source, row in latest.values():
        if row.label is None:
            continue
        if row.detector not in tasks:
            unused[f"for `{row.detector}`; only those for {', '.join(tasks)} train here"] += 1
        elif not (row.text or row.links or row.quoted):
            unused["without a text"] += 1
        else:
            usable.append((source, row))
    for cause, count in unused.items():
        log.warning("Not used: %d %s %s.", count, "label" if count == 1 else "labels", cause)
    return usable


def _paragraphs(path: Path) -> Iterator[Example]:
    """The paragraphs of verification problems' texts, as honest writing in languages that the posts lack."""
    rows = (_convert(*record, VerificationRow) for record in _records(path))
    for text, lang in {text: row.lang for row in rows for text in (row.unknown, *row.known)}.items():
        for piece in wrap(text[:DOCUMENT_CHARS], PARAGRAPH_CHARS):
            yield _corpus_example(CorpusRow(piece, lang=lang), _source_of(path), "verification")


def _corpus_example(row: CorpusRow, source: str, task: str) -> Example:
    text = row.text
    if task != "accounts":
        text = BROKEN_LINK.sub(r"\1://", PLACEHOLDER.sub("0" if task == "spam" else "", TOKENISED.sub("", text)))
    cleaned = clean(text)
    group = str(row.account) if task == "accounts" else row.group or cleaned.folded[:GROUP_CHARS]
    one_in = HELD_BACK_ONE_IN if task in ("accounts", "spam") else MACHINE_TEXT_HELD_BACK_ONE_IN
    lang, held_back = row.lang or identify(cleaned.prose), crc32(group.encode()) % one_in == 0
    example = Example(cleaned, lang, int(row.label or 0), source, f"{source}/{row.account}", group, held_back, raw=text)
    if task == "accounts":
        example.channel = None if row.channel is None else str(row.channel)
        with suppress(BadRecord):  # a time only adds to what a post teaches
            example.ts = TIMES.seconds(row.ts)
    return example


def _label_example(source: str, row: LabelRow) -> Example:
    """The post as the detectors saw it, with its hidden links and its quotes."""
    cleaned = clean(row.text or "", row.links or ())
    quotes = tuple(clean(quote) for quote in (cleaned.quoted, row.quoted) if quote)
    # Spam is copied from account to account, while machine text is a habit of one account.
    by_account = row.detector != "spam" and row.account is not None
    group = str(row.account) if by_account else (quotes[-1] if quotes else cleaned).folded[:GROUP_CHARS]
    lang, held_back = row.lang or identify(cleaned.prose), crc32(group.encode()) % HELD_BACK_ONE_IN == 0
    account = f"{source}/{row.account}"
    return Example(cleaned, lang, int(row.label or 0), source, account, group, held_back, quotes, row.text or "")
