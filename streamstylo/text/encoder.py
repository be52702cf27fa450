"""The multilingual encoder that all detectors share: a small tuned transformer, run by ONNX Runtime.

Its lower layers give a post's style, and its upper layers, which go on from there, what the post says.
"""

import time
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamstylo.text.cleaning import Cleaned
from streamstylo.text.token_table import TABLE_FILE, TOKENIZER_FILE, Array, TokenTable

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

LOWER_FILE, UPPER_FILE = "encoder-lower.onnx", "encoder-upper.onnx"
FILES = (LOWER_FILE, UPPER_FILE, TABLE_FILE, TOKENIZER_FILE)
STYLE_DIMENSIONS = 128
HEADS = ("spam", "generated", "translated", "older")  # the last is for text by models from before 2025
MAX_TOKENS = 64  # about 45 words. Time grows with each token, and most posts are shorter
START, PADDING, END = 0, 1, 2
END_MARKS = ".!?。 "  # whether a post ends in one says more of its platform than of its writer
# Enough for all detectors to meet the same post, and for the copies of a wave. States take up to 100 kB a text.
CACHED_STATES, CACHED_ANSWERS = 64, 4096


def encoder_text(text: Cleaned) -> str:
    """The author's own characters, unless they are a disguise."""
    return text.folded if text.disguises else text.authored


def prose_text(text: Cleaned) -> str:
    """What the heads for machine text read."""
    return text.prose.rstrip(END_MARKS)


def token_ids(table: TokenTable, text: str, most: int = MAX_TOKENS) -> list[int]:
    return [START, *table.tokenize(text)[: most - 2], END]


class Encoder:
    """Each file is opened when it is first needed.

    Texts go through one at a time. Quantised layers scale by the whole batch, so a neighbour would change the result,
    and as nearly all the time is spent per token, a batch would save little.
    """

    def __init__(self, folder: Path) -> None:
        self.seconds = 0.0
        self._folder = folder
        self._states = lru_cache(CACHED_STATES)(self._run_lower)
        self._style = lru_cache(CACHED_ANSWERS)(lambda ids: self._states(ids)[0][0])
        self._logits = lru_cache(CACHED_ANSWERS)(self._run_upper)

    @cached_property
    def table(self) -> TokenTable:
        return TokenTable(self._folder)

    def styles(self, texts: Sequence[str]) -> Array:
        """A row for each text. Sum them over posts, and compare sums by their cosine."""
        return np.array([self._style(self._ids(text)) for text in texts], np.float32).reshape(-1, STYLE_DIMENSIONS)

    def read(self, text: str) -> dict[str, float]:
        """The logit of each head, uncalibrated."""
        return self._logits(self._ids(text))

    def _ids(self, text: str) -> tuple[int, ...]:
        return tuple(token_ids(self.table, text))

    @cached_property
    def _lower(self) -> "InferenceSession":
        return open_session(self._folder / LOWER_FILE)

    @cached_property
    def _upper(self) -> "InferenceSession":
        return open_session(self._folder / UPPER_FILE)

    def _run_lower(self, tokens: tuple[int, ...]) -> list[Array]:
        ids = np.array([tokens])
        return self._run(self._lower, ids=ids, vectors=self.table.vectors(ids))

    def _run_upper(self, tokens: tuple[int, ...]) -> dict[str, float]:
        _, logits = self._run(self._upper, states=self._states(tokens)[1])
        return dict(zip(HEADS, logits[0].tolist(), strict=True))

    def _run(self, session: "InferenceSession", **inputs: Array) -> list[Array]:
        started = time.perf_counter()
        outputs = session.run(None, inputs)
        self.seconds += time.perf_counter() - started
        return outputs


def open_session(path: Path) -> "InferenceSession":
    import onnxruntime  # slow to import

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # On a CPU this fused step is several times slower than its parts.
    return onnxruntime.InferenceSession(
        path, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )
