import subprocess

import prometheus_client
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.metrics.collection import SCORE_BOUNDS, BatchHistogram, Metrics
from streamstylo.results import Alert, Evidence, Finding, Outcome, Verdict


@pytest.fixture
def metrics():
    """Metrics after a batch in which everything that a sender chooses is called "secret"."""
    findings = {"spam": Finding(0.9, "flag"), "generated": Finding(0.7, "abstain", "too_short")}
    fields = dict.fromkeys(("id", "account", "post_id", "channel", "excerpt"), "secret")
    metrics = Metrics(model="m1")
    metrics.observe(
        Outcome(
            verdicts=[Verdict("secret", "secret", lang, findings, ["spacy"], []) for lang in ("en", "secret")],
            alerts=[Alert(**fields, detector="spam", ts=None, score=1, reasons=[], evidence=Evidence(1, 1), model="")],
            suppressed=[("spam", "cooldown")],
            feedback=[("spam", "false_positive"), ("secret", "unmatched")],
            drifted=["mismatch"],
            statuses=["scored"] * 2,
            seconds={"clean": 0.25},
        )
    )
    metrics.observe_delays([-3, 2])
    metrics.set_lag({"posts": 7})
    metrics.set_annotators({"spacy": True, "languagetool": False})
    return metrics


@pytest.mark.parametrize(
    ("name", "labels", "value"),
    [
        ("events_total", {"outcome": "scored"}, 2),
        ("events_total", {"outcome": "dead_letter"}, 0),
        ("posts_total", {"language": "other"}, 1),
        ("readings_total", {"annotator": "spacy"}, 2),
        ("verdicts_total", {"detector": "spam", "verdict": "flag"}, 2),
        ("abstentions_total", {"detector": "generated", "reason": "too_short"}, 2),
        ("alerts_total", {"detector": "spam", "disposition": "sent"}, 1),
        ("alerts_total", {"detector": "spam", "disposition": "cooldown"}, 1),
        ("alerts_total", {"detector": "translated", "disposition": "shadow"}, 0),
        ("feedback_total", {"detector": "spam", "outcome": "false_positive"}, 1),
        ("drifts_total", {"detector": "mismatch"}, 1),
        ("score_bucket", {"detector": "spam", "le": "0.8"}, 0),
        ("score_bucket", {"detector": "spam", "le": "0.9"}, 2),
        ("score_count", {"detector": "generated"}, 0),
        ("stage_duration_seconds_sum", {"stage": "clean"}, 0.25),
        ("event_delay_seconds_sum", {}, 2),
        ("consumer_lag_records", {"topic": "posts"}, 7),
        ("annotator_up", {"annotator": "languagetool"}, 0),
    ],
)
def test_a_batch_is_counted(metrics, name, labels, value):
    assert metrics.registry.get_sample_value(f"streamstylo_{name}", labels) == value


def test_no_label_holds_what_a_sender_wrote(metrics):
    assert b"secret" not in metrics.render()


@pytest.mark.servers
def test_promtool_accepts_the_metrics(metrics):
    done = subprocess.run(["promtool", "check", "metrics"], input=metrics.render(), capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@given(st.lists(st.lists(st.floats(0, 2) | st.sampled_from(SCORE_BOUNDS)), min_size=1))
def test_a_batch_histogram_agrees_with_the_clients_own(batches):
    ours = BatchHistogram("score", "", SCORE_BOUNDS)
    theirs = prometheus_client.Histogram("streamstylo_score", "", buckets=SCORE_BOUNDS, registry=None)
    for batch in batches:
        ours.observe(batch)
        for value in batch:
            theirs.observe(value)

    def samples(histogram):
        [family] = histogram.collect()
        return {(s.name, s.labels.get("le")): s.value for s in family.samples if "created" not in s.name}

    assert samples(ours) == pytest.approx(samples(theirs))
