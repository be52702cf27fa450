"""The store of a run that keeps nothing."""

from collections import OrderedDict

from streamstylo.engine.account import Account

LIVE_ACCOUNTS = 1500


class MemoryStore:
    """All but the most recently active accounts are kept in their stored form, which is a third of the size."""

    def __init__(self) -> None:
        self._live: OrderedDict[str, Account] = OrderedDict()
        self._packed: dict[str, bytes] = {}
        self._last_seen: dict[str, float] = {}
        self._owners: dict[int, str] = {}

    def load(self, name: str) -> Account | None:
        return Account.from_bytes(self._packed[name]) if name in self._packed else self._live.get(name)

    def save(self, account: Account) -> None:
        self.erase(account.name)
        self._live[account.name] = account
        if account.last_seen is not None:
            self._last_seen[account.name] = account.last_seen
        if len(self._live) > LIVE_ACCOUNTS:
            name, oldest = self._live.popitem(last=False)
            self._packed[name] = oldest.to_bytes()

    def erase(self, name: str) -> None:
        for kept in (self._live, self._packed, self._last_seen):
            kept.pop(name, None)

    def idle_since(self, time: float) -> list[str]:
        return [name for name, seen in self._last_seen.items() if seen < time]

    def owner_of(self, key: int) -> str | None:
        return self._owners.get(key)

    def index(self, key: int, name: str) -> None:
        self._owners[key] = name

    def unindex(self, key: int) -> None:
        self._owners.pop(key, None)
