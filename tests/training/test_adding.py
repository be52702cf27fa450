"""Training adds to the model in use, and a worse bundle is not written."""

import numpy as np
import pytest
from scipy.special import logit

from streamstylo import Monitor
from streamstylo.detectors.bundle import Bundle
from streamstylo.training.corpora import Corpora
from streamstylo.training.trials import Trial
from tests.commands import call
from tests.samples import ADVERT, GENERATED, HONEST, NUISANCE, ORDINARY, TIMELINES, TRANSLATED
from tests.training.corpora import both, shuffles, write, writer


def finding(bundle, detector, texts):
    with Monitor(model=bundle and str(bundle), depth="fast") as monitor:
        return [monitor.score("someone", text) for text in texts][-1].detectors[detector]


def verdict(bundle, detector, texts):
    return finding(bundle, detector, texts).verdict


def label(number, text, value, detector="spam", **fields):
    names = {"account": f"u{number}", "post_id": f"p{number}"}
    return {"type": "feedback", "detector": detector, "label": value, **names, "text": text, **fields}


def exported(rows, detector="spam"):
    return [label(n, row["text"], bool(row["label"]), detector) for n, row in enumerate(rows)]


@pytest.mark.parametrize("layout", ["corpus", "export", "export in a folder"])
def test_a_platforms_spam_is_learned_and_the_shipped_spam_is_still_caught(tmp_path, layout):
    rows = both(shuffles(NUISANCE, 100), shuffles(HONEST, 100))
    file = tmp_path / "data/spam/own.train.jsonl"
    write(file, rows if layout == "corpus" else exported(rows))
    done = call("train", file if layout == "export" else tmp_path / "data", "--out", tmp_path / "bundle")
    assert done.exit_code == 0 and "held back: AUC" in done.stderr

    assert verdict(None, "spam", NUISANCE[:1]) == "pass"
    assert [verdict(tmp_path / "bundle", "spam", [text]) for text in (NUISANCE[0], ADVERT, HONEST[0])] == [
        "flag",
        "flag",
        "pass",
    ]


def test_one_kind_of_machine_text_is_added_and_the_other_stays(tmp_path):
    write(tmp_path / "data/generated/own.train.jsonl", both(shuffles(NUISANCE, 100), shuffles(HONEST, 100)))
    assert call("train", tmp_path / "data", "--out", tmp_path / "bundle").exit_code == 0

    (old, old_part), (new, new_part) = Bundle.open().read("prose"), Bundle.open(tmp_path / "bundle").read("prose")
    assert np.array_equal(old["translated"], new["translated"]) and old_part.settings == new_part.settings
    fresh = shuffles(NUISANCE, 10, seed=1)
    after, before = (logit(finding(bundle, "generated", fresh).score) for bundle in (tmp_path / "bundle", None))
    assert after > before + 1
    assert verdict(tmp_path / "bundle", "generated", GENERATED) == "flag"
    assert verdict(tmp_path / "bundle", "translated", TRANSLATED) == "flag"


def test_timelines_tune_the_mismatch_model_and_a_takeover_is_still_caught(tmp_path):
    write(
        tmp_path / "data/accounts/own.train.jsonl",
        [{"account": n, "text": text} for n in range(40) for text in writer(n, 36)],
    )
    assert call("train", tmp_path / "data", "--out", tmp_path / "bundle").exit_code == 0

    old, new = (Bundle.open(folder).read("mismatch")[0] for folder in (None, tmp_path / "bundle"))
    assert 0.8 < np.corrcoef(old["projection"].ravel(), new["projection"].ravel())[0, 1] < 0.9999
    assert verdict(tmp_path / "bundle", "mismatch", TIMELINES["mismatch"]) == "flag"


def test_the_encoder_is_not_replaced_by_accident(tmp_path):
    for task in ("spam", "generated", "translated", "accounts"):
        write(tmp_path / f"data/{task}/own.train.jsonl", [{"text": HONEST[0], "label": 0, "account": "a"}])
    done = call("train", tmp_path / "data", "--out", tmp_path / "bundle", "--part", "encoder")
    assert done.exit_code == 2 and "cannot be added to" in done.stderr


