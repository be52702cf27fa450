"""Sorts a post's text into the author's words, quotations and the rest (code, signatures).

Posts mix HTML, Markdown and plain text without saying which, so a tree builder would swallow `a<b` and take
quadratic time on deep nesting. Every pattern here runs in linear time.
"""

import html
import re
from functools import partial

CODE = re.compile(r"```(?:[a-z]{1,12}\n)?(.*?)(?:```|\Z)|^~~~\w*\n(.*?)(?:^~~~|\Z)|(?<!\w)`([^`\n]+)`", re.S | re.M)
LOOKS_LIKE_MARKUP = re.compile(r"</[a-z][\w:-]*+>|<(?:br|hr|p)\s*+/?>|<[a-z][\w:-]*+\s++[\w:-]++=|<\?xml", re.I)
TAG = re.compile(r"<(/?)([a-z][\w:-]*+)((?:\s++[\w:-]++=[^<>]*+)?)\s*+/?>|<[?!](?:xml|doctype)[^<>]*+>|<!--|-->", re.I)
HREF = re.compile(r"""\bhref=["']?([^\s"'<>]+)""", re.I)
MENTION_CLASS = re.compile(r"""\bclass=["'][^"']{0,80}\b(?:mention|hashtag)\b""")
ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-f]{1,6}|[a-z]{2,8});", re.I)
LABELLED_LINK = re.compile(r"(!?)\[([^\[\]\n]{0,300}+)\]\((https?://[^\s()]{1,2000}+)[^()\n]{0,200}+\)")
BBCODE_LINK = re.compile(r"\[url=?([^\[\]\s]{0,2000}+)\]|\[/url\]", re.I)
QUOTED_LINE = re.compile(r"^[ \t]{0,3}>(?![_.:]?[<(])[> \t]*+(.*)\n?|^On .{5,200} wrote:[ \t]*$\n?", re.M)
EARLIER_MAIL = re.compile(r"^-{3,10} ?(?:Original|Forwarded) message ?-{3,10}", re.I | re.M)
SIGNATURE = re.compile(r"\n(?:-- \n|--\n(?=.{0,300}+\Z)|Sent from my \w[^\n]{0,40}\s*+\Z)", re.S)

QUOTE_TAGS = {"blockquote", "mx-reply"}
CODE_TAGS = {"code", "pre", "script", "style"}
BLOCK_TAGS = {"br", "p", "div", "li", "tr", "td", "hr", "h1", "h2", "h3", "h4", "title"} | QUOTE_TAGS


def split_parts(text: str) -> tuple[str, list[str], list[str], list[str]]:
    """The author's own words, the quotations, what is set aside, and the targets of links that show other words."""
    quoted: list[str] = []
    aside: list[str] = []
    links: list[str] = []
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if "`" in text or "~~~" in text:
        text = CODE.sub(partial(_set_code_aside, aside), text)
    if "<" in text and LOOKS_LIKE_MARKUP.search(text):
        text = _strip_tags(text, quoted, aside, links)
    if "&" in text:
        text = decode_entities(text)
    if "]" in text:
        links += filter(None, BBCODE_LINK.findall(text))
        text = LABELLED_LINK.sub(partial(_unlink, links), BBCODE_LINK.sub(" ", text))
    if ">" in text:
        text = QUOTED_LINE.sub(partial(_set_quote_aside, quoted), text)
    if "\n" in text:
        if "---" in text and (match := EARLIER_MAIL.search(text)):
            quoted.append(text[match.start() :])
            text = text[: match.start()]
        if match := SIGNATURE.search(text):
            aside.append(text[match.start() :])
            text = text[: match.start()]
    return text, quoted, aside, links


def decode_entities(text: str) -> str:
    # Only complete entities: `html.unescape` alone would also rewrite the "&copy=1" of a link.
    return ENTITY.sub(lambda match: html.unescape(match[0]), text)


def _set_code_aside(aside: list[str], match: re.Match[str]) -> str:
    aside.append(match[match.lastindex or 0])
    return "[code]"


def _unlink(links: list[str], match: re.Match[str]) -> str:
    links.append(match[3])
    return f"[image] {match[2]}" if match[1] else match[2]


def _set_quote_aside(quoted: list[str], match: re.Match[str]) -> str:
    quoted.append(match[1] or "")
    return ""


def _strip_tags(text: str, quoted: list[str], aside: list[str], links: list[str]) -> str:
    own: list[str] = []
    quote_depth = code_depth = position = 0

    def keep(piece: str) -> None:
        if quote_depth or code_depth:
            (quoted if quote_depth else aside).append(decode_entities(piece))
        else:
            own.append(piece)

    for tag in TAG.finditer(text):
        keep(text[position : tag.start()])
        position = tag.end()
        name, step = (tag[2] or "").lower(), -1 if tag[1] else 1
        if name in QUOTE_TAGS:
            quote_depth = max(0, quote_depth + step)
        elif name in CODE_TAGS:
            code_depth = max(0, code_depth + step)
        elif name == "img":
            keep("[image]")
        elif name == "a" and not quote_depth and not MENTION_CLASS.search(tag[3]):
            links += map(decode_entities, HREF.findall(tag[3]))
        if name in BLOCK_TAGS:
            keep("\n")
    keep(text[position:])
    return "".join(own)
