"""Stands in for ids, so that a post without one is a repeat when its file, or one that overlaps it, is read again."""

from collections.abc import Iterable, Iterator
from itertools import islice

from streamstylo.events import Post
from streamstylo.sources.files import EventBatch

MAX_COUNTED_POSTS = 100_000  # among which equal ones are told apart; few exports have more under one date


def with_occurrences(batches: Iterable[EventBatch]) -> Iterator[EventBatch]:
    """Number the posts of one file that are equal in all else. Without a time, a post's place in the file must do."""
    counts: dict[int, int] = {}
    for batch in batches:
        for post, (file, _, _, record) in zip(batch.events, batch.places, strict=True):
            if type(post) is not Post or post.id is not None or post.occurrence or not file.repeatable:
                continue
            if post.ts is None:
                post.occurrence = record
            else:
                content = hash((post.account, post.ts, post.channel, post.text))
                post.occurrence = counts[content] = counts.get(content, 0) + 1
        if len(counts) > MAX_COUNTED_POSTS:
            counts = dict(islice(counts.items(), MAX_COUNTED_POSTS // 2, None))
        yield batch
