"""`streamstylo doctor`: checks all that a worker needs, and says how to mend what is wrong."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

import click
from msgspec import Struct

from streamstylo.cli import terminal
from streamstylo.cli.options import config_option, examples
from streamstylo.errors import UserError
from streamstylo.settings import Settings, load_settings
from streamstylo.settings.loading import settings_file

STYLES = {"ok": "green", "note": "yellow", "fault": "bold red"}


class Check(Struct):
    """A fault stops a worker, or something that the settings ask for. A note does not."""

    check: str
    status: Literal["ok", "note", "fault"]
    detail: str


@click.command(epilog=examples("doctor", "doctor --config settings.toml"))
@config_option
def doctor(config: Path | None) -> None:
    """Check settings, models, LanguageTool, Kafka and its topics.

    It says how to mend each fault, changes nothing, and exits with status 2 if it finds one.
    """
    faults = 0
    for check in _checks(config):
        faults += check.status == "fault"
        if terminal.on_terminal():
            terminal.print_columns([(check.status, 5, STYLES[check.status]), (check.check, 12, "bold")], check.detail)
        else:
            terminal.write_json_lines([check])
    terminal.say(f"\nFound {terminal.plural(faults, 'fault')}." if faults else "\nFound no fault.")
    if faults:
        raise SystemExit(2)


def _checks(config: Path | None) -> Iterator[Check]:
    from streamstylo.sources.decoder import Decoder

    try:
        settings = load_settings(config)
        Decoder(settings)
    except UserError as error:
        yield Check("settings", "fault", str(error))
        return
    origin = settings_file(config) or "the defaults"
    yield Check("settings", "ok", f"From {origin} and the environment: depth {settings.depth}.")
    parts = {"models": _models, "spacy": _spacy, "languagetool": _languagetool, "registry": _registry, "broker": _kafka}
    for name, checks in parts.items():
        try:
            yield from checks(settings)
        except UserError as error:
            yield Check(name, "fault", str(error))


def _models(settings: Settings) -> Iterator[Check]:
    from msgspec.structs import replace

    from streamstylo.engine.engine import Engine
    from streamstylo.events import Post

    with closing(Engine(replace(settings, depth="fast", languagetool=None))) as engine:
        outcome = engine.check(Post("doctor", "This post shows that every model loads and gives a score."))
        if outcome.rejections:
            raise UserError(f"A test post was rejected: {outcome.rejections[0].cause}.")
        yield Check("models", "ok", f"Bundle {engine.model}: {', '.join(engine.detector_names)}.")


def _spacy(settings: Settings) -> Iterator[Check]:
    from streamstylo.text.annotation import Annotator
    from streamstylo.text.spacy_models import find_model

    mend = "python -m streamstylo.text.spacy_models en"
    if settings.depth == "fast":
        yield Check("spacy", "ok", "Not used at depth fast.")
    elif (folder := find_model("en")) is None:
        yield Check("spacy", "note", f"The English model will be fetched at first use. To fetch it now: {mend}")
    elif Annotator().annotate(["It works."], "en")[0].annotated_by:
        yield Check("spacy", "ok", f"The English model is in {folder}.")
    else:
        yield Check("spacy", "fault", f"The English model does not load. Delete {folder}, then run: {mend}")


def _languagetool(settings: Settings) -> Iterator[Check]:
    from streamstylo.text.grammar import GrammarChecker

    mend = "start one with `streamstylo servers`, and put its URL in STREAMSTYLO_LANGUAGETOOL."
    if settings.depth == "fast":
        yield Check("languagetool", "ok", "Not used at depth fast.")
    elif not settings.languagetool:
        yield Check("languagetool", "note", f"No server is set, so grammar is not checked. To check it, {mend}")
    else:
        with closing(GrammarChecker(settings.languagetool)) as checker:
            if checker.check("This are wrong.", "en"):
                yield Check("languagetool", "ok", "The server found the error in a test sentence.")
            else:
                problem = checker.problem or "missed an error in English"
                yield Check("languagetool", "fault", f"The server {problem}. Restart it, or {mend}")


def _registry(settings: Settings) -> Iterator[Check]:
    from streamstylo.service.framing import Registry

    if settings.registry.url:
        Registry(settings.registry).check()
        yield Check("registry", "ok", "The schema registry answers.")


def _kafka(settings: Settings) -> Iterator[Check]:
    from streamstylo.service import topics
    from streamstylo.service.cluster_checks import check_cluster
    from streamstylo.service.connection import connect

    with connect(settings) as admin:
        brokers = terminal.plural(len(admin.describe_cluster()["brokers"]), "broker")
        yield Check("broker", "ok", f"Kafka at {settings.broker} has {brokers}.")
        faults, advice = check_cluster(admin, settings)
        yield from (Check("topics", "fault", fault) for fault in faults)
        if not faults:
            yield Check("topics", "ok", f"All {len(topics.topic_names(settings))} are as defined.")
        yield from (Check("topics", "note", sentence) for sentence in advice)
