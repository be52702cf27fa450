"""Accounts that someone else is now writing from."""

from collections.abc import Sequence
from functools import partial
from zlib import crc32

import numpy as np
from msgspec import Struct

from streamstylo.detectors.base import Assessment, PostContext, Resources, Shared, finding_of, score_of
from streamstylo.detectors.batch_fit import Lesson
from streamstylo.detectors.evidence import excerpt_of
from streamstylo.detectors.learner import NO_BUCKETS, Learner, LearningDetector
from streamstylo.detectors.mismatch import changes, profiles
from streamstylo.detectors.mismatch.profiles import LOGIT, STYLE_Z, WORDS_Z
from streamstylo.detectors.mismatch.tracking import FIRST_PROFILE_POSTS, Cohort, Comparison, Profile, Sample, Tracker
from streamstylo.detectors.reasons import reason
from streamstylo.results import Evidence, Finding, Label, Reason
from streamstylo.text.cleaning import clean
from streamstylo.text.language import UNKNOWN

MIN_POSTS, MIN_WORDS = 15, 70  # the network was trained on no younger profiles
GREETING_WORDS = 2  # posts this short never mature a profile
MAX_LANGUAGES = 3  # each profile takes about 12 kB
HISTORY_CHARS = 1200  # of a stored post; enough to fill what a profile reads once markup is gone
LOGIT_PER_MARGIN = 2.0  # brings a logit to the learner's scale, where examples lie at -1 and 1
MAX_LABEL_WEIGHT = 0.35  # a label moves every account's score, so it takes several to move it far
UNREMARKABLE = -8.0  # about an honest account's logit
SHOWN_POSTS = 5  # on each side of the change, in an alert
NO_COHORT = Cohort()


class MismatchState(Struct, array_like=True):
    profiles: dict[str, Profile] = {}  # by language
    logit: float | None = None
    model: str = ""
    suspect_from: int = 0  # while a profile is alarmed, the number of the first post that may not be the owner's


