"""Sends one message for each new live case. What waits is in the database, and so survives a restart."""

import hmac
import logging
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import httpx
import msgspec

from streamstylo.errors import UserError
from streamstylo.events import DAY, HOUR
from streamstylo.review.cases import Case, find_case
from streamstylo.review.database import Database
from streamstylo.review.messages import SERVICES
from streamstylo.settings.review import WebhookSettings

log = logging.getLogger(__name__)

OUTCOMES = ("sent", "retried", "failed")
TIMEOUT_SECONDS = 15
MAX_ATTEMPTS, MAX_BACKOFF_SECONDS = 36, HOUR  # the waits double from a second, and add up to a day
RUN_SECONDS = 1  # of sending in one go, so that a stop need not wait for a backlog
TRANSIENT = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def start_webhooks(
    database: Database, settings: WebhookSettings, url: str, count: Callable[[str, str], None]
) -> list["Webhook"]:
    """A webhook gets only the cases that open after it was first set, so a rebuilt database announces no old ones."""
    with database.transaction() as db:
        for name in SERVICES:
            if getattr(settings, name):
                db.execute("INSERT OR IGNORE INTO webhooks (name, since) VALUES (?, ?)", (name, time.time()))
            else:
                db.execute("DELETE FROM webhooks WHERE name = ?", [name])
    return [Webhook(name, database, settings, url, count) for name in SERVICES if getattr(settings, name)]


def waiting(database: Database) -> int:
    with database.transaction() as db:
        return db.execute("SELECT count(*) FROM deliveries").fetchone()[0]


class Webhook:
    def __init__(
        self, name: str, database: Database, settings: WebhookSettings, url: str, count: Callable[[str, str], None]
    ) -> None:
        self._name, self._database, self._url, self._count = name, database, url, count
        self._service, self._gather_seconds = SERVICES[name], settings.gather_seconds
        self._key = _signing_key(settings.secret) if name == "json" else None
        try:
            self._address = httpx.URL(getattr(settings, name))
        except httpx.InvalidURL:  # its message would show the address, which is a secret
            raise UserError(f"The setting `webhooks.{name}` is not a web address.") from None
        self._http = httpx.Client(timeout=TIMEOUT_SECONDS, headers={"Content-Type": "application/json"})

    def send_due(self, clock: Callable[[], float] = time.time) -> None:
        """The worst case first, since a service's limit can leave a backlog."""
        self._queue_new_cases()
        until = time.monotonic() + RUN_SECONDS
        while time.monotonic() < until and (delivery := self._next(clock())):
            number, case_id, attempts = delivery
            case = find_case(self._database, case_id)
            retry, pause = self._send(case, attempts, clock) if case and case.status == "open" else (False, 0.0)
            backoff = min(MAX_BACKOFF_SECONDS, 2**attempts)
            with self._database.transaction() as db:
                key, where = (self._name, number), "WHERE webhook = ? AND case_number = ?"
                if retry:
                    db.execute(
                        f"UPDATE deliveries SET attempts = attempts + 1, due = ? {where}", (clock() + backoff, *key)
                    )
                else:
                    db.execute(f"DELETE FROM deliveries {where}", key)
                db.execute("UPDATE webhooks SET paused_until = ? WHERE name = ?", (clock() + pause, self._name))

    def _queue_new_cases(self) -> None:
        with self._database.transaction() as db:
            since, last = db.execute("SELECT since, last_case FROM webhooks WHERE name = ?", [self._name]).fetchone()
            [newest] = db.execute("SELECT max(number) FROM cases").fetchone()
            if (newest or 0) > last:
                db.execute(
                    """INSERT INTO deliveries SELECT ?, number, opened + ?, 0 FROM cases
                    WHERE number > ? AND opened >= ? AND NOT shadow""",
                    (self._name, self._gather_seconds, last, since),
                )
                db.execute("UPDATE webhooks SET last_case = ? WHERE name = ?", (newest, self._name))

    def _next(self, now: float) -> tuple[int, str, int] | None:
        with self._database.transaction() as db:
            return db.execute(
                """SELECT number, id, attempts FROM webhooks CROSS JOIN deliveries ON webhook = name
                CROSS JOIN cases ON number = case_number WHERE name = ?1 AND paused_until <= ?2 AND due <= ?2
                ORDER BY harm DESC, strength DESC, number LIMIT 1""",
                (self._name, now),
            ).fetchone()

    def _send(self, case: Case, attempts: int, clock: Callable[[], float]) -> tuple[bool, float]:
        """Whether to try again, and for how long to send nothing at all."""
        body = msgspec.json.encode(self._service.message(case, f"{self._url}/#/case/{case.id}"))
        headers = _signed(self._key, f"case_{case.id}", int(clock()), body) if self._key else {}
        pause = self._service.spacing_seconds
        try:
            with self._http.stream("POST", self._address, content=body, headers=headers) as answer:
                status, pause = answer.status_code, max(pause, _asked_pause(answer, clock()))
        except httpx.HTTPError as error:
            cause, retry = type(error).__name__, True
        else:
            if answer.is_success:
                self._count(self._name, "sent")
                return False, pause
            cause = f"status {status}"
            is_final = status == HTTPStatus.GONE or not self._service.retries_refusals
            retry = answer.is_server_error or status in TRANSIENT or not is_final
        retry = retry and attempts + 1 < MAX_ATTEMPTS
        self._count(self._name, "retried" if retry else "failed")
        if not retry or not attempts:
            log.warning(
                "The %s webhook got %s for case %s; %s",
                self._name,
                cause,
                case.id,
                "trying again" if retry else "giving up",
            )
        return retry, max(pause, 1.0)  # a service that is down gets no flood of other cases


def _asked_pause(answer: httpx.Response, now: float) -> float:
    headers = answer.headers
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    asked = headers.get("retry-after") or (headers.get("x-ratelimit-reset-after", "") if is_spent else "")
    with suppress(ValueError):
        return min(DAY, float(asked))
    with suppress(ValueError):
        return min(DAY, parsedate_to_datetime(asked).timestamp() - now)
    return 0.0


def _signing_key(secret: str | None) -> bytes:
    with suppress(ValueError):
        if secret and secret.startswith("whsec_") and (key := b64decode(secret.removeprefix("whsec_"), validate=True)):
            return key
    raise UserError("`webhooks.json` needs `webhooks.secret`: whsec_ and then the output of `openssl rand -base64 32`.")


def _signed(key: bytes, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    """As the Standard Webhooks specification has it."""
    signature = b64encode(hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": str(timestamp), "webhook-signature": f"v1,{signature}"}
