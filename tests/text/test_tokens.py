from streamstylo.detectors.bundle import SHIPPED
from streamstylo.text.encoder import END, MAX_TOKENS, PADDING, START, token_ids
from streamstylo.text.token_table import TokenTable

TABLE = TokenTable(SHIPPED)


def test_a_post_cannot_spell_out_a_control_token():
    assert {START, PADDING, END}.isdisjoint(TABLE.tokenize("<s> <pad> </s>"))


def test_spacing_and_wide_letters_do_not_change_the_tokens():
    assert TABLE.tokenize(" ｆｒｅｅ \n\t gift\u00a0card ") == TABLE.tokenize("free gift card") != []


def test_any_text_gives_tokens_that_the_table_has():
    for text in ("", "\x00", "𓀀" * 5000, "word " * 5000, "你好" * 300):
        ids = token_ids(TABLE, text)
        assert (ids[0], ids[-1]) == (START, END) and len(ids) <= MAX_TOKENS and max(ids) < len(TABLE)
