"""Takes posts through the detectors, raises their alerts, and keeps what their accounts should remember."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from streamstylo.detectors.annotators import MAX_READINGS, READINGS_PER_POST, SlowAnnotators
from streamstylo.detectors.base import Detector, Held, Reading, read_posts
from streamstylo.engine import normal
from streamstylo.engine.account import HELD_CHARS, Account, digest_of
from streamstylo.engine.accounts import OpenAccounts
from streamstylo.engine.alerts import explained_alert
from streamstylo.engine.labels import LabelBook
from streamstylo.engine.policy import Policy
from streamstylo.engine.store import post_key
from streamstylo.events import Post
from streamstylo.results import Alert, Finding, Outcome, Verdict
from streamstylo.settings import Settings

PORTION_POSTS, PORTION_CHARS = 512, 500_000  # measured at once; bounds the memory of n-grams
SURE_WORDS = 5
OFF = Finding(None, "abstain", "off")

Timed = tuple[Post, float | None]


class Case(Struct, gc=False):
    """What the engine keeps of one post while the detectors judge it."""

    row: int
    reading: Reading
    account: Account
    key: int | None
    digest: int
    kind: str  # scored, edited or duplicate
    thresholds: dict[str, float]
    verdict: Verdict
    flagged: tuple[str, ...] = ()
    alerts: tuple[Alert, ...] = ()


class PostDesk:
    def __init__(
        self,
        settings: Settings,
        detectors: Sequence[Detector],
        accounts: OpenAccounts,
        book: LabelBook,
        annotators: SlowAnnotators,
        model: str,
    ) -> None:
        names = [detector.name for detector in detectors]
        self.policy = Policy(settings, names)
        self.normals = {name: normal.Normal() for name in names}
        self._running = list(book.detectors.values())
        self._unjudged = dict.fromkeys(names, OFF)
        self._accounts, self._book, self._annotators = accounts, book, annotators
        self._model, self._learn = model, settings.learn

    def take(self, posts: Iterator[Timed], outcome: Outcome) -> None:
        while portion := _next_portion(posts, min(PORTION_POSTS, self._book.teach())):
            self._book.count_posts(len(portion))
            with _timing(outcome, "clean"):
                readings = read_posts([post for post, _ in portion])
            self._annotators.annotate_all(readings)
            with _timing(outcome, "measure"):
                measures = [detector.measure(readings) for detector in self._running]
            with _timing(outcome, "judge"):
                for rows in _waves(readings):
                    cases = [self._open(readings[row], portion[row][1], row) for row in rows]
                    for detector, measured in zip(self._running, measures, strict=True):
                        self._judge(detector, cases, measured, outcome)
                    for case in cases:
                        self._close(case, outcome)

    def _open(self, reading: Reading, given_time: float | None, row: int) -> Case:
        """Tell a new post from an edit or a repeat, and give its reading what is known of the account."""
        post, text = reading.post, reading.text
        account = self._accounts.get(post.account)
        key, digest = None if post.id is None else post_key(post.id), digest_of(post)
        kind = account.kind_of(key, digest, post.edited_at) if key in account.digests else "scored"
        if kind == "edited" and (earlier := account.find(key)):
            reading.replaces = earlier.text
        reading.fresh, reading.now = kind == "scored", given_time
        if kind != "duplicate":
            reading.now = self._accounts.see(account, post, given_time)
            if key is not None:
                self._accounts.remember(account, key, digest, post.edited_at)

        verdict = Verdict(post.id, post.account, reading.lang, self._unjudged.copy(), reading.read, [])
        sure = text.words >= SURE_WORDS or not text.prose.isascii()
        reading.lang = account.settle_language(reading.lang, sure=sure, keep=reading.fresh and not post.forwarded)
        reading.history, reading.earlier_posts = account.held, account.posts
        reading.readings_left = account.readings_left
        account.posts += reading.fresh
        return Case(row, reading, account, key, digest, kind, self.policy.thresholds(post.channel), verdict)

    def _judge(self, detector: Detector, cases: list[Case], measures: Sequence[Any], outcome: Outcome) -> None:
        name, judge = detector.name, detector.judge
        for case in cases:
            reading, measure, memory = case.reading, measures[case.row], case.account.memory(detector)
            finding = case.verdict.detectors[name] = judge(reading, measure, memory, case.thresholds[name])
            if finding.verdict != "flag" or case.kind == "duplicate":
                continue
            case.flagged += (name,)
            if held_back := self.policy.hold_back(name, case.account, reading.post.channel, reading.now):
                outcome.held.append((name, held_back))
            else:
                occasion = case.digest, reading.earlier_posts if case.key is None else None
                case.alerts += (explained_alert(detector, reading, measure, memory, finding, occasion, self._model),)
                case.verdict.alerts.append(name)

    def _close(self, case: Case, outcome: Outcome) -> None:
        reading, account, post = case.reading, case.account, case.reading.post
        outcome.events[case.kind] += 1
        outcome.verdicts.append(case.verdict)
        if case.kind == "duplicate":
            return
        outcome.alerts += case.alerts
        account.readings_left = min(MAX_READINGS, reading.readings_left + READINGS_PER_POST)
        if not self._learn:
            return
        held = Held(case.key, post.text[:HELD_CHARS], reading.lang, not post.forwarded, case.flagged, reading.features)
        account.hold(held, alerted=bool(case.alerts))
        if account.posts % normal.SAMPLED_EVERY == 0 and account.posts >= normal.ESTABLISHED_POSTS and reading.fresh:
            for name, finding in case.verdict.detectors.items():
                if finding.score is not None and self.normals[name].add(account.name, finding.score):
                    outcome.drifted.append(name)


def _waves(readings: list[Reading]) -> Iterator[range]:
    """Runs of posts by different accounts, which one detector after another can judge with its code in the cache."""
    start, accounts = 0, set[str]()
    for row, reading in enumerate(readings):
        if reading.post.account in accounts:
            yield range(start, row)
            start, accounts = row, set()
        accounts.add(reading.post.account)
    yield range(start, len(readings))


def _next_portion(posts: Iterator[Timed], most: float) -> list[Timed]:
    portion, chars = [], 0
    for pair in posts:
        portion.append(pair)
        chars += len(pair[0].text)
        if len(portion) >= most or chars >= PORTION_CHARS:
            break
    return portion


@contextmanager
def _timing(outcome: Outcome, stage: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    outcome.seconds[stage] = outcome.seconds.get(stage, 0) + time.perf_counter() - started
