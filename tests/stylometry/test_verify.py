import csv
import json
import shutil
import textwrap
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.errors import UserError
from streamstylo.stylometry import kern
from streamstylo.stylometry.texts import Problem, prepare
from streamstylo.stylometry.verification import MAX_PARTS, PART_TOKENS, SHIPPED, Verifier, parts_of
from streamstylo.text.document import TOKEN, Document, GrammarError
from tests.stylometry.writers import write

KNOWN = [write("formal", seed) for seed in range(3)]
SAME, OTHER = write("formal", 9), write("casual", 9)
ASK = "verify --known k0.txt k1.txt k2.txt --unknown u.txt"
verifier = Verifier.load()


@pytest.fixture(autouse=True)
def files(save):
    for number, text in enumerate(KNOWN):
        save(f"k{number}.txt", text)
    save("u.txt", SAME)


@pytest.mark.parametrize("lang", ["en", "nl", "el", "es", "de"])
@pytest.mark.parametrize("count", [1, 3])
def test_the_author_is_told_from_another(lang, count):
    same, other = (verifier.verify(Problem.of(KNOWN[:count], text, lang)) for text in (SAME, OTHER))
    assert same.same
    assert other.score < same.score
    assert not other.same or lang not in ("en", "de")  # English texts are foreign to the other impostors


@pytest.mark.parametrize(
    "known", [[write("formal", 0, 3000)], [write("formal", seed, 4) for seed in range(400)]], ids=["book", "posts"]
)
def test_books_and_heaps_of_posts_are_compared_in_calibrated_sizes(known):
    problem = Problem.of(known, write("casual", 0, 3000))
    parts = parts_of(problem)
    assert len(parts) == len(parts[0].known) == MAX_PARTS
    assert all(500 < len(TOKEN.findall(text)) <= PART_TOKENS for text in [*parts[0].known, parts[-1].unknown])
    assert not verifier.verify(problem).same


def test_shortness_is_not_taken_for_agreement():
    formal, casual = (" ".join(text.split()[:24]) for text in (SAME, OTHER))
    assert verifier.verify(Problem.of([formal], casual)).score < 0.6


@pytest.mark.parametrize("words", [65, 120, 250])
def test_a_short_text_by_the_known_author_is_not_taken_for_another_s(words):
    for style, is_same in (("formal", True), ("casual", False)):
        assert verifier.verify(Problem.of(KNOWN, " ".join(write(style, 9).split()[:words]))).same == is_same


@pytest.mark.parametrize("method", ["impostors", "kern"])
def test_too_little_text_is_unclear_in_the_answer_and_on_the_page(run, save, tmp_path, method):
    save("u.txt", " ".join(SAME.split()[:40]))
    [record] = run(f"{ASK} --method {method} --report r.html").records
    assert record["answer"].startswith("Unclear")
    assert f"<h1>{record['answer']}</h1>" in (tmp_path / "r.html").read_text()


def test_one_problem_scores_as_it_does_in_any_file(run, save, tmp_path):
    [alone] = run(ASK).records
    problems = [
        {"id": 7, "known": KNOWN, "unknown": OTHER},
        {"id": "b", "lang": "EN-gb", "known": KNOWN, "unknown": SAME},
    ]
    save("p.jsonl", problems)
    first, second = run("verify --problems p.jsonl").records
    assert (first["id"], first["same"]) == (7, False)
    assert second == {"id": "b", "score": alone["score"], "same": True, "answer": "Very likely the same author"}
    with (tmp_path / "p.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["ID", "Known", "Unknown"], ["b", json.dumps(KNOWN), SAME]])
    assert run("verify --problems p.csv").records == [second]


def test_the_way_a_text_was_saved_changes_nothing(run, save):
    expected = run(ASK).records
    for saved in ("\ufeff" + "\r\n".join(textwrap.wrap(SAME)) + "\r\n\r\n", f"> An earlier letter.\n<p>{SAME}</p>"):
        save("u.txt", saved)
        assert run(ASK).records == expected
    for number, text in enumerate([*KNOWN, KNOWN[0]]):
        save(f"folder/{number}.txt", text)
    assert run("verify --known folder --unknown u.txt").records == expected


@pytest.mark.parametrize("mark", ["~~~", "--", "don`t", "``"])
def test_a_scene_break_or_backtick_loses_no_text(mark):
    assert prepare(f"{SAME}\n{mark}\n{OTHER} {mark}", "it").count(OTHER) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "u.txt is empty"),
        ("Three short words", "u.txt is too short: it needs 20 or more words, and has 3"),
        (f"> {SAME}\nYes.", "outside quotations"),
        (SAME.encode("utf-16"), "u.txt is not UTF-8"),
        (b"%PDF-1.7", "u.txt is a PDF"),
        ("a" * 5_000_001, "the limit is 5,000,000"),
        ("Los niños jugaron en el jardín de la casa hasta que llegó la noche. " * 5, "across languages"),
    ],
    ids=lambda value: str(len(value)),
)
def test_an_unusable_document_is_named_with_the_cause(run, save, content, cause):
    save("u.txt", content)
    result = run(ASK)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("verify --known k0.txt", "--unknown FILE"),
        ("verify --known gone.txt --unknown u.txt", "Cannot read gone.txt"),
        ("verify --known k0.txt u.txt --unknown u.txt", "both the unknown text and"),
        (f"{ASK} --report k1.txt", "would overwrite"),
        ("verify --known posts.csv --unknown u.txt", "posts.csv is not one text file"),
        (f"{ASK} --lang xq", "Unknown language"),
    ],
)
def test_a_wrong_call_is_explained(run, line, cause):
    result = run(line)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_bad_problems_are_named_and_the_rest_answered(run, save):
    good = {"known": KNOWN, "unknown": SAME}
    save("p.jsonl", [good | {"known": []}, good | {"unknown": 5}, {"known": KNOWN}, good | {"known": SAME.split(". ")}])
    result = run("verify --problems p.jsonl")
    assert (result.exit_code, [(each["id"], each["same"]) for each in result.records]) == (1, [(4, True)])
    for cause in ("there is no known text", "unknown must be a string", "no unknown found", "3 records rejected"):
        assert cause in result.stderr


