import csv
import io
import json
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.cli import terminal
from streamstylo.cli.findings import print_alerts, print_verdicts, split_at_marks
from streamstylo.results import Alert, Evidence, Finding, Reason, Verdict

HOSTILE = "a\x1b[2J\x9b31m\x07\r\b\u202e[bold red]:smile:[/]"
SHOWN = r"a\x1b[2J\x9b31m\x07 \x08\u202e[bold red]:smile:[/]"


def alert(text, *marks):
    reasons = [Reason(text, "feature", 1.0, [mark]) for mark in marks]
    fields = dict.fromkeys(("id", "account", "post_id", "channel", "excerpt", "model"), text)
    return Alert(**fields, detector="spam", ts=None, score=0.9, reasons=reasons, evidence=Evidence(1, 2))


@pytest.fixture
def screen(monkeypatch):
    """Call it for what a terminal without colours was sent."""
    monkeypatch.setenv("COLUMNS", "400")
    monkeypatch.setattr(terminal, "on_terminal", lambda: True)
    monkeypatch.setattr("streamstylo.cli.findings.on_terminal", lambda: True)

    def shown(printer, *arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream := io.StringIO())
            printer(*arguments, **options)
        assert not {c for c in stream.getvalue() if unicodedata.category(c) in ("Cc", "Cf")} - {"\n"}
        return stream.getvalue()

    return shown


@given(st.text(st.characters()))
def test_safe_text_is_one_encodable_line_without_controls(text):
    shown = terminal.safe(text)
    assert not any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in shown)
    assert terminal.safe(shown) == shown


@pytest.mark.parametrize("text", ["žlutý deštník", "نمی\u200cدانم", "\U0001f469\u200d\U0001f52c", "今天"])
def test_ordinary_writing_is_shown_as_it_is(text):
    assert terminal.safe(text) == text


def test_every_field_of_an_alert_stays_text(screen):
    assert screen(print_alerts, [alert(HOSTILE, (0, 3))]).count(SHOWN) == 5


def test_titles_headers_and_cells_stay_text(screen):
    shown = screen(terminal.print_table, [HOSTILE, "n"], [[HOSTILE, 1234], ["b", None]], title=HOSTILE)
    assert shown.count(SHOWN) == 3
    assert "1,234" in shown


def test_verdicts_line_up_and_stay_text(screen):
    findings = {"spam": Finding(0.93, "flag"), "mismatch": Finding(None, "abstain", "no_history")}
    verdicts = [Verdict(name, name, "en", findings, [], ["spam"]) for name in (HOSTILE, "b")]
    lines = screen(print_verdicts, verdicts, list(findings), header=True).splitlines()
    assert len(lines) == 3
    assert len(set(map(len, lines))) == 1
    assert lines[2].split() == ["b", "b", "en", "ALERT", "0.93", "no", "history"]


def test_json_lines_keep_their_meaning_and_hold_no_controls(capsysbinary):
    records = [{"text": HOSTILE + "\x85\u2028é"}, {"text": "\\\x9b"}]
    terminal.write_json_lines(records)
    lines = capsysbinary.readouterr().out.decode().splitlines()
    assert [json.loads(line) for line in lines] == records
    assert all(terminal.safe(line) == line for line in lines)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "\n=1", "  =1", "＝1"])
def test_a_csv_cell_cannot_be_a_formula(text):
    terminal.write_csv(file := io.StringIO(), [[text, -1.5, "a;=1"]])
    [[cell, number, _]] = csv.reader(io.StringIO(file.getvalue()))
    assert (cell[0], number) == ("'", "-1.5")
    assert '"a;=1"' in file.getvalue()


@given(st.text(max_size=20), st.lists(st.tuples(st.integers(-2, 25), st.integers(-2, 25)), max_size=4))
def test_pieces_rebuild_the_excerpt_and_mark_what_the_reasons_mark(text, marks):
    pieces = split_at_marks(alert(text, *marks))
    assert "".join(piece for piece, _ in pieces) == text
    marked = [is_marked for piece, is_marked in pieces for _ in piece]
    assert marked == [any(start <= place < end for start, end in marks) for place in range(len(text))]
