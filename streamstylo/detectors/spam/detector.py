"""Spam: what a post says, how its account behaves, and who else says the same."""

from collections.abc import Sequence
from itertools import filterfalse, repeat
from math import exp, log2
from zlib import crc32

import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from streamstylo.detectors import reasons as wording
from streamstylo.detectors.base import Reading, finding_of
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.learner import Learner, LearningDetector, Lesson
from streamstylo.detectors.spam.campaigns import Campaigns, fingerprints
from streamstylo.detectors.spam.model import RECIPE, SpamModel, disguise_margin
from streamstylo.events import DAY
from streamstylo.features.ngrams import Array, Grams, hash_texts, side_by_side
from streamstylo.results import Finding, Label, Reason, Sighting
from streamstylo.text.cleaning import Cleaned, clean, host_of, spelled_out
from streamstylo.text.folding import fold

# Every other figure here is in log-odds.
LOGIT_PER_MARGIN = 5.0
MAX_TRUST, TRUSTED_POSTS = 1.5, 20
MAX_FROM_CAMPAIGNS = 7.0
SWITCHED_LOGIT = 5.0
LABELLED_LOGIT = 6.0
OUTSIDE_QUOTE_DISCOUNT, REPLY_QUOTE_CEILING = 0.5, -0.5
NEW_ACCOUNT_POSTS = 10
BURST_SECONDS, CALM_POSTS = 30, 6
REMEMBERED_TEXTS = 8
DISTINCTIVE_CHARS = 20
SECONDS_PER_UNTIMED_POST = 5


class SpamState(Struct, array_like=True, gc=False):
    passed: int = 0  # posts since the last flag that were long enough to earn trust
    suspicion: float = 0.0
    rate: float = 0.0  # posts in about the last BURST_SECONDS
    last_time: float | None = None
    last_claimed: float | None = None
    recent: tuple[int, ...] = ()  # digests of the last texts


class Measure(Struct, gc=False):
    folded: str
    logit: float
    learned: float
    grams: Grams
    row: int


