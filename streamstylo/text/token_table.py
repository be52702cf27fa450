"""The multilingual encoder's token vectors, and the tokenizer that finds them."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

Array = NDArray[Any]

TABLE_FILE, TOKENIZER_FILE = "tokens.npz", "tokenizer.model"
DIMENSIONS = 384
CODE_DIMENSIONS = 4  # one byte codes this many numbers, which keeps the table under 12 MB
MAX_CHARS = 400  # tokenising costs by the character, and the encoder reads no further


class TokenTable:
    """Product-quantised (Jégou et al., 2011): token `n` is `codebook[codes[n]]`, flattened, times `scales[n]`."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = SentencePieceProcessor(model_proto=(folder / TOKENIZER_FILE).read_bytes())
        with np.load(folder / TABLE_FILE) as stored:
            self._codes, self._codebook = stored["codes"], stored["codebook"]
            self._scales, self._centre = stored["scales"].astype(np.float32), stored["centre"]

    def __len__(self) -> int:
        return len(self._codes)

    def tokenize(self, text: str) -> list[int]:
        """Token ids, without the marks of start and end."""
        return self._tokenizer.encode(text[:MAX_CHARS])

    def vectors(self, ids: Array) -> Array:
        """The vector of each token, for an array of ids of any shape."""
        directions = self._codebook.take(self._codes[ids], axis=0).reshape(*ids.shape, DIMENSIONS)
        return directions * self._scales[ids][..., None] + self._centre
