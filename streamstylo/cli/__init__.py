"""The command line."""

import atexit
import gc
import logging
import os
import signal
import sys
from importlib import import_module

import click

from streamstylo.cli.options import examples
from streamstylo.cli.terminal import SayHandler, say
from streamstylo.errors import UserError
from streamstylo.version import __version__

# Each command is the function of the same name in its module, which imports heavy libraries only when it runs.
SECTIONS = {
    "Without a broker": {"demo": "demo", "scan": "scan"},
    "For moderators, with or without one": {"serve": "serve", "explain": "lookups", "account": "lookups"},
    "On Kafka": {
        "run": "service",
        "topics": "service",
        "send": "clients",
        "alerts": "clients",
        "replay": "clients",
        "servers": "servers",
        "doctor": "doctor",
    },
    "Moderators' decisions, on Kafka or with --state": {"label": "decisions", "labels": "labels", "erase": "decisions"},
    "On documents": {"features": "documents", "verify": "documents", "attribute": "documents", "profile": "documents"},
    "Models": {"train": "models", "evaluate": "models"},
}
COMMANDS = {name: module for section in SECTIONS.values() for name, module in section.items()}

# As a shell reports a process that the signal ended.
INTERRUPTED = 128 + signal.SIGINT
PIPE_CLOSED = 128 + 13


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"streamstylo.cli.{COMMANDS[name]}"), name) if name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in SECTIONS.items():
            commands = [(name, command) for name in names if (command := self.get_command(ctx, name))]
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), command.get_short_help_str(200)) for name, command in commands])

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            # Python flushes standard output again as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(PIPE_CLOSED)
        except (UserError, OSError) as error:  # the latter is a full disk and the like
            say(f"Error: {error}")
            ctx.exit(2)


EPILOG = f"""{examples("demo", "scan export.csv --report report.html", "serve --demo", "run --config settings.toml")}
Each command has its own --help. Exit status: 0 done, 1 some records were rejected, 2 the call or the settings are
wrong.
"""


@click.group(cls=Commands, epilog=EPILOG, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="streamstylo")
def main() -> None:
    """Flag spam, machine-written text and taken-over accounts in a stream of posts."""
    # Warnings go here unless a command sets up logging of its own.
    logging.lastResort = SayHandler(logging.WARNING)
    atexit.register(gc.freeze)  # or Python would spend up to a second tidying what is about to go
