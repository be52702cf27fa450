"""A text with everything that annotation found in it, as plain data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import log2
from typing import NamedTuple

import regex

# Scripts written without spaces count each character as a word.
WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|\p{L}[\p{L}\p{M}]*+(?:['’]\p{L}[\p{L}\p{M}]*+)*+")
TOKEN = regex.compile(rf"{WORD.pattern}|\p{{N}}++|\S")
MIN_COLLOCATION_BITS = 3  # pointwise mutual information; a pair eight times as common as chance is seldom an accident
PIECE_CHARS = 10_000  # an annotator's memory and a request's time grow with the text
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
_SENTENCE_BREAK = regex.compile(r"(?<=[.!?…;。！？؟।][\"'”’»)]?)\s++(?!\p{Ll})|\n[^\S\n]*+\n\s*+")
_MONTH = (
    r"(?:january|february|march|april|may|june|july|august|september|october|november|december"
    r"|enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre"
    r"|ιανουαρίου|φεβρουαρίου|μαρτίου|απριλίου|μαΐου|ιουνίου|ιουλίου|αυγούστου|σεπτεμβρίου|οκτωβρίου|νοεμβρίου"
    r"|δεκεμβρίου)"
)
_DATE = regex.compile(
    rf"\b(?:\d{{4}}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{{2,4}}|\d\d?:\d\d(?::\d\d)?"
    rf"|\d\d?(?:st|nd|rd|th)? (?:de |of )?{_MONTH}(?:,? (?:de )?\d{{4}})?"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?(?:, \d{{4}})?)\b",
    regex.IGNORECASE,
)


class Token(NamedTuple):
    """Without a spaCy model only `text` and `start` are filled. `head` is an index into the document's tokens."""

    text: str
    start: int
    lemma: str = ""
    pos: str = ""
    morph: str = ""
    dep: str = ""
    head: int = -1


class Span(NamedTuple):
    label: str
    start: int
    end: int


class GrammarError(NamedTuple):
    """`message` describes the rule; LanguageTool's own message is not kept, because it quotes the text."""

    rule: str
    category: str
    start: int
    end: int
    message: str


@dataclass
class Document:
    """`text` is the original. Annotation and features cover `sample`, its first `limit` characters."""

    text: str
    lang: str
    limit: int | None = None
    annotated_by: list[str] = field(default_factory=list)
    parse: list[list[Token]] = field(default_factory=list)  # by sentence
    entities: list[Span] = field(default_factory=list)
    errors: list[GrammarError] | None = None

    @cached_property
    def sample(self) -> str:
        return _SURROGATE.sub("\ufffd", self.text[: self.limit])  # neither annotator takes a lone surrogate

    @cached_property
    def words(self) -> list[str]:
        """Lower-cased, and cut the same way with or without spaCy, so that lexical measures stay comparable."""
        return words_of(self.sample)

    @cached_property
    def sentences(self) -> list[str]:
        return [sentence for sentence in _SENTENCE_BREAK.split(self.sample) if WORD.search(sentence)]

    @cached_property
    def tokens(self) -> list[Token]:
        if self.parse:
            return [token for sentence in self.parse for token in sentence]
        return [Token(match[0], match.start()) for match in TOKEN.finditer(self.sample)]

    @cached_property
    def dates(self) -> list[Span]:
        """Dates and times. Only the English model marks them, so written-out forms are also matched by pattern."""
        named = [span for span in self.entities if span.label in ("DATE", "TIME")]
        covered = {place for span in named for place in range(span.start, span.end)}
        written = [match.span() for match in _DATE.finditer(self.sample)]
        new = [Span("DATE", *span) for span in written if covered.isdisjoint(range(*span))]
        return sorted(named + new, key=lambda span: span.start)

    @cached_property
    def collocations(self) -> dict[tuple[str, str], int]:
        """Repeated word pairs that meet at least eight times as often as chance would have it, with their counts."""
        single, total = Counter(self.words), len(self.words)
        return {
            (first, second): count
            for (first, second), count in Counter(pairwise(self.words)).items()
            if count > 1 and log2(count * total / (single[first] * single[second])) >= MIN_COLLOCATION_BITS
        }


def words_of(text: str) -> list[str]:
    return WORD.findall(text.lower().replace("’", "'"))


def pieces(text: str, size: int = PIECE_CHARS) -> Iterator[tuple[int, str]]:
    """Cut a long text, at a paragraph or sentence end where there is one, and give each piece with its offset."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            cuts = (text.rfind(mark, start + size // 2, end) + len(mark) for mark in ("\n\n", ". ", "\n", " "))
            end = next((cut for cut in cuts if cut > start + size // 2), end)
        yield start, text[start:end]
        start = end
