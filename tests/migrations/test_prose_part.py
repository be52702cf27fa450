"""The models of machine text in bundles that users trained with 0.1.0."""

import json
import shutil

import pytest

from streamstylo.detectors.bundle import ENCODER, Bundle
from tests.commands import call
from tests.samples import GENERATED, HONEST, NUISANCE, TRANSLATED, posts_by
from tests.training.corpora import both, shuffles, write

# What 0.1.0 gives for the first post of each account, with its English encoder.
RELEASED_SCORES = {"generated": (GENERATED[0], 0.8224), "translated": (TRANSLATED[0], 0.8217)}


@pytest.fixture(scope="module")
def trained(release, tmp_path_factory):
    folder = shutil.copytree(release / "streamstylo/models", tmp_path_factory.mktemp("bundle") / "old")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["parts"]["prose"]["digest"] = "their own"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def scores(make_engine, bundle):
    engine = make_engine(model=bundle and str(bundle), depth="auto")
    return {
        kind: engine.process(posts_by(kind, [text])).verdicts[0].detectors[kind].score
        for kind, (text, _) in RELEASED_SCORES.items()
    }


def test_a_trained_part_scores_as_it_did(make_engine, trained):
    expected = {kind: score for kind, (_, score) in RELEASED_SCORES.items()}
    assert scores(make_engine, trained) == pytest.approx(expected, abs=0.005)


def test_a_part_that_was_only_copied_gives_way_to_the_shipped_one(make_engine, release):
    assert scores(make_engine, release / "streamstylo/models") == scores(make_engine, None)


def test_a_trained_part_can_be_added_to(make_engine, trained, tmp_path):
    write(tmp_path / "data/generated/own.train.jsonl", both(shuffles(NUISANCE, 100), shuffles(HONEST, 100)))
    (tmp_path / "old.toml").write_text(f"model = '{trained}'")
    assert call("train", tmp_path / "data", "--out", tmp_path / "new", "--config", tmp_path / "old.toml").exit_code == 0
    assert {"encoder", ENCODER} <= Bundle.open(tmp_path / "new").manifest.parts.keys()
    assert scores(make_engine, tmp_path / "new")["translated"] == scores(make_engine, trained)["translated"]
