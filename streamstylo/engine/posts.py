"""Takes posts through the detectors, raises their alerts, and stores what their accounts should remember."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import replace

from streamstylo.detectors.annotators import encoder_budget_after
from streamstylo.detectors.base import Assessment, Detector, PostContext, StoredPost, read_posts
from streamstylo.detectors.evidence import shown_text
from streamstylo.engine import drift
from streamstylo.engine.account import RECENT, Account, digest_of, post_key, repeat_key
from streamstylo.engine.accounts import History
from streamstylo.engine.alerts import Grounds, explain
from streamstylo.engine.ids import DETACHED, Seen
from streamstylo.engine.raising import MIN_NOTED_SCORE, Flag, high_score, raise_alert
from streamstylo.engine.renaming import claim_history
from streamstylo.engine.state import DRIFT, LANGUAGES
from streamstylo.engine.workspace import Workspace
from streamstylo.events import Arrival, Post
from streamstylo.results import Alert, Evidence, Finding, Implication, PostRef, Verdict
from streamstylo.store.packing import pack

CHUNK_POSTS, CHUNK_CHARS = 2000, 500_000  # measured at once; bounds the memory of n-grams
SURE_WORDS = 5  # the language identifier often errs on fewer, in Latin letters
OFF = Finding(None, "abstain", "off")


class ScoredPost(Struct, gc=False):
    """What the engine keeps of one post while the detectors judge it."""

    row: int
    reading: PostContext
    account: Account
    memories: list[Any]
    status: str  # scored, edited or duplicate
    thresholds: dict[str, float]
    stored: StoredPost
    verdict: Verdict
    pushed_out: range  # of the latest posts; the detectors can still read them
    alerts: tuple[Alert, ...] = ()


class PostProcessor:
    """With `explaining`, every finding gets its reasons."""

    def __init__(self, work: Workspace, *, explaining: bool = False) -> None:
        self._work, self._accounts, self._models, self._outcome = work, work.accounts, work.models, work.outcome
        self._detectors = list(work.models.running.values())
        self._checkpointed = [detector for detector in self._detectors if detector.checkpoint_posts > 1]
        self._unjudged = dict.fromkeys(work.models.detectors, OFF)
        self._learn, self._explaining = work.models.settings.learn, explaining
        self._watch_drift = self._learn and work.models.watch_drift
        self._opened: dict[bytes, tuple[Account, list[Any]]] = {}

    def take(self, posts: Sequence[Post], arrivals: Sequence[Arrival | None]) -> None:
        seconds = self._outcome.seconds
        for chunk in _chunks(posts):
            began = time.perf_counter()
            readings, times = read_posts(posts[chunk]), arrivals[chunk]
            seconds["clean"] += time.perf_counter() - began
            self._models.annotators.annotate_all(readings, self._work.shared[LANGUAGES])
            began = time.perf_counter()
            measures = [detector.measure(readings) for detector in self._detectors]
            measured = time.perf_counter()
            for rows in _runs_of_distinct_accounts(readings):
                run = [self._open(readings[row], times[row], row) for row in rows]
                for place, detector in enumerate(self._detectors):
                    self._judge(detector, place, run, measures[place])
                for scored in run:
                    self._close(scored)
            seconds["measure"] += measured - began
            seconds["judge"] += time.perf_counter() - measured

    def implicate(self, implication: Implication) -> Alert | None:
        """Flag an earlier post, unless it has been flagged, changed or dropped since."""
        ref, name = implication.post, implication.detector
        account, detector = self._accounts.find(ref.account), self._models.running.get(name)
        stored = self._accounts.recent(account, ref.number) if account else None
        if account is None:
            self._outcome.implications.append(implication)
        if not (account and detector and stored) or name in stored.flagged or digest_of(stored.post) != ref.digest:
            return None
        if implication.score < self._models.policy.thresholds(stored.post.channel)[name]:
            return None
        stored.flagged, stored.scores[name] = (*stored.flagged, name), implication.score
        self._accounts.rows.put(account.row(RECENT, ref.number), stored)
        self._accounts.save(account)
        [reading] = read_posts([stored.post])
        reading.now, reading.ref = stored.now, ref
        reading.history = History(self._accounts.rows, account, range(account.recent_numbers().start, ref.number))
        grounds = implication.reasons, Evidence(1, reading.text.words)
        flag = Flag(implication.score, lambda: grounds, implication.campaign, in_wave=True)
        return raise_alert(self._work, detector, account, reading, stored, flag)

    def _recognise(
        self, account: Account, key: bytes | None, digest: int, post: Post
    ) -> tuple[bytes | None, Seen | None, str]:
        """The key that is still to be indexed or revised, what the index has under it, and the post's status."""
        seen = None if key is None else self._accounts.ids.find(key, account)
        if seen is None and post.former_id and account.renaming == "done":
            seen = self._accounts.ids.find(post_key(post.former_id), account)
            key = post_key(post.former_id) if seen else key
        if key is None or seen is None:
            return key, None, "scored"
        status = seen.status_of(digest, post.edited_at)
        if seen.number != DETACHED:
            return key, seen, status
        if status != "edited":
            return key, seen, "duplicate"
        seen.number = account.posts  # an edit of a post from before the account expired is new to it
        self._accounts.ids.revise(key, seen, digest, post.edited_at)
        return None, None, "scored"

    def _open(self, reading: PostContext, arrival: Arrival | None, row: int) -> ScoredPost:
        """Give a post's reading what is known of the account, and store the post."""
        accounts, post, text = self._accounts, reading.post, reading.text
        account, digest = accounts.open(post.account), digest_of(post)
        if post.former_account and not account.renaming:
            account = claim_history(self._work, account, post.former_account, has_partitions=arrival is not None)
        key, seen, status = self._recognise(account, repeat_key(post), digest, post)
        number, reading.fresh = seen.number if seen else account.posts, seen is None
        reading.now = arrival.clock if arrival else None
        reading.earlier_posts, reading.encoder_budget = account.posts, account.encoder_budget
        reading.history = History(accounts.rows, account, account.recent_numbers())
        reading.ref = PostRef(account.key, number, digest)
        memories = self._memories_of(account, changing=seen is None)

        verdict = Verdict(post.id, post.account, reading.lang, self._unjudged.copy(), reading.annotated_by, [])
        sure = text.words >= SURE_WORDS or not text.prose.isascii()
        reading.lang = account.settle_language(reading.lang, sure=sure, keep=reading.fresh and not post.forwarded)
        if status in ("scored", "edited"):
            reading.now = accounts.tick(account, post, arrival)
        stored = StoredPost(post, reading.lang, reading.now, arrival.sent if arrival else None, self._models.version)
        stored.number = number
        if key and seen and status != "duplicate":
            accounts.ids.revise(key, seen, digest, post.edited_at)
            if not _only_adds(post, accounts.recent(account, number)):
                reading.replaces = self._work.remove_text(account, number, post.id or "", deleted=False)
        if status != "duplicate" and self._learn:
            if seen is None or number in account.recent_numbers():
                accounts.rows.put(account.row(RECENT, number), stored)
            elif not accounts.kept(account, number):
                accounts.keep(account, number, stored)
        pushed_out = range(0) if seen else accounts.add_post(account, key, digest, post)
        if status != "duplicate":
            accounts.save(account)
        status = "duplicate" if status == "reverted" else status
        thresholds = self._models.policy.thresholds(post.channel)
        return ScoredPost(row, reading, account, memories, status, thresholds, stored, verdict, pushed_out)

    def _memories_of(self, account: Account, *, changing: bool) -> list[Any]:
        """Opened once in a step, unless the account has expired or been renamed since."""
        if (opened := self._opened.get(account.key)) and opened[0] is account:
            return opened[1]
        memories = [self._work.memories.open(account, detector, changing=changing) for detector in self._detectors]
        if changing:
            self._opened[account.key] = account, memories
        return memories

    def _judge(self, detector: Detector, place: int, run: list[ScoredPost], measures: Sequence[Any]) -> None:
        name, judge, shared = detector.name, detector.judge, self._work.shared[detector.name]
        for scored in run:
            reading, measure, memory = scored.reading, measures[scored.row], scored.memories[place]
            reading.shared = shared
            answer = judge(reading, measure, memory, scored.thresholds[name])
            finding = scored.verdict.detectors[name] = answer.finding if isinstance(answer, Assessment) else answer
            grounds = None
            if self._explaining:
                grounds = explain(detector, reading, measure, memory, answer, shown_text(reading.post))
                scored.verdict.detectors[name] = replace(finding, reasons=grounds[0])
            if finding.verdict != "abstain":
                scored.stored.scores[name] = score = finding.score
                if finding.verdict == "flag":
                    scored.stored.flagged += (name,)
                    if scored.status != "duplicate":
                        self._raise_alert(detector, scored, measure, memory, answer, grounds)
                elif score and score >= MIN_NOTED_SCORE and scored.status != "duplicate":
                    self._outcome.notices.append(high_score(name, reading, score))
            if isinstance(answer, Assessment):
                if answer.signals:
                    scored.stored.signals[name] = answer.signals
                if answer.sighting is not None and reading.fresh:
                    detector.add_sighting(shared, answer.sighting)
                    self._outcome.sightings.append((name, Raw(pack(answer.sighting))))
                if answer.implications and scored.status != "duplicate":
                    scored.alerts += tuple(filter(None, map(self.implicate, answer.implications)))

    def _raise_alert(
        self,
        detector: Detector,
        scored: ScoredPost,
        measure: Any,
        memory: Any,
        answer: Finding | Assessment,
        grounds: Grounds | None,
    ) -> None:
        reading = scored.reading
        flag = Flag(
            scored.verdict.detectors[detector.name].score or 0.0,
            lambda: grounds or explain(detector, reading, measure, memory, answer, shown_text(reading.post)),
            *((answer.campaign, answer.in_wave) if isinstance(answer, Assessment) else (None, False)),
        )
        if alert := raise_alert(self._work, detector, scored.account, reading, scored.stored, flag):
            scored.alerts += (alert,)
            scored.verdict.alerts.append(detector.name)

    def _close(self, scored: ScoredPost) -> None:
        reading, account, outcome = scored.reading, scored.account, self._outcome
        outcome.statuses.append(scored.status)
        outcome.verdicts.append(scored.verdict)
        if scored.status == "duplicate":
            return
        outcome.alerts += scored.alerts
        account.encoder_budget = encoder_budget_after(reading)
        if not reading.fresh:
            return
        for number in scored.pushed_out:
            self._accounts.rows.put(account.row(RECENT, number), None)
        for detector in self._checkpointed:
            self._work.memories.checkpoint(account, detector, force=not self._learn)
        if self._watch_drift and account.posts % drift.SAMPLED_EVERY == 0 and account.posts >= drift.ESTABLISHED_POSTS:
            scores = {name: f.score for name, f in scored.verdict.detectors.items() if f.score is not None}
            votes = self._work.shared[DRIFT]
            outcome.drifted += [name for name, score in scores.items() if drift.vote(votes, name, account.name, score)]


def _only_adds(post: Post, before: StoredPost | None) -> bool:
    """Platforms add a link's preview by an edit, a moment after the post. Its text must stay for the moderator."""
    return bool(
        before and before.text == post.text and not before.post.quoted and {*before.post.links} <= {*post.links}
    )


def _chunks(posts: Sequence[Post]) -> Iterator[slice]:
    start = chars = 0
    for end, post in enumerate(posts, 1):
        chars += len(post.text)
        if end - start >= CHUNK_POSTS or chars >= CHUNK_CHARS or end == len(posts):
            yield slice(start, end)
            start, chars = end, 0


def _runs_of_distinct_accounts(readings: list[PostContext]) -> Iterator[range]:
    """One detector after another can judge such a run, with its code and weights in the processor's cache."""
    start, accounts = 0, set[str]()
    for row, reading in enumerate(readings):
        if reading.post.account in accounts or reading.post.former_account in accounts:
            yield range(start, row)
            start, accounts = row, set()
        accounts.add(reading.post.account)
    yield range(start, len(readings))
