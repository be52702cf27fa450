"""Imports point from the commands towards the text, never back."""

import ast
from pathlib import Path

import pytest

from streamstylo.results import DETECTORS

PACKAGE = Path(__file__).parents[1] / "streamstylo"
LAYERS = [
    {"version", "errors", "cache", "conda_forge", "jit", "events"},
    {"results"},
    {"settings", "servers", "demo", "store", "versioned"},
    {"text", "sources", "metrics"},
    {"features"},
    {"training"},
    {"detectors", "stylometry"},
    {"engine"},
    {"migrations"},
    {"review", "monitor"},
    {"folder"},
    {"folder_backend"},
    {"service"},
    {"cli"},
    {"__init__", "__main__"},
]
LAYER_OF = {name: height for height, names in enumerate(LAYERS) for name in names}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("part", sorted({path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}))
def test_a_part_imports_only_lower_layers(part):
    name = part.removesuffix(".py")
    used = [
        module
        for path in [PACKAGE / part, *(PACKAGE / part).rglob("*")]
        if path.suffix == ".py"
        for module in imports(path)
    ]
    ours = {module[1] for module in used if module[0] == "streamstylo"} - {name}
    assert {other for other in ours if LAYER_OF[other] >= LAYER_OF[name]} == set()
    assert name == "service" or not {module[0] for module in used} & {"faust", "kafka", "aiokafka", "mode"}


def test_the_engine_knows_no_detector_by_name():
    for path in (PACKAGE / "engine").glob("*.py"):
        strings = {node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant)}
        assert not strings & set(DETECTORS), path
        assert not {part for module in imports(path) for part in module} & {"spam", "machine_text", "mismatch"}, path
