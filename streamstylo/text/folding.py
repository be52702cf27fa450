"""Undoes the disguises that spam wears, and counts them. Ordinary accents and joiners are not disguises."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

import regex
from anyascii import anyascii

ALPHABETIC = r"[\p{Latin}\p{Cyrillic}\p{Greek}]"
INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
# Joiners mean something after emoji and in scripts such as Arabic and Devanagari.
NEEDLESS_INVISIBLE = regex.compile(
    rf"(?V1)[{INVISIBLE}--[\u200c\u200d]]|(?<![[\p{{L}}\p{{M}}\p{{So}}\p{{Sk}}]--{ALPHABETIC}])[\u200c\u200d]"
)
HIDDEN_IN_WORD = regex.compile(rf"(?V1)(?<={ALPHABETIC})[{INVISIBLE}--\u00ad]++(?={ALPHABETIC})")
MARKS = regex.compile(rf"(?<={ALPHABETIC}|[ -@])\p{{M}}++")
# Three or more letters in a row that each carry a mark with no composed form, or a pile of marks on one.
MARKED_WORD = regex.compile(rf"(?:{ALPHABETIC}\p{{M}}++){{3,}}+|{ALPHABETIC}\p{{M}}{{3,}}+")
PILE = regex.compile(r"(\p{M}{4})\p{M}++")
STYLED = (
    r"[[\p{Math_Alphanum}\p{Enclosed_Alphanum}\p{Enclosed_Alphanum_Sup}\p{Phonetic_Ext}\p{IPA_Ext}\uff21-\uff5a]"
    r"&&\p{Alphabetic}--\p{Regional_Indicator}]"
)
STYLED_WORD = regex.compile(rf"(?V1)(?!ｗｗ){STYLED}{{3,}}+")  # a row of wide w is Japanese for laughter
SUSPECT = regex.compile(rf"(?V1)[{STYLED}{INVISIBLE}\p{{M}}]")
# All but ASCII and the basic Russian, kana and Han letters, which no table changes and which are most of a post.
UNUSUAL = r"[^\x00-\x7fА-ИК-ик-я\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fff]"
UNUSUAL_RUN = re.compile(f"{UNUSUAL}{UNUSUAL}*+")  # a plain + would be searched more slowly
ASCII = bytes(range(128))
LOOKALIKE_SCRIPTS = r"\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}\p{Coptic}\p{Lisu}"
LOOKALIKE_LETTER = regex.compile(rf"[{LOOKALIKE_SCRIPTS}]")
WORD = regex.compile(rf"[\p{{Latin}}{LOOKALIKE_SCRIPTS}]++")
MIXED = regex.compile(rf"\p{{Latin}}[{LOOKALIKE_SCRIPTS}]|[{LOOKALIKE_SCRIPTS}]\p{{Latin}}|\p{{Cyrillic}}\p{{Greek}}")
NOT_LATIN = regex.compile(r"\P{Latin}")
NOT_CYRILLIC = regex.compile(r"\P{Cyrillic}")
# Letters and digits as "a" and separators as a space, for a quick look at a text's outline.
OUTLINE = bytes(32 if chr(byte) in " .*_/-" else 97 if chr(byte).isalnum() or byte == 63 else 0 for byte in range(256))
SPACED_WORD = regex.compile(rf"(?<![\p{{L}}\d'’]){ALPHABETIC}([ .*_/-])(?:\S\1)*(?:{ALPHABETIC}|\d)(?![\p{{L}}\d'’])")
MIN_SPACED_LETTERS = 4
PLAIN_MARKS = dict.fromkeys("’‘´", "'") | dict.fromkeys("“”„«»", '"') | {"–": "-", "—": "-", "…": "..."}
DIGITS = bytes.maketrans(b"123456789", b"000000000")


class Table(dict[int, str]):
    """A table for `str.translate` that works out each character when it is first met."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self.convert = convert

    def __missing__(self, point: int) -> str:
        self[point] = self.convert(chr(point))
        return self[point]

    def convert_unusual(self, text: str) -> str:
        return UNUSUAL_RUN.sub(self._convert_run, text)

    def _convert_run(self, run: re.Match[str]) -> str:
        return run[0].translate(self)


def _plain_letter(char: str) -> str:
    name = unicodedata.name(char, "")
    return anyascii(char).strip("()") if "LATIN" in name and "LETTER" in name else char


