import json
from pathlib import Path

import numpy as np
import pytest

from streamstylo.detectors.bundle import Bundle
from streamstylo.training.augmenting import without_marks
from tests.samples import GENERATED, OWNER, finding, posts_by, texts_of

# Written by a model, like the training examples, but never trained on.
UNSEEN = [json.loads(line) for line in Path(__file__).with_name("unseen.jsonl").read_text("utf-8").splitlines()]
ESSAY = " ".join(GENERATED[:2])


def alerts(engine, posts):
    return [alert for alert in engine.process(posts).alerts if alert.detector == "generated"]


@pytest.mark.parametrize("change", [str, without_marks, str.lower])
def test_unseen_machine_posts_are_caught_without_dashes_markdown_or_capitals_too(make_engine, change):
    engine, texts = make_engine(depth="auto"), [change(row["text"]) for row in UNSEEN]
    accounts = [texts[n : n + 5] for n in range(0, len(texts) - 4, 5)]
    caught = [bool(alerts(engine, posts_by(f"a{n}", own))) for n, own in enumerate(accounts)]
    assert sum(caught) >= 0.85 * len(accounts)
    long = [text for text in texts if len(text.split()) >= 30]
    assert sum(finding(engine, "generated", text, text).verdict == "flag" for text in long) >= 0.4 * len(long)


def test_an_account_in_casual_lower_case_is_caught_and_its_posts_are_shown(make_engine):
    posts = posts_by("a", [row["text"] for row in UNSEEN if row["kind"] == "casual" and len(row["text"]) < 120])
    [alert] = alerts(make_engine(depth="auto"), posts)
    shown = [(excerpt.post_id, excerpt.text) for excerpt in alert.evidence.latest]
    assert len(shown) >= 2 and shown[-1][0] == alert.post_id
    assert shown == [(post.id, post.text) for post in posts if (post.id, post.text) in shown]


def test_one_long_machine_post_of_a_human_account_is_flagged_alone(make_engine):
    engine, own = make_engine(depth="auto"), texts_of("old_ken") + texts_of("fen")
    outcome = engine.process(posts_by("a", [*own, ESSAY, own[0]]))
    flagged = [verdict.detectors["generated"].verdict == "flag" for verdict in outcome.verdicts]
    assert flagged == [False] * len(own) + [True, False]
    [alert] = [alert for alert in outcome.alerts if alert.detector == "generated"]
    assert (alert.reasons[0].feature, alert.evidence.posts) == ("post", 1)
    assert [excerpt.text for excerpt in alert.evidence.earlier] == own[-4:]


@pytest.mark.parametrize(
    "texts",
    [
        (
            "Отличный вопрос! Важно понимать, что успех зависит не только от инструментов, но и от подхода. Во-первых, "
            "определите цели. Во-вторых, регулярно анализируйте результаты. Это поможет избежать типичных ошибок.",
            "Вы совершенно правы! Стоит отметить, что регулярность играет ключевую роль. Начните с небольших шагов и "
            "постепенно увеличивайте нагрузку. Это позволит не только сохранить мотивацию, но и добиться цели.",
        ),
        (
            "这是一个非常好的问题！关键不在于工具本身，而在于你如何使用它。首先，明确你的目标；其次，定期复盘结果。"
            "这样不仅能提升效率，还能帮助你避免常见的误区。",
            "你说得很对！真正重要的不是速度，而是持续的积累。建议从小目标开始，逐步建立自己的节奏，从而获得长期的成长。",
        ),
        (
            "¡Excelente pregunta! La clave no está en la herramienta, sino en cómo la utilizas. Primero, define tus "
            "objetivos con claridad; después, revisa los resultados con regularidad. Así evitarás los errores comunes.",
            "¡Tienes toda la razón! Es importante destacar que la constancia desempeña un papel fundamental. Empieza "
            "con pasos pequeños: no solo mantendrás la motivación, sino que también lograrás resultados duraderos.",
        ),
    ],
    ids=["ru", "zh", "es"],
)
def test_other_languages_are_judged(make_engine, texts):
    assert alerts(make_engine(depth="auto"), posts_by("a", texts))


def test_a_language_without_test_data_is_not_judged(engine):
    text = "Tämä on erinomainen kysymys! Tärkeintä ei ole työkalu vaan se, miten sitä käytät. " * 3
    assert finding(engine, "generated", text).reason == "unsupported_language"


def test_what_the_encoder_has_read_before_changes_no_answer():
    fresh, used = Bundle.open().encoder, Bundle.open().encoder
    styles = used.styles([*OWNER[:3], ESSAY])
    assert np.array_equal(fresh.styles([ESSAY])[0], styles[-1])
    assert fresh.read(GENERATED[0]) == used.read(GENERATED[0])
