"""Writes the engine's notices to the database, and keeps each case's summary in step with its alerts."""

import sqlite3
import time
from collections.abc import Iterable, Mapping
from itertools import repeat
from math import inf

import msgspec

from streamstylo.events import DAY
from streamstylo.results import Decided, Erased, HighScore, Notice, Raised, Removed
from streamstylo.review.database import Database
from streamstylo.review.ranking import harm_of, kind_of, looks_stolen

MAX_SCORES = 500_000  # the latest; enough for tuning, in 60 MB
EXPIRY_SECONDS = 600  # between two calls of `expire`
ON_POST = "(account, detector, post_id) = (?, ?, ?)"
decode_raised = msgspec.json.Decoder(Raised).decode


def record(
    database: Database, notices: Iterable[tuple[float, Notice]], offsets: Mapping[str, int] | None = None
) -> None:
    """Store notices, each with the time of its arrival, and how far they were read. They may come twice."""
    with database.transaction() as db:
        changed: set[str] = set()
        for received, notice in notices:
            match notice:
                case HighScore():
                    changed.update(_add_score(db, notice, received))
                case Raised():
                    changed.update(_add_alert(db, notice, received))
                case Decided():
                    changed.update(_decide(db, notice))
                case Removed():
                    changed.update(_remove_text(db, notice))
                case Erased():
                    changed.update(_erase(db, notice.account))
        _sum_up(db, changed)
        db.executemany("REPLACE INTO offsets VALUES (?, ?)", (offsets or {}).items())


def record_now(database: Database, notices: Iterable[Notice]) -> None:
    record(database, zip(repeat(time.time()), notices))


def read_offsets(database: Database) -> dict[str, int]:
    with database.transaction() as db:
        return dict(db.execute("SELECT * FROM offsets"))


def clear(database: Database) -> None:
    with database.transaction() as db:
        for table in "cases", "alerts", "decisions", "scores", "offsets", "webhooks":
            db.execute(f"DELETE FROM {table}")


def expire(database: Database, now: float, days: float) -> None:
    with database.transaction() as db:
        oldest = (now - days * DAY,)
        cases = {case for (case,) in db.execute("DELETE FROM alerts WHERE received < ? RETURNING case_id", oldest)}
        db.execute("DELETE FROM decisions WHERE sent < ?", oldest)
        db.execute(
            "DELETE FROM scores WHERE received < ? OR rowid <= (SELECT max(rowid) FROM scores) - ?",
            (*oldest, MAX_SCORES),
        )
        _sum_up(db, cases)