class Mismatch(LearningDetector):
    """Its shared state is each language's cohort."""

    name = "mismatch"
    Memory = MismatchState
    SharedValue = Cohort
    checkpoint_posts = 14  # an account's latest 14 posts are always stored
    needs_text = False
    spares_allowed_accounts = False  # trusted accounts are the ones worth stealing

    def load(self, resources: Resources) -> None:
        arrays, part = resources.bundle.read("mismatch")
        self.shared_version = part.digest[:8]
        self._tracker = Tracker(arrays)
        self._annotators = resources.annotators
        self._learn = resources.settings.learn
        self.learner = Learner(np.zeros(0, np.float32), np.zeros(0, np.float32), MAX_LABEL_WEIGHT)

    def measure(self, readings: Sequence[PostContext]) -> list[Sample]:
        return self._tracker.samples([reading.text.authored for reading in readings])

    def judge(
        self, reading: PostContext, measure: Sample, memory: MismatchState, threshold: float
    ) -> Finding | Assessment:
        if reading.post.forwarded:
            return _abstain(memory, "not_authored")
        if memory.model != self.shared_version and memory.profiles:
            self._carry_over(memory, reading)
        profile = memory.profiles.get(reading.lang) or self._create_profile(memory, reading)
        if profile is None:
            return _abstain(memory, "no_history")
        if not reading.text.authored:
            return _abstain(memory, "too_short")

        slot = _cohort_slot(reading.post.account)
        comparison = self._tracker.compare(measure, profile, reading.shared.get(reading.lang, NO_COHORT), slot)
        logit, features = comparison.margin, comparison.features
        signals = {"margin": logit, "vocabulary": features.item(0, WORDS_Z), "manner": features.item(0, STYLE_Z)}
        if self.learner.lessons:
            logit += LOGIT_PER_MARGIN * self.learner.correction(0, _learned_features(signals))
        if profile.posts < MIN_POSTS or profile.words < MIN_WORDS:
            # Another language's score still stands.
            finding = Finding(score_of(UNREMARKABLE if memory.logit is None else memory.logit), "abstain", "no_history")
        else:
            finding = finding_of(logit, threshold)
            memory.logit = logit if reading.fresh else memory.logit
        if reading.fresh:
            alarm = finding.verdict == "flag"
            if alarm and not profile.alarmed:
                memory.suspect_from = reading.earlier_posts + 1 - _posts_since_change(comparison)
            self._tracker.follow(measure, comparison, profile, alarm=alarm, learn=self._learn)
            if self._learn and profile.posts >= profile.next_cohort_update:
                cohort = reading.shared[reading.lang] = _copy(reading.shared.get(reading.lang, NO_COHORT))
                self._tracker.update_cohort(profile, cohort, slot)
            if reading.text.words > GREETING_WORDS:
                profile.words += reading.text.words
        return Assessment(finding, partial(self._explain, reading, finding, comparison, profile), signals)

    def forget(self, shared: Shared, account: str) -> None:
        for lang in list(shared):
            shared[lang] = _copy(shared[lang])
            shared[lang].vacate(_cohort_slot(account))

    def dormant_memory(self, memory: MismatchState) -> MismatchState | None:
        kept = {lang: profile for lang, profile in memory.profiles.items() if profile.posts >= MIN_POSTS}
        for profile in kept.values():
            self._tracker.clear(profile, keep=not profile.alarmed)
        return MismatchState(kept, model=memory.model) if kept else None

    def apply_label(self, memory: MismatchState, label: Label, number: int, posts: int) -> None:
        """A label on a post from before the suspected change says nothing of who writes now."""
        for profile in memory.profiles.values():
            if label.label and not profile.alarmed and posts - number <= len(profile.waiting):
                profile.alarmed, memory.suspect_from = True, number
            elif not label.label and profile.alarmed and _is_suspect(memory, label, number):
                self._tracker.accept(profile)
                memory.logit = None

    def lessons(self, labels: Sequence[Label]) -> list[Lesson | None]:
        return [
            Lesson(
                bool(label.label),
                label.signals["margin"] / LOGIT_PER_MARGIN + 0.5,  # the threshold lies halfway up the margin
                NO_BUCKETS,
                _learned_features(label.signals),
            )
            if label.signals.keys() >= {"margin", "vocabulary", "manner"}
            else None
            for label in labels
        ]

    def _explain(
        self, reading: PostContext, finding: Finding, comparison: Comparison, profile: Profile, shown: str
    ) -> tuple[list[Reason], Evidence]:
        seen, weight = Evidence(profile.posts, profile.words), comparison.posts[:, LOGIT].max()
        if finding.verdict != "flag":
            return [reason("The latest posts are like the account's earlier ones.", "style.change", weight)], seen
        texts = [*_texts(reading, {reading.lang, UNKNOWN}), reading.text.authored]
        cut = max(0, len(texts) - _posts_since_change(comparison))
        own = (s for s in reading.history if s.own and s.lang in {reading.lang, UNKNOWN})
        posts = [excerpt_of(s.post, s.now) for s in own if clean(s.text[:HISTORY_CHARS]).authored]
        posts.append(excerpt_of(reading.post, reading.now))
        seen.earlier, seen.latest = posts[:cut][-SHOWN_POSTS:], posts[cut:][-SHOWN_POSTS:]
        before, after = texts[:cut], texts[cut:]
        subject = f"The last {len(after)} posts are" if len(after) > 1 else "This post is"
        reasons = [reason(f"{subject} unlike the account's earlier ones in words and manner.", "style.change", weight)]
        reasons += changes.habit_changes(before, after)
        if documents := self._annotators.annotate(reading, ["\n\n".join(before[::-1]), "\n\n".join(after[::-1])]):
            reasons += changes.annotation_changes(*documents)
        return reasons, seen

    def _create_profile(self, memory: MismatchState, reading: PostContext) -> Profile | None:
        """Start a profile in this language from the stored posts, so that accounts of a few posts cost little."""
        if reading.earlier_posts < FIRST_PROFILE_POSTS or not self._learn or not reading.fresh:
            return None
        # Posts of no known language are this language's only while the account has no other.
        texts = _texts(reading, {reading.lang} if memory.profiles.keys() - {UNKNOWN} else {reading.lang, UNKNOWN})
        if len(texts) < FIRST_PROFILE_POSTS:
            return None
        memory.profiles.pop(UNKNOWN, None)
        if len(memory.profiles) >= MAX_LANGUAGES:
            del memory.profiles[min(memory.profiles, key=lambda lang: memory.profiles[lang].posts)]
        profile = memory.profiles[reading.lang] = self._tracker.create(self._tracker.samples(texts))
        profile.words = sum(words for text in texts if (words := len(text.split())) > GREETING_WORDS)
        memory.model = self.shared_version
        return profile

    def _carry_over(self, memory: MismatchState, reading: PostContext) -> None:
        """Sketches mean the same under every bundle. Embeddings do not, so they are made anew from stored posts."""
        for lang, profile in list(memory.profiles.items()):
            texts = _texts(reading, {lang, UNKNOWN})[: -len(profile.waiting) or None]
            if len(texts) >= FIRST_PROFILE_POSTS:
                self._tracker.renew_style(profile, self._tracker.samples(texts))
            else:
                del memory.profiles[lang]
        memory.model = self.shared_version


def _abstain(memory: MismatchState, cause: str) -> Finding:
    return Finding(None if memory.logit is None else score_of(memory.logit), "abstain", cause)


def _cohort_slot(account: str) -> int:
    return crc32(account.encode()) % profiles.COHORT_SLOTS


def _copy(cohort: Cohort) -> Cohort:
    return Cohort(cohort.sketches.copy(), cohort.stats.copy())


def _posts_since_change(comparison: Comparison) -> int:
    """From the likeliest point of change on, this post included."""
    return len(comparison.posts) - int(comparison.posts[:, LOGIT].argmax())


def _is_suspect(memory: MismatchState, label: Label, number: int) -> bool:
    """Where the point of change was not recorded, only a flagged post is known to follow it."""
    return number >= memory.suspect_from if memory.suspect_from else label.flagged


def _texts(reading: PostContext, languages: set[str]) -> list[str]:
    stored = (post for post in reading.history if post.own and post.lang in languages)
    return [text for post in stored if (text := clean(post.text[:HISTORY_CHARS]).authored)]


def _learned_features(signals: dict[str, float]) -> dict[str, float]:
    """Scaled so that a typical takeover has a vector of about unit length."""
    return {"bias": 0.7, "vocabulary": signals["vocabulary"] / 4, "manner": signals["manner"] / 4}
