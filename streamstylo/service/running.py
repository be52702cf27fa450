"""The life of a worker process: checks, start, and a clean or a safe end."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from aiokafka.errors import KafkaError
from filelock import FileLock, Timeout
from kafka import KafkaAdminClient

from streamstylo.cache import cache_folder
from streamstylo.engine.engine import Engine
from streamstylo.errors import UserError
from streamstylo.metrics import Metrics
from streamstylo.service import topics
from streamstylo.service.app import MonitorApp
from streamstylo.service.checkpoints import SPACING
from streamstylo.service.connection import client_options, connect
from streamstylo.service.health import Health, serving
from streamstylo.service.partition import PartitionView
from streamstylo.service.sharing import Commons
from streamstylo.service.waiting import WaitingRoom
from streamstylo.service.watching import Watcher
from streamstylo.service.worker import Worker
from streamstylo.settings import Settings

log = logging.getLogger(__name__)

LEAVE_SECONDS = 10


def run_worker(settings: Settings) -> None:
    """Work until SIGTERM or Ctrl-C. Raises what stopped it otherwise; threads of Faust's may then be left."""
    health = Health(settings)
    with serving(health, settings) as url, connect(settings) as admin, _state_folder(settings) as folder:
        layout, created = topics.apply(admin, settings)
        if created:
            log.info("Created the topics %s", ", ".join(layout[role].name for role in created))
        if faults := topics.faults(admin, settings):
            raise UserError("\n".join(faults))
        for sentence in topics.advice(admin, settings):
            log.warning("%s", sentence)
        log.info("Reading %s from %s. Metrics are on %s/metrics", layout["posts"].name, settings.broker, url)
        # Not asyncio.run, which would wait without limit for tasks that hang on a broker that is gone.
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        try:
            loop.run_until_complete(_Process(settings, layout, admin, health, folder).run())
        except KafkaError as error:
            raise UserError(f"Kafka at {settings.broker} failed a request: {error}") from None


class _Process:
    def __init__(
        self, settings: Settings, layout: topics.Layout, admin: KafkaAdminClient, health: Health, folder: Path
    ) -> None:
        self._settings, self._layout, self._admin, self._health, self._folder = settings, layout, admin, health, folder
        self._view = PartitionView()
        self._engine = Engine(settings, self._view, shared_log=True)
        health.metrics = Metrics(self._engine.detector_names, self._engine.model)
        self._tasks: list[asyncio.Task[None]] = []
        gc.freeze()  # or each full collection would pause to walk all that the libraries made

    async def run(self) -> None:
        settings, layout, health = self._settings, self._layout, self._health
        loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[None] = loop.create_future()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._end)
        self._commons = Commons(self._engine, layout, client_options(settings))
        self._waiting = WaitingRoom(settings, layout, self._admin, client_options(settings))
        self._worker = Worker(settings, layout, self._engine, self._view, self._commons, health.metrics)
        self._checkpoints = self._worker.checkpoints
        self._app = MonitorApp(settings, layout, self._worker, health, self._folder, self._end)
        watcher = Watcher(
            settings,
            layout,
            self._admin,
            health,
            self._app.positions,
            lambda e: loop.call_soon_threadsafe(self._end, e),
        )
        watcher.start()
        self._spawn(self._start())
        try:
            await self._ended
            await self._finish()
        finally:
            watcher.done.set()
            self._checkpoints.generation = None
            for task in self._tasks:
                task.cancel()
            # Leaving the groups spares the other workers a session timeout.
            leaving = asyncio.gather(
                self._app.stop(), self._waiting.stop(), self._commons.stop(), return_exceptions=True
            )
            await asyncio.wait([leaving], timeout=LEAVE_SECONDS)
            for partition in self._checkpoints.partitions.values():
                partition.store.close()
            self._engine.close()

    async def _start(self) -> None:
        await self._commons.start()
        self._spawn(self._commons.follow())
        await self._commons.catch_up()
        self._spawn(self._keep_teaching())
        self._spawn(self._report())
        self._health.phase = "joining"
        self._spawn(self._watch_faust())
        await self._app.start()
        self._spawn(self._checkpoints.keep_saving())
        self._spawn(self._worker.keep_sharing())
        self._spawn(self._waiting.run(self._checkpoints.producer))

    async def _finish(self) -> None:
        self._health.phase = "stopping"
        try:
            await asyncio.wait_for(self._worker.pause(leaving=True), self._settings.kafka.session_timeout_seconds)
        except TimeoutError:
            log.warning("Stopping without a last checkpoint; the next worker will read those posts again")

    async def _watch_faust(self) -> None:
        await self._app._crashed.wait()
        raise self._app.crash_reason or RuntimeError("Faust stopped")

    async def _keep_teaching(self) -> None:
        """Bring the models up to date even when no posts come, in at most a tenth of the time."""
        health, labels_read = self._health, -1
        while True:
            began = time.monotonic()
            if labels_read != self._commons.labels_read:
                async with self._checkpoints.turn():
                    labels_read, began = self._commons.labels_read, time.monotonic()
                    health.facts = {
                        "labels": len(self._engine.labels()),
                        "fingerprint": self._engine.fingerprint(),
                    }
            await asyncio.sleep(max(1, SPACING * (time.monotonic() - began)))

    async def _report(self) -> None:
        health = self._health
        while True:
            health.metrics.accounts.set(self._checkpoints.accounts())
            health.metrics.set_annotators(self._engine.annotators())
            await asyncio.sleep(1)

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
