"""Connection options for every Kafka client, and plain words for what goes wrong."""

import asyncio
import logging
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from kafka import KafkaAdminClient
from kafka import errors as kafka_errors

from streamstylo.errors import UserError
from streamstylo.service.limits import BATCH_BYTES, MAX_MESSAGE_BYTES
from streamstylo.settings import Settings

T = TypeVar("T")

IDLE_MS = 180_000  # Azure drops a connection that is idle for 240 s, without telling the client

# By a sign in the client's errors; the first that fits is given.
ADVICE = {
    "SaslAuthenticationFailed": "it refused the login. Check kafka.username, kafka.password and kafka.sasl_mechanism.",
    "UnsupportedSaslMechanism": "it does not offer this kafka.sasl_mechanism.",
    "CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted for this host name. Check kafka.ca_file.",
    "CERTIFICATE": "it refused the client's certificate. Check kafka.cert_file and kafka.key_file.",
    "Handshake failed": "the TLS handshake failed. If this port has no TLS, set kafka.tls to false.",
    "ECONNREFUSED": "nothing listens there. Set STREAMSTYLO_BROKER, or start one with `streamstylo servers`.",
    "DNS Resolution": "the host name is unknown. Check STREAMSTYLO_BROKER.",
    "invalid literal": "the address must be HOST:PORT, or several with commas between.",
}
OTHERWISE = "it does not answer as Kafka. Check the address, and whether it needs kafka.tls or kafka.username."


def silence_libraries() -> None:
    """They log each retry with a traceback, and some log payloads. What matters is raised as well."""
    for name in ("kafka", "aiokafka", "faust", "mode", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)


def brokers(settings: Settings) -> list[str]:
    addresses = [address.strip().rpartition("://")[2] for address in settings.broker.split(",")]
    return [address if ":" in address else f"{address}:9092" for address in addresses]


def client_options(settings: Settings) -> dict[str, Any]:
    """The arguments that aiokafka's clients share. `connect` gives them to kafka-python's too."""
    kafka, login = settings.kafka, _login(settings)
    tls = bool(login or kafka.ca_file or kafka.cert_file) if kafka.tls is None else kafka.tls
    return {
        "bootstrap_servers": brokers(settings),
        "client_id": "streamstylo",
        "connections_max_idle_ms": IDLE_MS,
        "metadata_max_age_ms": IDLE_MS,
        "security_protocol": ("SASL_" if login else "") + ("SSL" if tls else "PLAINTEXT"),
        "ssl_context": _tls_context(settings) if tls else None,
        **login,
    }


def producer_options(settings: Settings) -> dict[str, Any]:
    """For aiokafka's producers."""
    return {**client_options(settings), "max_batch_size": BATCH_BYTES, "max_request_size": MAX_MESSAGE_BYTES}


def transaction_timeout_ms(settings: Settings) -> int:
    """Longer than a session, so that a worker which still holds its partitions does not lose its transaction."""
    return int(2000 * settings.kafka.session_timeout_seconds)


def _login(settings: Settings) -> dict[str, Any]:
    kafka, oauth = settings.kafka, settings.oauth
    if kafka.sasl_mechanism == "OAUTHBEARER" or oauth.token_url or oauth.token_file:
        from streamstylo.service.oauth import AsyncTokenProvider

        if kafka.username or not (oauth.token_file or (oauth.token_url and oauth.client_id and oauth.client_secret)):
            raise UserError(
                "OAUTHBEARER takes oauth.token_url with oauth.client_id and oauth.client_secret, "
                "or oauth.token_file, and no kafka.username."
            )
        return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": AsyncTokenProvider(oauth)}
    if bool(kafka.username) != bool(kafka.password):
        raise UserError("Set both kafka.username and kafka.password, or neither.")
    if not kafka.username:
        return {}
    return {
        "sasl_mechanism": kafka.sasl_mechanism,
        "sasl_plain_username": kafka.username,
        "sasl_plain_password": kafka.password,
    }


def _tls_context(settings: Settings) -> ssl.SSLContext:
    kafka = settings.kafka
    try:
        context = ssl.create_default_context(cafile=kafka.ca_file)
        if kafka.cert_file:
            context.load_cert_chain(kafka.cert_file, kafka.key_file)
    except OSError as error:
        files = ", ".join(filter(None, (kafka.ca_file, kafka.cert_file, kafka.key_file)))
        raise UserError(f"Cannot read the TLS files {files}: {error}") from None
    return context


@contextmanager
def connect(settings: Settings, client: Any = KafkaAdminClient, **options: Any) -> Iterator[Any]:
    """A kafka-python client, by default for administration. Kafka's errors inside the block become `UserError`."""
    silence_libraries()
    timeout_ms = int(settings.kafka.connect_timeout_seconds * 1000)
    arguments = {**client_options(settings), "bootstrap_timeout_ms": timeout_ms, "reconnect_backoff_max_ms": 1000}
    if arguments.get("sasl_mechanism") == "OAUTHBEARER":
        from streamstylo.service.oauth import TokenProvider, tokens_of

        tokens_of(settings.oauth).current()  # so that a wrong login is named, not tried until the time is up
        arguments["sasl_oauth_token_provider"] = TokenProvider(settings.oauth)
    with _logged_errors() as causes:
        try:
            connected = client(**arguments, **options)
        except (kafka_errors.KafkaError, OSError, ValueError) as error:
            raise UserError(_why_not_connected(settings, [error, *causes])) from None
    try:
        yield connected
    except kafka_errors.KafkaError as error:
        raise UserError(f"Kafka at {settings.broker} failed a request: {error}") from None
    finally:
        connected.close()


async def when_reachable(request: Callable[..., T], *arguments: Any) -> T:
    """A kafka-python request, off the event loop. It waits while Kafka is away, which the lag monitor reports."""
    while True:
        with suppress(kafka_errors.KafkaError):
            return await asyncio.to_thread(request, *arguments)
        await asyncio.sleep(0.5)


@contextmanager
def _logged_errors() -> Iterator[list[Exception]]:
    """kafka-python raises a bare time-out when it cannot connect, and tells the cause only to its log."""
    errors: list[Exception] = []

    def keep(record: logging.LogRecord) -> bool:
        errors.extend(argument for argument in record.args or () if isinstance(argument, Exception))
        return False

    logger = logging.getLogger("kafka.net.manager")
    logger.setLevel(logging.WARNING)
    logger.addFilter(keep)
    try:
        yield errors
    finally:
        logger.setLevel(logging.NOTSET)
        logger.removeFilter(keep)


def _why_not_connected(settings: Settings, errors: list[Exception]) -> str:
    said, login = " ".join(map(str, errors)), _login(settings)
    advice = next((advice for sign, advice in ADVICE.items() if sign in said), None)
    if advice is None and login and "socket disconnected" in said:  # the broker may hang up before its answer is read
        advice = ADVICE["SaslAuthenticationFailed"]
    if advice == ADVICE["SaslAuthenticationFailed"] and not settings.kafka.username:
        advice = "it refused the token. Check its audience and scope, and oauth.extensions."
    return f"Cannot connect to Kafka at {settings.broker}: {advice or OTHERWISE}"
