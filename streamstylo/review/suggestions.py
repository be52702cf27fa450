"""Posts that passed but are worth a label, since alerts alone never show what is missed."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain, islice, zip_longest

from msgspec import Struct

from streamstylo.results import AccountRecord, HeldPost
from streamstylo.review.database import Database
from streamstylo.settings import Settings

OFFERED = 6  # about a minute's work for a moderator
CANDIDATES = 12  # for each detector; more than are offered, as some are no longer stored
LATEST_SCORES = 20_000  # only these are searched, as older posts are seldom still stored


class Suggestion(Struct):
    detector: str
    account: str
    name: str | None
    score: float
    post: HeldPost


class Suggestions(Struct):
    posts: list[Suggestion]


def suggestions(
    database: Database, settings: Settings, detectors: Iterable[str], look_up: Callable[[str], AccountRecord | None]
) -> Suggestions:
    """The nearest misses, from each detector in turn: the models are least sure of these, and so learn most."""
    # One post cannot show whether its account's owner wrote it.
    lists = [_near_misses(database, name, settings) for name in detectors if name != "mismatch"]
    record_of = cache(look_up)
    found = (
        Suggestion(detector, account, record.name, score, post)
        for detector, account, post_id, score in filter(None, chain.from_iterable(zip_longest(*lists)))
        if (record := record_of(account))
        for post in record.posts
        if post.id == post_id and post.text and detector not in post.flagged
    )
    return Suggestions(list(islice(found, OFFERED)))


def _near_misses(database: Database, detector: str, settings: Settings) -> list[tuple[str, str, str, float]]:
    """One for each account on which this detector has neither an alert nor a decision."""
    with database.transaction() as db:
        # A + keeps SQLite from the index on that column, through which it would read every score.
        return db.execute(
            """SELECT detector, account, post_id, max(score) AS highest FROM scores AS s
            WHERE rowid > (SELECT max(rowid) FROM scores) - ? AND +detector = ? AND score < ? AND post_id IS NOT NULL
            GROUP BY +account
            HAVING NOT EXISTS (SELECT 1 FROM alerts WHERE (account, detector) = (s.account, s.detector))
            AND NOT EXISTS (
                SELECT 1 FROM decisions WHERE (account, detector) = (s.account, s.detector) AND label IS NOT NULL
            )
            ORDER BY highest DESC LIMIT ?""",
            (LATEST_SCORES, detector, settings.detector(detector).threshold, CANDIDATES),
        ).fetchall()
