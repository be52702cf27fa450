"""The accounts and their posts, as one step sees and changes them."""

import time
from collections.abc import Callable, Iterator

from msgspec import Raw, Struct, field

from streamstylo.detectors.base import StoredPost
from streamstylo.engine.account import (
    ACCOUNT,
    DECIDED,
    DORMANT,
    FORGOTTEN,
    KEPT,
    MEMORY,
    RECENT,
    UNDO,
    Account,
    account_key,
)
from streamstylo.engine.clock import Clock
from streamstylo.engine.ids import IdIndex, Seen
from streamstylo.events import DAY, HOUR, Arrival, Post
from streamstylo.settings import Settings
from streamstylo.store.transaction import Transaction

TOTALS = b"T"
IDLE_DAYS = 180  # unless `idle_days` is set
DORMANT_DAYS = 5 * 365  # accounts are stolen after years of silence, when their owners no longer look
SWEEP_ROWS = 200  # of each table in a step, and one more for each event: expiry keeps up, but holds up no post for long
SWEEP_SECONDS = HOUR
DECIDED_SECONDS = 8 * DAY  # the topics keep no event for longer, so none can arrive later


class Totals(Struct, array_like=True):
    clock: Clock = field(default_factory=Clock)
    accounts: int = 0
    next_sweep: float = 0.0


class Forgotten(Struct, array_like=True):
    """What outlasts an idle account for as long again: its ids, so that an old export read anew counts for nothing."""

    post_keys: bytes
    key_rows: tuple[int, int]
    since: float  # by the wall clock, as the events' clock may run through years in a minute


class Dormant(Struct, array_like=True):
    """What an account needs to be recognised on its return. It holds neither its name nor any text."""

    last_seen: float
    languages: tuple[str, ...]
    memories: dict[str, Raw]


class History(Struct, gc=False):
    """An account's stored posts among some numbers."""

    rows: Transaction
    account: Account
    numbers: range

    def __iter__(self) -> Iterator[StoredPost]:
        return filter(None, (self.rows.get(self.account.row(RECENT, n), StoredPost) for n in self.numbers))

    def __reversed__(self) -> Iterator[StoredPost]:
        return iter(History(self.rows, self.account, self.numbers[::-1]))


