"""The review page, as the server gives it and as one file with a scan's data in it."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from string import Template

import msgspec

PARTS = Path(__file__).with_name("page")
SCRIPTS = ("elements", "server", "report", "decisions", "cards", "queue", "case", "account", "tuning", "main")


def script() -> str:
    return '"use strict";\n' + "\n".join(_part(f"{name}.js") for name in SCRIPTS)


def style() -> str:
    return _part("page.css")


def live_page() -> str:
    head, end = '<link rel="stylesheet" href="page.css">', '<script src="page.js"></script>'
    return Template(_part("page.html")).substitute(head=head, end=end)


def static_page(report: object) -> str:
    """One file that loads nothing. Users' text travels only as JSON, and the script writes it only as text nodes."""
    data = msgspec.json.encode(report).decode().replace("<", "\\u003c")  # so that no post can close the element
    policy = f"default-src 'none'; script-src {_hash(script())}; style-src {_hash(style())}; img-src data:"
    return Template(_part("page.html")).substitute(
        head=f'<meta http-equiv="Content-Security-Policy" content="{policy}"><style>{style()}</style>',
        end=f'<script type="application/json" id="report">{data}</script><script>{script()}</script>',
    )


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _part(name: str) -> str:
    return (PARTS / name).read_text(encoding="utf-8")
