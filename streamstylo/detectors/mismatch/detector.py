"""Accounts that someone else is now writing from."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
from msgspec import Struct

from streamstylo.detectors import reasons as wording
from streamstylo.detectors.annotators import SlowAnnotators
from streamstylo.detectors.base import Reading, finding_of, score_of
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.learner import NO_BUCKETS, Learner, LearningDetector, Lesson
from streamstylo.detectors.mismatch import changes, profiles
from streamstylo.detectors.mismatch.profiles import LOGIT, STYLE_Z, WORDS_Z
from streamstylo.detectors.mismatch.tracking import FOUNDING_POSTS, Cohort, Profile, Sample, Tracker
from streamstylo.results import Evidence, Finding, Label, Reason
from streamstylo.text.cleaning import clean
from streamstylo.text.language import UNKNOWN

MIN_POSTS = 15
MIN_WORDS = 70
MAX_LANGUAGES = 3
FEATURE_NAMES = ("margin", "vocabulary", "manner")
LOGIT_PER_LESSON_UNIT = 2.0
UNREMARKABLE = -8.0  # about an honest account's margin


class MismatchState(Struct, array_like=True):
    profiles: dict[str, Profile] = {}  # by language
    margin: float | None = None
    model: str = ""


class Mismatch(LearningDetector):
    name = "mismatch"
    Memory = MismatchState

    def __init__(self, bundle: Bundle, annotators: SlowAnnotators, *, learn: bool) -> None:
        arrays, part = bundle.read("mismatch")
        self.model = part.digest[:8]
        self.cohorts: dict[str, Cohort] = {}
        self._tracker = Tracker(arrays)
        self._annotators = annotators
        self._learn = learn
        self._learner = Learner(np.zeros(0, np.float32), largest_step=0.05)
        self._last = np.zeros((1, profiles.POST_STATS), np.float32)  # each point of change

    def measure(self, readings: Sequence[Reading]) -> list[Sample]:
        return self._tracker.samples([reading.text.authored for reading in readings])

    def judge(self, reading: Reading, measure: Sample, memory: MismatchState, threshold: float) -> Finding:
        if reading.post.forwarded:
            return self._abstain(memory, "not_authored")
        if memory.model != self.model and memory.profiles:
            self._carry_over(memory, reading)
        profile = memory.profiles.get(reading.lang) or self._found(memory, reading)
        if profile is None:
            return self._abstain(memory, "no_history")
        if not reading.text.authored:
            return self._abstain(memory, "too_short")

        cohort = self.cohorts.get(reading.lang) or self.cohorts.setdefault(reading.lang, Cohort())
        cohort_slot = cohort_slot_of(reading.post.account)
        comparison = self._tracker.compare(measure, profile, cohort, cohort_slot)
        margin, self._last = comparison.margin, comparison.posts
        reading.features = margin, comparison.features.item(0, WORDS_Z), comparison.features.item(0, STYLE_Z)
        if self._learner.active:
            margin += LOGIT_PER_LESSON_UNIT * self._learner.correction(0, _named(reading.features))
        if profile.posts < MIN_POSTS or profile.words < MIN_WORDS:
            # The network has never seen so young a profile, and another language's score still stands.
            finding = Finding(
                score_of(UNREMARKABLE if memory.margin is None else memory.margin), "abstain", "no_history"
            )
        else:
            finding = finding_of(margin, threshold)
            memory.margin = margin if reading.fresh else memory.margin
        if reading.fresh:
            alarm = finding.verdict == "flag"
            self._tracker.follow(measure, comparison, profile, alarm=alarm, learn=self._learn)
            if self._learn:
                self._tracker.cohort_slot(profile, cohort, cohort_slot)
            if reading.text.words > 2:  # greetings alone never mature a profile
                profile.words += reading.text.words
        return finding

    def explain(self, reading: Reading, measure: Sample, memory: MismatchState, shown: str) -> list[Reason]:
        texts = [*_texts(reading, {reading.lang, UNKNOWN}), reading.text.authored]
        cut = max(1, len(texts) - len(self._last) + int(self._last[:, LOGIT].argmax()))
        before, after = texts[:cut], texts[cut:]
        subject = f"The last {len(after)} posts are" if len(after) > 1 else "This post is"
        text = f"{subject} unlike the account's earlier ones in words and manner."
        reasons = [wording.reason(text, "style.change", self._last[:, LOGIT].max())]
        reasons += changes.habit_changes(before, after)
        if documents := self._annotators.annotate(reading, ["\n\n".join(before[::-1]), "\n\n".join(after[::-1])]):
            reasons += changes.annotation_changes(*documents)
        return reasons

    def evidence(self, reading: Reading, memory: MismatchState) -> Evidence:
        profile = memory.profiles[reading.lang]
        return Evidence(profile.posts, profile.words)

    def heed(self, memory: MismatchState, label: bool) -> None:
        for profile in memory.profiles.values():
            if not label:
                self._tracker.accept(profile)
                memory.margin = None
            else:
                profile.alarmed = True

    def learn(self, label: Label) -> None:
        lesson = None
        if label.features.keys() >= set(FEATURE_NAMES):
            features = [label.features[name] for name in FEATURE_NAMES]
            lesson = Lesson(features[0] / LOGIT_PER_LESSON_UNIT + 0.5, NO_BUCKETS, _named(features))
        self._learner.learn(lesson, bool(label.label))

    def forget(self, account: str) -> None:
        for cohort in self.cohorts.values():
            cohort.vacate(cohort_slot_of(account))

    def _abstain(self, memory: MismatchState, cause: str) -> Finding:
        return Finding(None if memory.margin is None else score_of(memory.margin), "abstain", cause)

    def _found(self, memory: MismatchState, reading: Reading) -> Profile | None:
        """Start a profile in this language from the held posts, so that accounts of a few posts cost little."""
        if len(reading.history) < FOUNDING_POSTS or not self._learn or not reading.fresh:
            return None
        # Posts of no known language are this language's only while the account has no other.
        texts = _texts(reading, {reading.lang} if memory.profiles.keys() - {UNKNOWN} else {reading.lang, UNKNOWN})
        if len(texts) < FOUNDING_POSTS:
            return None
        memory.profiles.pop(UNKNOWN, None)
        if len(memory.profiles) >= MAX_LANGUAGES:
            del memory.profiles[min(memory.profiles, key=lambda lang: memory.profiles[lang].posts)]
        profile = memory.profiles[reading.lang] = self._tracker.found(self._tracker.samples(texts))
        profile.words, memory.model = sum(words for text in texts if (words := len(text.split())) > 2), self.model
        return profile

    def _carry_over(self, memory: MismatchState, reading: Reading) -> None:
        """Sketches mean the same under every bundle. Manners do not, so they are projected again from held posts."""
        for lang, profile in list(memory.profiles.items()):
            texts = _texts(reading, {lang, UNKNOWN})[: -len(profile.waiting) or None]
            if len(texts) >= FOUNDING_POSTS:
                self._tracker.renew_style(profile, self._tracker.samples(texts))
            else:
                del memory.profiles[lang]
        memory.model = self.model


def cohort_slot_of(account: str) -> int:
    return crc32(account.encode()) % profiles.COHORT_SLOTS


def _texts(reading: Reading, languages: set[str]) -> list[str]:
    texts = (clean(held.text).authored for held in reading.history if held.own and held.lang in languages)
    return [text for text in texts if text]


def _named(features: Sequence[float]) -> dict[str, float]:
    return {"bias": 0.7, "vocabulary": features[1] / 4, "manner": features[2] / 4}
