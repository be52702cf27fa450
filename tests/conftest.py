from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from streamstylo.settings import load_settings

pytest_plugins = ["tests.servers", "tests.reviewing"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def make_engine():
    """`make_engine(**settings)` gives an engine at fast depth unless told otherwise."""
    from streamstylo.engine.engine import Engine

    with ExitStack() as stack:

        def make(store=None, shared_log=False, **options):
            loaded = load_settings(environ={}, **{"depth": "fast"} | options)
            return stack.enter_context(closing(Engine(loaded, store, shared_log)))

        yield make


@pytest.fixture
def engine(make_engine):
    return make_engine()
