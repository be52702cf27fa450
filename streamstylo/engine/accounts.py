"""The accounts that one batch touches: loaded once, saved once, and forgotten when idle."""

from streamstylo.engine.account import Account
from streamstylo.engine.clock import Clock
from streamstylo.engine.store import Store
from streamstylo.events import DAY, Post


class OpenAccounts:
    def __init__(self, store: Store, idle_days: float) -> None:
        self.store = store
        self.clock = Clock()
        self._idle_seconds = idle_days * DAY
        self._open: dict[str, Account | None] = {}
        self._next_sweep = 0.0

    def find(self, name: str) -> Account | None:
        account = self._open[name] if name in self._open else self._open.setdefault(name, self.store.load(name))
        settled = self.clock.settled
        # Checked here too, so that verdicts do not depend on when the sweep runs.
        if account and settled and account.last_seen is not None and account.last_seen < settled - self._idle_seconds:
            self.erase(name)
            return None
        return account

    def get(self, name: str) -> Account:
        account = self.find(name)
        if account is None:
            account = self._open[name] = Account(name)
        return account

    def owner_of(self, key: int, name: str | None) -> Account | None:
        """The account whose id window has this post."""
        name = self.store.owner_of(key) if name is None else name
        account = None if name is None else self.find(name)
        return account if account and key in account.digests else None

    def see(self, account: Account, post: Post, given_time: float | None) -> float | None:
        """Move the clock by a new post or an edit, and return its time."""
        trusted = given_time is not None
        now = self.clock.tick(given_time if trusted else post.edited_at or post.ts, trusted=trusted)
        if now is not None:
            account.last_seen = max(now, account.last_seen or 0, self.clock.settled or 0)
        return now

    def remember(self, account: Account, key: int, digest: int, edited_at: float | None) -> None:
        # Where two accounts use one id, events that name no account go to the first.
        if self.store.owner_of(key) is None:
            self.store.index(key, account.name)
        if (dropped := account.remember(key, digest, edited_at)) is not None:
            self._unindex(dropped, account.name)

    def erase(self, name: str) -> None:
        if account := self._open[name] if name in self._open else self.store.load(name):
            for key in account.digests:
                self._unindex(key, name)
        self.store.erase(name)
        self._open[name] = None

    def close(self) -> None:
        """End the batch."""
        for account in filter(None, self._open.values()):
            self.store.save(account)
        settled = self.clock.settled
        if settled and settled >= self._next_sweep:
            idle = [name for name in self.store.idle_since(settled - self._idle_seconds) if name not in self._open]
            for name in idle:
                self.erase(name)
            if not idle:
                self._next_sweep = settled + self._idle_seconds / 100
        self._open = {}

    def _unindex(self, key: int, name: str) -> None:
        if self.store.owner_of(key) == name:
            self.store.unindex(key)
