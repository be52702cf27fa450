"""The data of a scan's report: what the review page would fetch from a server."""

from collections.abc import Mapping

from msgspec import Struct

from streamstylo.engine.engine import Engine
from streamstylo.review.cases import CaseDetail, case_detail, queue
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


class Report(Struct):
    scan: ScanFacts
    model: str
    cases: list[CaseDetail]
    left_out: int  # cases
    suggestions: Suggestions
    tuning: Tuning


def build_report(database: Database, engine: Engine, scan: ScanFacts) -> Report:
    ranked, details, alerts = queue(database, "all", "", 0, MAX_CASES), list[CaseDetail](), 0
    for case in ranked.cases:
        if alerts < MAX_ALERTS and (detail := case_detail(database, case.id, 0, case.alerts)):
            details.append(detail)
            alerts += case.alerts
    settings, names = engine.models.settings, engine.detector_names
    offered = suggestions(database, settings, names, engine.account)
    return Report(scan, engine.model, details, ranked.total - len(details), offered, tuning(database, settings, names))
