"""Spam: weighs a post's signals, and applies what the operator and the moderators have decided."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from msgspec import Struct

from streamstylo.detectors.base import Assessment, PostContext, Resources, Shared, account_digest, finding_of, score_of
from streamstylo.detectors.batch_fit import Lesson
from streamstylo.detectors.learner import LearningDetector
from streamstylo.detectors.spam import behaviour, campaigns, owner, usual
from streamstylo.detectors.spam.behaviour import SpamState
from streamstylo.detectors.spam.blocking import BlockList, DomainList
from streamstylo.detectors.spam.explanation import explain, wave_reasons
from streamstylo.detectors.spam.labels import Labelled, SpamLesson
from streamstylo.detectors.spam.scoring import Measure, Scored, Scorer, lag_of
from streamstylo.detectors.spam.stored import SpamModel, read_model
from streamstylo.detectors.spam.teaching import HashedText, hash_labels, lesson_of
from streamstylo.results import Finding, Implication, Label
from streamstylo.settings import Settings
from streamstylo.store.packing import pack, unpacker
from streamstylo.text.encoder import Encoder
from streamstylo.text.language import UNKNOWN

VOTE_EVERY = 5  # posts of one account, whose neighbours read much alike


class SpamSighting(Struct, array_like=True, gc=False):
    """What other workers need to know of one post."""

    seen: campaigns.Seen
    fingerprints: list[int]
    wording: float | None = None  # an established account's vote on what wording is usual
    places: list[int] = []  # and its votes for where its links go
    domains: list[str] = []  # of those, the ones that have become usual


class Spam(LearningDetector):
    name = "spam"
    Memory = SpamState
    SharedValue = campaigns.Shard | usual.Places | usual.Domains | usual.UsualWording | int
    Sighting = SpamSighting
    shared_version = "3"
    judges_single_posts = True

    def load(self, resources: Resources) -> None:
        bundle = resources.bundle
        self.use(read_model(bundle), bundle.encoder, bundle.version)
        self.scorer.depth = resources.settings.depth

    def configure(self, settings: Settings) -> None:
        self.scorer.allowed, self.scorer.blocked = DomainList(settings.allow.domains), BlockList(settings.block)

    def use(self, model: SpamModel, encoder: Encoder, version: str = "") -> None:
        """Judge with this model and the default settings."""
        self.scorer, self._version = Scorer(model, encoder), version
        self.learner = self.scorer.learner
        self._languages = model.languages and {*model.languages, UNKNOWN}

    def measure(self, readings: Sequence[PostContext]) -> list[Measure]:
        return self.scorer.measure([reading.text for reading in readings])

    def judge(self, reading: PostContext, measure: Measure, memory: SpamState, threshold: float) -> Assessment:
        account = account_digest(reading.post.account)
        scored = self.scorer.score(reading, measure, memory, account, threshold)
        finding = finding_of(scored.logit, threshold)
        flagged = finding.verdict == "flag"
        # Links and behaviour can flag a post in any language, but only its wording can clear it.
        if not flagged and self._languages and reading.lang not in self._languages and reading.text.folded:
            finding = Finding(finding.score, "abstain", "unsupported_language")
        stolen = flagged and owner.looks_stolen(scored.signals, memory, scored.wording)
        grounds = partial(explain, self.scorer, reading, scored, flagged, stolen)
        answer = Assessment(finding, grounds, scored.signals.values)
        votes = not flagged and memory.passed >= behaviour.ESTABLISHED_POSTS and not scored.from_wave
        wording = scored.wording if votes and reading.earlier_posts % VOTE_EVERY == 0 else None
        links = scored.links[: campaigns.MAX_LINKS] if votes else []
        if scored.fingerprints or links or wording is not None:
            campaign = campaigns.campaign_of(reading.ref, scored.wave)
            own_logit = scored.logit - scored.from_wave
            seen = campaigns.Seen(
                account, reading.ref, scored.now, campaign, own_logit, scored.from_wave, flagged, lag_of(reading)
            )
            answer.sighting = sighting = SpamSighting(seen, scored.fingerprints, wording)
            if links:
                sighting.places = list(map(usual.place_digest, links))
                sighting.domains = usual.newly_usual(reading.shared, links, scored.now)
            if flagged and scored.fingerprints:
                answer.campaign, answer.in_wave = f"{campaign:016x}", bool(scored.wave and scored.wave.by_kind)
                answer.implications = self._first_posters(scored, answer.campaign, threshold)
        if reading.fresh:
            behaviour.remember(memory, reading, scored.pace, scored.wording, is_spam=scored.is_spam_alone)
        return answer

    def add_sighting(self, shared: Shared, sighting: SpamSighting) -> None:
        seen = sighting.seen
        campaigns.add(shared, sighting.fingerprints, seen)
        for place in sighting.places:
            usual.vote_for_place(shared, place, seen.account, seen.time)
        for domain in sighting.domains:
            usual.add_domain(shared, domain)
        if sighting.wording is not None:
            usual.vote_on_wording(shared, sighting.wording, seen.account)

    def forget(self, shared: Shared, account: str) -> None:
        campaigns.forget(shared, account_digest(account))
        usual.forget(shared, account_digest(account))

    def apply_label(self, memory: SpamState, label: Label, number: int, posts: int) -> None:
        if label.label:
            memory.suspicion, memory.passed = behaviour.MAX_SUSPICION, 0
        elif label.flagged:  # takes back that post's share, and leaves what other posts earned
            share = behaviour.SUSPICION_PER_SPAM * behaviour.SUSPICION_KEPT ** (posts - number - 1)
            memory.suspicion = max(0.0, memory.suspicion - share)

    def hash_text(self, label: Label) -> bytes:
        return pack(hash_labels([label], self.scorer)[0])

    def lessons(self, labels: Sequence[Label]) -> list[Lesson | None]:
        texts = [
            unpacker(HashedText)(label.hashes) if label.hashes else text
            for label, text in zip(labels, hash_labels(labels, self.scorer), strict=True)
        ]
        return [
            lesson_of(label, text, self.scorer.model.signals, same_model=label.model == self._version)
            for label, text in zip(labels, texts, strict=True)
        ]

    def replace_lessons(self, dropped: int, lessons: Sequence[Lesson]) -> None:
        kept = self.learner.lessons[: len(self.learner.lessons) - dropped] if dropped else []
        if dropped:  # building the tables anew is quicker than taking each lesson out
            self.scorer.labelled = Labelled()
        self.scorer.labelled.add(cast(list[SpamLesson], [*kept, *lessons]))
        super().replace_lessons(dropped, lessons)

    def _first_posters(self, scored: Scored, campaign: str, threshold: float) -> list[Implication]:
        """The wave's earlier posts that its present size carries over the threshold, and no earlier size did."""
        if not scored.wave or scored.from_wave <= 0:
            return []
        members = scored.wave.members()
        before = max((seen.from_wave for seen in members if seen.flagged), default=0.0)
        reasons = partial(wave_reasons, scored.signals, self.scorer.model.signals)
        return [
            Implication(seen.post, self.name, score, reasons(), campaign)
            for seen in members
            if not seen.flagged
            and (score := score_of(seen.logit + scored.from_wave)) >= threshold
            and (score_of(seen.logit + before) < threshold or not before)
        ]
