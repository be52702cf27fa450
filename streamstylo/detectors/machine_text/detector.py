"""Machine-generated and machine-translated text: two detectors of one design."""

from collections.abc import Sequence
from functools import partial
from math import inf
from zlib import crc32

import msgspec
import numpy as np
from msgspec import Struct

from streamstylo.detectors.base import (
    Assessment,
    Detector,
    PostContext,
    Resources,
    Shared,
    account_digest,
    finding_of,
    score_of,
)
from streamstylo.detectors.batch_fit import Lesson
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.learner import Learner, LearningDetector
from streamstylo.detectors.machine_text import usual
from streamstylo.detectors.machine_text.model import KINDS, MIN_WORDS, Encoded, MachineTextModel, heads_of, word_counts
from streamstylo.detectors.machine_text.pool import MIN_POOLED_WORDS, Pool
from streamstylo.detectors.machine_text.reasons import Grounds, explain
from streamstylo.detectors.reasons import learned_features
from streamstylo.features.ngrams import BUCKETS, Array
from streamstylo.results import Evidence, Finding, Label, Reason
from streamstylo.store.packing import pack, unpacker
from streamstylo.text.cleaning import clean
from streamstylo.text.language import UNKNOWN

LOGIT_PER_MARGIN = 4.0  # brings a typical post's logit to the learner's scale, where examples lie at -1 and 1
MAX_LABEL_WEIGHT = 2.0  # enough to carry a post from one of those to the other
JUST_BELOW_THRESHOLD = -0.01
DISMISSED_MEAN = -2.0  # of an account whose alert was wrong: well below every threshold
LONG_POST_WORDS = 50  # from here on a post can be flagged by itself
MIN_ENCODED_WORDS = 8  # on fewer the encoder adds nothing
# The encoder reads a post while its account, or a long post itself, is within this many logits of its threshold.
# A young account's reach is wider, as one reading moves its mean further.
ACCOUNT_REACH, YOUNG_REACH = {"generated": 0.5, "translated": 1.25}, {"generated": 1.25, "translated": 1.75}
POST_REACH = 2.0
YOUNG_POSTS = 4  # in the pool, where they fade: an account's first five
REMEMBERED_TEXTS = 8  # those that make up most of the pool

# The count of words, and the margins: the shipped one, older generators', the other kind's, the learned.
Measure = tuple[int, float, float, float, float]


class MachineTextState(Struct, array_like=True, gc=False):
    pool: Pool = msgspec.field(default_factory=Pool)
    recent: tuple[int, ...] = ()  # digests of the pool's latest texts


class HashedText(Struct, array_like=True):
    """The buckets are sorted, since their order would give the text away."""

    logit: float
    buckets: np.ndarray


def machine_text_detectors(bundle: Bundle) -> list[Detector]:
    model = MachineTextModel(bundle)
    return [MachineText(name, model) for name in KINDS]


