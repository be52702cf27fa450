"""Turns a message in a schema registry's framing into plain JSON."""

from typing import Any

import msgspec

from streamstylo.errors import BadRecord, UserError
from streamstylo.settings.service import RegistrySettings

MAGIC, FRAME_BYTES = b"\0", 5  # a zero, which no JSON starts with, and the schema's id in four bytes
NOT_THIS_SCHEMA = (403, 404)  # any other refusal is the registry's or the login's fault, not the message's


class Framing:
    def __init__(self, settings: RegistrySettings) -> None:
        self._registry = _Registry(settings) if settings.url else None

    def to_json(self, value: bytes | None) -> bytes | None:
        if not value or not value.startswith(MAGIC):
            return value
        if len(value) <= FRAME_BYTES:
            raise BadRecord("it starts with a zero byte, but is too short for a schema registry's framing")
        if self._registry:
            return self._registry.to_json(value)
        if not value.startswith(b"{", FRAME_BYTES):
            raise BadRecord("it starts with a zero byte, as in a schema registry's framing. For Avro, set registry.url")
        return value[FRAME_BYTES:]


class _Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        try:
            from confluent_kafka.schema_registry import SchemaRegistryClient
            from confluent_kafka.schema_registry.avro import AvroDeserializer
        except ImportError:
            raise UserError('registry.url needs an extra. In the clone, run: pip install ".[registry]"') from None
        login = settings.username and f"{settings.username}:{settings.password}"
        options = {"url": settings.url, "basic.auth.user.info": login, "ssl.ca.location": settings.ca_file}
        try:
            self._client = SchemaRegistryClient({key: value for key, value in options.items() if value})
        except (ValueError, OSError) as error:
            raise UserError(f"Wrong settings under [registry]: {error}") from None
        self._read_avro = AvroDeserializer(self._client)

    def to_json(self, value: bytes) -> bytes:
        number = int.from_bytes(value[1:FRAME_BYTES])
        kind = self._ask(self._client.get_schema, number).schema_type or "AVRO"
        if kind == "JSON":
            return value[FRAME_BYTES:]
        if kind != "AVRO":
            raise BadRecord(f"its schema {number} is {kind}; only Avro and JSON are read")
        return msgspec.json.encode(self._ask(self._read_avro, value))

    def check(self) -> None:
        self._client.get_schema_types()

    def _ask(self, request: Any, argument: Any) -> Any:
        from confluent_kafka.schema_registry.error import SchemaRegistryError
        from httpx import HTTPError

        try:
            return request(argument)
        except SchemaRegistryError as error:
            if error.http_status_code in NOT_THIS_SCHEMA:
                raise BadRecord(f"the schema registry answered {error.http_status_code} for its schema") from None
            cause = f"answered {error.http_status_code}"
        except HTTPError as error:
            cause = f"cannot be reached ({error})"
        except Exception as error:  # fastavro's have no common base, and their words may quote the post
            raise BadRecord(f"it does not fit its Avro schema ({type(error).__name__})") from None
        raise UserError(f"The schema registry {cause}. Nothing is lost: check the [registry] settings and restart.")
