"""Words the reasons of a spam verdict."""

from streamstylo.detectors.base import PostContext
from streamstylo.detectors.reasons import MIN_WEIGHT, learned_features, quote, reason, telling_phrases
from streamstylo.detectors.spam.ngram_model import RECIPE
from streamstylo.detectors.spam.scoring import DECIDED_LOGIT, LOGIT_PER_MARGIN, Scored, Scorer
from streamstylo.detectors.spam.signals import (
    DOUBTFUL_WORDING,
    LOWERING,
    OUT_OF_CHARACTER,
    RAISING,
    Signals,
    SignalWeights,
)
from streamstylo.features.ngrams import Array
from streamstylo.results import Evidence, Reason
from streamstylo.text.cleaning import clean

DECISIONS = {
    "labelled": "A moderator marked the same text as spam.",
    "block.domain": "It links to {}, which is on your block list.",
    "block.pattern": "It matches `{}`, which is on your block list.",
}
STOLEN = (
    "The account looks stolen: its history is clean, and this post is out of character. "
    "Secure the account before you ban its owner."
)
QUOTE = "The spam is in what the post quotes or shares, not in its own words."
LABELS = "It resembles posts that your moderators marked as spam."
FIRST_POSTER = "It was among the first posts of a wave, which showed only later."


def explain(
    scorer: Scorer, reading: PostContext, scored: Scored, flagged: bool, stolen: bool, shown: str
) -> tuple[list[Reason], Evidence]:
    values, weights = scored.signals.values, scorer.model.signals
    reasons = _signal_reasons(scored.signals, weights, RAISING if flagged else RAISING | LOWERING)
    reasons += _wording_reasons(scorer, scored, shown, flagged and not reasons and not scored.decision, flagged)
    if scored.from_labels > MIN_WEIGHT:
        reasons.append(reason(LABELS, "labels", scored.from_labels))
    if flagged and scored.subject.text is not reading.text and scored.subject.text.folded:
        reasons.append(reason(QUOTE, "quote", weights.weights["wording"] * values["wording"]))
    reasons.sort(key=lambda reason: -reason.weight)
    if stolen:
        weight = sum(weights.weights.get(name, 0) * values.get(name, 0) for name in OUT_OF_CHARACTER)
        reasons.insert(0, reason(STOLEN, "stolen", weight))
    if scored.decision:
        name, entry = scored.decision
        reasons.insert(0, reason(DECISIONS[name].format(entry), name, DECIDED_LOGIT))
    reasons += learned_features(scorer.learner.contributions(reading.annotations or {}), LOGIT_PER_MARGIN)
    return reasons, Evidence(1, reading.text.words)


def wave_reasons(signals: Signals, weights: SignalWeights) -> list[Reason]:
    """For an earlier post of the wave that these signals show."""
    sentences = {name: text for name, text in RAISING.items() if name.startswith("campaign.")}
    first = reason(FIRST_POSTER, "campaign", weights.share(signals.values, "campaign."))
    return [first, *_signal_reasons(signals, weights, sentences)]


def _signal_reasons(signals: Signals, weights: SignalWeights, sentences: dict[str, str]) -> list[Reason]:
    logits = {name: weights.weights.get(name, 0) * value for name, value in signals.values.items()}
    return [
        reason(sentences[name].format(*signals.details.get(name, ())), name, logit)
        for name, logit in logits.items()
        if name in sentences and name != "wording" and abs(logit) > MIN_WEIGHT
    ]


def _wording_reasons(scorer: Scorer, scored: Scored, shown: str, is_only_cause: bool, flagged: bool) -> list[Reason]:
    letters = scorer.model.wording.letters

    def pull(buckets: Array) -> Array:
        return letters.idf[buckets] * (letters.weights[buckets] + scorer.learner.weights[buckets])

    weight = scorer.model.signals.weights["wording"] * scored.signals.values["wording"]
    if scored.wording + scored.from_labels < DOUBTFUL_WORDING and not is_only_cause:
        return [] if flagged else [reason("Its wording is not that of spam.", "wording", weight)]
    places = telling_phrases(shown, lambda word: clean(word).folded, RECIPE, pull)
    text = RAISING["wording"].format(quote(shown, places)) if places else "It reads like spam."
    return [reason(text, "wording", weight, places)]
