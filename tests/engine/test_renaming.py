import pytest
from msgspec.structs import replace

from streamstylo.events import DAY, Arrival, Delete, Erase, Feedback, Post
from streamstylo.store.memory import MemoryStore
from tests.inspecting import account_of, labels_of
from tests.samples import ADVERT, INTRUDER, OWNER, START, posts_by


def renamed(texts, first=100, **fields):
    return posts_by("new", texts, first, former_account="old", **fields)


def findings(outcome):
    return [verdict.detectors for verdict in outcome.verdicts]


@pytest.mark.parametrize("split", [1, 14, len(OWNER)])
def test_a_renamed_account_is_judged_as_if_it_had_kept_its_name(split, make_engine):
    texts = OWNER + INTRUDER
    posts = posts_by("old", texts[:split]) + renamed(texts[split:])
    expected = findings(make_engine().process(posts_by("new", texts)))
    assert findings(make_engine().process(posts)) == expected
    assert expected[-1]["mismatch"].verdict == "flag"


def test_ids_alerts_and_labels_move_and_an_erasure_takes_all(engine):
    engine.process([*posts_by("old", [ADVERT, *OWNER * 2]), Feedback("old-1", "mismatch", False)])
    repeat = replace(renamed([OWNER[0]])[0], former_id="old-1")
    events = [repeat, Feedback("old-0", "spam", True), Delete("old-2", "new"), Erase("old")]
    assert engine.process(events).statuses == ["duplicate", "feedback", "deleted", "unmatched"]
    assert [(label.account, label.text) for label in labels_of(engine)] == [("new", ""), ("new", ADVERT)]
    engine.process([Erase("new")])
    assert not labels_of(engine) and set(engine.state.store.rows) == {b"T"}


@pytest.mark.parametrize(("old", "new", "posts"), [(3, 9, 10), (9, 3, 10)])
def test_of_two_histories_the_longer_stays(old, new, posts, engine):
    engine.process(posts_by("old", OWNER[:old]) + posts_by("new", OWNER[:new]) + renamed(OWNER[-1:]))
    assert account_of(engine, "new").posts == posts
    assert engine.account("old") is None


def test_a_dormant_profile_moves_too(engine):
    others = [Post(f"other{n}", "hi", ts=START + 400 * DAY + n) for n in range(60)]
    engine.process(posts_by("old", OWNER, ts=START) + others)
    assert engine.process(renamed(INTRUDER, ts=START + 401 * DAY)).verdicts[-1].detectors["mismatch"].verdict == "flag"


def test_an_allowed_former_name_stays_allowed(make_engine):
    assert make_engine(allow={"accounts": ["old"]}).process(renamed([ADVERT])).suppressed == [("spam", "allowed")]


@pytest.mark.parametrize("erased", [False, True])
def test_between_partitions_the_posts_that_did_not_wait_are_judged_again(erased, engine):
    there, here = MemoryStore(), MemoryStore()

    def process(events, store):
        return engine.process(events, [Arrival(START, START, in_order=True)] * len(events), store)

    process(posts_by("old", OWNER), there)
    asked = process(renamed(INTRUDER), here)
    assert "mismatch" not in [alert.detector for alert in asked.alerts]
    [answer] = process(asked.transfers * 2, there).transfers
    process([Erase("new")] * erased, here)
    alerts = process([answer, answer], here).alerts
    assert [alert.account for alert in alerts if alert.detector == "mismatch"] == ["new"] * (not erased)
    record = engine.account("new", here)
    assert (record and record.posts_seen) == (None if erased else len(OWNER + INTRUDER))
    assert engine.account("old", there) is None
