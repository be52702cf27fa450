import msgspec
import pytest

from streamstylo.settings import Settings
from streamstylo.sources.files import EventBatch, read_events


@pytest.fixture
def read(tmp_path):
    """Write a file, or take a path, and return all that it holds as one batch."""

    def read_file(content, name="posts", **settings):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        whole = EventBatch()
        for batch in read_events(path, msgspec.convert(settings, Settings)):
            whole.events += batch.events
            whole.rejected += batch.rejected
            whole.skipped += batch.skipped
            whole.bytes_read += batch.bytes_read
        return whole

    return read_file
