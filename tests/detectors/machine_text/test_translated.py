"""The threshold follows the platform's established accounts, within bounds."""

import pytest
from scipy.special import logit

from streamstylo.detectors.machine_text import usual
from streamstylo.detectors.machine_text.calibration import POOLING
from streamstylo.events import Erase
from tests.samples import OWNER, TRANSLATED, posts_by

MAX_LOWERING = POOLING["translated"]["max_lowering"]


@pytest.fixture
def engine(make_engine):
    return make_engine(detectors={name: {"mode": "off"} for name in ("spam", "generated", "mismatch")})


def margin(engine, account):
    return logit(engine.process(posts_by(account, TRANSLATED[:2])).verdicts[-1].detectors["translated"].score)


@pytest.mark.parametrize(
    ("texts", "accounts", "lowering"),
    [
        (OWNER[: usual.VOTE_EVERY], usual.VOTERS, MAX_LOWERING),
        (OWNER[: usual.VOTE_EVERY - 1], usual.VOTERS, 0),
        (OWNER[: usual.VOTE_EVERY] * usual.VOTERS, 1, 0),
        ((TRANSLATED * 2)[: usual.VOTE_EVERY], usual.VOTERS, 0),
    ],
    ids=["native writers", "new accounts", "one busy account", "translators"],
)
def test_only_many_established_native_writers_move_the_threshold_and_only_down(engine, texts, accounts, lowering):
    before = margin(engine, "first")
    engine.process([post for n in range(accounts) for post in posts_by(f"a{n}", texts)])
    assert margin(engine, "second") - before == pytest.approx(lowering, abs=0.01)


def test_an_erased_account_leaves_no_vote(engine):
    engine.process(posts_by("a", OWNER[: usual.VOTE_EVERY]))
    assert engine.shared.tables["translated"]["en"].means
    engine.process([Erase("a")])
    assert not engine.shared.tables["translated"]["en"].means
