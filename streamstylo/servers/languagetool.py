"""LanguageTool's own HTTP server, with every language it has."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from streamstylo.servers import jvm
from streamstylo.servers.downloads import classpath

VERSION = "6.8"
ARTIFACTS = (f"org.languagetool:languagetool-server:{VERSION}",)
# Without the pool, every request builds its language's rules afresh.
POOL = "pipelineCaching=true\nmaxPipelinePoolSize=20\npipelineExpireTimeInSeconds=3600\n"
# Nothing reads the suggested spellings, which take much of a check's time. 0 would mean all of them.
NO_SUGGESTIONS = "maxSpellingSuggestions=-1\n"


@contextmanager
def languagetool_server(port: int = 0, properties: str = POOL + NO_SUGGESTIONS) -> Iterator[str]:
    """Run LanguageTool and give its URL. It accepts connections from this machine only."""
    port = jvm.free_port(port)
    with TemporaryDirectory(prefix="streamstylo-languagetool-") as scratch:
        config = Path(scratch) / "server.properties"
        config.write_text(properties)
        arguments = ["-Xmx1500m", "org.languagetool.server.HTTPServer", "--port", str(port), "--config", str(config)]
        command = jvm.command(classpath(f"languagetool-{VERSION}", ARTIFACTS), arguments)
        process = jvm.start("LanguageTool", command, port, Path(scratch) / "languagetool.log")
        try:
            yield f"http://{jvm.HOST}:{port}"
        finally:
            jvm.stop(process)
