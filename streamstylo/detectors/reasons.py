"""Turns weights into reasons that a moderator can check against the post."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from streamstylo.features.catalog import explain
from streamstylo.features.ngrams import NO_RANKS, Array, Recipe, locate
from streamstylo.results import Reason

WORD = re.compile(r"\S{1,40}")
MAX_PHRASES, PHRASE_WORDS = 4, 3  # as much as a moderator reads at a glance
MIN_WEIGHT = 0.2  # a cause with a smaller logit is not worth a sentence


def reason(text: str, feature: str, weight: float, marks: list[tuple[int, int]] | None = None) -> Reason:
    return Reason(text, feature, round(float(weight), 2), marks or [])


def telling_phrases(
    shown: str, view: Callable[[str], str], recipe: Recipe, pull: Callable[[Array], Array], ranks: Array = NO_RANKS
) -> list[tuple[int, int]]:
    """The places in `shown` whose n-grams pull hardest, strongest first. `view` gives a word as the model reads it."""
    words = list(WORD.finditer(shown))
    views = {word: view(word) for word in {match[0] for match in words}}
    words = [word for word in words if views[word[0]]]
    if not words:
        return []
    buckets, ends = locate(" ".join(views[word[0]] for word in words), recipe, ranks)
    buckets, first = np.unique(buckets, return_index=True)
    # An n-gram that ends in a word's first letters is mostly made of the word before.
    word_ends = np.cumsum([len(views[word[0]]) + 1 for word in words])
    pulls = np.bincount(np.searchsorted(word_ends, ends[first]), pull(buckets), len(words))
    least = max(0, pulls.max() / 4)
    places: list[tuple[int, int]] = []
    while len(places) < MAX_PHRASES and pulls.max() > least:
        low = high = int(pulls.argmax())
        while high - low + 1 < PHRASE_WORDS:
            before, after = pulls[low - 1] if low else 0, pulls[high + 1] if high + 1 < len(words) else 0
            if max(before, after) <= least / 2:
                break
            low, high = (low - 1, high) if before > after else (low, high + 1)
        pulls[low : high + 1] = 0
        places.append((words[low].start(), words[high].end()))
    return places


def quote(shown: str, places: list[tuple[int, int]]) -> str:
    return ", ".join(f"“{shown[start:end].strip('.,;:')}”" for start, end in places)


def learned_features(contributions: Mapping[str, float], scale: float) -> list[Reason]:
    """The spaCy feature and the LanguageTool rule that this platform's labels tie most to the verdict."""
    reasons = []
    for families in (("pos.", "morph.", "dependency.", "clause.", "phrase.", "tree."), ("grammar.rule.",)):
        pulls = {name: pull for name, pull in contributions.items() if name.startswith(families) and pull > 0}
        if pulls:
            name = max(pulls, key=pulls.__getitem__)
            text = f"Your moderators' labels tie this to such posts: {explain(name)}."
            reasons.append(Reason(text, name, float(f"{pulls[name] * scale:.2g}")))
    return reasons
