"""Decides which posts get a closer reading, and gives it."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from streamstylo.detectors.base import Reading
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.learner import squash
from streamstylo.features.catalog import extract
from streamstylo.settings import Settings
from streamstylo.text.annotation import Annotator
from streamstylo.text.encoder import Encoder
from streamstylo.text.language import UNKNOWN
from streamstylo.text.spacy_models import STREAM_LANGUAGES

if TYPE_CHECKING:
    from streamstylo.text.document import Document

# An account starts with this many encoder readings and earns them back by posting.
MAX_READINGS = 10.0
READINGS_PER_POST = 0.04
SPOKEN_POSTS, SPOKEN_SHARE = 10, 0.01


class SlowAnnotators:
    def __init__(self, settings: Settings, bundle: Bundle) -> None:
        self.depth = settings.depth
        self.has_encoder = self.depth != "fast" and bundle.has_encoder
        self._bundle = bundle
        self._annotator = Annotator(settings.languagetool)
        self._encoder_seconds = 0.0
        self._languages: Counter[str] = Counter()

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._bundle.folder)

    def encode(self, reading: Reading, *, wanted: bool) -> dict[str, float] | None:
        """The encoder's log-odds for this post, if the depth and the account's budget allow a reading."""
        affordable = self.depth == "full" or (wanted and reading.readings_left >= 1)
        if reading.encoded is None and affordable and self.has_encoder:
            encoder, started = self._encoder, time.perf_counter()
            reading.encoded = encoder.read(reading.text.prose)
            self._encoder_seconds += time.perf_counter() - started
            reading.readings_left = max(0, reading.readings_left - 1)
            reading.read.append("encoder")
        return reading.encoded

    def annotate_all(self, readings: Sequence[Reading]) -> None:
        """At full depth, give every post its spaCy and LanguageTool features."""
        if self.depth != "full":
            return
        groups = defaultdict(list)
        for reading in readings:
            # Short English is what the identifier most often cannot name.
            lang = "en" if reading.lang == UNKNOWN and reading.text.prose.isascii() else reading.lang
            groups[lang, self._is_spoken_here(lang)].append(reading)
        for (lang, grammar), group in groups.items():
            documents = self._annotator.annotate([reading.text.authored for reading in group], lang, grammar)
            for reading, document in zip(group, documents, strict=True):
                reading.annotations = squash(extract(document))
                reading.read += document.read

    def annotate(self, reading: Reading, texts: Sequence[str]) -> "list[Document]":
        """Documents for the reasons of an alert at this post; none at fast depth."""
        if self.depth == "fast":
            return []
        documents = self._annotator.annotate(texts, reading.lang)
        reading.read += [name for name in documents[-1].read if name not in reading.read]
        return documents

    def seconds(self) -> dict[str, float]:
        return {"encoder": self._encoder_seconds, **self._annotator.seconds}

    def health(self) -> dict[str, bool]:
        return {"encoder": self.has_encoder, **self._annotator.health()}

    def close(self) -> None:
        self._annotator.close()

    def _is_spoken_here(self, lang: str) -> bool:
        """Count a post. LanguageTool takes many seconds to load a language, and a stray one is mostly misidentified."""
        self._languages[lang] += 1
        least = max(SPOKEN_POSTS, SPOKEN_SHARE * self._languages.total())
        return lang in STREAM_LANGUAGES or self._languages[lang] >= least
