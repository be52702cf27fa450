"""Turns a flagged post into an alert, puts that in a case, and tells the store of cases."""

from collections.abc import Callable
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from streamstylo.detectors.base import Detector, PostContext, StoredPost
from streamstylo.detectors.evidence import excerpt_of
from streamstylo.engine.account import Account, Cooldown
from streamstylo.engine.alerts import Grounds, alert_id, build_alert
from streamstylo.engine.state import DAILY_COUNTS
from streamstylo.engine.workspace import Workspace
from streamstylo.events import DAY
from streamstylo.results import Alert, HighScore, Raised

MIN_NOTED_SCORE = 0.1  # nobody would set a lower threshold, and most posts lie below it
RELATED_SECONDS = 7 * DAY  # after a longer pause, an account's next alert is a new matter
EARLIER_POSTS = 4  # enough to show what the account usually writes


class Flag(NamedTuple):
    score: float
    explain: Callable[[], Grounds]
    campaign: str | None
    in_wave: bool


def raise_alert(
    work: Workspace, detector: Detector, account: Account, reading: PostContext, stored: StoredPost, flag: Flag
) -> Alert | None:
    """The alert, if one goes out. A shadow alert only becomes a notice."""
    name, post, notices = detector.name, reading.post, work.outcome.notices
    identity, last = alert_id(name, post, reading.ref.digest, reading.ref.number), account.cooldowns.get(name)
    held = work.models.policy.suppress(detector, account, reading, flag.score, identity, work.shared[DAILY_COUNTS])
    if held:
        work.outcome.suppressed.append((name, held))
    if held not in (None, "shadow"):
        if held != "allowed":  # an allowed post counts for nothing in tuning
            notices.append(high_score(name, reading, flag.score, last.case if last and held == "cooldown" else None))
        return None
    if work.models.settings.learn and post.id is not None:
        work.accounts.keep(account, reading.ref.number, stored)
    alert = build_alert(
        identity, name, post, reading.now, flag.score, flag.explain(), work.models.version, flag.campaign
    )
    alert.shadow = held == "shadow"
    alert.case = account.cooldowns[name].case = _case_of(alert, flag.in_wave, last, reading.now)
    account.cooldowns[name].alert = identity if post.id is None else None
    shows_others = alert.evidence.earlier or alert.evidence.latest[:-1]
    before = [] if shows_others else [s for s in reading.history if post.id is None or s.post.id != post.id]
    notices.append(high_score(name, reading, flag.score, alert.case))
    earlier = [excerpt_of(s.post, s.now) for s in before[-EARLIER_POSTS:]]
    notices.append(Raised(alert, earlier, edited=not reading.fresh))
    return None if alert.shadow else alert


def high_score(detector: str, reading: PostContext, score: float, case: str | None = None) -> HighScore:
    return HighScore(reading.post.account, detector, reading.ref.number, reading.post.id, reading.now, score, case)


def _case_of(alert: Alert, in_wave: bool, last: Cooldown | None, now: float | None) -> str:
    """The wave's case, or else that of the account's last alert, or else a new one that a wave may come to share."""
    if last and last.case and not in_wave and not last.dismissed and last.shadow == alert.shadow:
        is_recent = now is None or last.time is None or abs(now - last.time) < RELATED_SECONDS
        if is_recent:
            return last.case
    return xxh3_64_hexdigest(repr((alert.detector, alert.campaign or alert.id, alert.shadow)).encode())
