"""How much a text reads like spam: by its letters and rough meaning, and where it matters by the encoder."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from streamstylo.detectors.spam.meaning import Head
from streamstylo.detectors.spam.ngram_model import RECIPE, NgramModel
from streamstylo.features.ngrams import Array, Grams, hash_texts
from streamstylo.text.multilingual import MultilingualEncoder
from streamstylo.text.token_table import TokenTable

CACHED_READINGS = 256  # the copies of a wave come close together
MIN_CHARS, USUAL_CHARS = 30, 100  # length is the logarithm over the usual one; below the least it tells nothing more


class Calibration(NamedTuple):
    """Turns the models' answers into one logit, which is 0 for the median honest post."""

    bias: float
    letters: float
    table: float
    length: float
    passage: float  # a text's worst passage looks worse to every model than the text is
    encoder: float = 0.0

    def logit(self, letters: Any, table: Any, length: Any, is_passage: Any, encoder: float = 0.0) -> Any:
        """For numbers or arrays."""
        from_models = self.letters * letters + self.table * table + self.encoder * encoder
        return self.bias + from_models + self.length * length + self.passage * is_passage


class WordingModel(NamedTuple):
    letters: NgramModel
    table_head: Head
    encoder_head: Head
    fast: Calibration
    close: Calibration


class Wording(Struct, gc=False):
    """One text, as the fast models read it."""

    folded: str
    judged: str  # the same, or its worst passage
    logit: float
    answers: list[float]  # the arguments of `Calibration.logit`
    grams: Grams
    row: int  # in `grams`, which is the whole batch's


class Embedders:
    """The token table and the encoder of a bundle. The encoder is loaded when it is first needed."""

    def __init__(self, folder: Path) -> None:
        self.table, self._folder = TokenTable(folder), folder

    @cached_property
    def closely(self) -> Callable[[str], Array]:
        return lru_cache(CACHED_READINGS)(MultilingualEncoder(self._folder, self.table).embed)


class WordingReader(NamedTuple):
    model: WordingModel
    embedders: Embedders

    def read(self, texts: Sequence[str]) -> list[Wording]:
        """`texts` are folded. An empty one reads as an ordinary post."""
        grams, fast = hash_texts(texts, RECIPE), self.model.fast
        letters, judged = self.model.letters.judge(texts, grams)
        embeddings = self.embedders.table.embed(judged)
        table = self.model.table_head.logits(embeddings)
        chars, whole_chars = (np.fromiter(map(len, parts), float, len(texts)) for parts in (judged, texts))
        answers = np.array([letters, table, np.log(chars.clip(MIN_CHARS) / USUAL_CHARS), chars < whole_chars])
        logits = fast.logit(*answers) * (chars > 0)
        return list(map(Wording, texts, judged, logits.tolist(), answers.T.tolist(), repeat(grams), range(len(texts))))

    def encoder_logit(self, wording: Wording) -> float:
        return float(self.model.encoder_head.logits(self.embedders.closely(wording.judged)[None])[0])

    def read_closely(self, wording: Wording) -> float:
        letters, table, length, is_passage = wording.answers
        return self.model.close.logit(letters, table, length, is_passage, self.encoder_logit(wording))
