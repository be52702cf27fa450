"""Fits the calibrations on held-back examples: from margins to a post's logit, and each language's thresholds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from random import Random
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from streamstylo.detectors.machine_text.model import (
    CLOSE_TERMS,
    FAST_TERMS,
    KINDS,
    Calibration,
    MachineTextModel,
    weighted_logit,
    word_counts,
)
from streamstylo.detectors.machine_text.replay import Replayed, replay
from streamstylo.training.corpora import Example
from streamstylo.training.linear import balance_weights

# Those in which the public corpora show that a detector works. English has most of the data, and weights of its own.
LANGUAGES = {
    "generated": ("en", "es", "de", "fr", "it", "ko", "ro", "ru", "tr", "zh"),
    "translated": ("en", "es", "de"),
}
# Chosen on sources left out. A long post says more of a generator, but no more of a translator.
POOLING = {"generated": {"prior": -2.0, "max_weight": 2.0}, "translated": {"prior": -2.0, "max_lowering": 0.75}}
# Held-back texts flatter the encoder, as it was tuned on their sources. On sources left out, half its weight is best.
ENCODER_SHARE = 0.5
OLDER_DISCOUNT = 0.6  # a logit: few of today's posts are by older generators, and that model errs more
FITTED_TEXTS = 120  # of each source, label and language: plenty for seven weights, and the encoder is slow
TRAFFIC_WEIGHT = 0.25  # the share of timelines' posts among the human texts
# The share of honest accounts, real or made up of human texts, that may be flagged. To be called a bot is worse.
FALSE_ACCOUNTS = {"generated": 0.005, "translated": 0.008}
FALSE_LONG_POSTS = 0.001  # the same for long posts by themselves
MIN_THRESHOLD, MIN_POST_THRESHOLD = -0.5, 5.0  # however few honest texts were held back
UNCHECKED_MARGIN = 0.75  # added to the thresholds of a language that has too few honest timelines to check them on
MIN_TIMELINES = 10  # of SYNTHETIC_POSTS or more. Other languages' accounts stray into any language now and then
SYNTHETIC_POSTS, SHUFFLES = 10, 4  # human texts make accounts of ten posts, in several orders for a steadier quantile
TIMELINE_POSTS = 80  # the span over which the share of false accounts is stated

Tasks = Mapping[str, list[Example]]  # for each head, and `accounts`


def calibrate(model: MachineTextModel, held_back: Tasks) -> None:
    """Fills `model.languages`, for each language that has examples of both labels."""
    for kind in KINDS:
        machine = held_back[kind] + (held_back["older"] if kind == "generated" else [])
        labels = {(example.lang, example.label) for example in machine}
        known = [lang for lang in LANGUAGES[kind] if {(lang, 0), (lang, 1)} <= labels]
        for group in filter(None, ([lang for lang in known if (lang == "en") == own] for own in (True, False))):
            in_group = {task: [e for e in examples if e.lang in group] for task, examples in held_back.items()}
            fields: dict[str, Any] = _fit_weights(model, kind, in_group) | POOLING[kind]
            model.languages[kind] |= {lang: Calibration(**fields) for lang in group}
    for kind in KINDS:
        for lang in model.languages[kind]:
            _set_thresholds(model, kind, lang, held_back)


def _fit_weights(model: MachineTextModel, kind: str, tasks: Tasks) -> dict[str, list[float]]:
    human, traffic = _sample([e for e in tasks[kind] if not e.label]), _sample(tasks["accounts"])
    machine = {head: _sample([e for e in tasks[head] if e.label]) for head in (kind, "older")}
    fast, close = _fit_head(model, kind, machine[kind] or machine["older"], human, traffic)
    if kind == "generated":
        pairs = zip_longest(close, fast, fillvalue=0.0)
        close = [round(ENCODER_SHARE * own + (1 - ENCODER_SHARE) * other, 4) for own, other in pairs]
    if kind != "generated" or not machine["older"]:
        return {"fast": fast, "close": close}
    older = _fit_head(model, "older", machine["older"], human, traffic)
    older_fast, older_close = ([round(weights[0] - OLDER_DISCOUNT, 4), *weights[1:]] for weights in older)
    return {"fast": fast, "close": close, "older_fast": older_fast, "older_close": older_close}


def _sample(examples: list[Example]) -> list[Example]:
    seen, sample = Counter[tuple[str, str]](), []
    for example in Random(0).sample(examples, len(examples)):
        seen[example.source, example.lang] += 1
        if seen[example.source, example.lang] <= FITTED_TEXTS:
            sample.append(example)
    return sample


def _fit_head(
    model: MachineTextModel, head: str, machine: list[Example], human: list[Example], traffic: list[Example]
) -> Iterator[list[float]]:
    """Log-odds as if half of all posts were the machine's: without the encoder, then with it."""
    texts = [example.text for example in machine + human + traffic]
    classes = np.repeat(range(3), [len(machine), len(human), len(traffic)])
    weights = np.array([1, 1 - TRAFFIC_WEIGHT, TRAFFIC_WEIGHT])[classes] * balance_weights(classes.tolist(), 1)
    grams, own = model.hash(texts), "older" if head == "older" else "generated"
    posts = zip(model.margins(grams)[head], word_counts(texts, grams), map(model.read_closely, texts), strict=True)
    # The logit is linear in its weights, so a unit vector gives what each is multiplied by.
    units = np.eye(CLOSE_TERMS).tolist()
    terms = np.array(
        [[weighted_logit(unit, margin, words, encoded, own) for unit in units] for margin, words, encoded in posts]
    )
    for count in (FAST_TERMS, CLOSE_TERMS):
        fit = LogisticRegression(fit_intercept=False).fit(terms[:, :count], classes == 0, weights)
        yield fit.coef_[0].round(4).tolist()


