"""Plays real posts and those of scenarios through the detector, and collects their signals."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator
from copy import copy
from random import Random
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from streamstylo.detectors.base import PostContext, Shared, StoredPost, read_posts
from streamstylo.detectors.spam.behaviour import TRUSTED_POSTS, SpamState
from streamstylo.detectors.spam.detector import Spam
from streamstylo.detectors.spam.labels import Labelled, SpamLesson, place_digests
from streamstylo.detectors.spam.owner import STYLE_POSTS
from streamstylo.detectors.spam.training.scenarios import ABUSE, HONEST, Scenario, Texts
from streamstylo.events import HOUR, Post
from streamstylo.features.ngrams import NO_RANKS
from streamstylo.results import PostRef
from streamstylo.training.corpora import Example

RUNS_PER_SHARE, MIN_RUNS = 1000, 120  # of a scenario; enough to meet the rarer wordings
PLAIN_TEXT = 0.2  # the share of scenarios' honest texts that come from labelled posts, which lie nearer to spam


class Sample(NamedTuple):
    signals: dict[str, float]
    label: bool
    weight: float


class AccountState(Struct):
    memory: SpamState
    posts: int = 0
    shared: Shared = {}
    history: list[StoredPost] = []


class Replay:
    """The little of the engine that the detector needs."""

    def __init__(self, detector: Spam, shared: Shared) -> None:
        self._detector, self.shared = detector, shared
        self.accounts: dict[str, AccountState] = defaultdict(lambda: AccountState(SpamState(), 0, shared))

    def play(self, readings: list[PostContext]) -> Iterator[dict[str, float]]:
        for reading, measure in zip(readings, self._detector.measure(readings), strict=True):
            post, state = reading.post, self.accounts[reading.post.account]
            reading.now, reading.earlier_posts, reading.shared = post.edited_at or post.ts, state.posts, self.shared
            reading.ref, reading.history = PostRef(post.account.encode(), state.posts, 0), state.history
            if post.edited_at:
                reading.fresh, reading.replaces = False, state.history[-1].text
            answer = self._detector.judge(reading, measure, state.memory, 0.5)
            if answer.sighting and reading.fresh:
                self._detector.add_sighting(self.shared, answer.sighting)
            state.posts += reading.fresh
            state.history = [*state.history[1 - STYLE_POSTS :], StoredPost(post, reading.lang, reading.now)]
            yield answer.signals or {}


def single_posts(detector: Spam, examples: list[Example]) -> list[dict[str, float]]:
    """Each as the first post of a stranger."""
    readings = [_reading(example, str(n), None) for n, example in enumerate(examples)]
    return [next(Replay(detector, {}).play([reading])) for reading in readings]


def timelines(detector: Spam, examples: list[Example]) -> tuple[list[dict[str, float]], list[AccountState]]:
    """Each source as a platform. Returns the posts' signals, and the members as they end."""
    platforms: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        platforms[example.source].append(example)
    signals: list[dict[str, float]] = []
    members: list[AccountState] = []
    for posts in platforms.values():
        replay = Replay(detector, {})
        posts.sort(key=lambda example: example.ts or 0)
        signals += replay.play([_reading(example, example.account, example.ts) for example in posts])
        members += [state for state in replay.accounts.values() if state.memory.passed == TRUSTED_POSTS]
    return signals, members


def scenario_samples(
    detector: Spam, labelled: list[Example], honest: list[Example], members: list[AccountState]
) -> Iterator[Sample]:
    rng = Random(0)
    spam, plain = ([e.raw for e in labelled if e.label == label and e.text.folded] for label in (1, 0))
    chat = [example.raw for example in honest if example.text.folded and not example.text.links]
    texts = Texts(spam, chat + rng.choices(plain, k=int(PLAIN_TEXT * len(chat)) or len(plain)), rng)
    for scenario in (*ABUSE.values(), *HONEST.values()):
        runs = min(len(spam), max(MIN_RUNS, int(RUNS_PER_SHARE * scenario.share / (1 + scenario.first))))
        found = [signals for _ in range(runs) for signals in _run(detector, scenario, texts, members)]
        yield from (Sample(signals, scenario.is_abuse, scenario.share / len(found)) for signals in found)


def _run(detector: Spam, scenario: Scenario, texts: Texts, members: list[AccountState]) -> list[dict[str, float]]:
    posts, rng, start = scenario.act(texts), texts.rng, 0.0
    changes: dict[int | str, Any] = {}
    replay = Replay(detector, changes)
    if members and rng.random() < scenario.members:
        first = rng.choice(members)
        replay, start = Replay(detector, ChainMap(changes, first.shared)), first.memory.last_time or 0.0
        for account in dict.fromkeys(post.account for post in posts):
            member = rng.choice(members) if replay.accounts else first
            replay.accounts[account] = replace(member, memory=copy(member.memory))
            replay.accounts[account].memory.last_time = replay.accounts[account].memory.last_claimed = start
    start += 2 * HOUR + 0.5  # never midnight, which would read as a date without a time
    readings = read_posts([_moved(post, start) for post in posts])
    if scenario.labelled_spam:
        places = place_digests(detector.scorer.links_of(readings[0].text))
        detector.scorer.labelled.add([SpamLesson(True, 0.0, NO_RANKS, {}, None, places)])
    signals = list(replay.play(readings))
    detector.scorer.labelled = Labelled()
    return signals[scenario.first :]


def _moved(post: Post, seconds: float) -> Post:
    return replace(post, ts=(post.ts or 0) + seconds, edited_at=post.edited_at and post.edited_at + seconds)


def _reading(example: Example, account: str, ts: float | None) -> PostContext:
    return PostContext(Post(account, example.raw, ts=ts, channel=example.channel), example.text, example.lang, [])
