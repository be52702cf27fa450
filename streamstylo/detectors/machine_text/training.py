"""Trains the n-gram models for generated and translated text: the bundle's part `prose`."""

import logging
from random import Random

import numpy as np

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.machine_text import english_encoder as encoder
from streamstylo.detectors.machine_text.calibration import calibrate
from streamstylo.detectors.machine_text.model import (
    KINDS,
    MIN_WORDS,
    RECIPE,
    Calibration,
    MachineTextModel,
    model_text,
    post_logit,
)
from streamstylo.features.ngrams import BUCKETS, COMMON, Array, Recipe, hash_texts, weigh
from streamstylo.training.augmenting import Names, excerpt
from streamstylo.training.corpora import Corpora, Example, TooLittleData, require_both_labels
from streamstylo.training.linear import balance_weights, fit_correction, fit_idf, fit_svm, round_to_float16
from streamstylo.training.trials import FALSE_ALARM_COST, LOWEST_MARGIN, Trial

log = logging.getLogger(__name__)

LANGUAGES = {"generated": ("en", "es"), "translated": ("en", "es", "de")}
COMMON_WORDS = 250  # in each language: about its function words, which a skeleton keeps
HONEST_POSTS = 60_000  # bounds the time and memory that large timelines take
COST = 0.7  # the SVM's C: low, as what fits one corpus closely carries badly to another
CORRECTION_COST = 3.0  # higher, as a correction has few texts, and they are of the platform that it is for
CHAR_DISCOUNT = 0.55  # the part of its idf that a character n-gram loses
HONEST_COST, OTHER_KIND_COST = 0.3, 0.1  # nobody checked honest posts, and the two kinds of machine text overlap
LONG_WORDS = 60  # longer texts also train as an excerpt of a post's length
TRIAL_POSTS = 1_000  # for each kind: the encoder takes milliseconds a post


def train_prose(tasks: Corpora, base: Bundle, bundle: Bundle, *, from_scratch: bool) -> list[Trial]:
    kinds = _fit_new(tasks, bundle) if from_scratch else _add_to(tasks, base, bundle)
    return [trial for kind in kinds for trial in _trials(kind, tasks[kind], base, bundle)]


def _add_to(tasks: Corpora, base: Bundle, bundle: Bundle) -> list[str]:
    """Correct the weights of each kind that has enough labels, and return those kinds. Calibrations stay."""
    model, trained, lacking = MachineTextModel(base), [], []
    arrays = {name: model.arrays[name].copy() for name in ("ranks", "rarity", *KINDS)}
    sources = set(model.part.sources)
    for kind in (kind for kind in KINDS if tasks[kind]):
        languages = model.languages[kind]
        examples = [e for e in tasks[kind] if e.lang in languages and e.text.words >= MIN_WORDS]
        if unused := len(tasks[kind]) - len(examples):
            log.warning(
                "Not used: %d for %s, under %d words or not in %s.", unused, kind, MIN_WORDS, "/".join(languages)
            )
        try:
            require_both_labels(examples, kind)
        except TooLittleData as error:
            lacking.append(str(error))
            continue
        fitted = [example for example in examples if not example.held_back]
        arrays[kind] += _correction(model, kind, fitted)
        sources.update(example.source for example in fitted)
        trained.append(kind)
    if not trained:
        raise TooLittleData(" ".join(lacking))
    for message in lacking:
        log.warning("Left as it was. %s", message)
    arrays |= {name: arrays[name].astype(np.float16) for name in ("rarity", *KINDS)}
    bundle.write("prose", arrays, sorted(sources), model.part.settings)
    return trained


def _correction(model: MachineTextModel, kind: str, examples: list[Example]) -> Array:
    grams, idf = model.hash([example.text for example in examples]), model.arrays["rarity"]
    labels = np.array([example.label for example in examples], bool)
    # The calibration holds the SVM's bias. A logit divided by its slope is back on the SVM's scale.
    fast = [model.languages[kind][example.lang].fast for example in examples]
    margins = np.array(
        [
            post_logit(weights, margin, example.text.words) / max(1, weights[1])
            for weights, margin, example in zip(fast, weigh(*grams, idf, model.arrays[kind]), examples, strict=True)
        ]
    )
    # Where both classes score low, the SVM would raise common n-grams, and with them every honest writer.
    # Centred, it learns only what tells the classes apart.
    margins -= min(0, (margins[labels].mean() + margins[~labels].mean()) / 2)
    return fit_correction(grams, idf, labels, CORRECTION_COST * np.where(labels, 1, FALSE_ALARM_COST), margins)


