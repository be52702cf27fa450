"""What the document commands share: settings, annotators, refused records and the exit status."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamstylo.cli.terminal import on_terminal, plural, print_table, progress, say, write_json_lines
from streamstylo.errors import BadRecord, UserError
from streamstylo.settings import load_settings
from streamstylo.sources.records import Rejected
from streamstylo.stylometry.load import Text, read_texts
from streamstylo.stylometry.texts import language_code
from streamstylo.text.document import Document

if TYPE_CHECKING:
    from streamstylo.text.annotation import Annotator

BATCH_SIZE = 8  # documents annotated between two updates of the progress bar


class Job:
    def __init__(self, config: Path | None, lang: str | None) -> None:
        self.lang = language_code(lang)
        if lang and not self.lang:
            raise UserError(f"Unknown language {lang!r}. Give a code such as en, es, el or nl.")
        self._languagetool = load_settings(config).languagetool
        self._said: set[str] = set()
        self.rejected = 0

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if "annotator" in vars(self):
            self.annotator.close()
        if isinstance(error, BadRecord):
            raise UserError(f"{error}.") from None
        if error is None and self.rejected:
            say(f"{plural(self.rejected, 'record')} rejected.")
            raise click.exceptions.Exit(1)

    @cached_property
    def annotator(self) -> "Annotator":
        from streamstylo.text.annotation import Annotator

        return Annotator(self._languagetool, patient=True)

    def reject(self, record: Rejected) -> None:
        self.rejected += 1
        say(f"{record.place}: {record.cause}")

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(message)

    def texts(self, paths: Sequence[Path], *, min_words: int = 1, label: str | None = None) -> list[Text]:
        texts = list(read_texts(paths, self.reject, lang=self.lang, min_words=min_words, label=label))
        if not texts:
            raise UserError(f"There is no usable text in {', '.join(map(str, paths))}.")
        return texts

    def annotate(self, texts: Sequence[str], lang: str, *, grammar: bool, parse: bool) -> list[Document]:
        """Annotate with what is at hand, and say once what is not."""
        docs = self.annotator.annotate(texts, lang, grammar, parse=parse)
        if lang == "und":
            self.say_once("The language of a text could not be told, so it gets surface features only. Give --lang.")
            return docs
        if grammar and not self._languagetool:
            self.say_once('Grammar is not checked: set STREAMSTYLO_LANGUAGETOOL to a server\'s URL, or to "local".')
        elif grammar and any(doc.errors is None for doc in docs) and self.annotator.health()["languagetool"]:
            self.say_once(f"Grammar is not checked in {lang!r}: the LanguageTool server does not have that language.")
        return docs

    def annotate_all(self, docs: Sequence[Text | Document], *, grammar: bool, parse: bool) -> list[Document]:
        by_language = defaultdict(list)
        for number, doc in enumerate(docs):
            by_language[doc.lang].append(number)
        done: dict[int, Document] = {}
        with progress("Annotating", len(docs)) as advance:
            for lang, numbers in by_language.items():
                for start in range(0, len(numbers), BATCH_SIZE):
                    batch = numbers[start : start + BATCH_SIZE]
                    annotated = self.annotate([docs[n].text for n in batch], lang, grammar=grammar, parse=parse)
                    done.update(zip(batch, annotated, strict=True))
                    advance(len(batch))
        return [done[number] for number in range(len(docs))]


def print_records(records: Iterable[dict[str, Any]], *, nothing: str = "-") -> None:
    """A table on a terminal; in a pipe, each JSON line as soon as it is ready."""
    if not on_terminal():
        for record in records:
            write_json_lines([record])
    elif rows := list(records):
        print_table(list(rows[0]), ([nothing if value is None else value for value in row.values()] for row in rows))
