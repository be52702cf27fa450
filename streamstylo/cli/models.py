"""`streamstylo train` and `evaluate`: build a model bundle, and measure one."""

import logging
from pathlib import Path

import click

from streamstylo.cli import terminal
from streamstylo.cli.options import config_option, depth_option, encoding_option, examples
from streamstylo.settings import load_settings

GROUP_COLUMNS = ("group", "posts", "positive", "auc", "recall@1%", "caught", "false", "abstained")
THRESHOLD_COLUMNS = ("threshold", "caught", "false", "alerts", "alerts a day", "alerts in 1,000 posts")


@click.command(
    epilog=examples(
        "train labels.jsonl --out bundle/",
        "train corpora/ --out bundle/ --from-scratch --part spam --leave-out sms",
    )
)
@click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The new bundle's folder.")
@click.option(
    "--part",
    "parts",
    multiple=True,
    type=click.Choice(["spam", "prose", "mismatch", "encoder"]),
    help="Train only this part. The default is each one there is data for, except the encoder.",
)
@click.option("--from-scratch", is_flag=True, help="Train from nothing, instead of adding to the model in use.")
@click.option("--force", is_flag=True, help="Write the bundle even if it measures worse than the one in use.")
@click.option("--leave-out", multiple=True, metavar="SOURCE", help="Skip a source, or SOURCE/DOMAIN or SOURCE/ORIGIN.")
@click.option("--encoder-steps", type=click.IntRange(1), default=4000, show_default=True, help="About a second each.")
@config_option
def train(
    data: tuple[Path, ...],
    out: Path,
    parts: tuple[str, ...],
    from_scratch: bool,
    force: bool,
    leave_out: tuple[str, ...],
    encoder_steps: int,
    config: Path | None,
) -> None:
    """Add your labels to the model in use, and write the result as a new bundle.

    DATA are files from `labels export`, or folders of TASK/SOURCE.train.jsonl files, gzipped or not. The tasks spam,
    generated and translated have `text` and `label` (1 or 0); accounts has `text` and `account`, in time order.

    Some posts are held back, and a bundle that measures worse on them than the one in use is not written. Parts that
    are not trained are copied. Set `model` to the new folder to use it.
    """
    settings = load_settings(config)

    from streamstylo.detectors.build import TrainingOptions, build_bundle
    from streamstylo.detectors.bundle import Bundle
    from streamstylo.training.corpora import Corpora

    for name in ("streamstylo.training", "streamstylo.detectors"):
        progress = logging.getLogger(name)
        progress.setLevel(logging.INFO)
        progress.handlers = [terminal.SayHandler()]
    base = Bundle.open(settings.model)
    options = TrainingOptions(parts=parts, from_scratch=from_scratch, force=force, encoder_steps=encoder_steps)
    bundle = build_bundle(Corpora(data, leave_out), out, base, options)
    terminal.say(f"Wrote bundle {bundle.version} to {out}.")


@click.command(epilog=examples("evaluate labelled.csv", "evaluate --detector generated labelled.jsonl"))
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--detector", default="spam", show_default=True, help="The detector that the labels are for.")
@depth_option
@encoding_option
@config_option
def evaluate(
    files: tuple[str, ...], detector: str, depth: str | None, encoding: str | None, config: Path | None
) -> None:
    """Measure a detector on your own labelled posts.

    FILES are tables or JSON with `text`, `label` (true where the detector should flag) and, if you have them,
    `account`, `ts` and `source`. Posts without a label still build their account's history, and count towards the
    alerts that each threshold would raise.
    """
    settings = load_settings(config, depth=depth, encoding=encoding)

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
