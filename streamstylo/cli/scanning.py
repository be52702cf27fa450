"""Drives the engine over files, for `scan` and `demo`."""

import gc
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from streamstylo.cli import findings, terminal
from streamstylo.cli.options import input_bytes
from streamstylo.cli.scan_outputs import Tally, Watcher, check_outputs, serving_metrics, writing_csv, writing_report
from streamstylo.cli.terminal import say
from streamstylo.engine.engine import Engine
from streamstylo.settings import Settings
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.files import Batch, read_events

FULL_DEPTH_EVENTS = 64


def scan_files(
    files: Sequence[str],
    settings: Settings,
    *,
    verdicts: bool = False,
    state: Path | None = None,
    report: Path | None = None,
    csv: Path | None = None,
    port: int | None = None,
) -> Tally:
    """Scan to the end, or to Ctrl-C or SIGTERM: the summary and the report then cover what was read."""
    Decoder(settings)  # refuses a wrong source before anything is opened
    check_outputs(files, [path for path in (report, csv) if path])
    tally = Tally()
    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        folder = None
        if state:
            from streamstylo.state.folder import StateFolder

            folder = stack.enter_context(StateFolder(state))
        engine = stack.enter_context(closing(Engine(settings, folder.store if folder else None)))
        if folder:
            folder.restore(engine)

        watchers: list[Watcher] = [tally.add]
        if port:
            watchers.append(stack.enter_context(serving_metrics(engine, settings.bind, port)))
        if csv:
            watchers.append(stack.enter_context(writing_csv(csv)))
        if report:
            watchers.append(stack.enter_context(writing_report(report, files, engine, settings, tally)))

        # A batch makes many objects and no cycles, so collecting at Python's usual pace is wasted time.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(100_000)
        try:
            with terminal.progress("Scanning", input_bytes(files)) as advance:
                for batch in _batches(files, settings):
                    outcome = engine.process(batch.events)
                    if batch.rejected:
                        say("\n".join(terminal.safe(f"{bad.place}: {bad.cause}") for bad in batch.rejected))
                    if verdicts:
                        findings.print_verdicts(outcome.verdicts, engine.detector_names, header=not tally.posts)
                    else:
                        findings.print_alerts(outcome.alerts)
                    for watch in watchers:
                        watch(batch, outcome)
                    # Only now: a crash may repeat this batch's alerts, but cannot lose them.
                    if folder:
                        folder.commit(engine, outcome)
                    advance(batch.bytes_read, tally.so_far())
        except KeyboardInterrupt:
            say(f"\nStopped. {tally.summary()}")
            raise
        say(tally.summary())
    return tally


def _batches(files: Sequence[str], settings: Settings) -> Iterator[Batch]:
    for batch in (batch for name in files for batch in read_events(name, settings)):
        # A whole batch at full depth would mean minutes with no output and no progress.
        while settings.depth == "full" and len(batch.events) > FULL_DEPTH_EVENTS:
            share = batch.bytes_read * FULL_DEPTH_EVENTS // len(batch.events)
            yield Batch(batch.events[:FULL_DEPTH_EVENTS], bytes_read=share)
            batch = Batch(batch.events[FULL_DEPTH_EVENTS:], batch.rejected, batch.skipped, batch.bytes_read - share)
        yield batch
