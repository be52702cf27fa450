"""The monitor as a function: events and state in, effects and a delta out."""

from collections.abc import Callable, Sequence
from typing import Any

from streamstylo.engine import actions
from streamstylo.engine.posts import PostProcessor
from streamstylo.engine.state import Delta, Models, State
from streamstylo.engine.workspace import Workspace
from streamstylo.errors import BadRecord
from streamstylo.events import Arrival, Delete, Erase, Feedback, Post, Probe
from streamstylo.results import Implication, Outcome, Rejection, Transfer


def _implicate(work: Workspace, implication: Implication, arrival: Arrival | None) -> str:
    work.outcome.alerts += filter(None, [PostProcessor(work).implicate(implication)])
    return "implicated"


HANDLERS: dict[type, Callable[[Workspace, Any, Arrival | None], str]] = {
    Feedback: actions.take_feedback,
    Delete: actions.delete_post,
    Erase: actions.erase_account,
    Probe: actions.take_probe,
    Implication: _implicate,
    Transfer: actions.take_transfer,
}


def step(
    events: Sequence[Any], arrivals: Sequence[Arrival | None], state: State, models: Models, *, explaining: bool = False
) -> tuple[Outcome, Delta]:
    """Change nothing. The events are all posts or all others, since the models learn labels between two steps."""
    work, before = Workspace(state, models), models.annotators.seconds()
    if events and isinstance(events[0], Post):
        PostProcessor(work, explaining=explaining).take(events, arrivals)
    else:
        for index, (event, arrival) in enumerate(zip(events, arrivals, strict=True)):
            try:
                status = HANDLERS[type(event)](work, event, arrival)
            except BadRecord as error:  # raised before anything has changed
                status = "rejected"
                work.outcome.rejections.append(Rejection(index, "BadRecord", str(error)))
            work.outcome.statuses.append(status)
    if not explaining:  # a check is never committed, so each would sweep the same rows
        work.accounts.sweep(len(events))
    work.outcome.expired = work.accounts.expired
    for name, seconds in models.annotators.seconds().items():
        work.outcome.seconds[name] += seconds - before[name]
    return work.outcome, work.delta()
