"""All events but posts: feedback, deletes, erasures and probes. Each handler returns the event's status."""

import time
from math import inf

from msgspec.structs import asdict, replace

from streamstylo.detectors.base import Detector, StoredPost, read_posts
from streamstylo.engine.account import DECIDED, Account, account_key, post_key
from streamstylo.engine.accounts import History
from streamstylo.engine.alerts import probe_alert
from streamstylo.engine.posts import PostProcessor
from streamstylo.engine.renaming import receive_history, take_history
from streamstylo.engine.shared import Overlay
from streamstylo.engine.state import LANGUAGES
from streamstylo.engine.workspace import Workspace, label_on
from streamstylo.errors import BadRecord
from streamstylo.events import NO_ACCOUNT, Arrival, Delete, Erase, Feedback, Post, Probe
from streamstylo.results import Cell, Decided, Erased, Label, Outcome, Removed, Transfer

AMBIGUOUS = "several accounts use this post id; name the account"
SAME_MILLISECOND = 0.000_999  # Kafka's times cannot tell what came first within one, so an erasure takes it all
# By whether the detector flagged the post, and whether it should have.
CELLS: dict[tuple[bool, bool | None], Cell] = {
    (True, True): "true_positive",
    (True, False): "false_positive",
    (False, False): "true_negative",
    (False, True): "false_negative",
}


def owners(work: Workspace, post_id: str) -> list[str | None]:
    """The accounts that have a post or a label with this id. None stands for those that the index cannot name."""
    first = work.accounts.ids.first(post_key(post_id))
    owner = work.accounts.find(first.account) if first and first.account else None
    names = {owner.name} if owner else set()
    return [*sorted(names | work.labelled_accounts(post_id)), *[None] * bool(first and first.others)]


def needs_owner(account: str | None, label: bool | None) -> bool:
    """An imported label stays without an account only if its post is unknown."""
    return account is None or (account == NO_ACCOUNT and label is not None)


def take_feedback(work: Workspace, event: Feedback, arrival: Arrival | None) -> str:
    name = event.account
    if needs_owner(name, event.label):
        name = _sole_owner(work, event.post_id) or name
    if name is None and event.judged and event.label is not None:
        raise BadRecord("no known post has this id; name the account, so that erasing it also erases this label")
    if event.judged and event.judged.hashes and (learner := work.models.running.get(event.detector)):
        _require_readable(learner, Label(event.detector, "", event.post_id, True, **asdict(event.judged)))
    if name is not None and arrival:
        subject = _decided_key(name, event.post_id, event.detector)
        if arrival.sent < max(_last_sent(work, subject), _last_sent(work, _decided_key(name))):
            return "duplicate"  # a later label on this post, or a later erasure, got here first
        _note_sent(work, subject, arrival.sent)
    account = None if name is None else work.accounts.find(account_key(name))
    number = _number_of(work, account, event) if account else None
    earlier = None if name is None else work.find_label((name, event.post_id, event.detector))
    label = _judged(work, event, account, number, earlier)
    sent = arrival.sent if arrival else time.time()
    if name is not None:  # even if it teaches nothing, it settles the alert
        score = label.score if label else None
        decided = Decided(name, event.detector, event.post_id, event.label, sent, event.moderator, event.note, score)
        work.outcome.notices.append(decided)
    if name is None or label is None or event.detector not in work.models.detectors:
        work.outcome.feedback.append((event.detector, "unmatched"))
        return "unmatched"
    if earlier and (earlier.label, earlier.moderator, earlier.note) == (event.label, event.moderator, event.note):
        return "duplicate"

    work.outcome.feedback.append((event.detector, CELLS.get((label.flagged, event.label), "withdrawn")))
    taken = min(sent, event.taken or inf)
    label = replace(label, account=name, label=event.label, moderator=event.moderator, note=event.note, taken=taken)
    if work.models.settings.learn and event.label is not None:
        work.add_label(label)
    elif earlier:
        work.withdraw(earlier)
    if account and number is not None:
        if (cooldown := account.cooldowns.get(event.detector)) and cooldown.number == number:
            cooldown.dismissed = event.label is False
        if detector := work.models.running.get(event.detector):
            work.memories.relabel(account, detector, number, label)
        work.accounts.save(account)
    return "feedback"


def delete_post(work: Workspace, event: Delete, arrival: Arrival | None) -> str:
    name, key = _sole_owner(work, event.id) if event.account is None else event.account, post_key(event.id)
    account = None if name is None else work.accounts.find(account_key(name))
    if not (account and (seen := work.accounts.ids.find(key, account))):
        if name is not None:  # a case can outlast the post's id
            work.outcome.notices.append(Removed(name, event.id, deleted=True))
        return "unmatched"
    if seen.digests:
        work.accounts.ids.revise(key, seen, None)
        work.remove_text(account, seen.number, event.id, deleted=True)
        work.accounts.save(account)
    return "deleted"


