"""Stylometry on documents: features, verify, attribute and profile."""

from pathlib import Path
from typing import Any

import click

from streamstylo.cli.options import config_option, examples, report_option

PATH = click.Path(path_type=Path, allow_dash=True)
SCALES = {"0..1": (0.0, 1.0), "-1..1": (-1.0, 1.0)}

lang_option = click.option("--lang", metavar="CODE", help="The texts' language, such as en. By default it is detected.")
files_argument = click.argument("files", nargs=-1, required=True, type=PATH)


@click.command(
    epilog=examples(
        "features essay.txt",
        "features essay.txt --corpus essays/ --scale 0..1 --select 200 --save-space space.json",
        "features other.txt --space space.json",
    )
)
@files_argument
@click.option("--corpus", multiple=True, type=PATH, help="Texts to fit on. By default, FILES themselves.")
@click.option("--top", type=click.IntRange(0), help="Words, phrases and n-grams to choose, of each.  [default: 100]")
@click.option("--scale", type=click.Choice(list(SCALES)), help="Scale each feature to this range.")
@click.option("--bins", type=click.IntRange(2, 1000), help="Replace each value by its quantile, of this many.")
@click.option("--select", type=click.IntRange(1), help="Keep this many features, those that best tell authors apart.")
@click.option("--save-space", type=click.Path(dir_okay=False, path_type=Path), help="Store what was fitted.")
@click.option("--space", type=click.Path(dir_okay=False, path_type=Path), help="Reuse what --save-space stored.")
@click.option("--format", "form", type=click.Choice(["table", "json"]), help="By default, a table on a terminal.")
@click.option("--parse/--no-parse", default=True, help="Tag and parse with spaCy.  [default: parse]")
@lang_option
@config_option
def features(
    files: tuple[Path, ...],
    corpus: tuple[Path, ...],
    scale: str | None,
    space: Path | None,
    save_space: Path | None,
    form: str | None,
    parse: bool,
    lang: str | None,
    config: Path | None,
    **fitting: Any,
) -> None:
    """Measure the style of a text.

    FILES are text files, folders, tables with a text column, or - for standard input.
    """
    from streamstylo.cli.documents.job import Job
    from streamstylo.cli.documents.measures import print_features

    fitting = {
        name: value for name, value in {**fitting, "target": SCALES.get(scale or "")}.items() if value is not None
    }
    if space and (corpus or fitting):
        raise click.UsageError("--space is already fitted: leave out --corpus, --top, --scale, --bins and --select.")
    with Job(config, lang) as job:
        print_features(job, files, corpus, fitting, space=space, save_space=save_space, form=form, parse=parse)


@click.command(
    epilog=examples(
        "verify --known a.txt b.txt --unknown letter.txt --report letter.html",
        "verify --problems problems.jsonl > answers.jsonl",
    ),
    options_metavar="[OPTIONS] --known",
)
@click.option("--known", multiple=True, type=PATH, metavar="FILE...", help="Text files, or a folder, by one author.")
@click.argument("more_known", nargs=-1, type=PATH, metavar="FILE... --unknown FILE")
@click.option("--unknown", type=PATH, metavar="FILE", help="The questioned text.")
@click.option("--problems", type=PATH, metavar="FILE", help="Many problems, each {id, lang, known, unknown}.")
@click.option(
    "--method",
    type=click.Choice(["impostors", "kern"], case_sensitive=False),
    default="impostors",
    show_default=True,
    help="impostors gives a probability; kern is the method of Kern's 2013 poster.",
)
@click.option("--parse", is_flag=True, help="With --method kern, add sentence structure from spaCy.")
@report_option
@lang_option
@config_option
def verify(
    known: tuple[Path, ...],
    more_known: tuple[Path, ...],
    unknown: Path | None,
    problems: Path | None,
    method: str,
    parse: bool,
    report: Path | None,
    lang: str | None,
    config: Path | None,
) -> None:
    """Tell whether a text is by the author of known texts."""
    from streamstylo.cli.documents.job import Job
    from streamstylo.cli.documents.verification import verify_many, verify_one

    if problems and (known or more_known or unknown or report):
        raise click.UsageError("--problems takes one file, and does not go with --known, --unknown or --report.")
    if parse and method != "kern":
        raise click.UsageError("--parse goes with --method kern; the default method needs no parser.")
    with Job(config, lang) as job:
        if problems:
            verify_many(job, problems, method, parse=parse)
        elif known and unknown:
            verify_one(job, [*known, *more_known], unknown, method, report, parse=parse)
        else:
            raise click.UsageError("Give --known FILE... and --unknown FILE, or --problems FILE.")


@click.command(
    epilog=examples(
        "attribute --train authors/ letter.txt",
        "attribute --train known.csv --min-confidence 0 questioned.csv",
    )
)
@files_argument
@click.option(
    "--train",
    multiple=True,
    required=True,
    type=PATH,
    help="A table with author and text columns, or a folder with a folder or a file for each author.",
)
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    help='Below this, answer "none of them". With 0, always choose an author.  [default: 0.3]',
)
@lang_option
def attribute(files: tuple[Path, ...], train: tuple[Path, ...], min_confidence: float | None, lang: str | None) -> None:
    """Tell which known author wrote each text, or that none did.

    FILES are text files, folders, or tables with a text column.
    """
    from streamstylo.cli.documents.attribution import print_authors
    from streamstylo.cli.documents.job import Job

    with Job(None, lang) as job:
        print_authors(job, train, files, min_confidence)


@click.command(
    epilog=examples(
        "profile --train labelled.csv --label age --label region new.csv",
        "profile --train labelled.csv --label age --method knn:trigrams,lm:grammar essay.txt",
    )
)
@files_argument
@click.option("--train", multiple=True, required=True, type=PATH, help="A table of texts with their labels.")
@click.option("--label", "labels", multiple=True, required=True, metavar="COLUMN", help="A column to learn.")
@click.option(
    "--method",
    default="linear",
    show_default=True,
    help="linear, kern, or a chain of ALGORITHM:SPACE steps, of which the first that is not tied answers.",
)
@lang_option
@config_option
def profile(
    files: tuple[Path, ...],
    train: tuple[Path, ...],
    labels: tuple[str, ...],
    method: str,
    lang: str | None,
    config: Path | None,
) -> None:
    """Learn your own labels of authors, and apply them to new texts.

    FILES are text files, folders, or tables with a text column.
    """
    from streamstylo.cli.documents.job import Job
    from streamstylo.cli.documents.profiles import print_profiles

    with Job(config, lang) as job:
        print_profiles(job, train, files, labels, method)
