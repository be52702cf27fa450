"""From posts to ranked cases."""

import sqlite3
from contextlib import closing

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.errors import UserError
from streamstylo.events import DAY, Delete, Erase, Feedback, Post
from streamstylo.results import Decided, Erased, HighScore, Removed
from streamstylo.review import recording
from streamstylo.review.cases import members_of, queue
from streamstylo.review.database import FILE_NAME, Database
from streamstylo.review.decisions import Decision, feedback_on
from tests.review.notices import raised, store
from tests.reviewing import OTHER_ADVERT
from tests.samples import ADVERT, HONEST, START, TIMELINES, posts_by


def listed(database, status="all", search=""):
    return queue(database, status, search, 0, 500).cases


@pytest.fixture
def feed(engine, database):
    def take(*events, engine=engine):
        outcome = engine.process(events)
        store(database, outcome.notices)
        return outcome

    return take


def test_a_wave_is_one_case_with_all_its_accounts(feed, database):
    posts = [
        Post(f"b{n}", ADVERT, f"p{n}", START + n, name=f"Bot {n}", url=f"https://x.example/{n}") for n in range(60)
    ]
    alerts = feed(*posts).alerts
    [case] = listed(database)
    assert (case.kind, len(case.accounts), {alert.case for alert in alerts}) == ("wave", 60, {case.id})
    assert case.why.startswith("60 accounts")
    assert (alerts[7].name, alerts[7].url) == ("Bot 7", "https://x.example/7")


def test_an_accounts_alerts_share_a_case_until_a_long_pause_or_a_dismissal(feed):
    def case_at(day, text):
        # Others' posts carry the clock along.
        others = [Post(f"other{n}", "hello", f"o{day}-{n}", START + day * DAY) for n in range(5)]
        return feed(*others, Post("zed", text, f"p{day}", START + day * DAY)).alerts[0].case

    first = case_at(0, ADVERT)
    assert case_at(2, OTHER_ADVERT) == first
    assert (later := case_at(20, ADVERT)) != first
    feed(Feedback("p20", "spam", False, "zed"))
    assert case_at(21, OTHER_ADVERT) not in (first, later)


def test_flags_in_a_cool_down_count_and_earlier_posts_are_shown(feed, database):
    feed(*posts_by("many", [*HONEST[:6], *[ADVERT] * 22]), Post("once", OTHER_ADVERT, "o"))
    many = next(case for case in listed(database) if case.accounts == ["many"] and case.detector == "spam")
    assert (many.alerts, many.flagged_posts) == (1, 22)
    assert listed(database)[0] == many
    assert [post.post_id for post in members_of(database, many.id)[0].earlier] == [f"many-{n}" for n in range(2, 6)]


def test_cases_rank_by_harm_then_strength_and_shadow_last(database):
    notices = [
        raised("shadowed", feature="stolen", shadow=True),
        raised("translator", detector="translated", score=1.0),
        raised("agent", detector="generated"),
        raised("weak", score=0.6),
        raised("strong", score=0.99),
        raised("changed", detector="mismatch", score=0.6),
        raised("victim", feature="stolen", score=0.6),
        *(raised(f"bot{n}", "wave", score=0.6) for n in range(3)),
    ]
    store(database, notices)
    order = ["bot0", "victim", "changed", "strong", "weak", "agent", "translator", "shadowed"]
    assert [case.accounts[0] for case in listed(database)] == order


def test_a_shadow_alert_is_a_case_and_no_alert(make_engine, feed, database):
    outcome = feed(Post("zed", ADVERT, "p1"), engine=make_engine(detectors={"spam": {"mode": "shadow"}}))
    [case] = listed(database)
    assert (outcome.alerts, outcome.verdicts[0].alerts) == ([], [])
    assert case.shadow and case.alert.excerpt == ADVERT and case.alert.reasons


@pytest.mark.parametrize("detector", ["spam", "mismatch"])
def test_history_fills_profiles_and_raises_nothing(feed, database, detector):
    *earlier, last = posts_by("zed", TIMELINES[detector] * (1 + (detector == "spam")), history=True)
    last.history = False
    assert feed(*earlier).alerts == [] and listed(database) == []
    assert detector in [alert.detector for alert in feed(last).alerts]


def test_an_alert_without_a_post_id_can_be_dismissed(feed, database):
    feed(Post("zed", ADVERT))
    [member] = members_of(database, listed(database)[0].id)
    assert feed(feedback_on(member, Decision(False))).statuses == ["feedback"]
    assert listed(database, "open") == []
    assert feed(Post("zed", OTHER_ADVERT)).alerts


def test_a_decision_teaches_the_whole_post_not_its_excerpt(feed, database):
    text = f"{ADVERT} " * 10
    feed(Post("zed", text, "p1"))
    [member] = members_of(database, listed(database)[0].id)
    assert feed(feedback_on(member, Decision(True))).labels[0].text == text != member.alert.excerpt


