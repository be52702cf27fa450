"""Which habits and errors differ between an account's earlier posts and its latest ones."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, pvariance
from typing import TYPE_CHECKING

from streamstylo.detectors.reasons import reason
from streamstylo.features.catalog import explain, extract, value_of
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
    for name in sorted({name for post in old + new for name in post}):
        was, now = ([post[name] for post in side if name in post] for side in (old, new))
        if len(was) >= 2 and len(now) >= 2 and (gap := abs(fmean(was) - fmean(now))):
            # The floor keeps a habit that never varied from having an infinite t.
            floor = pvariance(was + now) / 4
            t = gap / sqrt((pvariance(was) + floor) / len(was) + (pvariance(now) + floor) / len(now))
            found.append((t, name, fmean(was), fmean(now)))
    return [_change(*change) for change in sorted(found, reverse=True)[:MAX_HABITS] if change[0] >= MIN_T]


def annotation_changes(before: "Document", after: "Document") -> list[Reason]:
    """The grammar error and the word class whose rates changed most, taking counts as Poisson."""
    old, new = extract(before), extract(after)
    sizes = len(before.words), len(after.words)
    reasons = []
    for family, unit in (("grammar.rule.", 100), ("pos.", 1)):
        found = []
        for name in sorted(name for name in old.keys() | new.keys() if name.startswith(family) and " " not in name):
            was, now = value_of(old, name), value_of(new, name)
            if was is not None and now is not None and was != now and all(sizes):
                pooled = (was * sizes[0] + now * sizes[1]) / sum(sizes) / unit
                found.append((abs(was - now) / unit / sqrt(pooled / sizes[0] + pooled / sizes[1]), name, was, now))
        reasons += [_change(*change) for change in sorted(found, reverse=True)[:1] if change[0] >= MIN_T]
    return reasons


def _change(strength: float, name: str, was: float, now: float) -> Reason:
    meaning = explain(name)
    is_share = name != WORDS and "per 100" not in meaning and "length" not in meaning
    before, after = (f"{value:.0%}" if is_share else f"{value:.1f}" for value in (was, now))
    text = f"{meaning[0].upper()}{meaning[1:]}: {before} before, {after} now."
    return reason(text, "post.words" if name == WORDS else name, strength)
