from itertools import combinations
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.spam.ngram_model import MIN_PASSAGE, RECIPE
from streamstylo.detectors.spam.stored import read_model
from streamstylo.features.ngrams import Recipe, hash_texts, locate
from streamstylo.features.passages import MIN_CHARS, may_have_passage, strongest_passages
from streamstylo.text.cleaning import clean
from tests.samples import ADVERT, HONEST

recipes = st.builds(Recipe, st.integers(0, 5), st.integers(1, 5), st.just(0), st.integers(0, 5))


@given(st.lists(st.text(min_size=1, max_size=60), max_size=4), recipes)
def test_a_text_has_each_of_its_buckets_once_whatever_its_neighbours(texts, recipe):
    grams = hash_texts(texts, recipe)
    for row, text in enumerate(texts):
        buckets, ends = locate(text, recipe)
        assert grams.row(row).tolist() == list(dict.fromkeys(buckets.tolist()))
        assert ends.tolist() == sorted(ends) and all(0 <= end <= len(text) for end in ends)


def test_the_quick_test_passes_every_padded_advert_and_few_honest_posts():
    model, rng = read_model(Bundle.open()).wording.letters, Random(0)
    least = MIN_PASSAGE - model.bias

    def passed(texts):
        return may_have_passage(*hash_texts(texts, RECIPE), model.idf, model.weights, least)

    pieces = [ADVERT[start : start + length] for start in range(0, 60, 5) for length in (25, 50, 100)]
    padded = [clean(" ".join([*rng.sample(HONEST, 3), piece, *rng.sample(HONEST, 3)])).folded for piece in pieces]
    found = np.flatnonzero(strongest_passages(padded, RECIPE, model.idf, model.weights)[:, 2] > least)
    assert len(found) > 10 and passed(padded)[found].all()
    scattered = " ".join(f"{word} {honest}" for word, honest in zip(ADVERT.split(), HONEST, strict=False))
    assert passed([clean(f"{scattered} {ADVERT}").folded]).all()
    assert np.mean(passed([clean(text).folded for text in HONEST])) < 0.2


def test_the_strongest_passage_is_the_best_of_all_runs_of_words():
    model, rng = read_model(Bundle.open()).wording.letters, Random(1)
    texts = [clean(" ".join([*rng.sample(HONEST, 2), ADVERT[n : n + 60] * 2, HONEST[n]])).folded for n in range(12)]
    for text, found in zip(texts, strongest_passages(texts, RECIPE, model.idf, model.weights), strict=True):
        buckets, ends = locate(text, RECIPE)
        edges = [0, *(at for at, char in enumerate(text) if char == " "), len(text)]
        margins = {}
        for start, end in combinations(edges, 2):
            run = np.unique(buckets[(ends > (start or -1)) & (ends <= end)])
            if end - start >= MIN_CHARS:
                margins[start, end] = model.idf[run] @ model.weights[run] / np.linalg.norm(model.idf[run])
        assert margins[found[0], found[1]] == pytest.approx(max(margins.values()), rel=0.01)
        assert found[2] == pytest.approx(max(margins.values()), rel=0.02)
