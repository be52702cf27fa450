from random import Random
from unittest.mock import Mock

import pytest

from streamstylo import Detector
from streamstylo.detectors import learner
from streamstylo.engine import labels
from streamstylo.engine.labels import LabelLog
from streamstylo.results import DETECTORS, Label
from tests.inspecting import labels_of
from tests.samples import NUISANCE, ORDINARY, finding, posts_by


class Recorder(Detector):
    def __init__(self):
        self.learned, self.calls = [], 0

    def learn(self, label):
        self.learned.append(label)
        self.calls += 1

    def unlearn(self, count):
        del self.learned[-count:]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("block", [5, 500])
def test_labels_taken_back_between_posts_leave_the_models_of_the_survivors(make_engine, monkeypatch, seed, block):
    monkeypatch.setattr(learner, "BLOCK_LABELS", block)
    monkeypatch.setattr(learner, "MIN_ONLINE_LABELS", 3)
    rng, first, late = Random(seed), make_engine(), make_engine()
    texts, probes = [*NUISANCE[:6], *ORDINARY[:6], "too short"], posts_by("probe", [*NUISANCE[:6], *ORDINARY[:6]])
    for _ in range(150):
        judged = {"text": rng.choice(texts), "features": {f"feature{rng.randrange(40)}": rng.random()}}
        decision = rng.choice(DETECTORS[:2]), "a", str(rng.randrange(24)), rng.choice([True, False, None])
        first.labels.add(Label(*decision, **judged))
        if rng.random() < 0.5:
            first.labels.sync_models()
    for label in labels_of(first):
        late.labels.add(label)
    assert late.fingerprint() == first.fingerprint()
    assert late.process(probes).verdicts == first.process(probes).verdicts


def test_the_oldest_of_many_labels_still_teach_and_stop_at_once_when_withdrawn(engine):
    rng, words = Random(0), " ".join(ORDINARY).split()
    taught = [Label("spam", "bot", str(n), True, text=text) for n, text in enumerate(NUISANCE[:4])]
    others = [Label("spam", "a", str(n), False, text=" ".join(rng.sample(words, 9))) for n in range(10_000)]
    for label in taught + others:
        engine.labels.add(label)
    assert finding(engine, "spam", NUISANCE[8]).verdict == "flag"
    for label in taught:
        engine.labels.add(Label("spam", "bot", label.post_id, None))
    assert {finding(engine, "spam", text, f"new{n}").verdict for n, text in enumerate(NUISANCE[:9])} == {"pass"}


def test_a_changed_label_has_only_the_later_ones_learned_again():
    log = LabelLog({"spam": (detector := Recorder())})
    for number in range(100):
        log.add(Label("spam", "a", str(number), True))
    log.sync_models()
    log.add(Label("spam", "a", "97", False))
    log.sync_models()
    assert (detector.calls, [label.post_id for label in detector.learned[96:]]) == (103, ["96", "98", "99", "97"])


def test_in_a_flood_of_withdrawals_learning_again_takes_a_share_of_the_time_and_lags_by_seconds(monkeypatch):
    detector = Recorder()
    log, waited = LabelLog({"spam": detector}), [0.0]
    monkeypatch.setattr(labels, "time", Mock(monotonic=lambda: waited[0] + detector.calls / 1000))  # 1 ms a label
    for number in range(1000):
        log.add(Label("spam", "a", str(number), True))
    for number in range(500):
        log.add(Label("spam", "a", str(number), None))
        log.sync_models()
        waited[0] += 0.1
    assert detector.calls / 1000 < 2 * labels.BURST_SECONDS + waited[0] / 2
    waited[0] += 4
    log.sync_models()
    assert detector.learned == list(log.labels.values())


def test_a_detector_that_fails_to_learn_stops_nothing_and_its_error_shows_no_text(caplog):
    log = LabelLog({"spam": Mock(sync_models=Mock(side_effect=KeyError("secret")))})
    log.add(Label("spam", "a", "1", True, text="secret"))
    log.sync_models()
    assert "failed to learn a label: KeyError" in caplog.text and "secret" not in caplog.text
