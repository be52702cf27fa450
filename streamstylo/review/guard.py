"""Who may call the server: the token, the host name, the origin of a write, and the size of a body."""

import hmac
import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from litestar.types import ASGIApp

from streamstylo.settings.review import ReviewSettings

MAX_BODY_BYTES = 4 << 20  # as much as one record may have by default
# This much of a refused body is still read, as a client that is cut off while it sends never sees the answer.
DRAINED_BYTES = 64 << 20
LOOPBACK = ("127.0.0.1", "localhost", "::1")
PUBLIC = {"/", "/page.js", "/page.css", "/openapi.json", "/metrics", "/healthz"}  # none holds a name or a post
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]


def make_token(path: Path) -> str:
    token = secrets.token_urlsafe(32)
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(token + "\n")
    return token


class Guard:
    """Runs before the router, so that no path is open by mistake."""

    def __init__(self, app: ASGIApp, settings: ReviewSettings, token: str) -> None:
        self._app, self._token, public = app, token.encode(), urlsplit(settings.url or "")
        names = (*LOOPBACK, settings.bind, public.hostname, *map(_host_name, settings.hosts))
        self._hosts, self._public_host = {name for name in names if name}, public.netloc.lower()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_with_headers(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        if not (refusal := self._refusal(scope["method"], scope["path"], headers)):
            await self._app(scope, receive, send_with_headers)
            return
        drained = DRAINED_BYTES if "expect" in headers else 0  # such a client has not started to send
        while drained < DRAINED_BYTES and (message := await receive()).get("more_body"):
            drained += len(message["body"])
        status, cause = refusal
        extra = [(b"content-type", b"application/json"), *[(b"www-authenticate", b"Bearer")] * (status == 401)]
        await send_with_headers({"type": "http.response.start", "status": status, "headers": extra})
        await send({"type": "http.response.body", "body": msgspec.json.encode({"error": cause})})

    def _refusal(self, method: str, path: str, headers: dict[str, str]) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        # Against DNS rebinding. A health probe calls by an address that the server cannot know.
        if _host_name(host) not in self._hosts and path != "/healthz":
            return 403, "This server is not known by that host name. Add it to review.hosts, or set review.url."
        if method not in ("GET", "HEAD"):
            origin = headers.get("origin", f"//{host}").lower().partition("//")[2]
            if not origin or origin not in (host, self._public_host) or headers.get("sec-fetch-site") == "cross-site":
                return 403, "Another site may not write here."
        scheme, _, token = headers.get("authorization", "").encode("latin-1").partition(b" ")
        if path not in PUBLIC and not (scheme.lower() == b"bearer" and hmac.compare_digest(token.strip(), self._token)):
            return 401, "Send the server's token as `Authorization: Bearer TOKEN`."
        if int(headers.get("content-length") or 0) > MAX_BODY_BYTES:
            return 413, f"The body is larger than {MAX_BODY_BYTES:,} bytes."
        return None


def _host_name(host: str) -> str:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name.lower()
