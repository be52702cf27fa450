"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import click

from streamstylo.settings.schema import Depth

config_option = click.option(
    "--config", type=click.Path(dir_okay=False, path_type=Path), help="A TOML file of settings."
)
source_option = click.option(
    "--source",
    metavar="NAME",
    help="The platform's format: mastodon, bluesky, discord, slack, telegram, reddit or matrix.",
)
depth_option = click.option(
    "--depth",
    type=click.Choice(get_args(Depth), case_sensitive=False),
    help="Which posts get a closer reading: none, those where it matters (the default), or all.",
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The files' encoding, such as windows-1251, if it is not recognised."
)
history_option = click.option(
    "--history", is_flag=True, help="Fill profiles and the platform's statistics from past posts, and raise no alert."
)
report_option = click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), help="Write a self-contained HTML report to this file."
)


def examples(*calls: str) -> str:
    """A command's epilog. Each call leaves out the leading `streamstylo`."""
    return "\b\nExamples:\n" + "".join(f"  streamstylo {call}\n" for call in calls)


def input_bytes(files: Sequence[str]) -> int | None:
    """The total for a progress bar. None with a stream."""
    from streamstylo.sources.inputs import is_stream, stored_bytes

    return None if any(map(is_stream, files)) else sum(map(stored_bytes, files))
