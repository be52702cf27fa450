"""`streamstylo explain` and `account`."""

import sys
from contextlib import closing
from typing import Any

import click

from streamstylo.cli.options import examples
from streamstylo.cli.target import Target, target_options
from streamstylo.cli.terminal import on_terminal, plural, print_columns, print_table, say, write_json_lines
from streamstylo.errors import BadRecord, UserError

NEWCOMER = "(a newcomer)"
CELL_CHARS = 200  # a few lines of a table

EXAMPLES = examples(
    "explain 'Free nitro for all: gift.example/claim'",
    "explain 'see you at 8' --account ann --state state/",
    "explain - --account ann < post.txt",
)


@click.command(epilog=EXAMPLES)
@click.argument("text")
@click.option("--account", help="Judge it as this account's next post.")
@click.option("--channel", help="Judge it under this channel's thresholds.")
@click.option("--name", help="The account's display name.")
@click.option("--kafka", is_flag=True, help="Ask the workers. It is implied by --account without --state.")
@target_options(changes=False)
def explain(target: Target, text: str, kafka: bool, **fields: Any) -> None:
    """Say how a post would be judged, and why. Nothing changes.

    A dash reads the text from standard input. With neither --state, --kafka nor --account, the shipped models judge
    it as a newcomer's.
    """
    from streamstylo.engine.engine import Engine
    from streamstylo.monitor import as_post, sole_verdict
    from streamstylo.sources.decoder import Decoder

    record = fields | {"account": fields["account"] or NEWCOMER, "text": sys.stdin.read() if text == "-" else text}
    try:
        post = as_post(Decoder(target.settings), record)
        if target.state or kafka or fields["account"]:
            with target.backend() as backend:
                verdict = backend.check(post)
        else:
            with closing(Engine(target.settings)) as engine:
                verdict = sole_verdict(engine.check(post))
    except BadRecord as error:
        raise UserError(str(error)) from None
    if not on_terminal():
        write_json_lines([verdict])
        return
    for detector, finding in verdict.detectors.items():
        score = "" if finding.score is None or finding.verdict == "abstain" else f"{finding.score:.2f}"
        style = "bold red" if finding.verdict == "flag" else ""
        for place, sentence in enumerate([reason.text for reason in finding.reasons or ()] or ["It is off."]):
            cells = (detector, finding.verdict, score) if place == 0 else ("", "", "")
            print_columns(list(zip(cells, (10, 7, 4), ("bold", style, style), strict=True)), sentence)


@click.command(epilog=examples("account ann", "account ann --state state/ > ann.json"))
@click.argument("name")
@target_options(changes=False)
def account(target: Target, name: str) -> None:
    """Show all that is held on an account: posts, scores, alerts and labels.

    In a pipe, this is its export. Exits with 1 if nothing is held.
    """
    from streamstylo.cli.findings import print_alerts
    from streamstylo.sources.values import as_required_name

    try:
        name = as_required_name(name.encode(errors="replace").decode(), "account")
        with target.backend(cases_of=name) as backend:
            record = backend.account(name)
    except BadRecord as error:
        raise UserError(str(error)) from None
    if record is None:
        say(f"Nothing is held on {name}.")
        raise SystemExit(1)
    if not on_terminal():
        write_json_lines([record])
        return
    rows = [
        (
            post.id,
            post.ts and post.ts[:16].replace("T", " "),
            " ".join(f"{name} {score:.2f}{'!' * (name in post.flagged)}" for name, score in post.scores.items()),
            "(removed)" if post.text is None else post.text[:CELL_CHARS],
        )
        for post in record.posts
    ]
    title = f"{record.name or name}: {plural(record.posts_seen, 'post')} seen, {len(rows):,} held"
    print_table(("post", "time", "scores", "text"), rows, title=title)
    print_alerts(record.alerts)
    if record.labels:
        columns = ("post_id", "detector", "label", "moderator", "note")
        print_table(columns, ([label.get(column) for column in columns] for label in record.labels), title="Labels")
