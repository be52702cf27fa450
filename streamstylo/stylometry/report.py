"""The page of `verify --report`: one file, with no script and nothing loaded from elsewhere."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from streamstylo.features.catalog import explain
from streamstylo.features.lexical import MAX_WORD_LENGTH, length_curve
from streamstylo.stylometry.contrast import Contrast, contrasts
from streamstylo.stylometry.kern import RATIO
from streamstylo.stylometry.verification import Answer
from streamstylo.text.document import Document, GrammarError

SHOWN_FEATURES = 10
SHOWN_RULES = 12
SHOWN_TEXTS = 20
SHOWN_CHARACTERS = 20_000
FEW_WORDS = 300


def render_verification(
    known: Sequence[Document], unknown: Document, unknown_name: str, answer: Answer, *, method: str, impostors: bool
) -> str:
    agree, differ = contrasts(known, unknown)
    words = sum(len(doc.words) for doc in known), len(unknown.words)
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    return environment.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).render(
        headline=answer.answer,
        answer=answer,
        kern=method == "kern",
        threshold=RATIO if method == "kern" else 0.5,
        impostors=impostors,
        unknown_name=unknown_name,
        known_count=len(known),
        words=words,
        few_words=min(words) < FEW_WORDS,
        chart=_chart(known, unknown),
        agree=[_row(found) for found in agree[:SHOWN_FEATURES]],
        differ=[_row(found) for found in differ[:SHOWN_FEATURES]],
        checked=all(doc.errors is not None for doc in (*known, unknown)),
        rules=_rules(known, unknown),
        texts=[
            {"pieces": list(_marked(doc)), "words": len(doc.words), "cut": len(doc.sample) > SHOWN_CHARACTERS}
            for doc in (unknown, *known[:SHOWN_TEXTS])
        ],
    )


def _chart(known: Sequence[Document], unknown: Document) -> dict[str, Any]:
    curves = [length_curve("", words) for words in ([word for doc in known for word in doc.words], unknown.words)]
    percents = [[100 * curve[f".{length}"] for length in range(1, MAX_WORD_LENGTH + 1)] for curve in curves]
    step = 5 if max(map(max, percents)) <= 40 else 20
    top = step * ceil(max(map(max, percents)) / step)
    return {"curves": percents, "top": top, "step": step, "means": [curve[".mean"] for curve in curves]}


def _row(found: Contrast) -> dict[str, Any]:
    line = explain(found.name)
    is_share = line.startswith(("share of", "how often")) or "as a share" in line
    values = found.known, found.unknown
    shown = [f"{value:.0%}" if is_share else f"{value:.1f}" for value in values]
    return {"line": line[0].upper() + line[1:], "shown": shown, "bars": [100 * value / max(values) for value in values]}


def _rules(known: Sequence[Document], unknown: Document) -> list[tuple[str, int, int]]:
    """Rules that both sides break come first."""
    first, second = (Counter(e.message for doc in side for e in doc.errors or ()) for side in (known, [unknown]))
    ranked = sorted(first + second, key=lambda rule: (-min(first[rule], second[rule]), -first[rule] - second[rule]))
    return [(rule, first[rule], second[rule]) for rule in ranked[:SHOWN_RULES]]


def _marked(doc: Document) -> Iterator[tuple[str, GrammarError | None]]:
    text, position = doc.sample[:SHOWN_CHARACTERS], 0
    for error in sorted(doc.errors or (), key=lambda error: error.start):
        if position <= error.start < error.end <= len(text):
            yield text[position : error.start], None
            yield text[error.start : error.end], error
            position = error.end
    yield text[position:], None
