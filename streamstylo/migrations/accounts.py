"""Turns the accounts of format 1, each one record, into rows."""

from collections.abc import Iterator
from itertools import count, islice

from msgspec import Raw, Struct

from streamstylo.detectors.base import StoredPost
from streamstylo.engine.account import MEMORY, RECENT, Account, Cooldown, account_key, counted_size
from streamstylo.engine.accounts import Accounts
from streamstylo.engine.ids import Seen
from streamstylo.engine.memories import Checkpoint
from streamstylo.errors import require_format
from streamstylo.events import Post
from streamstylo.migrations.labels import MISMATCH_SIGNALS, UNKNOWN_MODEL
from streamstylo.migrations.profiles import upgrade_profiles
from streamstylo.settings import Settings
from streamstylo.store.packing import unpacker
from streamstylo.store.rocks import RocksStore
from streamstylo.store.transaction import Transaction

CHUNK_ACCOUNTS = 500  # about 10 MB of rows
DELETED = -1  # in place of a digest


class PostV1(Struct, array_like=True):
    key: int | None
    text: str
    lang: str
    own: bool
    flagged: tuple[str, ...]
    mismatch_signals: tuple[float, ...]


class AccountV1(Struct, array_like=True):
    name: str
    last_seen: float | None
    offsets: dict[str, int]  # the last applied from each of a worker's inputs
    posts: int
    digests: dict[int, int]
    edit_times: dict[int, float]
    recent: list[PostV1]
    recent_size: int
    alerted_posts: list[PostV1]
    languages: tuple[str, ...]
    new_language: str
    encoder_budget: float
    cooldowns: dict[str, tuple[float | None, int]]
    memories: dict[str, Raw]


def migrate_accounts(store: RocksStore, prefix: bytes, settings: Settings) -> Iterator[list[AccountV1]]:
    """Replace the records under `prefix`, a chunk at a time. A checkpoint after each lets a crash resume there."""
    keys = store.keys(prefix)
    while chunk := list(islice(keys, CHUNK_ACCOUNTS)):
        accounts, migrated = Accounts(Transaction(store), settings), []
        for key in chunk:
            if data := store.get(key):
                require_format("Account state", data[0], 1)
                migrated.append(unpacker(AccountV1)(data[1:]))
                _add(accounts, migrated[-1])
                accounts.rows.put(key, None)
        store.commit(*accounts.rows.changes())
        yield migrated


def _add(accounts: Accounts, old: AccountV1) -> None:
    account = Account(old.name, account_key(old.name), old.posts, old.last_seen, first_sent=0.0)
    account.languages, account.new_language = old.languages, old.new_language
    account.encoder_budget, account.memories = old.encoder_budget, old.memories
    account.recent_sizes = [counted_size(len(post.text)) for post in old.recent]
    # Posts had no numbers. The stored ones take the last, and the others those before.
    numbers = {post.key: number for post, number in zip(old.recent, account.recent_numbers(), strict=True)}
    earlier = [key for key in reversed(old.digests) if key not in numbers]
    numbers.update(zip(earlier, count(account.recent_numbers().start - 1, -1)))
    for key, digest in old.digests.items():
        seen = Seen(account.key, numbers[key], () if digest == DELETED else (digest,), old.edit_times.get(key))
        accounts.ids.add(key.to_bytes(8), account, seen)
    recent = [_stored(old.name, *pair) for pair in zip(old.recent, account.recent_numbers(), strict=True)]
    for stored in recent:
        accounts.rows.put(account.row(RECENT, stored.number), stored)
    for post in old.alerted_posts:
        accounts.keep(account, numbers[post.key], _stored(old.name, post, numbers[post.key]))
    for name, (time, posts) in old.cooldowns.items():
        last = next((numbers[post.key] for post in reversed(old.alerted_posts) if name in post.flagged), None)
        account.cooldowns[name] = Cooldown(time, posts, last)
    if profiles := account.memories.pop("mismatch", None):
        # It is marked as one post behind, so the detector rebuilds it when it is first opened, even by an expiry.
        checkpoint = Checkpoint(old.posts - 1, upgrade_profiles(profiles, recent, old.posts))
        accounts.rows.put(account.row(MEMORY, "mismatch"), checkpoint)
        account.checkpoints["mismatch"] = old.posts
    accounts.save(account)


def _stored(account: str, old: PostV1, number: int) -> StoredPost:
    signals = {"mismatch": dict(zip(MISMATCH_SIGNALS, old.mismatch_signals, strict=False))}
    post = Post(account, old.text, forwarded=not old.own)
    return StoredPost(post, old.lang, model=UNKNOWN_MODEL, signals=signals, flagged=old.flagged, number=number)
