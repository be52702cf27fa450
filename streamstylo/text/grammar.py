"""Grammar errors from the user's own LanguageTool server, which may be slow or gone at any moment."""

import logging
import time
from bisect import bisect_left
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from streamstylo.errors import UserError
from streamstylo.text.background import in_background
from streamstylo.text.document import GrammarError, pieces

if TYPE_CHECKING:
    from streamstylo.text.grammar_client import Client

log = logging.getLogger(__name__)

UNREACHABLE = "cannot be reached"
PUBLIC_HOSTS = ("languagetool.org", "languagetoolplus.com", "languagetool.com")
# LanguageTool checks the spelling of these languages only in a named variant.
VARIANTS = {"en": "en-US", "de": "de-DE", "pt": "pt-PT"}


@dataclass(frozen=True)
class Timeouts:
    """How long to wait for the server, in seconds."""

    first_use: float = 30  # a server loads each language when it is first asked for
    check: float = 10  # the limit for one check, and for the overtime that checks add up
    usual: float = 1  # a check's time beyond this is overtime, and a quicker check takes some off
    first_retry: float = 2  # the pause doubles with each failure, up to `last_retry`
    last_retry: float = 60


STREAM = Timeouts()
DOCUMENTS = Timeouts(first_use=300, check=300, usual=300)  # no post is held up, and a person wants the whole answer


class GrammarChecker:
    """After a failure it answers None at once, and tries the server again in the background."""

    def __init__(self, server: str, timeouts: Timeouts = STREAM) -> None:
        self._url = None if server == "local" else _own_server(server)
        self._local = server == "local"
        self._timeouts = timeouts
        self._stack = ExitStack()
        self._starting = Lock()
        self._closed = False
        self._lang = "en"  # the one last asked for
        self._clients: dict[str, Client | None] = {}  # None: the server lacks the language
        self._probe: Future[None] | None = None
        self._retry_at = 0.0
        self._failures = 0
        self._overtime = 0.0
        self.problem: str | None = None

    def usable(self) -> bool:
        """False from a failure until the server has answered quickly again."""
        if self.problem:
            self._recover()
        return self.problem is None

    def check(self, text: str, lang: str) -> list[GrammarError] | None:
        if lang == "und" or not self.usable():
            return None
        self._lang = lang
        try:
            if lang not in self._clients:
                self._clients[lang] = in_background(lambda: self._connect(lang)).result(self._timeouts.first_use)
            client = self._clients[lang]
            if client is None:
                return None
            return [error for offset, piece in pieces(text) for error in self._check_piece(client, piece, offset)]
        except Exception as error:  # whatever the server does, posts go on
            self._fail(error)
            return None

    def close(self) -> None:
        self._closed = True
        self._stop_local()

    def _stop_local(self) -> None:
        with self._starting:
            self._stack.close()
            if self._local:
                self._url = None
                self._clients.clear()

    def _server_url(self) -> str:
        with self._starting:
            if self._url is None:
                from streamstylo.servers import languagetool_server

                if self._closed:
                    raise UserError("the annotator is closed")
                self._url = self._stack.enter_context(languagetool_server())
            return self._url

    def _connect(self, lang: str) -> "Client | None":
        from streamstylo.text.grammar_client import connect

        client = connect(self._server_url(), VARIANTS.get(lang, lang), self._timeouts.first_use)
        if client is not None:
            client.matches("This is one short sentence.")
        return client

    def _check_piece(self, client: "Client", text: str, offset: int) -> list[GrammarError]:
        started = time.monotonic()
        matches = in_background(lambda: client.matches(text)).result(self._timeouts.check)
        self._overtime = max(0, self._overtime + time.monotonic() - started - self._timeouts.usual)
        if self._overtime > self._timeouts.check:
            raise TimeoutError
        if self._overtime == 0:
            self._failures = 0
        # LanguageTool counts UTF-16 units, of which an emoji has two.
        wide = [place + n for n, place in enumerate(i for i, character in enumerate(text) if character > "\uffff")]
        errors = []
        for match in matches:
            ends = (match["offset"], match["offset"] + match["length"])
            start, end = (offset + unit - bisect_left(wide, unit) for unit in ends)
            rule = match["rule"]
            errors.append(GrammarError(rule["id"], rule["category"]["id"], start, end, rule["description"]))
        return errors

    def _fail(self, error: BaseException) -> None:
        cause = _cause(error)
        if self.problem is None:
            log.warning("LanguageTool %s. Going on without grammar checks until it is back.", cause)
        self.problem = cause
        pause = min(self._timeouts.first_retry * 2 ** min(self._failures, 20), self._timeouts.last_retry)
        self._retry_at = time.monotonic() + pause
        self._failures += 1

    def _recover(self) -> None:
        if self._probe is None:
            if time.monotonic() >= self._retry_at:
                self._probe = in_background(self._answer_quickly)
        elif self._probe.done():
            error, self._probe = self._probe.exception(), None
            if error:
                self._fail(error)
            else:
                self.problem, self._overtime = None, 0
                log.warning("LanguageTool is back.")

    def _answer_quickly(self) -> None:
        if self.problem == UNREACHABLE:
            self._stop_local()  # our own server has died, and connecting starts another
        client = self._clients[self._lang] = self._connect(self._lang)
        if client is not None:
            in_background(lambda: client.matches("This is one more.")).result(self._timeouts.usual)


def _own_server(server: str) -> str:
    try:
        url = urlsplit(server if "://" in server else f"http://{server}")
        host, _ = (url.hostname or "").rstrip("."), url.port
    except ValueError:
        host = ""
    if not host or url.scheme not in ("http", "https"):
        raise UserError('The languagetool setting must be "local" or a URL such as http://127.0.0.1:8081.')
    if any(host == public or host.endswith(f".{public}") for public in PUBLIC_HOSTS):
        raise UserError('Texts never go to the public LanguageTool service. Set your own server, or "local".')
    path = url.path.rstrip("/").removesuffix("/check").removesuffix("/v2")
    return f"{url.scheme}://{url.netloc}{path}/"


def _cause(error: BaseException) -> str:
    """Our own words: the server's error may quote the text, and the library's holds the URL with its password."""
    if isinstance(error, UserError):
        return f"could not be started ({error})"
    if isinstance(error, TimeoutError) or "Timeout" in type(error.__cause__).__name__:
        return "is too slow"
    if "ConnectionError" in type(error.__cause__).__name__:
        return UNREACHABLE
    return "gave an answer that is not a check result"
