import json

import msgspec
import pytest

from streamstylo.errors import BadRecord, UserError
from streamstylo.events import Delete, Erase, Feedback, Judged, Post, Probe
from streamstylo.settings import Settings
from streamstylo.sources.contract import encode_event
from streamstylo.sources.decoder import Decoder

T = 1_767_261_600


def decode(record, **settings):
    raw = json.dumps(record).encode() if isinstance(record, dict) else record
    return Decoder(msgspec.convert(settings, Settings)).decode(raw)


def post(**fields):
    return {"account": "ann", "text": "hi", **fields}


@pytest.mark.parametrize(
    ("record", "event"),
    [
        (
            post(id="p1", ts="2026-01-01T10:00:00Z", lang="en", channel="general"),
            Post("ann", "hi", "p1", T, "en", "general"),
        ),
        (post(id=7, account=0, channel=-3, extra={"a": [1]}), Post("0", "hi", "7", channel="-3")),
        (post(id="007", text=""), Post("ann", "", "007")),
        (post(id=2**70), Post("ann", "hi", str(2**70))),
        (post(id=12.0, text=42, ts=None, lang=None), Post("ann", "42", "12")),
        (post(account=" Jose\u0301 ", id="", lang="PT_br"), Post("José", "hi", lang="pt")),
        (post(lang="und", type="comment"), Post("ann", "hi")),
        (post(links=3, quoted=True, forwarded={"times": 2}), Post("ann", "hi")),
        (
            {"user": "ann", "text": "hi", "op": 1, "subreddit": "bikes", "links": "2", "quoted": "FALSE"},
            Post("ann", "hi", channel="bikes"),
        ),
        (
            post(links=["https://a.example"], quoted="q", forwarded=True, edited_at=T),
            Post("ann", "hi", edited_at=T, links=("https://a.example",), quoted="q", forwarded=True),
        ),
        ({"User": "ann", "messageText": "hi", "created_at": T}, Post("ann", "hi", ts=T)),
        (
            {"type": "feedback", "post_id": 1, "account": "ann", "detector": "spam", "label": False},
            Feedback("1", "spam", False, "ann"),
        ),
        (
            {"type": "Feedback", "post_id": "p", "detector": "SPAM", "label": 1, "text": "x"},
            Feedback("p", "spam", True, judged=Judged(text="x")),
        ),
        ({"type": "feedback", "post_id": "p", "detector": "spam", "label": None}, Feedback("p", "spam", None)),
        ({"type": "delete", "id": 0}, Delete("0")),
        ({"type": "delete", "id": "p1", "account": "ann", "text": "hi"}, Delete("p1", "ann")),
        ({"type": "erase", "account": 5}, Erase("5")),
        ({"type": "probe", "id": "t1", "account": "ops"}, Probe("t1", "ops")),
    ],
)
def test_the_contracts_events_are_read_and_written(record, event):
    assert decode(record) == [event]
    assert decode(encode_event(event)) == [event]


@pytest.mark.parametrize("raw", [None, b""])
def test_a_tombstone_is_skipped(raw):
    assert decode(raw) == []


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (b'{"account": "ann", "text": "a secret', "not valid JSON: Unterminated string"),
        (b'{"account": "ann", "text": "a secret \xff"}', "not valid UTF-8"),
        (b'{"account": "ann", "text": "a secret \xed\xa0\x80"}', "not valid UTF-8"),
        (b'["a secret"]', "must be a JSON object, not a list"),
        (b"null", "must be a JSON object"),
        pytest.param(b"[" * 100_000, "nested more than 100", id="deep"),
        pytest.param(
            b'{"account":"a","text":"b","x":%s}' % (b"[" * 100 + b"]" * 100), "nested more than 100", id="deep-key"
        ),
        pytest.param(b'{"account":"a","text":"b","id":%s}' % (b"9" * 5000), "too many digits", id="long-number"),
        pytest.param(b" " * (4 * 2**20 + 1), "input.max_record_bytes", id="large"),
        ({"text": "a secret"}, "no account found; the keys are text"),
        (
            {"account": "ann", "words": "a secret", "this is a secret": 1},
            r"no text found; the keys are account, words, \?",
        ),
        ({"user": "ann", "body": "a secret", "message": "b"}, "any of message, body"),
        (post(account=" "), "account is missing or empty"),
        (post(account=True), "account must be a string or an integer"),
        (post(text=None), "text must be a string, not null"),
        (post(text=["a secret"]), "text must be a string, not a list"),
        (post(text="x" * 200_001), "200,001 characters; input.max_text_chars"),
        (post(id="x" * 513), "id is longer than 512"),
        (post(id=1.2345e18), "rounded number"),
        (post(ts="a secret"), "the time is not a date"),
        (post(ts="2026-13-45"), "'2026-13-45' is not a date"),
        (post(type="feedbak"), "type must be one of"),
        ({"type": "like", "account": "ann"}, "no text found"),
        (post(streamstylo=2), "version 2"),
        ({"type": "feedback", "post_id": "p", "detector": "spam"}, "label must be true or false"),
        ({"type": "feedback", "post_id": "p", "detector": "spma", "label": True}, "detector must be one of"),
        ({"type": "delete", "account": "ann"}, "id is missing"),
        ({"type": "erase"}, "account is missing"),
    ],
)
def test_a_bad_record_names_its_cause_and_never_the_text(record, cause):
    with pytest.raises(BadRecord, match=cause) as error:
        decode(record)
    assert "secret" not in str(error.value)


