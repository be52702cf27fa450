"""Spam: what a post says, how its account behaves, and who else says the same."""

from collections.abc import Sequence
from functools import partial
from itertools import filterfalse, repeat
from math import exp, log2
from zlib import crc32

import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from streamstylo.detectors.base import Assessment, PostContext, Resources, Shared, finding_of
from streamstylo.detectors.batch_fit import Lesson
from streamstylo.detectors.learner import Learner, LearningDetector
from streamstylo.detectors.reasons import MIN_WEIGHT, learned_features, quote, reason, telling_phrases
from streamstylo.detectors.spam import campaigns
from streamstylo.detectors.spam.model import RECIPE, SpamModel, disguise_margin
from streamstylo.events import DAY
from streamstylo.features.ngrams import Array, Grams, hash_texts, side_by_side
from streamstylo.results import Evidence, Finding, Label, Reason
from streamstylo.store.packing import pack, unpacker
from streamstylo.text.cleaning import Cleaned, clean, host_of, spelled_out
from streamstylo.text.folding import fold

# Weights are logits, 0 at the default threshold. An ordinary post lies at about -6.
LOGIT_PER_MARGIN = 5.0
MAX_TRUST, TRUSTED_POSTS = 1.5, 20  # history tips only a doubtful post, either way
MAX_SUSPICION, SUSPICION_PER_SPAM, SUSPICION_KEPT = 1.5, 0.75, 0.6
MAX_FROM_CAMPAIGNS = 7.0  # enough to flag an ordinary wording
SWITCHED_LOGIT = 5.0  # not quite enough for that
LABELLED_LOGIT = 6.0  # for the very text that a moderator called spam
DISMISSED_LOGIT = -3.0  # for one that a moderator cleared: it passes, unless the behaviour is plainly abuse
OUTSIDE_QUOTE_DISCOUNT, REPLY_QUOTE_CEILING = 0.5, -0.5  # sharing spam counts almost fully, and answering it never
NEW_ACCOUNT_POSTS = 10  # regulars often share one link honestly
BURST_SECONDS, CALM_POSTS = 30, 6  # a lively chatter's pace
REMEMBERED_TEXTS = 8  # enough repeats to flag any wording
DISTINCTIVE_CHARS = 20  # shorter texts, such as "thanks", are everybody's
SECONDS_PER_UNTIMED_POST = 5  # so that a campaign's hour is 720 newcomers' posts in a file without times
MAX_LABEL_WEIGHT = 3.0  # carries a post from the honest side of the margin to the other, with some to spare
COMMON_GAIN = 0.2  # a spam label says little of n-grams that honest posts use too
UNTIMED_POSTS = "untimed"  # its key in the shared state

Causes = dict[str, tuple[float, int]]  # each one's logit and, if it is a behaviour, a count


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


class HashedText(Struct, array_like=True):
    """The buckets are sorted, since their order would give the text away."""

    margin: float
    buckets: np.ndarray
    digest: int
    chars: int


