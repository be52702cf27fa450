"""Reads the fenced examples of the manual.

A comment just before or after a fence, which readers do not see, tells the tests more:

    <!-- first: COMMAND -->      runs before the block
    <!-- file: NAME -->          saves the block as that file, and does not run it
    <!-- not run: REASON -->     only checks that the block's commands, options and scripts exist
    <!-- prints: TEXT -->        the block, or a command left running before it, prints this
    <!-- never prints: TEXT -->  and not this
"""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = sorted({*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")} - {ROOT / "CHANGELOG.md"})
BEFORE, AFTER = "first|file|not run", "prints|never prints"
BLOCK = re.compile(
    rf"(?P<before>(?:^ *<!-- (?:{BEFORE}): [^\n]*-->\n+)*)"
    r"^(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^ *```\n"
    rf"(?P<after>(?:\n* *<!-- (?:{AFTER}): [^\n]*-->\n)*)",
    re.MULTILINE | re.DOTALL,
)


class Block(NamedTuple):
    language: str
    code: str
    notes: list[tuple[str, str]]

    def noted(self, kind):
        return [text for name, text in self.notes if name == kind]


def blocks_of(page):
    return [
        Block(
            found["language"],
            re.sub(f"(?m)^{found['indent']}", "", found["code"]),
            re.findall(r"<!-- ([a-z ]+): (.*?) -->", found["before"] + found["after"]),
        )
        for found in BLOCK.finditer(page.read_text(encoding="utf-8"))
    ]
