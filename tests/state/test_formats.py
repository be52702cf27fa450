"""State that format 1 wrote stays readable. `python -m tests.state.test_formats` writes the fixture anew."""

import gzip
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import pytest
import rocksdict

from streamstylo.detectors.bundle import SHIPPED, Bundle
from streamstylo.engine.engine import Engine
from streamstylo.engine.store import post_key
from streamstylo.errors import UserError
from streamstylo.events import Feedback, Post
from streamstylo.settings import Settings
from streamstylo.state.folder import DATABASE, StateFolder
from tests.samples import OWNER, posts_by

# Every row of a state folder: an account, its indexes, a label and the engine's snapshot.
FIXTURE = Path(__file__).parent / "fixtures" / "state-1.msgpack.gz"


def database(folder):
    options = rocksdict.Options(raw_mode=True)
    options.create_if_missing(True)
    return rocksdict.Rdict(str(folder / DATABASE), options)


def unpack_fixture(folder, change=lambda key, value: value):
    with database(folder) as rows:
        for key, value in msgspec.msgpack.decode(gzip.decompress(FIXTURE.read_bytes())):
            rows[key] = change(key, value)


def go_on(folder, model=None):
    with StateFolder(folder) as state:
        engine = Engine(Settings(depth="fast", model=model), state.store)
        state.restore(engine)
        [verdict] = engine.process([Post("ann", OWNER[0] + " again")]).verdicts
        assert verdict.detectors["mismatch"].reason != "no_history"
        assert state.store.load("ann").posts == len(OWNER) + 1
        assert state.store.owner_of(post_key("ann-0")) == "ann"
        assert [(label.post_id, label.label, label.text) for label in engine.labels()] == [("ann-20", False, OWNER[20])]
        return engine.model


def test_format_1_is_read(tmp_path):
    unpack_fixture(tmp_path)
    assert go_on(tmp_path) == Bundle.open().version


def test_profiles_and_labels_are_carried_over_to_another_bundle(tmp_path):
    bundle = Bundle.open(shutil.copytree(SHIPPED, tmp_path / "bundle"))
    arrays, part = bundle.read("mismatch")
    bundle.write("mismatch", {**arrays, "projection": -arrays["projection"]}, part.sources, part.settings)
    unpack_fixture(tmp_path)
    assert go_on(tmp_path, str(bundle.folder)) != Bundle.open().version


@pytest.mark.parametrize(
    ("row", "newer", "name"),
    [
        (b"nformat", lambda _: b"9", "The state in"),
        (b"aann", lambda value: b"\x09" + value[1:], "Account state"),
        (b"nsnapshot", lambda value: b"\x09" + value[1:], "The shared state"),
        (b"nlabel", lambda value: value[:8] + b'{"version": 9}', "A stored label"),
    ],
)
def test_a_newer_format_is_refused_by_name(tmp_path, row, newer, name):
    unpack_fixture(tmp_path, lambda key, value: newer(value) if key.startswith(row) else value)
    with pytest.raises(UserError, match=f"{name}.* has format 9"):
        go_on(tmp_path)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        with StateFolder(scratch) as state:
            engine = Engine(Settings(depth="fast"), state.store)
            state.commit(engine, engine.process([*posts_by("ann", OWNER, ts=1.7e9), Feedback("ann-20", "spam", False)]))
        with database(Path(scratch)) as rows:
            FIXTURE.write_bytes(gzip.compress(msgspec.msgpack.encode(list(rows.items())), mtime=0))
