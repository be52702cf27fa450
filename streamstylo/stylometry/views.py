"""A text as hashed n-grams, in views that each catch another side of style.

Unlike `features.ngrams`, this keeps counts and 32-bit hashes, and needs no compiler. The shipped impostors are stored
under these hashes, so a change to them needs a new verification model.
"""

import re
import unicodedata
from functools import cached_property

import numpy as np
import regex
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from streamstylo.text.document import TOKEN
from streamstylo.text.folding import Table

Hashes = NDArray[np.uint32]

KEPT_WORDS = 300  # unmasked in a frame: about a language's function words
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # the multiplier of Fibonacci hashing
_CASES = Table(lambda char: "A" if regex.match(r"\p{Lu}", char) else regex.sub(r"[\p{L}\p{M}]", "a", char))


class Views:
    """Tokens are joined by single spaces, so that wrapping lines or tokenising a text changes nothing."""

    def __init__(self, text: str) -> None:
        self.tokens: list[str] = TOKEN.findall(re.sub(r"\d", "0", unicodedata.normalize("NFC", text)))
        self._spaced = " ".join(self.tokens)

    @cached_property
    def words(self) -> Hashes:
        return _hash_tokens(self._spaced.lower())

    @cached_property
    def characters(self) -> Hashes:
        return _code_points(self._spaced)

    @cached_property
    def shape(self) -> Hashes:
        """Punctuation and capitals alone: "Yes , NATO won" becomes "Aa , A a"."""
        marks = _code_points(self._spaced.translate(_CASES))
        is_letter = (marks == ord("A")) | (marks == ord("a"))
        return np.delete(marks, 1 + np.flatnonzero(is_letter[1:] & (marks[1:] == marks[:-1])))

    def frame(self, kept_words: Hashes) -> Hashes:
        """The tokens with all but common words masked, which leaves grammar and hides the topic (Stamatatos 2017)."""
        written, masks = self._written_and_masks
        return np.where(np.isin(self.words, kept_words), written, masks)

    @cached_property
    def _written_and_masks(self) -> tuple[Hashes, Hashes]:
        written = _hash_tokens(self._spaced)
        kinds = np.array([token[0].isalpha() + token[0].isupper() for token in self.tokens], np.uint32)
        return written, np.where(kinds > 0, kinds, written)  # 1 stands for any word, 2 for any capitalised one


def hashed_ngrams(units: Hashes, sizes: tuple[int, ...]) -> Hashes:
    running = np.zeros(len(units), np.uint64)
    found = [np.empty(0, np.uint32)]
    for size in range(1, min(max(sizes), len(units)) + 1):
        running = (running[: len(units) - size + 1] + units[size - 1 :] + np.uint64(1)) * GOLDEN_RATIO
        running ^= running >> np.uint64(29)
        if size in sizes:
            found.append(running.astype(np.uint32))
    return np.concatenate(found)


def count_in(vocabulary: Hashes, grams: Hashes) -> NDArray[np.int64]:
    """How often each entry of a sorted vocabulary occurs."""
    ordered = np.sort(grams)
    return np.searchsorted(ordered, vocabulary, "right") - np.searchsorted(ordered, vocabulary, "left")


def distinct(hashes: Hashes) -> Hashes:
    return np.unique(hashes, return_counts=True)[0]  # with counts NumPy sorts, which is faster here than its hashing


def most_widespread(texts: list[Hashes], limit: int, min_texts: int = 3) -> Hashes:
    """The sorted hashes that occur in the most texts, given the distinct hashes of each."""
    hashes, spread = np.unique(np.concatenate(texts), return_counts=True)
    best = np.argsort(-spread, kind="stable")[:limit]
    return np.sort(hashes[best[spread[best] >= min_texts]])


def unit_rows(rows: NDArray[np.floating]) -> NDArray[np.float32]:
    return (rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)).astype(np.float32, copy=False)


def _hash_tokens(spaced: str) -> Hashes:
    return np.fromiter(map(xxh32_intdigest, spaced.encode(errors="replace").split()), np.uint32)


def _code_points(text: str) -> Hashes:
    return np.frombuffer(text.encode("utf-32-le", errors="replace"), np.uint32)
