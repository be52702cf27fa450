"""Machine-generated and machine-translated text: two detectors of one design."""

from collections.abc import Sequence
from functools import partial

import msgspec
import numpy as np
from msgspec import Struct

from streamstylo.detectors.base import Assessment, Detector, PostContext, Resources, finding_of, score_of
from streamstylo.detectors.batch_fit import Lesson
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.learner import Learner, LearningDetector
from streamstylo.detectors.machine_text import english_encoder as encoder
from streamstylo.detectors.machine_text.model import (
    KINDS,
    MAX_CHARS,
    MIN_POOLED_WORDS,
    MIN_WORDS,
    RECIPE,
    MachineTextModel,
    Pool,
    post_logit,
)
from streamstylo.detectors.reasons import MIN_WEIGHT, learned_features, quote, reason, telling_phrases
from streamstylo.features.ngrams import BUCKETS, Array, weigh
from streamstylo.results import Evidence, Finding, Label, Reason
from streamstylo.store.packing import pack, unpacker
from streamstylo.text.cleaning import clean
from streamstylo.text.language import UNKNOWN

LOGIT_PER_MARGIN = 4.0  # brings a typical post's logit to the learner's scale, where examples lie at -1 and 1
MAX_LABEL_WEIGHT = 2.0  # enough to carry a post from one of those to the other
# An account is not flagged if the other kind of machine text fits it better by this much, as a mean logit.
MIN_LEAD, JUST_BELOW_THRESHOLD = -1.0, -0.01
MIN_ENCODED_WORDS = 8  # the encoder was trained on no shorter texts
MIN_ENCODED_LOGIT = -3.5  # below this the encoder seldom changes the outcome
NEAR_THRESHOLD = 0.2  # the share of the threshold from which an account is read again

Measure = tuple[float, float, float]  # the shipped margin, the other kind's, and the learned one


class MachineTextState(Struct, array_like=True, gc=False):
    pool: Pool = msgspec.field(default_factory=Pool)


class HashedText(Struct, array_like=True):
    """The buckets are sorted, since their order would give the text away."""

    logit: float
    buckets: np.ndarray


def machine_text_detectors(bundle: Bundle) -> list[Detector]:
    model = MachineTextModel(bundle)
    return [MachineText(name, model) for name in KINDS]


