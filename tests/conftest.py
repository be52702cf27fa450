import os
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from streamstylo.settings import load_settings

pytest_plugins = ["tests.servers", "tests.reviewing"]

# Threads that spin would take the cores from the other tests.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps tests that share a costly fixture in one process, and starts those that mostly wait first."""
    for item in items:
        group = "own_kafka" if "own_kafka" in item.fixturenames else item.path.relative_to(item.config.rootpath)
        item.add_marker(pytest.mark.xdist_group(str(group)))
    items.sort(key=lambda item: ("own_kafka" not in item.fixturenames, item.path.parent.name != "service"))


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
