"""Runs commands inside the test's process, which saves loading the libraries each time."""

from click.testing import CliRunner

from streamstylo.cli import main
from tests.records import parse_lines


def call(*arguments, **options):
    return CliRunner().invoke(main, map(str, arguments), catch_exceptions=False, **options)


def scan_verdicts(*arguments, **options):
    """The result of a scan at fast depth, and its verdicts."""
    result = call("scan", "--depth", "fast", "--verdicts", *arguments, **options)
    return result, parse_lines(result.stdout)
