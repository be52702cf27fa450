"""A case as a message for Slack, Discord or a program. A poster's text can ping nobody and makes no live link."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from streamstylo.review.cases import Case

# Discord takes 2,000 UTF-16 units in all, and an emoji is two.
MAX_CHARS = {"who": 150, "why": 250, "excerpt": 400}
LISTED_ACCOUNTS = 1000  # keeps the JSON of the largest wave under a megabyte
SUPPRESS_EMBEDS = 1 << 2
# Brackets are Slack's mentions and both services' links, and a backtick would end the code block.
INERT = str.maketrans({"<": "‹", ">": "›", "`": "'", "@": "(at)", "&": "＆"})
LINK_MARK = re.compile(r"://|(?<=\S)[.。．｡](?=\w)")
INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069]")


def defang(text: str, chars: int) -> str:
    """
    >>> defang("@everyone https://prize.example/win", 100)
    '(at)everyone https[://]prize[.]example/win'
    """
    text = LINK_MARK.sub(r"[\g<0>]", INVISIBLE.sub(" ", text)).translate(INERT)
    return text if len(text) <= chars else text[: chars - 1] + "…"


def _lines(case: Case) -> str:
    """The parts that hold a poster's text, defanged."""
    alert, more = case.alert, len(case.accounts) - len(case.names)
    who = ", ".join(case.names) + f" and {more:,} more" * bool(more)
    who += f" in {alert.channel_name or alert.channel}" * bool(alert.channel)
    parts = {"who": who, "why": case.why, "excerpt": alert.excerpt and f"“{alert.excerpt}”"}
    return "\n".join(defang(text, MAX_CHARS[name]) for name, text in parts.items() if text)


def _slack(case: Case, link: str) -> dict[str, Any]:
    heading = f"*{case.title}* · <{link}|Review the case>"
    return {
        "text": heading,
        "blocks": [
            {"type": "section", "text": {"type": "mrkdwn", "text": heading, "verbatim": True}},
            {"type": "section", "text": {"type": "plain_text", "text": _lines(case), "emoji": False}},
        ],
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _discord(case: Case, link: str) -> dict[str, Any]:
    content = f"**{case.title}** · [Review the case](<{link}>)\n```\n{_lines(case)}\n```"
    return {"content": content, "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS}


def _json(case: Case, link: str) -> dict[str, Any]:
    facts = {"url": link, "accounts": case.accounts[:LISTED_ACCOUNTS], "account_count": len(case.accounts)}
    return {"type": "case.opened", "data": msgspec.to_builtins(case) | facts}


class Service(NamedTuple):
    message: Callable[[Case, str], dict[str, Any]]
    spacing_seconds: float
    retries_refusals: bool  # whether a 4xx is tried again; Slack's and Discord's are final


SERVICES = {
    "slack": Service(_slack, 1.0, False),  # Slack's stated limit
    "discord": Service(_discord, 0.5, False),  # its headers also say when to pause
    "json": Service(_json, 0.0, True),
}
