"""Turns a moderator's decision on a case into feedback on its alerts."""

from typing import Annotated

from msgspec import Meta, Struct

from streamstylo.errors import BadRecord
from streamstylo.events import Feedback, Judged
from streamstylo.review.cases import Member
from streamstylo.sources.contract import MAX_NOTE_CHARS
from streamstylo.sources.values import MAX_NAME_CHARS


class Decision(Struct, forbid_unknown_fields=True):  # a mistyped `accounts` must not label a whole wave
    label: Annotated[bool | None, Meta(description="True if the detector was right. Null takes a decision back.")]
    moderator: Annotated[str, Meta(max_length=MAX_NAME_CHARS)] | None = None
    note: Annotated[str, Meta(max_length=MAX_NOTE_CHARS)] | None = None
    accounts: Annotated[list[str | int] | None, Meta(description="Only these accounts of the case.")] = None
    alerts: Annotated[list[str] | None, Meta(description="Only these alerts, by id.")] = None
    only_open: Annotated[bool, Meta(description="Leave the alerts that are already decided.")] = False


def chosen(members: list[Member], decision: Decision) -> list[Member]:
    """Raises `BadRecord` if the decision names what the case does not hold."""
    every_account, every_alert = {m.alert.account for m in members}, {m.alert.id for m in members}
    accounts = every_account if decision.accounts is None else set(map(str, decision.accounts))
    alerts = every_alert if decision.alerts is None else set(decision.alerts)
    if unknown := sorted((accounts - every_account) | (alerts - every_alert)):
        raise BadRecord(f"the case does not hold {unknown[0][:MAX_NAME_CHARS]!r}")
    return [
        member
        for member in members
        if member.alert.account in accounts and member.alert.id in alerts
        if not decision.only_open or member.label is None
    ]


def feedback_on(member: Member, decision: Decision) -> Feedback:
    """The models learn from the excerpt only if the post itself is no longer held."""
    alert = member.alert
    judged = Judged(text=alert.excerpt) if alert.excerpt and decision.label is not None else None
    moderator, note = decision.moderator or None, decision.note or None
    return Feedback(alert.label_id, alert.detector, decision.label, alert.account, judged, moderator, note)
