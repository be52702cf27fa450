"""Learns the user's own labels, such as age or region, with a chain of classifiers (Kern 2013).

No such model is shipped, and the stream never uses this module.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import RidgeClassifier

from streamstylo.errors import UserError
from streamstylo.features.counting import ngrams
from streamstylo.features.lexical import informal_words, suffixes
from streamstylo.stylometry.linear import LinearModel
from streamstylo.text.document import Document

log = logging.getLogger(__name__)

NEIGHBOURS = 3  # as in the poster
PENALTY = 1.0  # from 1,000 training texts on; cross-validation prefers less for fewer
BATCH_SIZE = 256  # queries at a time, which bounds the dense table of their scores

Labels = tuple[str | None, ...]
# Gives documents their grammar errors ("languagetool") or their parse ("spacy").
Annotate = Callable[[Sequence[Document], str], list[Document]]


class Space(NamedTuple):
    items: Callable[[Document], Iterable[str]]
    needs: str | None = None


SPACES = {
    "grammar": Space(lambda doc: (error.rule for error in doc.errors or ()), "languagetool"),
    "trigrams": Space(lambda doc: ngrams(doc.words, 3)),
    "words": Space(lambda doc: doc.words),
    "characters": Space(lambda doc: ngrams(doc.sample, 3, "")),
    "suffixes": Space(suffixes),
    "slang": Space(lambda doc: (f"{kind}.{item}" for kind, items in informal_words(doc).items() for item in items)),
    "pos": Space(lambda doc: (gram for part in doc.parse for gram in ngrams([t.pos for t in part], 3)), "spacy"),
    "dependencies": Space(lambda doc: (token.dep for part in doc.parse for token in part), "spacy"),
}


def language_model(train: Any, members: np.ndarray, queries: Any) -> np.ndarray:
    """Each group's sum, over a text's features, of P(feature | group) / P(feature)."""
    counts = (train.T @ members).T
    overall = counts.sum(axis=0) / max(counts.sum(), 1)
    given_group = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return queries @ np.divide(given_group, overall, out=np.zeros_like(given_group), where=overall > 0).T


def nearest_neighbours(train: Any, members: np.ndarray, queries: Any) -> np.ndarray:
    """Each group's summed cosine among the three nearest training texts, with TF-IDF weights."""
    train, queries = _tf_idf(train, queries)
    columns, scores = train.T.tocsr(), []
    for start in range(0, queries.shape[0], BATCH_SIZE):
        cosines = (queries[start : start + BATCH_SIZE] @ columns).toarray()
        nearest = np.argsort(-cosines, axis=1, kind="stable")[:, :NEIGHBOURS]
        scores.append((np.take_along_axis(cosines, nearest, axis=1)[..., None] * members[nearest]).sum(axis=1))
    return np.vstack(scores)


def ridge(train: Any, members: np.ndarray, queries: Any) -> np.ndarray:
    train, queries = _tf_idf(train, queries)
    model = RidgeClassifier(alpha=PENALTY, class_weight="balanced")
    scores = model.fit(train, members.argmax(axis=1)).decision_function(queries)
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return scores * (np.diff(queries.indptr) > 0)[:, None]  # no features: a tie


def _tf_idf(train: Any, queries: Any) -> tuple[Any, Any]:
    weighting = TfidfTransformer(sublinear_tf=True).fit(train)
    return weighting.transform(train), weighting.transform(queries)


ALGORITHMS = {"lm": language_model, "knn": nearest_neighbours, "linear": ridge}
CHAINS = {"kern": "knn:trigrams,lm:grammar"}


class Step(NamedTuple):
    algorithm: str
    space: str | None  # None: the five views of `LinearModel`

    def __str__(self) -> str:
        return ":".join(filter(None, self))


class Choice(NamedTuple):
    label: str | None  # None: every step was tied
    by: str | None


