"""Errors whose message is written for the user. No message may hold a post's text."""


class UserError(Exception):
    """The call, the settings or the surroundings are wrong. Commands print it and exit with status 2."""


class BadRecord(ValueError):
    """One line or message cannot be used. The others are still processed."""


def require_format(what: str, found: int, newest: int) -> None:
    """The rule for every stored format: a newer one is refused by name."""
    if found > newest:
        raise UserError(f"{what} has format {found}; this release reads up to {newest}. Upgrade streamstylo.")
