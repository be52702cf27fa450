"""One worker, on real Kafka, for all that leaves it running."""

import json
import time

import jsonschema
import pytest
from kafka import KafkaProducer

from benchmarks.worker_rig import wait_for
from streamstylo.engine.account import MEMORY
from streamstylo.service import topics
from streamstylo.service.connection import connect
from tests.forked_rig import ForkedDeployment
from tests.samples import ADVERT, TIMELINES

pytestmark = pytest.mark.servers

SAMPLES = [
    {"id": f"{kind}-{number}", "account": kind, "text": text}
    for kind, texts in TIMELINES.items()
    for number, text in enumerate(texts)
]


@pytest.fixture(scope="module")
def rig(launcher, broker, tmp_path_factory):
    with ForkedDeployment(launcher, broker, tmp_path_factory.mktemp("rig")) as rig:
        rig.start(fresh=True).wait_ready()  # on no topics, as for a new user
        yield rig
        assert rig.workers[0].metric("offset_jumps_total") == 0
        assert rig.workers[0].stop() == 0


def posts(prefix, accounts=20, each=5):
    return [
        {
            "id": f"{prefix}{a}-{n}",
            "account": f"{prefix}{a}",
            "text": f"we had lunch number {n} at place {a}",
            "channel": f"c{n}",
        }
        for n in range(each)
        for a in range(accounts)
    ]


def counted(rig, prefix):
    return {count for name, count in rig.posts_counted().items() if name.startswith(prefix)}


def test_all_four_kinds_of_alert_come_out_of_the_topic(rig):
    sent = rig.command("send", "-", stdin="".join(json.dumps(event) + "\n" for event in SAMPLES))
    assert (sent.returncode, sent.stderr) == (0, f"Sent {len(SAMPLES)} events to {rig.names['posts']}.\n")
    rig.drain()
    alerts = [json.loads(line) for line in rig.command("alerts", "--no-follow").stdout.splitlines()]
    assert {alert["detector"] for alert in alerts} >= {"spam", "generated", "translated", "mismatch"}
    for alert in alerts:
        jsonschema.validate(alert, json.loads((topics.FOLDER / "alert.schema.json").read_text()))
    for record in rig.records("alerts"):
        alert = json.loads(record.value)
        assert (record.key.decode(), dict(record.headers)["ce_id"].decode()) == (alert["account"], alert["id"])


@pytest.mark.parametrize(("key", "hop"), [("account", False), ("channel", True), (None, True)])
def test_any_key_gives_right_results_and_the_account_skips_the_hop(rig, key, hop):
    before = rig.ends("routed")
    rig.send(posts(f"by-{key}"), key=key)
    rig.drain()
    assert counted(rig, f"by-{key}") == {5}
    assert (rig.ends("routed") != before) == hop


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_input_is_read(rig, codec):
    rig.configure("posts", {"compression.type": codec})  # the broker compresses, so no client library need
    rig.send(posts(codec))
    rig.drain()
    rig.configure("posts", {"compression.type": "producer"})
    assert counted(rig, codec) == {5}


def test_a_delete_that_names_only_an_id_waits_for_its_post(rig):
    with rig.frozen():
        rig.send([{"type": "delete", "id": f"gone{number}-0"} for number in range(20)], role="feedback")
        rig.send(posts("gone", each=2), key=None)
    rig.drain()
    assert [rig.texts_held(f"gone{n}") for n in (0, 7, 19)] == [
        [f"we had lunch number 1 at place {n}"] for n in (0, 7, 19)
    ]


def test_feedback_that_names_only_an_id_reaches_the_account_and_counts_once(rig):
    worker = rig.workers[0]
    rig.send(posts("told", each=1), key=None)
    assert rig.command("label", "told7-0", "spam", "yes").returncode == 0
    rig.drain()
    [label] = map(json.loads, rig.command("labels", "list", "--post", "told7-0").stdout.splitlines())
    assert (label["account"], label["label"], label["text"]) == ("told7", True, "we had lunch number 0 at place 7")
    assert worker.metric("feedback_total", detector="spam") == 1
    assert worker.metric("events_total", outcome="unmatched") == 0


def test_same_person_feedback_changes_the_accounts_state(rig):
    rig.send(SAMPLES)
    rig.drain()
    [alert] = (alert for alert in rig.alerts() if alert["detector"] == "mismatch")
    profile = rig.accounts()[alert["account"]].row(MEMORY, "mismatch")
    before = rig.store().get(profile)
    rig.send([{"type": "feedback", "post_id": alert["post_id"], "detector": "mismatch", "label": False}], key=None)
    rig.drain()
    assert rig.store().get(profile) != before


