"""LanguageTool's own HTTP server, with every language it has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from streamstylo.servers import jvm
from streamstylo.servers.downloads import classpath

VERSION = "6.8"
ARTIFACTS = (f"org.languagetool:languagetool-server:{VERSION}",)
# Without the pool, every request builds its language's rules afresh.
POOL = ("pipelineCaching=true", "maxPipelinePoolSize=20", "pipelineExpireTimeInSeconds=3600")
# Nothing reads the log of checks, or the suggested spellings, which take much of a check's time. 0 would mean all.
PROPERTIES = (*POOL, "maxSpellingSuggestions=-1", "skipLoggingChecks=true", "skipLoggingRuleMatches=true")
JVM_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions",  # not every Java has the following
    "-XX:+UseTransparentHugePages",  # a check is mostly look-ups in large tables
    # Less inlining than usual halves the time that compiling takes, and the checks are as quick.
    "-XX:MaxInlineLevel=4",
    "-XX:FreqInlineSize=100",
    "-XX:InlineSmallCode=1000",
)


@contextmanager
def languagetool_server(
    port: int = 0, properties: Sequence[str] = PROPERTIES, jvm_options: Sequence[str] = JVM_OPTIONS
) -> Iterator[str]:
    """Run LanguageTool and give its URL. It accepts connections from this machine only."""
    port = jvm.free_port(port)
    with TemporaryDirectory(prefix="streamstylo-languagetool-") as scratch:
        config = Path(scratch) / "server.properties"
        config.write_text("\n".join(properties))
        program = ["org.languagetool.server.HTTPServer", "--port", str(port), "--config", str(config)]
        arguments = ["-Xmx1500m", *jvm_options, *program]
        command = jvm.command(classpath(f"languagetool-{VERSION}", ARTIFACTS), arguments)
        process = jvm.start("LanguageTool", command, port, Path(scratch) / "languagetool.log")
        try:
            yield f"http://{jvm.HOST}:{port}"
        finally:
            jvm.stop(process)
