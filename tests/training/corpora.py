"""Invented training data."""

import json
from random import Random

from tests.samples import HONEST


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def shuffles(texts, count, seed=0):
    rng, words = Random(seed), " ".join(texts).split()
    return [" ".join(rng.sample(words, 25)) for _ in range(count)]


def both(positives, negatives):
    return [
        {"text": text, "label": label, "lang": "en"}
        for label, texts in enumerate([negatives, positives])
        for text in texts
    ]


def writer(number, posts):
    rng = Random(number)
    words, ending = rng.sample(" ".join(HONEST).split(), 60), rng.choice(["", ".", "!!", " :)", "..."])
    return [" ".join(rng.sample(words, 10)) + ending for _ in range(posts)]
