"""The bytes that a worker writes to Kafka for one 90-byte post of an established account.

python -m benchmarks.writes CORPORA

Each account posts once between checkpoints, which is the worst case.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.worker_rig import Deployment, real_posts
from streamstylo.servers import KafkaServer

ACCOUNTS, HISTORY, MEASURED = 50, 100, 28  # twice the posts between two writes of a profile
POST_BYTES = 90


def main() -> None:
    timelines = defaultdict(list)
    for post in real_posts(Path(sys.argv[1])):
        if len(data := post["text"].encode()) >= POST_BYTES:
            timelines[post["account"]].append(data[:POST_BYTES].decode(errors="ignore"))
    texts = [timeline for timeline in timelines.values() if len(timeline) >= HISTORY + MEASURED][:ACCOUNTS]
    rounds = [
        [{"id": f"{a}-{n}", "account": f"account{a}", "text": timeline[n]} for a, timeline in enumerate(texts)]
        for n in range(HISTORY + MEASURED)
    ]
    with (
        TemporaryDirectory() as scratch,
        KafkaServer(Path(scratch)) as kafka,
        Deployment(kafka.address, Path(scratch), topics_partitions=8) as rig,
    ):

        def written() -> dict[str, int]:
            """From the broker's own files, so that headers and transaction markers count."""
            files = {role: Path(scratch).glob(f"data/{name}-*/*.log") for role, name in rig.names.items()}
            return {role: sum(file.stat().st_size for file in found) for role, found in files.items()}

        rig.start().wait_ready()
        rig.send(post for posts in rounds[:HISTORY] for post in posts)
        rig.drain()
        before = written()
        for posts in rounds[HISTORY:]:
            rig.send(posts)
            rig.drain()
        sizes = {role: round((size - before[role]) / len(texts) / MEASURED) for role, size in written().items()}
    print(json.dumps({"accounts": len(texts), "bytes a post": {role: size for role, size in sizes.items() if size}}))


if __name__ == "__main__":
    main()
