"""Machine-generated and machine-translated text: two detectors of one design."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from streamstylo.detectors import reasons as wording
from streamstylo.detectors.annotators import SlowAnnotators
from streamstylo.detectors.base import Reading, finding_of, score_of
from streamstylo.detectors.learner import Learner, LearningDetector, Lesson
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
from streamstylo.features.ngrams import weigh
from streamstylo.results import Evidence, Finding, Label, Reason
from streamstylo.text import encoder
from streamstylo.text.cleaning import clean
from streamstylo.text.language import UNKNOWN

LOGIT_PER_LESSON_UNIT = 4.0
MIN_LEAD, JUST_BELOW_THE_BAR = -1.0, -0.01

Measure = tuple[float, float, float]  # the shipped margin, the other kind's, and the learned one


class MachineTextState(Struct, array_like=True, gc=False):
    pool: Pool = msgspec.field(default_factory=Pool)


class MachineText(LearningDetector):
    Memory = MachineTextState

    def __init__(self, name: str, model: MachineTextModel, annotators: SlowAnnotators) -> None:
        self.name = name
        self._model = model
        self._annotators = annotators
        self._idf, self._weights = model.arrays["rarity"], model.arrays[name]
        [self._rival] = KINDS.keys() - {name}
        self._languages, self._rival_languages = model.languages[name], model.languages[self._rival]
        self._learner = Learner(self._idf)
        self._last = (Pool(), 0.0, 0.0)

    def measure(self, readings: Sequence[Reading]) -> list[Measure]:
        grams, margins = self._model.measure(readings)
        return list(zip(margins[self.name], margins[self._rival], self._learner.margins(grams).tolist(), strict=True))

    def judge(self, reading: Reading, measure: Measure, memory: MachineTextState, threshold: float) -> Finding:
        if reading.post.forwarded:
            return Finding(None, "abstain", "not_authored")
        words, pool = reading.text.words, memory.pool
        calibration = self._languages.get(reading.lang)
        if calibration is None:
            too_short = reading.lang == UNKNOWN and words < MIN_POOLED_WORDS
            return Finding(None, "abstain", "too_short" if too_short else "unsupported_language")
        closely = self._annotators.has_encoder and reading.lang == encoder.LANGUAGE and calibration.close
        alert_logit = calibration.close_threshold if closely else calibration.fast_threshold
        if words < MIN_WORDS:
            return Finding(score_of(pool.mean() - alert_logit), "abstain", "too_short")

        shipped, rival_margin, learned = measure
        correction = 0.0
        if self._learner.active:
            correction = LOGIT_PER_LESSON_UNIT * self._learner.correction(learned, reading.annotations)
        logit = post_logit(calibration.fast, shipped, words)
        lead = 0.0
        if logit > 0 and (rival := self._rival_languages.get(reading.lang)):
            lead = logit - post_logit(rival.fast, rival_margin, words)
        pool = pool.plus(logit + correction, words, pool.read, lead + correction)
        if closely:
            wanted = worth_reading(logit + correction, words, pool, alert_logit)
            if encoded := self._annotators.encode(reading, wanted=wanted):
                logit = post_logit(calibration.close, shipped, words, encoded)
                lead = encoded[self.name] - encoded[self._rival]
                pool = memory.pool.plus(logit + correction, words, True, lead + correction)
        if reading.fresh:
            memory.pool = pool
        self._last = pool, logit, correction
        margin = pool.mean() - alert_logit
        if pool.words < MIN_POOLED_WORDS:
            return Finding(score_of(margin), "abstain", "too_short")
        # The two kinds look alike, and someone who uses a translator must not be called a bot.
        if pool.lead < MIN_LEAD * pool.weight:
            margin = min(margin, JUST_BELOW_THE_BAR)
        return finding_of(margin, threshold)

    def explain(self, reading: Reading, measure: Measure, memory: MachineTextState, shown: str) -> list[Reason]:
        pool, logit, correction = self._last
        kind, seen = KINDS[self.name], self.evidence(reading, memory)
        subject = "This post reads" if seen.posts == 1 else f"The account's last {seen.posts} posts read"
        text = f"{subject} like {kind} ({seen.words} words)."
        if self.name == "translated":
            text += " Many people write through a translator; this alone is no abuse."
        reasons = [wording.reason(text, "account.mean", pool.mean())]
        places = wording.telling_phrases(
            shown[: 2 * MAX_CHARS],
            lambda word: clean(word).prose,
            RECIPE,
            lambda buckets: self._idf[buckets] * (self._weights[buckets] + self._learner.weights[buckets]),
            self._model.arrays["ranks"],
        )
        if places:
            text = f"Wording common in {kind}: {wording.quote(shown, places)}."
            reasons.append(wording.reason(text, "wording", logit, places))
        if reading.encoded and reading.encoded[self.name] > 0:
            text = "A closer reading of the sentences by the language model agrees."
            reasons.append(wording.reason(text, "encoder", reading.encoded[self.name]))
        if correction > 0.2:
            reasons.append(wording.reason("It resembles posts that your moderators marked.", "labels", correction))
        learned = self._learner.contributions(reading.annotations or {})
        return reasons + wording.learned_features(learned, LOGIT_PER_LESSON_UNIT)

    def evidence(self, reading: Reading, memory: MachineTextState) -> Evidence:
        return Evidence(round(self._last[0].posts), round(self._last[0].words))

    def heed(self, memory: MachineTextState, label: bool) -> None:
        if not label and memory.pool.total > 0:
            memory.pool.total = -memory.pool.weight

    def learn(self, label: Label) -> None:
        text, lesson = clean(label.text), None
        if text.words >= MIN_WORDS:
            grams = self._model.hash([text])
            calibration = self._languages.get(label.lang) or next(iter(self._languages.values()))
            logit = post_logit(calibration.fast, float(weigh(*grams, self._idf, self._weights)[0]), text.words)
            lesson = Lesson(logit / LOGIT_PER_LESSON_UNIT, grams.buckets, label.features)
        self._learner.learn(lesson, bool(label.label))


def worth_reading(logit: float, words: int, pool: Pool, threshold: float) -> bool:
    """Whether the encoder could change the outcome: for an account it has not read yet, or one near the bar."""
    return words >= 8 and (logit > -3.5 if not pool.read else pool.mean() > 0.2 * threshold)
