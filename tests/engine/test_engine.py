import gc
import time
from random import Random

import numpy as np
import pytest

from streamstylo.detectors.base import score_of
from streamstylo.engine import drift
from streamstylo.events import DAY, Arrival, Delete, Erase, Feedback, Judged, Post, Probe
from streamstylo.results import DETECTORS
from streamstylo.store.packing import pack
from streamstylo.store.rocks import RocksStore
from streamstylo.store.transaction import Transaction
from tests.inspecting import account_of, labels_of, memory_of, stored_bytes, texts_held
from tests.samples import ADVERT, HONEST, NUISANCE, ORDINARY, OWNER, START, finding, labelled, posts_by


def test_accounts_that_take_turns_get_the_verdicts_of_one_post_at_a_time(make_engine):
    events = [Post(f"a{n % 7}", text, str(n), START + n) for n, text in enumerate([*HONEST, *[ADVERT] * 9, *OWNER] * 2)]
    together, single = make_engine().process(events), make_engine()
    outcomes = [single.process([event]) for event in events]
    assert [verdict for outcome in outcomes for verdict in outcome.verdicts] == together.verdicts
    assert [alert for outcome in outcomes for alert in outcome.alerts] == together.alerts != []


def test_a_plugin_that_raises_on_the_warm_up_posts_does_not_stop_a_start(make_engine, monkeypatch):
    monkeypatch.setattr("streamstylo.engine.engine.WARM_UP", [Post("", "hello"), Post("", "poison")])
    engine = make_engine(plugins=["tests.plugins:Fragile"])
    engine.warm_up()
    assert engine.account("") is None
    assert engine.process([Post("ann", "hello")]).statuses == ["scored"]


def test_a_step_ends_at_its_limit_of_accounts_or_of_events(engine, monkeypatch):
    monkeypatch.setattr("streamstylo.engine.engine.MAX_STEP_ACCOUNTS", 3)
    monkeypatch.setattr("streamstylo.engine.engine.MAX_STEP_EVENTS", 5)
    steps = []
    posts = [Post(account, "hello") for account in "abacdddddddd"]
    engine.process(posts, vet=lambda outcome, _: steps.append("".join(v.account for v in outcome.verdicts)))
    assert steps == ["abac", "ddddd", "ddd"]


def test_what_a_step_has_read_is_freed_without_a_garbage_collection(engine):
    gc.collect()
    gc.disable()
    try:
        for batch in range(5):
            engine.process(posts_by(f"a{batch}", [*OWNER, ADVERT]))
        assert sum(type(found) is Transaction for found in gc.get_objects()) == 0
    finally:
        gc.enable()


def test_with_a_shared_log_labels_wait_for_the_log(make_engine):
    engine = make_engine(shared_log=True)
    before = engine.fingerprint()
    [label] = engine.process(labelled("spam", [ADVERT], False)).labels
    assert engine.fingerprint() == before
    engine.labels.add(label)
    assert engine.fingerprint() != before


def test_feedback_is_counted_by_confusion_cell(engine):
    events = labelled("spam", [ADVERT, NUISANCE[0]], True) + labelled("spam", [f"{ADVERT} now", ORDINARY[0]], False)
    cells = [cell for _, cell in engine.process(events).feedback]
    assert cells == ["true_positive", "false_negative", "false_positive", "true_negative"]


def test_an_alerted_post_can_be_labelled_long_after_and_others_need_their_text(engine):
    engine.process(posts_by("a", [ADVERT, *ORDINARY, *ORDINARY]))
    outcome = engine.process([Feedback("a-0", "spam", True), Feedback("a-1", "spam", False)])
    assert [label.text for label in outcome.labels] == [ADVERT]
    assert outcome.events["unmatched"] == 1
    [label] = engine.process([Feedback("a-1", "spam", False, judged=Judged(text=ORDINARY[0]))]).labels
    assert (label.account, label.text) == ("a", ORDINARY[0])


def test_a_delete_removes_the_text_and_a_replay_does_not_restore_it(engine):
    post = Post("a", ADVERT, "1")
    engine.process([post])
    assert b"cash prize" in stored_bytes(engine)
    engine.process([Delete("1"), post])
    assert b"cash prize" not in stored_bytes(engine)


def test_ids_are_remembered_for_the_stated_window_and_no_longer(make_engine):
    engine = make_engine(id_window=100)
    engine.process(posts_by("a", ["hello"] * 200))
    rows = len(engine.state.store.rows)
    engine.process(posts_by("a", ["hello"] * 160, 200))
    assert len(engine.state.store.rows) == rows
    assert engine.process([Delete("a-200"), Delete("a-260")]).statuses == ["unmatched", "deleted"]


