"""What kind of case it is, how urgent, and why, in a sentence."""

from streamstylo.results import Alert

WAVE_ACCOUNTS = 3  # two that post alike are often just one person, or chance
# By kind. A plug-in's cases rank with spam.
HARM = {"stolen": 4, "wave": 4, "mismatch": 3, "spam": 2, "generated": 1, "translated": 0}
TITLES = {
    "stolen": "Stolen account",
    "wave": "Spam wave",
    "mismatch": "Someone else writing",
    "spam": "Spam",
    "generated": "Machine-generated",
    "translated": "Machine-translated",
}
DELETED = "The post has been deleted, and its text with it."


def looks_stolen(alert: Alert) -> bool:
    return any(reason.feature == "stolen" for reason in alert.reasons)


def kind_of(detector: str, accounts: int, stolen: bool) -> str:
    return "wave" if accounts >= WAVE_ACCOUNTS else "stolen" if stolen else detector


def harm_of(kind: str) -> int:
    return HARM.get(kind, HARM["spam"])


def title_of(kind: str) -> str:
    return TITLES.get(kind, kind.capitalize())


def why(kind: str, accounts: int, shown: Alert) -> str:
    if kind == "wave":
        return f"{accounts:,} accounts posted the same wording or link in a short time."
    return shown.reasons[0].text if shown.reasons else f"It scored {shown.score:.2f}." if shown.excerpt else DELETED
