"""Merges defaults, a TOML file, STREAMSTYLO_* variables and command options, the last winning."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from streamstylo.errors import UserError
from streamstylo.results import DETECTORS
from streamstylo.settings.policy import DetectorSettings
from streamstylo.settings.schema import Settings

PREFIX = "STREAMSTYLO_"
NOT_SETTINGS = {"STREAMSTYLO_CONFIG", "STREAMSTYLO_CACHE", "STREAMSTYLO_TOKEN"}
# Kubernetes gives every pod these variables for each Service, such as one called streamstylo or streamstylo-kafka.
SERVICE_LINK = re.compile(
    r"\w+_(SERVICE_HOST=|SERVICE_PORT(_\w+)?=|PORT=(tcp|udp|sctp)://|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?=)"
)


def load_settings(path: Path | None = None, environ: Mapping[str, str] = os.environ, **options: Any) -> Settings:
    """Read the settings. An option of None counts as not given."""
    path = settings_file(path, environ)
    values: dict[str, Any] = {}
    given = {key: value for key, value in options.items() if value is not None}
    for layer in (_read_file(path) if path else {}, *_read_environment(environ), given):
        _merge(values, _tidy(layer, inspect.type_info(Settings), ""))
    try:
        return msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"Wrong settings: {str(error).replace('$.', '')}") from None


def settings_file(path: Path | None, environ: Mapping[str, str] = os.environ) -> Path | None:
    return path or (Path(environ["STREAMSTYLO_CONFIG"]) if environ.get("STREAMSTYLO_CONFIG") else None)


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise UserError(f"Cannot read the settings file {path}: {error}") from None


def _leaves(kind: inspect.Type, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], inspect.Type]]:
    if isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield from _leaves(field.type, (*path, field.name))
        return
    yield path, kind
    if path == ("detectors",):
        for name in DETECTORS:
            yield from _leaves(inspect.type_info(DetectorSettings), (*path, name))


def _read_environment(environ: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    known = {PREFIX + "_".join(path).upper(): (path, kind) for path, kind in _leaves(inspect.type_info(Settings))}
    for name in sorted(name for name in environ if name.startswith(PREFIX) and name not in NOT_SETTINGS):
        if SERVICE_LINK.match(f"{name}={environ[name]}"):
            continue
        if name not in known:
            hint = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, 1, 0.85))
            raise UserError(f"Unknown setting {name} in the environment.{hint}")
        if environ[name]:
            path, kind = known[name]
            yield reduce(lambda value, key: {key: value}, reversed(path), _parse(name, environ[name], kind))


def _parse(name: str, text: str, kind: inspect.Type) -> Any:
    if isinstance(kind, inspect.CollectionType):
        return [item.strip() for item in text.split(",")]
    if isinstance(kind, inspect.DictType):
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError as error:
            raise UserError(f"{name} must be a JSON object: {error}") from None
    return text


def _merge(values: dict[str, Any], layer: dict[str, Any]) -> None:
    for key, value in layer.items():
        if isinstance(value, dict) and isinstance(values.get(key), dict):
            _merge(values[key], value)
        else:
            values[key] = value


def _tidy(value: Any, kind: inspect.Type, place: str) -> Any:
    """Settle how keys and choices are spelled, and name any that are unknown."""
    if isinstance(kind, inspect.UnionType) and value is not None:
        return _tidy(value, kind.types[0], place) if kind.includes_none and len(kind.types) == 2 else value
    if isinstance(kind, inspect.StructType):
        if not isinstance(value, dict):
            raise UserError(f"The setting `{place}` must be a table.")
        return _tidy_table(value, {field.name: field.type for field in kind.fields}, place)
    if isinstance(kind, inspect.DictType) and isinstance(value, dict):
        # Channels keep their own spelling.
        names = {key: key.lower() if place != "channels" and key.lower() in DETECTORS else key for key in value}
        return {names[key]: _tidy(item, kind.value_type, f"{place}.{key}") for key, item in value.items()}
    if isinstance(kind, inspect.CollectionType) and isinstance(value, list):
        return [_tidy(item, kind.item_type, place) for item in value]
    if isinstance(kind, inspect.LiteralType):
        choices = {str(choice).lower(): choice for choice in kind.values}
        if str(value).strip().lower() not in choices:
            raise UserError(f"The setting `{place}` must be one of {', '.join(map(str, kind.values))}.")
        return choices[str(value).strip().lower()]
    return str(value) if isinstance(kind, inspect.StrType) and type(value) is int else value


def _tidy_table(table: dict[str, Any], fields: dict[str, inspect.Type], place: str) -> dict[str, Any]:
    tidy = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_").replace(" ", "_")
        full_name = f"{place}.{name}".lstrip(".")
        if name not in fields:
            hint = "".join(f" Did you mean `{match}`?" for match in get_close_matches(name, fields, 1))
            raise UserError(f"Unknown setting `{full_name}`.{hint}")
        if name in tidy:
            raise UserError(f"The setting `{full_name}` is set twice.")
        tidy[name] = _tidy(value, fields[name], full_name)
    return tidy