@pytest.mark.parametrize("gone", "ab")
def test_accounts_that_share_an_id_keep_their_own_posts(engine, gone):
    posts = [Post("a", "words of a", "1"), Post("b", "words of b", "1")]
    assert engine.process([*posts, *posts, Delete("1")]).statuses == ["scored"] * 2 + ["duplicate"] * 2 + ["rejected"]
    [stays] = set("ab") - {gone}
    assert engine.process([Erase(gone), Delete("1", stays)]).statuses == ["erased", "deleted"]
    assert b"words of" not in stored_bytes(engine)
    engine.process([Erase(stays)])
    assert list(engine.state.store.rows) == [b"T"]


def test_an_edit_back_to_an_earlier_text_is_stored_and_counts_for_nothing(engine):
    first, second = Post("a", ADVERT, "1"), Post("a", "never mind", "1")
    assert engine.process([first, second, first]).statuses == ["scored", "edited", "duplicate"]
    assert texts_held(engine, "a") == [ADVERT]


def test_an_erasure_that_is_overtaken_keeps_what_was_sent_after_it(engine):
    events = [*posts_by("a", ["before it", "after it"]), Feedback("a-0", "spam", True), Feedback("a-1", "spam", False)]
    engine.process(events, [Arrival(START + seconds, START + seconds) for seconds in (0, 10, 1, 11)])
    for status in ("erased", "unmatched"):
        assert engine.process([Erase("a")], [Arrival(START + 5, START + 5)]).statuses == [status]
        assert (texts_held(engine, "a"), account_of(engine, "a").posts) == (["after it"], 1)
    engine.process([Feedback("x", "spam", True, "a", Judged(text="sent before it"))], [Arrival(START + 2, None)])
    assert [label.text for label in labels_of(engine)] == ["after it"]


def test_of_two_labels_the_last_one_sent_wins_whichever_comes_first(engine):
    engine.process([Post("a", ADVERT, "1")])
    for later in (False, None):
        sent = START + (10 if later is None else 0)
        engine.process(
            [Feedback("1", "spam", later), Feedback("1", "spam", True)], [Arrival(sent + n, None) for n in (2, 1)]
        )
        assert [label.label for label in labels_of(engine)] == [later] * (later is not None)


def test_alerted_and_deleted_posts_go_after_label_days(make_engine):
    engine = make_engine(label_days=2)
    engine.process([*posts_by("a", [ADVERT, *ORDINARY, *ORDINARY], ts=START), Delete("a-84")])
    labels = [Feedback("a-0", "spam", True), Feedback("a-84", "spam", True)]
    assert engine.process([*labels, *(Feedback(f.post_id, "spam", None) for f in labels)]).statuses == ["feedback"] * 4
    engine.process([Post("b", "hello", ts=START + 3 * DAY)] * 45)
    assert b"cash prize" not in stored_bytes(engine)
    assert engine.process(labels[1:]).statuses == ["unmatched"]


def test_a_plug_in_has_shared_state_sightings_and_alerts_on_earlier_posts(make_engine):
    here, elsewhere = (make_engine(plugins=["tests.plugins:Chorus"]) for _ in range(2))
    here.add_sightings(elsewhere.process([Post("a", "la la", "1")]).sightings)
    outcome = here.process([Post("b", "la la", "2"), Post("c", "la la", "3")])
    alerts = outcome.alerts + elsewhere.process(outcome.implications * 2).alerts
    assert sorted((a.account, a.post_id, a.campaign, a.excerpt) for a in alerts) == [
        (name, str(number), "c1", "la la") for number, name in enumerate("abc", 1)
    ]


def test_a_probe_always_alerts_and_changes_nothing(engine):
    alerts = engine.process([Probe("t1", "ops"), Probe("t2", "ops")]).alerts
    assert [(alert.detector, alert.post_id) for alert in alerts] == [("probe", "t1"), ("probe", "t2")]
    assert account_of(engine, "ops") is None


def test_an_alert_has_the_same_id_on_every_replay_and_its_own_for_each_revision(make_engine):
    posts = [Post("a", ADVERT, "1"), Post("a", f"{ADVERT} now", "1")]
    settings = {"detectors": {"spam": {"cooldown_posts": 0}}}
    first, second = ([alert.id for alert in make_engine(**settings).process(posts).alerts] for _ in range(2))
    assert first == second and len(set(first)) == 2


def test_idle_accounts_expire(make_engine):
    engine = make_engine(idle_days=10)
    engine.process([Post("idle", "hello", "1", START)])
    for day in (0, 5, 9, 11, 12):
        engine.process([Post("busy", "hello", ts=START + day * DAY + n * 60) for n in range(40)])
        assert (account_of(engine, "idle") is None) == (day > 10)
    assert engine.process([Delete("1")]).events == {"unmatched": 1}


