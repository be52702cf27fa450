import json

import pytest
from click.testing import CliRunner

from streamstylo.cli import main
from streamstylo.detectors.bundle import Bundle
from tests.commands import call
from tests.samples import ADVERT, GENERATED, HONEST, NUISANCE, ORDINARY, TRANSLATED, finding, posts_by
from tests.training.corpora import both, shuffles, write, writer


def test_a_spam_model_is_trained_on_train_files_and_the_rest_is_kept(tmp_path, make_engine):
    write(tmp_path / "corpora/spam/own.train.jsonl", both(shuffles(NUISANCE, 100), shuffles(HONEST, 100)))
    write(tmp_path / "corpora/spam/other.train.jsonl", both([ADVERT], []))
    (tmp_path / "corpora/spam/own.test.jsonl").write_text("never read")
    assert call("train", tmp_path / "corpora", "--out", tmp_path / "bundle", "--leave-out", "other").exit_code == 0

    trained, shipped = Bundle.open(tmp_path / "bundle").manifest.parts, Bundle.open().manifest.parts
    assert trained["spam"].sources == sorted([*shipped["spam"].sources, "own"])
    assert trained["mismatch"] == shipped["mismatch"]
    engine = make_engine(model=str(tmp_path / "bundle"))
    assert [finding(engine, "spam", text, text).verdict for text in (NUISANCE[0], HONEST[0])] == ["flag", "pass"]


def test_only_the_tasks_of_the_chosen_part_are_read(tmp_path):
    write(tmp_path / "corpora/accounts/own.train.jsonl", [{"account": "a", "text": HONEST[0]}])
    write(tmp_path / "corpora/spam/own.train.jsonl", ["no record"])
    done = call("train", tmp_path / "corpora", "--out", tmp_path / "bundle", "--part", "mismatch")
    assert done.exit_code == 2 and "Training mismatch needs 40 or more accounts" in done.stderr


def test_prose_and_mismatch_models_are_trained_from_scratch(tmp_path, make_engine):
    write(tmp_path / "corpora/generated/own.train.jsonl", both(shuffles(GENERATED, 100), shuffles(HONEST, 100)))
    write(tmp_path / "corpora/translated/own.train.jsonl", both(shuffles(TRANSLATED, 100), shuffles(HONEST, 100, 1)))
    accounts = [{"account": n, "text": text, "lang": "en"} for n in range(40) for text in writer(n, 36)]
    write(tmp_path / "corpora/accounts/own.train.jsonl", accounts)
    assert call("train", tmp_path / "corpora", "--out", tmp_path / "bundle", "--from-scratch", "--force").exit_code == 0

    engine = make_engine(model=str(tmp_path / "bundle"))
    for detector, texts in (("generated", GENERATED), ("translated", TRANSLATED)):
        assert engine.process(posts_by(detector, texts)).verdicts[-1].detectors[detector].verdict == "flag"
    verdicts = engine.process(posts_by("a", writer(100, 30) + writer(101, 8))).verdicts
    assert verdicts[-1].detectors["mismatch"].score > verdicts[29].detectors["mismatch"].score


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "lacks training files"),
        ([{"text": "a", "label": 1}, {"text": "b"}], "line 2: `label` is missing"),
        ([{"text": "a", "label": 7}], "line 1"),
        (both(NUISANCE, []), "both labels"),
    ],
)
def test_bad_training_data_is_named_and_nothing_is_written(tmp_path, rows, message):
    write(tmp_path / "corpora/spam/own.train.jsonl", rows)
    done = call("train", tmp_path / "corpora", "--out", tmp_path / "bundle")
    assert done.exit_code == 2 and message in done.stderr
    assert not (tmp_path / "bundle").exists()


def test_a_bundle_of_another_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": 9}')
    done = CliRunner().invoke(main, ["scan", "-"], input="", env={"STREAMSTYLO_MODEL": str(tmp_path)})
    assert done.exit_code == 2 and "format 9" in done.stderr


def test_evaluate_gives_the_measures_and_the_alerts_a_day(tmp_path):
    rows = [(ADVERT, "Spam"), (ORDINARY[0], "ham"), (NUISANCE[0], "yes"), (ORDINARY[1], "0"), (ORDINARY[2], "perhaps")]
    rows += [(f"{ADVERT} now", "")]
    lines = [f"u{n};{text};{label};2026-01-0{1 + n * 4 // 5} 10:00" for n, (text, label) in enumerate(rows)]
    (tmp_path / "labelled.csv").write_text("\n".join(["Author;Message;Label;Date", *lines]), encoding="utf-8")
    done = call("evaluate", tmp_path / "labelled.csv", "--depth", "fast")
    assert done.exit_code == 1 and "line 6: label must be true or false" in done.stderr

    result = json.loads(done.stdout)
    assert {"group": "all", "posts": 4, "positive": 2, "caught": 0.5, "false": 0}.items() <= result["groups"][0].items()
    [default] = [row for row in result["thresholds"] if row["threshold"] == 0.5]
    assert (default["alerts"], default["alerts a day"], default["caught"]) == (2, 0.5, 0.5)
