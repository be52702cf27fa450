import pytest

from streamstylo.detectors.spam import campaigns, usual
from streamstylo.events import DAY, Erase, Post
from streamstylo.results import PostRef
from tests.samples import HONEST, NUISANCE, START, member

LINKED = "have a look at this one https://zorb.example/go?ref={}"
UNLINKED = "@u{} selling 4 tickets for the concert on saturday, cheap, message me if you are interested"


def crowd(text, seconds=5, count=20):
    texts = [text] * count if isinstance(text, str) else text
    return [Post(f"a{n}", texts[n].format(n), f"w{n}", START + DAY + seconds * n) for n in range(count)]


def spam_alerts(outcome):
    return [alert for alert in outcome.alerts if alert.detector == "spam"]


@pytest.mark.parametrize("members", [False, True], ids=["newcomers", "members"])
@pytest.mark.parametrize("text", [LINKED, UNLINKED], ids=["link", "no link"])
def test_a_wave_alerts_on_every_account_under_one_campaign(engine, text, members):
    engine.process([post for n in range(20 * members) for post in member(f"a{n}", first=n)])
    alerts = spam_alerts(engine.process(crowd(text)))
    assert sorted(alert.account for alert in alerts) == sorted(f"a{n}" for n in range(20))
    assert len({alert.campaign for alert in alerts}) == 1 and alerts[0].campaign


def test_the_first_posters_are_alerted_once_the_wave_shows(engine):
    outcome = engine.process(crowd(LINKED))
    [first] = [alert for alert in outcome.alerts if alert.post_id == "w0"]
    assert outcome.verdicts[0].detectors["spam"].verdict == "pass" and first.reasons[0].feature == "campaign"


def test_a_campaign_keeps_its_id_for_hours_and_another_has_its_own(engine):
    long = spam_alerts(engine.process(crowd(LINKED, seconds=240, count=60)))
    other = [Post(f"b{n}", "come and see what we made https://blat.example", ts=START + 2 * DAY + n) for n in range(9)]
    ids = [{alert.campaign for alert in alerts} for alerts in (long, spam_alerts(engine.process(other)))]
    assert len(long) == 60 and [*map(len, ids)] == [1, 1] and ids[0] != ids[1]


def test_near_duplicates_raise_the_score_unless_they_are_hours_apart(make_engine):
    def rise(seconds):
        texts = [f"{NUISANCE[0]} and ask for {name}" for name in "abcdefghij"]
        verdicts = make_engine().process(crowd(texts, seconds, 10)).verdicts
        return verdicts[-1].detectors["spam"].score / verdicts[0].detectors["spam"].score

    assert rise(5) > 2 * rise(4000)


@pytest.mark.parametrize(
    "text",
    [
        "happy new year",
        "Happy new year everyone, all the best to you and your families!",
        "Storm closes every bridge in the county as the river reaches its highest level in years https://bbc.co.uk/n/1",
        [f"{text} https://local-paper.example/storm" for text in HONEST[:20]],
        "I had the same problem, see https://forum.example/viewtopic.php?t={}",
        "https://tenor.com/view/happy-dance-gif-{}",
    ],
    ids=["cheer", "long cheer", "headline", "local news", "threads", "gifs"],
)
def test_a_crowd_that_cheers_or_shares_stays_quiet(engine, text):
    assert not spam_alerts(engine.process(crowd(text)))


@pytest.mark.parametrize("ts", [None, 1_767_225_600.0], ids=["no time", "date only"])
def test_no_hour_is_claimed_for_posts_without_a_time_of_day(engine, ts):
    alerts = spam_alerts(engine.process([Post(f"a{n}", LINKED.format(n), ts=ts) for n in range(20)]))
    assert alerts and not any("hour" in reason.text for alert in alerts for reason in alert.reasons)


def test_workers_see_a_campaign_through_each_others_sightings(make_engine):
    *posts, last = crowd(LINKED)
    here, there = make_engine(), make_engine().process(posts)
    here.add_sightings(there.sightings + there.sightings)
    [alert] = here.process([last]).alerts
    assert f"{len(posts)} other accounts" in " ".join(reason.text for reason in alert.reasons)
    assert alert.campaign == there.alerts[-1].campaign


def test_erased_accounts_leave_a_wave(engine):
    *posts, last = crowd(LINKED)
    engine.process(posts + [Erase(post.account) for post in posts])
    assert not engine.process([last]).alerts


def test_shared_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(campaigns, "SHARDS", 7)
    monkeypatch.setattr(usual, "SHARDS", 7)
    seen, places = {}, {}
    for n in range(2000):
        campaigns.add(seen, [4 * n + 4, 1], campaigns.Seen(n, PostRef(b"", n, 0), 0.0, 0, 0.0, 0.0, False))
        usual.vote_for_place(places, n, n, 0.0)
    assert sum(len(shard.seen) for shard in seen.values()) <= 7 * campaigns.SHARD_FINGERPRINTS
    assert len(campaigns.find_wave(seen, [1], -1, 0.0).members()) == campaigns.MAX_ACCOUNTS
    assert sum(len(shard.voters) for shard in places.values()) <= 7 * usual.SHARD_PLACES


def test_a_few_accounts_cannot_set_the_platforms_usual_wording():
    shared = {}
    for n in range(2000):
        usual.vote_on_wording(shared, 9 + n / 1e4, n % 10)
    assert usual.wording_level(shared) == 0
    for n in range(usual.BLOCK):
        usual.vote_on_wording(shared, 9 + n / 1e4, 10 + n)
    assert usual.wording_level(shared) == pytest.approx(9, abs=0.1)


@pytest.mark.parametrize(
    "command",
    [
        "/start@free_prize_draw_helper_bot",
        "/subscribe_notifications@WeatherChannelBot",
        "/captcha@gatekeeper_bot 48{}",
        "/settimezone@clock_helper_bot Europe/Oslo",
        "!subscribe_to_announcements",
    ],
)
def test_a_crowd_that_calls_a_bot_again_and_again_is_no_wave(engine, command):
    calls = [Post(f"a{n % 20}", command.format(n), ts=START + 20 * n) for n in range(60)]
    assert not spam_alerts(engine.process(calls))


@pytest.mark.parametrize(
    "text",
    [
        f"/start@helper_bot {UNLINKED}",
        "/start@helper_bot https://zorb.example/go?ref={}",
        "/claim_your_free_bonus@zorb_casino_channel",
        "!出售演唱会门票四张价格便宜有兴趣的朋友请私信联系我先到先得数量有限",
    ],
    ids=["an advert", "a link", "no bot", "no spaces"],
)
def test_a_wave_cannot_pass_as_a_command(engine, text):
    engine.process(crowd(text))
    reasons = engine.check(Post("z", text.format(20), ts=START + DAY + 100)).verdicts[0].detectors["spam"].reasons
    assert any(reason.feature.startswith("campaign") for reason in reasons)


def test_an_advert_without_spaces_is_a_repeat_though_it_starts_like_a_command(engine):
    text = "!出售演唱会门票四张价格便宜有兴趣的朋友请私信联系我"
    engine.process([Post("a", text, ts=START + 600 * n) for n in range(1, 6)])
    reasons = engine.check(Post("a", text, ts=START + 3600)).verdicts[0].detectors["spam"].reasons
    assert "repeats" in [reason.feature for reason in reasons]
