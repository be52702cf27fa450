"""Drives the engine over files, for `scan` and `demo`."""

import gc
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

from streamstylo.cli import findings, terminal
from streamstylo.cli.options import input_bytes
from streamstylo.cli.scan_outputs import Listener, Tally, check_outputs, serving_metrics, writing_csv, writing_report
from streamstylo.cli.terminal import say
from streamstylo.engine.engine import Engine
from streamstylo.events import mark_history
from streamstylo.results import Verdict
from streamstylo.settings import Settings
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.files import EventBatch
from streamstylo.sources.inputs import is_stream
from streamstylo.sources.ordering import in_input_order, read_in_order
from streamstylo.sources.records import Rejected, place_of
from streamstylo.store.spilling import SpillingStore

FULL_DEPTH_EVENTS, JOINED_BATCHES = 64, 8  # each is about a second of work


def scan_files(
    files: Sequence[str],
    settings: Settings,
    *,
    reload: Callable[[Callable[[Settings], None]], None] = lambda apply: None,
    history: bool = False,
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
            engine = folder.engine
        else:
            # Files wait in temporary ones anyway, but what a stream brings never touches the disk.
            store = None if any(map(is_stream, files)) else stack.enter_context(closing(SpillingStore()))
            engine = stack.enter_context(closing(Engine(settings, store, watch_drift=bool(port))))

        listeners: list[Listener] = [tally.add]
        if port:
            listeners.append(stack.enter_context(serving_metrics(engine, settings.bind, port)))
        if csv:
            listeners.append(stack.enter_context(writing_csv(csv)))
        if report:
            listeners.append(
                stack.enter_context(writing_report(report, files, engine, folder.cases if folder else None, tally))
            )

        # A batch makes many objects and no cycles, so collecting at Python's usual pace is wasted time.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(500_000)
        try:
            with (
                terminal.progress("Scanning", input_bytes(files)) as advance,
                in_input_order(_verdict_printer(engine.detector_names)) as print_verdicts,
            ):
                for batch in _batches(files, settings):
                    reload(engine.reconfigure)
                    if history:
                        mark_history(batch.events)
                    outcome = engine.process(batch.events)
                    batch.rejected += [Rejected(place_of(*batch.places[r.index]), r.cause) for r in outcome.rejections]
                    terminal.say_rejected(batch.rejected)
                    if verdicts:
                        print_verdicts(batch, outcome.verdicts)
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
    batches = read_in_order(files, settings)
    if settings.depth == "full":  # a whole batch would mean minutes with no output and no progress
        for batch in batches:
            yield from batch.split(FULL_DEPTH_EVENTS)
    elif any(map(is_stream, files)):  # whose next batch may be long in coming
        yield from batches
    else:
        while group := list(islice(batches, JOINED_BATCHES)):
            yield _joined(group)


def _joined(batches: list[EventBatch]) -> EventBatch:
    """The engine spends less on a post in a long batch."""
    whole = EventBatch()
    for name in whole.__struct_fields__:
        setattr(whole, name, sum((getattr(batch, name) for batch in batches), getattr(whole, name)))
    return whole


def _verdict_printer(detectors: Sequence[str]) -> Callable[[list[Verdict]], None]:
    is_first = True

    def write(verdicts: list[Verdict]) -> None:
        nonlocal is_first
        if verdicts:
            findings.print_verdicts(verdicts, detectors, header=is_first)
            is_first = False

    return write