class Accounts:
    def __init__(
        self,
        rows: Transaction,
        settings: Settings,
        dormant_memories: Callable[[Account], dict[str, Raw]] = lambda account: {},
    ) -> None:
        self.rows = rows
        self.ids = IdIndex(rows, settings.id_window)
        self.totals = rows.get(TOTALS, Totals) or Totals()
        self.expired = 0
        self._keys: dict[str, bytes] = {}  # by name; looking one up is quicker than hashing again
        self._idle_seconds, self._kept_seconds = (settings.idle_days or IDLE_DAYS) * DAY, settings.label_days * DAY
        self._dormant_seconds, self._dormant_memories = (settings.idle_days or DORMANT_DAYS) * DAY, dormant_memories

    def find(self, key: bytes) -> Account | None:
        account = self.rows.get(ACCOUNT + key, Account)
        # Checked here too, so that verdicts do not depend on when the sweep runs.
        if account and self._is_older(account.last_seen, self._idle_seconds):
            self._expire(account)
            return None
        return account

    def open(self, name: str) -> Account:
        """The account, or a new one that exists once it is saved."""
        key = self._keys.get(name) or self._keys.setdefault(name, account_key(name))
        if account := self.find(key):
            return account
        account = Account(name, key)
        if old := self.rows.get(FORGOTTEN + key, Forgotten):
            account.post_keys, account.key_rows = old.post_keys, old.key_rows
        dormant = self.rows.get(DORMANT + key, Dormant)
        if dormant and not self._is_older(dormant.last_seen, self._dormant_seconds):
            account.languages, account.memories = dormant.languages, dormant.memories.copy()
            account.first_sent = 0.0  # so that an erasure which this post has overtaken still reaches the memories
        return account

    def save(self, account: Account) -> None:
        if self.rows.get(ACCOUNT + account.key, Account) is None:
            self._take_forgotten(account.key)
            self._take_dormant(account.key)
            self.totals.accounts += 1
            self.rows.put(TOTALS, self.totals)
        if account.indexed_at is None and account.last_seen is not None:
            account.indexed_at = account.last_seen
            self.rows.index_expiry(ACCOUNT + account.key, account.last_seen)
        self.rows.put(ACCOUNT + account.key, account)

    def tick(self, account: Account, post: Post, arrival: Arrival | None) -> float | None:
        """Move the clock by a new post or an edit, and return its time."""
        clock = self.totals.clock
        now = clock.vote(post.edited_at or post.ts) if arrival is None else arrival.clock
        # A post without a time still ages, if it is known when it came.
        if (active := arrival.sent if arrival and now is None else now) is not None:
            clock.settle(active if arrival else post.edited_at or post.ts or active)
            account.last_seen = max(active, account.last_seen or 0, clock.settled or 0)
            self.rows.put(TOTALS, self.totals)
        if arrival:
            account.first_sent = min(arrival.sent, account.first_sent)
        return now

    def add_post(self, account: Account, key: bytes | None, digest: int, post: Post) -> range:
        """Return the numbers of the posts that this one pushes out of the latest."""
        if key is not None:
            for number in self.ids.add(key, account, Seen(account.key, account.posts, (digest,), post.edited_at)):
                self.drop_kept(account, number)
        return account.count_post(len(post.text))

    def recent(self, account: Account, number: int) -> StoredPost | None:
        return self.rows.get(account.row(RECENT, number), StoredPost)

    def kept(self, account: Account, number: int) -> StoredPost | None:
        stored = self.rows.get(account.row(KEPT, number), StoredPost)
        return None if stored is None or self._is_older(stored.kept_since, self._kept_seconds) else stored

    def keep(self, account: Account, number: int, stored: StoredPost) -> None:
        """Hold a post for `label_days`, however much the account posts meanwhile."""
        self.drop_kept(account, number)
        self.rows.put(account.row(KEPT, number), stored)
        if account.last_seen is not None:
            stored.kept_since = max(account.last_seen, self.totals.clock.settled or 0)
            self.rows.index_expiry(account.row(KEPT, number), stored.kept_since)

    def drop_kept(self, account: Account, number: int) -> None:
        key = account.row(KEPT, number)
        if stored := self.rows.get(key, StoredPost):
            self.rows.put(key, None)
            if stored.kept_since is not None:
                self.rows.index_expiry(key, stored.kept_since, present=False)

    def has_traces(self, key: bytes) -> bool:
        """Whether an account that has expired has left its ids or a profile."""
        return bool(self.rows.get(FORGOTTEN + key, Forgotten) or self.rows.get(DORMANT + key, Dormant))

    def erase(self, key: bytes) -> bool:
        """Return whether anything was held."""
        if account := self.rows.get(ACCOUNT + key, Account):
            self._remove(account, self.ids.remove_all(account))
        return any([account, self._drop_forgotten(key), self._take_dormant(key)])

    def _expire(self, account: Account) -> None:
        last_seen = account.last_seen or 0
        if not self._is_older(last_seen, self._dormant_seconds) and (memories := self._dormant_memories(account)):
            self.rows.put(DORMANT + account.key, Dormant(last_seen, account.languages, memories))
            self.rows.index_expiry(DORMANT + account.key, last_seen)
        self._remove(account, self.ids.detach_all(account))
        self.expired += 1
        if account.post_keys or account.key_rows[1]:
            old = Forgotten(account.post_keys, account.key_rows, time.time())
            self.rows.put(FORGOTTEN + account.key, old)
            self.rows.index_expiry(FORGOTTEN + account.key, old.since)

    def _take_forgotten(self, key: bytes) -> Forgotten | None:
        if old := self.rows.get(FORGOTTEN + key, Forgotten):
            self.rows.put(FORGOTTEN + key, None)
            self.rows.index_expiry(FORGOTTEN + key, old.since, present=False)
        return old

    def _drop_forgotten(self, key: bytes) -> bool:
        if old := self._take_forgotten(key):
            self.ids.remove_all(Account("", key, post_keys=old.post_keys, key_rows=old.key_rows))
        return old is not None

    def _take_dormant(self, key: bytes) -> bool:
        if dormant := self.rows.get(DORMANT + key, Dormant):
            self.rows.put(DORMANT + key, None)
            self.rows.index_expiry(DORMANT + key, dormant.last_seen, present=False)
        return dormant is not None

    def _remove(self, account: Account, numbers: list[int]) -> None:
        for number in numbers:
            self.drop_kept(account, number)
        for table, parts in (RECENT, account.recent_numbers()), (MEMORY, account.checkpoints), (UNDO, account.labelled):
            for part in parts:
                self.rows.put(account.row(table, part), None)
        if account.indexed_at is not None:
            self.rows.index_expiry(ACCOUNT + account.key, account.indexed_at, present=False)
        self.rows.put(ACCOUNT + account.key, None)
        self.totals.accounts -= 1
        self.rows.put(TOTALS, self.totals)

    def sweep(self, events: int = 0) -> int:
        """Remove some of what has expired, and return how many rows were due."""
        now, rows, limit = self.totals.clock.settled, self.rows, SWEEP_ROWS + events
        if now is None or now < self.totals.next_sweep:
            return 0
        idle = rows.expired(ACCOUNT, now - self._idle_seconds, limit)
        for key in idle:
            if account := self.find(key[1:]):  # it has posted since
                account.indexed_at = None
                self.save(account)
        forgotten = rows.expired(FORGOTTEN, time.time() - self._idle_seconds, limit)
        for key in forgotten:
            self._drop_forgotten(key[1:])
        dormant = rows.expired(DORMANT, now - self._dormant_seconds, limit)
        kept = rows.expired(KEPT, now - self._kept_seconds, limit)
        decided = rows.expired(DECIDED, now - DECIDED_SECONDS, limit)
        for key in dormant + kept + decided:
            rows.put(key, None)
        self.expired += len(dormant) + len(kept)
        due = list(map(len, (idle, forgotten, dormant, kept, decided)))
        if max(due) < limit:
            self.totals.next_sweep = now + min(SWEEP_SECONDS, self._idle_seconds / 100)
            rows.put(TOTALS, self.totals)
        return sum(due)

    def _is_older(self, then: float | None, seconds: float) -> bool:
        settled = self.totals.clock.settled
        return then is not None and settled is not None and then < settled - seconds
