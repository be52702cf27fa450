"""Every feature that needs no training corpus, and what each name means.

A measure that a text is too short for, or whose annotator did not run, is left out. In the counted families, such as
`pos` or `grammar.rule`, only what occurs is listed; `value_of` tells a true zero from a missing value.
"""

from collections.abc import Callable
from typing import NamedTuple

from streamstylo.features import grammar, layout, lexical, morphology, richness, syntax, typography
from streamstylo.features.counting import Features
from streamstylo.text.document import Document

_MEASURES = {
    name: line
    for family in (grammar, layout, lexical, richness, syntax, typography)
    for name, line in family.EXPLANATIONS.items()
}
# fmt: off
_TERMS = {
    "ADJ": "adjective", "ADP": "preposition", "ADV": "adverb", "AUX": "auxiliary verb", "CCONJ": "conjunction",
    "DET": "determiner", "INTJ": "interjection", "NOUN": "noun", "NUM": "number", "PART": "particle",
    "PRON": "pronoun", "PROPN": "name", "PUNCT": "punctuation", "SCONJ": "subordinating conjunction", "SYM": "symbol",
    "VERB": "verb", "X": "other word",
    "NP": "noun phrase", "VP": "verb phrase", "PP": "prepositional phrase", "ADJP": "adjective phrase",
    "ADVP": "adverb phrase",
    "Sing": "singular", "Plur": "plural", "1": "first person", "2": "second person", "3": "third person",
    "Pres": "present", "Fut": "future", "Fin": "finite", "Inf": "infinitive", "Part": "participle", "Ger": "gerund",
    "Nom": "nominative", "Acc": "accusative", "Gen": "genitive", "Dat": "dative", "Def": "definite", "Art": "article",
    "Prs": "personal", "Dem": "demonstrative", "Rel": "relative", "Pos": "plain", "Cmp": "comparative",
    "Sup": "superlative", "Sub": "subjunctive", "Act": "active", "Pass": "passive",
}
# fmt: on


def _tag(tag: str) -> str:
    kind, *details = (_TERMS.get(part, part.lower()) for part in tag.split(":"))
    return f"{kind} ({', '.join(details)})" if details else kind


def _tags(item: str) -> str:
    return " + ".join(map(_tag, item.split(" ")))


def _relation(label: str) -> str:
    from spacy.glossary import GLOSSARY

    return GLOSSARY.get(label, label).lower().rstrip(".")


def _spoken(identifier: str) -> str:
    return "spelling" if "MORFOLOGIK" in identifier or "SPELLER" in identifier else identifier.lower().replace("_", " ")


class _Counted(NamedTuple):
    line: str
    measured_if: str  # a feature that is present whenever this family was counted
    wording: Callable[[str], str] = str


_WORDS, _PARSED = "word_length.mean", "tree.depth.mean"
_COUNTED = {
    "grammar.rule.": _Counted("errors against the rule “{}”, per 100 words", "grammar.errors", _spoken),
    "grammar.category.": _Counted("errors of the kind “{}”, per 100 words", "grammar.errors", _spoken),
    "stop_word.": _Counted("the word “{}”, per 100 words", "document.stop_words"),
    "suffix.": _Counted("words ending in “-{}”, per 100 words", _WORDS),
    "slang.": _Counted("the slang word “{}”, per 100 words", _WORDS),
    "swear_word.": _Counted("the swear word “{}”, per 100 words", _WORDS),
    "smiley.": _Counted("the smiley {}, per 100 words", _WORDS),
    "pos.": _Counted("share of the word-class pattern “{}”", _PARSED, _tags),
    "morph.": _Counted("share of the word-form pattern “{}”", _PARSED, _tags),
    "entity.": _Counted("mentions of {}, per 100 words", _PARSED, _relation),
    "dependency.": _Counted("share of words in the role “{}”", _PARSED, _relation),
    "clause.": _Counted("share of the clause pattern “{}”", _PARSED, _tags),
    "phrase.": _Counted("share of the phrase pattern “{}”", _PARSED, _tags),
    # These three are chosen from a corpus, by features.vocabulary.
    "function_word.": _Counted("the word “{}”, per 100 words", _WORDS),
    "favourite_phrase.": _Counted("the phrase “{}”, per 100 words", _WORDS),
    "character_ngram.": _Counted("the character sequence “{}”, per 100 words", _WORDS),
}


def extract(doc: Document) -> Features:
    """All rates, shares and averages of a document."""
    return {
        **lexical.lexical(doc),
        **richness.richness(doc.words),
        **layout.layout(doc),
        **typography.habits(doc.sample),
        **morphology.morphology(doc),
        **syntax.syntax(doc),
        **grammar.grammar(doc),
    }


def explain(name: str) -> str:
    """What a feature measures, as a phrase that fits into a sentence. A name from elsewhere is given back as it is.

    >>> explain("pos.DET NOUN")
    'share of the word-class pattern “determiner + noun”'
    """
    if prefix := _counted_prefix(name):
        family = _COUNTED[prefix]
        return family.line.format(family.wording(name.removeprefix(prefix)))
    return _MEASURES.get(name, name)


def value_of(features: Features, name: str) -> float | None:
    """A feature's value: 0 for something counted that did not occur, None for something not measured."""
    if name in features:
        return features[name]
    prefix = _counted_prefix(name)
    return 0.0 if prefix and _COUNTED[prefix].measured_if in features else None


def _counted_prefix(name: str) -> str | None:
    return next((prefix for prefix in _COUNTED if name.startswith(prefix)), None)
