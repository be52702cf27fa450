"""Reads cases from the database, worst first."""

import sqlite3
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from streamstylo.results import AccountRecord, Alert, Excerpt
from streamstylo.review.database import Database
from streamstylo.review.ranking import title_of, why
from streamstylo.review.recording import decode_raised

Status = Literal["open", "decided", "all"]
IS_OPEN = {"open": "open = 1", "decided": "open = 0", "all": "1"}
COLUMNS = "id, detector, kind, open, label, shadow, opened, alerts, flagged, shown"
RANKED = "ORDER BY open DESC, shadow, harm DESC, strength DESC, number"
NAMED_ACCOUNTS = 3  # as many as fit a sentence
MAX_FOUND = 1000  # a search gives only the latest cases, as ranking all that hold a common word is slow
MAX_RELATED = 10  # other cases of the account that are shown below a case


class Case(Struct):
    id: str
    detector: str
    kind: str  # "wave", "stolen", or else the detector
    title: str
    why: str
    accounts: list[str]
    names: list[str]  # of the first few, as they show on the platform
    status: Literal["open", "decided"]  # open while any of its alerts is undecided
    label: bool | None  # if all its alerts were decided alike
    shadow: bool
    opened: float
    alerts: int
    flagged_posts: int  # those held back by cool-downs too
    alert: Alert  # the strongest, of the undecided ones if there are any


class Queue(Struct):
    cases: list[Case]
    total: int
    next_offset: int | None


class Member(Struct):
    """One alert of a case, with the account's posts before it and the decision on it."""

    alert: Alert
    earlier: list[Excerpt]
    deleted: bool
    label: bool | None
    moderator: str | None
    note: str | None


class CaseDetail(Struct):
    case: Case
    members: list[Member]
    next_offset: int | None
    related: list[Case]  # other cases of its account, unless it is a wave


class Backlog(Struct):
    detector: str
    shadow: bool
    cases: int
    oldest: float


def queue(database: Database, status: Status, search: str, offset: int, limit: int) -> Queue:
    where, words = IS_OPEN[status], search.casefold().replace("\0", " ").split()
    with database.transaction() as db:
        if words:
            matching = db.execute(
                f"""SELECT DISTINCT cases.number FROM alerts NOT INDEXED CROSS JOIN cases ON cases.id = case_id
                WHERE {" AND ".join(["instr(words, ?)"] * len(words))} AND {where}
                ORDER BY alerts.number DESC LIMIT ?""",
                (*words, MAX_FOUND),
            )
            where = f"number IN ({', '.join(str(number) for (number,) in matching)})"
        [total] = db.execute(f"SELECT count(*) FROM cases WHERE {where}").fetchone()
        query = f"SELECT {COLUMNS} FROM cases WHERE {where} {RANKED} LIMIT ? OFFSET ?"
        rows = db.execute(query, (limit, offset)).fetchall()
        return Queue([_case(db, row) for row in rows], total, offset + limit if offset + limit < total else None)


def find_case(database: Database, case_id: str) -> Case | None:
    with database.transaction() as db:
        row = db.execute(f"SELECT {COLUMNS} FROM cases WHERE id = ?", [case_id]).fetchone()
        return _case(db, row) if row else None


def case_detail(database: Database, case_id: str, offset: int, limit: int) -> CaseDetail | None:
    with database.transaction() as db:
        if not (case := find_case(database, case_id)):
            return None
        others = db.execute(
            f"""SELECT {COLUMNS} FROM cases WHERE id != ? AND id IN (SELECT case_id FROM alerts WHERE account = ?)
            {RANKED} LIMIT ?""",
            (case_id, case.alert.account, 0 if case.kind == "wave" else MAX_RELATED),
        )
        related = [_case(db, row) for row in others.fetchall()]
        following = offset + limit if offset + limit < case.alerts else None
        return CaseDetail(case, _members(db, "case_id", case_id, offset, limit), following, related)


def members_of(database: Database, case_id: str) -> list[Member]:
    with database.transaction() as db:
        return _members(db, "case_id", case_id)


def with_alerts(database: Database, account: str, record: AccountRecord | None) -> AccountRecord | None:
    """Completes what the engine holds on an account. Its alerts can outlast that."""
    with database.transaction() as db:
        alerts = [member.alert for member in _members(db, "account", account)]
    return replace(record or AccountRecord(account, None, 0, (), {}, [], []), alerts=alerts) if alerts else record


def backlog(database: Database) -> list[Backlog]:
    with database.transaction() as db:
        rows = db.execute("SELECT detector, shadow, count(*), min(opened) FROM cases WHERE open GROUP BY 1, 2")
        return [Backlog(detector, bool(shadow), cases, oldest) for detector, shadow, cases, oldest in rows]


def _members(db: sqlite3.Connection, column: str, value: str, offset: int = 0, limit: int = -1) -> list[Member]:
    rows = db.execute(
        f"""SELECT raised, deleted, label, moderator, note
        FROM (SELECT * FROM alerts WHERE {column} = ? ORDER BY number LIMIT ? OFFSET ?)
        JOIN bodies USING (number) ORDER BY number""",
        (value, limit, offset),
    )
    return [
        Member((raised := decode_raised(body)).alert, raised.earlier, bool(deleted), _flag(label), moderator, note)
        for body, deleted, label, moderator, note in rows
    ]


def _case(db: sqlite3.Connection, row: tuple[Any, ...]) -> Case:
    case_id, detector, kind, is_open, label, shadow, opened, alerts, flagged, shown = row
    accounts = [name for (name,) in db.execute("SELECT DISTINCT account FROM alerts WHERE case_id = ?", [case_id])]
    alert = _alert(db, "id = ?", shown)
    named = [_alert(db, "case_id = ? AND account = ?", case_id, account) for account in accounts[:NAMED_ACCOUNTS]]
    return Case(
        id=case_id,
        detector=detector,
        kind=kind,
        title=title_of(kind),
        why=why(kind, len(accounts), alert),
        accounts=accounts,
        names=[one.name or one.account for one in named],
        status="open" if is_open else "decided",
        label=_flag(label),
        shadow=bool(shadow),
        opened=opened,
        alerts=alerts,
        flagged_posts=flagged,
        alert=alert,
    )


def _alert(db: sqlite3.Connection, where: str, *values: str) -> Alert:
    [body] = db.execute(f"SELECT raised FROM alerts JOIN bodies USING (number) WHERE {where}", values).fetchone()
    return decode_raised(body).alert


def _flag(value: int | None) -> bool | None:
    return None if value is None else bool(value)
