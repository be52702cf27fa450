import json
import os

import pytest

from streamstylo.text.annotation import Annotator
from streamstylo.text.spacy_models import fetch_model
from tests.commands import call
from tests.records import json_lines


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in an empty folder. The result's `records` are its JSON lines."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("STREAMSTYLO_") and name != "STREAMSTYLO_CACHE"]:
        monkeypatch.delenv(name)

    def run(line, languagetool="", stdin=None):
        env = {"STREAMSTYLO_LANGUAGETOOL": languagetool}
        result = call(*line.split(), input=stdin, env=env)
        result.records = [json.loads(each) for each in result.stdout.splitlines() if each.startswith("{")]
        return result

    return run


@pytest.fixture
def save(tmp_path):
    """Writes a text, or a list of records as JSON Lines."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = json_lines(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def parser():
    for lang in ("en", "es", "el"):
        fetch_model(lang)
    return Annotator()
