import pytest

from streamstylo.events import Erase, Post
from streamstylo.report.collector import Collector
from streamstylo.report.summary import summarise
from streamstylo.results import Alert, Evidence, Finding, Outcome, Reason, Verdict
from streamstylo.settings import Settings


def outcome_of(event, score):
    """A score of 0.5 or more raises a spam alert that marks the first four characters; None abstains."""
    if isinstance(event, Erase):
        return Outcome(statuses=["erased"], erased=[event.account])
    raised = ["spam"] if score is not None and score >= 0.5 else []
    finding = Finding(score, "abstain", "too_short") if score is None else Finding(score, "flag" if raised else "pass")
    outcome = Outcome([Verdict(event.id, event.account, "en", {"spam": finding}, [], raised)], ["scored"])
    if raised:
        place = {"account": event.account, "post_id": event.id, "channel": event.channel, "ts": None}
        why = {"reasons": [Reason(f"Says {event.text}", "words", 1, [(0, 4)])], "evidence": Evidence(1, 3)}
        outcome.alerts.append(
            Alert(id="a", detector="spam", score=score, excerpt=event.text, model="m", **place, **why)
        )
    return outcome


@pytest.fixture
def summary_of():
    """Summarise (event, spam score) pairs. In place of an event, (account, time) stands for a post."""

    def summary(rows, settings=None):
        collector = Collector(["spam"])
        for event, score in rows:
            event = Post(event[0], "some text", ts=event[1]) if isinstance(event, tuple) else event
            collector.add([event], outcome_of(event, score))
        facts = {"files": ["posts.jsonl"], "model": "m", "rejected": 0, "finished": True}
        return summarise(collector, settings or Settings()) | facts

    return summary
