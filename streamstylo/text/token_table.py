"""The multilingual encoder's token vectors, and the tokenizer that finds them."""

from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

Array = NDArray[Any]

TABLE_FILE, TOKENIZER_FILE = "tokens.npz", "tokenizer.json"
DIMENSIONS = 384
CODE_DIMENSIONS = 4  # one byte codes this many numbers, which keeps the table under 12 MB
MAX_CHARS = 400  # tokenising costs by the character, and the encoder reads no further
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
        directions = self._codebook.take(self._codes[ids], axis=0).reshape(*ids.shape, DIMENSIONS)
        return directions * self._scales[ids][..., None] + self._centre

    def _tokenize_word(self, word: str) -> tuple[int, ...]:
        return tuple(self._tokenizer.encode(word, add_special_tokens=False).ids)
