"""Replays real timelines through the serving code, and now and then hands a copy of an account to a stranger."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from random import Random
from typing import NamedTuple

from streamstylo.detectors.mismatch import tracking
from streamstylo.detectors.mismatch.cohort import Cohort
from streamstylo.detectors.mismatch.profile import Profile
from streamstylo.detectors.mismatch.samples import Sample
from streamstylo.detectors.mismatch.tracking import FIRST_PROFILE_POSTS, MIN_POSTS, Comparison, Tracker

HONEST_POSTS, INTRUDER_POSTS = 80, 10  # the spans over which false alarms and catches are stated
FULL_PLATFORM = 100  # accounts; more than fill a cohort
PLATFORM_SIZES = (2, 3, 4, 6, 10, 20, 40, 80, 160)
LATE_JOINING_POSTS = 60  # on some platforms the accounts join over this many rounds of posts
LONG_TIMELINES = 0.3  # the share that is replayed beyond HONEST_POSTS, so that training sees faded profiles
# The chance at each post that the bundle changes, and the posts that may be stored then: none for a dormant account.
NEW_BUNDLES, STORED_POSTS = 0.006, (0, 0, 8, 30)


class Author(NamedTuple):
    platform: tuple[str, str]  # a source and a language
    held_back: bool
    texts: list[str]
    samples: list[Sample]


class Step(NamedTuple):
    """One compared post of a mature profile."""

    timeline: int  # a takeover has a number of its own
    author: Author
    texts: list[str]  # of the timeline, this post's later ones included
    number: int  # of this post
    intruded: int  # the stranger's posts so far, without repeats; 0 in an honest timeline
    comparison: Comparison


def platforms_of(groups: Iterable[list[Author]], rng: Random, *, varied: bool = False) -> Iterator[list[Author]]:
    """Authors who post side by side: those of one source and language. `varied` adds tiny and mixed platforms."""
    for group in groups:
        authors, by_platform = rng.sample(group, len(group)), defaultdict(list)
        for author in authors:
            by_platform[author.platform].append(author)
        for rest in by_platform.values():
            while rest:
                size = rng.choice(PLATFORM_SIZES) if varied else FULL_PLATFORM
                yield rest[:size]
                rest = rest[size:]
        if varied:
            yield [author for author in authors[: len(authors) // 10] if author.platform[1] == authors[0].platform[1]]


def replay(
    tracker: Tracker, platforms: Iterable[list[Author]], rng: Random, takeovers: float, *, varied: bool = False
) -> Iterator[Step]:
    """`takeovers` is the chance of one after each post. `varied` adds long timelines and changes of bundle."""
    timelines = 0
    for authors in platforms:
        # Strangers have no account of their own here, or the cohort would know their words.
        strangers = authors[: len(authors) // 4 or len(authors) // 2] if takeovers else []
        joining, stream = rng.choice([1, 1, LATE_JOINING_POSTS]), []
        for author in authors[len(strangers) :]:
            posts = len(author.samples) if varied and rng.random() < LONG_TIMELINES else HONEST_POSTS
            timelines, joined = timelines + 1, rng.randrange(joining)
            profile = Profile(posts=FIRST_PROFILE_POSTS)
            tracking.add_posts(profile, author.samples[:FIRST_PROFILE_POSTS])
            places = range(FIRST_PROFILE_POSTS, min(posts, len(author.samples)))
            stream += [(joined + place, timelines, place, author, profile) for place in places]
        cohort = Cohort()
        for _, account, place, author, profile in sorted(stream, key=lambda post: post[:2]):
            is_mature = place >= MIN_POSTS
            if is_renewed := varied and is_mature and rng.random() < NEW_BUNDLES:
                tracking.absorb_waiting(profile)
                tracking.renew_embedding(profile, author.samples[max(0, place - rng.choice(STORED_POSTS)) : place])
            if strangers and is_mature and (is_renewed or rng.random() < takeovers):
                timelines, stranger, stolen = timelines + 1, rng.choice(strangers), deepcopy(profile)
                start, intruded = rng.randrange(len(stranger.samples) - INTRUDER_POSTS), 0
                texts = author.texts[:place] + stranger.texts[start : start + INTRUDER_POSTS]
                for number, sample in enumerate(stranger.samples[start : start + INTRUDER_POSTS], place):
                    if comparison := tracker.take(number, sample, stolen, cohort, account):
                        intruded += 1
                        yield Step(timelines, author, texts, number, intruded, comparison)
            comparison = tracker.take(place, author.samples[place], profile, cohort, account)
            if comparison and is_mature:
                yield Step(account, author, author.texts, place, 0, comparison)
            if profile.posts >= profile.next_cohort_update:
                cohort = tracking.updated_cohort(profile, cohort, account)