def test_label_and_erase_wait_say_what_happened_and_fail_if_nothing_did(rig):
    rig.send(
        [*posts("asked", accounts=1, each=1), *({"id": "shared", "account": f"s{n}", "text": "hi"} for n in range(6))]
    )
    label, erase = ("label", "asked0-0", "spam", "no", "--moderator", "kim"), ("erase", "asked0")
    for arguments, status, said in [
        (label, 0, "Taken"),
        (("label", "nowhere", "spam", "no"), 1, "no post nowhere is held"),
        (("label", "shared", "spam", "yes"), 1, "several accounts use this post id"),
        (("labels", "withdraw", "--moderator", "kim"), 0, "Withdrew 1 label"),
        (erase, 0, "Erased asked0"),
        (erase, 1, "Nothing is held on asked0"),
    ]:
        done = rig.command(*arguments)
        assert done.returncode == status and said in done.stderr, done.stderr
    assert "asked0" not in rig.accounts()


def test_without_a_worker_label_says_that_it_is_only_queued(deploy):
    done = deploy().command("label", "1", "spam", "no", "--wait", "1")
    assert done.returncode == 2 and "stay queued" in done.stderr


def test_the_last_label_sent_wins_though_the_first_takes_the_long_way(rig):
    rig.send([{"id": "z1", "account": "zed", "text": "see you at the gate"}])
    rig.drain()
    label = {"type": "feedback", "post_id": "z1", "detector": "spam"}
    with rig.frozen():
        rig.send([{**label, "label": True}], role="feedback")
        time.sleep(0.01)
        rig.send([{**label, "label": False, "account": "zed"}], role="feedback")
    rig.drain()
    assert json.loads(rig.command("labels", "export", "--post", "z1").stdout)["label"] is False


def test_exported_labels_come_back_through_import_and_send(rig, tmp_path):
    rig.send([{"id": "x1", "account": "xen", "text": "see you at the pond"}, {"type": "delete", "id": "x1"}])
    rig.command("label", "x1", "spam", "no", "--moderator", "lee", "--note", "fine")
    (file := tmp_path / "labels.jsonl").write_text(rig.command("labels", "export", "--moderator", "lee").stdout)
    assert json.loads(file.read_text())["hashes"]
    for command in ("labels", "import"), ("send",):
        assert rig.command("labels", "withdraw", "--moderator", "lee").returncode == 0
        assert rig.command(*command, file).returncode == 0
        rig.drain()
        assert rig.command("labels", "export", "--moderator", "lee").stdout == file.read_text()


def test_an_erasure_removes_what_was_sent_before_it_and_nothing_later(rig):
    with rig.frozen():
        for event in {"text": "sent before"}, {"type": "erase"}, {"text": "sent after"}:
            rig.send([{"account": "leaver", **event}], role="feedback" if "type" in event else "posts")
            time.sleep(0.01)
    rig.drain()
    assert (rig.posts_counted()["leaver"], rig.texts_held("leaver")) == (1, ["sent after"])


