"""Tags and parses documents with spaCy."""

import logging
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from functools import cache
from pathlib import Path
from typing import Any

from streamstylo.text.background import in_background
from streamstylo.text.document import Document, Span, Token, pieces
from streamstylo.text.spacy_models import MODELS, STREAM_LANGUAGES, fetch_model, find_model

log = logging.getLogger(__name__)

FETCH_WAIT_SECONDS = 30  # the stream waits this long for a model's first download, then goes on without it
RETRY_SECONDS = 600  # a missing or damaged model is not looked for at every post
# spaCy remembers every word it meets, so a pipeline is loaded afresh after this many new ones.
MAX_NEW_STRINGS = 150_000
# The tokenizer takes quadratic time on a run of marks or emoji, so every hundredth character of one becomes a space.
_LONG_RUN = re.compile(r"(\S{99})\S")


class Parser:
    """A patient parser fetches any language's model and waits for it."""

    def __init__(self, *, patient: bool = False, lemmas: bool = True) -> None:
        self._patient, self._lemmas = patient, lemmas
        self._pipelines: dict[str, tuple[Any, int]] = {}
        self._fetches: dict[str, Future[Path]] = {}
        self._retry_at: dict[str, float] = {}
        self._missing: set[str] = set()

    def usable(self) -> bool:
        if self._missing.intersection(STREAM_LANGUAGES):
            return False
        return bool(self._pipelines) or any(map(find_model, STREAM_LANGUAGES))

    def parse(self, docs: Sequence[Document], lang: str) -> None:
        nlp = self._pipeline(lang) if docs else None
        if nlp is None:
            return
        parts = ((_LONG_RUN.sub(r"\1 ", piece), (doc, offset)) for doc in docs for offset, piece in pieces(doc.sample))
        with _blas().limit(limits=1):  # on matrices this small, further threads mostly spin
            for parsed, (doc, offset) in nlp.pipe(parts, as_tuples=True, batch_size=8 if self._patient else 32):
                doc.parse.extend(_sentences(parsed, offset, sum(map(len, doc.parse))))
                doc.entities.extend(Span(e.label_, offset + e.start_char, offset + e.end_char) for e in parsed.ents)
        for doc in docs:
            doc.annotated_by.append("spacy")
        if len(nlp.vocab.strings) > self._pipelines[lang][1] + MAX_NEW_STRINGS:
            del self._pipelines[lang]

    def close(self) -> None:
        self._pipelines.clear()

    def _pipeline(self, lang: str) -> Any:
        if lang in self._pipelines:
            return self._pipelines[lang][0]
        if lang not in MODELS and lang != "und" and self._patient:
            self._say_missing(lang, "There is no spaCy model for that language.")
        if lang not in MODELS or time.monotonic() < self._retry_at.get(lang, 0):
            return None
        try:
            folder = find_model(lang) or self._fetch(lang)
            if folder is None:
                return None
            nlp = _load(folder, self._unneeded(lang))
        except Exception as error:  # a damaged model can fail in any way, and must not stop posts
            self._retry_at[lang] = time.monotonic() + RETRY_SECONDS
            self._say_missing(lang, str(error))
            return None
        self._missing.discard(lang)
        self._pipelines[lang] = nlp, len(nlp.vocab.strings)
        return nlp

    def _unneeded(self, lang: str) -> list[str]:
        unneeded = ["senter"]  # the parser finds the sentences
        if not self._lemmas:
            unneeded.append("lemmatizer")
        if not self._patient:
            unneeded.append("ner")  # names take a third of the time, and say nothing of style
            if lang in STREAM_LANGUAGES:
                unneeded.append("strings")  # most of the memory; these models give the same parse without them
        return unneeded

    def _fetch(self, lang: str) -> Path | None:
        if not self._patient and lang not in STREAM_LANGUAGES:
            self._retry_at[lang] = time.monotonic() + RETRY_SECONDS
            return None
        if lang not in self._fetches:
            log.warning("Fetching the spaCy model %s, once.", MODELS[lang])
            self._fetches[lang] = in_background(lambda: fetch_model(lang))
            if lang not in self._missing:
                wait([self._fetches[lang]], None if self._patient else FETCH_WAIT_SECONDS)
        if self._fetches[lang].done():
            return self._fetches.pop(lang).result()
        self._say_missing(lang, f"The spaCy model {MODELS[lang]} is still being fetched.")
        return None

    def _say_missing(self, lang: str, cause: str) -> None:
        if lang not in self._missing:
            self._missing.add(lang)
            log.warning("Texts in %r are not tagged or parsed. %s", lang, cause)


def _load(folder: Path, unneeded: list[str]) -> Any:
    import spacy
    from spacy.tokenizer import Tokenizer
    from thinc.api import use_ops

    # The model's files hold the tokenizer's rules. spaCy would first build the language's own, only to replace them.
    spacy.util.registry.tokenizers.register("streamstylo.empty", func=lambda: lambda nlp: Tokenizer(nlp.vocab))
    with use_ops("numpy", use_blis=False):  # NumPy's own matrix products are more than twice as fast
        return spacy.load(folder, exclude=unneeded, config={"nlp.tokenizer": {"@tokenizers": "streamstylo.empty"}})


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _sentences(parsed: Any, offset: int, first: int) -> Iterator[list[Token]]:
    """Plain tokens without white space, with heads renumbered from `first`."""
    number = {token.i: first + n for n, token in enumerate(token for token in parsed if not token.is_space)}
    for sentence in parsed.sents:
        tokens = [
            Token(t.text, offset + t.idx, t.lemma_, t.pos_, str(t.morph), t.dep_, number.get(t.head.i, number[t.i]))
            for t in sentence
            if not t.is_space
        ]
        if tokens:
            yield tokens
