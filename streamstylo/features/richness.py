"""Vocabulary richness, with the formulas of Tweedie and Baayen (1998) and natural logarithms."""

from collections import Counter
from collections.abc import Sequence
from math import log

from streamstylo.features.counting import Features

MIN_WORDS = 10  # in fewer, hardly a word repeats and the measures say nothing
BRUNET_EXPONENT = 0.172  # Brunet's own constant

EXPLANATIONS = {
    "richness.type_token_ratio": "different words as a share of all words",
    "richness.hapax_legomena": "words used only once, as a share of all words",
    "richness.hapax_dislegomena": "words used exactly twice, as a share of all words",
    "richness.yule_k": "how much words are repeated (Yule's K)",
    "richness.simpson_d": "chance that two words picked at random are the same (Simpson's D)",
    "richness.sichel_s": "share of the vocabulary that is used exactly twice (Sichel's S)",
    "richness.honore_h": "wealth of words used only once (Honoré's H)",
    "richness.brunet_w": "narrowness of the vocabulary for the text's length (Brunet's W)",
}


def richness(words: Sequence[str]) -> Features:
    total = len(words)
    if total < MIN_WORDS:
        return {}
    spectrum = Counter(Counter(words).values())  # frequency -> how many words have it
    types, once, twice = spectrum.total(), spectrum[1], spectrum[2]
    pairs = sum(count * frequency * (frequency - 1) for frequency, count in spectrum.items())
    features = {
        "richness.type_token_ratio": types / total,
        "richness.hapax_legomena": once / total,
        "richness.hapax_dislegomena": twice / total,
        "richness.yule_k": 1e4 * pairs / total**2,
        "richness.simpson_d": pairs / (total * (total - 1)),
        "richness.sichel_s": twice / types,
        "richness.brunet_w": total ** (types**-BRUNET_EXPONENT),
    }
    if once < types:  # undefined until a word repeats
        features["richness.honore_h"] = 100 * log(total) / (1 - once / types)
    return features
