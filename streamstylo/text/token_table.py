"""The multilingual encoder's token vectors. Their mean is a rough embedding of meaning that every post can afford."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from streamstylo.jit import njit

Array = NDArray[Any]

TABLE_FILE, TOKENIZER_FILE = "tokens.npz", "tokenizer.json"
DIMENSIONS = 384
CODE_DIMENSIONS = 4  # one byte codes this many numbers, which keeps the table under 12 MB
MAX_CHARS = 400  # tokenising costs by the character, and a longer text's mean says little
CACHED_WORDS = 50_000  # covers nine words in ten of a busy platform, in about 12 MB


class TokenTable:
    """Product-quantised (Jégou et al., 2011): token `n` is `codebook[codes[n]]`, flattened, times `scales[n]`."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        with np.load(folder / TABLE_FILE) as stored:
            self._codes, self._codebook = stored["codes"], stored["codebook"]
            self._scales, self._centre = stored["scales"].astype(np.float32), stored["centre"]
        self._word_ids = lru_cache(CACHED_WORDS)(self._tokenize_word)

    def __len__(self) -> int:
        return len(self._codes)

    def tokenize(self, text: str) -> list[int]:
        """Token ids, without the marks of start and end. No token spans a space, so words can be looked up."""
        return list(chain.from_iterable(map(self._word_ids, text[:MAX_CHARS].split())))

    def vectors(self, ids: Array) -> Array:
        """The vector of each token, for an array of ids of any shape."""
        directions = self._codebook[self._codes[ids]].reshape(*ids.shape, DIMENSIONS)
        return directions * self._scales[ids][..., None] + self._centre

    def embed(self, texts: Sequence[str]) -> Array:
        """One row of unit length for each text, or of zeros for an empty one."""
        ids = list(map(self.tokenize, texts))
        lengths = np.fromiter(map(len, ids), np.int64, len(ids))
        return _pool(
            np.fromiter(chain.from_iterable(ids), np.int64), lengths, self._codes, self._codebook, self._scales
        )

    def _tokenize_word(self, word: str) -> tuple[int, ...]:
        return tuple(self._tokenizer.encode(word, add_special_tokens=False).ids)


@njit(cache=True, fastmath=True)
def _pool(ids: Array, lengths: Array, codes: Array, codebook: Array, scales: Array) -> Array:
    means = np.zeros((len(lengths), DIMENSIONS), np.float32)
    start = 0
    for row, length in enumerate(lengths):
        mean = means[row]
        for token in ids[start : start + length]:
            scale = scales[token]
            for part in range(DIMENSIONS // CODE_DIMENSIONS):
                code = codes[token, part]
                for n in range(CODE_DIMENSIONS):
                    mean[part * CODE_DIMENSIONS + n] += scale * codebook[code, n]
        mean /= np.float32(np.sqrt((mean * mean).sum()) + 1e-9)
        start += length
    return means
