"""The English encoder in bundles of 0.1.0. A `prose` part that its user trained then is calibrated on it."""

from pathlib import Path

import numpy as np

from streamstylo.text.encoder import open_session

PART = "encoder"
FILES = MODEL_FILE, TOKENIZER_FILE = "encoder.onnx", "encoder-tokenizer.json"
MAX_TOKENS, MAX_CHARS = 96, 768  # as it was tuned


class EnglishEncoder:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer  # takes memory, and few bundles need it

        self._session = open_session(folder / MODEL_FILE)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))

    def read(self, prose: str) -> dict[str, float]:
        """The log-odds of each kind of machine text against human text."""
        prose = prose[:MAX_CHARS].rstrip(".!? ")
        encoding = self._tokenizer.encode(prose)
        capitals = [int(end > start and prose[start].isupper()) for start, end in encoding.offsets]
        inputs: dict[str, list[int]] = {"ids": encoding.ids, "capitals": capitals}
        [logits] = self._session.run(
            None, {name: np.array([row[:MAX_TOKENS]], np.int64) for name, row in inputs.items()}
        )
        human, generated, translated = logits[0].tolist()
        return {"generated": generated - human, "translated": translated - human}
