import csv
import io
import json

import jmespath
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streamstylo.events import Post
from streamstylo.sources import streams
from streamstylo.sources.expressions import compile_expression
from streamstylo.sources.jsontext import parse_json
from tests.sources.platforms import SOURCES, live
from tests.sources.properties import DECODERS, check_events, outcome

with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

texts = st.text(st.sampled_from('ab1 ,;\t\n"\\{}[]:/-é😀'), max_size=12)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | texts | st.just("\ud800")
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner), max_leaves=6
)


def mutations(value, replacement):
    """The value with each of its parts replaced in turn."""
    yield replacement
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: changed} for changed in mutations(inner, replacement))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from ([*value[:index], changed, *value[index + 1 :]] for changed in mutations(inner, replacement))


@pytest.mark.parametrize("source", SOURCES)
def test_no_value_in_any_field_of_a_platforms_record_crashes(source):
    decoder = DECODERS[2 + SOURCES.index(source)]
    for replacement in (None, True, 0, 1e308, "", "\ud800", "x" * 600, [], [None, {}], {"id": {}}):
        for record, _ in live(source):
            for changed in mutations(record, replacement):
                outcome(decoder.decode, json.dumps(changed).encode())


@settings(max_examples=200)
@given(
    st.fixed_dictionaries(
        {"account": texts | scalars, "text": texts},
        optional=dict.fromkeys(("id", "ts", "lang", "channel", "type", "links"), scalars),
    )
)
def test_the_fast_way_and_the_careful_way_agree(record):
    raw = json.dumps(record).encode()
    assert outcome(DECODERS[0].decode, raw) == outcome(DECODERS[0].decode_record, parse_json(raw))


@given(values)
def test_compiled_expressions_agree_with_the_library(value):
    for expression in (
        "a.b",
        "a || b.c",
        "a && b",
        "!a",
        "[a, b]",
        "a == 'a'",
        "a != `null`",
        "a[].b",
        "a[?b].c",
        "a[0]",
        "a[-1]",
        'contains(`["a", 1]`, a)',
        "a.b.c",
        "a.b != 'a'",
        "a | b",
        "[]",
        "a[:1].b",
        "a.[b]",
    ):
        assert json.dumps(compile_expression(expression)(value)) == json.dumps(jmespath.search(expression, value))


@with_files
@given(st.lists(texts, max_size=5), st.sampled_from([None, 0, 2]), st.integers(1, 40))
def test_a_document_is_cut_right_wherever_its_chunks_end(read, monkeypatch, written, indent, chunk_bytes):
    monkeypatch.setattr(streams, "CHUNK_BYTES", chunk_bytes)
    records = [{"account": "ann", "text": text, "more": [{text: []}]} for text in written]
    for document in (records, {"title": "[{", "posts": records}):
        batch = read(json.dumps(document, indent=indent, ensure_ascii=False))
        assert (batch.events, batch.rejected) == ([Post("ann", text) for text in written], [])


@with_files
@given(st.lists(texts.map(str.lstrip), max_size=5), st.sampled_from(",;"), st.integers(1, 40))
def test_what_a_spreadsheet_writes_is_read_back(read, monkeypatch, written, separator, chunk_bytes):
    monkeypatch.setattr(streams, "CHUNK_BYTES", chunk_bytes)
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([("user", "message"), *(("ann", text) for text in written)])
    assert read(content.getvalue()).events == [Post("ann", text) for text in written]


@with_files
@given(
    st.sampled_from([b"", b"[{", b"account,text,ts\n", b"From a Sat Jan 31 10:00:00 2026\nFrom: a@b\n", b"\x1f\x8b"]),
    st.binary() | texts.map(str.encode),
)
def test_no_file_crashes_the_reader(read, start, rest):
    check_events(read(start + rest).events)
