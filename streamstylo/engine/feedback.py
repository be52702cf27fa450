"""Turns a moderator's feedback into a label, and into a change of the account it is about."""

from dataclasses import KW_ONLY, dataclass

from msgspec.structs import replace

from streamstylo.detectors.annotators import SlowAnnotators
from streamstylo.detectors.base import Held, read_posts
from streamstylo.detectors.mismatch.detector import FEATURE_NAMES
from streamstylo.engine.accounts import OpenAccounts
from streamstylo.engine.labels import LabelBook
from streamstylo.engine.store import post_key
from streamstylo.events import Feedback, Post
from streamstylo.results import DETECTORS, Cell, Label, Outcome

LABEL_CHARS = 4000
# By whether the detector flagged the post, and whether it should have.
CELLS: dict[tuple[bool, bool], Cell] = {
    (True, True): "true_positive",
    (True, False): "false_positive",
    (False, False): "true_negative",
    (False, True): "false_negative",
}


@dataclass
class FeedbackDesk:
    accounts: OpenAccounts
    book: LabelBook
    annotators: SlowAnnotators
    _: KW_ONLY
    learn: bool
    shared_log: bool

    def take(self, event: Feedback, now: float | None, outcome: Outcome) -> None:
        key = post_key(event.post_id)
        account = self.accounts.owner_of(key, event.account)
        name = account.name if account else event.account
        held = account.find(key) if account else None
        earlier = self.book.find(event.detector, event.post_id, name)
        label = self._label(event, name, held, earlier)
        known = event.detector in DETECTORS or event.detector in self.book.detectors
        # "Same person" needs no text.
        if not known or not (label or (account and event.detector == "mismatch")):
            outcome.events["unmatched"] += 1
            outcome.feedback.append((event.detector, "unmatched"))
            return
        # A shared log may hold a newer label than the book does yet.
        if earlier and earlier.label == event.label and not self.shared_log:
            outcome.events["duplicate"] += 1
            return
        outcome.events["feedback"] += 1
        if event.label is None:
            outcome.feedback.append((event.detector, "withdrawn"))
        else:
            outcome.feedback.append((event.detector, CELLS[bool(held and event.detector in held.flagged), event.label]))
            if account and (detector := self.book.detectors.get(event.detector)):
                detector.heed(account.memory(detector), event.label)
        if label and (self.learn or event.label is None):
            outcome.labels.append(label)
            if not self.shared_log:
                self.book.add(label)

    def _label(self, event: Feedback, account: str | None, held: Held | None, earlier: Label | None) -> Label | None:
        label = Label(event.detector, earlier.account if earlier else account or "", event.post_id, event.label)
        if event.label is None:
            return label if earlier or account else None
        text = event.text or (held.text if held else None)
        if text is None:
            return earlier and replace(earlier, label=event.label)
        if event.detector == "mismatch":
            return replace(label, features=dict(zip(FEATURE_NAMES, held.features if held else (), strict=False)))
        [reading] = read_posts([Post(label.account, text[:LABEL_CHARS])])
        self.annotators.annotate_all([reading])
        return replace(label, text=reading.post.text, features=reading.annotations or {}, lang=reading.lang)