class Spam(LearningDetector):
    name = "spam"
    Memory = SpamState
    SharedValue = campaigns.Shard | int
    Sighting = campaigns.Sighting
    judges_single_posts = True

    def load(self, resources: Resources) -> None:
        arrays, part = resources.bundle.read("spam")
        idf, weights = side_by_side(arrays["rarity"], arrays["weights"])
        self._model = SpamModel(idf, weights, part.settings["bias"])
        self._threshold: float = part.settings["bar"]
        self._rare = arrays["rare"]
        self._allowed = tuple(f".{domain.lower().lstrip('*.')}" for domain in resources.settings.allow.domains)
        self.learner = Learner(idf, np.where(self._rare, 1, COMMON_GAIN).astype(np.float32), MAX_LABEL_WEIGHT)
        self._labelled: dict[int | None, list[bool]] = {}  # by the digest of a folded text, the latest last

    def measure(self, readings: Sequence[PostContext]) -> list[Measure]:
        texts = [self._readable(reading.text) if self._allowed else reading.text.folded for reading in readings]
        return self._measure(texts, [reading.text.disguises for reading in readings])

    def judge(self, reading: PostContext, measure: Measure, memory: SpamState, threshold: float) -> Assessment:
        causes: Causes = {}
        logit = self._wording(measure, reading.annotations, causes) if self._labelled else measure.logit
        if reading.text.quoted or reading.post.quoted:
            quoted, place = self._quoted_logit(reading)
            if quoted > logit:
                logit, causes = quoted, {"quote": (quoted, 0)}
                causes |= {"quote.outside": (0.0, 0)} if place else {}
        own_logit = logit
        digest = crc32(measure.folded.encode())
        rate = self._behaviour(reading, measure, memory, digest, causes)
        sighting = self._campaign(reading, measure, causes) if reading.earlier_posts < NEW_ACCOUNT_POSTS else None
        if causes:
            logit += sum(weight for weight, count in causes.values() if count)
        # Trust was earned by other posts, and an edit is the way to spend it unseen.
        logit += memory.suspicion - reading.fresh * MAX_TRUST * memory.passed / TRUSTED_POSTS
        if memory.suspicion > 0.3:
            causes["history"] = memory.suspicion, 0
        if reading.fresh:
            memory.rate, memory.last_time, memory.last_claimed = rate, reading.now, reading.post.ts
            memory.recent = (digest, *memory.recent[: REMEMBERED_TEXTS - 1])
            if own_logit > 0:
                memory.suspicion = min(MAX_SUSPICION, memory.suspicion + SUSPICION_PER_SPAM)
            else:
                memory.suspicion *= SUSPICION_KEPT
            if logit > 0:
                memory.passed = 0
            elif memory.passed < TRUSTED_POSTS and len(measure.folded) >= DISTINCTIVE_CHARS:
                memory.passed += 1
        finding, signals = finding_of(logit, threshold), {"wording": measure.logit}
        if causes:
            signals |= {cause: weight for cause, (weight, _) in causes.items()}
        return Assessment(finding, partial(self._explain, reading, finding, measure, causes), signals, sighting)

    def add_sighting(self, shared: Shared, sighting: campaigns.Sighting) -> None:
        campaigns.add(shared, sighting)

    def apply_label(self, memory: SpamState, label: Label, number: int, posts: int) -> None:
        if label.label:
            memory.suspicion, memory.passed = MAX_SUSPICION, 0
        elif label.flagged:  # takes back that post's share, and leaves what other posts earned
            memory.suspicion = max(0.0, memory.suspicion - SUSPICION_PER_SPAM * SUSPICION_KEPT ** (posts - number - 1))

    def hash_text(self, label: Label) -> bytes:
        return pack(self._hash([label])[0])

    def lessons(self, labels: Sequence[Label]) -> list[Lesson | None]:
        lessons: list[Lesson | None] = []
        for label, hashed in zip(labels, self._hash(labels), strict=True):
            hashed = unpacker(HashedText)(label.hashes) if label.hashes else hashed
            # A spammer's "thanks" must not condemn everyone else's.
            digest = hashed.digest if hashed.chars >= DISTINCTIVE_CHARS or not label.label else None
            lesson = Lesson(bool(label.label), hashed.margin, hashed.buckets, label.features, digest)
            lessons.append(lesson if hashed.chars else None)
        return lessons

    def replace_lessons(self, dropped: int, lessons: Sequence[Lesson]) -> None:
        for lesson in self.learner.lessons[len(self.learner.lessons) - dropped :]:
            self._labelled[lesson.digest].pop()
            if not self._labelled[lesson.digest]:
                del self._labelled[lesson.digest]
        for lesson in lessons:
            self._labelled.setdefault(lesson.digest, []).append(lesson.label)
        super().replace_lessons(dropped, lessons)

    def _hash(self, labels: Sequence[Label]) -> list[HashedText]:
        texts = [_judged_text(label) for label in labels]
        folded = [self._readable(text) for text in texts]
        grams = hash_texts(folded, RECIPE)
        margins = self._model.judge(folded, grams, [text.disguises for text in texts]).tolist()
        return [
            HashedText(margin, np.sort(grams.row(n)), xxh3_64_intdigest(text.encode()), len(text))
            for n, (text, margin) in enumerate(zip(folded, margins, strict=True))
        ]

    def _measure(self, texts: Sequence[str], disguises: Sequence[int]) -> list[Measure]:
        grams = hash_texts(texts, RECIPE)
        logits = LOGIT_PER_MARGIN * (self._model.judge(texts, grams, disguises) - self._threshold)
        learned = self.learner.margins(grams)
        return list(map(Measure, texts, logits.tolist(), learned.tolist(), repeat(grams), range(len(texts))))

    def _wording(self, measure: Measure, annotations: dict[str, float] | None, causes: Causes) -> float:
        """The logit of a text, with what moderators have said of it and of others like it."""
        learned = LOGIT_PER_MARGIN * self.learner.correction(measure.learned, annotations)
        causes["labels"] = learned, 0
        labels = self._labelled.get(xxh3_64_intdigest(measure.folded.encode()))
        if not labels:
            return measure.logit + learned
        if not labels[-1]:
            return min(measure.logit + learned, DISMISSED_LOGIT)
        causes["labelled"] = max(LABELLED_LOGIT, learned), 0
        return max(measure.logit + learned, LABELLED_LOGIT)

    def _explain(
        self, reading: PostContext, finding: Finding, measure: Measure, causes: Causes, shown: str
    ) -> tuple[list[Reason], Evidence]:
        def pull(buckets: Array) -> Array:
            return self._model.idf[buckets] * (self._model.weights[buckets] + self.learner.weights[buckets])

        reasons = [
            reason(SENTENCES[cause].format(count), cause, weight)
            for cause, (weight, count) in causes.items()
            if weight > MIN_WEIGHT or (cause == "quote" and finding.verdict == "flag")
        ]
        weight = measure.logit + LOGIT_PER_MARGIN * self._threshold
        is_doubtful = measure.logit + causes.get("labels", (0, 0))[0] > -2
        if is_doubtful or (finding.verdict == "flag" and ("quote" in causes or not reasons)):
            places = telling_phrases(shown, lambda word: clean(word).folded, RECIPE, pull)
            text = f"Wording common in spam: {quote(shown, places)}." if places else "It reads like spam."
            reasons.append(reason(text, "wording", weight, places))
        elif finding.verdict != "flag":
            reasons.append(reason("Its wording is not that of spam.", "wording", weight))
        reasons.sort(key=lambda reason: (reason.feature != "labelled", -reason.weight))
        if count := reading.text.disguises:
            text = f"Look-alike, hidden or spaced-out letters disguise it in {count} place{'s' * (count > 1)}."
            reasons.append(reason(text, "disguises", LOGIT_PER_MARGIN * disguise_margin(count)))
        reasons += learned_features(self.learner.contributions(reading.annotations or {}), LOGIT_PER_MARGIN)
        return reasons, Evidence(1, reading.text.words)

    def _is_allowed(self, link: str) -> bool:
        return f".{host_of(link)}".endswith(self._allowed)

    def _readable(self, text: Cleaned) -> str:
        """The folded text without its allowed links. The words around them still count."""
        folded = text.folded
        for link in filter(self._is_allowed, text.links):
            folded = " ".join(folded.replace(fold(spelled_out(link))[0], "", 1).split())
        return folded

    def _quoted_logit(self, reading: PostContext) -> tuple[float, int]:
        """That of the worse quotation, and which it is: 0 in the text, 1 from outside the channel."""
        quotes = [clean(reading.text.quoted), clean(reading.post.quoted)]
        measures = self._measure([self._readable(quote) for quote in quotes], [quote.disguises for quote in quotes])
        inside, outside = (self._wording(measure, None, {}) if measure.folded else -np.inf for measure in measures)
        # Whoever answers spam in their own words is not spreading it.
        if reading.text.words >= 3:
            inside = min(inside - 3, REPLY_QUOTE_CEILING)
        return max((inside, 0), (outside - OUTSIDE_QUOTE_DISCOUNT, 1))

    def _behaviour(
        self, reading: PostContext, measure: Measure, memory: SpamState, digest: int, causes: Causes
    ) -> float:
        """Note bursts, repeats and edits among the causes. Return the account's rate with this post."""
        now, claimed, rate = reading.now, reading.post.ts, 1.0
        # A date without a time of day says nothing of pace.
        if now is not None and memory.last_time is not None and now % DAY:
            gap = abs(now - memory.last_time)
            if claimed is not None and memory.last_claimed is not None:
                gap = max(gap, abs(claimed - memory.last_claimed))  # old posts sent in one go are no burst
            rate = reading.fresh + memory.rate * exp(-gap / BURST_SECONDS)
        repeats = memory.recent.count(digest) + reading.fresh
        if repeats > 2 and measure.folded and (len(measure.folded) >= DISTINCTIVE_CHARS or rate > CALM_POSTS):
            causes["repeats"] = 0.9 * (repeats - 2), repeats
        if rate > CALM_POSTS:
            # Honest people type fast too, so pace alone tips only a doubtful post.
            causes["burst"] = min(5 if repeats > 2 else 1.5, 2 * log2(rate / CALM_POSTS)), round(rate)
        if reading.replaces and reading.text.links and self._is_switched(reading):
            causes["switched"] = SWITCHED_LOGIT, 1
        return rate

    def _is_switched(self, reading: PostContext) -> bool:
        """Whether an edit throws the post's words away and brings a new link."""
        before = clean(reading.replaces)
        new_links = [link for link in reading.text.links if link not in before.links and not self._is_allowed(link)]
        old_words = set(before.folded.split())
        return bool(new_links) and 3 * len(old_words.intersection(reading.text.folded.split())) < len(old_words)

    def _campaign(self, reading: PostContext, measure: Measure, causes: Causes) -> campaigns.Sighting | None:
        links = filterfalse(self._is_allowed, reading.text.links) if self._allowed else reading.text.links
        fingerprints = campaigns.fingerprints(measure.grams.row(measure.row), self._rare, links)
        if not fingerprints:
            return None
        now, shared = reading.now, reading.shared
        if now is None:
            count = shared[UNTIMED_POSTS] = shared.get(UNTIMED_POSTS, 0) + reading.fresh
            now = count * SECONDS_PER_UNTIMED_POST
        sighting = campaigns.Sighting(xxh3_64_intdigest(reading.post.account.encode()) >> 1, now, fingerprints)
        same_wording, same_link = campaigns.count_others(shared, sighting)
        # Crowds do say the same thing, so wording alone tips only a doubtful post.
        for_wording = min(3, 1.5 * log2(max(1, same_wording / 2)))
        if for_wording:
            causes["campaign.wording"] = for_wording, same_wording
        if same_link > 2:
            causes["campaign.link"] = min(MAX_FROM_CAMPAIGNS - for_wording, 1.5 * log2(same_link / 2)), same_link
        return sighting


def _judged_text(label: Label) -> Cleaned:
    """The post with its hidden links, or its quotation if the spam lay there: the words around that are innocent."""
    text = clean(label.text, label.links)
    if "quote.outside" in label.signals or (label.quoted and not label.signals):
        return clean(label.quoted)
    return clean(text.quoted) if "quote" in label.signals or not text.folded else text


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
