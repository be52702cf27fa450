"""What a post's links say about it."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from streamstylo.detectors.base import PostContext
from streamstylo.detectors.spam import usual
from streamstylo.detectors.spam.behaviour import is_distinctive
from streamstylo.detectors.spam.signals import Signals
from streamstylo.events import HOUR
from streamstylo.text.cleaning import clean
from streamstylo.text.links import known
from streamstylo.text.links.lookalikes import imitated, is_well_known
from streamstylo.text.links.parsing import CACHED_HOSTS, Link, concealed_links, masked_links, parse_link

MAX_LINKS = 20  # of different hosts in one post; bounds the work
LATE_EDIT_SECONDS = HOUR  # people add a forgotten link within minutes; spammers wait until nobody is looking
KEPT_WORDS = 1 / 3  # an edit that keeps fewer of a post's words has replaced it
PITCH_WORDS = 40  # a longer post has a point of its own, and its link is more often a source
IMITATED = tuple(sorted(known.IMITATED))
PASSWORD = re.compile(r"\b(?:pass(?:word)?|pwd?|senha|contrasena|passwort|пароль)\b|密码|パスワード")  # in folded text
WORD = re.compile(r"\w+")


def links_of(written: Sequence[str], is_allowed: Callable[[str], object]) -> list[Link]:
    """One link for each host and kind, without allowed and local ones."""
    links = {(link.host, link.kind): link for link in map(parse_link, reversed(written))}
    kept = [link for link in reversed(links.values()) if link.kind != "local" and not is_allowed(link.host)]
    # Well-known ones last, so that a list of them cannot push the telling link out.
    return sorted(kept, key=is_well_known)[:MAX_LINKS]


def add_link_signals(
    signals: Signals,
    reading: PostContext,
    links: list[Link],
    planted: list[Link],
    now: float,
    is_cleared: Callable[[Link], bool],
) -> list[Link]:
    """Returns the unfamiliar links. `planted` are those of them that were added to a quoted post."""
    post, unfamiliar = reading.post, []
    for link in links:
        if is_cleared(link) or (link.kind == "page" and is_well_known(link)):
            continue
        # Anyone can be behind an invite or a shortener, however often members use its host.
        strangeness = 1 - usual.familiarity(reading.shared, link, now)
        if not strangeness:
            continue
        unfamiliar.append(link)
        signals.add("link.unfamiliar", strangeness, link.domain)
        signals.add("link.pitch", strangeness * (0 < reading.text.words <= PITCH_WORDS), link.domain)
        if link.kind != "page":
            signals.add(f"link.{link.kind}", strangeness, link.host)
        if link.kind == "download" and PASSWORD.search(reading.text.folded):
            signals.add("link.password", strangeness)
        if found := _imitated(link._replace(page=""), usual.domains(reading.shared)):
            signals.add("link.lookalike" if found[1] else "link.brand", strangeness, link.host, found[0])
        if link in planted:
            signals.add("link.quoted", strangeness, link.domain)
        elif "[link]" not in reading.text.authored and "[image]" not in reading.text.authored:
            is_picture = post.attachments and not is_distinctive(reading.text.folded)
            signals.add("link.button" if is_picture else "link.anchored", strangeness, link.domain)
    if not unfamiliar:
        return unfamiliar
    hosts = {link.host for link in unfamiliar}
    for shown, target in _masked(reading):
        signals.add("link.masked", target.host in hosts, shown.host, target.host)
    for target in concealed_links(post.text):
        signals.add("link.concealed", target.host in hosts, target.domain)
    if reading.replaces:
        _add_edit_signals(signals, reading, unfamiliar)
    return unfamiliar


@lru_cache(CACHED_HOSTS)
def _imitated(link: Link, usual_domains: tuple[str, ...]) -> tuple[str, bool] | None:
    is_service = link.kind in ("invite", "shortener") or is_well_known(link)
    return None if is_service else imitated(link, IMITATED + usual_domains)


def _masked(reading: PostContext) -> list[tuple[Link, Link]]:
    pairs = list(masked_links(reading.post.text))
    # Some platforms give targets apart from the text. One address shown and one other hidden are then taken as a pair.
    if len(reading.post.links) == 1 and len(reading.text.links) == 2:
        shown, target = map(parse_link, reading.text.links)
        if shown.domain in known.IMITATED and shown.domain != target.domain and imitated(target, [shown.domain]):
            pairs.append((shown, target))
    # Twitter and some mailers wrap every link in a shortener of their own.
    return [(shown, target) for shown, target in pairs if target.domain != "t.co"]


def _add_edit_signals(signals: Signals, reading: PostContext, unfamiliar: list[Link]) -> None:
    post, before = reading.post, clean(reading.replaces)
    # The earlier revision's hidden links are not known, so only those of the text can be called new.
    old = {parse_link(link).domain for link in (*before.links, *post.links)}
    if added := [link for link in unfamiliar if link.domain not in old]:
        signals.add("edit.link", 1, added[0].domain)
        if post.edited_at and post.ts and (delay := post.edited_at - post.ts) > LATE_EDIT_SECONDS:
            signals.add("edit.late", 1, round(delay / HOUR))
        words = set(WORD.findall(before.folded))
        kept = words.intersection(WORD.findall(reading.text.folded))
        signals.add("edit.switched", len(kept) < KEPT_WORDS * len(words))