class MachineText(LearningDetector):
    Memory = MachineTextState
    SharedValue, Sighting = usual.Usual, usual.Vote

    def __init__(self, name: str, model: MachineTextModel) -> None:
        super().__init__()
        self.name, self.shared_version, self._model = name, model.part.digest, model
        [self._rival] = KINDS.keys() - {name}
        self._languages, self._rival_languages = model.languages[name], model.languages[self._rival]
        self.learner = Learner(model.arrays["rarity"], np.ones(BUCKETS, np.float32), MAX_LABEL_WEIGHT)

    def load(self, resources: Resources) -> None:
        self._annotators = resources.annotators

    def measure(self, readings: Sequence[PostContext]) -> list[Measure]:
        grams, margins, words = self._model.measure(readings)
        learned = self.learner.margins(grams).tolist()
        return list(zip(words, margins[self.name], margins["older"], margins[self._rival], learned, strict=True))

    def judge(
        self, reading: PostContext, measure: Measure, memory: MachineTextState, threshold: float
    ) -> Finding | Assessment:
        if reading.post.forwarded:
            return Finding(None, "abstain", "not_authored")
        (words, shipped, older, rival_margin, learned), before = measure, memory.pool
        calibration = self._languages.get(reading.lang)
        if calibration is None:
            too_short = reading.lang == UNKNOWN and words < MIN_POOLED_WORDS
            return Finding(None, "abstain", "too_short" if too_short else "unsupported_language")
        may_encode, prior = self._annotators.has_encoder and calibration.close, calibration.prior
        alert_mean = calibration.close_threshold if may_encode else calibration.fast_threshold
        near_mean = alert_mean - (YOUNG_REACH if before.posts < YOUNG_POSTS else ACCOUNT_REACH)[self.name]
        if calibration.max_lowering:
            alert_mean = usual.threshold(
                reading.shared, reading.lang, alert_mean - calibration.max_lowering, alert_mean
            )
        if words < MIN_WORDS:
            return Finding(score_of(before.mean(prior) - alert_mean), "abstain", "too_short")

        correction = lead = 0.0
        if self.learner.lessons:
            correction = LOGIT_PER_MARGIN * self.learner.correction(learned, reading.annotations)
        logit = fast = calibration.logit(shipped, older, words)
        if fast > 0 and (rival := self._rival_languages.get(reading.lang)):
            lead = fast - rival.logit(rival_margin, older, words)
        pool = before.plus(fast + before.shift + correction, words, lead + correction, calibration.max_weight)
        post_margin = -inf
        if may_encode:
            alert_logit = calibration.post_threshold if words >= LONG_POST_WORDS and calibration.post_threshold else inf
            is_near = pool.mean(prior) > near_mean or fast + correction > alert_logit - POST_REACH
            wanted = is_near and words >= MIN_ENCODED_WORDS
            if encoded := self._annotators.encode(reading, self._model.read_closely, wanted=wanted):
                logit = calibration.logit(shipped, older, words, encoded)
                lead = _logit_of(self.name, encoded) - _logit_of(self._rival, encoded)
                pool = before.plus(logit + correction, words, lead + correction, calibration.max_weight)
                pool.note_encoding(logit - fast)
                post_margin = logit + correction - alert_logit
        if (digest := crc32(reading.text.folded.encode())) in memory.recent:
            pool = before  # a daily greeting or a stock reply is evidence only once
        elif reading.fresh:
            memory.pool, memory.recent = pool, (digest, *memory.recent[: REMEMBERED_TEXTS - 1])
        margin = pool.mean(prior) - alert_mean
        if pool.words < MIN_POOLED_WORDS:
            return Finding(score_of(margin), "abstain", "too_short")
        # The two kinds look alike, and someone who uses a translator must not be called a bot.
        if pool.fits_other_kind:
            margin = min(margin, JUST_BELOW_THRESHOLD)
        finding = finding_of(max(margin, post_margin), threshold)
        alone = post_margin > margin and score_of(margin) < threshold
        grounds = partial(self._explain, reading, finding, alone, pool, logit, correction)
        answer = Assessment(finding, grounds, {"post": logit})
        if calibration.max_lowering and (reading.earlier_posts + 1) % usual.VOTE_EVERY == 0:
            answer.sighting = usual.Vote(reading.lang, account_digest(reading.post.account), pool.mean(prior))
        return answer

    def add_sighting(self, shared: Shared, sighting: usual.Vote) -> None:
        usual.add(shared, sighting)

    def forget(self, shared: Shared, account: str) -> None:
        usual.forget(shared, account_digest(account))

    def apply_label(self, memory: MachineTextState, label: Label, number: int, posts: int) -> None:
        """A flag rests on the account's pool, so dismissing it clears that. Other labels only teach the model."""
        if label.flagged and not label.label:
            memory.pool.total = min(memory.pool.total, DISMISSED_MEAN * memory.pool.weight)

    def hash_text(self, label: Label) -> bytes:
        [hashed] = self._hash([label])
        return pack(hashed) if hashed else b""

    def lessons(self, labels: Sequence[Label]) -> list[Lesson | None]:
        lessons: list[Lesson | None] = []
        for label, hashed in zip(labels, self._hash(labels), strict=True):
            hashed = unpacker(HashedText)(label.hashes) if label.hashes else hashed
            margin = hashed.logit / LOGIT_PER_MARGIN if hashed else 0.0
            lessons.append(Lesson(bool(label.label), margin, hashed.buckets, label.features) if hashed else None)
        return lessons

    def _hash(self, labels: Sequence[Label]) -> list[HashedText | None]:
        texts = [clean(label.text) for label in labels]
        grams, any_language = self._model.hash(texts), next(iter(self._languages.values()))
        margins = self._model.margins(grams)
        return [
            HashedText(
                self._languages.get(label.lang, any_language).logit(margins[self.name][n], margins["older"][n], words),
                np.sort(grams.row(n)),
            )
            if words >= MIN_WORDS
            else None
            for n, (label, words) in enumerate(zip(labels, word_counts(texts, grams), strict=True))
        ]

    def _explain(
        self, reading: PostContext, finding: Finding, alone: bool, pool: Pool, logit: float, learned: float, shown: str
    ) -> tuple[list[Reason], Evidence]:
        arrays, flagged = self._model.arrays, finding.verdict == "flag"
        margins = self._model.margins(self._model.hash([reading.text]))
        head = max((head for head in heads_of(self.name) if head in arrays), key=margins.__getitem__)

        def pull(buckets: Array) -> Array:
            return arrays["rarity"][buckets] * (arrays[head][buckets] + self.learner.weights[buckets])

        mean = pool.mean(self._languages[reading.lang].prior)
        from_encoder = _logit_of(self.name, reading.encoded) if reading.encoded else 0.0
        grounds = Grounds(self.name, flagged, alone, pool, mean, logit, from_encoder, learned)
        reasons, seen = explain(grounds, reading, shown, pull, arrays["ranks"])
        if flagged:
            reasons += learned_features(self.learner.contributions(reading.annotations or {}), LOGIT_PER_MARGIN)
        return reasons, seen


def _logit_of(kind: str, encoded: Encoded) -> float:
    return max(encoded[head] for head in heads_of(kind) if head in encoded)
