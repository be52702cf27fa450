"""Turns a message in a schema registry's framing into plain JSON."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

import msgspec

from streamstylo.errors import BadRecord, UserError
from streamstylo.settings.service import RegistrySettings

# A frame is a zero, which no JSON starts with, and the schema's id. Or it is a one and a GUID, in a header.
MAGIC, ID_FRAME_BYTES, GUID_FRAME_BYTES = b"\0", 5, 17
SCHEMA_HEADER = "__value_schema_id"
NOT_THIS_SCHEMA = (400, 403, 404, 422)  # any other refusal is the registry's or the login's fault, not the message's


class Framing:
    def __init__(self, settings: RegistrySettings) -> None:
        self._registry = Registry(settings) if settings.url else None

    def to_json(self, value: bytes | None, headers: dict[str, bytes]) -> bytes | None:
        if value and self._registry and (frame := headers.get(SCHEMA_HEADER)):
            return self._registry.to_json(frame, value)
        if not value or not value.startswith(MAGIC):
            return value
        frame, body = value[:ID_FRAME_BYTES], value[ID_FRAME_BYTES:]
        if not body:
            raise BadRecord("it starts with a zero byte, but is too short for a schema registry's framing")
        if self._registry:
            return self._registry.to_json(frame, body)
        if not body.startswith(b"{"):
            raise BadRecord("it starts with a zero byte, as in a schema registry's framing. For Avro, set registry.url")
        return body


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        try:
            from confluent_kafka.schema_registry import SchemaRegistryClient
            from confluent_kafka.schema_registry.avro import AvroDeserializer
        except ImportError:
            raise UserError('registry.url needs an extra. In the clone, run: pip install ".[registry]"') from None
        if bool(settings.username) != bool(settings.password):
            raise UserError("Set both registry.username and registry.password, or neither.")
        login = settings.username and f"{settings.username}:{settings.password}"
        options = {"url": settings.url, "basic.auth.user.info": login, "ssl.ca.location": settings.ca_file}
        try:
            self._client = SchemaRegistryClient({key: value for key, value in options.items() if value})
        except (ValueError, OSError) as error:
            raise UserError(f"Wrong settings under [registry]: {error}") from None
        self._read_avro = AvroDeserializer(self._client)

    def to_json(self, frame: bytes, body: bytes) -> bytes:
        if len(frame) == GUID_FRAME_BYTES:
            schema = self._ask(lambda: self._client.get_schema_by_guid(str(UUID(bytes=frame[1:]))))
        else:
            schema = self._ask(lambda: self._client.get_schema(int.from_bytes(frame[1:ID_FRAME_BYTES])))
        kind = schema.schema_type or "AVRO"
        if kind == "JSON":
            return body
        if kind != "AVRO":
            raise BadRecord(f"its schema is {kind}; only Avro and JSON are read")
        return self._ask(lambda: msgspec.json.encode(self._read_avro(frame + body)))

    def check(self) -> None:
        try:
            self._ask(self._client.get_schema_types)
        except BadRecord:
            raise UserError("registry.url does not answer as a schema registry, or refuses this login.") from None

    def _ask(self, request: Callable[[], Any]) -> Any:
        from confluent_kafka.schema_registry.error import SchemaRegistryError
        from httpx import HTTPError

        try:
            return request()
        except SchemaRegistryError as error:
            if error.http_status_code in NOT_THIS_SCHEMA:
                raise BadRecord(f"the schema registry answered {error.http_status_code} for its schema") from None
            cause = f"answered {error.http_status_code}"
        except HTTPError as error:
            cause = f"cannot be reached ({error})"
        except Exception as error:  # fastavro's have no common base, and their words may quote the post
            raise BadRecord(f"it does not fit its schema ({type(error).__name__})") from None
        raise UserError(f"The schema registry {cause}. Check it, and the settings under [registry].")
