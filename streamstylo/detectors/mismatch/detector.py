"""Accounts that someone else is now writing from."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from streamstylo.detectors.base import Assessment, PostContext, Resources, Shared, StoredPost, finding_of, score_of
from streamstylo.detectors.batch_fit import Lesson
from streamstylo.detectors.evidence import excerpt_of
from streamstylo.detectors.learner import NO_BUCKETS, Learner, LearningDetector
from streamstylo.detectors.mismatch import changes, tracking
from streamstylo.detectors.mismatch.close_reading import MAX_CORRECTION, style_gap
from streamstylo.detectors.mismatch.cohort import NO_COHORT, Cohort
from streamstylo.detectors.mismatch.profile import Profile
from streamstylo.detectors.mismatch.samples import Sample, is_one_word
from streamstylo.detectors.mismatch.stored import read_model
from streamstylo.detectors.mismatch.tracking import FIRST_PROFILE_POSTS, MIN_POSTS, Comparison, Tracker
from streamstylo.detectors.reasons import reason
from streamstylo.results import Evidence, Finding, Label, Reason
from streamstylo.text.cleaning import Cleaned, clean
from streamstylo.text.language import UNKNOWN

MIN_WORDS = 70  # in a profile, before it is trusted
MIN_REBUILT_POSTS = 10  # of the 14 or more that are stored, as some may be single words or in another language
GREETING_WORDS = 2  # posts this short never mature a profile
MAX_LANGUAGES = 3  # each profile takes about 12 kB
HISTORY_CHARS = 1200  # of a stored post; enough to fill what a profile reads once markup is gone
LOGIT_PER_MARGIN = 2.0  # brings a logit to the learner's scale, where examples lie at -1 and 1
MAX_LABEL_WEIGHT = 0.35  # a label moves every account's score, so it takes several to move it far
UNREMARKABLE = -8.0  # about an honest account's logit
MAX_NEW_LANGUAGE_LOGIT = -1.0  # a change of language is worth a look, but never an alert
SHOWN_POSTS = 5  # on each side of the change, in an alert


class MismatchState(Struct, array_like=True):
    profiles: dict[str, Profile] = {}  # by language
    model: str = ""
    new_language_posts: int = 0  # in a row, in languages without a mature profile
    posts: dict[str, int] = {}  # by language


class OwnPost(NamedTuple):
    stored: StoredPost
    text: Cleaned


class Mismatch(LearningDetector):
    """Its shared state is each language's cohort."""

    name = "mismatch"
    Memory = MismatchState
    SharedValue = Cohort
    checkpoint_posts = 14  # an account's latest 14 posts are always stored
    needs_text = False
    spares_allowed_accounts = False  # trusted accounts are the ones worth stealing

    def load(self, resources: Resources) -> None:
        model = read_model(resources.bundle)
        self.shared_version = model.version
        self._tracker = Tracker(model.arrays)
        self._annotators, self._encoder = resources.annotators, resources.bundle.encoder
        close, reads_closely = model.close_weights, resources.settings.depth != "fast"
        fits = close and reads_closely and close.encoder == resources.bundle.encoder_digest
        self._close_weights = close if fits else None
        self._learn = resources.settings.learn
        self.learner = Learner(np.zeros(0, np.float32), np.zeros(0, np.float32), MAX_LABEL_WEIGHT)

    def measure(self, readings: Sequence[PostContext]) -> list[Sample]:
        return self._tracker.samples([reading.text.authored for reading in readings])

    def judge(
        self, reading: PostContext, measure: Sample, memory: MismatchState, threshold: float
    ) -> Finding | Assessment:
        text = reading.text
        if memory.model != self.shared_version and memory.profiles:
            self._carry_over(memory, reading)
        if reading.post.forwarded:
            return _abstain(memory, "not_authored")
        profile, comparison, signals = memory.profiles.get(reading.lang), None, None
        if is_evidence := not is_one_word(text):
            profile = profile or self._create_profile(memory, reading)
            if reading.fresh:
                memory.posts[reading.lang] = memory.posts.get(reading.lang, 0) + 1
        is_mature = profile is not None and profile.posts >= MIN_POSTS and profile.words >= MIN_WORDS
        if reading.fresh and is_evidence:
            memory.new_language_posts = 0 if is_mature else memory.new_language_posts + 1
        if profile is None:
            return _abstain(memory, "no_history")
        if not text.authored:
            return _abstain(memory, "too_short")

        # After a single word or a repeat, the account stands as it did.
        logit, account = UNREMARKABLE if profile.logit is None else profile.logit, _hash_of(reading.post.account)
        if is_evidence:
            cohort = reading.shared.get(reading.lang, NO_COHORT)
            comparison = self._tracker.compare(reading.earlier_posts, measure, profile, cohort, account)
        if comparison:
            logit = comparison.logit
            if is_mature and abs(logit) < MAX_CORRECTION:
                logit += self._close_correction(reading, comparison, profile)
            signals = comparison.signals(logit)
            if self.learner.lessons:
                logit += LOGIT_PER_MARGIN * self.learner.correction(0, _learned_features(signals))
        finding = finding_of(logit, threshold) if is_mature else _abstain(memory, "no_history", UNREMARKABLE)
        if comparison and reading.fresh:
            self._tracker.follow(measure, comparison, profile, alarm=finding.verdict == "flag", learn=self._learn)
            profile.logit = logit if is_mature else None
            if text.words > GREETING_WORDS:
                profile.words += text.words
            if self._learn and profile.posts >= profile.next_cohort_update:
                reading.shared[reading.lang] = tracking.updated_cohort(profile, cohort, account)
        return Assessment(finding, partial(self._explain, reading, finding, logit, comparison, profile), signals)

    def forget(self, shared: Shared, account: str) -> None:
        for lang in list(shared):
            shared[lang] = shared[lang].without(_hash_of(account))

    def dormant_memory(self, memory: MismatchState) -> MismatchState | None:
        kept = {lang: profile for lang, profile in memory.profiles.items() if profile.posts >= MIN_POSTS}
        for profile in kept.values():
            if not profile.alarmed:
                tracking.absorb_waiting(profile)
            tracking.end_alarm(profile)
        return MismatchState(kept, memory.model) if kept else None

    def apply_label(self, memory: MismatchState, label: Label, number: int, posts: int) -> None:
        """A label on a post from before the suspected change says nothing of who writes now."""
        for profile in memory.profiles.values():
            if label.label and not profile.alarmed and number >= profile.first_waiting:
                profile.alarmed, profile.suspect_from = True, number
            elif not label.label and profile.alarmed and number >= profile.suspect_from:
                tracking.accept(profile)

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
        self,
        reading: PostContext,
        finding: Finding,
        logit: float,
        comparison: Comparison | None,
        profile: Profile,
        shown: str,
    ) -> tuple[list[Reason], Evidence]:
        seen = Evidence(profile.posts, profile.words)
        if finding.verdict != "flag":
            return [reason("The latest posts are like the account's earlier ones.", "style.change", logit)], seen
        suspected = comparison.change_point if comparison else profile.first_waiting
        change_point = profile.suspect_from if profile.alarmed else suspected
        earlier, latest = _split(_own_posts(reading, {reading.lang, UNKNOWN}), change_point)
        latest.append(OwnPost(StoredPost(reading.post, reading.lang, reading.now), reading.text))
        subject = f"The last {len(latest)} posts are" if len(latest) > 1 else "This post is"
        reasons = [reason(f"{subject} unlike the account's earlier ones in words and manner.", "style.change", logit)]
        seen.earlier, seen.latest = (
            [excerpt_of(post.stored.post, post.stored.now) for post in side[-SHOWN_POSTS:]]
            for side in (earlier, latest)
        )
        before, after = ([post.text.authored for post in side] for side in (earlier, latest))
        reasons += changes.habit_changes(before, after)
        if documents := self._annotators.annotate(reading, ["\n\n".join(before[::-1]), "\n\n".join(after[::-1])]):
            reasons += changes.annotation_changes(*documents)
        return reasons, seen

    def _create_profile(self, memory: MismatchState, reading: PostContext) -> Profile | None:
        """Start a profile in this language from the stored posts, so that accounts of a few posts cost little."""
        if reading.earlier_posts < FIRST_PROFILE_POSTS or not self._learn or not reading.fresh:
            return None
        has_language = bool(memory.profiles.keys() - {UNKNOWN})
        if has_language and memory.posts.get(reading.lang, 0) < FIRST_PROFILE_POSTS:
            return None  # or each stray post in another language would read all that is stored
        # Posts of no known language are this language's only while the account has no other.
        posts = _own_posts(reading, {reading.lang} if has_language else {reading.lang, UNKNOWN})
        if len(posts) < FIRST_PROFILE_POSTS:
            return None
        memory.profiles.pop(UNKNOWN, None)
        if len(memory.profiles) >= MAX_LANGUAGES:
            del memory.profiles[min(memory.profiles, key=lambda lang: memory.profiles[lang].posts)]
        words = sum(post.text.words for post in posts if post.text.words > GREETING_WORDS)
        profile = memory.profiles[reading.lang] = Profile(words=words)
        self._take_stored(profile, posts, reading.shared.get(reading.lang, NO_COHORT), reading)
        memory.model = self.shared_version
        return profile

    def _carry_over(self, memory: MismatchState, reading: PostContext) -> None:
        """Bring profiles from another bundle, or from release 0.1.0, to this one by the stored posts."""
        for lang, profile in list(memory.profiles.items()):
            posts, cohort = _own_posts(reading, {lang, UNKNOWN}), reading.shared.get(lang, NO_COHORT)
            owners, waiting = _split(posts, profile.suspect_from if profile.alarmed else profile.first_waiting)
            counted, alarmed = profile.posts, profile.alarmed
            if profile.bits.any():
                tracking.renew_embedding(profile, self._samples(owners))
            elif len(owners) >= FIRST_PROFILE_POSTS:
                profile.posts, profile.alarmed = 0, False
                self._take_stored(profile, owners, cohort, reading)
                if alarmed:
                    tracking.absorb_waiting(profile)
                # With too little to go on, it must mature again.
                counted = counted if len(posts) >= MIN_REBUILT_POSTS else profile.posts
            else:
                del memory.profiles[lang]
                continue
            profile.alarmed = alarmed
            self._take_stored(profile, waiting, cohort, reading)
            profile.posts, profile.next_cohort_update = counted, 0
        memory.model = self.shared_version

    def _take_stored(self, profile: Profile, posts: list[OwnPost], cohort: Cohort, reading: PostContext) -> None:
        samples, first = self._samples(posts), max(0, FIRST_PROFILE_POSTS - profile.posts)
        tracking.add_posts(profile, samples[:first])
        profile.posts += first
        for post, sample in zip(posts[first:], samples[first:], strict=True):
            self._tracker.take(post.stored.number, sample, profile, cohort, _hash_of(reading.post.account))

    def _samples(self, posts: Sequence[OwnPost]) -> list[Sample]:
        return self._tracker.samples([post.text.authored for post in posts])

    def _close_correction(self, reading: PostContext, comparison: Comparison, profile: Profile) -> float:
        """An account that is already under suspicion is not read again, however much it posts."""
        if not self._close_weights or profile.alarmed:
            return 0.0
        sides = _split(_own_posts(reading, {reading.lang, UNKNOWN}), comparison.change_point)
        earlier, latest = ([post.text.authored for post in side] for side in sides)
        if (gap := style_gap(self._encoder, earlier, [*latest, reading.text.authored])) is None:
            return 0.0
        reading.note_annotator("encoder")
        return self._close_weights.correction(gap)


