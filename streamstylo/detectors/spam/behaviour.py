"""What is remembered of an account, and how a post compares with that."""

import re
from math import exp, log2
from zlib import crc32

from msgspec import Struct

from streamstylo.detectors.base import PostContext
from streamstylo.detectors.spam.signals import Signals
from streamstylo.events import DAY
from streamstylo.text.cleaning import count_unspaced

ESTABLISHED_POSTS, TRUSTED_POSTS = 5, 20  # clean posts of some length: for a vote, and the most that are counted
MAX_SUSPICION, SUSPICION_PER_SPAM, SUSPICION_KEPT = 1.5, 0.75, 0.6  # two flags fill it, and four clean posts empty it
MIN_SUSPICION = 0.2
BURST_SECONDS, CALM_POSTS = 30, 6  # a lively chatter's pace
REMEMBERED_TEXTS = 8  # enough repeats to flag any wording
DISTINCTIVE_CHARS = 20  # shorter texts, such as "thanks", are everybody's
# A call to a bot, within Telegram's limits. Its clients add the bot's name, which always ends so.
COMMAND = re.compile(r"[/!][a-z]\w{0,31}(?:@\w{1,29}bot)?(?: |$)", re.A)
# A script reaches the next channel in a few seconds, and a person who cross-posts in some tens.
SCRIPT_SECONDS, SPREAD_SECONDS = 20, 600
DORMANT_DAYS = 30  # longer than a holiday
MAX_COPIES = 4
# The owner's level follows posts above it quickly and those below it slowly, so it lies near the top of their range.
RISE, FALL = 0.3, 0.02


class SpamState(Struct, array_like=True, gc=False):
    """Stored by place, so only append."""

    passed: int = 0  # posts since the last flag that were long enough to earn trust
    suspicion: float = 0.0
    rate: float = 0.0  # posts in about the last BURST_SECONDS
    last_time: float | None = None
    last_claimed: float | None = None
    recent: tuple[int, ...] = ()  # digests of the last posts
    spread: tuple[tuple[int, float], ...] = ()  # the channels that the last post's content went to, and how long ago
    level: float | None = None  # of the wording of the owner's more spam-like posts
    has_linked: bool = False
    copies: int = 0  # other people's posts that it has repeated while it was new
    established: bool = False  # unlike `passed`, it outlasts a flag


def length_of(text: str) -> int:
    """A character of a script without spaces says as much as three letters."""
    return len(text) + 2 * count_unspaced(text)


def without_command(folded: str) -> str:
    """Everybody types a command alike, or only taps on it."""
    return folded[command.end() :] if (command := COMMAND.match(folded)) else folded


def is_distinctive(folded: str) -> bool:
    own = without_command(folded)
    return len(own) >= DISTINCTIVE_CHARS or length_of(own) >= DISTINCTIVE_CHARS


def _content_digest(reading: PostContext) -> int:
    text = reading.text
    content = " ".join([text.folded, *text.links]) if text.links else text.folded
    return crc32(content.encode(), reading.post.attachments & 0xFFFF)


class Pace(Struct, gc=False):
    """What one post makes of its account's counters."""

    digest: int
    rate: float
    spread: tuple[tuple[int, float], ...]
    copies: int


def add_pace_signals(signals: Signals, reading: PostContext, memory: SpamState) -> Pace:
    post, now, digest = reading.post, reading.now, _content_digest(reading)
    pace = Pace(digest, 1.0, (), memory.copies)
    has_content = bool(reading.text.folded or reading.text.links or post.attachments)
    if now is not None and now % DAY:  # a date without a time of day says nothing of pace
        gap = _gap(reading, memory)
        pace.rate = reading.fresh + memory.rate * exp(-gap / BURST_SECONDS)
        if post.channel is not None and has_content:
            channel, others = crc32(post.channel.encode()), []
            if gap < SPREAD_SECONDS and memory.recent[:1] == (digest,):
                others = [(other, age + gap) for other, age in memory.spread if other != channel]
                others = [(other, age) for other, age in others if age < SPREAD_SECONDS]
                _add_spread_signals(signals, reading, [age for _, age in others])
            pace.spread = ((channel, 0.0), *others[: REMEMBERED_TEXTS - 1])
    repeats = memory.recent.count(digest) + reading.fresh
    # Different pictures share a digest, so they are no repeats.
    if repeats > 2 and (reading.text.folded or reading.text.links):
        if pace.rate > CALM_POSTS or reading.text.links:
            signals.add("repeats", repeats - 2, repeats)
        elif is_distinctive(reading.text.folded):  # people greet or thank several friends with one sentence
            signals.add("repeats", log2(repeats - 1), repeats)
    if pace.rate > CALM_POSTS:
        signals.add("burst", min(1, log2(pace.rate / CALM_POSTS)), round(pace.rate))
    return pace


def add_history_signals(signals: Signals, reading: PostContext, memory: SpamState) -> None:
    if memory.suspicion > MIN_SUSPICION:
        signals.add("history", memory.suspicion)
    if strangeness := signals.values.get("link.unfamiliar"):
        if memory.established and not memory.has_linked:
            signals.add("link.first", strangeness)
        if memory.last_time is not None and reading.now is not None:
            days = int(_gap(reading, memory) // DAY)
            signals.add("link.dormant", strangeness * (days >= DORMANT_DAYS), days)


def remember(memory: SpamState, reading: PostContext, pace: Pace, wording: float, *, is_spam: bool) -> None:
    """`is_spam` is the verdict on the post alone, or suspicion would feed on itself."""
    memory.rate, memory.spread, memory.copies = pace.rate, pace.spread, pace.copies
    memory.last_time, memory.last_claimed = reading.now, reading.post.ts
    memory.recent = (pace.digest, *memory.recent[: REMEMBERED_TEXTS - 1])
    memory.has_linked |= bool(reading.text.links)
    if is_spam:
        memory.suspicion, memory.passed = min(MAX_SUSPICION, memory.suspicion + SUSPICION_PER_SPAM), 0
        return
    memory.suspicion *= SUSPICION_KEPT
    if is_distinctive(reading.text.folded):
        memory.passed = min(TRUSTED_POSTS, memory.passed + 1)
        memory.established |= memory.passed >= 2 * ESTABLISHED_POSTS
        level = memory.level or 0.0
        memory.level = level + (wording - level) * (RISE if wording > level else FALL)


def _gap(reading: PostContext, memory: SpamState) -> float:
    """Seconds since the account's last post."""
    if reading.now is None or memory.last_time is None:
        return float("inf")
    # The posts' own times come first: after a silence, the clock takes a few posts to catch up.
    claimed = abs(reading.post.ts - memory.last_claimed) if reading.post.ts and memory.last_claimed else 0
    return claimed or abs(reading.now - memory.last_time)


def _add_spread_signals(signals: Signals, reading: PostContext, ages: list[float]) -> None:
    text = reading.text
    is_telling = text.links or reading.post.attachments or is_distinctive(text.folded)
    quick = min(3, sum(exp(-age / SCRIPT_SECONDS) for age in ages))
    if len(ages) >= 2:
        signals.add("channels" if is_telling else "channels.short", quick, len(ages) + 1)
    if is_telling and ages:
        signals.add("channels.slow", min(2, log2(len(ages) + 1)), len(ages) + 1)
