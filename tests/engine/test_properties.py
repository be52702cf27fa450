"""Random streams of everything that can happen to an engine."""

from itertools import pairwise
from random import Random

import pytest

from streamstylo.events import Delete, Erase, Feedback, Post
from streamstylo.folder import StateFolder
from streamstylo.results import DETECTORS
from streamstylo.settings import load_settings
from tests.inspecting import everything, labels_of
from tests.samples import ADVERT, HONEST, RECORDS, START

SETTINGS = {"plugins": ["tests.plugins:Fragile"], "detectors": {"spam": {"daily_cap": 6}}, "idle_days": 3}
NAMES = [*DETECTORS, "fragile"]

pytestmark = pytest.mark.parametrize("seed", range(5))


def stream(seed):
    """Posts, with edits, repeats, deletes, labels, withdrawals and erasures of recent and of old ones."""
    rng, events, now = Random(seed), [], START
    for n, record in enumerate(RECORDS * 2):
        now += rng.choices([2, 600, 400_000], [20, 20, 0.1])[0]
        events.append(Post(record["account"], record["text"], str(n), now))
        earlier = rng.choice([rng.randint(max(0, n - 5), n), rng.randint(0, n)])
        account, text = (RECORDS[earlier % len(RECORDS)][field] for field in ("account", "text"))
        events += rng.choices(
            [
                [],
                [Feedback(str(earlier), rng.choice(NAMES), rng.choice([True, False, None]))],
                [Delete(str(earlier))],
                [Post(account, rng.choice([*HONEST[:3], ADVERT, text]), str(earlier))],
                [Erase(account)],
            ],
            [30, 8, 2, 3, 0.3],
        )[0]
    return events


def results(outcomes):
    outcomes = list(outcomes)
    return [v for o in outcomes for v in o.verdicts if v.id != "x"], [a for o in outcomes for a in o.alerts]


def pieces(events, seed, count=60):
    cuts = [0, *sorted(Random(seed).sample(range(len(events)), count)), len(events)]
    return [events[start:end] for start, end in pairwise(cuts)]


def test_results_do_not_depend_on_where_batches_end(make_engine, seed):
    events, whole, cut = stream(seed), make_engine(**SETTINGS), make_engine(**SETTINGS)
    assert results(map(cut.process, pieces(events, seed))) == results([whole.process(events)])
    assert cut.fingerprint() == whole.fingerprint()


def test_a_check_and_a_failed_step_change_nothing(make_engine, seed):
    rng, engine = Random(seed), make_engine(**SETTINGS)
    for piece in pieces(stream(seed), seed, 30):
        engine.process(piece)
        before, account = everything(engine), rng.choice(RECORDS)["account"]
        post_id = rng.choice([None, "x", *(event.id for event in piece if isinstance(event, Post))])
        engine.check(Post(account, rng.choice([ADVERT, *HONEST]), post_id, START + 1e6))
        assert engine.process([Post(account, f"{ADVERT} poison", post_id, START + 1e6)]).statuses == ["rejected"]
        assert everything(engine) == before


def test_failures_restarts_checks_and_withdrawn_labels_leave_every_verdict_as_it_would_have_been(
    make_engine, tmp_path, seed
):
    rng, events, outcomes = Random(seed), stream(seed), []
    settings = load_settings(environ={}, depth="fast", **SETTINGS)
    for session in pieces(events, seed, 4):
        with StateFolder(tmp_path, settings) as folder:
            engine = folder.engine
            for piece in pieces(session, seed, len(session) // 5):
                place, account = rng.randint(0, len(piece)), rng.choice(RECORDS)["account"]
                engine.check(Post(account, ADVERT))
                outcomes.append(engine.process([*piece[:place], Post(account, "poison", "x"), *piece[place:]]))
                folder.checkpoint(outcomes[-1])

                taken = {(label.post_id, label.detector) for label in labels_of(engine)}
                posts = [verdict.id for outcome in outcomes[-3:] for verdict in outcome.verdicts]
                subjects = sorted({(rng.choice(posts), rng.choice(NAMES)) for _ in range(4)} - taken)
                folder.checkpoint(engine.process([Feedback(*subject, rng.random() < 0.5) for subject in subjects]))
                engine.check(Post(account, ADVERT))  # which has the models learn them
                withdrawals = [Feedback(*subject, None) for subject in rng.sample(subjects, len(subjects))]
                folder.checkpoint(engine.process(withdrawals))
    assert results(outcomes) == results([make_engine(**SETTINGS).process(events)])


def test_models_depend_on_the_labels_in_force_alone(make_engine, seed):
    first, late = make_engine(**SETTINGS), make_engine(**SETTINGS)
    first.process(stream(seed))
    for label in labels_of(first):
        late.labels.add(label)
    assert labels_of(first) and late.fingerprint() == first.fingerprint()


def test_erasing_every_account_leaves_no_row_and_no_label(make_engine, seed):
    engine = make_engine(**SETTINGS)
    engine.process([*stream(seed), *(Erase(record["account"]) for record in RECORDS)])
    assert (list(engine.state.store.rows), labels_of(engine)) == ([b"T"], [])
