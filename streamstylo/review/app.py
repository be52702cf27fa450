"""Puts the web application together: the API, the page, metrics, and errors in plain words."""

import logging
from collections.abc import Callable
from typing import Any

import msgspec
from litestar import Litestar, Request, Response, get
from litestar.di import Provide
from litestar.exceptions import HTTPException
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme

from streamstylo.errors import BadRecord, UserError, place_of_failure
from streamstylo.metrics.collection import CONTENT_TYPE
from streamstylo.review import pages
from streamstylo.review.api import Problem, Review, ReviewController
from streamstylo.review.guard import MAX_BODY_BYTES
from streamstylo.sources.jsontext import parse_json
from streamstylo.version import __version__

log = logging.getLogger(__name__)


class JsonRequest(Request[Any, Any, Any]):
    """Reads JSON as `scan` does, with its limit on nesting, and with half an emoji mended."""

    async def json(self) -> Any:
        try:
            return parse_json(await self.body())
        except BadRecord as error:
            raise HTTPException(f"The body is unreadable: {error}.", status_code=400) from None


def make_app(review: Review, metrics: Callable[[], bytes]) -> Litestar:
    def plain(path: str, media_type: str, content: Callable[[], str | bytes]) -> Any:
        @get(path, name=path, include_in_schema=False, sync_to_thread=True)
        def answer() -> Response[str | bytes]:
            return Response(content(), media_type=media_type)

        return answer

    description = OpenAPIConfig(
        title="streamstylo",
        version=__version__,
        render_plugins=[JsonRenderPlugin()],
        components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
    )
    app: Litestar = Litestar(
        [
            ReviewController,
            plain("/", "text/html", pages.live_page),
            plain("/page.js", "text/javascript", pages.script),
            plain("/page.css", "text/css", pages.style),
            plain("/openapi.json", "application/json", lambda: msgspec.json.encode(app.openapi_schema.to_schema())),
            plain("/metrics", CONTENT_TYPE.partition("; charset")[0], metrics),
            plain("/healthz", "text/plain", lambda: "ok\n"),
        ],
        dependencies={"review": Provide(lambda: review, sync_to_thread=False)},
        exception_handlers={Exception: _problem},
        logging_config=None,
        openapi_config=description,
        request_class=JsonRequest,
        request_max_body_size=MAX_BODY_BYTES,
    )
    return app


def _problem(request: Request[Any, Any, Any], error: Exception) -> Response[Problem]:
    if isinstance(error, HTTPException):
        faults = error.extra if isinstance(error.extra, list) else []
        cause = "; ".join(map(_fault, faults)) or error.detail
        if cause in ("Not Found", "Method Not Allowed"):  # the router's
            cause = f"There is no {request.method} call at this path. /openapi.json lists the calls."
        return Response(Problem(cause), status_code=error.status_code, headers=error.headers)
    if isinstance(error, BadRecord):
        return Response(Problem(str(error)), status_code=422)
    if isinstance(error, UserError):
        return Response(Problem(str(error)), status_code=503)
    log.error("A call failed: %s", place_of_failure(error))
    return Response(Problem("The server failed. Its log says where."), status_code=500)


def _fault(fault: dict[str, str]) -> str:
    """Litestar calls the body `data`, and says only that when it is missing."""
    place = "The body" if fault.get("key", "data") == "data" else fault["key"]
    return f"{place}: {'it is empty' if fault['message'] == repr('data') else fault['message']}"
