"""One post, in the views that the detectors read. Training and serving both come through here."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from unicodedata import normalize

import regex
from msgspec import Struct

from streamstylo.text.folding import PLAIN_MARKS, Table, fold
from streamstylo.text.markup import split_parts

ADDRESS_HINT = re.compile(r"\.[A-Za-z]{2}")
FROM_A_DOT = re.compile(r"[.:][^\s.]\S*+")
ADDRESS = re.compile(
    r"(?P<email>(?<![\w.+-])[\w.+-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8})"
    r"|(?:https?://|\bwww\.|pic\.twitter\.com/)[^\s<>\"]*[^\s<>\".,;:!?)\]']"
    # Without a scheme, only endings that file names and missing spaces seldom produce.
    r"|(?<![\w.@/-])(?:[a-z0-9-]{1,63}+\.){1,4}"
    r"(?:(?:com|net|org|info|biz|io|ru|uk|xyz|top|site|online|shop|club|vip|gg|icu|gift|finance|example)\b"
    r"|[a-z]{2,6}(?=/\w))"
    r"(?:/[^\s<>\"]*[^\s<>\".,;:!?)\]'])?",
    re.I,
)
# A pattern that starts with a plain character is searched many times faster, so two here look behind from it.
IMAGE = re.compile(r"\.(?i:(?:png|jpe?g|gif|webp)$|(?<=^pic\.))")
LINK_PREFIX = re.compile(r"^(?:[a-z]{2,8}://)?(?:[^/?#@]*@)?(?:www\.)?", re.I)
MENTIONS = re.compile(r"@(?<!\w@)\w[\w@:.-]*(?<![:.])(?:[ ,]{1,3}@\w[\w@:.-]*(?<![:.]))*+")
DIGIT_BY_A_LETTER = re.compile(r"[0-9](?:[A-Za-z]|(?<=[A-Za-z].))\w*+", re.A)
KEY = re.compile(
    r"\b(?:[a-z]?(?=[a-f]{0,16}\d)[0-9a-f]{8,}+(?<!\b\d{8})(?<!\d{9})|(?=[A-Za-z_]{0,19}\d)\w{24,}+)\b", re.A
)
TAGS = re.compile(r"\[(link|image|email|user|key|code)\]:?")
NOT_PROSE = re.compile(rf"{TAGS.pattern}|#\w+|\*\*")
PICTURES = regex.compile(r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{So}\p{Cf}\p{Co}\ufe0f]")
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]++")
FROM_THAI_ON = re.compile("[\u0e00-\U0010ffff]")
PROSE_CHARACTERS = Table(lambda char: "" if PICTURES.match(char) else PLAIN_MARKS.get(char, char))
PROSE_CHARS = 2500


class Cleaned(Struct, gc=False):
    authored: str  # the author's own characters, with tags such as [link]
    prose: str  # the start of the author's sentences, without tags, hashtags, emoji or typography
    folded: str  # all but quotations and links, in plain lower-case letters
    quoted: str
    links: list[str]  # without scheme or "www."
    words: int  # in `prose`
    disguises: int


def clean(text: str, hidden_links: Sequence[str] = ()) -> Cleaned:
    """Clean one post.

    >>> clean("> earlier\\n<b>See</b> https://docs.example/a, @kim").authored
    'See [link], [user]'
    """
    own, quoted, aside, hidden = split_parts(text)
    links: list[str] = []
    authored = readable = _tag(own, links)
    if aside:
        readable = " ".join([authored, *(_tag(part, links) for part in aside)])
    if hidden or hidden_links:
        links += [link for link in dict.fromkeys(map(_bare, [*hidden, *hidden_links])) if link not in links[:50]]
    if "[" in readable:
        readable = TAGS.sub(_wording_of, readable.lstrip())
    folded, disguises = fold(readable)
    prose, words = _prose(authored[:PROSE_CHARS])
    return Cleaned(authored.strip(), prose, folded, " ".join(quoted), links, words, disguises)


def authored_text(text: str) -> str:
    """The view `authored` alone, at a third of the cost of `clean`."""
    return _tag(split_parts(text)[0], []).strip()


def count_unspaced(text: str) -> int:
    """The characters of scripts that put no spaces between words."""
    return 0 if text.isascii() or not FROM_THAI_ON.search(text) else sum(map(len, UNSPACED.findall(text)))


def _bare(link: str) -> str:
    return link[LINK_PREFIX.match(link).end() :]  # type: ignore[union-attr]


def _wording_of(tag: re.Match[str]) -> str:
    """A link's letters, a name and a key are no wording. That a sentence points to someone is."""
    if tag[1] == "user" and tag.start():
        return " @ "
    return tag[0] if tag[1] == "email" else " "


def _tag(text: str, links: list[str]) -> str:
    """Replace addresses, mentions and keys by tags. Add the links to `links`."""
    if "@" in text:
        text = MENTIONS.sub("[user]", text)
    if "://" in text or ADDRESS_HINT.search(text):
        text = _sub_in_words(FROM_A_DOT, ADDRESS, partial(_tag_address, links), text)
    if DIGIT_BY_A_LETTER.search(text):
        text = _sub_in_words(DIGIT_BY_A_LETTER, KEY, "[key]", text)
    return text


def _sub_in_words(
    ending: re.Pattern[str], pattern: re.Pattern[str], tag: str | Callable[[re.Match[str]], str], text: str
) -> str:
    """Try a slow pattern only on the words that end in a match of a quick one."""
    pieces: list[str] = []
    done = 0
    for match in ending.finditer(text):
        start = text.rfind(" ", done, match.start()) + 1 or done
        pieces += text[done:start], pattern.sub(tag, text[start : match.end()])
        done = match.end()
    return "".join(pieces) + text[done:]


def _tag_address(links: list[str], match: re.Match[str]) -> str:
    if match["email"]:
        return "[email]"
    links.append(_bare(match[0]))
    return "[image]" if IMAGE.search(match[0]) else "[link]"


def _prose(text: str) -> tuple[str, int]:
    if "[" in text or "#" in text or "*" in text:
        text = NOT_PROSE.sub(" ", text)
    unspaced = 0
    if not text.isascii():
        text = PROSE_CHARACTERS.convert_unusual(normalize("NFC", text))
        unspaced = count_unspaced(text)
    words = text.split()
    return " ".join(words), len(words) + unspaced // 2
