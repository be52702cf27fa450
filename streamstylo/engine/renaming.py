"""Gives an account the history that is stored under its former name, which on Kafka may lie in another partition."""

from msgspec import Struct
from msgspec.structs import replace

from streamstylo.detectors.base import StoredPost
from streamstylo.engine.account import MEMORY, RECENT, UNDO, Account, account_key
from streamstylo.engine.accounts import History
from streamstylo.engine.ids import Seen
from streamstylo.engine.memories import Checkpoint, UndoPoint
from streamstylo.engine.workspace import Workspace
from streamstylo.results import Transfer
from streamstylo.store.packing import pack, unpacker

MAX_MOVED_IDS = 5000  # the latest; they take 200 kB, and a history must fit one Kafka message


class PackedAccount(Struct, array_like=True):
    account: Account
    ids: list[tuple[bytes, Seen]]
    recent: dict[int, StoredPost]  # these two by number
    kept: dict[int, StoredPost]
    memories: dict[str, Checkpoint | None]  # these two by detector
    undo_points: dict[str, list[UndoPoint] | None]


def claim_history(work: Workspace, account: Account, former: str, *, has_partitions: bool) -> Account:
    """For an account's first post with a former name. Returns the account to go on with."""
    for label in work.labels_of(former):
        work.withdraw(label)
        if not work.find_label((account.name, label.post_id, label.detector)):
            work.add_label(replace(label, account=account.name))
    account.renaming, account.former = "asked", former
    request = Transfer(account.name, former, account.posts)
    if history := take_history(work, request):
        return _install(work, account.name, history)
    if has_partitions:
        work.outcome.transfers.append(request)
    return account


def take_history(work: Workspace, request: Transfer) -> bytes | None:
    """Remove the former account, and return it packed. Two profiles cannot be merged, so the longer history stays."""
    accounts, key = work.accounts, account_key(request.former)
    if not (accounts.find(key) or accounts.has_traces(key)):
        return None
    old, rows = accounts.open(request.former), accounts.rows
    ids = accounts.ids.entries(old)[-MAX_MOVED_IDS:]
    packed = PackedAccount(
        old,
        ids,
        {number: post for number in old.recent_numbers() if (post := accounts.recent(old, number))},
        {seen.number: post for _, seen in ids if (post := accounts.kept(old, seen.number))},
        {name: rows.get(old.row(MEMORY, name), Checkpoint) for name in old.checkpoints},
        {name: rows.get(old.row(UNDO, name), list[UndoPoint]) for name in old.labelled},
    )
    history = pack(packed) if old.posts > request.posts or not request.posts else None
    work.erase(request.former)
    return history


def receive_history(work: Workspace, answer: Transfer) -> list[StoredPost]:
    """Returns the posts that came while the history was on its way, which are to be judged again."""
    account = work.accounts.find(account_key(answer.account))
    if not (answer.history and account and account.renaming == "asked"):  # erased since, or the answer came twice
        return []
    since = list(History(work.accounts.rows, account, range(answer.posts, account.posts)))
    _install(work, answer.account, answer.history)
    return since


def _install(work: Workspace, name: str, history: bytes) -> Account:
    accounts, packed = work.accounts, unpacker(PackedAccount)(history)
    account = replace(packed.account, name=name, key=account_key(name), renaming="done", former=packed.account.name)
    account.indexed_at, account.post_keys, account.key_rows = None, b"", (0, 0)
    accounts.erase(account.key)
    for key, seen in packed.ids:
        accounts.ids.add(key, account, replace(seen, account=account.key, others=0))
    for stored in (*packed.recent.values(), *packed.kept.values()):
        stored.post.account = stored.post.account and name  # a post without its text has no account either
    for table, parts in (RECENT, packed.recent), (MEMORY, packed.memories), (UNDO, packed.undo_points):
        for part, value in parts.items():
            accounts.rows.put(account.row(table, part), value)
    for number, stored in packed.kept.items():
        accounts.keep(account, number, stored)
    accounts.save(account)
    return account
