"""Builds the shipped verification model from the train files, and cross-validates its calibration.

python benchmarks/stylometry_train.py CORPORA
"""

import argparse
import gzip
import json
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from math import exp, log
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import GroupKFold

from streamstylo.stylometry.impostors import Impostors
from streamstylo.stylometry.texts import MIN_WORDS, SHORT_WORDS, Problem, join_short, prepare
from streamstylo.stylometry.verification import (
    FORMAT,
    SHIPPED,
    SignalWeights,
    Term,
    Verifier,
    VerifierManifest,
    case_of,
    length_weights,
    lengths_of,
    parts_of,
    probability,
    weighted_logit,
)
from streamstylo.stylometry.views import Views
from streamstylo.text.document import WORD

OTHER_SOURCES = {"attribution/c50": "en", "accounts/r_mail": "en", "accounts/slack": "en", "accounts/twitter_es": "es"}
ACCOUNTS_A_SOURCE = 40
IMPOSTORS_A_SOURCE = 450
# Each problem is also solved without the impostors of its own source, as users' texts often will be.
FOREIGN_WEIGHT = 0.3
# Foreign impostors make all texts look alike, so those problems count less still where the threshold is placed.
FOREIGN_THRESHOLD_WEIGHT = 0.1
PENALTY_C = 0.03
EXCERPTS, MAX_EXCERPT_WORDS = 4, 600  # of each problem, as the corpora have few short texts
UNSEEN_SOURCES, UNSEEN_ACCOUNTS = ("blogs", "reddit2006", "gitter"), 60  # only measured
LENGTH_BANDS = (MIN_WORDS, SHORT_WORDS, 100, 250, 600, 10**9)


@dataclass(frozen=True)
class Example:
    problem: Problem
    same: bool
    source: str
    published: bool = False


@dataclass(frozen=True)
class Row:
    """The signals of an example, or of excerpts from it."""

    signals: dict
    same: bool
    source: str
    case: str
    lengths: tuple
    whole: bool  # as published
    author: int = -1
    foreign: bool = False