class MachineText(LearningDetector):
    Memory = MachineTextState

    def __init__(self, name: str, model: MachineTextModel) -> None:
        super().__init__()
        self.name = name
        self._model = model
        self._idf, self._weights = model.arrays["rarity"], model.arrays[name]
        [self._rival] = KINDS.keys() - {name}
        self._languages, self._rival_languages = model.languages[name], model.languages[self._rival]
        self.learner = Learner(self._idf, np.ones(BUCKETS, np.float32), MAX_LABEL_WEIGHT)

    def load(self, resources: Resources) -> None:
        self._annotators = resources.annotators

    def measure(self, readings: Sequence[PostContext]) -> list[Measure]:
        grams, margins = self._model.measure(readings)
        return list(zip(margins[self.name], margins[self._rival], self.learner.margins(grams).tolist(), strict=True))

    def judge(
        self, reading: PostContext, measure: Measure, memory: MachineTextState, threshold: float
    ) -> Finding | Assessment:
        if reading.post.forwarded:
            return Finding(None, "abstain", "not_authored")
        words, pool = reading.text.words, memory.pool
        calibration = self._languages.get(reading.lang)
        if calibration is None:
            too_short = reading.lang == UNKNOWN and words < MIN_POOLED_WORDS
            return Finding(None, "abstain", "too_short" if too_short else "unsupported_language")
        may_encode = self._annotators.has_encoder and reading.lang == encoder.LANGUAGE and calibration.close
        alert_logit = calibration.close_threshold if may_encode else calibration.fast_threshold
        if words < MIN_WORDS:
            return Finding(score_of(pool.mean() - alert_logit), "abstain", "too_short")

        shipped, rival_margin, learned = measure
        correction = 0.0
        if self.learner.lessons:
            correction = LOGIT_PER_MARGIN * self.learner.correction(learned, reading.annotations)
        logit = post_logit(calibration.fast, shipped, words)
        lead = 0.0
        if logit > 0 and (rival := self._rival_languages.get(reading.lang)):
            lead = logit - post_logit(rival.fast, rival_margin, words)
        pool = pool.plus(logit + correction, words, pool.encoded, lead + correction)
        if may_encode:
            wanted = _worth_encoding(logit + correction, words, pool, alert_logit)
            if encoded := self._annotators.encode(reading, wanted=wanted):
                logit = post_logit(calibration.close, shipped, words, encoded)
                lead = encoded[self.name] - encoded[self._rival]
                pool = memory.pool.plus(logit + correction, words, True, lead + correction)
        if reading.fresh:
            memory.pool = pool
        margin = pool.mean() - alert_logit
        if pool.words < MIN_POOLED_WORDS:
            return Finding(score_of(margin), "abstain", "too_short")
        # The two kinds look alike, and someone who uses a translator must not be called a bot.
        if pool.lead < MIN_LEAD * pool.weight:
            margin = min(margin, JUST_BELOW_THRESHOLD)
        finding = finding_of(margin, threshold)
        return Assessment(finding, partial(self._explain, reading, finding, pool, logit, correction), {"post": logit})

    def apply_label(self, memory: MachineTextState, label: Label, number: int, posts: int) -> None:
        """A flag rests on the account's pool, so dismissing it clears that. Other labels only teach the model."""
        if label.flagged and not label.label and memory.pool.total > 0:
            memory.pool.total = -memory.pool.weight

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
        margins = weigh(*grams, self._idf, self._weights).tolist()
        return [
            HashedText(
                post_logit(self._languages.get(label.lang, any_language).fast, margin, text.words),
                np.sort(grams.row(n)),
            )
            if text.words >= MIN_WORDS
            else None
            for n, (label, text, margin) in enumerate(zip(labels, texts, margins, strict=True))
        ]

    def _explain(
        self, reading: PostContext, finding: Finding, pool: Pool, logit: float, correction: float, shown: str
    ) -> tuple[list[Reason], Evidence]:
        def pull(buckets: Array) -> Array:
            return self._idf[buckets] * (self._weights[buckets] + self.learner.weights[buckets])

        kind, seen = KINDS[self.name], Evidence(round(pool.posts), round(pool.words))
        subject = "This post reads" if seen.posts == 1 else f"The account's last {seen.posts} posts read"
        if finding.verdict != "flag":
            text = f"{subject} too little like {kind} ({seen.words} words)."
            return [reason(text, "account.mean", pool.mean())], seen
        text = f"{subject} like {kind} ({seen.words} words)."
        if self.name == "translated":
            text += " Many people write through a translator; this alone is no abuse."
        reasons = [reason(text, "account.mean", pool.mean())]
        ranks = self._model.arrays["ranks"]
        if places := telling_phrases(shown[: 2 * MAX_CHARS], lambda word: clean(word).prose, RECIPE, pull, ranks):
            reasons.append(reason(f"Wording common in {kind}: {quote(shown, places)}.", "wording", logit, places))
        if reading.encoded and reading.encoded[self.name] > 0:
            text = "A closer reading of the sentences by the language model agrees."
            reasons.append(reason(text, "encoder", reading.encoded[self.name]))
        if correction > MIN_WEIGHT:
            reasons.append(reason("It resembles posts that your moderators marked.", "labels", correction))
        return reasons + learned_features(self.learner.contributions(reading.annotations or {}), LOGIT_PER_MARGIN), seen


def _worth_encoding(logit: float, words: int, pool: Pool, threshold: float) -> bool:
    """Whether the encoder could change the outcome: for an account it has not read yet, or one near the threshold."""
    return words >= MIN_ENCODED_WORDS and (
        pool.mean() > NEAR_THRESHOLD * threshold if pool.encoded else logit > MIN_ENCODED_LOGIT
    )
