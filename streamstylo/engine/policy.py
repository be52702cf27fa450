"""Decides whether a flagged post raises an alert."""

from collections.abc import Collection
from heapq import nsmallest
from zlib import crc32

from msgspec import Struct

from streamstylo.detectors.base import Detector, PostContext, Shared
from streamstylo.engine.account import Account, Cooldown
from streamstylo.errors import UserError
from streamstylo.events import DAY, HOUR
from streamstylo.results import Disposition
from streamstylo.settings import Settings
from streamstylo.settings.policy import DetectorSettings

# A post breaks through a cool-down if its score is sure and its text is unlike the alerted one. If its score is also
# much higher than the alert's, any text but a copy will do.
SURE_SCORE, MUCH_HIGHER = 0.9, 0.25
OTHER_OVERLAP, COPY_OVERLAP = 0.2, 0.5  # shares of two texts' n-grams
MAX_BREAKS = 2  # or a bot that varies its texts would alert on every post
SKETCH_SIZE, SKETCH_GRAM, SKETCH_CHARS = 16, 4, 400  # tells a rewording from another text, in 50 bytes


class DailyCount(Struct, array_like=True, frozen=True):
    day: int = 0
    alerts: tuple[int, ...] = ()  # hashes of their ids, so that a replayed alert counts once


def admit(counts: Shared, detector: str, alert_id: str, now: float | None, cap: int) -> bool:
    """Count an alert, unless the detector has reached its cap for the day."""
    count, alert = counts.get(detector) or DailyCount(), crc32(alert_id.encode())
    today = count.day if now is None else int(now // DAY)
    # A post a little late must not start yesterday's count again.
    count = count if 0 <= count.day - today <= 1 else DailyCount(today)
    if alert not in count.alerts and len(count.alerts) < cap:
        count = counts[detector] = DailyCount(count.day, (*count.alerts, alert))
    return alert in count.alerts


def is_cooling(rules: DetectorSettings, then: float | None, now: float | None, posts_since: int) -> bool:
    if now is None or then is None:
        return posts_since < rules.cooldown_posts
    return abs(now - then) < rules.cooldown_hours * HOUR


class Policy:
    def __init__(self, settings: Settings, detectors: Collection[str]) -> None:
        named = {*settings.detectors}.union(
            *({*rules.thresholds, *rules.exempt} for rules in settings.channels.values())
        )
        if unknown := sorted(named - {*detectors}):
            raise UserError(f"The settings name an unknown detector `{unknown[0]}`. There are: {', '.join(detectors)}.")
        self._settings = settings
        self._usual = {name: settings.detector(name).threshold for name in detectors}
        self._by_channel = {channel: self._usual | rules.thresholds for channel, rules in settings.channels.items()}

    def thresholds(self, channel: str | None) -> dict[str, float]:
        return self._usual if channel is None else self._by_channel.get(channel, self._usual)

    def suppress(
        self, detector: Detector, account: Account, reading: PostContext, score: float, alert_id: str, counts: Shared
    ) -> Disposition | None:
        """Why no alert goes out, or None after noting that one does."""
        name, now = detector.name, reading.now
        if reading.post.history:
            return "history"
        rules, channel = self._settings.detector(name), self._settings.channels.get(reading.post.channel or "")
        allowed = self._settings.allow.accounts if detector.spares_allowed_accounts else ()
        is_allowed = account.name in allowed or reading.post.former_account in allowed
        if is_allowed or (channel and name in channel.exempt):
            return "allowed"
        shadow, last, breaks = rules.mode == "shadow", account.cooldowns.get(name), 0
        # Nobody has seen a shadow alert, so it must not mute a live one.
        in_force = last and not last.dismissed and (shadow or not last.shadow)
        if last and in_force and is_cooling(rules, last.time, now, account.posts - last.posts):
            if not (detector.judges_single_posts and _breaks_through(last, reading, score)):
                return "cooldown"
            breaks = last.breaks + 1
        if not shadow and rules.daily_cap is not None and not admit(counts, name, alert_id, now, rules.daily_cap):
            return "capped"
        sketch = _sketch(reading) if detector.judges_single_posts else ()
        account.cooldowns[name] = Cooldown(now, account.posts, reading.ref.number, score, sketch, shadow, breaks)
        return "shadow" if shadow else None


def _breaks_through(last: Cooldown, reading: PostContext, score: float) -> bool:
    if last.breaks >= MAX_BREAKS or score < SURE_SCORE or not last.sketch:
        return False
    sketch = _sketch(reading)
    sample = nsmallest(SKETCH_SIZE, {*sketch, *last.sketch})  # of both texts' n-grams
    overlap = len({*sample} & {*sketch} & {*last.sketch}) / len(sample)
    return overlap < (COPY_OVERLAP if score >= last.score + MUCH_HIGHER else OTHER_OVERLAP)


def _sketch(reading: PostContext) -> tuple[int, ...]:
    """The smallest hashes of the text's character n-grams (Broder, 1997)."""
    text = " ".join([reading.text.folded, *reading.text.links, reading.text.quoted, reading.post.quoted])[:SKETCH_CHARS]
    grams = {text[start : start + SKETCH_GRAM] for start in range(len(text))}
    return tuple(nsmallest(SKETCH_SIZE, {crc32(gram.encode()) >> 16 for gram in grams}))
