"""Splits a link into host, registered domain and page, and finds links that show another domain than their target."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import parse_qsl, unquote, urlencode

from publicsuffixlist import PublicSuffixList

from streamstylo.text.links import known

MAX_LINK_CHARS = 2000  # browsers and chat clients stop at about this length
CACHED_HOSTS = 4096  # a platform's links go to few hosts
# As in a browser, a backslash ends the host too, and all before an @ is a user name. `urlsplit` differs.
PARTS = re.compile(
    r"(?:[a-z][a-z0-9+]{1,15}://)?(?:([^/?#\\]*)@)?(\[[^\]/]*\]|[^/?#\\:]*)[^/?#\\]*([^?#]*)\??([^#]*)", re.I
)
IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}|\[.*\]")
LOCAL_HOST = re.compile(r"[^.]*|(?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01]))(?:\.\d+)+|.*\.(?:local|lan|internal)")
# Parameters that say who shared a page, not which page it is.
TRACKING = re.compile(r"utm_\w+|ref\w*|aff\w*|invite\w*|promo\w*|code|source|from|share\w*|si|\w+clid|igsh\w*", re.I)
DOWNLOAD = re.compile(r"\.(?:exe|scr|msi|bat|cmd|ps1|vbs|lnk|apk|dmg|pkg|iso|zip|rar|7z)$", re.I)
MARKED_UP = (
    re.compile(r"\[(?P<shown>[^\[\]\n]{4,300}+)\]\(\s?<?(?P<target>https?://[^\s()<>]{1,2000}+)"),
    re.compile(r"""<a\s[^<>]{0,200}?href=["']?(?P<target>http[^\s"'<>]++)[^<>]*+>(?P<shown>[^<>]{4,300}+)</a>""", re.I),
    re.compile(r"\[url=(?P<target>http[^\[\]\s]{1,2000}+)\](?P<shown>[^\[\]]{4,300}+)\[/url\]", re.I),
    re.compile(r"(?P<target>https?://(?P<shown>[\w.-]{4,100}+)@[^\s<>]++)"),
)
# A link whose whole label is a mark or a space. Pictures, which start with "!", have no label either.
CONCEALED = re.compile(
    r"""(?<!!)\[\W{0,2}\]\((https?://[^\s()]{1,2000}+)|href=["']?(http[^\s"'<>]{1,300}+)[^<>]{0,200}+>\W{0,2}</a>"""
)
SHOWN_ADDRESS = re.compile(r"[\W_]*+((https?://|www\.)?[\w-]++(?:\.[\w-]++)++(/\S*+)?)\W*+", re.I)


class Link(NamedTuple):
    host: str
    domain: str  # as registered. A site on a shared host, such as ann.github.io, is a domain of its own
    page: str  # equal for two links to one page, whoever shared them
    kind: str  # "invite", "shortener", "download", "ip_address", "local" or "page"


def parse_link(link: str) -> Link:
    """Parse a link, with or without its scheme.

    >>> parse_link("https://WWW.Shop.example.co.uk/a/?t=7&utm_source=x#top")
    Link(host='shop.example.co.uk', domain='example.co.uk', page='shop.example.co.uk/a?t=7', kind='page')
    """
    _, written_host, path, query = PARTS.match(link[:MAX_LINK_CHARS]).groups()  # type: ignore[union-attr]
    host, domain = _host_and_domain(written_host)
    page = host + path.rstrip("/")
    if query and (
        kept := [pair for pair in parse_qsl(query, keep_blank_values=True) if not TRACKING.fullmatch(pair[0])]
    ):
        page += "?" + urlencode(kept)
    return Link(host, domain, page, _kind(host, domain, path))


def masked_links(text: str) -> Iterator[tuple[Link, Link]]:
    """What is shown and the real target, for each link in Markdown, HTML or BBCode that shows another domain."""
    for pattern in MARKED_UP:
        for match in pattern.finditer(text):
            if address := SHOWN_ADDRESS.fullmatch(match["shown"]):
                shown, target = parse_link(address[1]), parse_link(match["target"])
                # A bare "README.md" or "Node.js" names no site.
                is_address = address[2] or shown.domain in known.WELL_KNOWN or shown.domain.endswith((".com", ".net"))
                if shown.domain != target.domain and (is_address or (address[3] and _has_real_suffix(shown.host))):
                    yield shown, target


def concealed_links(text: str) -> list[Link]:
    return [parse_link(match[1] or match[2]) for match in CONCEALED.finditer(text)]


def host_name(written: str) -> str:
    """A host as a browser shows it: in lower case, without escapes or punycode."""
    host = normalize("NFKC", unquote(written)).lower().replace("。", ".").strip(".")
    if "xn--" in host:
        with suppress(UnicodeError):
            host = host.encode("ascii").decode("idna")
    return host.removeprefix("www.")


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()  # the copy inside the package: nothing is fetched


def _has_real_suffix(host: str) -> bool:
    return _suffixes().publicsuffix(host, accept_unknown=False) is not None


@lru_cache(CACHED_HOSTS)
def _host_and_domain(written: str) -> tuple[str, str]:
    host = host_name(written)
    return host, host if IP_ADDRESS.fullmatch(host) else _suffixes().privatesuffix(host) or host


def _kind(host: str, domain: str, path: str) -> str:
    if LOCAL_HOST.fullmatch(host):
        return "local"
    if (host + path).lower().startswith(known.INVITES):
        return "invite"
    if domain in known.SHORTENERS:
        return "shortener"
    if domain in known.FILE_HOSTS or DOWNLOAD.search(path):
        return "download"
    return "ip_address" if IP_ADDRESS.fullmatch(host) else "page"
