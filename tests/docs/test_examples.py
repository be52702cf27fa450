"""Every fenced example in the manual runs, and gives what its page says."""

from contextlib import closing

import pytest

from tests.docs.pages import PAGES, ROOT, Block, blocks_of
from tests.docs.reader import Reader

pytestmark = pytest.mark.servers


@pytest.fixture
def reader(request, tmp_path, deploy, launcher):
    rig = deploy(topics_partitions=2)
    with closing(Reader(tmp_path, rig, launcher, lambda: request.getfixturevalue("languagetool_url"))) as reader:
        yield reader


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_pages_examples(reader, page):
    blocks = blocks_of(page)
    assert 2 * len(blocks) == sum(line.lstrip().startswith("```") for line in page.read_text("utf-8").splitlines())
    for block in blocks:
        reader.follow(block)


def test_a_wrong_example_fails(reader):
    for language, code in [
        ("sh", "streamstylo scan missing.jsonl"),
        ("sh", "streamstylo train CORPORA --no-such-option"),
        ("sh", "scripts/missing"),
        ("python", "print(1)  # 2"),
    ]:
        with pytest.raises(AssertionError):
            reader.follow(Block(language, code, []))
