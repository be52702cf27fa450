"""Measures verify, attribute and profile on the test files, beside their baselines.

python benchmarks/stylometry.py CORPORA verification|attribution|profiling|confidence

The grammar-error methods use the server in STREAMSTYLO_LANGUAGETOOL. `confidence` refits the weights that
`attribute` uses to answer "none of them", on train files.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib import Memory
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import LinearSVC
from stylometry_train import print_scores, read, texts_by_author

from streamstylo.stylometry.attribution import MIN_CONFIDENCE, Attributor
from streamstylo.stylometry.kern import RATIO
from streamstylo.stylometry.profiling import parse_chain, profile
from streamstylo.stylometry.texts import join_short, prepare
from streamstylo.text.annotation import Annotator
from streamstylo.text.document import Document

BLOG_SAMPLE = 0.15


def command(*arguments):
    """The answers of the real command."""
    done = subprocess.run(
        [sys.executable, "-m", "streamstylo", *map(str, arguments)], stdout=subprocess.PIPE, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def verification(corpora, _):
    for method, threshold, parts in (("impostors", 0.5, ["test"]), ("kern", RATIO, ["train", "test"])):
        for part in parts:
            path = corpora / "verification" / f"pan13.{part}.jsonl.gz"
            answers = command("verify", "--problems", path, "--method", method)
            by_language = defaultdict(list)
            for row, answer in zip(read(path), answers, strict=True):
                by_language[row["lang"]].append((row["same"], answer["score"]))
            for lang, pairs in by_language.items():
                print_scores(f"{method} pan13 {part} {lang}", *np.array(pairs).T, threshold)


def attribution(corpora, _):
    paths = [corpora / "attribution" / f"c50.{part}.jsonl.gz" for part in ("train", "test")]
    train, test = map(read, paths)
    texts, questioned = ([row["text"] for row in rows] for rows in (train, test))
    authors, truth = (np.array([row["account"] for row in rows]) for rows in (train, test))
    for size in (150, 500, 2000):
        print(f"Burrows's Delta, {size} words: {np.mean(delta(texts, authors, questioned, size) == truth):.3f}")
    grams = TfidfVectorizer(analyzer="char", ngram_range=(3, 5), min_df=5, sublinear_tf=True, lowercase=False)
    svm = LinearSVC().fit(grams.fit_transform(texts), authors)
    print(f"SVM on character 3-5-grams: {np.mean(svm.predict(grams.transform(questioned)) == truth):.3f}")

    answers = command("attribute", "--train", *paths)
    for key in ("nearest", "author"):
        print(f"attribute, {key}: {np.mean([answer[key] for answer in answers] == truth):.3f}")
    print(f"  none of them: {np.mean([answer['author'] is None for answer in answers]):.3f}")

    strangers = random.Random(0).sample(sorted(set(authors)), 10)
    with TemporaryDirectory() as scratch:
        known = write(Path(scratch, "known.jsonl"), (row for row in train if row["account"] not in strangers))
        asked = write(Path(scratch, "asked.jsonl"), (row for row in test if row["account"] in strangers))
        answers = command("attribute", "--train", known, asked)
    for threshold in (MIN_CONFIDENCE, 0.5):
        refused = np.mean([answer["confidence"] < threshold for answer in answers])
        print(f"texts of ten authors left out of training, refused at {threshold}: {refused:.3f}")


def delta(texts, authors, questioned, size):
    """Manhattan distance between z-scores of the commonest words, to each author's mean."""
    words = CountVectorizer(max_features=size, token_pattern=r"\b\w+\b").fit(texts)
    train, test = (normalize(words.transform(each), "l1").toarray() for each in (texts, questioned))
    scaler, names = StandardScaler().fit(train), np.unique(authors)
    centres = [scaler.transform(train[authors == name]).mean(axis=0) for name in names]
    return names[cdist(scaler.transform(test), centres, "cityblock").argmin(axis=1)]


def confidence(corpora, _):
    rng = random.Random(0)
    news, chat = (
        texts_by_author(read(corpora / f"{name}.train.jsonl.gz")) for name in ("attribution/c50", "accounts/gitter")
    )
    chat = [texts for texts in (join_short(posts, 150) for posts in chat) if len(texts) >= 8]
    evidence, right = [], []
    trials = [
        (news, 40, 30, 1),
        (news, 10, 10, 3),
        (news, 3, 3, 10),
        (news, 2, 1, 15),
        (chat, 40, 5, 1),
        (chat, 4, 4, 10),
    ]
    for writers, candidates, texts_each, repeats in trials:
        for _ in range(repeats):
            chosen = rng.sample(writers, candidates + min(candidates, 10))  # the last ones are strangers
            known = [(text, str(n)) for n, texts in enumerate(chosen[:candidates]) for text in texts[:texts_each]]
            attributor = Attributor(*zip(*known, strict=True))
            for number, texts in enumerate(chosen):
                for text in texts[texts_each:][-20:][::3]:
                    nearest, values = attributor.evidence(text, "en")
                    evidence.append(values)
                    right.append(nearest == str(number))
    fitted = LogisticRegression(C=10).fit(evidence, right)
    print("weights", fitted.coef_[0].round(2), "bias", fitted.intercept_[0].round(2))


def profiling(corpora, cache):
    annotator = Annotator(os.environ["STREAMSTYLO_LANGUAGETOOL"], patient=True)

    @Memory(cache, verbose=0).cache
    def checked(text, lang):
        [doc] = annotator.annotate([text], lang, parse=False)
        if doc.errors is None:
            sys.exit("LanguageTool did not answer.")
        return doc

    def annotate(docs, _):
        return [checked(doc.text, doc.lang) for doc in docs]

    every = ("knn:trigrams", "lm:grammar", "kern", "linear")
    for name, share, methods in (
        ("blogs", 1, ("knn:trigrams", "linear")),
        ("blogs", BLOG_SAMPLE, every),
        ("pan15_en", 1, every),
        ("pan15_es", 1, every),
    ):
        parts = [read(corpora / "profiling" / f"{name}.{part}.jsonl.gz") for part in ("train", "test")]
        parts = [random.Random(0).sample(rows, round(share * len(rows))) for rows in parts]
        train, test = ([Document(prepare(row["text"], "a text", 0), row["lang"]) for row in rows] for rows in parts)
        labels, truth = ([(row["age"], row["gender"]) for row in rows] for rows in parts)
        print(f"{name}: {len(train)} train, {len(test)} test; F1 by group, and accuracy")
        for method in methods:
            choices = profile(parse_chain(method), train, labels, test, annotate)
            cells = []
            for column, true in enumerate(np.array(truth).T):
                said, groups = [row[column].label or "tied" for row in choices], sorted(set(true))
                scores = f1_score(true, said, labels=groups, average=None)
                cells += [f"{group} {score:.3f}" for group, score in zip(groups, scores, strict=True)]
                cells.append(f"accuracy {np.mean(said == true):.3f} (tied {said.count('tied')})")
            print(f"  {method:13}", "  ".join(cells), flush=True)
    annotator.close()


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (verification, attribution, profiling, confidence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep grammar checks between runs")
    arguments = parser.parse_args()
    tasks[arguments.task](arguments.corpora, arguments.cache)