def _abstain(memory: MismatchState, cause: str, default: float | None = None) -> Finding:
    """The score of another language still stands. Few owners change language for long, so each such post adds to it."""
    logits = [profile.logit for profile in memory.profiles.values() if profile.logit is not None]
    if not logits:
        return Finding(None if default is None else score_of(default), "abstain", cause)
    raised = min(max(logits) + memory.new_language_posts, MAX_NEW_LANGUAGE_LOGIT)
    return Finding(score_of(max(*logits, raised)), "abstain", cause)


def _hash_of(account: str) -> int:
    return xxh3_64_intdigest(account.encode())


def _own_posts(reading: PostContext, languages: set[str]) -> list[OwnPost]:
    """The account's stored posts that are evidence of its style."""
    stored = (post for post in reading.history if post.own and post.lang in languages)
    return [OwnPost(post, text) for post in stored if not is_one_word(text := clean(post.text[:HISTORY_CHARS]))]


def _split(posts: list[OwnPost], change_point: float) -> tuple[list[OwnPost], list[OwnPost]]:
    earlier = sum(post.stored.number < change_point for post in posts)
    return posts[:earlier], posts[earlier:]


def _learned_features(signals: dict[str, float]) -> dict[str, float]:
    """Scaled so that a typical takeover has a vector of about unit length."""
    return {"bias": 0.7, "vocabulary": signals["vocabulary"] / 4, "manner": signals["manner"] / 4}
