"""Compares a member's post with the owner's earlier ones. History speaks only for a post that is like the owner's."""

from collections.abc import Sequence
from itertools import islice
from math import log2
from statistics import fmean
from typing import NamedTuple

import numpy as np

from streamstylo.detectors.base import PostContext
from streamstylo.detectors.mismatch.samples import grams_of, samples_of
from streamstylo.detectors.spam.behaviour import ESTABLISHED_POSTS, SpamState
from streamstylo.detectors.spam.signals import OUT_OF_CHARACTER, ROUTINE, Signals
from streamstylo.features.ngrams import Array
from streamstylo.text.cleaning import Cleaned, authored_text
from streamstylo.text.encoder import encoder_text

KNOWN_POSTS = 10  # clean ones, from which on the owner's level counts in full
LIKE_WITHIN = 4.0  # logits above that level, over which trust ends
MIN_STYLE_POSTS, STYLE_POSTS = 4, 14  # more would add little
# By how much a post's cosine lies below that of the owner's own posts. Most of an owner's doubtful posts are within the
# first gap, and half of all scams beyond the second.
OWN_STYLE_GAP, OTHER_STYLE_GAP = 0.12, 0.36
PASTED_CHARS = 400  # a longer post in another style is mostly something that the owner pasted: a log, a mail, a song
LONG_CHARS = 150  # most scams are shorter. Length counts from here on, and in full at twice this
NOT_THE_OWNERS = frozenset({"spam", "mismatch"})  # a flag for machine text can be on every post of an account
SURE_OF_STYLE = 0.5  # from this value of `owner.style` on, the owner is the likelier writer
TRUSTED_SIGNALS = ROUTINE | {"owner.unlike"}  # one in four of an owner's own doubtful posts has it


class StyleSpace(NamedTuple):
    """The mismatch detector's. On new platforms it tells an owner from a scammer better than the encoder does."""

    rows: Array
    projection: Array

    def gap(self, text: Cleaned, earlier: Sequence[str]) -> float:
        """By how much the text's cosine with the earlier ones lies below theirs, each with the sum of the others."""
        grams = grams_of([encoder_text(text), *map(authored_text, earlier)])
        styles = np.array([sample.embedding for sample in samples_of(grams, self.rows, self.projection)])
        others = styles[1:].sum(axis=0) - np.vstack([np.zeros_like(styles[0]), styles[1:]])
        lengths = np.linalg.norm(styles, axis=1) * np.linalg.norm(others, axis=1)
        cosines = (styles * others).sum(axis=1) / (lengths + 1e-9)
        return float(cosines[1:].mean() - cosines[0])


def add_level_signal(signals: Signals, reading: PostContext, memory: SpamState, wording: float) -> None:
    """By how spam-like the owner's posts get. Replaces what an earlier call added."""
    signals.values.pop("owner.like", None)
    if memory.level is not None and memory.passed >= ESTABLISHED_POSTS and _can_be_trusted(signals, reading):
        likeness = min(1, 1 - (wording - memory.level) / LIKE_WITHIN)
        signals.add("owner.like", min(1, memory.passed / KNOWN_POSTS) * likeness)


def add_style_signals(signals: Signals, reading: PostContext, space: StyleSpace) -> None:
    own = (post for post in reversed(reading.history) if post.own and NOT_THE_OWNERS.isdisjoint(post.flagged))
    earlier = list(islice((post.text for post in own if post.text), STYLE_POSTS))
    if len(earlier) < MIN_STYLE_POSTS:
        return
    gap = space.gap(reading.text, earlier)
    if len(reading.text.folded) < PASTED_CHARS:
        signals.add("owner.unlike", min(1, (gap - OWN_STYLE_GAP) / (OTHER_STYLE_GAP - OWN_STYLE_GAP)))
    if _can_be_trusted(signals, reading):
        signals.add("owner.style", min(1, 1 - gap / OWN_STYLE_GAP))
        # Long posts hold a spam-like sentence by chance more often, so an owner who writes them gets more room.
        if gap < OWN_STYLE_GAP and "link.unfamiliar" not in signals.values:
            length = min(len(reading.text.folded), fmean(map(len, earlier)))
            signals.add("owner.length", min(1, log2(length / LONG_CHARS)))


def looks_stolen(signals: Signals, memory: SpamState, wording: float) -> bool:
    """Whether a flagged post is out of character for an account with a clean history."""
    if not memory.established or signals.values.get("owner.style", 0) >= SURE_OF_STYLE:
        return False
    return wording - (memory.level or 0) > LIKE_WITHIN or not OUT_OF_CHARACTER.isdisjoint(signals.values)


def _can_be_trusted(signals: Signals, reading: PostContext) -> bool:
    """Never an edit, which a spammer makes when nobody is looking."""
    return reading.fresh and TRUSTED_SIGNALS.issuperset(signals.values)
