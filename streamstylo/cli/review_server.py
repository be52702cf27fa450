"""Wires the review server to a state folder or to Kafka."""

import gc
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from socket import socket
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout
from msgspec.structs import replace
from prometheus_client import CollectorRegistry, ProcessCollector

from streamstylo.cache import cache_folder
from streamstylo.cli.terminal import say
from streamstylo.demo import SAMPLE
from streamstylo.errors import UserError
from streamstylo.events import Event
from streamstylo.results import DETECTORS
from streamstylo.review.api import Review
from streamstylo.review.backend import TOKEN_FILE, TOKEN_VARIABLE
from streamstylo.review.database import Database
from streamstylo.review.recording import EXPIRY_SECONDS, expire
from streamstylo.review.server import Job, ReviewServer
from streamstylo.settings import Settings
from streamstylo.settings.reloading import POLL_SECONDS, LiveSettings
from streamstylo.settings.review import WebhookSettings
from streamstylo.sources.ordering import read_in_order


@contextmanager
def folder_server(
    settings: LiveSettings, listener: socket, path: Path, events: Sequence[Event] = ()
) -> Iterator[ReviewServer]:
    from streamstylo.folder import StateFolder
    from streamstylo.folder_backend import FolderBackend
    from streamstylo.metrics.collection import Metrics

    with StateFolder(path, settings.current) as folder:
        engine = folder.engine
        metrics = Metrics(engine.detector_names, engine.model)
        backend = FolderBackend(folder, metrics.observe)
        backend.apply(events)
        engine.warm_up()

        def maintain() -> None:
            settings.poll(backend.reconfigure)
            metrics.settings_valid.set(settings.is_valid)
            metrics.set_annotators(engine.models.annotators.health())
            backend.maintain()

        review = Review(folder.cases, backend, settings, engine.detector_names)
        yield ReviewServer(review, listener, path, metrics.registry, [(maintain, POLL_SECONDS)])


def serve_folder(settings: LiveSettings, listener: socket, path: Path, events: Sequence[Event] = ()) -> None:
    with folder_server(settings, listener, path, events) as server:
        _run(server, path)


def serve_demo(settings: LiveSettings, listener: socket) -> None:
    say("The posts are invented, written by a language model. The cases come from the real models.")
    settings.current = replace(settings.current, webhooks=WebhookSettings())  # invented cases must send no message
    events = [event for batch in read_in_order([SAMPLE], Settings()) for event in batch.events]
    with TemporaryDirectory(prefix="streamstylo-demo-") as folder:
        serve_folder(settings, listener, Path(folder), events)


def serve_kafka(settings: LiveSettings, listener: socket) -> None:
    from streamstylo.service.backend import kafka_backend
    from streamstylo.service.notices import reading_notices

    current = settings.current
    with (
        _own_folder(Path(current.review.folder or cache_folder() / "review" / current.kafka.group)) as folder,
        closing(Database(folder)) as database,
        kafka_backend(current, database) as backend,
        reading_notices(current, backend.layout["notices"], database) as notices,
    ):
        notices.catch_up()
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        review = Review(database, backend, settings, list(dict.fromkeys([*DETECTORS, *current.detectors])))
        jobs: list[Job] = [
            (notices.poll, 0),
            (settings.poll, POLL_SECONDS),
            (lambda: expire(database, time.time(), current.label_days), EXPIRY_SECONDS),
        ]
        _run(ReviewServer(review, listener, folder, registry, jobs), folder)


def _run(server: ReviewServer, folder: Path) -> None:
    if server.is_new_token:
        say(f"The token is {server.token}\nIt is kept in {folder / TOKEN_FILE}, and is not printed again.")
    elif not os.environ.get(TOKEN_VARIABLE):
        say(f"The token to sign in with is in {folder / TOKEN_FILE}.")
    say(f"Review the cases at {server.url}/" + f"#token={server.token}" * server.is_new_token)
    gc.freeze()  # or each full collection would pause to walk all that the libraries made
    server.run_until_signalled()


@contextmanager
def _own_folder(folder: Path) -> Iterator[Path]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(folder / "lock", timeout=0).acquire()
    except Timeout:
        raise UserError(f"Another server keeps its cases in {folder}. Set review.folder.") from None
    except OSError as error:
        raise UserError(f"Cannot keep the cases in {folder}: {error.strerror}. Set review.folder.") from None
    with lock:
        yield folder