def _plain_character(char: str) -> str:
    plain = unicodedata.normalize("NFC", MARKS.sub("", unicodedata.normalize("NFKD", PLAIN_MARKS.get(char, char))))
    # A few ligatures stand for whole phrases, and would multiply a post's length.
    return "".join(map(_plain_letter, plain)) if len(plain) <= 4 else char


@cache
def _confusables() -> dict[str, list[dict[str, str]]]:
    from confusable_homoglyphs.confusables import confusables_data

    return confusables_data


def _lookalike(char: str, foreign: regex.Pattern[str]) -> str:
    """The twin of `char` in Unicode's confusables that `foreign` does not match, if it has one."""
    twins = [twin["c"] for twin in _confusables().get(char, []) if len(twin["c"]) == 1] if foreign.match(char) else []
    twins = [twin for twin in twins if twin.isalpha() and not foreign.match(twin)]
    if char.isupper() and "l" in twins:
        return "I"  # Unicode files every upright stroke under "l"
    return _plain_letter(min(twins, default=char))


PLAIN_CHARACTERS = Table(_plain_character)
AS_LATIN = Table(lambda char: _lookalike(char, NOT_LATIN))
AS_CYRILLIC = Table(lambda char: _lookalike(char, NOT_CYRILLIC))


def fold(text: str) -> tuple[str, int]:
    """Return the lower-case plain words of `text` with every digit as 0, and the number of disguises undone.

    >>> fold("Cl\u0430im  your B O N U S: 25")
    ('claim your bonus: 00', 2)
    """
    disguises = 0
    if not text.isascii():
        text, disguises = _plain_characters(text.replace("•", "*"))  # a bullet can space letters out too
    outline = text.encode("ascii", "replace").translate(OUTLINE)
    if outline.find(b" a a ") >= 0:
        text, spaced = _join_spaced_letters(text)
        disguises += spaced
    return " ".join(text.lower().encode().translate(DIGITS).decode().split()), disguises


def _plain_characters(text: str) -> tuple[str, int]:
    disguises = 0
    # Looking at the few characters beyond ASCII spares most posts the slow patterns.
    unusual = text.encode().translate(None, ASCII).decode()
    if SUSPECT.search(unusual):
        disguises = sum(len(pattern.findall(text)) for pattern in (HIDDEN_IN_WORD, STYLED_WORD, MARKED_WORD))
        # Piles of marks are cut before normalising, which sorts them in quadratic time.
        text = unicodedata.normalize("NFC", PILE.sub(r"\1", NEEDLESS_INVISIBLE.sub("", text)))
        text = MARKS.sub("", PLAIN_CHARACTERS.convert_unusual(text))
    else:
        text = PLAIN_CHARACTERS.convert_unusual(text)
    if LOOKALIKE_LETTER.search(unusual) and MIXED.search(text):
        text, mixed = _unmix_scripts(text)
        disguises += mixed
    return text, disguises


def _unmix_scripts(text: str) -> tuple[str, int]:
    def misfits(sample: str) -> tuple[int, int]:
        """How many letters have no Latin twin, and how many no Cyrillic one."""
        as_latin, as_cyrillic = sample.translate(AS_LATIN), sample.translate(AS_CYRILLIC)
        return len(NOT_LATIN.findall(as_latin)), len(NOT_CYRILLIC.findall(as_cyrillic))

    not_latin, not_cyrillic = misfits(text)
    latin_text = not_latin <= not_cyrillic
    mixed = 0

    def unmix(match: regex.Match[str]) -> str:
        nonlocal mixed
        word = match[0]
        not_latin, not_cyrillic = misfits(word)
        if MIXED.search(word):
            mixed += len(word) > 2  # units such as μm are honest
            latin = not_latin < not_cyrillic or (not_latin == not_cyrillic and latin_text)
            return word.translate(AS_LATIN if latin else AS_CYRILLIC)
        # Among disguised words, one made wholly of twins is disguised too.
        return word.translate(AS_LATIN) if latin_text and not not_latin else word

    return WORD.sub(unmix, text), mixed


def _join_spaced_letters(text: str) -> tuple[str, int]:
    long_runs = sum(len(match[0]) >= 2 * MIN_SPACED_LETTERS - 1 for match in SPACED_WORD.finditer(text))
    return (SPACED_WORD.sub(lambda match: match[0][::2], text) if long_runs else text), long_runs
