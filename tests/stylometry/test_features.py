import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.errors import UserError
from streamstylo.features.catalog import explain, extract, value_of
from streamstylo.features.layout import sizes
from streamstylo.features.space import FeatureSpace
from streamstylo.features.typography import habits
from streamstylo.features.vocabulary import choose_vocabulary
from streamstylo.text.document import Document, GrammarError, Token, pieces
from tests.stylometry.writers import write


def measure(text, lang="en", **annotation):
    return extract(Document(text, lang, **annotation))


def family(features, prefix):
    return {name.removeprefix(prefix): value for name, value in features.items() if name.startswith(prefix)}


def test_richness_matches_values_worked_out_separately():
    # 12 words of 7 kinds: "the" four times, "cat" and "saw" twice, four others once.
    found = family(measure("The cat saw the dog and the cat saw the red hen"), "richness.")
    assert found == pytest.approx(
        {
            "type_token_ratio": 7 / 12,
            "hapax_legomena": 4 / 12,
            "hapax_dislegomena": 2 / 12,
            "yule_k": 1111.11,  # 10^4 (16 + 2*4 + 4 - 12) / 144
            "simpson_d": 0.121212,  # (4*3 + 2*2*1) / (12*11)
            "sichel_s": 2 / 7,
            "honore_h": 579.81,  # 100 * 2.484907 / (3/7)
            "brunet_w": 5.9186,  # 12 ^ 0.715556
        },
        rel=1e-4,
    )


def test_word_length_curve():
    found = family(measure("I don't like elephants, 42 of them"), "word_length.")
    expected = {
        "1": 1 / 6,
        "2": 1 / 6,
        "4": 3 / 6,
        "9": 1 / 6,
        "short": 2 / 6,
        "middle": 3 / 6,
        "long": 1 / 6,
        "mean": 4,
    }
    assert {name: value for name, value in found.items() if value} == pytest.approx(expected)


def test_layout():
    text = "One two. Three, four five!\nSix\n\nSeven 8."
    found = measure(text)
    assert found["line.characters.max"] == 26
    assert found["line.blank"] == 1 / 4
    assert found["sentence.words.mean"] == 7 / 4
    assert found["sentence.punctuation.max"] == 2
    assert found["paragraph.words.spread"] == pytest.approx(12.5**0.5)
    assert found["characters.capitals"] == 4 / 27
    assert found["characters.alphanumeric"] == 28 / 40
    assert found["characters.white_space"] == 8 / 40
    assert found["characters.punctuation"] == 4 / 40
    assert sizes(Document(text, "en"))["size.paragraphs"] == 2


def test_suffixes_slang_swearing_and_smileys():
    found = measure("lol the damn cats jumped quickly :-)")
    assert family(found, "suffix.").keys() == {"s", "ed", "ly"}
    assert found["slang.lol"] == found["swear_word.damn"] == found["smiley.:-)"] == pytest.approx(100 / 6)
    assert family(measure("rápidamente", "es"), "suffix.").keys() == {"amente"}


def test_habits():
    found = habits("i dont know... I don't , really!! sooo  good")
    assert found["habit.small_i"] == found["habit.dropped_apostrophe"] == 0.5
    for name in ("dots", "repeated_marks", "space_before_mark", "stretched", "double_space"):
        assert found[f"habit.{name}"] == 12.5
    assert "habit.small_i" not in habits("No first person here")


def test_syntax_and_morphology_of_a_known_tree():
    rows = [
        ("The", "DET", "", "det", 1),
        ("dogs", "NOUN", "Gender=Masc|Number=Plur", "nsubj", 2),
        ("bark", "VERB", "Tense=Pres", "ROOT", 2),
        ("when", "SCONJ", "", "mark", 5),
        ("we", "PRON", "", "nsubj", 5),
        ("sing", "VERB", "Tense=Pres", "advcl", 2),
    ]
    tokens = [Token(text, 0, text.lower().rstrip("s"), *tags) for text, *tags in rows]
    found = measure("The dogs bark when we sing", parse=[tokens])
    assert (found["tree.depth.mean"], found["tree.width.max"], found["tree.branching"]) == (3, 3, 5 / 3)
    assert family(found, "clause.") == {"main": 0.5, "adverbial": 0.5, "main adverbial": 1}
    assert family(found, "phrase.") == {"NP": 0.5, "VP": 0.5, "NP VP": 1}
    assert (found["pos.DET NOUN"], found["morph.NOUN:Plur"], found["dependency.nsubj"]) == (1 / 5, 1 / 6, 2 / 6)
    assert found["lemma_length.3"] == 2 / 6
    assert all(explain(name) != name for name in found)


