"""`streamstylo train` and `evaluate`: build a model bundle, and measure one."""

import logging
from pathlib import Path
from typing import get_args

import click

from streamstylo.cli import terminal
from streamstylo.cli.options import config_option, examples
from streamstylo.settings import load_settings
from streamstylo.settings.schema import Depth

GROUP_COLUMNS = ("group", "posts", "positive", "auc", "recall@1%", "caught", "false", "abstained")
THRESHOLD_COLUMNS = ("threshold", "caught", "false", "alerts", "alerts a day", "alerts in 1,000 posts")


@click.command(
    epilog=examples("train corpora/ --out bundle/", "train corpora/ --out bundle/ --part spam --leave-out sms")
)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The new bundle's folder.")
@click.option(
    "--part",
    "parts",
    multiple=True,
    type=click.Choice(["spam", "prose", "mismatch", "encoder"]),
    help="Train only this part. The default is each one there is data for, except the encoder.",
)
@click.option("--leave-out", multiple=True, metavar="SOURCE", help="Skip a source, or SOURCE/DOMAIN.")
@click.option("--encoder-steps", type=click.IntRange(1), default=2600, show_default=True, help="Batches of 32 texts.")
@config_option
def train(
    corpora: Path,
    out: Path,
    parts: tuple[str, ...],
    leave_out: tuple[str, ...],
    encoder_steps: int,
    config: Path | None,
) -> None:
    """Build a model bundle from labelled JSON Lines.

    CORPORA holds files named TASK/SOURCE.train.jsonl, gzipped or not. The tasks spam, generated and translated have
    `text` and `label` (1 or 0); accounts has `text` and `account`, in time order. Parts that are not trained are
    copied from the bundle in use. Set `model` to the new folder to use it.
    """
    settings = load_settings(config)

    from streamstylo.detectors.build import build_bundle
    from streamstylo.detectors.bundle import Bundle

    progress = logging.getLogger("streamstylo.training")
    progress.setLevel(logging.INFO)
    progress.handlers = [terminal.SayHandler()]
    base = Bundle.open(settings.model)
    bundle = build_bundle(corpora, out, base, parts=parts, leave_out=leave_out, encoder_steps=encoder_steps)
    terminal.say(f"Wrote bundle {bundle.version} to {out}.")


@click.command(epilog=examples("evaluate labelled.csv", "evaluate --detector generated labelled.jsonl"))
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--detector", default="spam", show_default=True, help="The detector that the labels are for.")
@click.option("--depth", type=click.Choice(get_args(Depth), case_sensitive=False), help="As for scan.")
@config_option
def evaluate(files: tuple[str, ...], detector: str, depth: str | None, config: Path | None) -> None:
    """Measure a detector on your own labelled posts.

    FILES are tables or JSON with `text`, `label` (true where the detector should flag) and, if you have them,
    `account`, `ts` and `source`. Posts without a label still build their account's history, and count towards the
    alerts that each threshold would raise.
    """
    settings = load_settings(config, depth=depth)

    from streamstylo.cli.evaluation import Evaluation

    evaluation = Evaluation(detector.lower(), settings)
    result = evaluation.run(files)
    if terminal.on_terminal():
        for title, key, columns in (
            (f"The {result['detector']} detector at its threshold", "groups", GROUP_COLUMNS),
            ("Other thresholds", "thresholds", THRESHOLD_COLUMNS),
        ):
            terminal.print_table(columns, [[row.get(name) for name in columns] for row in result[key]], title=title)
    else:
        terminal.write_json_lines([result])
    if evaluation.rejected:
        raise SystemExit(1)
