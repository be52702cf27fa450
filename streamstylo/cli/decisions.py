"""`streamstylo label` and `erase`."""

from typing import Any

import click

from streamstylo.cli.options import examples
from streamstylo.cli.target import Target, target_options
from streamstylo.cli.terminal import say
from streamstylo.errors import BadRecord, UserError
from streamstylo.review.backend import QUEUED, Answer

EXAMPLES = examples(
    "label p1 spam no --account ann", "label p7 generated yes --moderator kim", "label p9 mismatch no --state state/"
)


@click.command(epilog=EXAMPLES)
@click.argument("post_id")
@click.argument("detector")
@click.argument("label", metavar="yes|no", type=bool)
@click.option("--account", help="The post's author. It is quicker with it, and needed where accounts share ids.")
@click.option("--text", help="The post's text, if it is no longer held.")
@click.option("--moderator", metavar="NAME", help="Who decided.")
@click.option("--note", help="Why.")
@target_options()
def label(target: Target, **fields: Any) -> None:
    """Say whether a detector should flag a post.

    The models learn from it. For mismatch, "no" means that the account's owner wrote the post. Exits with 1 if the
    label was not taken.
    """
    [answer] = _apply(target, [{"type": "feedback", **fields}])
    decision = f"{fields['detector']} should {'' if fields['label'] else 'not '}flag {fields['post_id']}"
    sentences = {
        QUEUED: f"Sent: {decision}.",
        "feedback": f"Taken: {decision}.",
        "duplicate": f"Nothing changed: this label on {fields['post_id']}, or a later one, is already in force.",
        "unmatched": f"Not taken: no post {fields['post_id']} is held. Check the id, or add --account and --text.",
        "rejected": f"Not taken: {answer.cause}.",
    }
    say(sentences[answer.status])
    if answer.status in ("unmatched", "rejected"):
        raise SystemExit(1)


@click.command(epilog=examples("erase ann", "erase ann bob --state state/"))
@click.argument("accounts", nargs=-1, required=True)
@target_options()
def erase(target: Target, accounts: tuple[str, ...]) -> None:
    """Erase accounts: their profiles, stored posts and labels.

    Exits with 1 if nothing was held on one of them.
    """
    answers = _apply(target, [{"type": "erase", "account": account} for account in accounts])
    sentences = {QUEUED: "Sent the erasure of {}.", "erased": "Erased {}.", "unmatched": "Nothing is held on {}."}
    for account, answer in zip(accounts, answers, strict=True):
        say(sentences.get(answer.status, "Could not erase {}: {}.").format(account, answer.cause))
    if any(answer.status not in (QUEUED, "erased") for answer in answers):
        raise SystemExit(1)


def _apply(target: Target, records: list[dict[str, Any]]) -> list[Answer]:
    from streamstylo.sources.decoder import Decoder

    decoder = Decoder(target.settings)
    try:
        events = [event for record in records for event in decoder.decode_record({"streamstylo": 1, **record})]
    except BadRecord as error:
        raise UserError(str(error)) from None
    return target.apply(events)
