"""State across accounts: each detector's own, and the engine's. It lives in memory, and is saved as a snapshot."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Raw, Struct

from streamstylo.errors import require_format
from streamstylo.store.packing import pack, unpacker

FORMAT = 2


class Schema(NamedTuple):
    value: Any  # the type of a table's values
    version: str = ""  # a table that was saved under another is dropped, and fills again from the traffic


class SavedTable(Struct, array_like=True):
    version: str
    values: Raw


class Overlay(ChainMap[int | str, Any]):
    """A step's view of a table: its own changes, over values that it leaves as they are."""

    def get(self, key: int | str, default: Any = None) -> Any:
        changes, base = self.maps  # several times quicker than ChainMap's own
        return changes[key] if key in changes else base.get(key, default)


class SharedState:
    def __init__(self, schemas: Mapping[str, Schema]) -> None:
        self.schemas = schemas
        self.tables: dict[str, dict[int | str, Any]] = {name: {} for name in schemas}

    def overlays(self) -> dict[str, Overlay]:
        return {name: Overlay({}, table) for name, table in self.tables.items()}

    def commit(self, overlays: Mapping[str, Overlay]) -> None:
        for name, overlay in overlays.items():
            self.tables[name].update(overlay.maps[0])

    def snapshot(self) -> bytes:
        saved = {name: SavedTable(self.schemas[name].version, Raw(pack(table))) for name, table in self.tables.items()}
        return bytes([FORMAT]) + pack(saved)

    def restore(self, data: bytes) -> None:
        require_format("The shared state", data[0], FORMAT)
        for name, saved in unpacker(dict[str, SavedTable])(data[1:]).items():
            if (schema := self.schemas.get(name)) and schema.version == saved.version:
                self.tables[name] = unpacker(dict[int | str, schema.value])(saved.values)  # type: ignore[name-defined]
