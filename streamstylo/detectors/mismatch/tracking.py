"""Follows one account's style, post by post: which posts join its profile and which wait or are left out."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from streamstylo.detectors.mismatch.cohort import NO_MEMBER, Cohort
from streamstylo.detectors.mismatch.comparison import MANNER, MAX_RUN, VOCABULARY, compare
from streamstylo.detectors.mismatch.profile import SUMMARY, WAITING_POST, Profile, absorb, advance, fade
from streamstylo.detectors.mismatch.samples import SLOTS, Sample, grams_of, samples_of
from streamstylo.features.ngrams import Array

FIRST_PROFILE_POSTS = 4  # most accounts post only a few times, and are spared a profile's 6 kB
MIN_POSTS = 15  # the network is trained on no younger profiles
MIN_WAITING, MAX_WAITING = 4, MAX_RUN - 1  # a shorter run is never cleared, as it counts for little however odd
CLEARED_LOGIT = -6.5  # a change point below this hardly ever recovers, so its post need not wait
OWNER_IS_BACK_LOGIT = -7.0  # near an honest account's usual logit, so that one ordinary post does not end an alarm
FADE_POSTS = 16  # a bit that is not set again lasts at most eight times as many posts
FULL_BITS = SLOTS // 2  # a profile of long posts fades sooner, or it would hold nearly every n-gram
MAX_POSTS_PER_COHORT_UPDATE = 40  # an update costs as much as a few comparisons


class Comparison(Struct, gc=False):
    logit: float  # 0 at the default threshold
    posts: Array  # the waiting ones and the new one
    features: Array  # a row for each of those

    @property
    def change_point(self) -> int:
        """The number of the likeliest first post by someone else."""
        posts = self.posts.view(WAITING_POST)
        return int(posts["number"][posts["logit"].argmax()])

    def signals(self, logit: float) -> dict[str, float]:
        """What labels learn from: the logit, and two measures of the longest run, in about standard deviations."""
        features = self.features
        return {"margin": logit, "vocabulary": 2 * features.item(VOCABULARY), "manner": 6 * features.item(MANNER)}


class Tracker:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self._rows, self._projection, self._shares = arrays["rows"], arrays["projection"], arrays["shares"]
        self._network, self._threshold = np.ascontiguousarray(arrays["network"]), float(arrays["threshold"])
        self.limits = MIN_WAITING, MAX_WAITING, CLEARED_LOGIT

    def samples(self, texts: Sequence[str]) -> list[Sample]:
        return samples_of(grams_of(texts), self._rows, self._projection)

    def compare(self, number: int, sample: Sample, profile: Profile, cohort: Cohort, account: int) -> Comparison | None:
        """None for a repeat of a waiting post, which is no evidence."""
        own = cohort.members.get(account, NO_MEMBER)
        # One flat call: Numba takes microseconds to find the types of tuples.
        logit, posts, features = compare(
            number,
            sample.slots,
            sample.embedding,
            profile.bits,
            profile.summary,
            profile.waiting,
            profile.waiting_slots,
            cohort.counts,
            cohort.embedding,
            own.bits,
            own.embedding,
            len(cohort.members) - (own is not NO_MEMBER),
            cohort.bits_set - own.bits_set,
            self._shares,
            self._network,
        )
        return Comparison(logit - self._threshold, posts, features) if len(posts) else None

    def follow(self, sample: Sample, comparison: Comparison, profile: Profile, *, alarm: bool, learn: bool) -> None:
        """Let a compared post wait. From an alarm until the owner is back, nothing joins the profile."""
        if alarm and not profile.alarmed:
            profile.alarmed, profile.suspect_from = True, comparison.change_point
        keep = learn and not profile.alarmed
        profile.waiting, profile.waiting_slots = advance(
            profile.bits, profile.summary, comparison.posts, profile.waiting_slots, sample.slots, *self.limits, keep
        )
        profile.posts += keep
        if profile.posts >= profile.next_fade:
            is_full = profile.summary.view(SUMMARY)[0]["bits_set"] > FULL_BITS
            if is_full or profile.posts > 3 * FADE_POSTS:
                fade(profile)
            profile.next_fade = profile.posts + FADE_POSTS // (2 if is_full else 1)
        if profile.alarmed and not alarm and comparison.logit < OWNER_IS_BACK_LOGIT:
            end_alarm(profile)

    def take(self, number: int, sample: Sample, profile: Profile, cohort: Cohort, account: int) -> Comparison | None:
        """Compare and follow a post that is not judged, so that an alarm neither starts nor ends."""
        if comparison := self.compare(number, sample, profile, cohort, account):
            self.follow(sample, comparison, profile, alarm=profile.alarmed, learn=True)
        return comparison


def add_posts(profile: Profile, samples: Sequence[Sample]) -> None:
    """Absorb posts that were compared with nothing. The profile's count of posts stays."""
    post = np.zeros(1, WAITING_POST)
    for sample in samples:
        post["embedding"] = sample.embedding
        absorb(profile.bits, profile.summary, post.view(np.float32), sample.slots)


def updated_cohort(profile: Profile, cohort: Cohort, account: int) -> Cohort:
    """Renew the account's copy in the cohort. The next is due the later, the more its profile has settled."""
    profile.next_cohort_update = profile.posts + min(profile.posts // 3 + 3, MAX_POSTS_PER_COHORT_UPDATE)
    return cohort.joined_by(account, profile)


def absorb_waiting(profile: Profile) -> None:
    absorb(profile.bits, profile.summary, profile.waiting, profile.waiting_slots)
    drop_waiting(profile)


def drop_waiting(profile: Profile) -> None:
    profile.waiting, profile.waiting_slots = profile.waiting[:0], profile.waiting_slots[:0]


def end_alarm(profile: Profile) -> None:
    """The waiting posts may be someone else's, so they go."""
    drop_waiting(profile)
    profile.alarmed, profile.logit = False, None


def accept(profile: Profile) -> None:
    """The waiting posts are the owner's after all. They count double, or the new style would be flagged again."""
    for _ in range(2):
        absorb(profile.bits, profile.summary, profile.waiting, profile.waiting_slots)
    end_alarm(profile)


def renew_embedding(profile: Profile, samples: Sequence[Sample]) -> None:
    """Replace what came from another projection, and drop the waiting posts. All else means the same under any."""
    summary = profile.summary.view(SUMMARY)
    summary["embedding"] = summary["weight"] = 0
    drop_waiting(profile)
    add_posts(profile, samples)
