"""Serves /metrics and a worker's checks on threads of its own, which answer while the engine is busy or stuck."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

import msgspec

from streamstylo.errors import UserError, socket_cause
from streamstylo.metrics.collection import CONTENT_TYPE, Metrics

log = logging.getLogger(__name__)

Checks = Mapping[str, Callable[[], tuple[bool, dict[str, Any]]]]  # by path: whether all is well, and the facts


@contextmanager
def serving(
    bind: str, port: int, metrics: Callable[[], Metrics], checks: Checks | None = None, *, option: str
) -> Iterator[str]:
    """Serve in the background. Gives the base URL. `option` is how the user chooses the port."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, CONTENT_TYPE, metrics().render())
            elif checks and path in checks:
                good, facts = checks[path]()
                self._answer(200 if good else 503, "application/json", msgspec.json.encode(facts) + b"\n")
            else:
                self._answer(404, "text/plain", f"Try {' or '.join(['/metrics', *(checks or ())])}.\n".encode())

        def _answer(self, status: int, kind: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        def handle_error(self, *_: Any) -> None:
            log.debug("A health request failed", exc_info=True)  # mostly a prober that hung up

    try:
        server = Server((bind, port), Handler)
    except OSError as error:
        cause = socket_cause(error)
        raise UserError(f"Cannot serve metrics on {bind}:{port}: {cause}. Choose another port with {option}.") from None
    with server:
        Thread(target=server.serve_forever, name="health", daemon=True).start()
        try:
            yield f"http://{bind}:{server.server_port}"
        finally:
            server.shutdown()
