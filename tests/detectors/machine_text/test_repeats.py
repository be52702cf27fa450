"""Words that are said again are no new evidence of a machine."""

import pytest

from streamstylo.events import Post
from tests.samples import GENERATED, OWNER, posts_by

KINDS = "generated", "translated"


def flagged(engine, posts):
    verdicts = engine.process(posts).verdicts
    return {kind for verdict in verdicts for kind in KINDS if verdict.detectors[kind].verdict == "flag"}


@pytest.mark.parametrize(
    "text",
    [
        "Good morning everyone, I hope you all have a wonderful and productive day",
        "Congratulations on the new role, so well deserved and all the best for the next chapter",
        "Please remember that admins will never message you first. Stay safe and never share your password.",
    ],
)
def test_one_sentence_posted_again_and_again_flags_nobody(make_engine, text):
    assert not flagged(make_engine(depth="auto"), posts_by("a", [text] * 15))


def test_a_repeat_leaves_the_score_as_it_was_also_after_other_posts(engine):
    texts = [GENERATED[0], *OWNER[:5], GENERATED[0].upper()]
    *_, before, after = engine.process(posts_by("a", texts)).verdicts
    assert after.detectors["generated"].score == before.detectors["generated"].score


@pytest.mark.parametrize(
    "phrase",
    ["goal ", "WE WANT MORE ", "Never give up, keep the faith! ", "Hold the line until Monday. ", "大家一起加油！"],
)
def test_a_chant_is_no_long_post(make_engine, phrase):
    posts = [Post(f"a{times}", phrase * times, lang="en") for times in (12, 30, 100)]
    assert not flagged(make_engine(depth="auto"), posts)


@pytest.mark.parametrize("times", [1, 3, 10])
def test_a_machine_post_cannot_hide_by_repeating_itself(make_engine, times):
    assert flagged(make_engine(depth="auto"), [Post("a", " ".join([GENERATED[0]] * times))]) == {"generated"}
