"""Feature spaces that release 0.1.0 saved still open, and give the features that it printed with them."""

import json
from pathlib import Path

import pytest

from tests.stylometry.writers import write

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("name", ["space-1-plain", "space-1-fitted"])
def test_a_released_space_gives_the_same_features(run, save, name):
    save("space.json", (FIXTURES / f"{name}.json").read_bytes())
    save("text.txt", write("casual", 9, 10) + " " + write("formal", 9, 10))
    [features] = run("features text.txt --space space.json --no-parse --lang en").records
    expected = json.loads((FIXTURES / f"{name}.features.json").read_bytes())
    assert {name: features.get(name) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b'{"format": 1}', b'{"format": "\xff"}'])
def test_a_damaged_space_is_named(run, save, content):
    save("space.json", content)
    save("text.txt", write("casual", 9))
    done = run("features text.txt --space space.json --no-parse")
    assert done.exit_code == 2 and "Cannot read the feature space space.json" in done.stderr
