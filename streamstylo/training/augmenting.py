"""Changes to training text that stop a model from learning a corpus's topics or lengths in place of its style."""

import re
from collections.abc import Iterable
from random import Random

NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}")
SENTENCE_START = re.compile(r"(?<=[.!?] )")
SWAPPED_SHARE = 0.5  # the other half stay, so that texts with natural names are seen too


def names_in(texts: Iterable[str]) -> list[str]:
    return [name for text in texts for name in NAME.findall(text)[:3]] or ["Name"]


def swap_names(text: str, names: list[str], rng: Random) -> str:
    """Translated corpora name foreign people and places, which must not become a sign of translation."""
    return NAME.sub(lambda name: rng.choice(names) if rng.random() < SWAPPED_SHARE else name[0], text)


def excerpt(text: str, words: int, rng: Random) -> str:
    """Up to `words` words from the start of a random sentence."""
    starts = [0] + [match.start() for match in SENTENCE_START.finditer(text, 0, max(0, len(text) - 5 * words))]
    return " ".join(text[rng.choice(starts) :].split()[:words])
