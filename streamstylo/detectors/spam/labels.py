"""What moderators have said of particular texts and links."""

from collections import Counter
from collections.abc import Sequence

from xxhash import xxh3_64_intdigest

from streamstylo.detectors.batch_fit import Lesson
from streamstylo.detectors.spam.usual import place_digest, place_of
from streamstylo.text.links.lookalikes import is_well_known
from streamstylo.text.links.parsing import Link

MAX_LINKS = 5  # of one post; a spammer's long list of links says little of each


class SpamLesson(Lesson, gc=False):
    places: Sequence[int] = ()


def text_digest(folded: str, links: Sequence[Link]) -> int:
    """The same words with a link to another place are another text."""
    return xxh3_64_intdigest(" ".join([folded, *sorted(map(place_of, links))]).encode())


def place_digests(links: Sequence[Link]) -> list[int]:
    """A well-known site's page counts only if it is a download. Spam often points to news or a video for cover."""
    return [place_digest(link) for link in links[:MAX_LINKS] if link.kind != "page" or not is_well_known(link)]


class Labelled:
    """A function of the list of lessons alone, so that a label can be taken back exactly."""

    def __init__(self) -> None:
        self.texts: dict[int | None, bool] = {}  # the last label of each digest
        self._places = Counter[int]()  # spam labels less honest ones

    def add(self, lessons: Sequence[SpamLesson]) -> None:
        self.texts.update({lesson.digest: lesson.label for lesson in lessons})
        linked = [lesson for lesson in lessons if lesson.places]
        self._places.update([place for lesson in linked if lesson.label for place in lesson.places])
        self._places.subtract(Counter([place for lesson in linked if not lesson.label for place in lesson.places]))

    def is_labelled_spam(self, link: Link) -> bool:
        return bool(self._places) and self._places[place_digest(link)] > 0

    def is_cleared(self, link: Link) -> bool:
        return bool(self._places) and self._places[place_digest(link)] < 0
