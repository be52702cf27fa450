"""Word lengths, stop words, suffixes and informal words."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from os.path import commonprefix
from pathlib import Path
from runpy import run_path
from typing import Any

from streamstylo.features.counting import Features, rates
from streamstylo.features.wordlists import SLANG, SMILEY, SWEAR_WORDS
from streamstylo.text.document import Document

MAX_WORD_LENGTH = 15  # longer words are rare, and share the curve's last point
# fmt: off
SNOWBALL = {
    "ar": "arabic", "ca": "catalan", "da": "danish", "de": "german", "el": "greek", "en": "english", "es": "spanish",
    "eu": "basque", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi", "hu": "hungarian", "hy": "armenian",
    "id": "indonesian", "it": "italian", "lt": "lithuanian", "nb": "norwegian", "ne": "nepali", "nl": "dutch",
    "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sr": "serbian", "sv": "swedish",
    "ta": "tamil", "tr": "turkish",
}
# fmt: on
# Stemmers drop accents and final sigmas, which is no part of a suffix.
_PLAIN = str.maketrans("áéíóúàèëïöüäάέήίόύώϊϋΐΰς", "aeiouaeeiouaαεηιουωιυιυσ")


def _explain_curve(prefix: str, unit: str) -> dict[str, str]:
    return {
        **{f"{prefix}.{length}": f"share of {length}-letter {unit}" for length in range(1, MAX_WORD_LENGTH)},
        f"{prefix}.{MAX_WORD_LENGTH}": f"share of {unit} with {MAX_WORD_LENGTH} letters or more",
        f"{prefix}.short": f"share of short {unit} (up to 3 letters)",
        f"{prefix}.middle": f"share of middle-sized {unit} (4 to 6 letters)",
        f"{prefix}.long": f"share of long {unit} (7 letters or more)",
        f"{prefix}.mean": f"average length of {unit}",
    }


EXPLANATIONS = {
    **_explain_curve("word_length", "words"),
    **_explain_curve("lemma_length", "dictionary forms"),
    "document.stop_words": "share of common small words",
    "document.collocations": "recurring word pairs, per 100 words",
    "document.dates": "dates and times, per 100 words",
}


def length_curve(prefix: str, words: Sequence[str]) -> Features:
    """Mendenhall's (1887) characteristic curve. Apostrophes are not letters."""
    if not words:
        return {}
    lengths = [len(word) - word.count("'") for word in words]
    counts = Counter(min(length, MAX_WORD_LENGTH) for length in lengths)
    curve = [counts[length] / len(words) for length in range(1, MAX_WORD_LENGTH + 1)]
    return {
        **{f"{prefix}.{length}": share for length, share in enumerate(curve, 1)},
        f"{prefix}.short": sum(curve[:3]),
        f"{prefix}.middle": sum(curve[3:6]),
        f"{prefix}.long": sum(curve[6:]),
        f"{prefix}.mean": sum(lengths) / len(words),
    }


def lexical(doc: Document) -> Features:
    words = doc.words
    if not words:
        return {}
    features = length_curve("word_length", words)
    features |= length_curve("lemma_length", [t.lemma for part in doc.parse for t in part if t.lemma.isalpha()])
    if common := stop_words(doc.lang):
        used = [word for word in words if word in common]
        features["document.stop_words"] = len(used) / len(words)
        features |= rates("stop_word", used, len(words))
    features["document.collocations"] = 100 * sum(doc.collocations.values()) / len(words)
    features["document.dates"] = 100 * len(doc.dates) / len(words)
    for kind, items in {"suffix": suffixes(doc), **informal_words(doc)}.items():
        features |= rates(kind, items, len(words))
    return features


def suffixes(doc: Document) -> list[str]:
    return [suffix for word in doc.words if (suffix := _suffix(word, doc.lang))] if doc.lang in SNOWBALL else []


def informal_words(doc: Document) -> dict[str, list[str]]:
    return {
        "slang": [word for word in doc.words if word in SLANG],
        "swear_word": [word for word in doc.words if word in SWEAR_WORDS],
        "smiley": SMILEY.findall(doc.sample),
    }


@lru_cache(maxsize=256)
def stop_words(lang: str) -> frozenset[str]:
    """spaCy's list for a language. Its file is run alone, because importing spaCy takes seconds."""
    package = find_spec("spacy")
    if not (package and package.origin and lang.isalpha()):
        return frozenset()
    try:
        return frozenset(run_path(str(Path(package.origin).parent / "lang" / lang / "stop_words.py"))["STOP_WORDS"])
    except (OSError, ImportError):
        return frozenset()


@cache
def _stemmer(lang: str) -> Any:
    import snowballstemmer

    return snowballstemmer.stemmer(SNOWBALL[lang])


@lru_cache(maxsize=50_000)
def _suffix(word: str, lang: str) -> str:
    """What the stemmer removes or rewrites at the end of a word."""
    if len(word) > 40:  # no real word, and not worth the stemmer's time
        return ""
    stem = _stemmer(lang).stemWord(word)
    kept = len(commonprefix([word.translate(_PLAIN), stem.translate(_PLAIN)]))  # noqa: RUF071
    return word[kept:] if kept >= len(stem) - 2 and kept else ""  # a change deep in the stem is no suffix
