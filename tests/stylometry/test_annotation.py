import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from streamstylo import servers
from streamstylo.errors import UserError
from streamstylo.features.catalog import explain, extract
from streamstylo.text import parsing, spacy_models
from streamstylo.text.annotation import POST_CHARACTERS, Annotator
from streamstylo.text.grammar import GrammarChecker, Timeouts
from tests.stylometry.writers import write

SECRET = "my private words"
BRISK = Timeouts(first_use=20, check=20, usual=20, first_retry=0.01, last_retry=0.01)


@contextmanager
def unreliable_server():
    """Speaks LanguageTool's protocol, and fails in the ways that a real one cannot be told to."""
    state = SimpleNamespace(fault=None, checks=0, release=threading.Event())

    class Handler(BaseHTTPRequestHandler):
        def answer(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def do_GET(self):
            self.answer(200, json.dumps([{"code": "en", "longCode": "en-US"}]))

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            state.checks += 1
            if state.fault == "hang":
                state.release.wait()
            if state.fault == "slow":
                time.sleep(0.3)
            if state.fault == "error":
                self.answer(500, f"Error while checking: {SECRET}")
            elif state.fault != "drop":
                self.answer(200, '{"matches": []}')

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        yield state
        state.release.set()
        server.shutdown()


def until_checked(checker):
    deadline = time.monotonic() + 60
    while checker.check(SECRET, "en") is None:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("fault", ["hang", "slow", "error", "drop"])
def test_a_failing_server_is_left_alone_said_once_and_picked_up_again(fault, caplog):
    with unreliable_server() as server:
        checker = GrammarChecker(server.url, Timeouts(first_use=20, check=0.7, usual=0.1, first_retry=0.2))
        until_checked(checker)
        caplog.clear()
        server.fault, server.checks = fault, 0
        results = [checker.check(SECRET, "en") for _ in range(200)]
        assert results[10:] == [None] * 190
        assert server.checks < 15
        assert not checker.usable()
        server.fault = None
        server.release.set()
        until_checked(checker)
    assert caplog.text.count("Going on without grammar checks") == caplog.text.count("is back") - 1 == 1
    assert SECRET not in caplog.text


def test_a_server_that_is_gone_costs_no_post_and_shows_no_password(caplog):
    with unreliable_server() as server:
        annotator = Annotator(server.url.replace("//", "//user:hunter2@"))
    [doc] = annotator.annotate([SECRET], "en", parse=False)
    assert (doc.annotated_by, doc.errors, annotator.health()["languagetool"]) == ([], None, False)
    assert "cannot be reached" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_language_that_the_server_lacks_is_no_failure():
    with unreliable_server() as server:
        checker = GrammarChecker(server.url + "/v2/", BRISK)
        assert checker.check("Hei maailma", "fi") is None
        assert checker.check("Hello", "en") == []


def test_a_local_server_is_started_on_first_use_and_again_when_it_dies(monkeypatch):
    started, stopped = [], []

    @contextmanager
    def local_server():
        with unreliable_server() as server:
            started.append(server)
            yield server.url
        stopped.append(server)

    monkeypatch.setattr(servers, "languagetool_server", local_server)
    checker = GrammarChecker("local", BRISK)
    assert not started
    assert checker.check(SECRET, "en") == []
    started[0].fault = "drop"
    until_checked(checker)
    checker.close()
    assert len(started) == len(stopped) == 2


def test_texts_bypass_a_proxy_named_in_the_environment(monkeypatch):
    with unreliable_server() as server, unreliable_server() as proxy:
        for name, value in (("http_proxy", proxy.url), ("no_proxy", ""), ("NO_PROXY", "")):
            monkeypatch.setenv(name, value)
        assert GrammarChecker(server.url, BRISK).check(SECRET, "en") == []
        assert proxy.checks == 0


@pytest.mark.parametrize(
    "setting", ["https://api.languagetool.org/v2", "API.LanguageToolPlus.com", "ftp://x", "x:port"]
)
def test_the_public_service_and_malformed_addresses_are_refused_before_any_request(setting):
    with pytest.raises(UserError, match="local"):
        Annotator(setting)


def test_a_model_that_cannot_be_fetched_is_said_once(monkeypatch, tmp_path, caplog):
    def no_network(*_):
        raise OSError("no network")

    monkeypatch.setenv("STREAMSTYLO_CACHE", str(tmp_path))
    monkeypatch.setattr(spacy_models, "_download", no_network)
    monkeypatch.setattr(spacy_models, "find_spec", lambda name: None)
    annotator = Annotator()
    docs = [annotator.annotate(["Hello there"], "en")[0] for _ in range(3)]
    assert [doc.annotated_by for doc in docs] == [[]] * 3
    assert [token.text for token in docs[0].tokens] == ["Hello", "there"]
    assert caplog.text.count("en_core_web_sm is missing and could not be fetched (no network)") == 1
    assert annotator.health() == {"spacy": False, "languagetool": False}


@pytest.mark.servers
@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", "The children played in the garden."),
        ("es", "Los niños jugaron en el jardín."),
        ("el", "Τα παιδιά έπαιξαν στον κήπο."),
    ],
)
def test_spacy_annotates_three_languages(parser, lang, text):
    [doc] = parser.annotate([text], lang)
    features = extract(doc)
    assert doc.annotated_by == ["spacy"]
    assert {"pos.DET NOUN VERB", "phrase.NP VP PP", "clause.main", "lemma_length.mean"} <= features.keys()
    assert all(explain(name) != name for name in features)