def test_records_at_the_limits_pass():
    nested = json.loads("[" * 99 + "]" * 99)
    [event] = decode(post(text="😀" * 200_000, id="x" * 512, nested=nested, brackets="[{" * 500))
    assert len(event.text) == 200_000


def test_padded_links_and_quotes_are_cut_so_that_the_post_is_read():
    [event] = decode(post(links=["x" * 5000] * 150, quoted="q" * 300_000))
    assert (len(event.links), len(event.links[0]), len(event.quoted)) == (100, 1000, 199_998)


@pytest.mark.parametrize(
    ("escaped", "text"),
    [
        (r"cut \ud83d", "cut \ufffd"),
        (r"\ude00\ud83d\ude00", "\ufffd😀"),
        (r"\\ud83d\ud83d", "\\ud83d\ufffd"),
        ("raw\ttab", "raw\ttab"),
    ],
)
def test_half_an_emoji_does_not_hide_a_post(escaped, text):
    assert decode(b'{"account": "ann", "text": "%s"}' % escaped.encode()) == [Post("ann", text)]


@pytest.mark.parametrize(
    "ts", [float("nan"), float("inf"), 1e300, -1, 10**400, "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00"]
)
def test_a_wild_clock_loses_the_time_and_keeps_the_post(ts):
    assert decode(post(ts=ts)) == [Post("ann", "hi")]


def test_a_plug_ins_detector_takes_feedback():
    record = {"type": "feedback", "post_id": "p", "detector": "scam", "label": True}
    assert decode(record, plugins=["scams:make"]) == [Feedback("p", "scam", True)]


OWN = {
    "account": "actor.uid",
    "text": "[doc.title, doc.body]",
    "id": "[site, doc.n]",
    "ts": "from_json(meta).at",
    "links": "doc.refs[].href",
    "forwarded": "shared",
    "delete": "op == 'remove'",
    "skip": "op != 'write'",
}


def own(record, **fields):
    return decode(record, input={"fields": fields or OWN})


def test_field_expressions_read_a_schema_of_ones_own():
    doc = {"n": 4, "title": "Hi", "body": "there", "refs": [{"href": "https://a.example"}]}
    record = {
        "op": "write",
        "site": "s",
        "actor": {"uid": 9},
        "doc": doc,
        "meta": json.dumps({"at": T}),
        "Language": "en",
        "shared": 0,
    }
    assert own(record) == [Post("9", "Hi\nthere", "s:4", T, "en", links=("https://a.example",))]
    assert own(record | {"op": "remove"}) == [Delete("s:4", "9")]
    assert own(record | {"op": "like"}) == []
    assert own(record | {"type": "delete", "id": "e1"}) == own(record)


def test_contract_events_pass_beside_field_expressions():
    assert own({"type": "erase", "account": "ann"}) == [Erase("ann")]
    feedback = {"type": "feedback", "post_id": "p", "detector": "spam", "label": True, "text": "x"}
    assert own(feedback) == own(feedback, account="uid") == [Feedback("p", "spam", True, judged=Judged(text="x"))]
    assert own(encode_event(Post("ann", "hi")), account="'other'") == [Post("ann", "hi")]


def test_fields_that_do_not_match_show_the_keys_and_a_fitting_preset():
    with pytest.raises(BadRecord, match=r"no account found; the keys are who, said\. .*input\.fields"):
        own({"who": "ann", "said": "hi"}, account="actor.uid", text="said")
    with pytest.raises(BadRecord, match=r"no text found; the keys are update_id, message.*--source telegram"):
        own({"update_id": 1, "message": {"message_id": 1, "chat": {"id": 2}, "text": "hi"}}, account="uid", text="said")


def test_a_functions_error_does_not_quote_the_post():
    with pytest.raises(BadRecord, match=r"^a field expression gave abs\(\) a value of the wrong type$"):
        own({"account": "ann", "said": "a secret"}, text="abs(said)")


@pytest.mark.parametrize("expression", ["a.", "User Name", "nope(a)", "join(a)"])
def test_a_wrong_expression_is_refused_by_name(expression):
    with pytest.raises(UserError, match=r"input\.fields\.text"):
        own({}, text=expression)


def test_a_source_and_fields_exclude_each_other():
    with pytest.raises(UserError, match="not both"):
        decode(b"{}", source="slack", input={"fields": {"text": "a"}})