def test_an_expired_accounts_posts_are_still_repeats_but_their_edits_are_judged(make_engine, monkeypatch):
    engine, old = make_engine(idle_days=10), posts_by("idle", [ADVERT, *OWNER], ts=START)
    engine.process([*old, *[Post("busy", "hello", ts=START + 20 * DAY)] * 45])
    engine.expire(at_once=True)
    assert account_of(engine, "idle") is None and b"idle" not in stored_bytes(engine)
    assert engine.process(old).events == {"duplicate": len(old)}
    [alert] = engine.process([Post("idle", ADVERT, "idle-1", START + 20 * DAY)]).alerts
    assert engine.process([Feedback(alert.post_id, "spam", True), *old[2:]]).events["duplicate"] == len(old) - 2
    assert account_of(engine, "idle").posts == 1

    engine.expire(now=START + 90 * DAY)
    monkeypatch.setattr("time.time", lambda now=time.time(): now + 11 * DAY)  # noqa: B008
    engine.expire(at_once=True)
    assert list(engine.state.store.rows) == [b"T"]


@pytest.mark.parametrize("hashes", [b"junk", pack([0.0, np.array([1 << 30], np.uint32)]), pack([0.0, 7])])
def test_an_imported_label_with_false_hashes_is_refused(engine, hashes):
    events = [Feedback("1", detector, True, "a", Judged(hashes=hashes, model="m")) for detector in DETECTORS[:3]]
    assert engine.process(events).statuses == ["rejected"] * 3


def test_writes_are_small_and_state_stays_small_with_an_endless_vocabulary(make_engine, tmp_path):
    rng, store, written = Random(0), RocksStore(tmp_path), 0
    engine = make_engine(store=store)
    for n in range(420):
        text = f"{rng.getrandbits(24):06x} {OWNER[n % len(OWNER)]} {OWNER[n * 7 % len(OWNER)]} {OWNER[0]}"[:90]
        engine.process([Post("a", text, str(n), START + 600 * n)])
        written += sum(len(key) + len(value or b"") for key, value in store.unsaved.items()) * (n >= 140)
        store.checkpoint()
    assert written / 280 < 2000
    assert sum(len(store.get(key)) for key in store.keys(b"") if key[:1] not in b"IC") < 32_000


def test_a_profile_that_a_crash_lost_is_worked_out_again_from_the_stored_posts(make_engine, tmp_path):
    engine = make_engine(store=(store := RocksStore(tmp_path)))
    for post in posts_by("a", OWNER * 2):
        engine.process([post, *[Delete(post.id)] * post.id.endswith("9")])
        expected = pack(memory_of(engine, "a", "mismatch"))
        store.checkpoint()
        store.roll_back()
        assert pack(memory_of(engine, "a", "mismatch")) == expected


def test_scoring_without_learning_keeps_no_text_profile_or_label(make_engine):
    engine = make_engine(learn=False)
    outcome = engine.process(
        [*posts_by("a", [*OWNER, ADVERT]), Feedback("a-0", "spam", True, judged=Judged(text=OWNER[0]))]
    )
    assert [alert.detector for alert in outcome.alerts] == ["spam"]
    assert not labels_of(engine) and not outcome.labels
    assert OWNER[-1].encode() not in stored_bytes(engine) and not memory_of(engine, "a", "mismatch").profiles


def test_drift_is_reported_when_established_accounts_move_but_not_for_one_noisy_account():
    rng, drifts = Random(0), {}

    def drifted(votes):
        return sum(drift.vote(drifts, "spam", account, score) for account, score in votes)

    assert not drifted((f"a{n % 60}", rng.uniform(0.01, 0.05)) for n in range(900))
    assert not drifted(("noisy", 0.9) if n % 2 else (f"a{n % 120}", rng.uniform(0.01, 0.05)) for n in range(900))
    assert drifted((f"a{n % 60}", rng.uniform(0.1, 0.4)) for n in range(400))


def test_a_slow_creep_is_drift_too():
    rng, drifts = Random(0), {}
    logits = [rng.gauss(-6 + 9 * n / 9000, 1.5) for n in range(9000)]
    assert any(drift.vote(drifts, "spam", f"a{n % 200}", score_of(logit)) for n, logit in enumerate(logits))


def test_the_engine_reports_drift(engine):
    def traffic(texts):
        return [Post(f"a{account}", texts[(n + account) % len(texts)]) for n in range(100) for account in range(30)]

    assert "spam" not in engine.process(traffic(ORDINARY)).drifted
    assert "spam" in engine.process(traffic([ADVERT])).drifted


def test_a_declared_language_counts_only_where_the_text_does_not_tell(engine):
    verdicts = engine.process([Post("a", "ok", lang="de"), Post("b", ORDINARY[0], lang="de")]).verdicts
    assert [verdict.lang for verdict in verdicts] == ["de", "en"]
    assert finding(engine, "generated", "ok").reason == "too_short"