@pytest.mark.parametrize(
    ("task", "positives"), [("spam", [ADVERT] * 2), ("generated", GENERATED), ("translated", TRANSLATED)]
)
def test_a_worse_bundle_is_refused_unless_forced(tmp_path, task, positives):
    file, rows = tmp_path / f"data/{task}/own.train.jsonl", both(shuffles(positives, 150), shuffles(HONEST, 150))
    write(file, rows)
    held_back = [example.held_back for example in Corpora([tmp_path / "data"])[task]]
    write(file, [row if kept else row | {"label": 1 - row["label"]} for row, kept in zip(rows, held_back, strict=True)])

    done = call("train", tmp_path / "data", "--out", tmp_path / "bundle")
    assert done.exit_code == 2 and f"worse than the one in use ({task}" in done.stderr
    assert not (tmp_path / "bundle").exists()
    assert call("train", tmp_path / "data", "--out", tmp_path / "bundle", "--force").exit_code == 0
    version = Bundle.open(tmp_path / "bundle").version
    assert call("train", tmp_path / "data", "--out", tmp_path / "bundle").exit_code == 2
    assert Bundle.open(tmp_path / "bundle").version == version != Bundle.open().version


@pytest.mark.parametrize(
    ("caught", "false", "worse"), [(30, 0, False), (29, 0, False), (26, 0, True), (30, 3, True), (45, 3, False)]
)
def test_worse_means_by_more_than_chance(caught, false, worse):
    def margins(caught, false):
        return np.r_[np.where(np.arange(50) < caught, 2, -1), np.where(np.arange(50) < false, 1, -2)]

    assert Trial("spam", np.arange(100) < 50, margins(30, 0), margins(caught, false)).is_worse is worse


def test_from_scratch_keeps_nothing_of_the_part(tmp_path):
    write(tmp_path / "own.jsonl", exported(both(shuffles(NUISANCE, 100), shuffles(HONEST, 100))))
    assert call("train", tmp_path / "own.jsonl", "--out", tmp_path / "bundle", "--from-scratch").exit_code == 0
    assert Bundle.open(tmp_path / "bundle").manifest.parts["spam"].sources == ["own"]
    assert verdict(tmp_path / "bundle", "spam", [ADVERT]) == "pass"


def test_the_last_label_wins_and_unused_ones_are_named(tmp_path, caplog):
    rows = [label(1, "one", True), label(1, "one", False), label(2, "two", True), label(2, None, None)]
    rows += [
        label(3, "three", True, "mismatch"),
        label(4, None, True),
        label(5, "see", True, links=["https://a.example/b"]),
    ]
    write(tmp_path / "labels.jsonl", rows)
    examples = Corpora([tmp_path / "labels.jsonl"])["spam"]
    assert [(e.text.authored, e.text.links, e.label) for e in examples] == [("one", [], 0), ("see", ["a.example/b"], 1)]
    assert "1 label for `mismatch`" in caplog.text and "1 label without a text" in caplog.text


def test_quoted_spam_does_not_condemn_the_words_around_it(tmp_path):
    quotes = shuffles([ADVERT, *NUISANCE[:2]], 100)
    rows = [label(n + 100, ORDINARY[0], True, quoted=quote) for n, quote in enumerate(quotes)]
    write(tmp_path / "labels.jsonl", rows + exported(both([], shuffles(HONEST, 100))))
    assert call("train", tmp_path / "labels.jsonl", "--out", tmp_path / "bundle").exit_code == 0
    assert [verdict(tmp_path / "bundle", "spam", [text]) for text in (ORDINARY[0], quotes[0])] == ["pass", "flag"]


def test_a_detector_with_too_few_labels_is_left_as_it_was(tmp_path):
    rows = exported(both(shuffles(NUISANCE, 100), shuffles(HONEST, 100)))
    write(tmp_path / "labels.jsonl", [*rows, label(0, GENERATED[0], True, "generated")])
    done = call("train", tmp_path / "labels.jsonl", "--out", tmp_path / "bundle")
    assert done.exit_code == 0 and "Left as it was. Training generated needs more posts" in done.stderr
    assert Bundle.open(tmp_path / "bundle").manifest.parts["prose"] == Bundle.open().manifest.parts["prose"]
