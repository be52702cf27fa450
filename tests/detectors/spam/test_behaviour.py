import pytest

from streamstylo.events import DAY, Post
from tests.samples import ADVERT, GENERATED, HONEST, ONLY_SPAM, ORDINARY, OWNER, START, causes, member, posts_by

LATER = START + DAY
LONG = [text for text in HONEST if len(text) > 70]
DOUBTFUL = "I can help you get started with trading and make a profit, just send me a message"


def in_channels(text, seconds, **fields):
    return [Post("a", text, ts=LATER + n * seconds, channel=f"c{n}", **fields) for n in range(3)]


def score(engine, post):
    return engine.check(post).verdicts[0].detectors["spam"].score


@pytest.mark.parametrize("text", [ADVERT, DOUBTFUL, f"{DOUBTFUL} https://zorb.example"])
def test_a_clean_history_does_not_protect_a_scam(engine, text):
    engine.process(member("a"))
    assert score(engine, Post("a", text, ts=LATER)) >= score(engine, Post("stranger", text, ts=LATER))


def test_a_clean_history_speaks_for_a_post_like_the_owners(engine):
    engine.process(member("a"))
    assert score(engine, Post("a", ORDINARY[0], ts=LATER)) < score(engine, Post("stranger", ORDINARY[0], ts=LATER))


def test_only_a_members_alert_says_that_the_account_looks_stolen(engine):
    engine.process(member("a"))
    assert causes(engine, Post("a", ADVERT, ts=LATER))[0] == "stolen"
    assert "stolen" not in causes(engine, Post("stranger", ADVERT, ts=LATER))


def test_a_first_link_and_a_return_with_a_link_count(engine):
    engine.process([*member("a"), Post("b", "https://wikipedia.org", ts=START), *member("b")])
    text = f"{ORDINARY[0]} https://zorb.example"
    usual, first = (score(engine, Post(name, text, ts=LATER)) for name in "ba")
    assert usual < first < score(engine, Post("a", text, ts=LATER + 90 * DAY))


@pytest.mark.parametrize(
    "posts", [in_channels(ORDINARY[0], 3), in_channels("", 3, attachments=2)], ids=["text", "file"]
)
def test_one_post_in_three_channels_within_seconds_alerts(engine, posts):
    engine.process(member("a"))
    assert {"stolen", "channels"} <= set(causes(engine, *posts))


@pytest.mark.parametrize("posts", [in_channels(ORDINARY[0], 60), in_channels("good morning", 6)], ids=["slow", "short"])
def test_a_cross_post_by_hand_and_a_greeting_pass(engine, posts):
    assert not causes(engine, *posts)


def test_sixty_mentions_alert_and_a_team_does_not(engine):
    def pinging(count):
        return Post(f"a{count}", "look here " + " ".join(f"@user{n}" for n in range(count)))

    assert "mentions" in causes(engine, pinging(60))
    assert not causes(engine, pinging(8))


def test_an_advert_as_the_display_name_alerts(engine):
    name = "Earn $500 a day from home, DM me to invest"
    assert "wording.name" in causes(engine, Post("a", "good morning", name=name))
    assert not causes(engine, Post("b", "good morning", name="Ann from plot 12"))


def test_a_link_added_days_later_alerts_and_a_forgotten_one_does_not(engine):
    def edit(name, delay):
        revised = Post(name, f"{ORDINARY[0]} https://{name}-zorb.example", name, START, edited_at=START + delay)
        return Post(name, ORDINARY[0], name, START), revised

    assert not causes(engine, *edit("a", 60))
    assert "edit.late" in causes(engine, *edit("b", 3 * DAY))


def test_a_newcomer_who_keeps_copying_others_alerts(engine):
    engine.process([Post(f"author{n}", text, ts=START) for n, text in enumerate(LONG[:4])])
    copies = [Post("a", text, ts=LATER + 600 * n) for n, text in enumerate(LONG[:4])]
    assert not causes(engine, copies[0])
    assert "copies" in causes(engine, *copies[1:])


def test_an_advert_in_pieces_is_read_as_one(engine):
    pieces = "want to", "earn 500", "a day", "from home? write", "to me on telegram"
    assert "wording.joined" in causes(engine, *(Post("a", text, ts=START + 5 * n) for n, text in enumerate(pieces)))


def test_a_members_reply_to_a_long_thread_is_no_mass_mention(engine):
    engine.process(member("a"))
    reply = " ".join([*(f"@user{n}" for n in range(45)), ORDINARY[0]])
    assert not causes(engine, Post("a", reply, ts=LATER))
    assert "mentions" in causes(engine, Post("a", f"{reply} https://zorb.example", ts=LATER + 60))
    assert "mentions" in causes(engine, Post("stranger", reply, ts=LATER))


def test_one_greeting_to_many_friends_passes(engine):
    greetings = [f"@friend{n} happy new year to you and the family" for n in range(12)]
    assert not causes(engine, *(Post("a", text, ts=START + 40 * n) for n, text in enumerate(greetings)))


def test_a_doubtful_post_counts_for_less_in_the_owners_style_than_in_another(make_engine):
    engine = make_engine(depth="auto", detectors=ONLY_SPAM)
    chat = [" ".join(text.lower().replace(",", "").replace(".", "").split()) for text in OWNER]
    engine.process([*posts_by("chatter", chat), *posts_by("essayist", GENERATED)])
    text = "selling cheap tickets for sat lol, dm me if u want em"
    assert score(engine, Post("chatter", text)) < score(engine, Post("stranger", text))
    assert score(engine, Post("stranger", text)) < score(engine, Post("essayist", text))


def test_a_habit_of_long_posts_speaks_only_for_a_long_post_in_the_owners_style(make_engine):
    engine = make_engine(depth="auto", detectors=ONLY_SPAM)

    def is_excused(account, text):
        finding = engine.check(Post(account, text, ts=LATER)).verdicts[0].detectors["spam"]
        return "owner.length" in [reason.feature for reason in finding.reasons]

    advice = GENERATED[9]  # reads a little like an advert
    engine.process(posts_by("a", GENERATED[:9]))
    assert is_excused("a", advice)
    assert not is_excused("stranger", advice)
    assert not is_excused("a", f"{advice} https://zorb.example")
    assert causes(engine, Post("a", f"hey guys {DOUBTFUL.lower()} lol, " * 5, ts=LATER))


def test_flags_for_generated_text_leave_an_account_its_style(make_engine):
    engine = make_engine(depth="auto", detectors={"translated": {"mode": "off"}, "mismatch": {"mode": "off"}})
    verdicts = engine.process(posts_by("a", GENERATED)).verdicts
    assert any(verdict.detectors["generated"].verdict == "flag" for verdict in verdicts)
    assert all(verdict.detectors["spam"].verdict == "pass" for verdict in verdicts)
