"""Drives the engine over files, for `scan` and `demo`."""

import gc
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from streamstylo.cli import findings, terminal
from streamstylo.cli.options import input_bytes
from streamstylo.cli.scan_outputs import Listener, Tally, check_outputs, serving_metrics, writing_csv, writing_report
from streamstylo.cli.terminal import say
from streamstylo.engine.engine import Engine
from streamstylo.settings import Settings
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.files import EventBatch, read_events
from streamstylo.sources.occurrences import with_occurrences
from streamstylo.sources.records import Rejected, place_of

FULL_DEPTH_EVENTS = 64  # about a second of work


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
            from streamstylo.folder import StateFolder

            folder = stack.enter_context(StateFolder(state, settings))
        engine = folder.engine if folder else stack.enter_context(closing(Engine(settings)))

        listeners: list[Listener] = [tally.add]
        if port:
            listeners.append(stack.enter_context(serving_metrics(engine, settings.bind, port)))
        if csv:
            listeners.append(stack.enter_context(writing_csv(csv)))
        if report:
            listeners.append(stack.enter_context(writing_report(report, files, engine, settings, tally)))

        # A batch makes many objects and no cycles, so collecting at Python's usual pace is wasted time.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(100_000)
        try:
            with terminal.progress("Scanning", input_bytes(files)) as advance:
                for batch in _batches(files, settings):
                    outcome = engine.process(batch.events)
                    batch.rejected += [Rejected(place_of(*batch.places[r.index]), r.cause) for r in outcome.rejections]
                    if batch.rejected:
                        say("\n".join(terminal.safe(f"{bad.place}: {bad.cause}") for bad in batch.rejected))
                    if verdicts:
                        findings.print_verdicts(outcome.verdicts, engine.detector_names, header=not tally.posts)
                    else:
                        findings.print_alerts(outcome.alerts)
                    for listen in listeners:
                        listen(batch, outcome)
                    # Only now: a crash may repeat this batch's alerts, but cannot lose them.
                    if folder:
                        folder.checkpoint(outcome)
                    advance(batch.bytes_read, tally.so_far())
        except KeyboardInterrupt:
            say(f"\nStopped. {tally.summary()}")
            raise
        say(tally.summary())
    return tally


def _batches(files: Sequence[str], settings: Settings) -> Iterator[EventBatch]:
    for batch in (batch for name in files for batch in with_occurrences(read_events(name, settings))):
        # A whole batch at full depth would mean minutes with no output and no progress.
        while settings.depth == "full" and len(batch.events) > FULL_DEPTH_EVENTS:
            share = batch.bytes_read * FULL_DEPTH_EVENTS // len(batch.events)
            first, rest = slice(FULL_DEPTH_EVENTS), slice(FULL_DEPTH_EVENTS, None)
            yield EventBatch(batch.events[first], bytes_read=share, places=batch.places[first])
            batch = replace(
                batch, events=batch.events[rest], places=batch.places[rest], bytes_read=batch.bytes_read - share
            )
        yield batch