def erase_account(work: Workspace, event: Erase, arrival: Arrival | None) -> str:
    """What was sent after the erasure stays, even if it got here first."""
    sent = inf if arrival is None or arrival.in_order else arrival.sent + SAME_MILLISECOND
    if arrival:
        _note_sent(work, _decided_key(event.account), arrival.sent)
    labels = [label for label in work.labels_of(event.account) if (label.taken or 0) <= sent]
    for label in labels:
        work.withdraw(label)
    account = work.accounts.find(account_key(event.account))
    if account and account.first_sent > sent:
        return "erased" if labels else "unmatched"
    history = History(work.accounts.rows, account, account.recent_numbers()) if account else ()
    later = [stored for stored in history if (stored.sent or 0) > sent]
    # An account that has expired may have left its ids, a profile, and traces in the shared state.
    held = work.erase(event.account)
    work.outcome.notices.append(Erased(event.account))
    if account and account.former:
        erase_account(work, Erase(account.former), arrival)
    _judge_again(work, later)
    return "erased" if held or labels else "unmatched"


def take_transfer(work: Workspace, transfer: Transfer, arrival: Arrival | None) -> str:
    if transfer.history:
        _judge_again(work, receive_history(work, transfer))
    elif history := take_history(work, transfer):
        work.outcome.transfers.append(replace(transfer, history=history))
    return "transfer"


def _judge_again(work: Workspace, posts: list[StoredPost]) -> None:
    """These posts have had their verdicts, so only their alerts go out."""
    if posts:
        outcome = work.outcome
        work.outcome = Outcome(alerts=outcome.alerts, notices=outcome.notices, transfers=outcome.transfers)
        PostProcessor(work).take([s.post for s in posts], [Arrival(s.sent or 0, s.now) for s in posts])
        work.outcome = outcome


def take_probe(work: Workspace, event: Probe, arrival: Arrival | None) -> str:
    work.outcome.alerts.append(probe_alert(event, arrival.sent if arrival else None, work.models.version))
    return "probe"


def _sole_owner(work: Workspace, post_id: str) -> str | None:
    names = owners(work, post_id)
    if len(names) > 1 or None in names:
        raise BadRecord(AMBIGUOUS)
    return names[0] if names else None


def _number_of(work: Workspace, account: Account, event: Feedback) -> int | None:
    """The place of the post among the account's. One without an id goes by that of its alert."""
    if seen := work.accounts.ids.find(post_key(event.post_id), account):
        return seen.number
    last = account.cooldowns.get(event.detector)
    return last.number if last and last.alert == event.post_id else None


def _require_readable(detector: Detector, label: Label) -> None:
    try:
        detector.validate(label)
    except (ValueError, LookupError):
        raise BadRecord(f"the label's hashes are not those of the {detector.name} detector") from None


def _decided_key(account: str, *subject: str) -> bytes:
    """Of the labels on one post and detector or, without a subject, of the account's erasures."""
    return DECIDED + account_key(repr((account, *subject)))


def _last_sent(work: Workspace, key: bytes) -> float:
    return work.accounts.rows.get(key, float) or 0


def _note_sent(work: Workspace, key: bytes, sent: float) -> None:
    rows, last = work.accounts.rows, _last_sent(work, key)
    if sent > last:
        if last:
            rows.index_expiry(key, last, present=False)
        rows.put(key, sent)
        rows.index_expiry(key, sent)


def _judged(
    work: Workspace, event: Feedback, account: Account | None, number: int | None, earlier: Label | None
) -> Label | None:
    """What the feedback is about: the stored post, the event's own copy of it, or what an earlier label holds."""
    name, given, label = event.detector, event.judged, earlier
    if event.label is None and work.models.settings.learn:
        return earlier
    if account and number is not None:
        recent, kept = work.accounts.recent(account, number), work.accounts.kept(account, number)
        # An edit must not change what a label on its alert teaches.
        if stored := kept if kept and (name in kept.flagged or not recent) else recent:
            label = replace(label_on(stored, name), post_id=event.post_id)
        elif label is None and not given:
            alerted = name in account.cooldowns and account.cooldowns[name].number == number
            if alerted or (name in work.models.detectors and not work.models.detectors[name].needs_text):
                label = Label(name, account.name, event.post_id, None, flagged=alerted)
    if given and (label is None or given.model):  # an exported label names its model, and comes back as it was
        label = Label(name, "", event.post_id, None, **asdict(given))
    elif given and label and not (label.hashes or label.text):
        label = replace(label, text=given.text, links=given.links or label.links, quoted=given.quoted or label.quoted)
    return _annotated(work, label) if label and label.text else label


def _annotated(work: Workspace, label: Label) -> Label:
    if label.model and (label.features or work.models.settings.depth != "full"):
        return label
    [reading] = read_posts([Post(label.account, label.text, lang=label.lang)])
    work.models.annotators.annotate_all([reading], Overlay({}, work.shared[LANGUAGES]))
    return replace(label, features=reading.annotations or label.features, lang=reading.lang)
