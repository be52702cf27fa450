"""features, attribute and profile."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from streamstylo.stylometry import linear
from streamstylo.stylometry.profiling import (
    ALGORITHMS,
    SPACES,
    language_model,
    nearest_neighbours,
    parse_chain,
    profile,
)
from streamstylo.text.document import Document, GrammarError
from tests.stylometry.writers import write

STYLES = ("formal", "casual")


@pytest.fixture(autouse=True)
def files(save):
    rows = [
        {"Author": style, "Text": write(style, seed, 12), "Age Band": age}
        for style, age in zip(STYLES, ("Old", "young"), strict=True)
        for seed in range(5)
    ]
    rows[1]["Age Band"] = " old"
    save("train.jsonl", rows)
    for style in (*STYLES, "terse"):
        save(f"{style}.txt", write(style, 99))


@pytest.mark.servers
def test_features_has_every_family(run, parser, languagetool_url):
    [found] = run(
        "features -", languagetool_url, stdin=f"We saw a elephant in Paris, damn. {write('casual', 0)}"
    ).records
    assert "grammar.rule.EN_A_VS_AN" in found
    assert {name.partition(".")[0] for name in found} == set(
        "word_length lemma_length richness function_word character_ngram favourite_phrase suffix slang swear_word "  # noqa: SIM905
        "smiley stop_word line sentence paragraph document size characters habit pos morph entity clause phrase tree "
        "dependency grammar".split()
    )
    assert any(name.startswith("morph.") and " " in name for name in found)


def test_features_reuses_a_fitted_space(run):
    fitted = run("features terse.txt --no-parse --corpus train.jsonl --scale -1..1 --select 9 --save-space s.json")
    assert len(fitted.records[0]) == 9
    assert all(-1 <= value <= 1 for value in fitted.records[0].values())
    assert run("features terse.txt --no-parse --space s.json").records == fitted.records
    assert "two different texts" in run("features terse.txt --no-parse --scale 0..1").stderr


def test_features_as_a_table_and_of_several_texts(run):
    assert "Yule's K" in run("features terse.txt --no-parse --format table").stdout
    assert [each["id"] for each in run("features terse.txt formal.txt --no-parse").records] == [
        "terse.txt",
        "formal.txt",
    ]


def test_attribute_chooses_an_author_or_none(run):
    found = run("attribute --train train.jsonl formal.txt casual.txt terse.txt").records
    assert [each["author"] for each in found] == ["formal", "casual", None]
    [forced] = run("attribute --train train.jsonl --min-confidence 0 terse.txt").records
    assert forced["author"] == found[2]["nearest"]


def test_attribute_learns_from_folders_and_files(run, save):
    save("authors/Ann/2020/one.txt", write("formal", 0))
    save("authors/Bob.txt", write("casual", 0))
    save("authors/.DS_Store", b"\0")
    result = run("attribute --train authors formal.txt casual.txt")
    assert (result.exit_code, [each["author"] for each in result.records]) == (0, ["Ann", "Bob"])
    assert "two or more known authors" in run("attribute --train authors/Bob.txt formal.txt").stderr


def test_attribute_names_a_short_text_and_answers_the_rest(run, save):
    save("short.txt", "Too short")
    result = run("attribute --train train.jsonl short.txt casual.txt")
    assert (result.exit_code, len(result.records)) == (1, 1)
    assert "short.txt: the text is too short" in result.stderr


def test_many_training_texts_are_joined_and_a_small_class_still_wins(monkeypatch):
    monkeypatch.setattr(linear, "MAX_TEXTS", 10)
    labels = ["formal"] * 40 + ["casual"]
    model = linear.LinearModel([write(s, n, 5) for n, s in enumerate(labels)], [(s,) for s in labels], 1.0)
    assert model.scores([write("casual", 99), write("formal", 99)])[0].argmax(axis=1).tolist() == [0, 1]


def test_the_group_language_model():
    # P(feature) is (4/8, 4/8); the first group has (3/4, 1/4) and the second the reverse.
    scores = language_model(csr_matrix([[3.0, 1], [1, 3]]), np.eye(2), csr_matrix([[2.0, 1]]))
    assert scores.tolist() == [[2 * 1.5 + 0.5, 2 * 0.5 + 1.5]]


def test_three_neighbours_add_their_similarities():
    train = csr_matrix([[1.0, 0], [1, 1], [1, 1], [1, 9], [0, 1]])
    scores = nearest_neighbours(train, np.eye(2)[[0, 1, 1, 0, 0]], csr_matrix([[1.0, 0]]))
    assert scores[0] == pytest.approx([1, 2 * 0.5**0.5])


def test_the_first_step_that_is_not_tied_answers():
    def annotate(docs, reading):
        rules = [[GrammarError(doc.text[-1], "", 0, 1, "")] for doc in docs]
        return [
            Document(doc.text, "en", annotated_by=[reading], errors=errors)
            for doc, errors in zip(docs, rules, strict=True)
        ]

    train = [Document(text, "en") for text in ("a b c 1", "d e f 2")]
    asked = [Document(text, "en") for text in ("a b c 2", "x y z 2", "x y z 3")]
    assert profile(parse_chain("kern"), train, [("north",), ("south",)], asked, annotate) == [
        [("north", "knn:trigrams")],
        [("south", "lm:grammar")],
        [(None, None)],
    ]


SURFACE = [f"{algorithm}:{name}" for algorithm in ALGORITHMS for name, space in SPACES.items() if not space.needs]


@pytest.mark.parametrize(
    "method", ["linear", "kern", *(each for each in SURFACE if "slang" not in each), "knn:slang,linear"]
)
def test_profile_learns_the_users_labels(run, method):
    found = run(f"profile --train train.jsonl --label age-band --label Author --method {method} formal.txt casual.txt")
    assert [(each["age_band"], each["author"]) for each in found.records] == [("Old", "formal"), ("young", "casual")]


@pytest.mark.servers
@pytest.mark.parametrize("method", ["lm:grammar", "knn:pos,lm:dependencies"])
def test_profile_on_real_annotation(run, parser, languagetool_url, method):
    found = run(f"profile --train train.jsonl --label author --method {method} casual.txt", languagetool_url)
    assert found.records[0]["author"] == "casual"


def test_a_chain_goes_on_without_a_server(run):
    result = run("profile --train train.jsonl --label author --method lm:grammar,knn:words casual.txt")
    assert result.records == [{"id": "casual.txt", "author": "casual", "author_by": "knn:words"}]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--label region", "No training text has a value for 'region'"),
        ("--label author --method svm", "Unknown method 'svm'"),
        ("--label author --method lm:grammar", "needs a LanguageTool server"),
    ],
)
def test_profile_explains_a_wrong_call(run, options, cause):
    result = run(f"profile --train train.jsonl {options} casual.txt")
    assert result.exit_code == 2
    assert cause in result.stderr
