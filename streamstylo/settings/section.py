"""The base of all settings, which refuses unknown keys and prints no secret."""

from msgspec import Struct

SECRETS = ("password", "client_secret", "secret", "slack", "discord", "json")  # a webhook's address is its key


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """One table of the settings file."""

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(self, name)!r}" for name in self.__struct_fields__ if name not in SECRETS)
        return f"{type(self).__name__}({', '.join(shown)})"
