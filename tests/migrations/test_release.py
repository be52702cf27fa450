"""The first release itself, taken from the project's history: its worker, its bundle and its manual's programs."""

import json
import re
import shutil
import signal
import sys

import pytest

from benchmarks.worker_rig import wait_for
from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.mismatch.detector import MismatchState
from streamstylo.detectors.mismatch.stored import read_model
from streamstylo.engine.account import MEMORY
from streamstylo.engine.memories import Checkpoint
from streamstylo.service.partitioner import home
from streamstylo.store.packing import unpacker
from streamstylo.store.transaction import Transaction
from tests.migrations.events import EVENTS, LABELS, TIMELINES
from tests.samples import ADVERT, INTRUDER, NUISANCE, finding
from tests.samples import TIMELINES as SAMPLES

# Stops the released worker half-way through a checkpoint, with accounts stored ahead of its offsets.
DIES_WHILE_STORING = """
from streamstylo.service.partition import Partition
records = Partition.changelog_records
Partition.changelog_records = lambda *arguments: (every := records(*arguments))[: len(every) // 2 + 1]
Partition.write = lambda *_: __import__("os")._exit(9)
"""


def test_the_programs_of_its_manual_run_unchanged(release, tmp_path, monkeypatch, capsys):
    usage, plugin, plugin_usage = re.findall(r"```python\n(.*?)```", (release / "docs/python.md").read_text(), re.S)
    (tmp_path / "shouting.py").write_text(plugin)
    monkeypatch.syspath_prepend(tmp_path)
    exec(usage + plugin_usage, {})
    del sys.modules["shouting"]
    assert capsys.readouterr().out.split() == ["flag", "pass", "[]", "[]", "['shouting']"]


@pytest.mark.parametrize("detector", SAMPLES)
def test_its_bundle_keeps_its_effect(release, make_engine, detector):
    engine = make_engine(model=str(release / "streamstylo/models"))
    assert [finding(engine, detector, text, "a").verdict for text in SAMPLES[detector]][-1] == "flag"


def chatter(first):
    return [
        {"account": f"a{number % 50}", "text": f"I saw number {number} today"} for number in range(first, first + 250)
    ]


@pytest.mark.servers
def test_a_group_goes_on_from_the_released_worker_with_nothing_lost_or_counted_twice(release, deploy):
    rig, released = deploy(topics_partitions=2), f"import sys; sys.path.insert(0, {str(release)!r})\n"
    old = rig.start(released, fresh=True).wait_ready()
    assert "replies" not in old.log and "sightings" in old.log  # the topics that it knows
    rig.send(EVENTS[:-1])
    rig.send(chatter(0), key=None)
    wait_for(lambda: old.facts().get("labels") == len(LABELS) - 1 and not rig.backlog())
    assert old.stop(signal.SIGTERM) == 0

    rig.send(chatter(250))
    rig.send([*chatter(500), {"type": "delete", "id": "owner-21"}], key=None)
    assert rig.start(released + DIES_WHILE_STORING, fresh=True).process.wait(180) == 9

    new = rig.start().wait_ready()
    rig.send([*chatter(750), *EVENTS[:50]])
    later = {"stolen": INTRUDER[-1], "bot": ADVERT, "copycat": NUISANCE[0]}
    rig.send({"account": account, "text": text} for account, text in later.items())
    rig.drain()
    expected = {f"a{n}": 20 for n in range(50)} | {name: len(texts) for name, texts in TIMELINES.items()}
    assert rig.posts_counted() == expected | {name: expected.get(name, 0) + 1 for name in later}
    assert TIMELINES["owner"][21] not in rig.texts_held("owner") and TIMELINES["owner"][20] in rig.texts_held("owner")
    assert not [key for key in rig.store().rows if key.startswith(b"account:")]

    assert new.facts()["labels"] == len(LABELS) - 1
    saved = Transaction(rig.store()).get(rig.accounts()["owner"].row(MEMORY, "mismatch"), Checkpoint)
    assert unpacker(MismatchState)(saved.memory).profiles["en"].posts >= 15
    spam = [alert["account"] for alert in rig.alerts() if alert["detector"] == "spam"]
    assert (spam.count("bot"), spam.count("copycat")) == (1, 1)  # the cool-down and the label both hold

    name = next(name for name in "abcdefgh" if home(name, 2) != home("owner", 2))
    rig.send([{"account": name, "former_account": "owner", "text": text} for text in INTRUDER[:2]])
    wait_for(lambda: rig.posts_counted().get(name) == len(TIMELINES["owner"]) + 2)
    rig.drain()
    assert "owner" not in rig.accounts() and TIMELINES["owner"][20] in rig.texts_held(name)

    assert all(json.loads(line)["taken"] for line in rig.command("labels", "export").stdout.splitlines())
    assert rig.command("labels", "withdraw", "--all").stderr == "Withdrew 3 labels.\n"

    assert new.stop() == 0
    downgraded = rig.start(released, fresh=True)
    assert downgraded.process.wait(180) == 2 and "has format 2" in downgraded.log


def test_a_mismatch_part_that_its_user_trained_keeps_its_projection(release, tmp_path, make_engine):
    old = Bundle.open(shutil.copytree(release / "streamstylo/models", tmp_path / "old"))
    arrays, part = old.read("mismatch")
    old.write("mismatch", arrays | {"projection": -arrays["projection"]}, part.sources, {})
    assert (read_model(old).arrays["projection"] == -arrays["projection"]).all()
    engine = make_engine(model=str(old.folder))
    verdicts = [finding(engine, "mismatch", text, "a").verdict for text in SAMPLES["mismatch"]]
    assert "flag" not in verdicts[: -len(INTRUDER)] and verdicts[-1] == "flag"
