"""Messages in a schema registry's framing, with a registry of the test's own."""

import json
from datetime import UTC, datetime
from io import BytesIO
from uuid import UUID

import fastavro
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streamstylo.errors import BadRecord, UserError
from streamstylo.service.framing import SCHEMA_HEADER, Framing, Registry
from streamstylo.settings.service import RegistrySettings

FIELDS = {
    "account": "string",
    "text": "string",
    "channel": ["null", "string"],
    "ts": {"type": "long", "logicalType": "timestamp-millis"},
}
SCHEMA = {"type": "record", "name": "Post", "fields": [{"name": name, "type": kind} for name, kind in FIELDS.items()]}
GUID = UUID(int=7)
ANSWERS = {
    "/schemas/ids/1": {"schema": json.dumps(SCHEMA)},
    "/schemas/ids/2": {"schema": "{}", "schemaType": "JSON"},
    "/schemas/ids/3": {"schema": "message Post {}", "schemaType": "PROTOBUF"},
    f"/schemas/guids/{GUID}": {"schema": json.dumps(SCHEMA), "guid": str(GUID)},
    "/schemas/types": ["AVRO", "JSON"],
}
POST = {"account": "ann", "text": "see you at the café", "channel": "general", "ts": "2026-01-01T00:00:00Z"}
fastavro.schemaless_writer(_avro := BytesIO(), SCHEMA, POST | {"ts": datetime(2026, 1, 1, tzinfo=UTC)})
AVRO, JSON = _avro.getvalue(), json.dumps(POST).encode()


def framed(number, body):
    return b"\0" + number.to_bytes(4) + body


@pytest.fixture
def registry(http_server):
    def answer(path, headers, body):
        if headers["Authorization"] != "Basic YW5uOnB3":
            return 401, {"error_code": 401, "message": "Unauthorized"}
        found = ANSWERS.get(path.partition("?")[0])
        return (200, found) if found else (404, {"error_code": 40403, "message": "Schema not found"})

    return {"url": http_server(answer), "username": "ann", "password": "pw"}


@pytest.fixture
def framing(registry):
    return Framing(RegistrySettings(**registry))


def test_each_framing_gives_the_same_post(framing):
    for value, header in (JSON, b""), (framed(1, AVRO), b""), (framed(2, JSON), b""), (AVRO, b"\1" + GUID.bytes):
        assert json.loads(framing.to_json(value, {SCHEMA_HEADER: header})) == POST


def test_framed_json_needs_no_registry_and_avro_asks_for_one():
    framing = Framing(RegistrySettings())
    assert framing.to_json(framed(2, JSON), {}) == JSON
    with pytest.raises(BadRecord, match=r"set registry\.url"):
        framing.to_json(framed(1, AVRO), {})


def test_a_message_that_cannot_be_read_is_named(framing):
    causes = {framed(9, AVRO): "404", framed(3, AVRO): "PROTOBUF", framed(1, AVRO[:9]): "not fit", b"\0": "too short"}
    for value, cause in causes.items():
        with pytest.raises(BadRecord, match=cause):
            framing.to_json(value, {})


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(), st.binary(max_size=20))
def test_any_bytes_are_json_or_a_bad_record(framing, body, header):
    try:
        assert json.loads(framing.to_json(framed(1, body), {SCHEMA_HEADER: header})).keys() == FIELDS.keys()
    except BadRecord as error:
        assert "schema" in str(error)


def test_a_wrong_login_or_address_is_no_fault_of_the_message(registry):
    Registry(RegistrySettings(**registry)).check()
    with pytest.raises(UserError, match="answered 401"):
        Framing(RegistrySettings(registry["url"])).to_json(framed(1, AVRO), {})
    with pytest.raises(UserError, match="does not answer as a schema registry"):
        Registry(RegistrySettings(**registry | {"url": registry["url"] + "/elsewhere"})).check()


@pytest.mark.servers
def test_a_worker_reads_them(deploy, registry):
    rig = deploy(topics_partitions=2, **{f"registry_{key}": value for key, value in registry.items()})
    rig.start().wait_ready()
    for partition in range(2):
        for value in framed(1, AVRO), framed(9, AVRO):
            rig.producer.send(rig.names["posts"], value, partition=partition)
    rig.producer.flush()
    rig.drain()
    assert set(rig.texts_held("ann")) == {POST["text"]}
    assert [letter.value for letter in rig.records("dead_letters")] == [framed(9, AVRO)] * 2
