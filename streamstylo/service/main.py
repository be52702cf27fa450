"""The life of a worker process: checks, start, and a clean or a safe end."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

from aiokafka.errors import KafkaError
from filelock import FileLock, Timeout
from kafka import KafkaAdminClient

from streamstylo.cache import cache_folder
from streamstylo.engine.engine import Engine
from streamstylo.errors import UserError
from streamstylo.metrics.collection import Metrics
from streamstylo.metrics.server import serving
from streamstylo.service import topics
from streamstylo.service.app import MonitorApp
from streamstylo.service.cluster_checks import check_cluster
from streamstylo.service.connection import connect
from streamstylo.service.deferred_events import DeferredEvents
from streamstylo.service.health import Health
from streamstylo.service.lag_monitor import LagMonitor
from streamstylo.service.queries import Responder
from streamstylo.service.shared_state import SharedStateSync
from streamstylo.service.worker import Worker
from streamstylo.settings import Settings
from streamstylo.settings.reloading import POLL_SECONDS, LiveSettings
from streamstylo.store.rocks import StoreError

log = logging.getLogger(__name__)

GC_OBJECTS = 50_000  # more than a step holds. At Python's 700, posts wait for a full collection every second or two
LEAVE_SECONDS = 10  # well within the 30 s that Kubernetes waits after SIGTERM
# The pause between reports is this many times as long as the last one took, so that a flood of labels leaves time
# for posts. It has a limit, as /readyz must stay current.
PAUSE_FACTOR, MAX_PAUSE_SECONDS = 9, 5


def run_worker(live: LiveSettings) -> None:
    """Work until SIGTERM or Ctrl-C. Raises what stopped it otherwise; threads of Faust's may then be left."""
    settings = live.current
    health = Health(settings)
    checks = {"/healthz": health.alive, "/readyz": health.ready}
    server = serving(settings.bind, settings.port, lambda: health.metrics, checks, option="--port or STREAMSTYLO_PORT")
    with server as url, connect(settings) as admin, _state_folder(settings) as folder:
        layout, created = topics.apply(admin, settings)
        if created:
            log.info("Created the topics %s", ", ".join(layout[role].name for role in created))
        faults, advice = check_cluster(admin, settings)
        if faults:
            raise UserError("\n".join(faults))
        for sentence in advice:
            log.warning("%s", sentence)
        log.info("Reading %s from %s. Metrics are on %s/metrics", layout["posts"].name, settings.broker, url)
        # Not asyncio.run, which would wait without limit for tasks that hang on a broker that is gone.
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        try:
            loop.run_until_complete(_Process(live, layout, admin, health, folder).run())
        except KafkaError as error:
            raise UserError(f"Kafka at {settings.broker} failed a request: {error}") from None


class _Process:
    def __init__(
        self, live: LiveSettings, layout: topics.Layout, admin: KafkaAdminClient, health: Health, folder: Path
    ) -> None:
        self._live, settings = live, live.current
        self._settings, self._layout, self._admin, self._health, self._folder = settings, layout, admin, health, folder
        self._engine = Engine(settings, shared_log=True)
        health.metrics = Metrics(self._engine.detector_names, self._engine.model)
        self._tasks: list[asyncio.Task[None]] = []
        self._engine.warm_up()
        gc.freeze()  # or each full collection would pause to walk all that the libraries made
        gc.set_threshold(GC_OBJECTS)

    async def run(self) -> None:
        settings, layout, health = self._settings, self._layout, self._health
        loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[None] = loop.create_future()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._end)
        self._sync = SharedStateSync(self._engine, layout, settings)
        self._deferred = DeferredEvents(settings, layout, self._admin, self._sync)
        self._worker = Worker(settings, layout, self._engine, self._sync, health.metrics)
        self._checkpoints = self._worker.checkpoints
        self._responder = Responder(settings, layout, self._engine, self._checkpoints)
        self._app = MonitorApp(settings, layout, self._admin, self._worker, health, self._folder, self._end)
        fail = partial(loop.call_soon_threadsafe, self._end)
        lag_monitor = LagMonitor(settings, layout, self._admin, health, self._app.positions, fail)
        lag_monitor.start()
        self._spawn(self._start())
        try:
            await self._ended
            await self._finish()
        finally:
            lag_monitor.done.set()
            self._checkpoints.generation = None
            for task in self._tasks:
                task.cancel()
            # Leaving the groups spares the other workers a session timeout.
            parts = self._app, self._deferred, self._sync, self._responder
            leaving = asyncio.gather(*(part.stop() for part in parts), return_exceptions=True)
            await asyncio.wait([leaving], timeout=LEAVE_SECONDS)
            is_damaged = self._ended.done() and isinstance(self._ended.exception(), StoreError)
            for partition in self._checkpoints.partitions.values():
                partition.close(destroy=is_damaged)  # or every start would meet the same bad block
            self._engine.close()

    async def _start(self) -> None:
        await self._sync.start()
        self._spawn(self._sync.follow())
        await self._sync.catch_up()
        self._spawn(self._keep_reporting())
        self._health.phase = "joining"
        self._spawn(self._watch_faust())
        await self._app.start()
        self._spawn(self._worker.run_periodic_work())
        self._spawn(self._deferred.run(self._worker.producer))
        self._spawn(self._responder.run(self._worker.producer))
        self._spawn(self._follow_settings())

    async def _finish(self) -> None:
        self._health.phase = "stopping"
        try:
            await asyncio.wait_for(self._worker.pause(leaving=True), self._settings.kafka.session_timeout_seconds)
        except TimeoutError:
            log.warning("Stopping without a last checkpoint; the next worker will read those posts again")

    async def _watch_faust(self) -> None:
        await self._app._crashed.wait()
        raise self._app.crash_reason or RuntimeError("Faust stopped")

    async def _follow_settings(self) -> None:
        while True:
            self._live.poll(self._engine.reconfigure)
            self._health.metrics.settings_valid.set(self._live.is_valid)
            await asyncio.sleep(POLL_SECONDS)

    async def _keep_reporting(self) -> None:
        """Update the metrics and /readyz. Taking the fingerprint also teaches new labels when no posts come."""
        health, engine, labels_read = self._health, self._engine, -1
        while True:
            began = time.monotonic()
            health.metrics.set_annotators(engine.models.annotators.health())
            if labels_read != self._sync.labels_read:
                labels_read = self._sync.labels_read
                health.facts = {"labels": len(engine.labels.labels), "fingerprint": engine.fingerprint()}
            await asyncio.sleep(min(MAX_PAUSE_SECONDS, max(1, PAUSE_FACTOR * (time.monotonic() - began))))

    def _spawn(self, job: Coroutine[None, None, None]) -> None:
        def check(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()):
                self._app.fail(error)

        self._tasks.append(asyncio.create_task(job))
        self._tasks[-1].add_done_callback(check)

    def _end(self, error: BaseException | None = None) -> None:
        if self._ended.done():
            return
        if error:
            self._ended.set_exception(error)
        else:
            self._ended.set_result(None)


@contextmanager
def _state_folder(settings: Settings) -> Iterator[Path]:
    """The first numbered folder that no other worker is using, so that workers can share a machine or a volume."""
    root = Path(settings.kafka.state_folder or cache_folder() / "workers") / settings.kafka.group
    for number in count():
        folder = root / str(number)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot keep state in {root}: {error.strerror}. Set kafka.state_folder.") from None
        with suppress(Timeout), FileLock(folder / "lock", timeout=0):
            yield folder
            return
