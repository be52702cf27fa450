"""The slow annotations of a text: spaCy's parse and LanguageTool's errors."""

import time
from collections.abc import Sequence

from streamstylo.text.document import Document
from streamstylo.text.grammar import DOCUMENTS, STREAM, GrammarChecker
from streamstylo.text.parsing import Parser

POST_CHARACTERS = 2_000  # of a post in the stream, which bounds the time that one can take


class Annotator:
    """Annotates with whatever is at hand; `Document.annotated_by` names it. Nothing loads until first use.

    Parameters
    ----------
    languagetool
        A server's URL, "local" to start one, or None for no grammar checks.
    patient
        For documents: read each text to its end, and wait for models and a slow server. Otherwise only the first
        2,000 characters are read, and nothing may hold up the stream.
    lemmas
        Whether tokens get their dictionary forms.
    """

    def __init__(self, languagetool: str | None = None, *, patient: bool = False, lemmas: bool = True) -> None:
        self._limit = None if patient else POST_CHARACTERS
        self._parser = Parser(patient=patient, lemmas=lemmas)
        self._checker = GrammarChecker(languagetool, DOCUMENTS if patient else STREAM) if languagetool else None
        self.seconds = {"spacy": 0.0, "languagetool": 0.0}

    def annotate(self, texts: Sequence[str], lang: str, grammar: bool = True, *, parse: bool = True) -> list[Document]:
        docs = [Document(text, lang, self._limit) for text in texts]
        if parse:
            started = time.perf_counter()
            self._parser.parse(docs, lang)
            self.seconds["spacy"] += time.perf_counter() - started
        if grammar and self._checker:
            started = time.perf_counter()
            # One request a text: some rules look across paragraphs, so joined texts would affect each other.
            for doc in docs:
                doc.errors = self._checker.check(doc.sample, lang)
                if doc.errors is not None:
                    doc.annotated_by.append("languagetool")
            self.seconds["languagetool"] += time.perf_counter() - started
        return docs

    def health(self) -> dict[str, bool]:
        return {"spacy": self._parser.usable(), "languagetool": self._checker is not None and self._checker.usable()}

    def close(self) -> None:
        self._parser.close()
        if self._checker:
            self._checker.close()
