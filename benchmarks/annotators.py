"""What spaCy and LanguageTool add to the River layer: the same labels and posts, with and without their features.

python benchmarks/annotators.py CORPORA LANGUAGETOOL_URL
"""

import gzip
import json
import sys
from pathlib import Path
from random import Random

from msgspec.structs import replace

from streamstylo.detectors.annotators import SlowAnnotators
from streamstylo.detectors.base import Detector, PostContext, Resources, read_posts
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.machine_text.detector import MachineText
from streamstylo.detectors.machine_text.model import MachineTextModel
from streamstylo.events import Post
from streamstylo.results import Label
from streamstylo.settings import Settings
from streamstylo.training.measures import ranking

# Sources that the shipped models never saw.
UNSEEN = {"generated": "autextification", "translated": "chat24"}
LABELS, JUDGED = 200, 350
PARSED = ("pos.", "morph.", "dependency.", "clause.", "phrase.", "tree.", "entity.")
LEFT_OUT = {"n-grams": ("",), "+ surface": (*PARSED, "grammar."), "+ spaCy": ("grammar.",), "+ LanguageTool": ()}


def only(reading: PostContext, left_out: tuple[str, ...]) -> dict[str, float]:
    return {name: value for name, value in (reading.annotations or {}).items() if not name.startswith(left_out)}


def measure(detector: Detector, readings: list[PostContext], labels: list[bool]) -> dict[str, float]:
    pairs = zip(readings, detector.measure(readings), strict=True)
    answers = [detector.judge(*pair, detector.Memory(), 0.5) for pair in pairs]
    return ranking(labels, [getattr(answer, "finding", answer).score for answer in answers])


def main() -> None:
    bundle = Bundle.open()
    annotator = SlowAnnotators(Settings(depth="full", languagetool=sys.argv[2]), bundle)
    for name, source in UNSEEN.items():
        with gzip.open(Path(sys.argv[1], name, f"{source}.test.jsonl.gz")) as lines:
            rows = [r for r in map(json.loads, lines) if r["lang"] == "en" and r.get("origin") != "human-translation"]
        # Versions of one document stay on one side.
        rows.sort(key=lambda row: Random(row["group"]).random())
        rows = Random(0).sample(rows[:LABELS], LABELS) + rows[-JUDGED:]
        readings = [replace(reading, lang="en") for reading in read_posts([Post("a", row["text"]) for row in rows])]
        annotator.annotate_all(readings, {})
        labels = [bool(row["label"]) for row in rows]
        detector = MachineText(name, MachineTextModel(bundle))
        detector.load(Resources(fast := Settings(depth="fast"), bundle, SlowAnnotators(fast, bundle)))
        print(name, "no labels", measure(detector, readings[LABELS:], labels[LABELS:]))
        for features, left_out in LEFT_OUT.items():
            taught = [
                Label(name, "a", "", label, text=reading.post.text, features=only(reading, left_out), lang="en")
                for reading, label in zip(readings[:LABELS], labels, strict=False)
            ]
            detector.sync_models(0, taught)
            judged = [replace(reading, annotations=only(reading, left_out)) for reading in readings[LABELS:]]
            print(name, features, measure(detector, judged, labels[LABELS:]))
            detector.sync_models(LABELS, [])


if __name__ == "__main__":
    main()
