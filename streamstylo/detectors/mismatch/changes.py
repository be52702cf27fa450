"""Which habits and errors differ between an account's earlier posts and its latest ones."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from streamstylo.detectors.reasons import reason
from streamstylo.features.catalog import explain
from streamstylo.features.counting import Features, shares
from streamstylo.features.grammar import grammar
from streamstylo.features.typography import habits
from streamstylo.results import Reason
from streamstylo.text.cleaning import clean

if TYPE_CHECKING:
    from streamstylo.text.document import Document

MAX_HABITS = 3  # as many as a moderator takes in at a glance
MIN_T = 2.0  # about the 5% level of significance
POST_CHARS = 1000  # bounds the time that a long post takes
WORDS = "words in a post"


def habit_changes(before: Sequence[str], after: Sequence[str]) -> list[Reason]:
    """The habits that changed most, by Welch's t over posts."""
    old, new = ([habits(text[:POST_CHARS]) | {WORDS: clean(text).words} for text in side] for side in (before, after))
    found = []
    for name in set[str]().union(*old, *new):
        was, now = ([post[name] for post in side if name in post] for side in (old, new))
        if len(was) >= 2 and len(now) >= 2 and (gap := abs(fmean(was) - fmean(now))):
            # The floor keeps a habit that never varied from having an infinite t, also where the gap is rounding.
            floor = np.var(was + now) / 4 + 1e-12
            t = gap / sqrt((np.var(was) + floor) / len(was) + (np.var(now) + floor) / len(now))
            found.append((t, name, fmean(was), fmean(now)))
    return [_change(*change) for change in sorted(found, reverse=True)[:MAX_HABITS] if change[0] >= MIN_T]


def annotation_changes(before: "Document", after: "Document") -> list[Reason]:
    """The grammar error and the word class whose rates changed most."""
    if not (before.words and after.words):
        return []
    sizes, reasons = (len(before.words), len(after.words)), []
    if (old := grammar(before)) and (new := grammar(after)):
        reasons += _greatest_change("grammar.rule.", old, new, *(size / 100 for size in sizes))
    if before.parse and after.parse:
        old, new = (shares("pos", (token.pos for token in doc.tokens)) for doc in (before, after))
        reasons += _greatest_change("pos.", old, new, *sizes)
    return reasons


def _greatest_change(family: str, old: Features, new: Features, old_size: float, new_size: float) -> list[Reason]:
    """Of a family's rates, each of which times its size is a count that is taken as Poisson."""
    found = []
    for name in (name for name in old.keys() | new.keys() if name.startswith(family)):
        was, now = old.get(name, 0.0), new.get(name, 0.0)
        pooled = (was * old_size + now * new_size) / (old_size + new_size)
        found.append((abs(was - now) / sqrt(pooled / old_size + pooled / new_size), name, was, now))
    greatest = max(found, default=None)
    return [_change(*greatest)] if greatest and greatest[0] >= MIN_T else []


def _change(strength: float, name: str, was: float, now: float) -> Reason:
    meaning = explain(name)
    is_share = name != WORDS and "per 100" not in meaning and "length" not in meaning
    before, after = (f"{value:.0%}" if is_share else f"{value:.1f}" for value in (was, now))
    text = f"{meaning[0].upper()}{meaning[1:]}: {before} before, {after} now."
    return reason(text, "post.words" if name == WORDS else name, strength)
