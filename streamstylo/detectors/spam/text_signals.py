"""What a text shows apart from its wording and its links."""

import re
from math import log2

from streamstylo.detectors.base import PostContext
from streamstylo.detectors.spam.signals import Signals
from streamstylo.text.cleaning import Cleaned

MAX_DISGUISES, WORDS_PER_SLIP = 3, 15  # one can be a slip of the keyboard, and a long text has a few
CALM_MENTIONS, MAX_MENTIONS = 5, 40  # a team's list of names; and beyond all doubt
CALM_TAGS, MAX_TAGS = 3, 12
SEARCHED_CHARS = 1000
MENTION = re.compile(r"(?<![\w/])@([\w.-]+)")
EVERYONE = frozenset({"everyone", "here", "channel", "room", "all"})
TAG = re.compile(r"(?<!\S)(?:#[^\W\d]\w+|\$[A-Z][A-Za-z]{1,11}\b)")
# In folded text, where every digit is 0: a plus, then nine digits or more. Nobody honest writes them one by one.
PHONE = re.compile(r"[+➕✚](?:[^\w]{0,6}+0){9,15}")
PHONE_CHARS = 400  # longer posts have tables and lists of numbers
MIN_PHONE_PIECES = 7  # French numbers come in six
DIGITS = re.compile("0+")
ODD_DIGITS = re.compile(r"[①-⑨⓪➀-➈❶-❾\U0001d7ce-\U0001d7ff]")


def add_text_signals(signals: Signals, text: Cleaned) -> None:
    if text.disguises:
        signals.add(
            "disguises", min(1, text.disguises / max(MAX_DISGUISES, text.words / WORDS_PER_SLIP)), text.disguises
        )
    own = text.authored[:SEARCHED_CHARS]
    if own.count("#") + own.count("$") > CALM_TAGS and (tags := len(set(TAG.findall(own)))) > CALM_TAGS:
        signals.add("tags", log2(min(tags, MAX_TAGS) / CALM_TAGS), tags)
    if "0" in text.folded:
        add_phone_signal(signals, text)


def add_phone_signal(signals: Signals, text: Cleaned) -> None:
    if len(text.folded) < PHONE_CHARS and (phone := PHONE.search(text.folded)):
        pieces = max(len(DIGITS.findall(phone[0])), len(ODD_DIGITS.findall(text.authored)))
        signals.add("phone", pieces >= MIN_PHONE_PIECES)


def add_mention_signals(signals: Signals, reading: PostContext, *, is_member: bool) -> None:
    text = reading.text
    if "[user]" in text.authored:
        names = {name.rstrip(".").lower() for name in MENTION.findall(reading.post.text)}
        # Some platforms start a reply with the names of everyone in the thread.
        is_reply = is_member and text.authored.rfind("[user]") == 0 and "link.unfamiliar" not in signals.values
        if len(names) > CALM_MENTIONS and not (is_reply and text.words):
            signals.add("mentions", log2(min(len(names), MAX_MENTIONS) / CALM_MENTIONS) ** 2, len(names))
        if not names.isdisjoint(EVERYONE):
            signals.add("everyone", 1)
            signals.add("everyone.link", signals.values.get("link.unfamiliar", 0))
