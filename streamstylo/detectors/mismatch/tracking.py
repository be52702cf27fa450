"""Follows one account's style, post by post: which posts join its profile and which wait or are left out."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec import Struct, field

from streamstylo.detectors.mismatch import profiles
from streamstylo.detectors.mismatch.profiles import COHORT_SLOTS, DIMENSIONS, POST_STATS, SLOTS
from streamstylo.features.ngrams import Array, hash_texts

FIRST_PROFILE_POSTS = 4  # most accounts post only a few times, and are spared a profile's 6 kB
# A run counts in full from its fifth post; each waiting post costs a pass of the network.
MIN_WAITING, MAX_WAITING = 4, 9
POSTS_PER_COHORT_UPDATE = 6  # an update reads the whole cohort, which costs more than a comparison
OWNER_IS_BACK_MARGIN = -7.0  # near an honest account's usual margin, so that one ordinary post does not end an alarm


class Sample(Struct, gc=False):
    """A post as a profile takes it."""

    codes: Array
    style_embedding: Array


class Comparison(Struct, gc=False):
    margin: float
    posts: Array  # the waiting ones and the new one, each a possible change point
    features: Array


class Profile(Struct, array_like=True, gc=False):
    sketch: np.ndarray = field(default_factory=lambda: np.zeros(SLOTS, np.int8))
    stats: np.ndarray = field(default_factory=lambda: np.zeros(profiles.STATS, np.float32))
    codes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint16))  # of the waiting posts
    waiting: np.ndarray = field(default_factory=lambda: np.zeros((0, POST_STATS), np.float32))
    alarmed: bool = False
    posts: int = 0
    words: int = 0
    next_cohort_update: int = 0


class Cohort(Struct, array_like=True):
    """The profiles of recently active accounts of one language."""

    sketches: np.ndarray = field(default_factory=lambda: np.zeros((SLOTS, COHORT_SLOTS), np.int8))
    stats: np.ndarray = field(default_factory=lambda: np.zeros((COHORT_SLOTS, profiles.COHORT_STATS), np.float32))

    def vacate(self, cohort_slot: int) -> None:
        self.sketches[:, cohort_slot] = self.stats[cohort_slot] = 0


class Tracker:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self._places = np.column_stack([arrays["codes"], arrays["rows"]])
        self._projection = arrays["projection"]
        self.network = np.ascontiguousarray(arrays["network"])
        self.min_waiting = MIN_WAITING

    def samples(self, texts: Sequence[str]) -> list[Sample]:
        buckets, bounds = hash_texts([text[: profiles.MAX_CHARS] for text in texts], profiles.RECIPE)
        codes, style_embeddings = profiles.project(buckets, bounds, self._places, self._projection)
        return [
            Sample(codes[start:end], style_embeddings[n]) for n, (start, end) in enumerate(pairwise(bounds.tolist()))
        ]

    def create(self, samples: Sequence[Sample]) -> Profile:
        profile = Profile(posts=len(samples))
        for sample in samples:
            post = np.zeros(POST_STATS, np.float32)
            profiles.describe(sample.codes, sample.style_embedding, post)
            profiles.absorb(sample.codes, post, profile.sketch, profile.stats)
        return profile

    def renew_style(self, profile: Profile, samples: Sequence[Sample]) -> None:
        """Replace all that came from another projection. The waiting posts are left out."""
        renewed = self.create(samples).stats
        for part in (slice(DIMENSIONS), profiles.STYLE_WEIGHT):
            profile.stats[part] = renewed[part] * profile.stats[profiles.POSTS] / renewed[profiles.POSTS]
        self.clear(profile, keep=False)

    def compare(self, sample: Sample, profile: Profile, cohort: Cohort, cohort_slot: int) -> Comparison:
        own = profile.sketch, profile.stats, profile.codes, profile.waiting
        others = cohort.sketches, cohort.stats, cohort_slot
        return Comparison(*profiles.compare((sample.codes, sample.style_embedding), own, others, self.network))

    def follow(self, sample: Sample, comparison: Comparison, profile: Profile, *, alarm: bool, learn: bool) -> None:
        """Let a compared post wait. From an alarm until the owner is back, nothing joins the profile."""
        profile.alarmed |= alarm
        keep = learn and not profile.alarmed
        own = profile.sketch, profile.stats, profile.codes, comparison.posts
        profile.codes, profile.waiting = profiles.advance(sample.codes, own, self.min_waiting, MAX_WAITING, keep)
        profile.posts += keep
        if profile.alarmed and not alarm and comparison.margin < OWNER_IS_BACK_MARGIN:
            self.clear(profile, keep=False)

    def update_cohort(self, profile: Profile, cohort: Cohort, cohort_slot: int) -> None:
        """Renew the account's copy in the cohort every few posts: less often as its profile grows and settles."""
        if profile.posts >= profile.next_cohort_update:
            profiles.join_cohort(profile.sketch, profile.stats, (cohort.sketches, cohort.stats, cohort_slot))
            profile.next_cohort_update = profile.posts + min(
                POSTS_PER_COHORT_UPDATE + profile.posts // 8, profiles.FADE_POSTS // 4
            )

    def accept(self, profile: Profile) -> None:
        """The waiting posts are the owner's after all. They count double, or the new style would be flagged again."""
        profile.codes, profile.waiting = np.tile(profile.codes, 2), np.tile(profile.waiting, (2, 1))
        self.clear(profile, keep=True)

    def clear(self, profile: Profile, *, keep: bool) -> None:
        own = profile.sketch, profile.stats, profile.codes, profile.waiting
        profile.codes, profile.waiting = profiles.advance(profile.codes[:0], own, 0, 0, keep)
        profile.alarmed = False
