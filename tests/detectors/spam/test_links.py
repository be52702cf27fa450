import pytest

from streamstylo.errors import UserError
from streamstylo.events import DAY, Erase, Feedback, Post
from tests.samples import ADVERT, HONEST, START, causes, finding, member

REMARK = "have a look at this one"


def score(engine, text, **fields):
    return engine.check(Post("stranger", text, **fields)).verdicts[0].detectors["spam"].score


def test_a_links_letters_are_no_wording(engine):
    links = "free-prize-win.example/claim-now", "allotment.example/beds", "allotment.net/beds"
    assert len({score(engine, f"{REMARK} https://{link}") for link in links}) == 1
    assert score(engine, "https://tenor.com/view/free-money-win-prize-gif-1") < 0.05


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{REMARK} https://dlscord.example/gift", "link.lookalike"),
        (f"{REMARK} [steamcommunity.com/gift](https://zorb.example/a)", "link.masked"),
        (f"{HONEST[0]}[.](https://zorb.example/a)", "link.concealed"),
    ],
)
def test_a_deceptive_link_flags_ordinary_words(engine, text, cause):
    assert cause in causes(engine, Post("a", text))


@pytest.mark.parametrize("link", ["discord.gg/abc", "bit.ly/abc", "zorb.example/setup.zip", "discord-fans.example"])
def test_an_invite_a_shortener_or_a_download_counts_but_flags_no_ordinary_post(engine, link):
    assert score(engine, f"{HONEST[0]} https://wikipedia.org/a") < score(engine, f"{HONEST[0]} https://{link}") < 0.5


def test_members_make_a_domain_usual_after_a_while_and_its_look_alike_suspect(engine):
    def scores(ts):
        return [score(engine, f"{REMARK} https://{name}.example", ts=ts) for name in ("allotments", "alotments")]

    before, shared_at = scores(START), START + DAY
    for name in "abcd":
        engine.process([*member(name), Post(name, f"the rota is on https://allotments.example/{name}", ts=shared_at)])
    assert scores(shared_at + 60)[0] == before[0]
    engine.process([Post(name, "and the map https://allotments.example/map", ts=shared_at + DAY) for name in "abc"])
    usual, imitation = scores(shared_at + DAY)
    assert usual < before[0] / 2 and imitation >= 0.5
    engine.process([Erase(name) for name in "abcd"])
    assert scores(shared_at + DAY)[0] == before[0]


def test_newcomers_cannot_make_a_domain_usual(engine):
    before = score(engine, f"{REMARK} https://zorb.example", ts=START)
    engine.process([Post(f"n{n}", f"{text} https://zorb.example/{n}", ts=START) for n, text in enumerate(HONEST[:20])])
    assert score(engine, f"{REMARK} https://zorb.example", ts=START + DAY) == before


def test_a_label_condemns_its_link_with_other_words_until_it_is_withdrawn(engine):
    other = "yo try this https://cdn.zorb.example/b"
    engine.process([Post("a", "can you test my game https://zorb.example/a", "1"), Feedback("1", "spam", True)])
    assert "link.labelled" in causes(engine, Post("b", other))
    engine.process([Feedback("1", "spam", None)])
    assert score(engine, other) < 0.5


@pytest.mark.parametrize("site", ["youtube.com/watch?v=", "discord.gg/", "mediafire.com/file/"])
def test_a_label_condemns_no_site_that_anyone_can_use(engine, site):
    engine.process([Post("a", f"{ADVERT} https://{site}a", "1"), Feedback("1", "spam", True)])
    assert score(engine, f"{HONEST[0]} https://{site}b") < 0.5


def test_a_cleared_text_is_not_cleared_with_another_link(engine):
    engine.process([Post("a", ADVERT, "1"), Feedback("1", "spam", False)])
    assert score(engine, ADVERT) < 0.5 <= score(engine, ADVERT.replace("prize.example", "dlscord.example"))


def test_an_allowed_domain_counts_for_nothing_and_shields_nothing(make_engine):
    engine = make_engine(allow={"domains": ["dlscord.example"]})
    assert score(engine, f"{REMARK} https://www.go.dlscord.example/a") == score(engine, REMARK)
    assert finding(engine, "spam", f"{ADVERT} https://dlscord.example").verdict == "flag"


@pytest.mark.parametrize(
    ("post", "cause"),
    [
        (Post("a", "see https://shop.zorb.example/a"), "block.domain"),
        (Post("a", "see this", links=("https://listed.example",)), "block.domain"),
        (Post("a", "the Zorblat  circle meets at 8"), "block.pattern"),
        (Post("a", "the zоrblаt circle meets"), "block.pattern"),
        (Post("a", "call 555-0100"), "block.pattern"),
        (Post("a", "hello", name="Zorblat Circle"), "block.pattern"),
        (Post("a", "see https://notzorb.example and https://ok.zorb.example"), None),
        (Post("a", "> the zorblat circle meets\nplease remove this one"), None),
    ],
)
def test_blocked_domains_and_patterns_flag_a_post(make_engine, tmp_path, post, cause):
    (tmp_path / "domains").write_text("# a comment\n\n*.listed.example\n")
    (tmp_path / "patterns").write_text("555-01\\d\\d\n")
    files = {"domain_files": [str(tmp_path / "domains")], "pattern_files": [str(tmp_path / "patterns")]}
    block = {"domains": ["Zorb.example"], "patterns": [r"zorblat\s+circle"], **files}
    found = causes(make_engine(block=block, allow={"domains": ["ok.zorb.example"]}), post)
    assert found[:1] == ([cause] if cause else [])


def test_a_pattern_that_would_backtrack_for_ever_does_not(make_engine):
    engine = make_engine(block={"patterns": ["(a+)+b$"]})
    assert "block.pattern" not in causes(engine, Post("a", "a" * 100_000))
    assert "block.pattern" in causes(engine, Post("b", "aab"))


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"patterns": [r"(a)\1"]}, "not RE2 syntax"),
        ({"patterns": ["free|"]}, "every post"),
        ({"domain_files": ["no-such-file"]}, "Cannot read the block list"),
    ],
)
def test_a_bad_block_list_is_named_at_the_start(make_engine, block, message):
    with pytest.raises(UserError, match=message):
        make_engine(block=block)


def test_a_download_with_a_password_alerts_and_one_without_does_not(engine):
    text = "this one works for me https://zorb.example/fix.zip"
    assert "link.password" in causes(engine, Post("a", f"{text} password: 1234"))
    assert not causes(engine, Post("b", text))


def test_a_link_in_a_quotation_alerts_only_if_the_one_who_quotes_put_it_there(engine):
    linked = f"{HONEST[0]} https://zorb.example/a"
    engine.process([Post("author", HONEST[0])])
    assert "link.quoted" in causes(engine, Post("a", f"> {linked}\n{REMARK}"))
    engine.process([Post("author", linked := f"{HONEST[2]} https://blat.example/a")])
    assert score(engine, f"> {linked}\n{REMARK}") == score(engine, REMARK)


def test_a_link_in_what_a_post_shares_counts_whatever_its_words(engine):
    assert "link.lookalike" in causes(engine, Post("a", REMARK, quoted="Open https://dlscord.example/a"))
