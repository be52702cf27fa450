"""Gathers one post's signals and adds them up. It changes no account and no sighting."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf, log

import numpy as np
from msgspec import Struct

from streamstylo.detectors.base import PostContext
from streamstylo.detectors.learner import Learner
from streamstylo.detectors.spam import behaviour, campaigns, usual
from streamstylo.detectors.spam.behaviour import Pace, SpamState
from streamstylo.detectors.spam.blocking import BlockList, DomainList
from streamstylo.detectors.spam.labels import Labelled, text_digest
from streamstylo.detectors.spam.link_signals import add_link_signals, links_of
from streamstylo.detectors.spam.signals import LOWERING, RAISING, Signals, wording_value
from streamstylo.detectors.spam.stored import SpamModel
from streamstylo.detectors.spam.text_signals import add_mention_signals, add_text_signals
from streamstylo.detectors.spam.wording import Embedders, Wording, WordingReader
from streamstylo.settings.policy import BlockSettings
from streamstylo.text.cleaning import Cleaned, clean
from streamstylo.text.links.lookalikes import is_well_known
from streamstylo.text.links.parsing import Link, parse_link

# Decisions, not weights: the logit of a blocked or labelled text, and the most that a cleared text can have by itself.
DECIDED_LOGIT, CLEARED_WORDING = 9.0, 1.0
SURE_LOGIT = 4.0  # the encoder hardly ever clears a post this far above the threshold, so a flood of spam stays cheap
# The learner aims at margins of 1 and -1. At this scale nearly every label teaches, not only one that was misjudged.
LOGIT_PER_MARGIN = 10.0
MAX_LABEL_WEIGHT = 2.0  # carries a post from the honest side of the margin to the other
COMMON_GAIN = 0.2  # a spam label says little of n-grams that honest posts use too
SIGNAL_LENGTH = 0.15  # beside the text's 1, so that one label moves a signal's weight by less than a logit
TAUGHT_SIGNALS = frozenset({*RAISING, *LOWERING}) - {"wording", "owner.like", "platform"}
REPLY_WORDS = 3  # whoever answers spam in this many words of their own is not spreading it
NEW_ACCOUNT_POSTS = 10
JOINED_POSTS, JOINED_SECONDS = 4, 90  # an advert split over posts comes in one go
NAME_CHARS, NAME_WORDS, CACHED_NAMES = 100, 3, 4096  # a name of fewer words is only a name
MAX_PLATFORM_LEVEL = 1.0  # logits; bounds how far a platform's members can make spam-like wording usual
SIMILARITY_REACH = 2.0  # near-copies are looked for this far below the encoder's gate
SECONDS_PER_UNTIMED_POST = 5  # so that a campaign's hour is 720 posts in a file without times
UNTIMED_POSTS = "untimed"  # its key in the shared state


class Measure(Struct, gc=False):
    text: Cleaned
    wording: Wording
    learned: float  # the River layer's margin for its n-grams


class Scored(Struct, gc=False):
    signals: Signals
    subject: Measure  # the post's own text, or its quotation if that is worse
    now: float
    pace: Pace
    links: list[Link]
    wording: float
    fingerprints: list[int] = []
    wave: campaigns.Wave | None = None
    logit: float = 0.0
    from_wave: float = 0.0
    from_labels: float = 0.0
    decision: tuple[str, str] | None = None  # a signal's name and the entry, if a list or a label settles it
    is_spam_alone: bool = False  # without the account's earlier spam


def named_features(values: dict[str, float], annotations: dict[str, float] | None) -> dict[str, float]:
    """What the River layer learns from, beside the n-grams."""
    named = {name: SIGNAL_LENGTH * min(1, value) for name, value in values.items() if name in TAUGHT_SIGNALS}
    return named | annotations if annotations else named


class Scorer:
    def __init__(self, model: SpamModel, embedders: Embedders) -> None:
        self.model, self.reader = model, WordingReader(model.wording, embedders)
        gain = np.where(model.rare, 1, COMMON_GAIN).astype(np.float32)
        self.learner, self.labelled = Learner(model.wording.letters.idf, gain, MAX_LABEL_WEIGHT), Labelled()
        self.allowed, self.blocked, self.depth = DomainList(()), BlockList(BlockSettings()), "auto"
        self._read_name = lru_cache(CACHED_NAMES)(self._read_name_anew)

    def measure(self, texts: Sequence[Cleaned]) -> list[Measure]:
        wordings = self.reader.read([text.folded for text in texts])
        return list(map(Measure, texts, wordings, self.learner.margins(wordings[0].grams).tolist())) if texts else []

    def links_of(self, text: Cleaned) -> list[Link]:
        return links_of(text.links, self.allowed.find) if text.links else []

    def score(self, reading: PostContext, own: Measure, memory: SpamState, account: int, threshold: float) -> Scored:
        post, signals = reading.post, Signals()
        subject = self._worst_part(reading, own) if own.text.quoted or post.quoted else own
        links = self.links_of(own.text) + (self.links_of(subject.text) if subject is not own else [])
        pace = behaviour.add_pace_signals(signals, reading, memory)
        scored = Scored(signals, subject, _clock(reading), pace, links, subject.wording.logit)
        label = self._label_of(subject)
        unfamiliar = self._add_content_signals(reading, scored) if label is not False else []
        add_mention_signals(signals, reading)
        behaviour.add_history_signals(signals, reading, memory)
        if label is False:
            scored.wording = min(scored.wording, CLEARED_WORDING)
        else:
            self._add_other_texts(reading, scored, memory)
        if (level := usual.wording_level(reading.shared) - self.model.usual_level) > 0:
            signals.add("platform", min(level, MAX_PLATFORM_LEVEL))
        self._add_up(reading, scored, memory, label)
        if label is not False and self._add_wave(reading, scored, memory, account, unfamiliar):
            self._add_up(reading, scored, memory, label)
        if label is None and subject.text.folded and self._is_worth_reading(scored.logit, threshold):
            scored.wording = self._read_closely(reading, subject.wording)
            self._add_up(reading, scored, memory, label)
        if label:
            scored.decision = "labelled", ""
        if scored.decision or self._is_blocked(reading, scored):
            scored.logit, scored.is_spam_alone = max(scored.logit, DECIDED_LOGIT), True
        return scored

    def _add_up(self, reading: PostContext, scored: Scored, memory: SpamState, label: bool | None) -> None:
        values, model = scored.signals.values, self.model.signals
        values["wording"] = wording_value(scored.wording)
        behaviour.add_owner_signals(scored.signals, reading, memory, scored.wording)
        if self.learner.lessons:
            # Honest labels can excuse the words, and no other evidence.
            floor = -model.share(values, "wording") / LOGIT_PER_MARGIN
            from_grams = max(floor, scored.subject.learned) if label is not False else 0.0
            named = named_features(values, reading.annotations)
            scored.from_labels = LOGIT_PER_MARGIN * self.learner.correction(from_grams, named)
        scored.logit = model.logit(values) + scored.from_labels
        scored.is_spam_alone = scored.logit > 0 and scored.logit > model.share(values, "history")
        if scored.wave:
            scored.from_wave = model.share(values, "campaign.")

    def _is_worth_reading(self, logit: float, threshold: float) -> bool:
        if self.depth != "auto":
            return self.depth == "full"
        shift = log(threshold / (1 - threshold)) if threshold < 1 else inf
        return self.model.gate + min(0, shift) < logit < SURE_LOGIT + max(0, shift)

    def _read_closely(self, reading: PostContext, wording: Wording) -> float:
        if "encoder" not in reading.annotated_by:
            reading.annotated_by.append("encoder")
        return self.reader.read_closely(wording)

    def _label_of(self, measure: Measure) -> bool | None:
        """What a moderator last said of this very text."""
        if not self.labelled.texts:
            return None
        return self.labelled.texts.get(text_digest(measure.text.folded, self.links_of(measure.text)))

    def _worst_part(self, reading: PostContext, own: Measure) -> Measure:
        def badness(part: Measure) -> float:
            label = self._label_of(part)
            return part.wording.logit + LOGIT_PER_MARGIN * part.learned if label is None else inf if label else -inf

        quotes = [reading.post.quoted, own.text.quoted if own.text.words < REPLY_WORDS else ""]
        parts = [own] if own.text.folded or own.text.links else []
        return max([*parts, *self.measure([clean(quote) for quote in quotes if quote])], key=badness, default=own)

    def _add_content_signals(self, reading: PostContext, scored: Scored) -> list[Link]:
        """Returns the unfamiliar links."""
        add_text_signals(scored.signals, scored.subject.text)
        if not scored.links:
            return []
        unfamiliar = add_link_signals(scored.signals, reading, scored.links, scored.now, self.labelled.is_cleared)
        # Not for a site that members share: spam often points to the platform's own pages.
        for link in filter(self.labelled.is_condemned, unfamiliar):
            scored.signals.add("link.labelled", 1, usual.place_of(link))
        return unfamiliar

    def _add_other_texts(self, reading: PostContext, scored: Scored, memory: SpamState) -> None:
        """The display name, and a newcomer's last posts as one. Each counts by as much as it is worse than the post."""
        post, signals = reading.post, scored.signals
        if post.name and (found := self._read_name(post.name[:NAME_CHARS])):
            wording, links = found
            for link in links:
                signals.add("link.name", 1 - usual.familiarity(reading.shared, link, scored.now), link.host)
            if wording:
                self._add_excess(reading, scored, "wording.name", wording, post.name[:NAME_CHARS])
        is_quick = scored.pace.rate > 1 and abs(scored.now - (memory.last_time or 0)) < JOINED_SECONDS
        if is_quick and reading.earlier_posts < NEW_ACCOUNT_POSTS and not memory.suspicion:
            texts = [stored.text for stored in reading.history if abs(scored.now - (stored.now or 0)) < JOINED_SECONDS]
            if len(texts := list(dict.fromkeys([*texts[1 - JOINED_POSTS :], post.text]))) > 1:
                [wording] = self.reader.read([clean("\n".join(texts)).folded])
                self._add_excess(reading, scored, "wording.joined", wording, len(texts))

    def _add_excess(self, reading: PostContext, scored: Scored, name: str, wording: Wording, detail: object) -> None:
        logit, weights = wording.logit, self.model.signals
        if weights.logit({"wording": wording_value(logit)}) > self.model.gate:
            logit = self._read_closely(reading, wording) if self.depth != "fast" else logit
            scored.signals.add(name, wording_value(logit) - wording_value(scored.wording), detail)

    def _read_name_anew(self, name: str) -> tuple[Wording | None, list[Link]] | None:
        text = clean(name)
        is_long = text.words >= NAME_WORDS or (behaviour.is_distinctive(text.folded) and text.disguises)
        links = [link for link in self.links_of(text) if link.kind != "page" or not is_well_known(link)]
        return (self.reader.read([text.folded])[0] if is_long else None, links) if is_long or links else None

    def _add_wave(
        self, reading: PostContext, scored: Scored, memory: SpamState, account: int, unfamiliar: list[Link]
    ) -> bool:
        wording, is_new = scored.subject.wording, reading.earlier_posts < NEW_ACCOUNT_POSTS
        letters = campaigns.letters_of(wording.folded)
        scored.fingerprints = campaigns.fingerprints(letters, unfamiliar)
        # Four more fingerprints for every member's every post would only push the telling ones out.
        if is_new or unfamiliar or scored.logit > self.model.gate - SIMILARITY_REACH:
            scored.fingerprints += campaigns.similarity_fingerprints(wording.grams.row(wording.row), self.model.rare)
        scored.wave = wave = campaigns.find_wave(
            reading.shared, scored.fingerprints, account, scored.now, lag_of(reading)
        )
        if not wave:
            return False
        # Harmless words count only from newcomers without a familiar link: members repeat jokes, and crowds headlines.
        is_own = scored.subject.text is reading.text and not reading.post.forwarded
        is_suspect = is_new and is_own and bool(unfamiliar or not scored.links)
        length = behaviour.length_of(letters.decode()) if is_suspect else 0
        if wave.copied and length >= campaigns.COPY_LETTERS:
            copies = scored.pace.copies = memory.copies + 1
            scored.signals.add("copies", min(copies, behaviour.MAX_COPIES) - 1, copies)
        campaigns.add_wave_signals(scored.signals, wave, is_long=length >= campaigns.LONG_LETTERS)
        return True

    def _is_blocked(self, reading: PostContext, scored: Scored) -> bool:
        """Quotations count as for the wording, so that a reply to a blocked post passes."""
        post, text = reading.post, reading.text
        if not self.blocked.is_empty:
            texts = [text, scored.subject.text, *map(clean, filter(None, (post.quoted, post.name)))]
            hosts = (parse_link(link).host for part in texts for link in part.links)
            found = (self.blocked.domains.find(host) for host in hosts if not self.allowed.find(host))
            views = (view for part in texts for view in (part.authored, part.folded, " ".join(part.links)))
            if domain := next(filter(None, found), None):
                scored.decision = "block.domain", domain
            elif pattern := self.blocked.find_pattern([*views, post.name, "" if text.quoted else post.text]):
                scored.decision = "block.pattern", pattern
        return scored.decision is not None


def lag_of(reading: PostContext) -> int:
    return int(reading.post.ts - reading.now) if reading.post.ts and reading.now and reading.fresh else 0


def _clock(reading: PostContext) -> float:
    if reading.now is not None:
        return reading.now
    count = reading.shared[UNTIMED_POSTS] = reading.shared.get(UNTIMED_POSTS, 0) + reading.fresh
    return count * SECONDS_PER_UNTIMED_POST
