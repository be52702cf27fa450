"""Detectors that only tests use."""

from msgspec import Struct

from streamstylo import Assessment, Detector, Evidence, Finding, Implication, Reason
from streamstylo.results import PostRef


class Fragile(Detector):
    """Counts posts and labels, and raises on the word "poison" once it has changed all that it can."""

    name = "fragile"
    SharedValue = int

    class Memory(Struct):
        posts: int = 0
        labels: list[bool] = []

    def judge(self, reading, measure, memory, threshold):
        memory.posts += reading.fresh
        reading.shared["posts"] = reading.shared.get("posts", 0) + reading.fresh
        if "poison" in reading.post.text:
            raise KeyError(reading.post.text)
        return Finding(0.4 / (1 + memory.posts + reading.shared["posts"] + sum(memory.labels)), "pass")

    def heed(self, memory, label):
        memory.labels.append(label)


class Chorus(Detector):
    """Flags a text once three accounts have posted it, and then the first two as well."""

    name = "chorus"
    SharedValue = tuple[PostRef, ...]
    Sighting = tuple[str, PostRef]

    def judge(self, reading, measure, memory, threshold):
        earlier, reasons = reading.shared.get(reading.text.folded, ()), [Reason("Others said it too.", "chorus", 1.0)]
        finding = Finding(1.0, "flag") if len(earlier) >= 2 else Finding(0.0, "pass")
        implications = [Implication(ref, self.name, 1.0, reasons, "c1") for ref in earlier if len(earlier) == 2]
        sighting = reading.text.folded, reading.ref
        return Assessment(finding, lambda _: (reasons, Evidence(1, 1)), None, sighting, "c1", implications)

    def add_sighting(self, shared, sighting):
        text, ref = sighting
        shared[text] = tuple(dict.fromkeys((*shared.get(text, ()), ref)))
