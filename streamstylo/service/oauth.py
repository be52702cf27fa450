"""Tokens for SASL OAUTHBEARER, from a token endpoint by the client-credentials grant, or from a file."""

import asyncio
import logging
import time
from pathlib import Path
from threading import Lock

import httpx
import msgspec
from aiokafka import abc, errors
from kafka.errors import KafkaConnectionError
from kafka.net.sasl import oauth

from streamstylo.errors import UserError
from streamstylo.settings.service import OAuthSettings

log = logging.getLogger(__name__)

RENEW_AT = 0.5  # of a token's life, so that a connection made with it has a while to live
TIMEOUT_SECONDS = 10


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60  # an endpoint need not say


class Tokens:
    """One for the process, so that a worker's many connections do not each ask the endpoint."""

    def __init__(self, settings: OAuthSettings) -> None:
        self._settings, self._lock = settings, Lock()
        self._token, self._renew_at, self._warned = "", 0.0, False

    def current(self) -> str:
        if self._settings.token_file:
            return self._read(Path(self._settings.token_file))
        with self._lock:
            if time.monotonic() >= self._renew_at:
                grant = self._request()
                self._token, self._renew_at = grant.access_token, time.monotonic() + RENEW_AT * grant.expires_in
            return self._token

    def for_client(self, retriable: type[Exception]) -> str:
        """A client takes a failure as a lost connection, and so keeps trying."""
        try:
            token, self._warned = self.current(), False
        except UserError as error:
            if not self._warned:
                log.warning("%s Trying again.", error)
            self._warned = True
            raise retriable(str(error)) from None
        return token

    def _read(self, file: Path) -> str:
        try:
            return file.read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeDecodeError) as error:
            raise UserError(f"Cannot read oauth.token_file: {error}.") from None

    def _request(self) -> _Grant:
        settings = self._settings
        form = {"grant_type": "client_credentials"} | ({"scope": settings.scope} if settings.scope else {})
        login = (settings.client_id or "", settings.client_secret or "")
        try:
            answer = httpx.post(settings.token_url or "", data=form, auth=login, timeout=TIMEOUT_SECONDS)
            if not answer.is_success:
                raise UserError(
                    f"oauth.token_url answered {answer.status_code}. "
                    "Check it, oauth.client_id, oauth.client_secret and oauth.scope."
                )
            return msgspec.json.decode(answer.content, type=_Grant, strict=False)
        except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError) as error:
            raise UserError(f"Cannot get a token from oauth.token_url: {error}.") from None


_tokens: dict[bytes, Tokens] = {}


def tokens_of(settings: OAuthSettings) -> Tokens:
    return _tokens.setdefault(msgspec.json.encode(settings), Tokens(settings))


class TokenProvider(oauth.AbstractTokenProvider):
    """For kafka-python."""

    def __init__(self, settings: OAuthSettings) -> None:
        self._tokens, self._extensions = tokens_of(settings), settings.extensions

    def token(self) -> str:
        return self._tokens.for_client(KafkaConnectionError)

    def extensions(self) -> dict[str, str]:
        return self._extensions


class AsyncTokenProvider(abc.AbstractTokenProvider):
    """For aiokafka and Faust."""

    def __init__(self, settings: OAuthSettings) -> None:
        self._tokens, self._extensions = tokens_of(settings), settings.extensions

    async def token(self) -> str:
        return await asyncio.to_thread(self._tokens.for_client, errors.KafkaConnectionError)

    def extensions(self) -> dict[str, str]:
        return self._extensions
