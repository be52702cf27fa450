"""Runs the review server: its socket, its token and its periodic jobs."""

import signal
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread

import uvicorn
from prometheus_client import CollectorRegistry, generate_latest

from streamstylo.errors import UserError, socket_cause
from streamstylo.review.api import Review
from streamstylo.review.app import make_app
from streamstylo.review.backend import ADDRESS_FILE, TOKEN_FILE
from streamstylo.review.client import read_token
from streamstylo.review.guard import Guard, make_token
from streamstylo.review.metrics import ReviewMetrics
from streamstylo.review.webhooks import start_webhooks
from streamstylo.settings.review import ReviewSettings

Job = tuple[Callable[[], None], float]  # and the seconds between its runs
WEBHOOK_SECONDS = 0.2  # between two looks for messages that are due
SHUTDOWN_SECONDS = 10  # for the calls in hand


@contextmanager
def listening(settings: ReviewSettings) -> Iterator[socket.socket]:
    """Taken before the models load, so that a port in use is told at once."""
    family = socket.AF_INET6 if ":" in settings.bind else socket.AF_INET
    try:
        listener = socket.create_server((settings.bind, settings.port), family=family, backlog=1024)
    except OSError as error:
        cause = socket_cause(error)
        raise UserError(f"Cannot listen on {settings.bind}:{settings.port}: {cause}. Choose another --port.") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an answer in two parts waits 40 ms
        yield listener


class ReviewServer:
    def __init__(
        self, review: Review, listener: socket.socket, folder: Path, registry: CollectorRegistry, jobs: Sequence[Job]
    ) -> None:
        settings, database = review.settings.current, review.database
        self.review = review
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self.url = (settings.review.url or self.address).rstrip("/")
        known = read_token(folder)
        self.token, self.is_new_token = known or make_token(folder / TOKEN_FILE), not known
        metrics = ReviewMetrics(registry, review)
        webhooks = start_webhooks(database, settings.webhooks, self.url, metrics.count_webhook)
        self._jobs = [*jobs, *((webhook.send_due, WEBHOOK_SECONDS) for webhook in webhooks)]
        app = Guard(make_app(review, partial(generate_latest, registry)), settings.review, self.token)
        options = {"log_config": None, "access_log": False, "server_header": False, "proxy_headers": False}
        config = uvicorn.Config(app, lifespan="off", ws="none", timeout_graceful_shutdown=SHUTDOWN_SECONDS, **options)  # type: ignore[arg-type]
        self._uvicorn, self._listener, self._folder = uvicorn.Server(config), listener, folder
        self._stopped = Event()
        self._failure: Exception | None = None

    def run(self) -> None:
        """Serve until `stop`, SIGTERM or Ctrl-C. Raises what has ended one of the jobs."""
        (self._folder / ADDRESS_FILE).write_text(self.address)
        threads = [Thread(target=self._repeat, args=job) for job in self._jobs]
        try:
            for thread in threads:
                thread.start()
            self._uvicorn.run([self._listener])
        finally:
            self._stopped.set()
            for thread in threads:
                thread.join()
            (self._folder / ADDRESS_FILE).unlink()
        if self._failure:
            raise self._failure

    def run_until_signalled(self) -> None:
        # uvicorn stops at either, and then raises the signal again, which must not skip the saving of the state.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            self.run()

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    def _repeat(self, job: Callable[[], None], seconds: float) -> None:
        try:
            job()
            while not self._stopped.wait(seconds):
                job()
        except Exception as error:
            self._failure = error
            self.stop()
