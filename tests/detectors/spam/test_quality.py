"""A floor under the shipped model. The model card has its figures on real posts."""

import json
import tomllib
from pathlib import Path
from random import Random

import pytest

from streamstylo.events import DAY, Post
from tests.samples import HONEST, ONLY_SPAM, START, member

UNSEEN = tomllib.loads(Path(__file__).with_name("unseen.toml").read_text(encoding="utf-8"))
EXAMPLES = Path(__file__).parents[3] / "examples/spam"


@pytest.fixture
def flagged(make_engine):
    """The texts that are flagged when each is one account's next post."""
    engine = make_engine(depth="auto", detectors=ONLY_SPAM)
    engine.process(member("member"))

    def run(texts, account="stranger"):
        verdicts = [engine.check(Post(account, text, ts=START + DAY)).verdicts[0] for text in texts]
        return [text for text, v in zip(texts, verdicts, strict=True) if v.detectors["spam"].verdict == "flag"]

    return run


def test_training_has_not_seen_these_posts():
    lines = [line for file in EXAMPLES.glob("*.jsonl") for line in file.read_text(encoding="utf-8").splitlines()]
    assert lines and {json.loads(line)["text"] for line in lines}.isdisjoint(UNSEEN["spam"] + UNSEEN["honest"])


@pytest.mark.parametrize("account", ["stranger", "member"])
def test_most_scams_are_caught_and_their_honest_look_alikes_pass(flagged, account):
    assert len(flagged(UNSEEN["spam"], account)) >= 0.8 * len(UNSEEN["spam"])
    assert len(flagged(UNSEEN["honest"], account)) <= 1


def test_the_encoder_skips_most_posts_and_the_verdicts_are_as_if_it_had_read_them(make_engine, monkeypatch):
    texts = UNSEEN["spam"] + UNSEEN["honest"]
    engine = make_engine(depth="auto", detectors=ONLY_SPAM)

    def judged():
        verdicts = [engine.check(Post("stranger", text)).verdicts[0] for text in texts]
        return [v.detectors["spam"].verdict for v in verdicts], sum(bool(v.read) for v in verdicts)

    verdicts, read = judged()
    monkeypatch.setattr("streamstylo.detectors.spam.scoring._is_near", lambda *_: True)
    assert judged() == (verdicts, len(texts))
    assert 0 < read < len(texts) / 2


@pytest.mark.parametrize("order", [1, -1], ids=["before", "after"])
def test_padding_hides_few_scams(flagged, order):
    caught, rng = flagged(UNSEEN["spam"]), Random(0)
    padded = [" ".join([*rng.sample(HONEST, 4), text][::order]) for text in caught]
    assert len(flagged(padded)) >= 0.8 * len(caught)
