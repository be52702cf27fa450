"""Each platform's records, through the command and the real models."""

import json

import pytest

from streamstylo.events import Post
from tests.commands import scan_verdicts
from tests.records import json_lines
from tests.samples import ADVERT
from tests.sources.platforms import EXPORTS, SOURCES, export, live, write_export
from tests.sources.test_files import SAME


def check(result, verdicts, events):
    assert result.exit_code == 0, result.stderr
    posts = [event for event in events if isinstance(event, Post)]
    assert [(verdict["id"], verdict["account"]) for verdict in verdicts] == [(post.id, post.account) for post in posts]
    assert verdicts[0]["alerts"] == ["spam"]


@pytest.mark.parametrize("source", SOURCES)
def test_spam_in_a_platforms_live_records_raises_an_alert(source):
    pairs = live(source, ADVERT)
    result, verdicts = scan_verdicts("--source", source, "-", input=json_lines(record for record, _ in pairs))
    check(result, verdicts, [event for _, events in pairs for event in events])


@pytest.mark.parametrize("source", EXPORTS)
def test_spam_in_a_platforms_export_raises_an_alert(source, tmp_path):
    result, verdicts = scan_verdicts("--source", source, write_export(source, ADVERT, tmp_path))
    check(result, verdicts, export(source, ADVERT)[1])


def test_a_wrong_source_exits_with_1_and_names_the_right_one():
    result, verdicts = scan_verdicts("--source", "slack", "-", input=json.dumps(live("discord")[0][0]))
    assert (result.exit_code, verdicts) == (1, [])
    assert "line 1" in result.stderr
    assert "--source discord" in result.stderr


def test_field_expressions_come_from_the_settings_file(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text('[input.fields]\naccount = "by.uid"\ntext = "doc.words"\nid = "doc.n"\n')
    result, verdicts = scan_verdicts(
        "--config", config, "-", input=json.dumps({"by": {"uid": 5}, "doc": {"n": 1, "words": ADVERT}})
    )
    check(result, verdicts, [Post("5", ADVERT, "1")])


@pytest.mark.parametrize("form", ["array-indented", "csv-gzip", "title", "day-first"])
def test_another_way_to_save_gives_the_same_verdicts(form, tmp_path):
    content = SAME[form]
    (tmp_path / "posts").write_bytes(content if isinstance(content, bytes) else content.encode())
    clean = scan_verdicts("-", input=SAME["lines"])[1]
    assert len(clean) == 2
    assert scan_verdicts(tmp_path / "posts")[1] == clean
