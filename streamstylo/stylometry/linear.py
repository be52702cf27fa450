"""The linear classifier behind `attribute` and `profile`: kernel ridge regression over five views of n-grams."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack
from sklearn.kernel_ridge import KernelRidge

from streamstylo.errors import UserError
from streamstylo.stylometry.views import KEPT_WORDS, Hashes, Views, distinct, hashed_ngrams, most_widespread

NGRAMS_PER_VIEW = 12_000  # the most widespread; each costs a weight for every label
# Solving takes time in the cube of the number of texts, so beyond this many, texts of one label are joined.
MAX_TEXTS = 5000
MAX_LABELS = 2000  # well under MAX_TEXTS, as joining must leave each label a text or two
BLOCK_COLUMNS = 2000  # made dense at a time: 40 MB at MAX_TEXTS
COMMON_SHARE = 0.04  # of the texts; a rarer n-gram is quicker to multiply as a sparse column


class LinearModel:
    """Learns one or more labellings of the same texts. `labels` has a tuple for each text, None where unknown."""

    def __init__(
        self,
        texts: Sequence[str],
        labels: Sequence[tuple[str | None, ...]],
        penalty: float,
        advance: Callable[[float], None] = lambda share: None,
    ) -> None:
        texts, labels = _at_most(texts, labels)
        views = [Views(text) for text in texts]
        min_texts = min(3, 1 + len(texts) // 50)
        self._kept_words = most_widespread([distinct(text.words) for text in views], KEPT_WORDS, min_texts)
        grams = []
        views.reverse()
        while views:  # tokens take far more room than their counts
            grams.append(self._grams(views.pop()))
            advance(0.6 / len(texts))
        self._vocabularies = [
            most_widespread([hashes for hashes, _ in view], NGRAMS_PER_VIEW, min_texts)
            for view in zip(*grams, strict=True)
        ]
        blocks = self._blocks(grams)
        # Every view gets the same variance.
        self._scales = [
            1 / np.sqrt(max(1 - np.square(block.mean(axis=0)).sum(), 1e-6) * len(blocks)) for block in blocks
        ]
        matrix = self._join(blocks).tocsc()
        self._mean = matrix.mean(axis=0).astype(np.float32)
        kernel = _centred_products(matrix)
        advance(0.4)

        self.classes: list[list[str]] = []
        self._weights = []
        for labelling in zip(*labels, strict=True):
            rows = np.array([row for row, label in enumerate(labelling) if label is not None])
            classes, index, sizes = np.unique([labelling[row] for row in rows], return_inverse=True, return_counts=True)
            gram = kernel[np.ix_(rows, rows)] + np.float32(1)  # the constant is the intercept
            # A label with many texts must not outweigh one with few.
            balance = (sizes.mean() / sizes[index]).astype(np.float32)
            targets = np.eye(len(classes), dtype=np.float32)[index]
            dual = KernelRidge(penalty, kernel="precomputed").fit(gram, targets, balance).dual_coef_
            self.classes.append(classes.tolist())
            weights = matrix[rows].T @ dual - np.outer(self._mean, dual.sum(axis=0))
            self._weights.append((weights, dual.sum(axis=0) - self._mean @ weights))

    def scores(self, texts: Sequence[str]) -> list[np.ndarray]:
        """For each labelling, texts by classes. A text's scores add up to about 1."""
        matrix = self._join(self._blocks([self._grams(Views(text)) for text in texts]))
        return [matrix @ weights + intercept for weights, intercept in self._weights]

    def _grams(self, text: Views) -> list[tuple[Hashes, np.ndarray]]:
        views = [
            hashed_ngrams(text.characters, (3, 4)),
            hashed_ngrams(text.words, (1,)),
            hashed_ngrams(text.words, (2,)),
            hashed_ngrams(text.frame(self._kept_words), (1, 2, 3)),
            hashed_ngrams(text.shape, (1, 3, 5, 7)),
        ]
        return [np.unique(view, return_counts=True) for view in views]

    def _blocks(self, grams: list[list[tuple[Hashes, np.ndarray]]]) -> list[csr_array]:
        views = zip(self._vocabularies, zip(*grams, strict=True), strict=True)
        return [_root_frequencies(vocabulary, view) for vocabulary, view in views]

    def _join(self, blocks: list[csr_array]) -> csr_array:
        return hstack([block * np.float32(scale) for block, scale in zip(blocks, self._scales, strict=True)], "csr")


def _centred_products(matrix: csc_array) -> np.ndarray:
    """The dot product of every two rows, after the mean row is taken from each.

    scikit-learn's linear kernel multiplies every column as a sparse one, which takes several times as long.
    """
    is_common = np.diff(matrix.indptr) > COMMON_SHARE * matrix.shape[0]
    rare, common = matrix[:, ~is_common], np.flatnonzero(is_common)
    products = (rare @ rare.T).toarray()
    products -= products.mean(axis=0, dtype=float)
    products -= products.mean(axis=1, dtype=float, keepdims=True)
    for start in range(0, len(common), BLOCK_COLUMNS):
        block = matrix[:, common[start : start + BLOCK_COLUMNS]].toarray()
        block -= block.mean(axis=0)
        products += block @ block.T
    return products


def _root_frequencies(vocabulary: Hashes, texts: Sequence[tuple[Hashes, np.ndarray]]) -> csr_array:
    columns, values = [], []
    for hashes, counts in texts:
        places = np.searchsorted(vocabulary, hashes)
        found = places < len(vocabulary)
        found[found] = vocabulary[places[found]] == hashes[found]
        columns.append(places[found].astype(np.int32))
        values.append(np.sqrt(counts[found] / max(counts[found].sum(), 1), dtype=np.float32))
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    return csr_array((np.concatenate(values), np.concatenate(columns), starts), shape=(len(texts), len(vocabulary)))


def _at_most(
    texts: Sequence[str], labels: Sequence[tuple[str | None, ...]]
) -> tuple[Sequence[str], Sequence[tuple[str | None, ...]]]:
    groups = defaultdict(list)
    for text, label in zip(texts, labels, strict=True):
        groups[label].append(text)
    if len(groups) > MAX_LABELS:
        raise UserError(f"The training texts have {len(groups):,} different labels, and the limit is {MAX_LABELS:,}.")
    if len(texts) <= MAX_TEXTS:
        return texts, labels
    step = -(-len(texts) // (MAX_TEXTS - len(groups)))
    joined = [
        ("\n\n".join(group[start : start + step]), label)
        for label, group in groups.items()
        for start in range(0, len(group), step)
    ]
    return [text for text, _ in joined], [label for _, label in joined]
