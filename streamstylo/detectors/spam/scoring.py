"""Gathers one post's signals and adds them up. It changes no account and no sighting."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import inf, log

import numpy as np
from msgspec import Struct

from streamstylo.detectors.base import PostContext
from streamstylo.detectors.learner import Learner
from streamstylo.detectors.spam import behaviour, campaigns, owner, usual
from streamstylo.detectors.spam.behaviour import Pace, SpamState
from streamstylo.detectors.spam.blocking import BlockList, DomainList
from streamstylo.detectors.spam.labels import Labelled, text_digest
from streamstylo.detectors.spam.link_signals import add_link_signals, links_of
from streamstylo.detectors.spam.signals import RAISING, Signals, wording_value
from streamstylo.detectors.spam.stored import SpamModel
from streamstylo.detectors.spam.text_signals import add_mention_signals, add_phone_signal, add_text_signals
from streamstylo.detectors.spam.wording import Wording, WordingReader
from streamstylo.settings.policy import BlockSettings
from streamstylo.text.cleaning import Cleaned, clean
from streamstylo.text.encoder import Encoder
from streamstylo.text.links.lookalikes import is_well_known
from streamstylo.text.links.parsing import Link, parse_link

# Decisions, not weights: the logit of a blocked or labelled text, and the most that a cleared text can have by itself.
DECIDED_LOGIT, CLEARED_WORDING = 9.0, 1.0
# These three are logits. A post gets a closer look only this far below and above the threshold.
LOOK_BELOW, LOOK_ABOVE = 3.5, 5.0
# The encoder also reads a post that it can bring only this near, as moderators sort by the score. An account's first
# post has nothing else to be ranked by, and is the likeliest to be spam that the n-grams do not know.
READ_BELOW, READ_FIRST_POST_BELOW = 0.25, 2.0
COMPARE_BELOW = 0.75  # the same for comparing a post's style with the owner's, which can carry it the rest of the way
ADVERT_BELOW = 3.0  # a name or a run of posts counts when its wording alone comes this near the threshold
STRANGER_POSTS = 3  # clean ones of some length
# The learner aims at margins of 1 and -1. At this scale nearly every label teaches, not only one that was misjudged.
LOGIT_PER_MARGIN = 10.0
MAX_LABEL_WEIGHT = 2.0  # carries a post from the honest side of the margin to the other
COMMON_GAIN = 0.2  # a spam label says little of n-grams that honest posts use too
SIGNAL_LENGTH = 0.15  # beside the text's 1, so that one label moves a signal's weight by less than a logit
TAUGHT_SIGNALS = frozenset(RAISING) - {"wording"}
REPLY_WORDS = 3  # whoever answers spam in this many words of their own is not spreading it
NEW_ACCOUNT_POSTS = 10
JOINED_POSTS, JOINED_SECONDS = 6, 180  # an advert split over posts comes in one go
NAME_CHARS, NAME_WORDS, CACHED_NAMES = 100, 3, 4096  # a name of fewer words is only a name
MAX_PLATFORM_LEVEL = 1.0  # logits; bounds how far a platform's members can make spam-like wording usual
WAVE_BELOW = 5.0  # logits below the threshold, within which a member's post without a link can be part of a wave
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
    planted: list[Link] = []  # those of the links that a stranger has added to a quoted post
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
    def __init__(self, model: SpamModel, encoder: Encoder) -> None:
        self.model, self.reader = model, WordingReader(model.wording, encoder)
        gain = np.where(model.rare, 1, COMMON_GAIN).astype(np.float32)
        self.learner, self.labelled = Learner(model.wording.letters.idf, gain, MAX_LABEL_WEIGHT), Labelled()
        self.allowed, self.blocked, self.depth = DomainList(()), BlockList(BlockSettings()), "auto"
        self._read_name = lru_cache(CACHED_NAMES)(self._read_name_anew)

    def measure(self, texts: Sequence[Cleaned]) -> list[Measure]:
        wordings = self.reader.read(texts)
        return list(map(Measure, texts, wordings, self.learner.margins(wordings[0].grams).tolist())) if texts else []

    def links_of(self, text: Cleaned) -> list[Link]:
        return links_of(text.links, self.allowed.find) if text.links else []

    def score(self, reading: PostContext, own: Measure, memory: SpamState, account: int, threshold: float) -> Scored:
        signals, is_stranger = Signals(), memory.passed < STRANGER_POSTS
        pace = behaviour.add_pace_signals(signals, reading, memory)
        scored = Scored(signals, own, _clock(reading), pace, self.links_of(own.text), own.wording.logit)
        if own.text.quoted or reading.post.quoted:
            self._add_quotations(reading, scored, is_stranger)
        label = self._label_of(scored.subject)
        unfamiliar = self._add_content_signals(reading, scored) if label is not False else []
        add_mention_signals(signals, reading, is_member=not is_stranger)
        behaviour.add_history_signals(signals, reading, memory)
        if label is False:
            scored.wording = min(scored.wording, CLEARED_WORDING)
        else:
            self._add_other_texts(reading, scored, memory, threshold)
        if (level := usual.wording_level(reading.shared) - self.model.usual_level) > 0:
            signals.add("platform", min(level, MAX_PLATFORM_LEVEL))
        self._add_up(reading, scored, memory, label)
        if label is not False and self._add_wave(reading, scored, memory, account, unfamiliar):
            self._add_up(reading, scored, memory, label)
        if label is None and scored.subject.text.folded and self._is_worth_a_look(scored.logit, threshold):
            self._look_closer(reading, scored, memory, threshold)
        if label:
            scored.decision = "labelled", ""
        if scored.decision or self._is_blocked(reading, scored):
            scored.logit, scored.is_spam_alone = max(scored.logit, DECIDED_LOGIT), True
        return scored

    def _look_closer(self, reading: PostContext, scored: Scored, memory: SpamState, threshold: float) -> None:
        """Style comes first: it is the cheaper, and it settles most of an honest member's doubtful posts."""

        def add_up_with(wording: float) -> float:
            scored.wording = wording
            self._add_up(reading, scored, memory, None)
            return scored.logit

        wording = scored.subject.wording
        if memory.passed >= owner.MIN_STYLE_POSTS and reading.fresh and scored.subject.text is reading.text:
            _, highest = self.reader.bounds(wording)
            if _is_near(add_up_with(highest), threshold, COMPARE_BELOW, inf):
                owner.add_style_signals(scored.signals, reading, self.model.style)
        add_up_with(self._closer_wording(reading, wording, add_up_with, threshold))

    def _add_up(self, reading: PostContext, scored: Scored, memory: SpamState, label: bool | None) -> None:
        values, model = scored.signals.values, self.model.signals
        values["wording"] = wording_value(scored.wording)
        owner.add_level_signal(scored.signals, reading, memory, scored.wording)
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

    def _is_worth_a_look(self, logit: float, threshold: float) -> bool:
        return _is_near(logit, threshold, LOOK_BELOW, LOOK_ABOVE) if self.depth == "auto" else self.depth == "full"

    def _closer_wording(
        self, reading: PostContext, wording: Wording, total: Callable[[float], float], threshold: float
    ) -> float:
        """The encoder costs as much as twenty posts, so it reads only where its answer could change the verdict.

        `total` gives the post's logit for a logit of this wording.
        """
        if self.depth == "auto":
            lowest, highest = map(total, self.reader.bounds(wording))
            reach = READ_BELOW if reading.earlier_posts else READ_FIRST_POST_BELOW
            if not (_is_near(highest, threshold, reach, inf) and _is_near(lowest, threshold, inf, 0)):
                return wording.logit
        elif self.depth == "fast":
            return wording.logit
        reading.note_annotator("encoder")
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

    def _add_quotations(self, reading: PostContext, scored: Scored, is_stranger: bool) -> None:
        """What a post shares counts. So does a link in what a stranger answers, if nobody has posted it."""
        scored.subject = self._worst_part(reading, scored.subject)
        scored.wording = scored.subject.wording.logit
        scored.links += self.links_of(clean(reading.post.quoted))
        quote = clean(reading.text.quoted)
        links = [link for link in self.links_of(quote) if link not in scored.links]
        if scored.subject.text is not reading.text and reading.text.words < REPLY_WORDS:
            scored.links += links
        elif is_stranger:
            unseen = [link for link in links if not campaigns.has_seen(reading.shared, b"", [link])]
            scored.links += unseen
            if campaigns.has_seen(reading.shared, campaigns.letters_of(quote.folded), []):
                scored.planted = unseen

    def _add_content_signals(self, reading: PostContext, scored: Scored) -> list[Link]:
        """Returns the unfamiliar links."""
        add_text_signals(scored.signals, scored.subject.text)
        if not scored.links:
            return []
        unfamiliar = add_link_signals(
            scored.signals, reading, scored.links, scored.planted, scored.now, self.labelled.is_cleared
        )
        # Not for a site that members share: spam often points to the platform's own pages.
        for link in filter(self.labelled.is_labelled_spam, unfamiliar):
            scored.signals.add("link.labelled", 1, usual.place_of(link))
        return unfamiliar

    def _add_other_texts(self, reading: PostContext, scored: Scored, memory: SpamState, threshold: float) -> None:
        """The display name, and a newcomer's last posts as one. Each counts by as much as it is worse than the post."""
        post, signals = reading.post, scored.signals
        if post.name and (found := self._read_name(post.name[:NAME_CHARS])):
            wording, links = found
            for link in links:
                signals.add("link.name", 1 - usual.familiarity(reading.shared, link, scored.now), link.host)
            if wording:
                self._add_excess(reading, scored, "wording.name", wording, post.name[:NAME_CHARS], threshold)
        is_quick = scored.pace.rate > 1 and abs(scored.now - (memory.last_time or 0)) < JOINED_SECONDS
        if is_quick and reading.earlier_posts < NEW_ACCOUNT_POSTS:
            texts = [stored.text for stored in reading.history if abs(scored.now - (stored.now or 0)) < JOINED_SECONDS]
            if len(texts := list(dict.fromkeys([*texts[1 - JOINED_POSTS :], post.text]))) > 1:
                [wording] = self.reader.read([joined := clean("\n".join(texts))])
                add_phone_signal(signals, joined)
                self._add_excess(reading, scored, "wording.joined", wording, len(texts), threshold)

    def _add_excess(
        self, reading: PostContext, scored: Scored, name: str, wording: Wording, detail: object, threshold: float
    ) -> None:
        weights, own = self.model.signals, wording_value(scored.wording)

        def total(logit: float) -> float:
            return weights.logit(scored.signals.values | {"wording": own, name: max(0, wording_value(logit) - own)})

        if weights.logit({"wording": wording_value(wording.logit)}) > -ADVERT_BELOW:
            logit = self._closer_wording(reading, wording, total, threshold)
            scored.signals.add(name, wording_value(logit) - own, detail)

    def _read_name_anew(self, name: str) -> tuple[Wording | None, list[Link]] | None:
        text = clean(name)
        is_long = text.words >= NAME_WORDS or (behaviour.is_distinctive(text.folded) and text.disguises)
        links = [link for link in self.links_of(text) if link.kind != "page" or not is_well_known(link)]
        return (self.reader.read([text])[0] if is_long else None, links) if is_long or links else None

    def _add_wave(
        self, reading: PostContext, scored: Scored, memory: SpamState, account: int, unfamiliar: list[Link]
    ) -> bool:
        wording, is_new = scored.subject.wording, reading.earlier_posts < NEW_ACCOUNT_POSTS
        folded = scored.subject.text.folded
        letters = campaigns.letters_of(typed := behaviour.without_command(folded))
        if not (is_new or unfamiliar or scored.logit > -WAVE_BELOW):
            # No wave can tip this post. It is only noted, if it is long enough for a newcomer to copy.
            scored.fingerprints = campaigns.fingerprints(letters, []) if len(letters) >= campaigns.COPY_LETTERS else []
            return False
        scored.fingerprints = campaigns.fingerprints(letters, unfamiliar)
        if typed == folded or behaviour.is_distinctive(typed):  # the n-grams include those of a command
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


def _is_near(logit: float, threshold: float, below: float, above: float) -> bool:
    """To the threshold in force, or to the default one, which decides what the account remembers."""
    shift = 0.0 if threshold == 0.5 else log(threshold / (1 - threshold)) if threshold < 1 else inf
    return min(0, shift) - below < logit < max(0, shift) + above


def lag_of(reading: PostContext) -> int:
    return int(reading.post.ts - reading.now) if reading.post.ts and reading.now and reading.fresh else 0


def _clock(reading: PostContext) -> float:
    if reading.now is not None:
        return reading.now
    count = reading.shared[UNTIMED_POSTS] = reading.shared.get(UNTIMED_POSTS, 0) + reading.fresh
    return count * SECONDS_PER_UNTIMED_POST
