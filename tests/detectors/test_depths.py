import pytest

from streamstylo.detectors.annotators import ENCODER_BUDGET_PER_POST, MAX_ENCODER_BUDGET
from streamstylo.events import Post
from tests.samples import GENERATED, INTRUDER, NUISANCE, ORDINARY, OWNER, TIMELINES, labelled, posts_by, texts_of

HUMAN_LIKE = [text for name in ("old_ken", "fen", "sam_and_bea", "beekeeper_al") for text in texts_of(name)]


def readings(engine, texts):
    return [verdict.read for verdict in engine.process(posts_by("a", texts)).verdicts]


def test_fast_reads_nothing_closely(engine):
    assert not any(readings(engine, GENERATED + OWNER + INTRUDER))


def test_auto_reads_a_suspicious_account_within_its_budget(make_engine):
    engine = make_engine(depth="auto", detectors={"spam": {"mode": "off"}})
    read = ["encoder" in names for names in readings(engine, GENERATED * 5)]
    assert all(read[:5])
    assert sum(read) <= MAX_ENCODER_BUDGET + ENCODER_BUDGET_PER_POST * len(read)


def test_auto_seldom_reads_a_quiet_account(make_engine):
    assert sum(map(bool, readings(make_engine(depth="auto"), HUMAN_LIKE))) <= 3


@pytest.mark.parametrize("detector", ["generated", "translated"])
def test_only_the_right_kind_of_machine_text_alerts_with_the_encoder_among_its_reasons(make_engine, detector):
    alerts = make_engine(depth="auto").process(posts_by("a", TIMELINES[detector])).alerts
    [alert] = [alert for alert in alerts if alert.detector in ("generated", "translated")]
    assert alert.detector == detector
    assert "encoder" in {reason.feature for reason in alert.reasons}


@pytest.mark.servers
def test_at_full_depth_spacy_and_languagetool_reach_river_and_the_reasons(make_engine, languagetool_url):
    engine = make_engine(depth="full", languagetool=languagetool_url)
    nuisance = [f"He have a offer for you: the {text}." for text in NUISANCE]
    outcome = engine.process(labelled("spam", ORDINARY[:12], False) + labelled("spam", nuisance[:6], True))
    assert all({"spacy", "languagetool"} <= set(verdict.read) for verdict in outcome.verdicts)
    assert "grammar.rule.EN_A_VS_AN" in outcome.labels[-1].features

    [alert] = [alert for alert in engine.process([Post("x", nuisance[-1])]).alerts if alert.detector == "spam"]
    families = {reason.feature.split(".")[0] for reason in alert.reasons if reason.weight > 0}
    assert "grammar" in families
    assert families & {"pos", "morph", "dependency", "clause", "phrase", "tree"}


@pytest.mark.servers
def test_at_auto_depth_a_mismatch_shows_which_errors_changed(make_engine, languagetool_url):
    engine = make_engine(depth="auto", languagetool=languagetool_url)
    outcome = engine.process(posts_by("a", OWNER + INTRUDER))
    [alert] = [alert for alert in outcome.alerts if alert.detector == "mismatch"]
    [verdict] = [verdict for verdict in outcome.verdicts if "mismatch" in verdict.alerts]
    assert {"spacy", "languagetool"} <= set(verdict.read)
    assert any(reason.feature.startswith("grammar.rule.") and "before" in reason.text for reason in alert.reasons)


def test_a_stray_language_is_not_grammar_checked_until_it_is_common(make_engine, monkeypatch):
    monkeypatch.setattr("streamstylo.text.parsing.Parser.parse", lambda *_: None)
    monkeypatch.setattr("streamstylo.text.grammar.GrammarChecker.check", lambda *_: [])
    engine = make_engine(depth="full", languagetool="http://127.0.0.1:1")
    french = ["Nous allons planter les tomates demain matin, si le temps le permet."] * 11
    verdicts = engine.process(posts_by("a", [*french, "We are planting the tomatoes tomorrow morning."])).verdicts
    assert ["languagetool" in verdict.read for verdict in verdicts] == [False] * 9 + [True] * 3
