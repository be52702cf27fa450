import pytest

from streamstylo.events import Feedback, Post
from tests.samples import ADVERT, HONEST, NUISANCE, ONLY_SPAM, ORDINARY, START, finding, labelled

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
    assert finding(engine, "spam", "Check out my channel and subscribe", "y").score >= before.score


SCAMS = {
    "en": "Having trouble with your wallet? Open a ticket with our support team and enter your recovery phrase",
    "zh": "招聘线上兼职，在家刷单日赚三百到八百，无需经验，当天结算，有意者加微信详聊",
    "ja": "スマホだけで毎日3万円稼げる副業を教えます。先着10名、今すぐLINEを追加してください",
    "ar": "اربح 500 دولار يوميا من المنزل بدون خبرة، أرباح مضمونة، راسلني على الواتساب الآن",
    "fa": "کسب درآمد روزانه با سود تضمینی بدون نیاز به تجربه، برای شروع همین حالا به پیوی پیام بده",
    "hi": "घर बैठे रोज़ 5000 रुपये कमाएं, कोई निवेश नहीं, अभी व्हाट्सएप पर मैसेज करें",
    "ru": "Нужны люди на удалённую работу, доход от 900$ в неделю, обучение бесплатно, пишите + в лс",
}
LOOK_ALIKES = [
    "Heads up, someone is sending fake support tickets by DM. We never ask for your recovery phrase, report them",
    "We are hiring a backend engineer in Leeds, hybrid, 60 to 70k. You would work on our billing service in Go",
    "Мне наконец подняли зарплату, теперь выходит около 150 тысяч в месяц, но и работы прибавилось",
    "今天下班晚了，晚上的活动我可能要迟到半个小时，你们先开始吧",
]


@pytest.mark.parametrize("lang", SCAMS)
def test_a_scam_is_caught_in_many_languages(make_engine, lang):
    assert finding(make_engine(depth="auto"), "spam", SCAMS[lang]).verdict == "flag"


@pytest.mark.parametrize("text", LOOK_ALIKES)
def test_warnings_job_adverts_and_talk_of_pay_pass(make_engine, text):
    assert finding(make_engine(depth="auto"), "spam", text).verdict == "pass"


def test_a_language_that_is_not_understood_is_said_to_be(engine):
    tamil = "நாளை காலை பத்து மணிக்கு தோட்டத்தில் அனைவரும் சந்திப்போம்"
    unread = finding(engine, "spam", tamil)
    assert (unread.verdict, unread.reason) == ("abstain", "unsupported_language")
    assert finding(engine, "spam", f"{tamil} https://dlscord-gift.example", "b").verdict == "flag"


def test_the_encoder_reads_few_posts_of_members_and_none_at_fast_depth(make_engine):
    posts = [Post("a", text) for text in [*HONEST, *LOOK_ALIKES, SCAMS["en"], SCAMS["hi"]]]
    fast, auto = (make_engine(depth=depth, detectors=ONLY_SPAM).process(posts).verdicts for depth in ("fast", "auto"))
    assert not any(verdict.read for verdict in fast)
    assert 0 < sum(verdict.read == ["encoder"] for verdict in auto) < len(posts) / 5


def test_spam_labels_alone_teach_and_leave_ordinary_talk_alone(engine):
    engine.process(labelled("spam", NUISANCE[:25], True))
    assert finding(engine, "spam", NUISANCE[-1], "x").verdict == "flag"
    assert {finding(engine, "spam", text, text).verdict for text in ORDINARY + HONEST} == {"pass"}