def _add_score(db: sqlite3.Connection, notice: HighScore, received: float) -> list[str]:
    db.execute("REPLACE INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*msgspec.structs.astuple(notice), received))
    return [notice.case] if notice.case else []


def _add_alert(db: sqlite3.Connection, raised: Raised, received: float) -> list[str]:
    alert = raised.alert
    assert alert.case
    if db.execute("SELECT 1 FROM alerts WHERE id = ?", [alert.id]).fetchone():
        return []
    db.execute(
        "INSERT INTO cases (id, detector, shadow, opened) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (alert.case, alert.detector, alert.shadow, received),
    )
    key = alert.account, alert.detector, alert.label_id
    earlier = db.execute(f"SELECT label, moderator, note FROM decisions WHERE {ON_POST}", key).fetchone()
    decision = earlier if earlier and not raised.edited else (None, None, None)
    number = db.execute(
        "INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?, ?)",
        (alert.id, alert.case, *key, alert.score, looks_stolen(alert), received, *decision, _words(raised)),
    ).lastrowid
    db.execute("INSERT INTO bodies VALUES (?, ?)", (number, msgspec.json.encode(raised)))
    return [alert.case]


def _words(raised: Raised) -> str:
    a = raised.alert
    fields = a.account, a.name, a.post_id, a.channel, a.channel_name, a.case, a.excerpt, *(r.text for r in a.reasons)
    return "\n".join(filter(None, fields)).casefold().replace("\0", " ")  # SQLite's search stops at a NUL


def _decide(db: sqlite3.Connection, notice: Decided) -> list[str]:
    key, decision = (notice.account, notice.detector, notice.post_id), (notice.label, notice.moderator, notice.note)
    alerts = db.execute(f"SELECT case_id, score FROM alerts WHERE {ON_POST}", key).fetchall()
    last = db.execute(f"SELECT sent, score FROM decisions WHERE {ON_POST}", key).fetchone()
    last_sent, last_score = last or (-inf, None)
    score = max((score for _, score in alerts), default=last_score if notice.score is None else notice.score)
    if score is None or notice.sent < last_sent:  # the post is unknown, or a later decision is in force
        return []
    db.execute("REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*key, *decision, notice.sent, score))
    db.execute(f"UPDATE alerts SET (label, moderator, note) = (?, ?, ?) WHERE {ON_POST}", (*decision, *key))
    return [case for case, _ in alerts]


def _remove_text(db: sqlite3.Connection, notice: Removed) -> list[str]:
    """An alert keeps what was posted before an edit, or editing a scam away would hide it."""
    changed = []
    rows = db.execute(
        "SELECT number, raised FROM alerts JOIN bodies USING (number) WHERE account = ?", [notice.account]
    )
    for number, before in rows.fetchall():
        raised = decode_raised(before)
        alert, evidence = raised.alert, raised.alert.evidence
        is_gone = notice.deleted and alert.post_id == notice.post_id
        if is_gone:
            alert.excerpt, alert.reasons, alert.url = "", [], None
        if notice.deleted or alert.post_id != notice.post_id:
            for posts in raised.earlier, evidence.earlier, evidence.latest:
                posts[:] = [post for post in posts if post.post_id != notice.post_id]
        if (after := msgspec.json.encode(raised)) != before:
            db.execute("UPDATE bodies SET raised = ? WHERE number = ?", (after, number))
            db.execute(
                "UPDATE alerts SET words = ?, deleted = deleted OR ? WHERE number = ?",
                (_words(raised), is_gone, number),
            )
            changed.append(alert.case or "")
    if notice.deleted:  # so that it is not offered for a label
        db.execute(
            "UPDATE scores SET post_id = NULL WHERE account = ? AND post_id = ?", (notice.account, notice.post_id)
        )
    return changed


def _erase(db: sqlite3.Connection, account: str) -> list[str]:
    db.execute("DELETE FROM scores WHERE account = ?", [account])
    db.execute("DELETE FROM decisions WHERE account = ?", [account])
    return [case for (case,) in db.execute("DELETE FROM alerts WHERE account = ? RETURNING case_id", [account])]


def _sum_up(db: sqlite3.Connection, cases: Iterable[str]) -> None:
    for case in cases:
        detector, alerts, accounts, stolen, score, decided, lowest, highest = db.execute(
            """SELECT detector, count(*), count(DISTINCT account), max(stolen), max(score),
                count(label), min(label), max(label)
            FROM alerts WHERE case_id = ?""",
            [case],
        ).fetchone()
        if not alerts:
            db.execute("DELETE FROM cases WHERE id = ?", [case])
            continue
        [flagged] = db.execute("SELECT max(count(*), ?) FROM scores WHERE case_id = ?", (alerts, case)).fetchone()
        [shown] = db.execute(
            """SELECT id FROM alerts WHERE case_id = ?
            ORDER BY label IS NOT NULL, deleted, stolen DESC, score DESC, number LIMIT 1""",
            [case],
        ).fetchone()
        kind, label = kind_of(detector, accounts, stolen), lowest if decided == alerts and lowest == highest else None
        db.execute(
            "UPDATE cases SET (open, label, kind, harm, strength, alerts, flagged, shown) = (?, ?, ?, ?, ?, ?, ?, ?)"
            " WHERE id = ?",
            (decided < alerts, label, kind, harm_of(kind), flagged * score, alerts, flagged, shown, case),
        )
