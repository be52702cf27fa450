"""The `attribute` command."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from streamstylo.cli.documents.job import Job, print_records
from streamstylo.cli.terminal import plural, progress
from streamstylo.sources.records import Rejected
from streamstylo.stylometry.attribution import MIN_CONFIDENCE, Attributor
from streamstylo.stylometry.texts import MIN_WORDS


def print_authors(job: Job, train: Sequence[Path], files: Sequence[Path], min_confidence: float | None) -> None:
    questioned = job.texts(files, min_words=MIN_WORDS)
    texts, authors = [], []
    for text in job.texts(train, min_words=0, label="account"):
        if author := text.label("account"):
            texts.append(text.text)
            authors.append(author)
        else:
            job.reject(Rejected(text.place, "the author is empty"))
    with progress(f"Learning from {plural(len(texts), 'text')}", 1) as advance:
        attributor = Attributor(texts, authors, advance)
    threshold = MIN_CONFIDENCE if min_confidence is None else min_confidence

    def answers() -> Iterator[dict[str, Any]]:
        with progress("Attributing", len(questioned)) as advance:
            for text in questioned:
                yield {"id": text.id, **attributor.attribute(text.text, text.lang, threshold)._asdict()}
                advance()

    print_records(answers(), nothing="none of them")
