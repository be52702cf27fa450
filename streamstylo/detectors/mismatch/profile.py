"""What is kept of how an account writes in one language. It holds no text.

The latest posts *wait* outside the profile, as each may be the first by someone else. The others have been
*absorbed*: their n-grams into a set of bits, which is a Bloom filter with one hash, and the rest into a summary.
"""

from typing import Any

import numpy as np
from msgspec import Struct, field

from streamstylo.detectors.mismatch.samples import DIMENSIONS, SLOTS, length
from streamstylo.features.ngrams import Array
from streamstylo.jit import njit

MEASURES = 20  # of a post against a profile; `comparison.MEASURE_NAMES` names them
EMBEDDING_DECAY = 0.985  # the embedding is a sum over about the last 70 posts, so it follows slow change
USUAL_DECAY = 0.95  # the owner's usual measures are a mean over about the last 20

# Both records are stored in accounts' state, as plain arrays of floats.
SUMMARY = np.dtype(
    [
        ("embedding", "f4", DIMENSIONS),
        ("weight", "f4"),  # the summed lengths of the embeddings in it
        ("usual", "f4", MEASURES),
        ("usual_weight", "f4"),
        ("bits_set", "f4"),
    ]
)
WAITING_POST = np.dtype(
    [
        ("embedding", "f4", DIMENSIONS),
        ("number", "f4"),  # among the account's posts
        ("slots", "f4"),  # how many
        ("new_slots", "f4"),  # that no earlier post had
        ("measures", "f4", MEASURES),  # against all earlier posts
        # Of the run of posts from this one on, against the posts before it.
        ("run_measures", "f4", MEASURES),
        ("run_weight", "f4"),
        ("logit", "f4"),  # that the run is someone else's
    ]
)
SUMMARY_FLOATS, POST_FLOATS = SUMMARY.itemsize // 4, WAITING_POST.itemsize // 4


class Profile(Struct, array_like=True, gc=False):
    bits: np.ndarray = field(default_factory=lambda: np.zeros(SLOTS // 8, np.uint8))
    summary: np.ndarray = field(default_factory=lambda: np.zeros(SUMMARY_FLOATS, np.float32))
    waiting: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    waiting_slots: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint16))
    posts: int = 0
    words: int = 0
    alarmed: bool = False
    logit: float | None = None  # at the last post that was evidence
    suspect_from: int = 0  # while alarmed, the number of the first post that may not be the owner's
    fades: int = 0
    next_fade: int = 0  # these two are counts of posts
    next_cohort_update: int = 0

    @property
    def first_waiting(self) -> float:
        """That post's number, or infinity if none waits."""
        return self.waiting.view(WAITING_POST)["number"].min(initial=np.inf)


@njit(cache=True, inline="always")
def has_bit(bits: Array, slot: Any) -> Any:
    return (bits[np.uint32(slot >> 3)] >> (slot & 7)) & 1


@njit(cache=True, fastmath=True, inline="always")
def add_to_summary(summary: Any, post: Any) -> None:
    for n in range(DIMENSIONS):
        summary.embedding[n] = np.float32(EMBEDDING_DECAY) * summary.embedding[n] + post.embedding[n]
    summary.weight = EMBEDDING_DECAY * summary.weight + length(post.embedding)
    if post.run_weight:  # the posts that start a profile were compared with nothing
        weight = length(post.embedding)
        summary.usual_weight = USUAL_DECAY * summary.usual_weight + weight
        for n in range(MEASURES):
            summary.usual[n] += (post.measures[n] - summary.usual[n]) * (weight / summary.usual_weight)


@njit(cache=True, fastmath=True)
def absorb(bits: Array, summary_floats: Array, post_floats: Array, slots: Array) -> None:
    """Make some posts part of a profile. `slots` are those of them all."""
    summary, new_slots = summary_floats.view(SUMMARY)[0], 0
    for post in post_floats.view(WAITING_POST):
        add_to_summary(summary, post)
    for slot in slots:
        new_slots += 1 - has_bit(bits, slot)
        bits[np.uint32(slot >> 3)] |= 1 << (slot & 7)
    summary.bits_set += new_slots


@njit(cache=True)
def advance(
    bits: Array,
    summary: Array,
    post_floats: Array,
    waiting_slots: Array,
    slots: Array,
    fewest: int,
    most: int,
    cleared: float,
    keep: bool,
) -> tuple[Array, Array]:
    """The posts and slots that go on waiting. With `keep`, the others are absorbed.

    The last post is new, and `slots` are its own. From `fewest` to `most` posts wait, and `cleared` is the logit
    below which the oldest may leave.
    """
    posts = post_floats.view(WAITING_POST)
    leaving = leaving_slots = 0
    while len(posts) - leaving > (fewest if posts[min(leaving, len(posts) - 1)].logit < cleared else most):
        leaving, leaving_slots = leaving + 1, leaving_slots + int(posts[leaving].slots)
    if keep:
        absorb(bits, summary, post_floats[: leaving * POST_FLOATS], waiting_slots[:leaving_slots])
    staying = np.empty(len(waiting_slots) - leaving_slots + len(slots), np.uint16)
    for n, slot in enumerate(waiting_slots[leaving_slots:]):
        staying[n] = slot
    end = staying[len(staying) - len(slots) :]
    for n, slot in enumerate(slots):
        end[n] = slot
    return post_floats[leaving * POST_FLOATS :], staying


def fade(profile: Profile) -> None:
    """Clear an eighth of the bits, each eighth in its turn. What the owner still writes is soon set again."""
    profile.bits &= 255 - (1 << profile.fades % 8)
    profile.summary.view(SUMMARY)["bits_set"] = np.bitwise_count(profile.bits).sum()
    profile.fades += 1
