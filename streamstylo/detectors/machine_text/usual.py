"""How translated this platform's own writers read, which River estimates from its established accounts.

Platforms differ more than a fixed threshold allows for. The estimate can only lower the threshold, and only so far,
so neither a wave nor a platform full of translators can hide behind it.
"""

from msgspec import Struct

from streamstylo.detectors.base import Shared
from streamstylo.detectors.quantiles import estimate_quantile

VOTE_EVERY = 20  # posts of an account. The first vote comes with as many, so a wave of new accounts has none
VOTERS = 30  # accounts behind each estimate, with one vote each
QUANTILE = 0.8  # near the honest accounts that score highest, yet below the few that do use a translator
HEADROOM = 1.2  # above that level, as a mean logit: three times the spread of honest accounts


class Vote(Struct, array_like=True, frozen=True):
    lang: str
    account: int
    mean: float


class Usual(Struct, array_like=True, frozen=True):
    """For one language."""

    level: float | None = None  # from the last full round of votes
    means: dict[int, float] = {}  # of the accounts that have voted since


NOBODY = Usual()


def threshold(shared: Shared, lang: str, lowest: float, shipped: float) -> float:
    level = shared.get(lang, NOBODY).level
    return shipped if level is None else min(shipped, max(lowest, level + HEADROOM))


def add(shared: Shared, vote: Vote) -> None:
    usual = shared.get(vote.lang, NOBODY)
    means = usual.means | {vote.account: vote.mean}
    is_full = len(means) == VOTERS
    shared[vote.lang] = Usual(estimate_quantile(means.values(), QUANTILE)) if is_full else Usual(usual.level, means)


def forget(shared: Shared, account: int) -> None:
    for lang, usual in list(shared.items()):
        if account in usual.means:
            shared[lang] = Usual(usual.level, {other: mean for other, mean in usual.means.items() if other != account})
