"""Trains the fast models for generated and translated text, and calibrates them with the encoder."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.machine_text.model import (
    CLOSE_TERMS,
    FAST_TERMS,
    KINDS,
    MIN_POOLED_WORDS,
    MIN_WORDS,
    RECIPE,
    Calibration,
    Pool,
    model_text,
    post_logit,
)
from streamstylo.features.ngrams import BUCKETS, COMMON, Array, Recipe, hash_texts, weigh
from streamstylo.text import encoder
from streamstylo.training.augmenting import excerpt, names_in, swap_names
from streamstylo.training.corpora import Example, require_both_labels
from streamstylo.training.linear import even_out, fit_idf, fit_svm, halved

log = logging.getLogger(__name__)

LANGUAGES = {"generated": ("en", "es"), "translated": ("en", "es", "de")}
COMMON_WORDS = 250  # in each language
HONEST_POSTS = 60_000
COST = 0.7
CHAR_DISCOUNT = 0.55
HONEST_COST, OTHER_KIND_COST = 0.3, 0.1
FALSE_ACCOUNTS = 0.008  # of held-back honest accounts, and of made-up accounts of human texts
MIN_BAR = 0.5
UNCHECKED_MARGIN = 1.0  # added to the bar of a language that has no honest timelines to check it on
CLOSE_READINGS = 2_500  # of each class, for each calibration
WINDOW = 10
HUMAN, MACHINE, TRAFFIC = range(3)


def train_prose(tasks: dict[str, list[Example]], bundle: Bundle) -> None:
    rng = Random(0)
    languages = {lang for name in KINDS for lang in LANGUAGES[name]}
    pools = {
        task: [e for e in tasks[task] if e.lang in languages and e.text.words >= MIN_WORDS]
        for task in (*KINDS, "accounts")
    }
    for name in KINDS:
        require_both_labels(pools[name], name)
    honest = [example for example in pools["accounts"] if not example.held_back]
    chosen = {name: [e for e in pools[name] if not e.held_back] for name in KINDS}
    chosen["accounts"] = rng.sample(honest, min(len(honest), HONEST_POSTS))
    rows = [(task, example) for task, examples in chosen.items() for example in examples]
    names = names_in(example.text.prose for _, example in rows)
    texts = [swap_names(model_text(example.text), names, rng) for _, example in rows]
    for n, (task, example) in enumerate(rows[:]):
        if example.text.words > 60:  # a short copy too, or length would stand in for the source
            rows.append((task, example))
            texts.append(excerpt(texts[n], rng.randint(15, 45), rng).rstrip(".!? "))

    ranks = _word_ranks(texts, [example.lang for _, example in rows])
    grams = hash_texts(texts, RECIPE, ranks)
    # Characters are many and follow a corpus closely; words and skeletons carry better to a new platform.
    of_chars = np.bincount(hash_texts(texts, Recipe(RECIPE.chars, words=0)).buckets, minlength=BUCKETS)
    char_share = of_chars / (1 + np.bincount(grams.buckets, minlength=BUCKETS))
    idf = halved(fit_idf(grams) ** 0.8 * (1 - CHAR_DISCOUNT * char_share))
    arrays = {"ranks": ranks, "rarity": idf.astype(np.float16)}
    settings: dict[str, dict[str, Calibration]] = {}
    reader = encoder.Encoder(bundle.folder) if bundle.has_encoder else None
    for name in KINDS:
        labels = np.array([task == name and example.label == 1 for task, example in rows])
        weights, _ = fit_svm(grams, idf, labels, COST * _costs(rows, name))
        arrays[name] = weights.astype(np.float16)

        def margins(examples: Sequence[Example], weights: Array = weights) -> Array:
            return weigh(*hash_texts([model_text(e.text) for e in examples], RECIPE, ranks), idf, weights)

        settings[name] = {}
        for lang in LANGUAGES[name]:
            labelled, traffic = (
                [e for e in pools[task] if e.held_back and e.lang == lang] for task in (name, "accounts")
            )
            if len({example.label for example in labelled}) == 2:
                close_reader = reader if lang == encoder.LANGUAGE else None
                settings[name][lang] = _calibrate(labelled, traffic, margins, close_reader)
                log.info("%s, %s: calibrated on %d held-back posts", name, lang, len(labelled) + len(traffic))
    bundle.write("prose", arrays, sorted({example.source for _, example in rows}), settings)


def _word_ranks(texts: list[str], languages: list[str]) -> Array:
    ranks = np.zeros(BUCKETS, np.uint8)
    for lang in sorted(set(languages)):
        own = [text for text, other in zip(texts, languages, strict=True) if other == lang]
        counts = np.bincount(hash_texts(own, Recipe(chars=0, words=1)).buckets, minlength=BUCKETS)
        ranks = np.maximum(ranks, np.minimum(np.log2(counts + 1), COMMON - 1).astype(np.uint8))
        ranks[np.argsort(-counts, kind="stable")[:COMMON_WORDS]] = COMMON
    return ranks


def _costs(rows: list[tuple[str, Example]], name: str) -> Array:
    own = np.array([task == name for task, _ in rows])
    labels = np.array([example.label for _, example in rows])
    costs = even_out([(task, example.source, example.label, example.lang) for task, example in rows], 0.4)
    # Translations come in several near copies, and their originals are few.
    costs[own & (labels == 0)] *= np.sqrt((own & (labels == 1)).sum() / (own & (labels == 0)).sum())
    return costs * np.where(own, 1, np.where(labels, OTHER_KIND_COST, HONEST_COST))


def _calibrate(
    labelled: list[Example],
    traffic: list[Example],
    margins: Callable[[Sequence[Example]], Array],
    reader: encoder.Encoder | None,
) -> Calibration:
    examples = labelled + traffic
    labels = np.array([example.label for example in examples])
    kinds = np.where(np.arange(len(examples)) < len(labelled), labels, TRAFFIC)
    fast_margins = margins(examples).tolist()
    values = np.array([_terms(margin, e.text.words) for margin, e in zip(fast_margins, examples, strict=True)])
    fast = _fit_logit(values, kinds)
    logit = values @ fast
    calibration = Calibration(fast.round(4).tolist(), _threshold(examples, kinds, logit))
    if reader:
        rng = np.random.default_rng(0)
        drawn = np.concatenate([rng.permutation(np.flatnonzero(kinds == kind))[:CLOSE_READINGS] for kind in range(3)])
        # The posts that could set the bar are read too, as they would be in the stream.
        read = np.union1d(drawn, np.flatnonzero((logit > -1) & (labels == 0)))
        values = np.array(
            [_terms(fast_margins[n], examples[n].text.words, reader.read(examples[n].text.prose)) for n in read]
        )
        close = _fit_logit(values[np.searchsorted(read, drawn)], kinds[drawn])
        logit[read] = values @ close
        calibration.close, calibration.close_threshold = close.round(4).tolist(), _threshold(examples, kinds, logit)
    return calibration


def _terms(margin: float, words: int, encoded: dict[str, float] | None = None) -> list[float]:
    """What `log_odds` multiplies each weight by."""
    return [
        post_logit(unit, margin, words, encoded) for unit in np.eye(CLOSE_TERMS if encoded else FAST_TERMS).tolist()
    ]


def _fit_logit(values: Array, kinds: Array) -> Array:
    """Log-odds as if half of all posts were the machine's, and honest traffic a quarter of the rest."""
    weights = np.array([0.75, 1, 0.25])[kinds] * even_out(kinds.tolist(), 1)
    return LogisticRegression(fit_intercept=False).fit(values, kinds == MACHINE, weights).coef_[0]


