"""A spam model that 0.1.0's own `train` fitted on invented posts, with the scores that its `scan` then gave."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from streamstylo.events import Post
from tests.commands import call
from tests.samples import HONEST, NUISANCE, ONLY_SPAM, ORDINARY, causes, finding
from tests.training.corpora import both, shuffles, write


@pytest.fixture(scope="module")
def bundle(release, tmp_path_factory):
    folder = shutil.copytree(release / "streamstylo/models", tmp_path_factory.mktemp("own") / "bundle")
    with tarfile.open(Path(__file__).parent / "fixtures/spam-0.1.0.tar.gz") as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("depth", ["fast", "auto"])
def test_it_gives_the_verdicts_that_it_gave(bundle, make_engine, depth):
    engine = make_engine(model=str(bundle), depth=depth, detectors=ONLY_SPAM)
    scores = json.loads((bundle / "scores.json").read_text())
    findings = {text: finding(engine, "spam", text, text) for text in scores}
    assert {text: found.verdict == "flag" for text, found in findings.items()} == {
        text: score >= 0.5 for text, score in scores.items()
    }
    assert all(findings[text].score == pytest.approx(scores[text], abs=0.02) for text in scores if "http" not in text)


def test_it_gains_the_signals_of_links(bundle, make_engine):
    post = Post("a", f"{HONEST[0]} https://dlscord.example/gift")
    assert "link.lookalike" in causes(make_engine(model=str(bundle)), post)


def test_train_adds_to_it_and_leaves_its_folder_alone(bundle, tmp_path, make_engine):
    before = {file: file.read_bytes() for file in (bundle / "manifest.json", bundle / "spam.npz")}
    write(tmp_path / "data/spam/own.train.jsonl", both(shuffles(ORDINARY, 60), shuffles(HONEST, 60)))
    (tmp_path / "old.toml").write_text(f"model = '{bundle}'")
    assert call("train", tmp_path / "data", "--out", tmp_path / "new", "--config", tmp_path / "old.toml").exit_code == 0
    assert all(file.read_bytes() == content for file, content in before.items())
    engine = make_engine(model=str(tmp_path / "new"))
    verdicts = [finding(engine, "spam", text, text).verdict for text in (NUISANCE[0], ORDINARY[0], HONEST[0])]
    assert verdicts == ["flag", "flag", "pass"]
