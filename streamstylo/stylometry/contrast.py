"""Where two sides agree and differ, in features that a reader can check by eye."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, variance
from typing import NamedTuple

from streamstylo.features.catalog import explain, extract, value_of
from streamstylo.features.counting import Features
from streamstylo.text.document import WORD, Document

READABLE = (
    *("habit.", "stop_word.", "slang.", "swear_word.", "smiley.", "grammar.rule.", "grammar.errors"),
    *("word_length.short", "word_length.long", "sentence.words.mean", "richness.type_token_ratio"),
)
# These describe how a file was saved or where a passage was cut.
ACCIDENTAL = ("habit.line_break", "habit.ends_", "habit.small_start")
PASSAGE_WORDS = 250  # about a page: long enough for common habits to show in each
MAX_PASSAGES = 60  # of each side, which bounds the time that a book takes
DIFFERENT, ALIKE = 3.0, 1.0  # in standard errors; 3 is strict, as hundreds of features are compared
MIN_USES = 3  # two sides that hardly use a word do not agree on it


class Contrast(NamedTuple):
    name: str
    known: float
    unknown: float
    distance: float  # in standard errors, judged by how much each side varies from passage to passage


def contrasts(known: Sequence[Document], unknown: Document) -> tuple[list[Contrast], list[Contrast]]:
    """What agrees, the best attested first, and what differs, the clearest first."""
    words = max(min(PASSAGE_WORDS, len(unknown.words) // 2, max(len(doc.words) for doc in known) // 2), 1)
    sides = _passages(known, words), _passages([unknown], words)
    names = {name for side in sides for vector in side for name in vector}
    agree, differ = [], []
    for name in sorted(name for name in names if name.startswith(READABLE) and not name.startswith(ACCIDENTAL)):
        first, second = ([v for vector in side if (v := value_of(vector, name)) is not None] for side in sides)
        if min(len(first), len(second)) < 2:
            continue
        spread = (variance(first) * (len(first) - 1) + variance(second) * (len(second) - 1)) / (len(first + second) - 2)
        uses = float(MIN_USES)
        if explain(name).endswith("per 100 words"):
            # A count varies at least as much as chance makes it.
            spread = max(spread, fmean(first + second) * 100 / words)
            uses = min(sum(first), sum(second)) * words / 100
        error = max(sqrt(spread * (1 / len(first) + 1 / len(second))), 0.02 * fmean(first + second), 1e-9)
        found = Contrast(name, fmean(first), fmean(second), abs(fmean(first) - fmean(second)) / error)
        if found.distance >= DIFFERENT:
            differ.append(found)
        elif found.distance <= ALIKE and uses >= MIN_USES and _near(found.known, found.unknown):
            agree.append((not name.startswith(("grammar.rule.", "slang.", "smiley.")), -uses, found))
    return [found for *_, found in sorted(agree)], sorted(differ, key=lambda found: -found.distance)


def _near(first: float, second: float) -> bool:
    return min(first, second) > 0.75 * max(first, second)


def _passages(docs: Sequence[Document], words: int) -> list[Features]:
    spans = []
    for doc in docs:
        starts = [match.start() for match in WORD.finditer(doc.sample)]
        count = len(starts) // words
        cuts = [0, *(starts[part * len(starts) // count] for part in range(1, count)), len(doc.sample)]
        spans += [(doc, cuts[part], cuts[part + 1]) for part in range(count)]
    vectors = []
    for doc, start, end in spans[:: -(-len(spans) // MAX_PASSAGES) or 1]:
        errors = None if doc.errors is None else [error for error in doc.errors if start <= error.start < end]
        vectors.append(extract(Document(doc.sample[start:end], doc.lang, errors=errors)))
    return vectors