@pytest.mark.parametrize("times", ["a day apart", "none"])
def test_send_and_scan_agree_on_a_file(rig, tmp_path, times):
    text = f"have a look at this one https://zorb.example/{times[0]}"
    records = [
        {"id": f"{times}{n}", "account": f"{times}{n}", "text": text, "ts": time.time() - (30 - n) * 86_400}
        for n in range(30)
    ]
    if times == "none":
        records = [{"account": "none", "text": "hey"}] * 40
    (file := tmp_path / "posts.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    rig.command("send", file)
    rig.drain()
    assert rig.command("scan", file).stdout == ""
    assert sum(count for name, count in rig.posts_counted().items() if name.startswith(times)) == len(records)
    assert not [alert for alert in rig.alerts() if alert["account"].startswith(times)]


def test_an_edit_is_scored_again_and_counted_once(rig):
    post = {"id": "e1", "account": "editor", "text": "see you at eight"}
    rig.send([post, {**post, "text": ADVERT}, {**post, "text": ADVERT}])
    rig.drain()
    assert (rig.posts_counted()["editor"], rig.texts_held("editor")) == (1, [ADVERT])
    assert [alert["post_id"] for alert in rig.alerts() if alert["account"] == "editor"] == ["e1"]


class Latin1(str):
    """A header's name as a client in C could write it."""

    def encode(self, *_):
        return super().encode("latin-1")


def test_bad_messages_become_dead_letters_and_stall_nothing(rig):
    bad = [
        b"{not json, secret",
        b'{"account": "bad", "text": "secret \xff\xfe"}',
        b'{"account": "bad", "text": "secret", "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
        json.dumps({"account": "bad", "text": "secret " * 200_000}).encode(),
        b'["secret"]',
    ]
    odd = [
        None,
        b"",
        b'{"account": "odd", "text": "half a pair \\ud83d here"}',
        b'{"account": "odd", "text": "from the future", "ts": "9999-12-31T00:00:00Z"}',
        json.dumps({"account": "odd", "text": "A long e-mail goes on and on. " * 6000}).encode(),
    ]
    earlier = len(rig.records("dead_letters"))
    for value in bad + odd:
        rig.producer.send(rig.names["posts"], value, key=b"k", headers=[("trace", b"7")])
    for stamp in (0, int(time.time() + 3000) * 1000):
        rig.producer.send(rig.names["posts"], b'{"account": "odd", "text": "a wild clock"}', timestamp_ms=stamp)
    rig.producer.send(rig.names["posts"], b'{"account": "odd", "text": "an odd header"}', headers=[(Latin1("é"), b"")])
    rig.send([{"account": "odd", "text": "and on it goes"}])
    rig.drain()

    account = rig.accounts()["odd"]
    assert account.posts == 7
    assert account.last_seen <= time.time()
    letters = rig.records("dead_letters")[earlier:]
    assert [(letter.key, letter.value) for letter in letters] == [(b"k", value) for value in bad]
    for letter in letters:
        headers = dict(letter.headers)
        assert (headers["trace"], headers["__streamstylo.errors.topic"]) == (b"7", rig.names["posts"].encode())
        assert b"secret" not in (cause := headers["__streamstylo.errors.exception.message"])
        assert cause
    assert "secret" not in rig.workers[0].log


def test_send_names_a_bad_line_and_sends_the_rest(rig):
    done = rig.command(
        "send", "-", stdin='{"account": "sent", "text": "one"}\n{oops\n{"account": "sent", "text": "two"}\n'
    )
    rig.drain()
    assert (done.returncode, rig.posts_counted()["sent"]) == (1, 2)
    assert "Sent 2 events" in done.stderr
    assert "1 rejected" in done.stderr


def test_aborted_posts_are_not_read_and_markers_hold_up_no_delete(deploy):
    rig = deploy(topics_partitions=1)
    rig.start().wait_ready()
    with connect(rig.settings, KafkaProducer, transactional_id=rig.names["posts"]) as producer:
        producer.init_transactions()
        for name, end in (("kept", producer.commit_transaction), ("aborted", producer.abort_transaction)):
            producer.begin_transaction()
            producer.send(rig.names["posts"], json.dumps({"id": name, "account": name, "text": "hello"}).encode()).get()
            end()
    rig.send([{"type": "delete", "id": "kept"}], role="feedback")
    rig.drain()
    assert (rig.posts_counted(), rig.texts_held("kept")) == ({"kept": 1}, [])


def test_dead_letters_are_replayed_once_the_cause_is_mended(deploy):
    rig = deploy()
    strict = rig.start(input_max_text_chars=10).wait_ready()
    rig.send([{"account": "ann", "text": "rather more than ten characters"}])
    rig.drain()
    assert strict.stop() == 0
    rig.start()
    [letter] = map(json.loads, rig.command("replay", "--dry-run").stdout.splitlines())
    assert "max_text_chars" in letter["cause"]
    assert [rig.command("replay").stderr for _ in range(2)] == [
        "Replayed 1 dead letter.\n",
        "Replayed 0 dead letters.\n",
    ]
    rig.drain()
    assert rig.posts_counted() == {"ann": 1}


def test_a_posts_topic_made_anew_with_other_partitions_is_read_from_its_start(deploy):
    rig = deploy()
    first = rig.start().wait_ready()
    rig.send(posts("old"))
    rig.drain()
    rig.admin.delete_topics([rig.names["posts"]])
    wait_for(lambda: "posts" not in topics.describe(rig.admin, rig.settings))
    rig.admin.create_topics({rig.names["posts"]: {"num_partitions": 6}}, wait_for_metadata=True)
    assert first.process.wait(180) == 2
    assert "Restart the worker" in first.log
    rig.send({**post, "id": None} for post in posts("old"))
    rig.start()
    rig.drain()
    assert counted(rig, "old") == {10}


def test_idle_accounts_expire_on_every_partition(deploy):
    rig = deploy(idle_days=1)
    rig.start().wait_ready()
    for post in posts("idle", each=1):
        long_ago = int(time.time() - 2 * 86_400) * 1000
        rig.producer.send(
            rig.names["posts"], json.dumps(post).encode(), key=post["account"].encode(), timestamp_ms=long_ago
        )
    rig.producer.flush()
    rig.drain()
    assert len(rig.accounts()) == 20
    rig.send(posts("active", accounts=1, each=60))
    rig.drain()
    wait_for(lambda: list(rig.accounts()) == ["active0"])  # each partition expires at its own next checkpoint
