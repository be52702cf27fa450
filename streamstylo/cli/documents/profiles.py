"""The `profile` command."""

from collections.abc import Sequence
from pathlib import Path

from streamstylo.cli.documents.job import Job, print_records
from streamstylo.cli.terminal import plural, progress
from streamstylo.errors import UserError
from streamstylo.sources.columns import list_keys, tidy
from streamstylo.sources.records import Rejected
from streamstylo.stylometry.load import Text
from streamstylo.stylometry.profiling import parse_chain, profile
from streamstylo.stylometry.texts import MIN_WORDS
from streamstylo.text.document import Document


def print_profiles(job: Job, train: Sequence[Path], files: Sequence[Path], columns: Sequence[str], method: str) -> None:
    chain = parse_chain(method)
    names = list(dict.fromkeys(map(tidy, columns)))
    if taken := {"id", "text"}.intersection(names):
        raise UserError(f"The column {taken.pop()!r} cannot be a label.")
    questioned = job.texts(files, min_words=MIN_WORDS)
    every = job.texts(train)
    labellings = [_labelling(every, name) for name in names]
    known, labels = [], []
    for text, row in zip(every, zip(*labellings, strict=True), strict=True):
        if any(row):
            known.append(Document(text.text, text.lang))
            labels.append(row)
        else:
            job.reject(Rejected(text.place, f"no {' or '.join(names)} found"))

    def annotate(docs: Sequence[Document], annotator: str) -> list[Document]:
        return job.annotate_all(docs, grammar=annotator == "languagetool", parse=annotator == "spacy")

    with progress(f"Learning from {plural(len(known), 'text')}", 1) as advance:
        choices = profile(chain, known, labels, [Document(t.text, t.lang) for t in questioned], annotate, advance)
    records: list[dict[str, object]] = [{"id": text.id} for text in questioned]
    for record, chosen in zip(records, choices, strict=True):
        for name, choice in zip(names, chosen, strict=True):
            record |= {name: choice.label} | ({f"{name}_by": choice.by} if len(chain) > 1 else {})
    print_records(records, nothing="tied")


def _labelling(texts: Sequence[Text], name: str) -> list[str | None]:
    """One column's labels. "Female" and "female" are one label, spelled as it first was."""
    spellings: dict[str, str] = {}
    written = (text.label(name) for text in texts)
    labels = [spellings.setdefault(label.casefold(), label) if label else None for label in written]
    if not spellings:
        raise UserError(f"No training text has a value for {name!r}. The columns are: {list_keys(texts[0].fields)}.")
    if len(spellings) == 1:
        raise UserError(f"The column {name!r} has only one value, so there is nothing to tell apart.")
    return labels
