import msgspec
import pytest

from streamstylo.events import Post
from streamstylo.settings import Settings
from streamstylo.sources.files import EventBatch
from streamstylo.sources.ordering import read_in_order


@pytest.fixture
def read(tmp_path):
    """Write a file, or take a path, and return all that it holds as one batch, in the order of the file."""

    def read_file(content, name="posts", **settings):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        whole = EventBatch()
        for batch in read_in_order([path], msgspec.convert(settings, Settings)):
            whole.positions += batch.positions
            whole.events += batch.events
            whole.rejected += batch.rejected
            whole.skipped += batch.skipped
            whole.bytes_read += batch.bytes_read
        if whole.positions:
            whole.events = [event for _, event in sorted(zip(whole.positions, whole.events, strict=True))]
        for event in whole.events:
            if isinstance(event, Post):
                event.occurrence = 0
        return whole

    return read_file