def read(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def texts_by_author(rows):
    texts = defaultdict(list)
    for row in rows:
        if row["text"].strip():
            texts[row["account"]].append(prepare(row["text"], "a post", 0))
    return list(texts.values())


def load_examples(corpora):
    rng = random.Random(0)
    examples = [
        Example(Problem.of(row["known"], row["unknown"], row["lang"]), row["same"], source_of(row), published=True)
        for name in ("pan13", "pan14", "pan15")
        for row in read(corpora / "verification" / f"{name}.train.jsonl.gz")
    ]
    # PAN 2013 has only ten English problems, so its authors' texts are paired anew.
    textbooks = [example for example in examples if example.source == "pan13_en"]
    for turn in range(3):
        authors = [sorted(texts) for texts in link_authors(textbooks).subsets()]
        examples += pair_up([texts[turn:] + texts[:turn] for texts in sorted(authors)], "pan13_en", "en", rng)
    # News, e-mail and chat widen the kinds of text that the model knows.
    for file, lang in OTHER_SOURCES.items():
        posts = texts_by_author(read(corpora / f"{file}.train.jsonl.gz"))
        authors = [join_short(texts, rng.choice([100, 200, 400])) for texts in posts]
        authors = [texts[:: len(texts) // 5 or 1][: rng.randint(2, 5)] for texts in authors if len(texts) > 2]
        examples += pair_up(rng.sample(authors, ACCOUNTS_A_SOURCE), Path(file).name, lang, rng)
    return examples


def source_of(row):
    return row["source"] if "_" in row["source"] else f"{row['source']}_{row['lang']}"


def pair_up(authors, source, lang, rng):
    """For each author, one problem with their own last text and one with someone else's."""
    examples = []
    for texts in authors:
        if len(texts) > 1:
            other = rng.choice([each for each in authors if each is not texts])
            examples.append(Example(Problem(texts[:-1], texts[-1], lang), True, source))
            examples.append(Example(Problem(texts[:-1], other[-1], lang), False, source))
    return examples


def link_authors(examples):
    """Texts in groups that the problems show to share an author."""
    authors = DisjointSet(text for example in examples for text in texts_of(example))
    for example in examples:
        for text in texts_of(example) if example.same else example.problem.known:
            authors.merge(text, example.problem.known[0])
    return authors


def texts_of(example):
    return [*example.problem.known, example.problem.unknown]


def measure(examples):
    """A verifier without calibrations, and the rows to fit them on. No text is compared with its author's impostors."""
    authors = link_authors(examples)
    number = {text: index for index, text in enumerate(authors)}
    origin = {text: (example.problem.lang, example.source) for example in examples for text in texts_of(example)}
    impostors, sources = {}, {}
    for lang in sorted({lang for lang, _ in origin.values()}):
        by_source = defaultdict(list)
        for text, (language, source) in origin.items():
            if language == lang:
                by_source[source].append(text)
        texts = [text for group in by_source.values() for text in group[:IMPOSTORS_A_SOURCE]]
        impostors[lang] = Impostors.fit([Views(text) for text in texts], [number[authors[text]] for text in texts])
        sources[lang] = np.array([origin[text][1] for text in texts])
    verifier = Verifier(VerifierManifest(FORMAT, list(impostors), {}), impostors=impostors)

    rows, rng = [], random.Random(0)
    for example in examples:
        lang, author = example.problem.lang, number[authors[example.problem.known[0]]]
        others = ~np.isin(impostors[lang].authors, [number[authors[text]] for text in texts_of(example)])
        foreign = others & ~np.isin(sources[lang], [origin[text][1] for text in texts_of(example)])
        for row, problem in variants(verifier, example, rng):
            for allowed in (others, foreign):
                if allowed.sum() >= 20:
                    signals = row.signals | verifier.impostor_signals(problem, allowed)
                    rows.append(replace(row, signals=signals, author=author, foreign=allowed is foreign))
    return verifier, rows


def measure_unseen(verifier, corpora):
    """Rows from kinds of text that neither the impostors nor the calibration know."""
    rng = random.Random(0)
    for source in UNSEEN_SOURCES:
        rows = read(corpora / "accounts" / f"{source}.train.jsonl.gz")
        posts = texts_by_author(row for row in rows if row["lang"] == "en")
        authors = [join_short(texts, 500) for texts in posts]
        authors = [texts[:: len(texts) // 4 or 1][:4] for texts in authors if len(texts) > 2]
        for example in pair_up(authors[:UNSEEN_ACCOUNTS], source, "en", rng):
            for row, problem in variants(verifier, example, rng):
                yield replace(row, signals=row.signals | verifier.impostor_signals(problem))


def variants(verifier, example, rng):
    """The problem whole, with one known text, and with one side or both cut short. The rows lack impostors' signals."""
    whole = parts_of(example.problem)[0]
    problems = [whole, replace(whole, known=whole.known[:1])][: len(whole.known)]
    for _ in range(EXCERPTS):
        known = whole.known if rng.random() < 0.6 else whole.known[:1]
        cut = rng.choice(["unknown"] * 3 + ["both"] * 2 + ["known"])
        if cut != "unknown":
            known = join_short([excerpt(text, rng) for text in known], SHORT_WORDS)
        problems.append(Problem(known, whole.unknown if cut == "known" else excerpt(whole.unknown, rng), whole.lang))
    for problem in problems:
        about = example.same, example.source, case_of(problem), lengths_of(problem)
        yield Row(verifier.text_signals(problem), *about, example.published and problem is whole), problem


def excerpt(text, rng):
    words = round(exp(rng.uniform(log(MIN_WORDS), log(MAX_EXCERPT_WORDS))))
    starts = [match.start() for match in WORD.finditer(text)]
    if len(starts) <= words:
        return text
    first = rng.randrange(len(starts) - words)
    return text[starts[first] : starts[first + words]]


def without_impostors(rows):
    def own(signals):
        return {name: value for name, value in signals.items() if name.endswith((".passages", ".length"))}

    return [replace(row, signals=own(row.signals), case="no impostors") for row in rows if not row.foreign]


def calibrate(rows):
    by_case = defaultdict(list)
    for row in rows + without_impostors(rows):
        by_case[row.case].append(row)
    return {
        case: [regress(found, shares) for shares in np.array([length_weights(*row.lengths) for row in found]).T]
        for case, found in by_case.items()
    }


def regress(rows, shares):
    """A logistic regression, moved so that it errs as often on one author as on two."""
    rows, shares = [row for row, share in zip(rows, shares, strict=True) if share], shares[shares > 0]
    names = list(rows[0].signals)
    values = np.array([[row.signals[name] for name in names] for row in rows])
    same, foreign = np.array([(row.same, row.foreign) for row in rows]).T
    low, high = np.percentile(values, [0.5, 99.5], axis=0)
    values = values.clip(low, high)
    spread = values.std(axis=0) + 1e-9
    fitted = LogisticRegression(C=PENALTY_C, class_weight="balanced")
    fitted.fit((values - values.mean(axis=0)) / spread, same, shares * np.where(foreign, FOREIGN_WEIGHT, 1))
    slopes, weights = fitted.coef_[0] / spread, shares * np.where(foreign, FOREIGN_THRESHOLD_WEIGHT, 1)
    weights /= np.where(same, weights[same].sum(), weights[~same].sum())
    bias = -np.quantile(values @ slopes, 0.5, weights=weights, method="inverted_cdf")
    terms = np.array([slopes, low, high]).T.round(4).tolist()
    return SignalWeights(round(float(bias), 4), {name: Term(*term) for name, term in zip(names, terms, strict=True)})


def scored(calibrations, rows):
    logits = (weighted_logit(calibrations[row.case], row.signals, length_weights(*row.lengths)) for row in rows)
    return list(zip(rows, map(probability, logits), strict=True))


def report(rows, unseen, folds=5):
    """Each row is scored by a calibration that has seen no problem about its known author."""
    held, bare = [], []
    for rest, fold in GroupKFold(folds, shuffle=True, random_state=0).split(rows, groups=[row.author for row in rows]):
        calibrations, fold_rows = calibrate([rows[n] for n in rest]), [rows[n] for n in fold if not rows[n].foreign]
        held += scored(calibrations, fold_rows)
        bare += scored(calibrations, without_impostors(fold_rows))

    def columns(pairs):
        return np.array([row.same for row, _ in pairs]), np.array([score for _, score in pairs])

    for source in sorted({row.source for row in rows if row.whole}):
        print_scores(source, *columns([pair for pair in held if pair[0].whole and pair[0].source == source]))
    for name, pairs in (("pan14, all", held), ("pan14, without impostors", bare)):
        print_scores(name, *columns([pair for pair in pairs if pair[0].whole and pair[0].source.startswith("pan14")]))
    for name, pairs in (("train", held), ("unseen", scored(calibrate(rows), unseen)), ("no impostors", bare)):
        for low, high in pairwise(LENGTH_BANDS):
            same, scores = columns([pair for pair in pairs if low <= min(pair[0].lengths) < high])
            wrong = (scores > 0.5) != same
            print(
                f"{name}, from {low} words: n={len(same)} AUC {roc_auc_score(same, scores):.2f}  wrong on one author "
                f"{wrong[same].mean():.2f}, on two {wrong[~same].mean():.2f}  "
                f"sure and wrong {np.mean(wrong & (abs(scores - 0.5) > 0.4)):.3f}"
            )
    same, scores = columns(held)
    for low in np.arange(0, 1, 0.2):
        chosen = (scores >= low) & (scores < low + 0.2)
        print(f"scores {low:.1f} to {low + 0.2:.1f}: {chosen.sum()} problems, {same[chosen].mean():.2f} same author")


def print_scores(name, same, scores, threshold=0.5):
    auc, accuracy = roc_auc_score(same, scores), np.mean((scores > threshold) == same)
    print(
        f"{name:28} n={len(same):<4} AUC {auc:.3f}  accuracy {accuracy:.3f}  product {auc * accuracy:.3f}"
        f"  Brier {brier_score_loss(same, scores):.3f}  said same {np.mean(scores > threshold):.2f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    corpora = parser.parse_args().corpora
    verifier, rows = measure(load_examples(corpora))
    verifier.manifest.calibrations = calibrate(rows)
    verifier.save(SHIPPED)
    report(rows, list(measure_unseen(verifier, corpora)))
