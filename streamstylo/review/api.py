"""The calls of the HTTP API."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import unquote

import msgspec
from litestar import Controller, Request, Response, get, post
from litestar.di import NamedDependency
from litestar.exceptions import HTTPException, NotFoundException
from litestar.openapi import ResponseSpec
from litestar.openapi.spec import Example
from litestar.params import Body, FromPath, FromQuery, QueryParameter
from msgspec import Struct

from streamstylo.engine.raising import MIN_NOTED_SCORE
from streamstylo.errors import BadRecord
from streamstylo.events import Event, Post, mark_history
from streamstylo.results import AccountRecord, Alert, Label, Verdict
from streamstylo.review import cases
from streamstylo.review.backend import QUEUED, Backend
from streamstylo.review.cases import Case, CaseDetail, Queue, Status
from streamstylo.review.database import Database
from streamstylo.review.decisions import Decision, chosen, feedback_on
from streamstylo.review.suggestions import Suggestions, suggestions
from streamstylo.review.tuning import Tuning, tuning
from streamstylo.settings.reloading import LiveSettings
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.values import as_required_name

MAX_RECORDS = 1000  # in one call; checks wait while it runs
Offset = Annotated[int, QueryParameter(ge=0, le=10**9)]
Limit = Annotated[int, QueryParameter(ge=1, le=500)]
Threshold = Annotated[float, QueryParameter(ge=MIN_NOTED_SCORE, le=1)]

# Described here and converted in the call, as Litestar would take 0 for a label and leave unknown keys undescribed.
_DECISION = msgspec.json.schema(Decision)["$defs"]["Decision"]
DecisionBody = Annotated[
    dict[str, Any],
    Body(schema_extra={"properties": _DECISION["properties"], "required": ["label"], "additional_properties": False}),
]
_POST = {"id": "p1", "account": "ann", "text": "see you at 8", "ts": "2026-01-01T10:00:00Z", "channel": "general"}
PostBody = Annotated[
    dict[str, Any], Body(description="A post, or a platform's record.", examples=[Example(value=_POST)])
]
EventsBody = Annotated[
    list[Any], Body(description="Events, or a platform's records.", examples=[Example(value=[_POST])])
]


@dataclass
class Review:
    """What the calls work on."""

    database: Database
    backend: Backend
    settings: LiveSettings
    detectors: list[str]

    def __post_init__(self) -> None:
        self.decoder = Decoder(self.settings.current)


Injected = NamedDependency[Review]


class Problem(Struct):
    error: str


class RejectedRecord(Struct):
    index: int  # of the record in the body
    cause: str


class EventsTaken(Struct, omit_defaults=True):
    verdicts: list[Verdict]  # these two are empty with Kafka, where the workers judge later
    alerts: list[Alert]
    statuses: list[str]  # one for each event that was read
    rejected: list[RejectedRecord]
    error: str | None = None


class EventsRefused(Struct):
    """All records but the `rejected` ones were taken."""

    error: str
    verdicts: list[Verdict] = []
    alerts: list[Alert] = []
    statuses: list[str] = []
    rejected: list[RejectedRecord] = []


class EarlierLabel(Struct):
    alert: str
    label: bool | None
    moderator: str | None
    note: str | None


class DecisionTaken(Struct):
    case: Case | None  # None if its accounts were erased meanwhile
    previous: list[EarlierLabel]  # of each alert that was decided, for an undo
    learned: int  # labels that the models have taken
    queued: int  # and those that wait in Kafka for a worker


class Labels(Struct):
    labels: list[Label]


def _problems(*statuses: int) -> dict[int, ResponseSpec]:
    meanings = {
        400: "The call is malformed.",
        401: "The token is missing or wrong.",
        403: "The host name or the origin is foreign.",
        404: "Nothing is held under that name.",
        413: "The body is too large, or has too many records.",
        422: "The body is well formed, but cannot be used.",
        503: "Kafka or the workers do not answer.",
    }
    return {
        s: ResponseSpec(Problem, description=meanings[s], generate_examples=False) for s in (400, 401, 403, *statuses)
    }


class ReviewController(Controller):
    path = "/v1"
    security = ({"token": []},)

    @post(
        "/events",
        summary="Take a list of events or platform records",
        status_code=200,
        sync_to_thread=True,
        responses=_problems(413, 503)
        | {422: ResponseSpec(EventsRefused, description="Some records were rejected.", generate_examples=False)},
    )
    def events(self, review: Injected, data: EventsBody, history: FromQuery[bool] = False) -> Response[EventsTaken]:
        if len(data) > MAX_RECORDS:
            raise HTTPException(f"One call takes up to {MAX_RECORDS:,} records.", status_code=413)
        places: list[int] = []
        events: list[Event] = []
        rejected = []
        for index, record in enumerate(data):
            try:
                events += review.decoder.decode_record(record)
            except BadRecord as error:
                rejected.append(RejectedRecord(index, str(error)))
            places += [index] * (len(events) - len(places))
        if history:
            mark_history(events)
        applied = review.backend.apply(events)
        rejected += [
            RejectedRecord(n, a.cause) for n, a in zip(places, applied.answers, strict=True) if a.status == "rejected"
        ]
        rejected.sort(key=lambda record: record.index)
        taken = EventsTaken(applied.verdicts, applied.alerts, [answer.status for answer in applied.answers], rejected)
        if rejected:
            taken.error = f"Record {rejected[0].index}: {rejected[0].cause}. All but the rejected records were taken."
        return Response(taken, status_code=422 if rejected else 200)

    @post(
        "/check",
        summary="Judge one post, with reasons, and change nothing",
        status_code=200,
        sync_to_thread=True,
        responses=_problems(413, 422, 503),
    )
    def check(self, review: Injected, data: PostBody) -> Verdict:
        posts = [event for event in review.decoder.decode_record(data) if isinstance(event, Post)]
        if len(posts) != 1:
            raise BadRecord(f"a check takes one post, and the record holds {len(posts)}")
        return review.backend.check(posts[0])

    @get("/cases", summary="List cases, worst first", sync_to_thread=True, responses=_problems())
    def queue(
        self,
        review: Injected,
        status: FromQuery[Status] = "open",
        q: Annotated[str, QueryParameter(max_length=200, description="Words that one alert must all hold.")] = "",
        offset: Offset = 0,
        limit: Limit = 50,
    ) -> Queue:
        return cases.queue(review.database, status, q, offset, limit)

    @get("/cases/{case:str}", summary="Show a case and its alerts", sync_to_thread=True, responses=_problems(404))
    def case(self, review: Injected, case: FromPath[str], offset: Offset = 0, limit: Limit = 100) -> CaseDetail:
        if not (detail := cases.case_detail(review.database, case, offset, limit)):
            raise NotFoundException("No such case is held.")
        return detail

    @post(
        "/cases/{case:str}/decision",
        summary="Decide a case, or some of its accounts",
        status_code=200,
        sync_to_thread=True,
        responses=_problems(404, 413, 422, 503),
    )
    def decide(self, review: Injected, case: FromPath[str], data: DecisionBody) -> DecisionTaken:
        try:
            decision = msgspec.convert(data, Decision)
        except msgspec.ValidationError as error:
            raise HTTPException(str(error), status_code=400) from None
        if not (members := cases.members_of(review.database, case)):
            raise NotFoundException("No such case is held.")
        members = chosen(members, decision)
        answers = review.backend.apply([feedback_on(member, decision) for member in members]).answers
        statuses = [answer.status for answer in answers]
        if "rejected" in statuses:
            raise BadRecord(answers[statuses.index("rejected")].cause)
        previous = [EarlierLabel(m.alert.id, m.label, m.moderator, m.note) for m in members]
        now = cases.find_case(review.database, case)
        # If an account was erased meanwhile, withdraw its new labels, as they hold its text.
        held = set(now.accounts if now else ())
        if erased := [member for member in members if member.alert.account not in held]:
            review.backend.apply([feedback_on(member, Decision(None)) for member in erased])
        return DecisionTaken(now, previous, statuses.count("feedback"), statuses.count(QUEUED))

    @get(
        "/accounts/{name:path}",
        summary="Show all that is held on an account",
        sync_to_thread=True,
        responses=_problems(404, 422, 503),
    )
    def account(self, review: Injected, request: Request[Any, Any, Any], name: FromPath[str]) -> AccountRecord:
        # The router tidies slashes, which some platforms' names have.
        name = unquote(request.scope["raw_path"].partition(b"/accounts/")[2].decode("latin-1"))
        if not (record := review.backend.account(as_required_name(name, "account"))):
            raise NotFoundException("Nothing is held on this account.")
        return record

    @get("/suggestions", summary="Offer passed posts for a label", sync_to_thread=True, responses=_problems(503))
    def suggestions(self, review: Injected) -> Suggestions:
        return suggestions(review.database, review.settings.current, review.detectors, review.backend.account)

    @get("/tuning", summary="Show what other thresholds would do", sync_to_thread=True, responses=_problems())
    def tuning(self, review: Injected, threshold: Threshold = 0.5) -> Tuning:
        return tuning(review.database, review.settings.current, review.detectors, threshold)

    @get("/labels", summary="List the labels in force", sync_to_thread=True, responses=_problems(503))
    def labels(self, review: Injected) -> Labels:
        return Labels(review.backend.labels())
