"""Decides whether a flagged post raises an alert."""

from collections.abc import Collection

from streamstylo.engine.account import Account
from streamstylo.errors import UserError
from streamstylo.events import DAY, HOUR
from streamstylo.results import Disposition
from streamstylo.settings import Settings


class Policy:
    def __init__(self, settings: Settings, detectors: Collection[str]) -> None:
        named = {*settings.detectors}.union(
            *({*rules.thresholds, *rules.exempt} for rules in settings.channels.values())
        )
        if unknown := sorted(named - {*detectors}):
            raise UserError(f"The settings name an unknown detector `{unknown[0]}`. There are: {', '.join(detectors)}.")
        self.sent_today: dict[str, tuple[int, int]] = {}  # by detector: the day, and the alerts sent on it
        self._settings = settings
        self._usual = {name: settings.detector(name).threshold for name in detectors}
        self._by_channel = {channel: self._usual | rules.thresholds for channel, rules in settings.channels.items()}

    def thresholds(self, channel: str | None) -> dict[str, float]:
        return self._usual if channel is None else self._by_channel.get(channel, self._usual)

    def hold_back(self, detector: str, account: Account, channel: str | None, now: float | None) -> Disposition | None:
        """Why no alert goes out, or None after counting that one does."""
        rules, channel_rules = self._settings.detector(detector), self._settings.channels.get(channel or "")
        # Trusted accounts are the ones worth stealing.
        trusted = account.name in self._settings.allow.accounts and detector != "mismatch"
        if trusted or (channel_rules and detector in channel_rules.exempt):
            return "allowed"
        if detector in account.alerted:
            then, posts = account.alerted[detector]
            if now is None or then is None:
                if account.posts - posts < rules.cooldown_posts:
                    return "cooldown"
            elif abs(now - then) < rules.cooldown_hours * HOUR:
                return "cooldown"
        if rules.mode == "live" and rules.daily_cap is not None:
            day, sent = self.sent_today.get(detector, (0, 0))
            today = day if now is None else int(now // DAY)
            # A post a little late must not start yesterday's count again.
            day, sent = (day, sent) if 0 <= day - today <= 1 else (today, 0)
            if sent >= rules.daily_cap:
                return "capped"
            self.sent_today[detector] = day, sent + 1
        account.alerted[detector] = now, account.posts
        return "shadow" if rules.mode == "shadow" else None
