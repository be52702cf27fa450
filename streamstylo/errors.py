"""Errors whose message is written for the user. No message may hold a post's text."""

import os
from pathlib import Path


class UserError(Exception):
    """The call, the settings or the surroundings are wrong. Commands print it and exit with status 2."""


class BadRecord(ValueError):
    """One line or message cannot be used. The others are still processed."""


class TooLarge(BadRecord):
    """An event, or what follows from it, does not fit a message."""

    def __init__(self, topic: str, size: int, room: int) -> None:
        super().__init__(f"it needs a message of {size:,} bytes on {topic}, which has room for {room:,}")


SURROUNDINGS = (UserError, OSError, MemoryError)  # no fault of an event


def place_of_failure(error: Exception) -> str:
    """The kind of error and where it was raised. Its own message might quote a post."""
    from traceback import extract_tb

    place = extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"


def socket_cause(error: OSError) -> str:
    """Without the address, which Python adds to the message. A failed look-up of a name has a negative number."""
    return os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)


def require_format(what: str, found: int, newest: int) -> None:
    """The rule for every stored format: a newer one is refused by name."""
    if found > newest:
        raise UserError(f"{what} has format {found}; this release reads up to {newest}. Upgrade streamstylo.")
