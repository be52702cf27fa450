"""The monitor inside another program."""

import json
import logging
from collections.abc import Iterable, Mapping
from datetime import date
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

from streamstylo.engine.engine import Engine
from streamstylo.errors import BadRecord
from streamstylo.events import Post
from streamstylo.results import Alert, Outcome, Rejection, Verdict
from streamstylo.settings import load_settings
from streamstylo.sources.contract import label_record
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.jsontext import parse_json

log = logging.getLogger(__name__)


class _Pair(NamedTuple):
    verdicts: list[Verdict]
    alerts: list[Alert]


class Result(_Pair):
    """`verdicts` and `alerts`, which it also unpacks to, and the events that were `rejected`."""

    rejected: list[Rejection]


class Monitor:
    """Scores posts, keeping its state in memory. Use it from one thread at a time.

    Parameters
    ----------
    config
        A TOML file of settings. STREAMSTYLO_* variables apply too.
    **settings
        Top-level settings, such as ``depth="fast"``, which win over both.
    """

    def __init__(self, config: str | Path | None = None, **settings: Any) -> None:
        loaded = load_settings(Path(config) if config else None, **settings)
        self._decoder = Decoder(loaded)
        self._engine = Engine(loaded, watch_drift=False)

    def score(self, account: str | int, text: str, **fields: Any) -> Verdict:
        """Judge one post. `fields` are its others: id, ts, lang and channel."""
        return sole_verdict(
            self._engine.process([as_post(self._decoder, {"account": account, "text": text, **fields})])
        )

    def check(self, account: str | int, text: str, **fields: Any) -> Verdict:
        """What `score` would answer, with `reasons` under each detector. Nothing changes."""
        return sole_verdict(self._engine.check(as_post(self._decoder, {"account": account, "text": text, **fields})))

    def process(self, records: Iterable[Mapping[str, Any]]) -> Result:
        """Take events of any type, as `scan` reads them. A bad one raises BadRecord before any has been applied."""
        decoded = [
            (n, event) for n, record in enumerate(records) for event in self._decoder.decode_record(_as_json(record))
        ]
        outcome = self._engine.process([event for _, event in decoded])
        result = Result(outcome.verdicts, outcome.alerts)
        result.rejected = [Rejection(decoded[r.index][0], r.kind, r.cause) for r in outcome.rejections]
        for rejection in result.rejected:
            log.warning("Record %d was rejected: %s", rejection.index, rejection.cause)
        return result

    def labels(self) -> list[dict[str, Any]]:
        """The labels in force, oldest first, as records that `process` takes."""
        return [label_record(label) for label in self._engine.labels.labels.values()]

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def as_post(decoder: Decoder, fields: Mapping[str, Any]) -> Post:
    [post] = decoder.decode_fields(_as_json(fields))
    assert isinstance(post, Post)
    return post


def sole_verdict(outcome: Outcome) -> Verdict:
    if outcome.rejections:
        raise BadRecord(outcome.rejections[0].cause)
    return outcome.verdicts[0]


def _as_json(record: Mapping[str, Any]) -> Any:
    """The record as `scan` would read it from a file, where half an emoji is mended."""
    try:
        text = json.dumps(dict(record), default=_plain_value)
    except (TypeError, ValueError, RecursionError) as error:
        raise BadRecord(f"the record is not plain data: {error}") from None
    return parse_json(text.encode())


def _plain_value(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Integral):
        return int(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")
