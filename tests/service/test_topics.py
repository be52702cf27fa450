import json
from contextlib import suppress
from unittest.mock import Mock

import pytest
from aiokafka.partitioner import DefaultPartitioner
from hypothesis import given
from hypothesis import strategies as st
from kafka.errors import KafkaError

from benchmarks.worker_rig import wait_for
from streamstylo.errors import UserError
from streamstylo.service import topics
from streamstylo.service.cluster_checks import check_cluster
from streamstylo.service.partitioner import home
from streamstylo.settings import load_settings


@pytest.mark.parametrize("role", topics.DEFINITIONS)
def test_no_topic_keeps_old_text_for_ever(role):
    config = topics.DEFINITIONS[role].config
    limit = {"delete": "retention.ms", "compact": "max.compaction.lag.ms"}[config["cleanup.policy"]]
    assert 0 < config[limit] <= 7 * 86_400_000
    assert config["segment.ms"] <= 86_400_000  # Kafka never cleans the open segment


@pytest.mark.parametrize(("brokers", "replicas", "in_sync"), [(1, 1, "1"), (2, 2, "1"), (3, 3, "2"), (9, 3, "2")])
def test_replication_suits_the_cluster(brokers, replicas, in_sync):
    admin = Mock()
    admin.describe_topics.return_value = []
    admin.describe_cluster.return_value = {"brokers": [{"broker_id": 1}] * brokers}
    admin.describe_configs.return_value = {}
    admin.create_topics.return_value = {"topics": []}
    topics.apply(admin, load_settings(environ={}))
    wanted = admin.create_topics.call_args.args[0].values()
    assert {(topic["replication_factor"], topic["configs"]["min.insync.replicas"]) for topic in wanted} == {
        (replicas, in_sync)
    }


@pytest.mark.servers
def test_a_topics_settings_can_be_changed_or_left_to_the_cluster(deploy):
    given = {"retention.ms": 1000, "alerts": {"retention": {"ms": 2000}}, "labels.segment.ms": 3000}
    rig = deploy(topics_config=json.dumps(given), topics_leave_to_cluster="segment.*,cleanup.policy")
    layout = rig.create_topics()
    assert [layout[role].config["retention.ms"] for role in ("posts", "alerts")] == ["1000", "2000"]
    assert [layout[role].config["segment.ms"] for role in ("posts", "labels")] == ["604800000", "3000"]
    assert layout["accounts"].config["cleanup.policy"] == "compact"
    assert "through the segment.ms of" in "".join(check_cluster(rig.admin, rig.settings).advice)
    with pytest.raises(UserError, match=r"no\.such.*topics\.leave_to_cluster"):
        deploy(topics_config='{"no.such": 1}').create_topics()


@pytest.mark.servers
def test_limits_that_a_worker_cannot_meet_are_faults(deploy):
    given = {"accounts.max.message.bytes": 1000, "labels.min.insync.replicas": 2}
    rig = deploy(topics_config=json.dumps(given), kafka_session_timeout_seconds=2000)
    rig.create_topics()
    faults = check_cluster(rig.admin, rig.settings).faults
    named = ("max.message.bytes", "min.insync.replicas", "session_timeout_seconds of 6 to", "transaction.max.timeout")
    assert all(name in fault for name, fault in zip(named, faults, strict=True)), faults


@pytest.mark.servers
def test_a_groups_coordinator_is_looked_up_again_when_its_broker_has_gone(deploy):
    rig = deploy()

    def answered():
        with suppress(KafkaError):
            return topics.committed_offsets(rig.admin, "group") == {}
        return False

    wait_for(answered)
    known = rig.admin._manager.cluster._coordinators
    known.update(dict.fromkeys(known, 99))  # the number of no broker
    assert [answered(), answered()] == [False, True]


def test_the_clusters_settings_come_from_a_broker_that_is_up():
    admin = Mock()
    admin.describe_cluster.return_value = {"brokers": [{"broker_id": 1}, {"broker_id": 2}]}
    admin.describe_configs.side_effect = [KafkaError(), {"broker": {"2": {"a.b": {"value": "7"}}}}]
    assert topics.broker_config(admin) == {"a.b": "7"}


def test_two_topics_cannot_share_a_name():
    with pytest.raises(UserError, match="a name of its own"):
        topics.topic_names(load_settings(environ={"STREAMSTYLO_TOPICS_ALERTS": "streamstylo.posts"}))


@given(st.text(min_size=1), st.integers(1, 64))
def test_an_accounts_home_is_where_the_usual_partitioner_puts_its_key(account, partitions):
    numbers = list(range(partitions))
    assert home(account, partitions) == DefaultPartitioner()(account.encode(), numbers, numbers)


@pytest.mark.servers
def test_apply_fits_the_new_topics_to_a_posts_topic_that_exists(deploy):
    rig = deploy()
    rig.admin.create_topics(
        {rig.names["posts"]: {"num_partitions": 3, "configs": {"retention.ms": "-1"}}}, wait_for_metadata=True
    )
    done = rig.command("topics", "apply")
    rows = {row["topic"]: (row["status"], row["partitions"]) for row in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 0
    assert [rows[rig.names[role]] for role in ("posts", "accounts", "labels")] == [
        ("exists", 3),
        ("created", 3),
        ("created", 1),
    ]
    assert "keeps text for ever" in done.stderr
    assert topics.apply(rig.admin, rig.settings)[1] == []


@pytest.mark.servers
def test_topics_that_would_lose_state_are_refused(deploy):
    rig = deploy()
    assert len(check_cluster(rig.admin, rig.settings).faults) == len(topics.DEFINITIONS)
    rig.create_topics()
    assert check_cluster(rig.admin, rig.settings) == ([], [])
    rig.configure("accounts", {"cleanup.policy": "delete"})
    done = rig.command("topics", "apply")
    assert done.returncode == 2
    assert "set its cleanup.policy to compact" in done.stderr


@pytest.mark.servers
def test_more_replicas_than_brokers_is_explained(deploy):
    with pytest.raises(UserError, match=r"Cannot create the topic .*replication factor"):
        deploy(topics_replication_factor=99).create_topics()