def _threshold(examples: list[Example], kinds: Array, logit: Array) -> float:
    """The account mean that few real honest timelines, and few runs of one source's human texts, ever reach."""
    timelines: dict[tuple[int, str, int], list[int]] = defaultdict(list)
    rng = np.random.default_rng(0)
    for n in np.flatnonzero(kinds == TRAFFIC).tolist():
        timelines[TRAFFIC, examples[n].account, 0].append(n)
    seen: dict[str, int] = defaultdict(int)
    for n in np.concatenate([rng.permutation(np.flatnonzero(kinds == HUMAN)) for _ in range(8)]):
        timelines[HUMAN, examples[n].source, seen[examples[n].source] // WINDOW].append(n)
        seen[examples[n].source] += 1
    peaks = defaultdict(list)
    for (kind, *_), rows in timelines.items():
        pool, peak = Pool(), -10.0
        for n in rows[:80]:
            pool = pool.plus(logit[n], examples[n].text.words, False)
            peak = max(peak, pool.mean()) if pool.words >= MIN_POOLED_WORDS else peak
        peaks[kind].append(peak)
    thresholds = [float(np.quantile(values, 1 - FALSE_ACCOUNTS)) for values in peaks.values()]
    return round(max(MIN_BAR, *thresholds) + (0 if TRAFFIC in peaks else UNCHECKED_MARGIN), 3)
