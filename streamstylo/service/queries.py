"""Checks and look-ups, which only the worker that holds the account can answer.

They have a topic of their own: they must not queue behind posts, and their text must not stay for days.
"""

from typing import Literal

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from msgspec import Struct

from streamstylo.engine.engine import Engine
from streamstylo.errors import TooLarge
from streamstylo.events import Post
from streamstylo.results import AccountRecord, Verdict
from streamstylo.service.checkpoints import Checkpoints
from streamstylo.service.connection import client_options
from streamstylo.service.outbox import Outbox
from streamstylo.service.topics import Layout
from streamstylo.settings import Settings
from streamstylo.versioned import decode_versioned

FORMAT = 1
ANSWER = b"answer"  # the key of one. A question's key is the number of its account's partition


class Question(Struct):
    request: str
    kind: Literal["check", "account"]
    post: Post  # for a look-up, only its account counts
    version: int = FORMAT


class QueryAnswer(Struct):
    request: str
    verdict: Verdict | None = None
    account: AccountRecord | None = None
    refusal: str = ""
    version: int = FORMAT


class Responder:
    def __init__(self, settings: Settings, layout: Layout, engine: Engine, checkpoints: Checkpoints) -> None:
        self._layout, self._engine, self._checkpoints = layout, engine, checkpoints
        self._topic = layout["queries"].name
        self._consumer = AIOKafkaConsumer(**client_options(settings), auto_offset_reset="latest")

    async def run(self, producer: AIOKafkaProducer) -> None:
        await self._consumer.start()
        self._consumer.assign([TopicPartition(self._topic, 0)])
        outbox = Outbox(self._layout)
        async for record in self._consumer:
            held = self._checkpoints.partitions if self._checkpoints.generation is not None else {}
            if record.key.isdigit() and (partition := held.get(int(record.key))):
                question = decode_versioned("A question", record.value, Question, FORMAT)
                answer = QueryAnswer(question.request)
                if question.kind == "account":
                    answer.account = self._engine.account(question.post.account, partition.store)
                elif (outcome := self._engine.check(question.post, partition.store)).rejections:
                    answer.refusal = outcome.rejections[0].cause
                else:
                    [answer.verdict] = outcome.verdicts
                try:
                    outbox.add(self._topic, 0, ANSWER, msgspec.json.encode(answer))
                except TooLarge as error:
                    refusal = QueryAnswer(answer.request, refusal=str(error))
                    outbox.add(self._topic, 0, ANSWER, msgspec.json.encode(refusal))
                await outbox.deliver(producer)

    async def stop(self) -> None:
        await self._consumer.stop()
