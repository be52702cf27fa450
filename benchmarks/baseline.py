"""What a capable engineer builds in a day with scikit-learn: the scanner to beat.

    python benchmarks/baseline.py CORPORA --verdicts POSTS.jsonl

Character n-gram TF-IDF with one linear SVM for each of spam, generated and translated, averaged
over an account's last ten posts for the latter two; and for mismatch, the cosine distance between
an account's last five posts and its earlier ones. It ignores feedback. Each threshold gives 1%
false positives on a held-back part of the train files. The first run trains and caches the models.
"""

import gzip
import json
import os
import random
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any
from zlib import crc32

import joblib
import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "streamstylo-baseline.joblib")
HASHER = HashingVectorizer(analyzer="char", ngram_range=(2, 5), alternate_sign=False, norm=None, dtype=np.float32)
RECENT = 5
MIN_HISTORY = 20


def count(posts: list[dict[str, Any]]) -> sparse.csr_matrix:
    return HASHER.transform(post["text"][:1000] for post in posts)


def train_rows(corpora: Path, task: str) -> list[dict[str, Any]]:
    paths = sorted((corpora / task).glob("*.train.jsonl.gz"))
    return [json.loads(line) for path in paths for line in gzip.open(path, "rt", encoding="utf-8")]


def style_distances(features: sparse.csr_matrix, authors: list[str]) -> np.ndarray:
    """For each post, the distance of its account's last five posts from up to 50 before them."""
    places = defaultdict(list)
    for n, author in enumerate(authors):
        places[author].append(n)
    distances = np.full(len(authors), np.nan)
    for rows in places.values():
        if len(rows) >= MIN_HISTORY + RECENT:
            own = features[rows]
            gram = (own @ own.T).toarray()
            for end in range(MIN_HISTORY + RECENT, len(rows) + 1):
                new, old = slice(end - RECENT, end), slice(max(0, end - RECENT - 50), end - RECENT)
                scale = np.sqrt(gram[new, new].sum() * gram[old, old].sum()) + 1e-9
                distances[rows[end - 1]] = 1 - gram[new, old].sum() / scale
    return distances


def train(corpora: Path) -> dict[str, Any]:
    rng = random.Random(0)
    data = {task: train_rows(corpora, task) for task in ("spam", "generated", "translated")}
    data = {task: [r for r in rows if r.get("origin") != "human-translation"] for task, rows in data.items()}
    data = {task: rng.sample(rows, min(len(rows), 50_000)) for task, rows in data.items()}
    counts = {task: count(rows) for task, rows in data.items()}
    weigher = TfidfTransformer(sublinear_tf=True).fit(sparse.vstack(list(counts.values())))
    model: dict[str, Any] = {"weigher": weigher}
    for task, rows in data.items():
        x, y = weigher.transform(counts[task]), np.array([row["label"] for row in rows])
        back = np.array([crc32(row.get("group", row["id"]).encode()) % 10 == 0 for row in rows])
        svm = LinearSVC(C=0.5, class_weight="balanced").fit(x[~back], y[~back])
        model[task] = svm, np.quantile(svm.decision_function(x[back & (y == 0)]), 0.99)
    posts = [row for row in train_rows(corpora, "accounts") if crc32(row["account"].encode()) % 10 == 0]
    distances = style_distances(normalize(weigher.transform(count(posts))), [post["account"] for post in posts])
    model["mismatch"] = np.nanquantile(distances, 0.99)
    return model


def main() -> None:
    if not CACHE.exists():
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        joblib.dump(train(Path(sys.argv[1])), CACHE)
    model = joblib.load(CACHE)
    with Path(sys.argv[-1]).open(encoding="utf-8") as lines:
        posts = [event for event in map(json.loads, lines) if "text" in event]
    features = model["weigher"].transform(count(posts))
    margins = {t: model[t][0].decision_function(features) - model[t][1] for t in ("spam", "generated", "translated")}
    margins["mismatch"] = style_distances(features, [post["account"] for post in posts]) - model["mismatch"]
    seen = defaultdict(list)
    for n, post in enumerate(posts):
        detectors = {}
        for name, values in margins.items():
            margin = values[n]
            if name in ("generated", "translated"):
                earlier = seen[post["account"], name]
                earlier.append(margin)
                margin = sum(earlier[-10:]) / len(earlier[-10:])
            if np.isnan(margin):
                detectors[name] = {"score": None, "verdict": "abstain"}
            else:
                detectors[name] = {"score": float(expit(margin)), "verdict": "flag" if margin > 0 else "pass"}
        alerts = [name for name, result in detectors.items() if result["verdict"] == "flag"]
        print(json.dumps({"id": post["id"], "detectors": detectors, "alerts": alerts}))


if __name__ == "__main__":
    main()