class Spam(LearningDetector):
    name = "spam"
    Memory = SpamState

    def __init__(self, bundle: Bundle, allowed_domains: frozenset[str] = frozenset()) -> None:
        arrays, part = bundle.read("spam")
        idf, weights = side_by_side(arrays["rarity"], arrays["weights"])
        self.campaigns = Campaigns()
        self.sightings: list[Sighting] = []  # new since the engine last took them
        self.untimed_posts = 0
        self._model = SpamModel(idf, weights, part.settings["bias"])
        self._threshold: float = part.settings["bar"]
        self._rare = arrays["rare"]
        self._allowed = tuple(f".{domain.lower().lstrip('*.')}" for domain in allowed_domains)
        self._learner = Learner(idf)
        self._labelled: dict[int, bool] = {}  # by the digest of a folded text
        self._labelled_before: list[tuple[int, bool | None]] = []  # for each label, the entry that it replaced
        self._last: dict[str, tuple[float, int]] = {}

    def measure(self, readings: Sequence[Reading]) -> list[Measure]:
        texts = [self._readable(reading.text) if self._allowed else reading.text.folded for reading in readings]
        grams = hash_texts(texts, RECIPE)
        logit = self._logit(texts, grams, [reading.text.disguises for reading in readings])
        learned = self._learner.margins(grams)
        return list(map(Measure, texts, logit.tolist(), learned.tolist(), repeat(grams), range(len(texts))))

    def judge(self, reading: Reading, measure: Measure, memory: SpamState, threshold: float) -> Finding:
        """Adds up the causes, which `explain` then words: each is its log-odds and, if it is a behaviour, a count."""
        self._last = causes = {}
        logit = measure.logit
        if self._learner.active:
            learned = LOGIT_PER_MARGIN * self._learner.correction(measure.learned, reading.annotations)
            causes["labels"] = learned, 0
            logit += learned
        if (reading.text.quoted or reading.post.quoted) and (quoted := self._quoted_logit(reading)) > logit:
            causes["quote"] = quoted, 0
            logit = quoted
        own_logit = logit
        digest = crc32(measure.folded.encode())
        rate = self._behaviour(reading, measure, memory, digest)
        if causes:
            logit += sum(weight for weight, count in causes.values() if count)
        # Trust was earned by other posts, and an edit is the way to spend it unseen.
        logit += memory.suspicion - reading.fresh * MAX_TRUST * memory.passed / TRUSTED_POSTS
        if memory.suspicion > 0.3:
            causes["history"] = memory.suspicion, 0
        if self._labelled and (label := self._labelled.get(xxh3_64_intdigest(measure.folded.encode()))) is not None:
            causes["labelled"] = LABELLED_LOGIT, 0
            logit = max(logit, LABELLED_LOGIT) if label else min(logit, -LABELLED_LOGIT)
            own_logit = logit
        if reading.fresh:
            memory.rate, memory.last_time, memory.last_claimed = rate, reading.now, reading.post.ts
            memory.recent = (digest, *memory.recent[: REMEMBERED_TEXTS - 1])
            memory.suspicion = min(1.5, memory.suspicion + 0.75) if own_logit > 0 else memory.suspicion * 0.6
            if logit > 0:
                memory.passed = 0
            elif memory.passed < TRUSTED_POSTS and len(measure.folded) >= DISTINCTIVE_CHARS:
                memory.passed += 1
        return finding_of(logit, threshold)

    def explain(self, reading: Reading, measure: Measure, memory: SpamState, shown: str) -> list[Reason]:
        def pull(buckets: Array) -> Array:
            return self._model.idf[buckets] * (self._model.weights[buckets] + self._learner.weights[buckets])

        reasons = [
            wording.reason(SENTENCES[cause].format(count), cause, weight)
            for cause, (weight, count) in self._last.items()
            if weight > 0.2 or cause == "quote"
        ]
        own_logit = measure.logit + self._last.get("labels", (0, 0))[0]
        if own_logit > -2 or "quote" in self._last or not reasons:
            places = wording.telling_phrases(shown, lambda word: clean(word).folded, RECIPE, pull)
            text = f"Wording common in spam: {wording.quote(shown, places)}." if places else "It reads like spam."
            reasons.append(wording.reason(text, "wording", measure.logit + LOGIT_PER_MARGIN * self._threshold, places))
        reasons.sort(key=lambda reason: -reason.weight)
        if count := reading.text.disguises:
            text = f"Look-alike, hidden or spaced-out letters disguise it in {count} place{'s' * (count > 1)}."
            reasons.append(wording.reason(text, "disguises", LOGIT_PER_MARGIN * disguise_margin(count)))
        learned = self._learner.contributions(reading.annotations or {})
        return reasons + wording.learned_features(learned, LOGIT_PER_MARGIN)

    def heed(self, memory: SpamState, label: bool) -> None:
        memory.suspicion, memory.passed = (1.5, 0) if label else (0.0, memory.passed)

    def learn(self, label: Label) -> None:
        text = clean(label.text)
        folded = self._readable(text)
        grams = hash_texts([folded], RECIPE)
        margin = float(self._model.judge([folded], grams, [text.disguises])[0])
        self._learner.learn(Lesson(margin, grams.buckets, label.features), bool(label.label))
        digest = xxh3_64_intdigest(folded.encode())
        self._labelled_before.append((digest, self._labelled.get(digest)))
        # A spammer's "thanks" must not condemn everyone else's.
        if folded and (len(folded) >= DISTINCTIVE_CHARS or not label.label):
            self._labelled[digest] = bool(label.label)

    def unlearn(self, count: int) -> None:
        super().unlearn(count)
        for _ in range(count):
            digest, before = self._labelled_before.pop()
            if before is None:
                self._labelled.pop(digest, None)
            else:
                self._labelled[digest] = before

    def _logit(self, texts: Sequence[str], grams: Grams, disguises: Sequence[int]) -> Array:
        return LOGIT_PER_MARGIN * (self._model.judge(texts, grams, disguises) - self._threshold)

    def _is_allowed(self, link: str) -> bool:
        return f".{host_of(link)}".endswith(self._allowed)

    def _readable(self, text: Cleaned) -> str:
        """The folded text without its allowed links. The words around them still count."""
        folded = text.folded
        for link in filter(self._is_allowed, text.links):
            folded = " ".join(folded.replace(fold(spelled_out(link))[0], "", 1).split())
        return folded

    def _quoted_logit(self, reading: Reading) -> float:
        quotes = [clean(reading.text.quoted), clean(reading.post.quoted)]
        texts = [self._readable(quote) for quote in quotes]
        inside, outside = self._logit(texts, hash_texts(texts, RECIPE), [quote.disguises for quote in quotes]).tolist()
        # Whoever answers spam in their own words is not spreading it.
        if reading.text.words >= 3:
            inside = min(inside - 3, REPLY_QUOTE_CEILING)
        return max(inside if texts[0] else -np.inf, outside - OUTSIDE_QUOTE_DISCOUNT if texts[1] else -np.inf)

    def _behaviour(self, reading: Reading, measure: Measure, memory: SpamState, digest: int) -> float:
        """Note bursts, repeats and campaigns among the causes. Return the account's rate with this post."""
        now, claimed, rate = reading.now, reading.post.ts, 1.0
        # A date without a time of day says nothing of pace.
        if now is not None and memory.last_time is not None and now % DAY:
            gap = abs(now - memory.last_time)
            if claimed is not None and memory.last_claimed is not None:
                gap = max(gap, abs(claimed - memory.last_claimed))  # old posts sent in one go are no burst
            rate = reading.fresh + memory.rate * exp(-gap / BURST_SECONDS)
        repeats = memory.recent.count(digest) + reading.fresh
        if repeats > 2 and measure.folded and (len(measure.folded) >= DISTINCTIVE_CHARS or rate > CALM_POSTS):
            self._last["repeats"] = 0.9 * (repeats - 2), repeats
        if rate > CALM_POSTS:
            # Honest people type fast too, so pace alone tips only a doubtful post.
            self._last["burst"] = min(5 if repeats > 2 else 1.5, 2 * log2(rate / CALM_POSTS)), round(rate)
        if reading.replaces and reading.text.links and self._is_switched(reading):
            self._last["switched"] = SWITCHED_LOGIT, 1
        if reading.earlier_posts < NEW_ACCOUNT_POSTS:
            self._campaign(reading, measure)
        return rate

    def _is_switched(self, reading: Reading) -> bool:
        """Whether an edit throws the post's words away and brings a new link."""
        before = clean(reading.replaces)
        new_links = [link for link in reading.text.links if link not in before.links and not self._is_allowed(link)]
        old_words = set(before.folded.split())
        return bool(new_links) and 3 * len(old_words.intersection(reading.text.folded.split())) < len(old_words)

    def _campaign(self, reading: Reading, measure: Measure) -> None:
        links = filterfalse(self._is_allowed, reading.text.links) if self._allowed else reading.text.links
        marks = fingerprints(measure.grams.row(measure.row), self._rare, links)
        if not marks:
            return
        self.untimed_posts += reading.fresh and reading.now is None
        now = self.untimed_posts * SECONDS_PER_UNTIMED_POST if reading.now is None else reading.now
        sighting = Sighting(xxh3_64_intdigest(reading.post.account.encode()) >> 1, now, marks)
        same_wording, same_link = self.campaigns.others(sighting)
        if reading.fresh:
            self.campaigns.add(sighting)
            self.sightings.append(sighting)
        # Crowds do say the same thing, so wording alone tips only a doubtful post.
        for_wording = min(3, 1.5 * log2(max(1, same_wording / 2)))
        if for_wording:
            self._last["campaign.wording"] = for_wording, same_wording
        if same_link > 2:
            self._last["campaign.link"] = min(MAX_FROM_CAMPAIGNS - for_wording, 1.5 * log2(same_link / 2)), same_link


SENTENCES = {
    "labels": "It resembles posts that your moderators marked as spam.",
    "labelled": "A moderator marked the same text as spam.",
    "quote": "The spam is in what the post quotes or shares, not in its own words.",
    "history": "The account has just posted other spam.",
    "switched": "An edit replaced the post's words and added a link.",
    "burst": "The account sent about {} posts in half a minute.",
    "repeats": "The account has sent this same text {} times in its last few posts.",
    "campaign.wording": "{} other new accounts posted nearly the same words within an hour.",
    "campaign.link": "{} other new accounts posted the same link within an hour.",
}
