"""Brings the mismatch detector's memory of format 1 to the present form.

Its sketches cannot be turned into sets of n-grams: the attempt raises several times the false alarms. So a profile
keeps its counts, its score and its suspicion, and the detector follows the account's stored posts again.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Raw, Struct

from streamstylo.detectors.base import StoredPost
from streamstylo.detectors.mismatch.detector import MismatchState
from streamstylo.detectors.mismatch.profile import Profile
from streamstylo.store.packing import pack, unpacker

POSTS_BEFORE_FLAG = 4  # format 1 did not note the change point, and mostly flagged the fifth post after it


class ProfileV1(Struct, array_like=True):
    sketch: np.ndarray
    stats: np.ndarray
    codes: np.ndarray
    waiting: np.ndarray
    alarmed: bool
    posts: int
    words: int


class MismatchStateV1(Struct, array_like=True):
    profiles: dict[str, ProfileV1] = {}
    logit: float | None = None


def upgrade_profiles(data: Raw, recent: Sequence[StoredPost], posts: int) -> Raw:
    old, new = unpacker(MismatchStateV1)(data), MismatchState()
    first_flag = min((post.number for post in recent if "mismatch" in post.flagged), default=posts)
    for lang, profile in old.profiles.items():
        new.profiles[lang] = Profile(
            posts=profile.posts,
            words=profile.words,
            alarmed=profile.alarmed,
            logit=old.logit if profile.alarmed or (old.logit or 0) < 0 else None,
            suspect_from=min(posts - len(profile.waiting), first_flag - POSTS_BEFORE_FLAG),
        )
    return Raw(pack(new))
