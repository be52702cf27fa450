"""The yardstick of a worker: a Faust agent that only writes one table entry a message."""

import faust

from streamstylo.service.topics import topic_names
from streamstylo.settings import load_settings

settings = load_settings()
names = topic_names(settings)
app = faust.App(
    settings.kafka.group,
    broker=f"kafka://{settings.broker}",
    datadir=settings.kafka.state_folder,
    store="rocksdb://",
    web_enabled=False,
    topic_disable_leader=True,
    topic_allow_declare=False,
    broker_commit_interval=0.5,
)
counts = app.Table("counts", default=int, changelog_topic=app.topic(names["accounts"], acks=False))
posts = app.topic(names["posts"], key_serializer="raw")


@app.agent(posts)
async def count(stream):
    async for post in stream:
        counts[post["account"]] += 1


def main() -> None:
    faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