@pytest.mark.servers
def test_annotation_is_bounded_and_the_same_wherever_a_batch_ends(parser):
    texts = [write("casual", 0, 3), "", " \n ", "lone \ud800 half", "Ann met Bob in Paris yesterday.", "word " * 10**5]
    together = parser.annotate(texts, "en")
    assert together == [parser.annotate([text], "en")[0] for text in texts]
    assert [doc.text for doc in together] == texts
    assert together[-1].tokens[-1].start < POST_CHARACTERS
    [document] = Annotator(patient=True).annotate([texts[4]], "en")
    assert {"GPE", "DATE"} <= {entity.label for entity in document.entities}
    assert (together[4].parse, together[4].entities) == (document.parse, [])


@pytest.mark.servers
def test_a_long_document_is_parsed_to_its_end_and_its_words_are_not_kept(parser, monkeypatch):
    monkeypatch.setattr(parsing, "MAX_NEW_STRINGS", 0)
    annotator, text = Annotator(patient=True), write("formal", 0, 140) + " Zxqvort."
    [doc] = annotator.annotate([text], "en")
    assert doc.tokens[-1].start == len(text) - 1 > 10_000
    assert all(text.startswith(token.text, token.start) for token in doc.tokens)
    assert all(abs(token.head - index) < 60 for index, token in enumerate(doc.tokens))
    assert not annotator._parser._pipelines


@pytest.mark.servers
@pytest.mark.parametrize(
    ("lang", "text", "wrong"),
    [
        ("en", "😀😀 We saw a elephant.", "a"),
        ("es", "Ayer vimos un elefamte.", "elefamte"),
        ("el", "Τα παιδιά έπαιξαν στον κήπποο.", "κήπποο"),
    ],
)
def test_languagetool_finds_errors_in_their_places(languagetool_url, lang, text, wrong):
    annotator = Annotator(languagetool_url, patient=True)
    [doc] = annotator.annotate([text], lang, parse=False)
    [error] = doc.errors
    assert (doc.annotated_by, text[error.start : error.end]) == (["languagetool"], wrong)
    assert "elef" not in error.message
    assert f"grammar.rule.{error.rule}" in extract(doc)
    assert annotator.seconds["languagetool"] > 0
