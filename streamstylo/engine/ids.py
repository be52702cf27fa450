"""The id index: the one record of which posts were seen, and of whose they are."""

from msgspec import Struct

from streamstylo.engine.account import POST_KEYS, SEEN, Account, account_key, post_key
from streamstylo.store.transaction import Store, Transaction

KEY_BYTES = 8
KEYS_PER_ROW = 16  # the rest are written with every post, 64 bytes on average
DETACHED = -1  # the number of a post from before its account expired
MAX_REVISIONS = 4  # an export seldom holds more of one post


class Seen(Struct, array_like=True, omit_defaults=True, gc=False):
    """The first account to use an id has the row under the id alone. Any other adds its own key."""

    account: bytes | None  # None once the first has gone and others remain
    number: int
    digests: tuple[int, ...]  # of its revisions, the latest first; none if it was deleted
    edited_at: float | None = None
    others: int = 0  # accounts that use the same id

    def status_of(self, digest: int, edited_at: float | None) -> str:
        """What a post with this id is: "edited", "duplicate", or "reverted" to a text that was judged before."""
        if not self.digests or digest == self.digests[0] or (edited_at or 0) < (self.edited_at or 0):
            return "duplicate"
        return "reverted" if digest in self.digests and (edited_at or 0) == (self.edited_at or 0) else "edited"


class IdIndex:
    def __init__(self, rows: Transaction, window: int) -> None:
        self._rows, self._window = rows, window

    def first(self, key: bytes) -> Seen | None:
        return self._rows.get(SEEN + key, Seen)

    def find(self, key: bytes, account: Account) -> Seen | None:
        first = self._rows.get(SEEN + key, Seen)
        if first is None or first.account == account.key:
            return first
        return self._rows.get(SEEN + key + account.key, Seen) if first.others else None

    def revise(self, key: bytes, seen: Seen, digest: int | None, edited_at: float | None = None) -> None:
        """Note an edit or, without a digest, a delete."""
        seen.digests = () if digest is None else tuple(dict.fromkeys((digest, *seen.digests)))[:MAX_REVISIONS]
        seen.edited_at = edited_at or seen.edited_at
        self._save(key, seen)

    def add(self, key: bytes, account: Account, seen: Seen) -> list[int]:
        """Return the numbers of the posts whose ids this pushes out of the account's window."""
        if first := self._rows.get(SEEN + key, Seen):
            first.others += 1
            self._rows.put(SEEN + key + account.key, seen)
        self._rows.put(SEEN + key, first or seen)
        account.post_keys += key
        if len(account.post_keys) < KEYS_PER_ROW * KEY_BYTES:
            return []
        start, end = account.key_rows
        self._rows.put(account.row(POST_KEYS, end), account.post_keys)
        is_full = (end - start) * KEYS_PER_ROW >= self._window
        account.post_keys, account.key_rows = b"", (start + is_full, end + 1)
        return self._remove_row(account, start) if is_full else []

    def remove_all(self, account: Account) -> list[int]:
        """Return the numbers of the account's posts."""
        numbers = [number for row in range(*account.key_rows) for number in self._remove_row(account, row)]
        return numbers + self._remove(account, account.post_keys)

    def detach_all(self, account: Account) -> list[int]:
        """Keep the ids but not what they point to, and return the numbers that they had."""
        numbers = []
        for key, seen in self.entries(account):
            if seen.number != DETACHED:
                numbers.append(seen.number)
                seen.number = DETACHED
                self._save(key, seen)
        return numbers

    def entries(self, account: Account) -> list[tuple[bytes, Seen]]:
        """The keys of the account's posts and what the index has under them, oldest first."""
        rows = [self._rows.get(account.row(POST_KEYS, row), bytes) or b"" for row in range(*account.key_rows)]
        keys = _split(b"".join([*rows, account.post_keys]))
        return [(key, seen) for key in keys if (seen := self.find(key, account))]

    def _save(self, key: bytes, seen: Seen) -> None:
        self._rows.put(SEEN + key + (b"" if self.first(key) is seen else seen.account or b""), seen)

    def _remove_row(self, account: Account, row: int) -> list[int]:
        keys = self._rows.get(account.row(POST_KEYS, row), bytes) or b""
        self._rows.put(account.row(POST_KEYS, row), None)
        return self._remove(account, keys)

    def _remove(self, account: Account, keys: bytes) -> list[int]:
        numbers = []
        for key in _split(keys):
            first, seen = self.first(key), self.find(key, account)
            if first is None or seen is None:
                continue
            numbers.append(seen.number)
            if seen is first:
                first.account = None
            else:
                first.others -= 1
                self._rows.put(SEEN + key + account.key, None)
            self._rows.put(SEEN + key, first if first.account or first.others else None)
        return numbers


def _split(keys: bytes) -> list[bytes]:
    return [keys[start : start + KEY_BYTES] for start in range(0, len(keys), KEY_BYTES)]


def has_post(store: Store, name: str, post_id: str) -> bool:
    return IdIndex(Transaction(store), 0).find(post_key(post_id), Account(name, account_key(name))) is not None
