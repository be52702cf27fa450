"""What is usual on this platform, by the votes of established accounts. Each has a bounded say."""

from itertools import chain

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from streamstylo.detectors.base import Shared
from streamstylo.detectors.quantiles import estimate_quantile
from streamstylo.events import HOUR
from streamstylo.text.links.known import FILE_HOSTS
from streamstylo.text.links.lookalikes import is_well_known
from streamstylo.text.links.parsing import Link

VOTERS = 3  # make a domain usual; one or two could be stolen
MIN_VOTE_SECONDS = HOUR  # a vote counts only at this age, so that a wave cannot make its own link usual
SHARDS, SHARD_PLACES = 1021, 16  # each shard keeps its latest: 16,000 domains in all
MAX_DOMAINS = 32  # the latest usual ones are searched for look-alikes
BLOCK, MAX_VOTES = 100, 5  # votes on wording between two estimates, and those of one account among them
WORDING_QUANTILE = 0.9  # the part of the honest posts that comes near the threshold
DOMAINS, WORDING = "usual.domains", "usual.wording"  # keys of the shared state

Voters = dict[int, float]  # when each account first shared a place


class Places(Struct, array_like=True, tag=True, frozen=True):
    voters: dict[int, Voters] = {}


class Domains(Struct, array_like=True, tag=True, frozen=True):
    names: tuple[str, ...] = ()


class UsualWording(Struct, array_like=True, tag=True, frozen=True):
    level: float = 0.0  # from the last full block
    voters: tuple[int, ...] = ()
    logits: tuple[float, ...] = ()


NO_PLACES, NO_DOMAINS, NO_WORDING = Places(), Domains(), UsualWording()


def place_of(link: Link) -> str:
    """What can be usual or labelled: a site, or one page of a service that anyone can use."""
    is_service = link.kind in ("invite", "shortener") or link.domain in FILE_HOSTS or is_well_known(link)
    return link.page if is_service else link.domain


def place_digest(link: Link) -> int:
    return xxh3_64_intdigest(place_of(link).encode()) >> 1


def familiarity(shared: Shared, link: Link, now: float) -> float:
    """From 0 to 1."""
    digest = place_digest(link)
    voters = shared.get(_shard_key(digest), NO_PLACES).voters.get(digest, {})
    return sum(now - time >= MIN_VOTE_SECONDS for time in voters.values()) / VOTERS


def domains(shared: Shared) -> tuple[str, ...]:
    return shared.get(DOMAINS, NO_DOMAINS).names


def wording_level(shared: Shared) -> float:
    return shared.get(WORDING, NO_WORDING).level


def vote_for_place(shared: Shared, place: int, account: int, now: float) -> None:
    shard = shared.get(_shard_key(place), NO_PLACES).voters.copy()
    voters = shard.pop(place, {})
    shard[place] = voters if len(voters) == VOTERS else {account: now} | voters
    if len(shard) > SHARD_PLACES:
        del shard[min(shard, key=lambda other: len(shard[other]) == VOTERS)]  # the oldest, and a usual one last
    shared[_shard_key(place)] = Places(shard)


def newly_usual(shared: Shared, links: list[Link], now: float) -> list[str]:
    """A domain is kept by name only once it is usual, when it no longer points to one member."""
    sites = [link for link in links if place_of(link) == link.domain and link.domain not in domains(shared)]
    return [link.domain for link in sites if familiarity(shared, link, now) == 1]


def add_domain(shared: Shared, domain: str) -> None:
    if domain not in domains(shared):
        shared[DOMAINS] = Domains((domain, *domains(shared))[:MAX_DOMAINS])


def vote_on_wording(shared: Shared, logit: float, account: int) -> None:
    wording: UsualWording = shared.get(WORDING, NO_WORDING)
    earlier = wording.voters.count(account)
    # The same vote may come twice.
    if earlier >= MAX_VOTES or (earlier and (account, logit) in zip(wording.voters, wording.logits, strict=True)):
        return
    voters, logits = (*wording.voters, account), (*wording.logits, logit)
    if len(logits) == BLOCK:
        shared[WORDING] = UsualWording(estimate_quantile(logits, WORDING_QUANTILE))
    else:
        shared[WORDING] = UsualWording(wording.level, voters, logits)


def forget(shared: Shared, account: int) -> None:
    for key in map(_shard_key, range(SHARDS)):
        shard = shared.get(key, NO_PLACES).voters
        if account in chain.from_iterable(shard.values()):
            left = {place: {a: time for a, time in voters.items() if a != account} for place, voters in shard.items()}
            shared[key] = Places({place: voters for place, voters in left.items() if voters})
    if wording := shared.get(WORDING):
        others = [vote for vote in zip(wording.voters, wording.logits, strict=True) if vote[0] != account]
        shared[WORDING] = UsualWording(wording.level, *zip(*others, strict=True))


def _shard_key(digest: int) -> int:
    return -1 - digest % SHARDS  # the campaigns have the keys from 0 up
