"""Several workers learn one model, and forget together."""

import json
from itertools import count

import pytest

from benchmarks.worker_rig import wait_for
from streamstylo.service.partitioner import home
from tests.samples import ADVERT

pytestmark = pytest.mark.servers

PITCH = "Has anyone else tried the quiet little bakery on Almond Street? Their rye loaf number {} is worth the walk."


def labelled_posts(posts):
    for number in range(posts):
        text = PITCH.format(number) if number % 2 else f"the build failed again on step {number}, any idea why"
        post = {"id": f"p{number}", "account": f"a{number}", "text": text}
        yield post, {"type": "feedback", "post_id": post["id"], "detector": "spam", "label": bool(number % 2)}


def agreed_fingerprint(workers, labels):
    def agreed():
        facts = [worker.facts() for worker in workers]
        prints = {fact.get("fingerprint") for fact in facts}
        return len(prints) == 1 and {fact.get("labels") for fact in facts} == {labels} and prints.pop()

    return wait_for(agreed)


def start_two(rig):
    rig.create_topics()
    workers = [rig.start(), rig.start()]
    wait_for(
        lambda: all(
            w.is_ready() and "Ready with partitions [0, 1, 2, 3]" not in w.log.splitlines()[-1] for w in workers
        )
    )
    return workers


def test_feedback_taken_anywhere_reaches_every_worker_and_can_be_withdrawn(deploy):
    rig = deploy()
    workers = start_two(rig)
    untaught = agreed_fingerprint(workers, 0)
    posts, feedback = zip(*labelled_posts(40), strict=True)
    rig.send(posts)
    rig.send(feedback, role="feedback")
    rig.send(feedback[:5], role="feedback")  # repeats
    rig.drain()
    assert all(worker.metric("events_total", outcome="feedback") for worker in workers)
    taught = agreed_fingerprint(workers, 40)
    assert taught != untaught

    workers.append(rig.start(fresh=True).wait_ready())  # and so with another seed for Python's hashes
    assert agreed_fingerprint(workers, 40) == taught
    rig.send([{"id": "new", "account": "newcomer", "text": PITCH.format(99)}])
    wait_for(lambda: [alert for alert in rig.alerts() if (alert["account"], alert["detector"]) == ("newcomer", "spam")])

    assert len(rig.command("labels", "list").stdout.splitlines()) == 40
    assert rig.command("labels", "withdraw").returncode == 2
    assert rig.command("labels", "withdraw", "--account", "a1").stderr == "Withdrew 1 label.\n"
    assert agreed_fingerprint(workers, 39) != untaught
    rig.command("labels", "withdraw", "--since", "2020-01-01")
    assert agreed_fingerprint(workers, 0) == untaught


def test_a_campaign_is_seen_across_workers(deploy):
    rig = deploy(detectors_spam_threshold=0.0001)  # so that every post's reasons are shown
    start_two(rig)
    names = [f"n{number}" for number in range(200)]
    for partition in range(4):
        three = [name for name in names if home(name, 4) == partition][:3]
        rig.send({"account": name, "text": PITCH.format(1)} for name in three)
        rig.drain()
    reasons = [reason["text"] for alert in rig.alerts() for reason in alert["reasons"]]
    assert any("11 other" in reason for reason in reasons), reasons


def test_a_daily_cap_holds_for_all_workers_together(deploy):
    rig = deploy(detectors_spam_daily_cap=10)
    workers = start_two(rig)
    with rig.frozen():
        rig.send({"account": f"bot{number}", "text": ADVERT} for number in range(100))
    rig.drain()
    assert len({alert["id"] for alert in rig.alerts() if alert["detector"] == "spam"}) == 10
    assert sum(worker.metric("alerts_total", detector="spam", disposition="capped") for worker in workers) == 90


def test_earlier_posts_are_implicated_across_partitions(deploy):
    rig = deploy(plugins="tests.plugins:Chorus")
    rig.start()
    names = list({home(f"n{number}", 4): f"n{number}" for number in range(50)}.values())[:3]
    for name in names:
        rig.send([{"id": name, "account": name, "text": "la la"}])
        rig.drain()
    assert sorted(alert["post_id"] for alert in rig.alerts()) == sorted(names)


def test_an_erased_account_leaves_kafka_and_does_not_come_back(deploy, own_kafka):
    rig = deploy(own_kafka.address, topics_partitions=1)
    worker = rig.start().wait_ready()
    for account in ("leaver", "stayer"):
        rig.send([{"id": account, "account": account, "text": f"the {account} wrote this"}])
        rig.send([{"type": "feedback", "post_id": account, "account": account, "detector": "spam", "label": False}])
    assert rig.command("erase", "leaver").returncode == 0
    rig.drain()
    assert worker.stop(9) == -9

    worker = rig.start().wait_ready()
    assert worker.facts()["labels"] == 1
    assert list(rig.accounts()) == ["stayer"]
    assert [json.loads(line)["account"] for line in rig.command("labels", "list").stdout.splitlines()] == ["stayer"]

    turns = count()

    def stored():
        # Kafka closes a segment only when it writes to it.
        rig.send(
            [
                {
                    "type": "feedback",
                    "post_id": "stayer",
                    "account": "stayer",
                    "detector": "spam",
                    "label": next(turns) % 2 == 0,
                }
            ]
        )
        return b" ".join(record.value or b"" for role in ("labels", "accounts") for record in rig.records(role))

    assert b"the leaver wrote" in stored()
    for role in ("labels", "accounts"):
        rig.configure(role, {"max.compaction.lag.ms": 100})  # in place of a day
    wait_for(lambda: b"the leaver wrote" not in stored())
    assert b"the stayer wrote" in stored()
