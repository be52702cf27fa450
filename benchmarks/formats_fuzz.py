"""Coverage-guided fuzzing of the decoder and the file readers. Needs `pip install atheris`.

python -m benchmarks.formats_fuzz FOLDER -max_total_time=120
"""

import gzip
import io
import json
import logging
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["streamstylo", "dateutil", "email"]):
    from streamstylo.sources.ordering import read_in_order
    from streamstylo.sources.records import read_records
    from tests.sources import platforms, test_files, test_mail
    from tests.sources.properties import DECODERS, SETTINGS, check_events, outcome


def seeds() -> list[bytes]:
    """Each starts with a byte that picks the settings."""
    files = [*test_files.SAME.values(), test_mail.MBOX, gzip.compress(b"{}")]
    found = [b"\0" + (file if isinstance(file, bytes) else file.encode()) for file in files]
    for choice, source in enumerate(platforms.SOURCES, 2):
        records = [record for record, _ in platforms.live(source)]
        if source in platforms.EXPORTS:
            records += platforms.export(source)[0].values()
        found += [bytes([choice]) + json.dumps(record).encode() for record in records]
    return found


def read_once(data: bytes) -> None:
    choice, content = data[0] % len(SETTINGS) if data else 0, data[1:]
    outcome(DECODERS[choice].decode, content)
    sys.stdin = io.TextIOWrapper(io.BytesIO(content))
    for batch in read_in_order(["-"], SETTINGS[choice]):
        check_events(batch.events)
    if choice == 1:
        sys.stdin = io.TextIOWrapper(io.BytesIO(content))
        list(read_records("-", ("text",)))


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    logging.disable()
    atheris.Setup([*sys.argv, "-timeout=5", f"-artifact_prefix={corpus}-"], read_once)
    atheris.Fuzz()
