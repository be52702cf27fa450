"""Stands in for ids, so that a post without one is a repeat when its file, or one that overlaps it, is read again."""

from itertools import islice

from streamstylo.events import Post

MAX_COUNTED_POSTS = 100_000  # equal posts are told apart among this many; few exports have more under one date


class Occurrences:
    """Numbers the posts of one file that are equal in all else."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def number(self, post: Post, record: int) -> None:
        """A post without a time gets the number of its record."""
        if post.occurrence or post.ts is None:
            post.occurrence = post.occurrence or record
            return
        content = hash((post.account, post.ts, post.channel, post.text))
        post.occurrence = self._counts[content] = self._counts.get(content, 0) + 1
        if len(self._counts) > MAX_COUNTED_POSTS:
            self._counts = dict(islice(self._counts.items(), MAX_COUNTED_POSTS // 2, None))
