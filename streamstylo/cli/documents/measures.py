"""The `features` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamstylo.cli.documents.job import Job
from streamstylo.cli.terminal import on_terminal, print_table, write_json_lines
from streamstylo.features.catalog import explain
from streamstylo.features.space import FeatureSpace
from streamstylo.stylometry.load import is_one_text


def print_features(
    job: Job,
    files: Sequence[Path],
    corpus: Sequence[Path],
    fitting: dict[str, Any],
    *,
    space: Path | None,
    save_space: Path | None,
    form: str | None,
    parse: bool,
) -> None:
    fitted = FeatureSpace.load(space) if space else None
    texts = job.texts(files)
    docs = job.annotate_all(texts, grammar=True, parse=parse)
    if fitted is None:
        training = job.texts(corpus) if corpus else texts
        training_docs = job.annotate_all(training, grammar=True, parse=parse) if corpus else docs
        fitted = FeatureSpace.fit(training_docs, [text.label("account") or "" for text in training], **fitting)
    if save_space:
        fitted.save(save_space)
    alone = len(files) == 1 and is_one_text(files[0])
    for text, doc in zip(texts, docs, strict=True):
        vector = {name: round(value, 6) for name, value in fitted.transform(doc).items()}
        if form == "table" or (form is None and on_terminal()):
            rows = ((name, value, explain(name)) for name, value in vector.items())
            print_table(["feature", "value", "meaning"], rows, title=f"{text.id} ({doc.lang})")
        else:
            write_json_lines([vector if alone else {"id": text.id, **vector}])
