"""What must hold for any input. The property tests and the fuzzer both check it."""

import json
from datetime import UTC, datetime

from streamstylo.errors import BadRecord
from streamstylo.events import Post
from streamstylo.settings import Settings
from streamstylo.settings.source import FieldSettings, InputSettings
from streamstylo.sources.contract import encode_event
from streamstylo.sources.decoder import Decoder
from tests.sources.platforms import SOURCES

OWN_FIELDS = FieldSettings(
    account="author.id || user", text="[title, from_json(payload).content, text]", skip="op > `0`"
)
SETTINGS = [Settings(), Settings(input=InputSettings(fields=OWN_FIELDS)), *(Settings(source=name) for name in SOURCES)]
DECODERS = [Decoder(settings) for settings in SETTINGS]


def check_events(events):
    for event in events:
        [again] = DECODERS[-1].decode(encode_event(event))
        assert encode_event(again) == encode_event(event)
        assert event.account != ""
        if isinstance(event, Post):
            assert isinstance(event.text, str)
            for time in filter(None, (event.ts, event.edited_at)):
                assert datetime.fromtimestamp(time, UTC).year >= 1970


def decode(source, record):
    """The record's events, which must also come back the same from Kafka."""
    decoder = Decoder(Settings(source=source))
    events = decoder.decode(json.dumps(record).encode())
    assert [again for event in events for again in decoder.decode(encode_event(event))] == events
    return events


def outcome(read, message, *, again=True):
    """The events, or None for a clean refusal. Any other exception is a fault."""
    try:
        events = read(message)
    except BadRecord as error:
        assert len(str(error).encode()) < 3000
        return None
    if again:
        check_events(events)
    return events
