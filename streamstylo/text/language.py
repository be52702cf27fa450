"""Which language a text is in."""

import pycld2
import regex

UNKNOWN = "und"
SAMPLE_CHARS = 300  # a few sentences tell the language, and more only take time
REFUSED_BY_CLD = regex.compile(r"[\p{Cc}\p{Cs}\p{Cn}]")
CURRENT_CODES = {"un": UNKNOWN, "iw": "he", "jw": "jv", "zh-Hant": "zh"}


def identify(text: str) -> str:
    """A two-letter code where there is one, or "und" where the text is too short or mixed to tell."""
    sample = text[:SAMPLE_CHARS]
    if not sample.isprintable():
        sample = REFUSED_BY_CLD.sub(" ", sample)
    reliable, _, guesses = pycld2.detect(sample, True)
    code = guesses[0][1]
    return CURRENT_CODES.get(code, code) if reliable and not code.startswith("xx") else UNKNOWN