def _set_thresholds(model: MachineTextModel, kind: str, lang: str, tasks: Tasks) -> None:
    """English comes first, and as it has the most honest texts, no other language gets lower thresholds."""
    calibration, english = model.languages[kind][lang], model.languages[kind].get("en")
    floor = english if english and lang != "en" else Calibration([], MIN_THRESHOLD, [], MIN_THRESHOLD)
    real = _timelines([example for example in tasks["accounts"] if example.lang == lang])
    # Each group is held to the limit by itself, or easy texts would make room for false alerts on the hard ones.
    honest = [real, *(_made_up_accounts([e for e in tasks[task] if e.lang == lang and not e.label]) for task in KINDS)]
    is_checked = sum(len(timeline) >= SYNTHETIC_POSTS for timeline in real) >= MIN_TIMELINES
    margin = 0 if is_checked else UNCHECKED_MARGIN

    def threshold(groups: list[list[Replayed]], least: float) -> float:
        peaks = [[max(account.peak, least) for account in group] for group in groups if group]
        return round(
            max([least, *(float(np.quantile(group, 1 - FALSE_ACCOUNTS[kind])) for group in peaks)]) + margin, 3
        )

    groups = [replay(model, kind, "fast", timelines) for timelines in honest]
    # These first thresholds decide which posts the encoder reads.
    calibration.fast_threshold = calibration.close_threshold = threshold(groups, floor.fast_threshold)
    calibration.post_threshold = (floor.post_threshold or MIN_POST_THRESHOLD) if kind == "generated" else None
    groups = [replay(model, kind, "auto", timelines) for timelines in honest]
    calibration.close_threshold = threshold(groups, floor.close_threshold)
    if least := calibration.post_threshold:
        logits = [logit for group in groups for account in group for logit in account.long_posts] or [least]
        calibration.post_threshold = round(max(least, float(np.quantile(logits, 1 - FALSE_LONG_POSTS))) + margin, 3)


def _timelines(posts: list[Example]) -> list[list[Example]]:
    by_account = defaultdict(list)
    for post in posts:
        by_account[post.account].append(post)
    return [timeline[:TIMELINE_POSTS] for timeline in by_account.values()]


def _made_up_accounts(texts: list[Example]) -> list[list[Example]]:
    """Runs of one source's texts."""
    rng, by_source = Random(0), defaultdict(list)
    for text in texts:
        by_source[text.source].append(text)
    orders = [rng.sample(own, len(own)) for own in by_source.values() for _ in range(SHUFFLES)]
    return [order[n : n + SYNTHETIC_POSTS] for order in orders for n in range(0, len(order), SYNTHETIC_POSTS)]
