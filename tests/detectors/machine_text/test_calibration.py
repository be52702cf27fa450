import pytest

from streamstylo.detectors.bundle import Bundle
from streamstylo.detectors.machine_text.calibration import MIN_TIMELINES, UNCHECKED_MARGIN, _set_thresholds
from streamstylo.detectors.machine_text.model import MachineTextModel
from streamstylo.text.cleaning import clean
from streamstylo.training.corpora import Example

CHAT = clean("ouais bof j'sais pas trop, on verra ça demain mdr")


@pytest.mark.parametrize(
    ("accounts", "posts", "margin"),
    [(0, 0, UNCHECKED_MARGIN), (1, 80, UNCHECKED_MARGIN), (50, 1, UNCHECKED_MARGIN), (MIN_TIMELINES, 10, 0)],
)
def test_a_few_stray_posts_do_not_make_a_language_count_as_checked(accounts, posts, margin):
    model = MachineTextModel(Bundle.open())
    honest = [Example(CHAT, "fr", 0, "chat", f"a{n}", "", True) for n in range(accounts) for _ in range(posts)]
    _set_thresholds(model, "generated", "fr", {"accounts": honest, "generated": [], "translated": []})
    english, french = (model.languages["generated"][lang] for lang in ("en", "fr"))
    assert french.close_threshold == pytest.approx(english.close_threshold + margin)
    assert french.post_threshold == pytest.approx(english.post_threshold + margin)
