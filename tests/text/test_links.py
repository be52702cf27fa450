import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.text.links import known
from streamstylo.text.links.lookalikes import imitated, is_well_known
from streamstylo.text.links.parsing import concealed_links, masked_links, parse_link


@pytest.mark.parametrize(
    ("link", "domain", "kind"),
    [
        ("https://WWW.News.Example.co.uk/a", "example.co.uk", "page"),
        ("ann.github.io/blog", "ann.github.io", "page"),
        ("http://good.example@Evil.example:80/a", "evil.example", "page"),
        ("https://evil.example\\@good.example", "evil.example", "page"),
        ("https://%65vil.example", "evil.example", "page"),
        ("https://xn--dscord-pvf.example", "dіscord.example", "page"),
        ("discord.gg/abc", "discord.gg", "invite"),
        ("https://discord.com/invite/abc", "discord.com", "invite"),
        ("https://discord.com/channels/1/2", "discord.com", "page"),
        ("bit.ly/abc", "bit.ly", "shortener"),
        ("https://files.example/Setup.RAR?x=1", "files.example", "download"),
        ("http://192.0.2.7/a", "192.0.2.7", "ip_address"),
        ("http://192.168.1.1/admin", "192.168.1.1", "local"),
        ("http://localhost:8080", "localhost", "local"),
    ],
)
def test_a_link_has_a_registered_domain_and_a_kind(link, domain, kind):
    assert (parse_link(link).domain, parse_link(link).kind) == (domain, kind)


def test_a_page_is_told_by_its_query_but_not_by_who_shared_it():
    pages = [parse_link(f"https://forum.example/view.php?{query}").page for query in ("t=1", "t=1&ref=ann#p2", "t=2")]
    assert pages[0] == pages[1] != pages[2]


@pytest.mark.parametrize(
    ("host", "found"),
    [
        ("dlscord.example", ("discord.com", True)),
        ("dіscord.example", ("discord.com", True)),
        ("steamcornmunity.example", ("steamcommunity.com", True)),
        ("stearncomunity-gift.example", ("steamcommunity.com", True)),
        ("paypa1.example", ("paypal.com", True)),
        ("paypal.com.login.example", ("paypal.com", True)),
        ("discord-tools.example", ("discord.com", False)),
        ("pineapple.example", None),
        ("my-finance.example", None),
        ("lodger.example", None),
        ("garden.example", None),
    ],
)
def test_look_alikes_are_told_from_borrowed_names_and_ordinary_words(host, found):
    assert imitated(parse_link(host), sorted(known.IMITATED)) == found


def test_only_some_names_are_well_known_in_every_country():
    hosts = "maps.google.de", "amazon.co.jp", "steamcommunity.ru", "google.example", "paypal.tk"
    assert [is_well_known(parse_link(host)) for host in hosts] == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("[shop.example.com/gift](https://evil.example/a)", True),
        ("[**https://shop.example**](<https://evil.example>)", True),
        ('<a href="https://evil.example">www.shop.example</a>', True),
        ("[url=https://evil.example]https://shop.example[/url]", True),
        ("https://paypal.com@evil.example/login", True),
        ("[https://shop.example/a](https://www.shop.example/b)", False),
        ("[README.md](https://code.example/README.md)", False),
        ("[the docs](https://docs.example)", False),
    ],
)
def test_a_masked_link_shows_one_domain_and_leads_to_another(text, masked):
    assert [target.domain for _, target in masked_links(text)] == ["evil.example"] * masked


def test_a_link_behind_a_mark_is_concealed_and_a_picture_is_not():
    text = "nice[.](https://a.example) ![](https://b.example/p.png) [docs](https://c.example)"
    assert [link.domain for link in concealed_links(text)] == ["a.example"]


@given(st.text() | st.text("ab.:/@[]%\\?xn-"))
def test_any_text_parses(text):
    link = parse_link(text)
    assert link.host.endswith(link.domain.rpartition(".")[2])
    imitated(link, ["discord.com"])


@pytest.mark.parametrize("piece", ["[", "[a.", "<a ", "<a href=http", "https://a", "[url=http", "href=http"])
def test_hostile_markup_takes_little_time(piece):
    began = time.process_time()
    text = piece * (200_000 // len(piece))
    assert not list(masked_links(text)) + concealed_links(text)
    assert time.process_time() - began < 1
