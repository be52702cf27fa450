"""Changes to training text that stop a model from learning a corpus's topics or lengths in place of its style."""

import re
from collections import defaultdict
from collections.abc import Iterable
from random import Random

from streamstylo.training.corpora import Example

NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}")
SENTENCE_START = re.compile(r"(?<=[.!?] )")
SWAPPED_SHARE = 0.4  # the others stay, so that texts with natural names are seen too
# Dashes between words, and the marks of Markdown's headings, lists and emphasis.
DASH, MARKDOWN = re.compile(r"\s*[—–]+\s*| --? "), re.compile(r"(?:^|(?<=\s))(?:#+|[-*•]|\d\d?[.)])\s|[*`]")
PLAIN_SHARE, DASHED_SHARE, LOWER_CASE_SHARE = 0.6, 0.1, 0.12  # enough that each is only a weak sign


class Names:
    """Translated corpora name foreign people and places, which must not become a sign of translation."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._names = defaultdict[str, list[str]](list)
        for example in examples:
            if example.lang != "de":  # where every noun has a capital
                self._names[example.lang] += NAME.findall(example.text.prose)[:3]

    def swap(self, text: str, lang: str, rng: Random) -> str:
        names = self._names[lang]
        return NAME.sub(lambda name: rng.choice(names) if names and rng.random() < SWAPPED_SHARE else name[0], text)


def excerpt(text: str, words: int, rng: Random) -> str:
    """Up to `words` words from the start of a random sentence."""
    starts = [0] + [match.start() for match in SENTENCE_START.finditer(text, 0, max(0, len(text) - 5 * words))]
    return " ".join(text[rng.choice(starts) :].split()[:words])


def without_marks(text: str) -> str:
    return DASH.sub(", ", MARKDOWN.sub("", text))


def vary_typography(text: str, rng: Random) -> str:
    """Dashes, Markdown and capitals are one instruction away for a machine, and many people use them too."""
    if rng.random() < PLAIN_SHARE:
        text = without_marks(text)
    if rng.random() < DASHED_SHARE:
        text = text.replace(", ", rng.choice(("—", " — ")), 1)
    return text.lower() if rng.random() < LOWER_CASE_SHARE else text
