"""Replays real timelines through the serving code, and now and then hands a copy of an account to a stranger."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import count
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


@dataclass
class _Timeline:
    number: int
    account: int  # for a takeover, the number of the owner's timeline
    author: Author
    texts: list[str]
    samples: list[Sample]
    profile: Profile
    place: int  # of its next post; below FIRST_PROFILE_POSTS until it joins the platform
    intruded: int = 0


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
    """`takeovers` is the chance of one before each post. `varied` adds long timelines and changes of bundle.

    All post in turn, stolen accounts too. Otherwise a change in the cohort would tell that a timeline is honest.
    """
    numbers = count()
    for authors in platforms:
        # Strangers have no account of their own here, or the cohort would know their words.
        strangers = authors[: len(authors) // 4 or len(authors) // 2] if takeovers else []
        joining, cohort, active = rng.choice([1, 1, LATE_JOINING_POSTS]), Cohort(), []
        for author in authors[len(strangers) :]:
            samples = author.samples if varied and rng.random() < LONG_TIMELINES else author.samples[:HONEST_POSTS]
            number, profile = next(numbers), Profile(posts=FIRST_PROFILE_POSTS)
            tracking.add_posts(profile, samples[:FIRST_PROFILE_POSTS])
            place = FIRST_PROFILE_POSTS - rng.randrange(joining)
            active.append(_Timeline(number, number, author, author.texts, samples, profile, place))
        while active := [each for each in active if each.place < len(each.samples)]:
            for each in active:  # which grows by the takeovers
                place, profile, is_honest = each.place, each.profile, each.number == each.account
                each.place += 1
                if place < FIRST_PROFILE_POSTS:
                    continue
                if is_honest and place >= MIN_POSTS:
                    if is_renewed := varied and rng.random() < NEW_BUNDLES:
                        tracking.absorb_waiting(profile)
                        tracking.renew_embedding(
                            profile, each.samples[max(0, place - rng.choice(STORED_POSTS)) : place]
                        )
                    if strangers and (is_renewed or rng.random() < takeovers):
                        active.append(_stolen(each, next(numbers), place, rng.choice(strangers), rng))
                comparison = tracker.take(place, each.samples[place], profile, cohort, each.account)
                if comparison and place >= MIN_POSTS:
                    each.intruded += not is_honest
                    yield Step(each.number, each.author, each.texts, place, each.intruded, comparison)
                if is_honest and profile.posts >= profile.next_cohort_update:
                    cohort = tracking.updated_cohort(profile, cohort, each.account)


def _stolen(owner: _Timeline, number: int, place: int, stranger: Author, rng: Random) -> _Timeline:
    start = rng.randrange(len(stranger.samples) - INTRUDER_POSTS)
    texts = owner.texts[:place] + stranger.texts[start : start + INTRUDER_POSTS]
    samples = owner.samples[:place] + stranger.samples[start : start + INTRUDER_POSTS]
    return _Timeline(number, owner.account, owner.author, texts, samples, deepcopy(owner.profile), place)
