"""Small heads that turn an embedding into a logit of spam."""

from typing import NamedTuple

import numpy as np

from streamstylo.features.ngrams import Array
from streamstylo.jit import njit


class Head(NamedTuple):
    """A network with one hidden layer of rectified units. Its output has no bias: the calibration supplies that."""

    hidden: Array  # a row for each unit
    biases: Array
    output: Array

    def logits(self, embeddings: Array) -> Array:
        return _forward(embeddings, self.hidden, self.biases, self.output)


@njit(cache=True, fastmath=True)
def _forward(embeddings: Array, hidden: Array, biases: Array, output: Array) -> Array:
    """Row by row. A matrix product rounds differently for each size of batch, and a verdict must not depend on that."""
    logits = np.zeros(len(embeddings))
    for row in range(len(embeddings)):
        for unit in range(len(hidden)):
            total = np.float32(0)
            for n in range(hidden.shape[1]):
                total += hidden[unit, n] * embeddings[row, n]
            logits[row] += output[unit] * max(np.float32(0), total + biases[unit])
    return logits
