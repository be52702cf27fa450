import json
from itertools import permutations, product
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from streamstylo.errors import BadRecord, UserError
from streamstylo.events import Delete, Erase, Feedback, Judged, Post, Probe
from streamstylo.settings import Settings
from streamstylo.sources.contract import encode_event
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.presets import PRESETS
from tests.sources.platforms import EXPORTS, SOURCES, export, live, without_places, write_export


def decode(record, source=None):
    return without_places(Decoder(Settings(source=source)).decode(json.dumps(record).encode()))


@pytest.fixture
def read(read):
    def read_without_places(*arguments, **settings):
        batch = read(*arguments, **settings)
        batch.events = without_places(batch.events)
        return batch

    return read_without_places


def test_every_preset_has_samples():
    assert set(SOURCES) == set(PRESETS)


@pytest.mark.parametrize("source", SOURCES)
def test_live_records_give_their_events(source):
    for record, events in live(source):
        assert decode(record, source) == events, record


@pytest.mark.parametrize("source", SOURCES)
def test_a_file_of_live_records_reads_alike_whichever_comes_first(source, read):
    for pairs in (live(source), live(source)[::-1]):
        records = [record for record, _ in pairs]
        for content in ("\n".join(map(json.dumps, records)), json.dumps(records, indent=2)):
            batch = read(content, source=source)
            assert batch.events == [event for _, events in pairs for event in events]
            assert (batch.rejected, batch.skipped) == ([], sum(not events for _, events in pairs))


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("source", EXPORTS)
def test_exports_give_their_events(source, indent, read, tmp_path):
    batch = read(write_export(source, "hello", tmp_path, indent=indent), source=source)
    assert (batch.events, batch.rejected) == (export(source, "hello")[1], [])


@pytest.mark.parametrize("source", ["mastodon", "matrix", "slack", "telegram"])
def test_exports_are_read_from_their_archive(source, read, tmp_path):
    assert (
        read(write_export(source, "hello", tmp_path, zipped=True), source=source).events == export(source, "hello")[1]
    )


def test_one_day_of_a_slack_export_takes_its_channel_from_the_folder(read, tmp_path):
    day = write_export("slack", "hello", tmp_path) / "random" / "2026-01-01.json"
    assert [post.channel for post in read(day, source="slack").events] == ["random"]


@pytest.mark.parametrize("indent", [None, 1])
def test_telegrams_full_export_is_streamed_past_a_long_contact_list(indent, read):
    files, events = export("telegram")
    contacts = {"list": [{"first_name": "Ann", "phone_number": "0"}] * 9000}
    chats = {"about": "", "list": [files["result.json"], {"id": 7, "messages": []}, files["result.json"]]}
    document = json.dumps({"about": "", "contacts": contacts, "chats": chats}, indent=indent)
    batch = read(document, source="telegram", input={"max_record_bytes": 10_000})
    assert (batch.events, batch.rejected) == (events * 2, [])


def test_an_export_whose_keys_were_reordered_keeps_its_channel(read):
    files, events = export("telegram")
    document = dict(reversed(files["result.json"].items()))
    assert read(json.dumps(document, indent=1), source="telegram").events == events


def test_telegrams_invalid_escapes_are_read(read):
    document = json.dumps(export("telegram", "bell\x07 \\x41")[0]["result.json"], indent=1).replace("\\u0007", "\\x07")
    assert read(document, source="telegram").events[0].text == "bell\x07 \\x41"


def test_a_captioned_forward_belongs_to_the_channel_that_sent_it():
    record = {
        "from": {"id": 1},
        "sender_chat": {"id": -50},
        "forward_origin": {"type": "channel"},
        "caption": "Join for daily tips",
    }
    assert decode(record, "telegram") == [Post("-50", "Join for daily tips", forwarded=True)]
    assert decode({"update_id": 1, "message": record}, "telegram") == decode(record, "telegram")


@pytest.mark.parametrize("source", SOURCES)
def test_contract_events_pass_beside_a_preset(source):
    for record, event in [
        (
            {"type": "feedback", "post_id": 1, "detector": "spam", "label": True, "text": "x", "by": "mod"},
            Feedback("1", "spam", True, judged=Judged(text="x")),
        ),
        ({"type": "delete", "id": "p1"}, Delete("p1")),
        ({"type": "erase", "account": "ann"}, Erase("ann")),
        ({"type": "probe", "id": "t1", "account": "ops"}, Probe("t1", "ops")),
        ({"account": "ann", "text": "<@1> &amp;"}, Post("ann", "<@1> &amp;")),
    ]:
        assert decode(record, source) == [event]


def test_a_platforms_own_delete_is_not_the_contracts():
    activity = {"id": "https://social.example/1#delete", "type": "Delete", "actor": "ann", "object": {"id": "1"}}
    assert decode(activity, "mastodon") == [Delete("1", "ann")]
    with pytest.raises(BadRecord, match="--source mastodon"):
        decode(activity)


@pytest.mark.parametrize("source", SOURCES)
def test_encoded_events_are_not_mapped_again(source):
    decoder = Decoder(Settings(source=source))
    for _, events in live(source):
        assert [event for sent in events for event in decoder.decode(encode_event(sent))] == events


@pytest.mark.parametrize(("source", "chosen"), [*product(SOURCES, [None]), *permutations(SOURCES, 2)])
def test_a_missing_or_wrong_source_names_the_right_one(source, chosen):
    for record, events in live(source, "a secret"):
        if any(isinstance(event, Post) for event in events):
            with pytest.raises(
                BadRecord, match=f"the keys are {next(iter(record)).replace('$', '.')}.*--source {source}"
            ) as error:
                decode(record, chosen)
            assert "secret" not in str(error.value)


@pytest.mark.parametrize("source", ["discord", "mastodon", "matrix", "telegram"])
def test_an_export_without_its_source_names_it(source, read):
    batch = read(json.dumps(next(iter(export(source)[0].values())), indent=1))
    assert not batch.events
    assert f"--source {source}" in batch.rejected[0].cause


def test_an_unknown_source_lists_the_known_ones():
    with pytest.raises(UserError, match="bluesky, discord"):
        Decoder(Settings(source="irc"))


def test_an_envelope_holds_a_bounded_number_of_records():
    with pytest.raises(BadRecord, match="more than 20,000"):
        decode({"op": 0, "t": "MESSAGE_DELETE_BULK", "d": {"ids": [1] * 50_000}}, "discord")


@pytest.mark.parametrize(
    ("source", "record"),
    [
        (
            "slack",
            {"type": "event_callback", "event": {"type": "Message", "event_ts": "1.5", "ts": "1.5", "user": "U1"}},
        ),
        (
            "slack",
            {"type": "event_callback", "event": {"type": "message", "event_ts": "1.5", "user": "U1", "text": "x"}},
        ),
        ("discord", {"op": 0, "t": "MESSAGE_CREATE", "d": {"id": "1", "content": "x"}}),
        ("matrix", {"type": "m.room.message", "content": {"body": "x"}}),
    ],
)
def test_a_damaged_message_is_rejected_and_not_taken_for_a_like(source, record):
    with pytest.raises(BadRecord, match="not a record of this source"):
        decode(record, source)


def test_encoded_events_follow_the_published_schema():
    schema = Draft202012Validator(json.loads((Path(__file__).parents[2] / "topics/event.schema.json").read_text()))
    events = [event for source in SOURCES for _, events in live(source) for event in events]
    for event in (*events, Feedback("p1", "spam", None), Probe("t1", "ops")):
        schema.validate(json.loads(encode_event(event)))
