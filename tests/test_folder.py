import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from streamstylo.engine.engine import Engine
from streamstylo.errors import UserError
from streamstylo.events import Delete, Erase, Feedback, Post
from streamstylo.folder import StateFolder
from streamstylo.settings import Settings
from tests.inspecting import account_of, labels_of

SETTINGS = Settings(depth="fast")
WORDS = ["lunch", "the build", "my cat", "tomorrow", "that film", "our train", "the weather"]


def events():
    for number in range(400):
        text = f"{'Well, ' * (number % 3)}I was thinking about {WORDS[number % 7]} and {WORDS[number % 5]} {number}"
        yield Post(f"a{number % 6}", text, f"p{number}", 1.7e9 + 60 * number)
        if number % 11 == 0:
            yield Feedback(
                f"p{max(0, number - 11 * (number % 3))}", "spam", None if number % 5 == 0 else number % 2 == 0
            )
        if number % 37 == 0:
            yield Delete(f"p{number}")
        if number == 150:
            yield Erase("a1")


def scan(path, *batches):
    with StateFolder(path, SETTINGS) as folder:
        verdicts = []
        for batch in batches:
            folder.checkpoint(outcome := folder.engine.process(batch))
            verdicts += outcome.verdicts
        return verdicts, decisions(folder.engine), folder.engine.fingerprint()


def decisions(engine):
    return [replace(label, taken=None) for label in labels_of(engine)]


@pytest.mark.parametrize("cut", [1, 170, 300])
def test_two_halves_give_the_verdicts_of_the_whole(tmp_path, cut):
    every = list(events())
    engine = Engine(SETTINGS)
    whole = engine.process(every).verdicts, decisions(engine), engine.fingerprint()
    first, _, _ = scan(tmp_path, every[: cut // 2], every[cut // 2 : cut])
    second, *learned = scan(tmp_path, every[cut:])
    assert whole[1]
    assert (first + second, *learned) == whole


def test_deleted_and_erased_text_leaves_the_files(tmp_path):
    texts = {
        name: f"{name} " + "".join(chr(0x4E00 + 97 * n + len(name)) for n in range(30)) for name in ("x", "yy", "zzz")
    }
    scan(tmp_path, [*(Post(name, text, name) for name, text in texts.items()), Feedback("x", "spam", True)])
    _, labels, _ = scan(tmp_path, [Erase("x"), Delete("yy")])
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert [text[-10:].encode() in stored for text in texts.values()] == [False, False, True]
    assert labels == scan(tmp_path)[1] == []


def test_after_kill_9_it_opens_whole_and_meanwhile_a_second_process_is_refused(tmp_path):
    command = [sys.executable, "-m", "streamstylo", "scan", "-", "--verdicts", "--depth", "fast", "--state", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for number in range(30):
            print(
                json.dumps({"id": number, "account": "ann", "text": f"post {number}"}), file=process.stdin, flush=True
            )
            process.stdout.readline()
        with pytest.raises(UserError, match="in use by another process"), StateFolder(tmp_path, SETTINGS):
            pass
        process.kill()
    with StateFolder(tmp_path, SETTINGS) as folder:
        assert account_of(folder.engine, "ann").posts in (29, 30)  # a verdict is printed before it is stored
    scan(tmp_path, [Post("ann", f"post {number}", str(number)) for number in range(31)])
    with StateFolder(tmp_path, SETTINGS) as folder:
        assert account_of(folder.engine, "ann").posts == 31


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with (
        pytest.raises(UserError, match="Cannot open the state folder"),
        StateFolder(tmp_path / "file" / "state", SETTINGS),
    ):
        pass
