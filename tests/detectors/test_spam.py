import pytest

from streamstylo.detectors.spam import campaigns
from streamstylo.events import Feedback, Post
from tests.samples import ADVERT, HONEST, NUISANCE, ORDINARY, START, finding, labelled

PADDING = " ".join(HONEST[:8])


@pytest.mark.parametrize(
    "text",
    [
        ADVERT.replace("o", "о").replace("a", "а").replace("exаmple", "example"),
        "\u200b".join(ADVERT),
        f"{PADDING} {ADVERT}",
        f"{ADVERT}\n{PADDING}",
        f"```\n{ADVERT}\n```",
        f"> {ADVERT}",
        f"hi\n-- \n{ADVERT}",
        f"<p>hi</p><style>{ADVERT}</style>",
    ],
    ids=["look-alikes", "invisible", "before", "after", "fence", "quote", "signature", "markup"],
)
def test_a_disguised_advert_is_still_caught(engine, text):
    assert finding(engine, "spam", text).verdict == "flag"


def test_the_excerpt_of_a_padded_advert_shows_the_advert(engine):
    [alert] = [a for a in engine.process([Post("a", f"{PADDING} {ADVERT}")]).alerts if a.detector == "spam"]
    marked = [alert.excerpt[start:end] for reason in alert.reasons for start, end in reason.marks]
    assert alert.excerpt.startswith("…")
    assert any(phrase in ADVERT for phrase in marked)


def test_labels_teach_a_nuisance_and_the_shipped_model_stays(engine):
    assert finding(engine, "spam", NUISANCE[-1], "x").verdict == "pass"
    engine.process(labelled("spam", ORDINARY[:15], False) + labelled("spam", NUISANCE[:15], True))
    assert finding(engine, "spam", NUISANCE[-1], "y").verdict == "flag"
    assert finding(engine, "spam", ORDINARY[-1], "z").verdict == "pass"
    assert finding(engine, "spam", ADVERT, "w").verdict == "flag"


def test_a_hundred_honest_labels_to_one_keep_both_kinds_of_spam_caught(engine):
    engine.process(labelled("spam", NUISANCE[:1], True) + labelled("spam", (ORDINARY + HONEST)[:100], False))
    assert finding(engine, "spam", NUISANCE[1], "x").verdict == "flag"
    assert finding(engine, "spam", ADVERT, "y").verdict == "flag"


def test_one_label_decides_the_same_text_from_anyone(engine):
    engine.process([Post("a", NUISANCE[0], "1"), Feedback("1", "spam", True)])
    [alert] = engine.process([Post("b", NUISANCE[0].upper())]).alerts
    assert alert.reasons[0].feature == "labelled"


def crowd(text, seconds=5):
    return [Post(f"new{n}", text.format(n), ts=START + seconds * n) for n in range(40)]


def test_one_link_from_many_new_accounts_is_a_campaign(engine):
    outcome = engine.process(crowd("have a look at this one https://zorb.example/go?ref={}"))
    assert outcome.verdicts[0].detectors["spam"].verdict == "pass"
    assert "other new accounts posted the same link" in " ".join(r.text for r in outcome.alerts[-1].reasons)


def test_near_duplicates_raise_the_score_unless_they_are_hours_apart(make_engine):
    def rise(seconds):
        verdicts = make_engine().process(crowd(NUISANCE[0] + " and ask for member x{}", seconds)).verdicts
        return verdicts[-1].detectors["spam"].score / verdicts[0].detectors["spam"].score

    assert rise(5) > 5
    assert rise(3000) < 2


@pytest.mark.parametrize("text", ["happy new year", "Happy new year everyone, all the best to you and your families!"])
def test_a_cheering_crowd_is_no_campaign(engine, text):
    assert not engine.process(crowd(text)).alerts


def test_workers_see_a_campaign_through_each_others_sightings(make_engine):
    *posts, last = crowd("have a look at this one https://zorb.example/go?ref={}")
    here = make_engine()
    sightings = make_engine().process(posts).sightings
    here.add_sightings(sightings + sightings)
    [alert] = here.process([last]).alerts
    assert f"{len(posts)} other new accounts" in " ".join(reason.text for reason in alert.reasons)


def test_campaign_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(campaigns, "SHARDS", 7)
    shared = {}
    for n in range(2000):
        campaigns.add(shared, campaigns.Sighting(n, 0.0, [2 * n + 2, 1]))
    assert sum(map(len, shared.values())) <= 7 * campaigns.SHARD_FINGERPRINTS
    assert campaigns.count_others(shared, campaigns.Sighting(-1, 0.0, [1])) == (0, campaigns.MAX_ACCOUNTS)


def test_a_flood_from_one_account_alerts_and_the_same_posts_without_times_do_not(make_engine):
    flood = [Post("a", "hey", str(n), START + n / 2) for n in range(40)]
    [alert] = make_engine().process(flood).alerts
    assert {"burst", "repeats"} <= {reason.feature for reason in alert.reasons}
    assert not make_engine().process([Post("a", "hey", str(n)) for n in range(40)]).alerts


def test_dates_without_a_time_of_day_make_no_burst(make_engine):
    dated, plain = ([Post("a", text, ts=ts) for text in HONEST[:30]] for ts in (1_767_225_600.0, None))
    assert make_engine().process(dated).verdicts == make_engine().process(plain).verdicts


def test_a_wave_of_spam_does_not_raise_the_bar(engine):
    before = finding(engine, "spam", "Check out my channel and subscribe", "x")
    engine.process([Post(f"bot{n % 20}", f"{ADVERT} {n}") for n in range(600)])
    assert finding(engine, "spam", "Check out my channel and subscribe", "y") == before


def test_an_allowed_domain_counts_for_nothing_and_shields_nothing(make_engine):
    engine = make_engine(allow={"domains": ["zorb.example"]})
    assert not engine.process(crowd("have a look at this one https://www.go.zorb.example/a?ref={}")).alerts
    assert finding(engine, "spam", f"{ADVERT} https://zorb.example").verdict == "flag"
    assert engine.process(crowd("have a look at this one https://notzorb.example/go?ref={}")).alerts
