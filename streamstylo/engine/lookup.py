"""Gathers what is held on one account."""

from streamstylo.detectors.base import StoredPost
from streamstylo.detectors.evidence import shown_time
from streamstylo.engine.account import Account, account_key
from streamstylo.engine.workspace import Workspace
from streamstylo.results import AccountRecord, HeldPost
from streamstylo.sources.contract import label_record


def account_record(work: Workspace, name: str) -> AccountRecord | None:
    accounts, key = work.accounts, account_key(name)
    account, labels = accounts.find(key), work.labels_of(name)
    if not (account or labels or accounts.has_traces(key)):
        return None
    account = account or Account(name, key)
    numbers = range(max(0, account.posts - work.models.settings.id_window), account.posts)
    recent = account.recent_numbers()
    found = (
        (number in recent and accounts.recent(account, number)) or accounts.kept(account, number) for number in numbers
    )
    posts = [stored for stored in found if stored]
    return AccountRecord(
        account=name,
        name=next((stored.post.name for stored in reversed(posts) if stored.post.name), None),
        posts_seen=account.posts,
        languages=account.languages,
        scores={detector: score for stored in posts for detector, score in stored.scores.items()},
        posts=list(map(_held, posts)),
        labels=list(map(label_record, labels)),
    )


def _held(stored: StoredPost) -> HeldPost:
    post = stored.post
    return HeldPost(
        id=post.id,
        ts=shown_time(post, stored.now),
        text=post.text if stored.hashes is None else None,
        lang=stored.lang,
        channel=post.channel,
        channel_name=post.channel_name or None,
        url=post.url or None,
        links=post.links,
        quoted=post.quoted,
        attachments=post.attachments,
        scores=stored.scores,
        flagged=stored.flagged,
    )