def test_errors_by_rule_and_category():
    errors = [GrammarError(rule, "GRAMMAR", 0, 1, "") for rule in ("A_VS_AN", "A_VS_AN", "HE_VERB")]
    assert family(measure("one two three four", errors=errors), "grammar.") == {
        "errors": 75,
        "rule.A_VS_AN": 50,
        "rule.HE_VERB": 25,
        "category.GRAMMAR": 75,
    }


def test_what_cannot_be_measured_is_missing_and_what_did_not_occur_is_zero():
    short = measure("Hello there")
    for name in ("richness.yule_k", "sentence.words.spread", "pos.NOUN", "grammar.rule.A_VS_AN"):
        assert value_of(short, name) is None
    assert value_of(short, "slang.lol") == value_of(measure("Hello", errors=[]), "grammar.rule.A_VS_AN") == 0
    assert "richness.honore_h" not in measure("a b c d e f g h i j k")
    assert measure("") == {}


def test_rates_do_not_grow_with_length():
    text = write("casual", 0)
    once, twice = habits(text), habits(f"{text} {text}")
    assert twice == pytest.approx(once)


@given(
    st.text(st.characters() | st.sampled_from(" \n.,!:)'aI\ud800")), st.sampled_from(["en", "el", "zh", "und", "../x"])
)
def test_any_text_gives_finite_explained_features(text, lang):
    for name, value in measure(text, lang).items():
        assert math.isfinite(value)
        assert explain(name) != name


@given(st.text(" \n.ab", max_size=200), st.integers(4, 30))
def test_pieces_cover_the_text(text, size):
    cut = list(pieces(text, size))
    assert "".join(piece for _, piece in cut) == text
    assert all(0 < len(piece) <= size and text.startswith(piece, offset) for offset, piece in cut)


def test_dates_and_collocations():
    doc = Document(f"On 3 de mayo de 2020, 2021-04-05 and at 10:30 in New York, New York. {write('formal', 0)}", "es")
    assert [doc.text[span.start : span.end] for span in doc.dates] == ["3 de mayo de 2020", "2021-04-05", "10:30"]
    assert doc.collocations["new", "york"] == 2


def test_vocabulary_prefers_what_is_widespread_to_what_is_frequent():
    docs = [Document(text, "en") for text in ("cats cats cats cats of the", "dogs of the", "hens of the")]
    chosen = choose_vocabulary(docs, 2)
    assert chosen["function_word"] == ["of", "the"]
    assert chosen["favourite_phrase"][0] == "of the"


@pytest.fixture(scope="module")
def corpus():
    labels = ["formal", "casual"] * 4
    return [Document(write(style, seed, 10), "en") for seed, style in enumerate(labels)], labels


@pytest.mark.parametrize("target", [(0, 1), (-1, 1)])
def test_scaling_is_fitted_once_and_reused(corpus, target, tmp_path):
    space = FeatureSpace.fit(corpus[0], target=target)
    commas = [space.transform(doc)["habit.comma"] for doc in corpus[0]]
    assert (min(commas), max(commas)) == target
    space.save(tmp_path / "space.json")
    new = Document("Yes, no, yes, no,", "en")
    found = FeatureSpace.load(tmp_path / "space.json").transform(new)
    assert found == space.transform(new)
    assert found["habit.comma"] == 1
    assert "richness.yule_k" not in found


def test_bins_hold_equal_numbers_of_training_texts(corpus):
    space = FeatureSpace.fit(corpus[0], bins=4)
    assert sorted(space.transform(doc)["richness.yule_k"] for doc in corpus[0]) == [0, 0, 1, 1, 2, 2, 3, 3]


def test_selection_keeps_features_that_separate_the_labels(corpus):
    space = FeatureSpace.fit(*corpus, select=5)
    vectors = [space.transform(doc) for doc in corpus[0]]
    assert len(space.columns) == 5
    for name in space.columns:
        formal, casual = ([vector[name] for vector in vectors[start::2]] for start in (0, 1))
        assert max(formal) < min(casual) or max(casual) < min(formal)


def test_a_newer_space_is_refused_by_name(save):
    with pytest.raises(UserError, match="format 2"):
        FeatureSpace.load(save("space.json", '{"format": 2}'))
