from contextlib import closing

import pytest

from streamstylo.review.database import Database
from tests.reviewing import serving


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("STREAMSTYLO_TOKEN", raising=False)


@pytest.fixture
def client(tmp_path):
    with serving(tmp_path / "state") as client:
        yield client


@pytest.fixture
def database():
    with closing(Database(None)) as database:
        yield database
