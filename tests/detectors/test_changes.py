from streamstylo.detectors.mismatch.changes import annotation_changes, habit_changes
from streamstylo.text.document import Document, GrammarError, Token


def annotated(nouns, verbs, errors=None):
    tokens = [Token("word", 0, pos=pos) for pos in ["NOUN"] * nouns + ["VERB"] * verbs]
    found = None if errors is None else [GrammarError("EN_A_VS_AN", "MISC", 0, 1, "")] * errors
    return Document("word " * len(tokens), "en", parse=[tokens], errors=found)


def test_the_error_and_the_word_class_that_changed_most_are_named():
    error, word_class = annotation_changes(annotated(190, 10, errors=0), annotated(70, 30, errors=5))
    assert error.feature == "grammar.rule.EN_A_VS_AN"
    assert error.text.endswith("0.0 before, 5.0 now.")
    assert word_class.feature == "pos.VERB"
    assert word_class.text.endswith("5% before, 30% now.")


def test_a_change_within_chance_is_no_reason():
    assert annotation_changes(annotated(50, 50, errors=1), annotated(45, 55, errors=2)) == []
    assert annotation_changes(annotated(50, 50, errors=0), annotated(50, 50, errors=0)) == []


def test_a_side_that_was_not_annotated_is_not_taken_for_one_without_errors():
    assert annotation_changes(Document("word " * 100, "en"), annotated(70, 30, errors=20)) == []
    assert annotation_changes(annotated(0, 0, errors=0), annotated(70, 30, errors=20)) == []


def test_a_habit_that_never_varied_on_either_side_is_named():
    reasons = habit_changes(["we met at noon"] * 5, ["we met at noon."] * 5)
    assert {reason.feature for reason in reasons} == {"habit.full_stop", "habit.ends_with_stop", "habit.ends_bare"}


def test_the_same_habits_give_no_reason():
    text = "Well, we met at noon and then went home."
    assert habit_changes([text] * 7, [text] * 3) == []
