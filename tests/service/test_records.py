"""What the worker reads and writes, without a broker."""

import json
import re
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.errors import UserError
from streamstylo.events import Delete, Erase, Feedback, Judged, Post, Probe
from streamstylo.metrics.collection import Metrics
from streamstylo.migrations.labels import decode_label
from streamstylo.service.dead_letters import TRUNCATED, dead_letter
from streamstylo.service.faust_patches import Fetch
from streamstylo.service.messages import CLOCK, REQUEST, ROUTE, Route, decode_replies, read_route, with_route
from streamstylo.service.partition import Partition, decode_progress
from streamstylo.service.partitioner import home
from streamstylo.service.router import Router
from streamstylo.service.shared_state import decode_sightings
from streamstylo.service.topics import DEFINITIONS, FOLDER, Topic
from streamstylo.settings import Settings
from streamstylo.sources.contract import encode_event
from tests.samples import RECORDS

LAYOUT = {role: Topic(role, definition.partitions or 2, 1, role) for role, definition in DEFINITIONS.items()}
EVENT_SCHEMA = jsonschema.Draft202012Validator(json.loads((FOLDER / "event.schema.json").read_text()))


def record(offset, value, key=None, headers=(), timestamp=1):
    return SimpleNamespace(
        topic="posts", partition=0, offset=offset, key=key, value=value, headers=headers, timestamp=timestamp
    )


def sort(topic, records, partition, number=0):
    outbox = Mock()
    fetch = Fetch(topic, number, records, records[-1].offset + 1, None, 1)
    work = Router(LAYOUT, Settings(), outbox, Metrics()).route(fetch, partition)
    return work.events, [call.args for call in outbox.add.call_args_list]


def open_partition(folder, layout=LAYOUT):
    return Partition(0, folder, layout, Settings())


@pytest.fixture(scope="module")
def partition(tmp_path_factory):
    return open_partition(tmp_path_factory.mktemp("partition"))


words = st.text(st.characters(), max_size=5) | st.sampled_from(["post", "feedback", "delete", "erase", "probe", "spam"])
keys = st.sampled_from(["type", "id", "account", "text", "ts", "post_id", "detector", "label", "links", "streamstylo"])
objects = st.dictionaries(keys, st.none() | st.booleans() | st.integers() | st.floats() | words | st.lists(words))
plausible = st.builds(lambda rest: {"account": "a", "text": "t", "id": "1", "post_id": "1", **rest}, objects)
messages = st.binary(min_size=1) | (objects | plausible).map(lambda fields: json.dumps(fields).encode())


@given(messages, st.none() | st.binary(), st.integers(-(2**63), 2**63 - 1), st.binary())
def test_any_message_is_applied_forwarded_or_a_dead_letter(partition, value, key, timestamp, header):
    partition.roll_back()
    applied, sent = sort(
        "posts", [record(0, value, key, [(name, header) for name in (ROUTE, CLOCK, REQUEST)], timestamp)], partition
    )
    assert len(applied) + len(sent) == 1 + (
        b"erase" in value and len(applied) + len(sent) > 1
    )  # now, and after its wait
    for topic, number, sent_key, sent_value, headers in sent:
        if topic == "dead_letters":
            assert (sent_key, sent_value) == (key, value)
        else:
            partition.roll_back()
            arrived, onward = sort("routed", [record(0, sent_value, sent_key, headers)], partition, number)
            assert (len(arrived), onward) == (1, [])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 5)), min_size=1, max_size=6))
def test_a_forwarder_that_starts_again_anywhere_is_heard_once(partition, runs):
    partition.roll_back()
    sequences, reached = [], 0
    for back, length in runs:
        sequences += range(start := max(0, reached - back), start + length)
        reached = max(reached, start + length)
    records = [
        record(offset, encode_event(Post("ann", str(sequence))), headers=with_route(Route(2, 1, "posts/1", sequence)))
        for offset, sequence in enumerate(sequences)
    ]
    applied, _ = sort("routed", records, partition, home("ann", 2))
    assert [int(post.text) for post in applied] == list(range(reached))


def test_a_message_too_large_for_the_dead_letter_topic_is_cut_and_marked():
    key, value, headers = dead_letter(record(0, b"x" * 100_000, b"k"), "BadRecord", "too large", 100_000)
    assert (key, len(value), dict(headers)[TRUNCATED]) == (b"k", 4096, b"100001")


@pytest.mark.parametrize(
    "read",
    [decode_progress, decode_replies, lambda data: read_route({ROUTE: data}), lambda data: decode_label(b"", data)],
)
def test_a_newer_format_is_refused_by_name(read):
    with pytest.raises(UserError, match="has format 9; this release reads up to 2"):
        read(b'{"version": 9}')


def test_newer_sightings_and_snapshots_are_refused_by_name(engine):
    for read in decode_sightings, engine.shared.restore:
        with pytest.raises(UserError, match="has format 9; this release reads up to 2"):
            read(b"\x09")


@pytest.mark.parametrize("fault", [None, "stale", "damaged"])
def test_a_local_copy_is_used_unless_it_is_stale_or_damaged(tmp_path, fault):
    copy = open_partition(tmp_path)
    copy.recover(Fetch("accounts", 0, [record(0, b"old", b"A1"), record(1, b"new", b"A1")], 3, None, 1))
    copy.close()
    if fault == "damaged":
        (tmp_path / "CURRENT").unlink()
    config = {"delete.retention.ms": "0"} if fault == "stale" else {}
    copy = open_partition(tmp_path, {"accounts": Topic("accounts", 2, 1, "accounts", config)})
    assert (copy.offset, copy.store.get(b"A1")) == ((0, None) if fault else (3, b"new"))


def test_the_event_schema_fits_what_is_read_and_written():
    events = [
        Post("a", "t", "1", 1.7e9, "en", "c", 1.7e9, ("http://example.com",), "q", True),
        Feedback(
            "1", "spam", True, "a", Judged(text="t", hashes=b"h", signals={"x": 1.0}, model="m"), "kim", "n", 1.7e9
        ),
        *(Feedback("1", "spam", None), Delete("1"), Erase("a"), Probe("1", "a")),
    ]
    contract = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text()
    shown = [json.loads(line) for line in re.findall(r'^\{"(?:id|type)".*\}$', contract, re.MULTILINE)]
    for event in [*RECORDS, *shown, *(json.loads(encode_event(event)) for event in events)]:
        EVENT_SCHEMA.validate(event)
    for wrong in ({"account": "a"}, {"type": "erase"}, {"type": "feedback", "post_id": 1, "detector": "spam"}):
        assert not EVENT_SCHEMA.is_valid(wrong)