def _fit_new(tasks: Corpora, bundle: Bundle) -> list[str]:
    rng = Random(0)
    languages = {lang for kind in KINDS for lang in LANGUAGES[kind]}
    usable = {
        task: [e for e in tasks[task] if e.lang in languages and e.text.words >= MIN_WORDS]
        for task in (*KINDS, "accounts")
    }
    for kind in KINDS:
        require_both_labels(usable[kind], kind)
    honest = [example for example in usable["accounts"] if not example.held_back]
    chosen = {kind: [e for e in usable[kind] if not e.held_back] for kind in KINDS}
    chosen["accounts"] = rng.sample(honest, min(len(honest), HONEST_POSTS))
    rows = [(task, example) for task, examples in chosen.items() for example in examples]
    names = Names(example for _, example in rows)
    texts = [names.swap(model_text(example.text), example.lang, rng) for _, example in rows]
    for n, (task, example) in enumerate(rows[:]):
        if example.text.words > LONG_WORDS:  # or length would stand in for the source
            rows.append((task, example))
            texts.append(excerpt(texts[n], rng.randint(15, 45), rng).rstrip(".!? "))

    ranks = _word_ranks(texts, [example.lang for _, example in rows])
    grams = hash_texts(texts, RECIPE, ranks)
    # Characters are many and follow a corpus closely; words and skeletons carry better to a new platform.
    of_chars = np.bincount(hash_texts(texts, Recipe(RECIPE.chars, words=0)).buckets, minlength=BUCKETS)
    char_share = of_chars / (1 + np.bincount(grams.buckets, minlength=BUCKETS))
    idf = round_to_float16(fit_idf(grams) ** 0.8 * (1 - CHAR_DISCOUNT * char_share))
    arrays = {"ranks": ranks, "rarity": idf.astype(np.float16)}
    settings: dict[str, dict[str, Calibration]] = {}
    reader = encoder.Encoder(bundle.folder) if bundle.has_encoder else None
    for kind in KINDS:
        labels = np.array([task == kind and example.label == 1 for task, example in rows])
        weights, _ = fit_svm(grams, idf, labels, COST * _costs(rows, kind))
        arrays[kind], settings[kind] = weights.astype(np.float16), {}
        for lang in LANGUAGES[kind]:
            labelled, traffic = (
                [e for e in usable[task] if e.held_back and e.lang == lang] for task in (kind, "accounts")
            )
            if len({example.label for example in labelled}) == 2:
                held_back = hash_texts([model_text(example.text) for example in labelled + traffic], RECIPE, ranks)
                margins = weigh(*held_back, idf, weights)
                settings[kind][lang] = calibrate(
                    labelled, traffic, margins, reader if lang == encoder.LANGUAGE else None
                )
                log.info("%s, %s: calibrated on %d held-back posts", kind, lang, len(margins))
    bundle.write("prose", arrays, sorted({example.source for _, example in rows}), settings)
    return list(KINDS)


def _word_ranks(texts: list[str], languages: list[str]) -> Array:
    ranks = np.zeros(BUCKETS, np.uint8)
    for lang in sorted(set(languages)):
        own = [text for text, other in zip(texts, languages, strict=True) if other == lang]
        counts = np.bincount(hash_texts(own, Recipe(chars=0, words=1)).buckets, minlength=BUCKETS)
        ranks = np.maximum(ranks, np.minimum(np.log2(counts + 1), COMMON - 1).astype(np.uint8))
        ranks[np.argsort(-counts, kind="stable")[:COMMON_WORDS]] = COMMON
    return ranks


def _costs(rows: list[tuple[str, Example]], kind: str) -> Array:
    own = np.array([task == kind for task, _ in rows])
    labels = np.array([example.label for _, example in rows])
    costs = balance_weights([(task, example.source, example.label, example.lang) for task, example in rows], 0.4)
    # Translations come in several near copies, and their originals are few.
    costs[own & (labels == 0)] *= np.sqrt((own & (labels == 1)).sum() / (own & (labels == 0)).sum())
    return costs * np.where(own, 1, np.where(labels, OTHER_KIND_COST, HONEST_COST))


def _trials(kind: str, examples: list[Example], base: Bundle, bundle: Bundle) -> list[Trial]:
    """Single held-back posts under both bundles: by n-grams alone, and with the encoder where there is one."""
    languages = {*LANGUAGES[kind], *base.manifest.parts["prose"].settings[kind]}
    examples = [e for e in examples if e.held_back and e.lang in languages and e.text.words >= MIN_WORDS]
    trials = {kind: (examples, False)}
    if bundle.has_encoder:
        english = [example for example in examples if example.lang == encoder.LANGUAGE]
        trials[f"{kind} with the encoder"] = Random(0).sample(english, min(len(english), TRIAL_POSTS)), True
    return [
        Trial(
            name,
            np.array([example.label for example in posts], bool),
            _post_margins(base, kind, posts, encode),
            _post_margins(bundle, kind, posts, encode),
        )
        for name, (posts, encode) in trials.items()
        if len({example.label for example in posts}) == 2
    ]


def _post_margins(bundle: Bundle, kind: str, examples: list[Example], encode: bool) -> Array:
    """Each post's logit, less the threshold that an account of such posts is held to."""
    model = MachineTextModel(bundle)
    reader = encoder.Encoder(bundle.folder) if encode and bundle.has_encoder else None

    def judge(example: Example, margin: float) -> float:
        calibration, text = model.languages[kind].get(example.lang), example.text
        if calibration is None:
            return LOWEST_MARGIN
        if reader and calibration.close:
            logit = post_logit(calibration.close, margin, text.words, reader.read(text.prose))
            return logit - calibration.close_threshold
        return post_logit(calibration.fast, margin, text.words) - calibration.fast_threshold

    margins = weigh(*model.hash([example.text for example in examples]), model.arrays["rarity"], model.arrays[kind])
    return np.array(list(map(judge, examples, margins.tolist())))
