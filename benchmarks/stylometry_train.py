"""Builds the shipped verification model from the train files, or cross-validates the whole build.

python benchmarks/stylometry_train.py CORPORA [--cross-validate]
"""

import argparse
import gzip
import json
import random
from collections import defaultdict
from dataclasses import dataclass, replace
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
    parts_of,
)
from streamstylo.stylometry.views import Views

OTHER_SOURCES = {"attribution/c50": "en", "accounts/r_mail": "en", "accounts/slack": "en", "accounts/twitter_es": "es"}
ACCOUNTS_A_SOURCE = 40
IMPOSTORS_A_SOURCE = 450
# Each problem is also solved without the impostors of its own source, as users' texts often will be.
FOREIGN_WEIGHT = 0.3
PENALTY_C = 0.03


@dataclass(frozen=True)
class Example:
    problem: Problem
    same: bool
    source: str
    published: bool = False


def read(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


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
        posts = defaultdict(list)
        for row in read(corpora / f"{file}.train.jsonl.gz"):
            if row["text"].strip():
                posts[row["account"]].append(prepare(row["text"], "a post", 0))
        authors = [join_short(texts, rng.choice([100, 200, 400])) for texts in posts.values()]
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


def train(examples):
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

    rows, rng = defaultdict(list), random.Random(0)
    for example in examples:
        whole, lang = parts_of(example.problem)[0], example.problem.lang
        others = ~np.isin(impostors[lang].authors, [number[authors[text]] for text in texts_of(example)])
        foreign = others & ~np.isin(sources[lang], [origin[text][1] for text in texts_of(example)])
        for problem in [whole, replace(whole, known=whole.known[:1])][: len(whole.known)]:
            own = verifier.text_signals(problem)
            rows["no impostors"].append((own, example.same, 1.0))
            for allowed, weight in ((others, 1.0), (foreign, FOREIGN_WEIGHT)):
                if allowed.sum() >= 20:
                    signals = own | verifier.impostor_signals(problem, allowed)
                    rows[case_of(problem)].append((signals, example.same, weight))
        short = shortened(whole, rng)
        signals = verifier.text_signals(short) | verifier.impostor_signals(short, others)
        rows["short texts"].append((signals, example.same, 1.0))
    verifier.manifest.calibrations = {case: calibrate(found) for case, found in rows.items()}
    return verifier


def shortened(problem, rng):
    """One side or both cut to a few sentences, which the corpora do not have."""
    sides = [problem.known[0], problem.unknown]
    for side in rng.choice([[0], [1], [0, 1]]):
        sides[side] = " ".join(sides[side].split()[: rng.randint(MIN_WORDS, SHORT_WORDS)])
    return Problem(sides[:1], sides[1], problem.lang)


def calibrate(rows):
    signals, labels, weights = zip(*rows, strict=True)
    names = list(min(signals, key=len))
    values = np.array([[row[name] for name in names] for row in signals])
    low, high = np.percentile(values, [0.5, 99.5], axis=0)
    values = values.clip(low, high)
    mean, spread = values.mean(axis=0), values.std(axis=0)
    fitted = LogisticRegression(C=PENALTY_C, class_weight="balanced").fit((values - mean) / spread, labels, weights)
    slopes = fitted.coef_[0] / spread
    terms = np.array([slopes, low, high]).T.round(5).tolist()
    bias = round(float(fitted.intercept_[0] - slopes @ mean), 5)
    return SignalWeights(bias, {name: Term(*term) for name, term in zip(names, terms, strict=True)})


def cross_validate(examples, folds=5):
    """No held-out text, and no other text of its author's group, is an impostor or part of a training problem."""
    authors = link_authors(examples)
    number = {text: index for index, text in enumerate(authors)}
    groups = [{number[authors[text]] for text in texts_of(example)} for example in examples]
    known_author = [number[authors[example.problem.known[0]]] for example in examples]
    scores, bare = np.zeros((2, len(examples)))
    for rest, held in GroupKFold(folds, shuffle=True, random_state=0).split(examples, groups=known_author):
        taken = set().union(*(groups[index] for index in held))
        verifier = train([examples[index] for index in rest if not groups[index] & taken])
        for index in held:
            scores[index] = verifier.verify(examples[index].problem).score
            bare[index] = verifier.verify(replace(examples[index].problem, lang="und")).score
    same = np.array([example.same for example in examples])
    source = np.array([example.source + ("" if example.published else " (paired here)") for example in examples])
    pan14 = np.char.startswith(source, "pan14")
    for name in sorted(set(source)):
        print_scores(name, same[source == name], scores[source == name])
    print_scores("pan14, all", same[pan14], scores[pan14])
    print_scores("pan14, without impostors", same[pan14], bare[pan14])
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
    parser.add_argument("--cross-validate", action="store_true")
    arguments = parser.parse_args()
    if arguments.cross_validate:
        cross_validate(load_examples(arguments.corpora))
    else:
        train(load_examples(arguments.corpora)).save(SHIPPED)
