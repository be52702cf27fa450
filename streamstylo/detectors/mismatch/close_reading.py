"""The encoder's view of a suspected change. It is slow, so few posts get it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamstylo.text.encoder import Encoder

EARLIER_POSTS, MIN_POSTS = 16, 2  # more earlier posts add nothing; fewer on a side have no likeness among themselves
MAX_CORRECTION = 0.3  # of the logit, which few corrections reach. The encoder reads only this near the threshold


class CloseWeights(NamedTuple):
    weight: float
    bias: float
    encoder: str  # the digest of the one that they were fitted on

    def correction(self, gap: float) -> float:
        return min(max(self.weight * gap + self.bias, -MAX_CORRECTION), MAX_CORRECTION)


def style_gap(encoder: Encoder, earlier: Sequence[str], latest: Sequence[str]) -> float | None:
    """How much more alike in style two posts of one side are than one of each side. None for too few posts."""
    if min(len(earlier), len(latest)) < MIN_POSTS:
        return None
    vectors = encoder.styles([*earlier[-EARLIER_POSTS:], *latest])
    is_latest = np.arange(len(vectors)) >= len(vectors) - len(latest)
    lengths = np.linalg.norm(vectors, axis=1) + 1e-6
    products, weights = vectors @ vectors.T, np.outer(lengths, lengths)

    def mean_cosine(first: np.ndarray, second: np.ndarray) -> float:
        pairs = np.outer(first, second) & ~np.eye(len(vectors), dtype=bool)
        return float(products[pairs].sum() / weights[pairs].sum())

    return (mean_cosine(is_latest, is_latest) + mean_cosine(~is_latest, ~is_latest)) / 2 - mean_cosine(
        is_latest, ~is_latest
    )
