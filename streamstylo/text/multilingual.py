"""The closer reading of meaning in many languages: a small tuned transformer over the token table."""

from pathlib import Path

import numpy as np

from streamstylo.text.token_table import Array, TokenTable

MODEL_FILE = "multilingual.onnx"
MAX_TOKENS = 56  # about forty words. Time grows with each token, and most posts are shorter
START, PADDING, END = 0, 1, 2


def token_ids(table: TokenTable, text: str) -> list[int]:
    return [START, *table.tokenize(text)[: MAX_TOKENS - 2], END]


class MultilingualEncoder:
    def __init__(self, folder: Path, table: TokenTable) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / MODEL_FILE, options, ["CPUExecutionProvider"])
        self._table = table

    def embed(self, text: str) -> Array:
        """One text at a time: quantised layers scale by the whole batch, so a neighbour would change the result."""
        vectors = self._table.vectors(np.array([token_ids(self._table, text)]))
        return self._session.run(None, {"vectors": vectors})[0][0]
