"""Decides which posts the encoder, spaCy and LanguageTool read, and runs them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from streamstylo.detectors.base import PostContext, Shared
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.learner import squash
from streamstylo.features.catalog import extract
from streamstylo.settings import Settings
from streamstylo.text.annotation import Annotator
from streamstylo.text.cleaning import Cleaned
from streamstylo.text.language import UNKNOWN
from streamstylo.text.spacy_models import STREAM_LANGUAGES, find_model

if TYPE_CHECKING:
    from streamstylo.text.document import Document

# The encoder costs as much as twenty posts. An account starts with enough calls to settle a first verdict, and
# earns one back every 25 posts.
MAX_ENCODER_BUDGET, ENCODER_BUDGET_PER_POST = 10.0, 0.04
# LanguageTool takes many seconds to load a language, and a rarer one than this is mostly misidentified.
SPOKEN_POSTS, SPOKEN_SHARE = 10, 0.01


def encoder_budget_after(reading: PostContext) -> float:
    """What the account has for its next post."""
    return min(MAX_ENCODER_BUDGET, reading.encoder_budget + ENCODER_BUDGET_PER_POST)


class SlowAnnotators:
    def __init__(self, settings: Settings, bundle: Bundle) -> None:
        self.depth = settings.depth
        self.has_encoder = self.depth != "fast"
        self._bundle = bundle
        self._annotator = Annotator(settings.languagetool, lemmas=self.depth == "full")  # reasons need none

    def encode(
        self, reading: PostContext, read: Callable[[Cleaned], dict[str, float]], *, wanted: bool
    ) -> dict[str, float] | None:
        """What `read` makes of this post with the encoder, if the depth and the account's budget allow it."""
        affordable = self.depth == "full" or (wanted and reading.encoder_budget >= 1)
        if reading.encoded is None and affordable and self.has_encoder:
            reading.encoded = read(reading.text)
            reading.encoder_budget = max(0, reading.encoder_budget - 1)
            reading.note_annotator("encoder")
        return reading.encoded

    def annotate_all(self, readings: Sequence[PostContext], languages: Shared) -> None:
        """At full depth, give every post its spaCy and LanguageTool features, and count it in `languages`."""
        if self.depth != "full":
            return
        groups = defaultdict(list)
        for reading in readings:
            # Short English is what the identifier most often cannot name.
            lang = "en" if reading.lang == UNKNOWN and reading.text.prose.isascii() else reading.lang
            languages[lang] = languages.get(lang, 0) + 1
            is_spoken = languages[lang] >= max(SPOKEN_POSTS, SPOKEN_SHARE * sum(languages.values()))
            groups[lang, is_spoken or lang in STREAM_LANGUAGES].append(reading)
        for (lang, grammar), group in groups.items():
            documents = self._annotator.annotate([reading.text.authored for reading in group], lang, grammar)
            for reading, document in zip(group, documents, strict=True):
                reading.annotations = squash(extract(document))
                reading.annotated_by += document.annotated_by

    def annotate(self, reading: PostContext, texts: Sequence[str]) -> "list[Document]":
        """Documents for the reasons of an alert at this post; none at fast depth."""
        if self.depth == "fast":
            return []
        documents = self._annotator.annotate(texts, reading.lang)
        for name in documents[-1].annotated_by:
            reading.note_annotator(name)
        return documents

    def warm_up(self, reading: PostContext) -> None:
        if self.has_encoder:
            self._bundle.encoder.read(reading.post.text)
        for lang in filter(find_model, STREAM_LANGUAGES):  # a start never waits for a download
            self.annotate(replace(reading, lang=lang), [reading.post.text])

    def seconds(self) -> dict[str, float]:
        return {"encoder": self._bundle.encoder.seconds, **self._annotator.seconds}

    def health(self) -> dict[str, bool]:
        return {"encoder": self.has_encoder, **self._annotator.health()}

    def close(self) -> None:
        self._annotator.close()
