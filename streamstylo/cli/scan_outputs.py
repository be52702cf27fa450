"""What a scan leaves besides its alerts: the summary, a CSV file, metrics and the report."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from streamstylo.cli import terminal
from streamstylo.cli.terminal import plural, say
from streamstylo.engine.engine import Engine
from streamstylo.errors import UserError
from streamstylo.events import Post
from streamstylo.results import Outcome
from streamstylo.sources.files import EventBatch

if TYPE_CHECKING:
    from streamstylo.review.database import Database

Listener = Callable[[EventBatch, Outcome], None]

CSV_COLUMNS = (
    "detector",
    "score",
    "account",
    "channel",
    "post_id",
    "ts",
    "reasons",
    "excerpt",
    "id",
    "case",
    "name",
    "url",
)
HELD_BECAUSE = {
    "cooldown": "by cool-downs",
    "shadow": "in shadow mode",
    "allowed": "by allow-lists",
    "capped": "by caps",
    "history": "as history",
}


class Tally:
    """The counts behind the progress bar and the closing summary."""

    def __init__(self) -> None:
        self.posts = self.repeats = self.rejected = self.skipped = 0
        self.events: Counter[str] = Counter()
        self.alerts: Counter[str] = Counter()
        self.suppressed: Counter[str] = Counter()
        self._started = time.monotonic()

    def add(self, batch: EventBatch, outcome: Outcome) -> None:
        self.posts += len(outcome.verdicts)
        self.rejected += len(batch.rejected)
        self.skipped += batch.skipped
        self.repeats += sum(
            s == "duplicate" and type(e) is Post for e, s in zip(batch.events, outcome.statuses, strict=True)
        )
        self.events.update(outcome.statuses)
        self.alerts.update(alert.detector for alert in outcome.alerts)
        self.suppressed.update(disposition for _, disposition in outcome.suppressed)

    def so_far(self) -> str:
        return f"{plural(self.posts, 'post')}, {plural(self.alerts.total(), 'alert')}"

    def summary(self) -> str:
        kinds = ", ".join(f"{count:,} {name}" for name, count in self.alerts.most_common())
        held = ", ".join(f"{count:,} {HELD_BECAUSE[cause]}" for cause, count in self.suppressed.most_common())
        others = [
            (self.events["duplicate"], "repeat", "ignored"),
            (self.events["feedback"], "label", "taken"),
            (self.events["deleted"], "post", "deleted"),
            (self.events["erased"], "account", "erased"),
            (self.events["unmatched"], "event", "matched no known post"),
            (self.skipped, "record", "skipped as not posts"),
            (self.rejected, "record", "rejected"),
        ]
        sentences = [
            f"Scanned {plural(self.posts, 'post')} in {time.monotonic() - self._started:.1f} s: "
            + (f"{plural(self.alerts.total(), 'alert')} ({kinds})" if kinds else "no alerts"),
            held and f"Held back: {held}",
            ", ".join(f"{plural(count, noun)} {fate}" for count, noun, fate in others if count),
        ]
        return "\n".join(f"{sentence}." for sentence in sentences if sentence)


def check_outputs(files: Sequence[str], outputs: Sequence[Path]) -> None:
    """Refuse now what would otherwise destroy an input, or fail after a long scan."""
    taken = {Path(name).resolve() for name in files if name != "-"}
    for path in outputs:
        if path.resolve() in taken:
            raise UserError(f"{path} is named twice, and writing to it would destroy it. Choose another name.")
        taken.add(path.resolve())
        existed = path.exists()
        _open(path, "a").close()
        if not existed:
            path.unlink()


def _open(path: Path, mode: str, encoding: str = "utf-8") -> TextIO:
    try:
        return path.open(mode, encoding=encoding, newline="")  # type: ignore[return-value]
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def writing_csv(path: Path) -> Iterator[Listener]:
    # Excel reads UTF-8 only after a byte-order mark.
    with _open(path, "w", "utf-8-sig") as file:

        def listen(batch: EventBatch, outcome: Outcome) -> None:
            for alert in outcome.alerts:
                cells = {name: getattr(alert, name) for name in CSV_COLUMNS}
                cells["reasons"] = "\n".join(reason.text for reason in alert.reasons)
                terminal.write_csv(file, [list(cells.values())])
            file.flush()

        terminal.write_csv(file, [CSV_COLUMNS])
        yield listen


@contextmanager
def serving_metrics(engine: Engine, bind: str, port: int) -> Iterator[Listener]:
    from streamstylo.metrics.collection import Metrics
    from streamstylo.metrics.server import serving

    metrics = Metrics(engine.detector_names, engine.model)

    def listen(batch: EventBatch, outcome: Outcome) -> None:
        metrics.observe(outcome)
        metrics.skipped.inc(batch.skipped)
        metrics.dead_letters.inc(len(batch.rejected))
        metrics.set_annotators(engine.models.annotators.health())

    with serving(bind, port, lambda: metrics, option="--metrics-port"):
        yield listen


@contextmanager
def writing_report(
    path: Path, files: Sequence[str], engine: Engine, stored: "Database | None", tally: Tally
) -> Iterator[Listener]:
    """`stored` is a state folder's database of cases, which the folder fills. Without one they gather in memory."""
    from streamstylo.review import recording
    from streamstylo.review.database import Database
    from streamstylo.review.pages import static_page
    from streamstylo.review.report import ScanFacts, build_report

    names = ["standard input" if name == "-" else terminal.safe(Path(name).name) for name in files]
    cases, finished = stored or Database(None), False
    abstentions = {name: Counter[str]() for name in engine.detector_names}

    def listen(batch: EventBatch, outcome: Outcome) -> None:
        if not stored:
            recording.record_now(cases, outcome.notices)
        for name, causes in abstentions.items():
            causes.update(filter(None, [verdict.detectors[name].reason for verdict in outcome.verdicts]))

    try:
        yield listen
        finished = True
    finally:
        # A scan that failed at once must not replace an earlier report with an empty one.
        if finished or tally.posts:
            facts = ScanFacts(names, tally.posts, tally.repeats, tally.rejected, finished, abstentions)
            page = static_page(build_report(cases, engine, facts))
            with _open(path, "w") as file:
                file.write(page)
            say(f"Wrote the report to {path}.")
