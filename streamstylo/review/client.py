"""How a command reaches a state folder that a review server holds."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import httpx
import msgspec

from streamstylo.errors import BadRecord, UserError
from streamstylo.events import Event, Post
from streamstylo.results import AccountRecord, Label, Verdict
from streamstylo.review.backend import ADDRESS_FILE, TOKEN_FILE, TOKEN_VARIABLE, Answer, Applied
from streamstylo.sources.contract import encode_event

EVENTS_PER_CALL = 16  # even the longest posts then stay under the limit on a body


def read_token(folder: Path) -> str:
    path = folder / TOKEN_FILE
    return (os.environ.get(TOKEN_VARIABLE) or (path.read_text() if path.exists() else "")).strip()


class ServerBackend:
    def __init__(self, folder: Path) -> None:
        self._address = (folder / ADDRESS_FILE).read_text()
        headers = {b"Authorization": f"Bearer {read_token(folder) or 'none'}".encode()}
        self._http = httpx.Client(base_url=f"{self._address}/v1", headers=headers, timeout=300, trust_env=False)

    def apply(self, events: Sequence[Event]) -> Applied:
        answers, rest = [], iter(events)
        while chunk := list(islice(rest, EVENTS_PER_CALL)):
            taken = self._call("POST", "events", b"[%s]" % b",".join(map(encode_event, chunk))).json()
            causes, statuses = {r["index"]: r["cause"] for r in taken["rejected"]}, taken["statuses"]
            if len(statuses) < len(chunk):  # its settings are stricter than this command's
                raise UserError(taken["error"])
            answers += [Answer(status, causes.get(index, "")) for index, status in enumerate(statuses)]
        return Applied(answers)

    def check(self, post: Post) -> Verdict:
        answer = self._call("POST", "check", encode_event(post))
        if answer.is_error:
            raise BadRecord(answer.json()["error"])
        return msgspec.json.decode(answer.content, type=Verdict)

    def account(self, name: str) -> AccountRecord | None:
        answer = self._call("GET", f"accounts/{quote(name, safe='').replace('.', '%2E')}")
        return None if answer.is_error else msgspec.json.decode(answer.content, type=AccountRecord)

    def labels(self) -> list[Label]:
        return msgspec.convert(self._call("GET", "labels").json()["labels"], list[Label])

    def close(self) -> None:
        self._http.close()

    def _call(self, method: str, path: str, body: bytes | None = None) -> httpx.Response:
        try:
            answer = self._http.request(method, path, content=body)
        except httpx.HTTPError as error:
            raise UserError(f"The state folder is in use, and {self._address} does not answer: {error}") from None
        if answer.status_code == 401:
            raise UserError(f"The server at {self._address} holds this folder. Set {TOKEN_VARIABLE} to its token.")
        if answer.is_error and answer.status_code not in (404, 422):
            raise UserError(f"The server at {self._address} refused: {answer.json()['error']}")
        return answer
