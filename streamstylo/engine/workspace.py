"""One step's private view of the state, in which it gathers its changes."""

from functools import partial
from weakref import proxy

from msgspec import Raw
from msgspec.structs import replace

from streamstylo.detectors.base import StoredPost
from streamstylo.engine.account import RECENT, Account, account_key
from streamstylo.engine.accounts import Accounts
from streamstylo.engine.labels import Key, key_of, withdrawal
from streamstylo.engine.memories import Memories
from streamstylo.engine.state import Delta, Models, State
from streamstylo.events import Post
from streamstylo.results import Label, Outcome, Removed
from streamstylo.store.packing import pack
from streamstylo.store.transaction import Transaction


class Workspace:
    def __init__(self, state: State, models: Models) -> None:
        self.models, self.outcome, self.label_log = models, Outcome(), state.labels
        self.shared = state.shared.overlays()
        # By a weak reference, or all that the step has read would stay in memory until a full garbage collection.
        dormant_memories = partial(Workspace._dormant_memories, proxy(self))
        self.accounts = Accounts(Transaction(state.store), models.settings, dormant_memories)
        self.memories = Memories(self.accounts, self.shared, models.policy)
        self._labels: dict[Key, Label] = {}

    def delta(self) -> Delta:
        return Delta(*self.accounts.rows.changes(), self.shared, self.outcome.labels)

    def find_label(self, key: Key) -> Label | None:
        label = self._labels.get(key) or self.label_log.find(key)
        return None if label is None or label.label is None else label

    def labels_of(self, account: str) -> list[Label]:
        keys = [*self.label_log.keys_of(account), *(key for key in self._labels if key[0] == account)]
        return list(filter(None, map(self.find_label, dict.fromkeys(keys))))

    def add_label(self, label: Label) -> None:
        self._labels[key_of(label)] = label
        self.outcome.labels.append(label)

    def withdraw(self, label: Label) -> None:
        self.add_label(withdrawal(key_of(label)))

    def erase(self, name: str) -> bool:
        """Remove an account's rows and its traces in the shared state. Return whether it had any rows."""
        self.outcome.erased.append(name)
        self.models.forget(self.shared, name)
        return self.accounts.erase(account_key(name))

    def labelled_accounts(self, post_id: str) -> set[str]:
        keys = [*self.label_log.keys_on(post_id), *(key for key in self._labels if key[1] == post_id)]
        return {key[0] for key in keys if self.find_label(key)}

    def remove_text(self, account: Account, number: int, post_id: str, *, deleted: bool) -> str:
        """Remove and return a deleted or edited post's text. If deleted or alerted, it can still teach by hashes."""
        accounts = self.accounts
        self.outcome.notices += [Removed(name, post_id, deleted) for name in (account.name, account.former) if name]
        for detector in self.models.running.values():
            if detector.checkpoint_posts > 1:  # without this text, its memory could not be rebuilt after a crash
                self.memories.open(account, detector)
                self.memories.checkpoint(account, detector, force=True)
        recent, kept = accounts.recent(account, number), accounts.kept(account, number)
        accounts.rows.put(account.row(RECENT, number), None)
        accounts.drop_kept(account, number)
        latest = recent or kept
        if remembered := kept if kept and kept.flagged else latest if deleted else None:
            accounts.keep(account, number, self._without_text(remembered))
        return latest.text if latest else ""

    def _dormant_memories(self, account: Account) -> dict[str, Raw]:
        return {
            name: Raw(pack(kept))
            for name, detector in self.models.detectors.items()
            if name in account.memories or name in account.checkpoints
            if (kept := detector.dormant_memory(self.memories.open(account, detector, changing=False)))
        }

    def _without_text(self, stored: StoredPost) -> StoredPost:
        if stored.hashes is not None:
            return stored
        hashes = {name: found.hash_text(label_on(stored, name)) for name, found in self.models.running.items()}
        return replace(stored, post=Post("", "", stored.post.id), hashes=hashes)


def label_on(stored: StoredPost, detector: str) -> Label:
    """All that a label says of the judged post. The moderator's part is still to be filled in."""
    post = stored.post
    return Label(
        detector,
        post.account,
        post.id or "",
        None,
        text=post.text,
        links=post.links,
        quoted=post.quoted,
        name=post.name,
        lang=stored.lang,
        hashes=(stored.hashes or {}).get(detector, b""),
        signals=stored.signals.get(detector, {}),
        score=stored.scores.get(detector),
        flagged=detector in stored.flagged,
        model=stored.model,
    )
