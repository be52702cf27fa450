"""A state folder that release 0.1.0 wrote."""

import tarfile
from pathlib import Path

import pytest

from streamstylo.errors import UserError
from streamstylo.events import DAY, NO_ACCOUNT, Delete, Erase, Feedback, Post
from streamstylo.folder import DATABASE, StateFolder
from streamstylo.migrations import accounts
from streamstylo.settings import Settings
from streamstylo.sources.decoder import Decoder
from streamstylo.store.rocks import RocksStore
from tests.inspecting import account_of, labels_of, memory_of
from tests.migrations.events import END, LABELS, LINK, POSTS, TIMELINES
from tests.samples import ADVERT, GENERATED, INTRUDER, NUISANCE, ORDINARY, OWNER, finding, posts_by

SETTINGS = Settings(depth="fast")


@pytest.fixture
def path(tmp_path):
    with tarfile.open(Path(__file__).parent / "fixtures" / "state-0.1.0.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "state"


@pytest.fixture(params=["as it is migrated", "opened again"])
def engine(path, request):
    if request.param == "opened again":
        with StateFolder(path, SETTINGS):
            pass
    with StateFolder(path, SETTINGS) as folder:
        yield folder.engine


def test_every_post_is_known_and_counted_once(engine):
    outcome = engine.process([Post(post["account"], post["text"], post["id"], post["ts"]) for post in POSTS])
    assert outcome.events == {"duplicate": len(POSTS)}
    assert {name: account_of(engine, name).posts for name in TIMELINES} == {n: len(t) for n, t in TIMELINES.items()}


def test_no_profile_starts_from_nothing(engine):
    assert finding(engine, "mismatch", OWNER[3] + " again", "owner").verdict == "pass"
    assert finding(engine, "mismatch", INTRUDER[-1], "stolen").verdict == "flag"
    assert memory_of(engine, "machine", "generated").pool.posts > 2
    assert finding(engine, "generated", GENERATED[-1], "machine").verdict != "abstain"


def test_cool_downs_and_campaigns_go_on(engine):
    assert engine.process([Post("bot", ADVERT, ts=END)]).suppressed == [("spam", "cooldown")]
    reasons = engine.check(Post("another", LINK, ts=END + 60)).verdicts[0].detectors["spam"].reasons
    assert any(reason.text.startswith("12 other") for reason in reasons)


def test_every_label_is_learned_again_and_can_be_withdrawn(engine):
    found = labels_of(engine)
    assert [(x.post_id, x.detector, x.label) for x in found] == [
        (x["post_id"], x["detector"], x["label"]) for x in LABELS
    ]
    assert (found[-1].account, found[-1].text) == (NO_ACCOUNT, ORDINARY[0])
    assert finding(engine, "spam", NUISANCE[0], "x").verdict == "flag"
    assert [len(engine.models.detectors[name].learner.lessons) for name in ("mismatch", "generated")] == [1, 1]
    engine.process([Feedback(label.post_id, label.detector, None) for label in found])
    assert not labels_of(engine) and finding(engine, "spam", NUISANCE[0], "y").verdict == "pass"


def test_earlier_posts_and_alerts_can_be_labelled_and_deleted(engine):
    events = [Feedback("bot-0", "spam", False), Feedback(f"stolen-{len(TIMELINES['stolen']) - 1}", "mismatch", False)]
    assert engine.process([*events, Delete("owner-21")]).statuses == ["feedback", "feedback", "deleted"]
    assert labels_of(engine)[-2].text == ADVERT
    assert finding(engine, "mismatch", INTRUDER[-1], "stolen").verdict == "pass"


def test_erasing_everyone_leaves_nothing_of_either_format(path):
    with StateFolder(path, SETTINGS) as folder:
        folder.checkpoint(folder.engine.process([Erase(name) for name in [*TIMELINES, NO_ACCOUNT]]))
        assert set(folder.store.keys(b"")) == {b"T", b"nformat", b"nsnapshot"}


def test_a_migration_that_is_interrupted_goes_on_at_the_next_start(path, monkeypatch):
    monkeypatch.setattr(accounts, "CHUNK_ACCOUNTS", 4)
    add, added = accounts._add, []
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(accounts, "_add", lambda *given: added.append(add(*given)) or 1 / (len(added) - 10))
        StateFolder(path, SETTINGS).__enter__()
    with StateFolder(path, SETTINGS) as folder:
        assert [account_of(folder.engine, name).posts for name in TIMELINES] == list(map(len, TIMELINES.values()))


def test_an_account_of_an_unknown_format_is_refused_by_name(path):
    store = RocksStore(path / DATABASE)
    store.commit({b"aowner": b"\x09"}, {})
    store.checkpoint()
    store.close()
    with pytest.raises(UserError, match="Account state has format 9"), StateFolder(path, SETTINGS):
        pass


def test_an_account_that_it_stored_under_reddits_id_keeps_its_history(engine):
    comment = {"author": "ann", "author_fullname": "stolen", "subreddit": "s", "body": INTRUDER[-1]}
    [verdict] = engine.process(Decoder(Settings(source="reddit")).decode_record(comment)).verdicts
    assert (verdict.account, verdict.detectors["mismatch"].verdict) == ("ann", "flag")
    assert account_of(engine, "ann").posts == len(TIMELINES["stolen"]) + 1


def test_an_account_that_expires_before_it_posts_again_keeps_its_profile(engine):
    later = END + 200 * DAY
    engine.expire(now=later, at_once=True)
    assert account_of(engine, "owner") is None
    assert "mismatch" in {alert.detector for alert in engine.process(posts_by("owner", INTRUDER, 100, ts=later)).alerts}