def parse_chain(method: str) -> list[Step]:
    """Read a chain such as "knn:trigrams,lm:grammar"."""
    steps = []
    for written in CHAINS.get(method.lower(), method).lower().split(","):
        algorithm, _, space = written.strip().partition(":")
        if algorithm not in ALGORITHMS or (space not in SPACES and (algorithm, space) != ("linear", "")):
            raise UserError(
                f"Unknown method {written.strip()!r}. Give linear, kern, or steps such as knn:trigrams,lm:grammar, "
                f"with an algorithm ({', '.join(ALGORITHMS)}) and a feature space ({', '.join(SPACES)})."
            )
        steps.append(Step(algorithm, space or None))
    return steps


def profile(
    chain: Sequence[Step],
    train: Sequence[Document],
    labels: Sequence[Labels],
    queries: Sequence[Document],
    annotate: Annotate,
    advance: Callable[[float], None] = lambda share: None,
) -> list[list[Choice]]:
    """For each query and each labelling, the answer of the first step that is not tied.

    A step is trained only if some answer is still open when its turn comes.
    """
    choices = [[Choice(None, None)] * len(labels[0]) for _ in queries]
    for step in chain:
        undecided = [number for number, row in enumerate(choices) if any(choice.label is None for choice in row)]
        if not undecided:
            break
        asked = [queries[number] for number in undecided]
        if step.space is None:
            results = _linear_scores(train, labels, asked, lambda share: advance(share / len(chain)))
        else:
            results = _space_scores(step, train, labels, asked, annotate, alone=len(chain) == 1)
            advance(1 / len(chain))
        for labelling, (classes, scores) in enumerate(results):
            for number, row in zip(undecided, scores, strict=True):
                tied = np.isclose(row, row.max(), rtol=1e-9, atol=0).sum() > 1
                if choices[number][labelling].label is None and not tied:
                    choices[number][labelling] = Choice(classes[row.argmax()], str(step))
    return choices


def _linear_scores(
    train: Sequence[Document], labels: Sequence[Labels], queries: Sequence[Document], advance: Callable[[float], None]
) -> Iterator[tuple[list[str], np.ndarray]]:
    model = LinearModel([doc.text for doc in train], labels, PENALTY * min(1, len(train) / 1000), advance)
    batches = [
        model.scores([doc.text for doc in queries[at : at + BATCH_SIZE]]) for at in range(0, len(queries), BATCH_SIZE)
    ]
    return zip(model.classes, map(np.vstack, zip(*batches, strict=True)), strict=True)


def _space_scores(
    step: Step,
    train: Sequence[Document],
    labels: Sequence[Labels],
    queries: Sequence[Document],
    annotate: Annotate,
    *,
    alone: bool,
) -> Iterator[tuple[list[str], np.ndarray]]:
    space = SPACES[step.space or ""]
    if space.needs:
        train = annotate(train, space.needs)
        if not any(space.needs in doc.annotated_by for doc in train):
            lacking = "a spaCy model" if space.needs == "spacy" else "a LanguageTool server (STREAMSTYLO_LANGUAGETOOL)"
            if alone:
                raise UserError(f"The method {step} needs {lacking} for the language of these texts.")
            log.warning("The step %s is left out: it needs %s for the language of these texts.", step, lacking)
            return
        queries = annotate(queries, space.needs)
    vectorizer = DictVectorizer(sort=False)
    matrix = vectorizer.fit_transform(Counter(space.items(doc)) for doc in train)
    if not matrix.shape[1]:
        return
    asked = vectorizer.transform(Counter(space.items(doc)) for doc in queries)
    for labelling in zip(*labels, strict=True):
        rows = [row for row, label in enumerate(labelling) if label is not None]
        classes, index = np.unique([labelling[row] for row in rows], return_inverse=True)
        yield classes.tolist(), ALGORITHMS[step.algorithm](matrix[rows], np.eye(len(classes))[index], asked)
