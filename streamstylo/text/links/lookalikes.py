"""Finds the domain that a host imitates."""

import re
from collections.abc import Iterable
from functools import lru_cache

from anyascii import anyascii
from rapidfuzz.distance import OSA

from streamstylo.text.folding import AS_LATIN
from streamstylo.text.links import known
from streamstylo.text.links.parsing import CACHED_HOSTS, Link

SAME_SHAPES = str.maketrans("01i35", "olles")
MIN_NAME = 4  # shorter names are parts of too many words
# Shorter names are one letter from ordinary words: apple and ample, ledger and lodger.
ONE_EDIT_FROM, TWO_EDITS_FROM = 7, 11
SEPARATORS = re.compile(r"[.-]")


def is_well_known(link: Link) -> bool:
    name, _, suffix = link.domain.partition(".")
    is_national = name in known.IN_MANY_COUNTRIES and suffix.rpartition(".")[2] in known.COUNTRIES
    return link.domain in known.WELL_KNOWN or is_national


def imitated(link: Link, domains: Iterable[str]) -> tuple[str, bool] | None:
    """The one of `domains` whose name the link uses, and whether it is disguised or only borrowed.

    dlscord.gift and discord.com.login.example are disguised. discord-tools.example borrows, as fan sites do too.
    """
    own_name, _, suffix = link.domain.partition(".")
    words = [own_name, *SEPARATORS.split(link.host.removesuffix(suffix))]
    shapes = [(word, _skeleton(word)) for word in dict.fromkeys(words) if len(word) >= MIN_NAME]
    borrowed = None
    for domain in domains:
        name = domain.partition(".")[0]
        if len(name) < MIN_NAME or domain == link.domain:
            continue
        if f".{domain}." in f".{link.host}":
            return domain, True
        skeleton = _skeleton(name)
        edits = (len(name) >= ONE_EDIT_FROM) + (len(name) >= TWO_EDITS_FROM)
        for word, shape in shapes:
            if word == name or (edits and name in word):
                borrowed = borrowed or (domain, False)
            elif (edits and skeleton in shape) or _is_near(shape, skeleton, edits):
                return domain, True
    return borrowed


def _is_near(shape: str, skeleton: str, edits: int) -> bool:
    """Another first letter makes another word: finance is no disguise of Binance."""
    return shape[:1] == skeleton[:1] and OSA.distance(shape, skeleton, score_cutoff=edits) <= edits


@lru_cache(CACHED_HOSTS)
def _skeleton(name: str) -> str:
    """Equal for names that look alike, after Unicode's UTS #39."""
    plain = anyascii(name.translate(AS_LATIN)).lower().replace("-", "")
    return plain.replace("rn", "m").replace("vv", "w").translate(SAME_SHAPES)
