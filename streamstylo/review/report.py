"""The data of a scan's report: what the review page would fetch from a server."""

from collections.abc import Mapping

from msgspec import Struct

from streamstylo.engine.engine import Engine
from streamstylo.review.cases import Case, Member, members_of, queue
from streamstylo.review.database import Database
from streamstylo.review.suggestions import Suggestions, suggestions
from streamstylo.review.tuning import Tuning, tuning

# The worst cases are kept, each whole, while the file stays near 20 MB.
MAX_CASES, MAX_ALERTS = 2000, 15_000


class ScanFacts(Struct):
    files: list[str]
    posts: int
    repeats: int
    rejected: int
    finished: bool
    abstentions: Mapping[str, Mapping[str, int]]  # by detector and cause


class WholeCase(Struct):
    case: Case
    members: list[Member]


class Report(Struct):
    scan: ScanFacts
    model: str
    cases: list[WholeCase]
    left_out: int  # cases
    suggestions: Suggestions
    tuning: Tuning


def build_report(database: Database, engine: Engine, scan: ScanFacts) -> Report:
    ranked, kept, alerts = queue(database, "all", "", 0, MAX_CASES), list[WholeCase](), 0
    for case in ranked.cases:
        if alerts < MAX_ALERTS:
            kept.append(WholeCase(case, members_of(database, case.id)))
            alerts += case.alerts
    settings, names = engine.models.settings, engine.detector_names
    offered = suggestions(database, settings, names, engine.account)
    return Report(scan, engine.model, kept, ranked.total - len(kept), offered, tuning(database, settings, names))
