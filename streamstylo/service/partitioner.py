"""Which partition an account lives on."""

from functools import lru_cache

from aiokafka.partitioner import murmur2


@lru_cache(maxsize=50_000)  # the hash is in Python, and costs as much as cleaning a post
def home(account: str, partitions: int) -> int:
    """The partition that Java's and Python's Kafka clients choose for this key."""
    return int((murmur2(account.encode()) & 0x7FFFFFFF) % partitions)
