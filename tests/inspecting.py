"""Looks into what an engine holds."""

from streamstylo.engine.account import account_key
from streamstylo.engine.accounts import History
from streamstylo.engine.workspace import Workspace


def _opened(engine, name):
    work = Workspace(engine.state, engine.models)
    return work, work.accounts.find(account_key(name))


def account_of(engine, name):
    return _opened(engine, name)[1]


def memory_of(engine, name, detector):
    work, account = _opened(engine, name)
    return work.memories.open(account, engine.models.detectors[detector])


def texts_held(engine, name):
    work, account = _opened(engine, name)
    return [post.text for post in History(work.accounts.rows, account, account.recent_numbers())]


def stored_bytes(engine):
    """All keys and values of an engine in memory."""
    return b"".join(key + value for key, value in sorted(engine.state.store.rows.items()))


def labels_of(engine):
    return list(engine.labels.labels.values())


def everything(engine):
    return stored_bytes(engine), engine.shared.snapshot(), labels_of(engine), engine.fingerprint()
