"""Makes documents ready for comparison, the same way in training and in use."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pycld2

from streamstylo.errors import BadRecord
from streamstylo.text.cleaning import clean
from streamstylo.text.document import WORD
from streamstylo.text.language import SAMPLE_CHARS, UNKNOWN, identify

MIN_WORDS = 20  # about a sentence; with less, two passages of a text cannot be compared
SHORT_WORDS = 50  # shorter texts are joined where they can be, and otherwise leave the answer unclear
MAX_CHARACTERS = 5_000_000  # more than a long novel, so a larger file is most likely a mistake
_CODES = {name.lower(): code for name, code in pycld2.LANGUAGES} | {code: code for _, code in pycld2.LANGUAGES}
_CODES |= {code: code for code in ("he", "jv", "nb")}
# In a post these open code or a signature, which cleaning drops. In a document they are mostly a break between
# scenes, or a typist's quotation marks.
_SCENE_BREAK = re.compile(r"~{3,}|^-- ?$(?=[\s\S]{600})", re.MULTILINE)
_BACKTICK_QUOTE = re.compile(r"(?<=\w)`(?=\w)|(?<!`)``(?!`)")


def prepare(text: str, name: str, min_words: int = MIN_WORDS) -> str:
    """The author's own text, without markup, quoted replies or links. `name` says which text it is in a refusal."""
    if len(text) > MAX_CHARACTERS:
        raise BadRecord(f"{name} has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    if not text.strip():
        raise BadRecord(f"{name} is empty")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = _BACKTICK_QUOTE.sub(lambda marks: "'" * len(marks[0]), _SCENE_BREAK.sub("* * *", text))
    own = clean(unicodedata.normalize("NFC", text)).authored
    if (words := count_words(own, min_words)) < min_words:
        aside = " outside quotations, code and links" if count_words(text, min_words) > words else ""
        raise BadRecord(f"{name} is too short: it needs {min_words} or more words{aside}, and has {words}")
    return own


def count_words(text: str, at_most: int) -> int:
    return sum(1 for _ in zip(range(at_most), WORD.finditer(text), strict=False))


def language_of(texts: Iterable[str], stated: object = None) -> str:
    """The stated language, as a code ("en", "en-GB") or an English name; failing that, what most passages are in."""
    if code := language_code(stated):
        return code
    passages = (
        text[start : start + SAMPLE_CHARS]
        for text in texts
        for start in range(0, len(text), len(text) // 5 + SAMPLE_CHARS)
    )
    votes = Counter(lang for lang in map(identify, passages) if lang != UNKNOWN)
    return votes.most_common(1)[0][0] if votes else UNKNOWN


def language_code(stated: object) -> str | None:
    return _CODES.get(str(stated or "").strip().lower().replace("_", "-").partition("-")[0])


def join_short(texts: Sequence[str], min_words: int) -> list[str]:
    """Join neighbours until each text has `min_words`, or only one is left."""
    groups: list[list[str]] = []
    words = min_words
    for text in texts:
        if words >= min_words:
            groups.append([])
            words = 0
        groups[-1].append(text)
        words += count_words(text, min_words)
    if words < min_words and len(groups) > 1:
        groups[-2:] = [groups[-2] + groups[-1]]
    return ["\n\n".join(group) for group in groups]


def spread_over(texts: list[str], count: int) -> list[str]:
    """At most `count` of the texts, evenly spaced."""
    return texts if len(texts) <= count else [texts[n * len(texts) // count] for n in range(count)]


@dataclass(frozen=True)
class Problem:
    """Is `unknown` by the author of `known`?"""

    known: list[str]
    unknown: str
    lang: str

    @classmethod
    def of(cls, known: Sequence[str], unknown: str, lang: object = None, names: Sequence[str] = ()) -> "Problem":
        """Prepare raw texts, or raise BadRecord. `names` are those of the known texts and then the unknown one."""
        if not known:
            raise BadRecord("there is no known text")
        names = names or [*(f"known text {number}" for number in range(1, len(known) + 1)), "the unknown text"]
        # A text given twice would make the author look more constant than they are.
        own = list(dict.fromkeys(prepare(text, name, 0) for text, name in zip(known, names, strict=False)))
        if (words := count_words("\n".join(own), MIN_WORDS)) < MIN_WORDS:
            what = names[0] if len(known) == 1 else "the known writing"
            raise BadRecord(f"{what} is too short: it needs {MIN_WORDS} or more words, and has {words}")
        unknown = prepare(unknown, names[-1])
        sides = language_of(own, lang), language_of([unknown], lang)
        if sides[0] != sides[1] and UNKNOWN not in sides:
            raise BadRecord(
                f"the known writing seems to be in {sides[0]!r} and {names[-1]} in {sides[1]!r}, and style cannot be "
                "compared across languages; state the language if this is wrong"
            )
        return cls(join_short(own, SHORT_WORDS), unknown, sides[sides[0] == UNKNOWN])
