"""Draws the texts that the encoder is tuned on. Held-back examples are never drawn: the detectors calibrate on them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from random import Random
from typing import NamedTuple

from streamstylo.text.cleaning import clean
from streamstylo.text.encoder import HEADS, MAX_TOKENS, encoder_text, prose_text, token_ids
from streamstylo.text.token_table import MAX_CHARS, TokenTable
from streamstylo.training.augmenting import Names, excerpt, vary_typography
from streamstylo.training.corpora import Example, TooLittleData
from streamstylo.training.machine_text import HUMAN_SOURCES, MODEL_WRITTEN

# The texts of each task and label in one step.
COUNTS = {
    ("spam", 1): 13,
    ("spam", 0): 10,
    ("generated", 1): 13,
    ("older", 1): 6,
    ("generated", 0): 10,
    ("translated", 1): 10,
    ("translated", 0): 8,
    ("accounts", 0): 7,
    ("doubtful", 0): 5,  # honest posts that the n-grams take for spam, which are the ones that it reads in use
}
ALIKE = {"generated": "older", "older": "generated"}  # neither is a negative example for the other
SPAM_TASKS = ("spam", "doubtful")
PADDED_SHARE, FILLER_WORDS = 0.15, (3, 8)  # spam may hide behind a few honest words
AUTHORS, POSTS_PER_SIDE = 18, 4  # in one step: authors of one platform, each with two stretches of a timeline
MAX_AUTHORS = 100  # a platform with more is drawn no more often
MAX_SPAM_SOURCE = 500  # the same for the examples of a source of spam, as the largest are the least like chat
MAX_SOURCE = 2_000  # and for any other source, so that the large old corpora do not drown today's models
OWN_BOOST = 2  # the project's own examples are few, and the only ones in the manner of today's chat
MIN_MACHINE_WORDS = 5  # a shorter post is never judged as machine text
MIN_CROP, STYLE_CROP = 20, 40  # in tokens: time grows with each, and many short texts teach more than a few long ones
LONE_CLASS = 150  # a source of translations without originals counts as one with this many

PoolKey = tuple[str, str]  # source and language


class Sample(NamedTuple):
    ids: list[int]
    targets: dict[str, int]  # by head, where the answer is known


class Sampler:
    def __init__(self, tasks: Mapping[str, list[Example]], table: TokenTable) -> None:
        self._table, self._rng = table, Random(0)
        self._pools: dict[tuple[str, int], dict[PoolKey, list[Example]]] = {key: defaultdict(list) for key in COUNTS}
        for (task, label), pools in self._pools.items():
            for e in tasks[task]:
                long_enough = e.text.folded if task in SPAM_TASKS else e.text.words >= MIN_MACHINE_WORDS
                if e.label == label and long_enough and not e.held_back:
                    pools[e.source, e.lang if task in ("spam", "translated") else ""].append(e)
        self._platforms = _timelines_by_platform(tasks["accounts"])
        self._pools = {key: pools for key, pools in self._pools.items() if pools}
        if not self._platforms or not self._pools.keys() >= COUNTS.keys() - {("older", 1), ("doubtful", 0)}:
            raise TooLittleData(
                "Tuning the encoder needs both labels of spam, generated and translated, "
                f"and two accounts of one source with {2 * POSTS_PER_SIDE} posts each."
            )
        self._names = Names(tasks["translated"] + tasks["accounts"])
        self._fillers = [example for pool in self._pools["accounts", 0].values() for example in pool]
        self._streams: dict[tuple[str, int, PoolKey], Iterator[Example]] = {}

    def labelled(self) -> list[Sample]:
        samples = []
        for (task, label), pools in self._pools.items():
            weights = [self._weight(task, label, key) for key in pools]
            for key in self._rng.choices(list(pools), weights, k=COUNTS[task, label]):
                stream = self._streams.setdefault((task, label, key), self._endless(pools[key]))
                samples.append(self._sample(task, next(stream)))
        return samples

    def authors(self) -> list[list[int]]:
        """For each of some authors, posts of an earlier stretch and then of a later one, so that topics differ."""
        [timelines] = self._rng.choices(self._platforms, [min(len(found), MAX_AUTHORS) for found in self._platforms])
        posts: list[Example] = []
        for timeline in self._rng.sample(timelines, min(AUTHORS, len(timelines))):
            first, second = sorted(self._rng.choices(range(len(timeline) - 2 * POSTS_PER_SIDE + 1), k=2))
            for start in (first, second + POSTS_PER_SIDE):
                posts += islice(timeline, start, start + POSTS_PER_SIDE)
        return [token_ids(self._table, encoder_text(post.text), STYLE_CROP) for post in posts]

    def _weight(self, task: str, label: int, key: PoolKey) -> float:
        size, boost = (
            len(self._pools[task, label][key]),
            OWN_BOOST if key[0].startswith((MODEL_WRITTEN, "twins_")) else 1,
        )
        if task == "spam":
            return boost * min(size, MAX_SPAM_SOURCE)
        if task == "translated":  # both labels about alike from each source, or the source would give the label away
            size = min(size, max(LONE_CLASS, 2 * len(self._pools[task, 1 - label].get(key, ()))))
        return boost * float(min(size, MAX_SOURCE) ** 0.5)

    def _endless(self, pool: list[Example]) -> Iterator[Example]:
        """Each example once before any comes again. Those with many near copies come late."""
        while True:
            copies = Counter(example.group for example in pool)
            yield from sorted(pool, key=lambda example: self._rng.expovariate(1) * copies[example.group] ** 0.3)

    def _sample(self, task: str, example: Example) -> Sample:
        rng, targets = self._rng, dict.fromkeys(HEADS, 0)
        if task in SPAM_TASKS or (task == "accounts" and rng.random() < 0.3):
            text, targets = example.text.folded, {"spam": 0}
            text = excerpt(text, MAX_TOKENS, rng) if rng.random() < 0.5 else text
            if rng.random() < PADDED_SHARE:
                filler = rng.choice(self._fillers).text.folded.split()[: rng.randint(*FILLER_WORDS)]
                text = " ".join([*filler, text] if rng.random() < 0.5 else [text, *filler])
        else:
            text = excerpt(example.text.authored, MAX_TOKENS, rng) if rng.random() < 0.6 else example.text.authored
            text = prose_text(clean(vary_typography(self._names.swap(text[:MAX_CHARS], example.lang, rng), rng)))
        if example.label:
            targets[task] = 1
            targets.pop(ALIKE.get(task, ""), None)
        if task == "generated" and (example.source.startswith(MODEL_WRITTEN) or example.source in HUMAN_SOURCES):
            del targets["spam"]  # these come from corpora of spam
        return Sample(token_ids(self._table, text, rng.randint(MIN_CROP, MAX_TOKENS)), targets)


def _timelines_by_platform(posts: list[Example]) -> list[list[list[Example]]]:
    """Authors are told apart within a source and a language, as either would give them away."""
    timelines = defaultdict(list)
    for post in posts:
        if post.text.authored and not post.held_back:
            timelines[post.account].append(post)
    platforms = defaultdict(list)
    for timeline in timelines.values():
        if len(timeline) >= 2 * POSTS_PER_SIDE:
            [(lang, _)] = Counter(post.lang for post in timeline).most_common(1)
            platforms[timeline[0].source, lang].append(timeline)
    return [found for found in platforms.values() if len(found) > 1]