def test_a_missing_or_newer_model_is_named(tmp_path):
    with pytest.raises(UserError, match=r"Cannot read the verification model .* No such file"):
        Verifier.load(tmp_path)
    shutil.copy(SHIPPED / "verification.json", tmp_path)
    with pytest.raises(UserError, match="model for 'en' is missing"):
        Verifier.load(tmp_path).verify(Problem.of(KNOWN, SAME))
    (tmp_path / "verification.json").write_text('{"format": 3}')
    with pytest.raises(UserError, match="format 3"):
        Verifier.load(tmp_path)


wordy = st.lists(st.text("abZé語ι", min_size=1, max_size=4), min_size=20, max_size=60).map(" ".join)


@given(st.lists(wordy, min_size=1, max_size=3), wordy, st.sampled_from(["en", "el", "ja"]))
def test_any_words_get_a_probability(known, unknown, lang):
    assert 0 < verifier.verify(Problem.of(known, unknown, lang)).score <= 1


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1, (False, True, False, False)),
        (3, (True, True, True, True)),
        (5.9, (True, True, True, False)),
        (6, (True, False, False, False)),
    ],
)
def test_the_posters_meta_features(value, expected):
    assert kern.meta_features([2, 4, 6], value) == expected  # mean 4, standard deviation 1.63


def test_the_smoothed_kolmogorov_smirnov_test():
    # Smoothed to (9.5, 0.5) and (0.5, 9.5): D = 0.9 and n = 5, so p is 2 exp(-2 * 0.81 * 5) to five digits.
    assert kern.same_errors_p(Counter(a=9), Counter(b=9)) == pytest.approx(0.00060708, rel=1e-4)
    assert kern.same_errors_p(Counter(a=4, b=2), Counter(a=4, b=2)) == kern.same_errors_p(Counter(), Counter()) == 1


def test_kerns_ratio_counts_features_and_errors():
    def docs(text, rule):
        return Document(text, "en", errors=[GrammarError(rule, "", 0, 1, "")] * 9)

    known = [docs(text, "A") for text in KNOWN]
    votes = [vote for meta in kern.compare_features(known, docs(SAME, "A")).values() for vote in meta]
    assert kern.verify(known, docs(SAME, "A"))[:2] == (round((sum(votes) + 6) / (len(votes) + 6), 4), True)
    assert kern.verify(known, docs(SAME, "B")).score == round(sum(votes) / (len(votes) + 6), 4)
    assert not kern.verify(known, docs(OTHER, "B")).same


def test_kern_without_a_server_says_so_once(run):
    result = run(f"{ASK} --method kern")
    assert result.records[0]["same"]
    assert result.stderr.count("Grammar is not checked") == 1


@pytest.mark.servers
def test_the_report_in_a_browser(page, run, save, tmp_path, languagetool_url):
    hostile = "&lt;script&gt;document.title='hit'&lt;/script&gt;"
    save("<i>u.txt", f"We saw a elephant. {hostile} {OTHER}")
    [answer] = run("verify --known k0.txt k1.txt --unknown <i>u.txt --report r.html", languagetool_url).records
    page.set_viewport_size({"width": 375, "height": 700})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    assert "different author" in page.inner_text("h1")
    assert page.inner_text("#score") == f"{answer['score']:.0%}"
    assert page.locator("svg polyline").count() == 2
    assert "slang" in page.inner_text("#differ")
    assert page.locator("mark").first.inner_text() == "a"
    assert "'a' vs. 'an'" in page.locator("mark").first.get_attribute("title")
    assert page.title() == "Who wrote <i>u.txt?"
    assert "<script>" in page.locator(".text").first.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert len(requests) == 1


def test_the_report_without_a_server_shows_what_agrees(run, tmp_path):
    assert run(f"{ASK} --report r.html").exit_code == 0
    page = (tmp_path / "r.html").read_text()
    assert "Grammar was not checked" in page
    assert "per 100 words" in page.partition('id="agree"')[2]
