"""The closer reading of English prose: a small tuned transformer, run by ONNX Runtime."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from tokenizers import Tokenizer

CLASSES = ("human", "generated", "translated")
LANGUAGE = "en"
MODEL_FILE, TOKENIZER_FILE = "encoder.onnx", "encoder-tokenizer.json"
MAX_TOKENS = 96


def encode(tokenizer: "Tokenizer", prose: str, most_tokens: int = MAX_TOKENS) -> tuple[list[int], list[int]]:
    """Token ids, and for each whether it starts with a capital, which the vocabulary alone would lose."""
    # The last mark is dropped: whether a text stops mid-sentence says more of its corpus than of its writer.
    prose = prose[: 8 * most_tokens].rstrip(".!? ")
    encoding = tokenizer.encode(prose)
    capitals = [int(end > start and prose[start].isupper()) for start, end in encoding.offsets[:most_tokens]]
    return encoding.ids[:most_tokens], capitals


class Encoder:
    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / MODEL_FILE, options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))

    def read(self, prose: str) -> dict[str, float]:
        """The log-odds of "generated" and of "translated", each against "human".

        One text at a time: quantised layers scale by the whole batch, so a neighbour would change the result.
        """
        ids, capitals = encode(self._tokenizer, prose)
        inputs = {"ids": np.array([ids], np.int64), "capitals": np.array([capitals], np.int64)}
        human, *others = self._session.run(None, inputs)[0][0].tolist()
        return {name: logit - human for name, logit in zip(CLASSES[1:], others, strict=True)}
