"""How long posts wait for the models, when there are many labels.

python -m benchmarks.labels CORPORA [--labels 100000]
"""

import argparse
import json
import time
from pathlib import Path
from random import Random

from benchmarks.worker_rig import short_texts
from streamstylo import Monitor

CANARY = "the zorblat quartet plays this saturday and my four seats are going spare, whisper me, number {}"


def feedback(post_id: object, label: bool | None, text: str | None = None) -> dict[str, object]:
    return {"type": "feedback", "post_id": post_id, "account": "a", "detector": "spam", "label": label, "text": text}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--labels", type=int, default=100_000)
    options = parser.parse_args()
    rows = short_texts(options.corpora, "spam", "accounts")
    labels = [feedback(f"canary{n}", True, CANARY.format(n)) for n in range(5)]
    labels += [
        feedback(n, bool(r.get("label")), r["text"]) for n, r in enumerate(Random(0).sample(rows, options.labels))
    ]

    def wait_after(monitor: Monitor, events: list[dict[str, object]]) -> float:
        began = time.perf_counter()
        monitor.process([*events, {"account": "b", "text": "see you at eight"}])
        return round(time.perf_counter() - began, 2)

    with Monitor(depth="fast") as monitor:
        wait_after(monitor, labels[:1000])  # compiles
    with Monitor(depth="fast") as monitor:
        monitor.process(labels)
        result = {"labels": len(labels), "seconds to learn them all": wait_after(monitor, [])}
        result["canary before"] = monitor.check("c", CANARY.format(4)).detectors["spam"].verdict
        result["waits after withdrawing each of the oldest"] = [
            wait_after(monitor, [feedback(f"canary{n}", None)]) for n in range(5)
        ]
        result["canary after"] = monitor.check("c", CANARY.format(4)).detectors["spam"].verdict
        more = [feedback(f"new{n}", bool(row.get("label")), row["text"]) for n, row in enumerate(rows[::50][:600])]
        result["longest wait after a new label"] = max(wait_after(monitor, [label]) for label in more)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