def test_deleted_edited_and_erased_text_leaves_the_file(engine, tmp_path):
    with closing(Database(tmp_path)) as database:

        def held(*events):
            store(database, engine.process(events).notices)
            data = b"".join(file.read_bytes() for file in tmp_path.iterdir()).lower()
            return [word for word in ("quince", "medlar", "congratulations", "zebedee") if word.encode() in data]

        posts = posts_by("zebedee", ["my quince is ripe", "my medlar is not", ADVERT])
        assert held(*posts) == ["quince", "medlar", "congratulations", "zebedee"]
        assert held(Delete("zebedee-0")) == ["medlar", "congratulations", "zebedee"]
        edits = Post("zebedee", "never mind", "zebedee-1"), Post("zebedee", "oops", "zebedee-2")
        assert held(*edits) == ["congratulations", "zebedee"]
        assert held(Delete("zebedee-2")) == ["zebedee"]
        assert listed(database, "open")[0].why.startswith("The post has been deleted")
        assert held(Erase("zebedee")) == []


def test_a_dismissed_post_that_is_edited_into_a_scam_opens_its_case_again(feed, database):
    feed(Post("zed", ADVERT, "p1"), Feedback("p1", "spam", False, "zed"), Post("zed", OTHER_ADVERT, "p1"))
    [case] = [case for case in listed(database, "open") if case.detector == "spam"]
    assert case.alert.excerpt == OTHER_ADVERT
    assert [member.label for member in members_of(database, case.id)] == [False, None]


def test_a_delete_and_an_erasure_reach_the_cases_under_a_former_name(feed, engine, database):
    feed(Post("old", ADVERT, "p1"), Post("new", "hello", "p2", former_account="old"))
    [case] = listed(database)
    feed(feedback_on(members_of(database, case.id)[0], Decision(True)), Delete("p1", "new"))
    assert listed(database)[0].alert.excerpt == "" and engine.labels.labels
    feed(Erase("new"))
    assert listed(database) == [] and not engine.labels.labels


def test_a_withdrawal_on_an_unknown_post_stores_no_name(database):
    store(database, [Decided("gone", "spam", "p1", None, 0)])
    with database.transaction() as db:
        assert "gone" not in "".join(db.iterdump())


def test_search_finds_names_ids_text_and_reasons_whatever_their_case(database):
    store(database, [raised("ann", name="Änne", text="100% free"), raised("bob", text="cheap\0 pills [?]*")])
    for search, found in {
        "änne": ["ann"],
        "BOB-0": ["bob"],
        "says pills": ["bob"],
        "%": ["ann"],
        "[?]*": ["bob"],
        "?": ["bob"],
        "ann pills": [],
    }.items():
        assert [case.accounts[0] for case in listed(database, search=search)] == found


def test_old_alerts_expire_and_a_late_copy_of_an_old_decision_changes_nothing(database):
    store(database, [raised("old"), HighScore("old", "spam", 0, "old-0", None, 0.9, None)], received=0)
    store(database, [raised("new")], received=20 * DAY)
    store(database, [Decided("new", "spam", "new-0", None, 21 * DAY), Decided("new", "spam", "new-0", True, 20 * DAY)])
    recording.expire(database, 31 * DAY, 30)
    assert [(case.accounts, case.status) for case in listed(database)] == [(["new"], "open")]
    with database.transaction() as db:
        assert "'old'" not in "".join(db.iterdump())


NAMES = st.sampled_from(["ann", "bob", "cy", "di"])
NOTICES = st.one_of(
    st.builds(raised, NAMES, st.just("wave"), number=st.just(0)),
    st.builds(raised, NAMES, number=st.just(1)),
    st.builds(
        lambda name, n, label: Decided(name, "spam", f"{name}-{n}", label, 0),
        NAMES,
        st.integers(0, 1),
        st.none() | st.booleans(),
    ),
    st.builds(lambda name: Removed(name, f"{name}-0", True), NAMES),
    st.builds(Erased, NAMES),
)


@given(st.lists(NOTICES, max_size=15), st.integers(0, 15))
def test_cases_do_not_depend_on_where_batches_end(notices, cut):
    def result(*runs):
        with closing(Database(None)) as database:
            for run in runs:
                store(database, run)
            return msgspec.json.encode(sorted(listed(database), key=lambda case: case.id))

    assert result(notices) == result(notices[:cut], notices[cut:]) == result(*([notice] for notice in notices))


def test_a_newer_or_damaged_file_is_refused_by_name(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(UserError, match="format 2"):
        Database(tmp_path)
    (tmp_path / FILE_NAME).write_text("not a database, but long enough to have a header" * 9)
    with pytest.raises(UserError, match=FILE_NAME):
        Database(tmp_path)
