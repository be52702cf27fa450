import doctest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.text import cleaning, folding
from streamstylo.text.cleaning import PROSE_CHARACTERS, clean
from streamstylo.text.folding import PLAIN_CHARACTERS, UNUSUAL_RUN
from streamstylo.text.language import identify
from streamstylo.text.links.parsing import parse_link


@pytest.mark.parametrize("module", [cleaning, folding])
def test_the_examples_in_docstrings_hold(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


@pytest.mark.parametrize(
    ("text", "authored"),
    [
        ("<p>Tea &amp; <b>cake</b></p><p>at four</p>", "Tea & cake\n\nat four"),
        ('<?xml version="1.0"?><note lang="en">hello</note>', "hello"),
        ("if a<b and List<String> x", "if a<b and List<String> x"),
        ("see https://docs.example/a?x=1&copy=2.", "see [link]."),
        ("see [the notes](https://docs.example/a)", "see the notes"),
        ("https://pics.example/cat.png <img src='x.png'>", "[image] [image]"),
        ("write to kim@mail.example or @kim", "write to [email] or [user]"),
        ("commit 9fce5b6e, order 12345678", "commit [key], order 12345678"),
        ("edit main.py first", "edit main.py first"),
        ("run `ls -l` then\n```sh\nrm x\n```", "run [code] then\n[code]"),
        ("On Monday, Kim wrote:\n> earlier\r\nI agree", "I agree"),
        ("<blockquote>earlier</blockquote>I agree", "I agree"),
        ("I agree\n-- \nKim, plot 4", "I agree"),
        ("I agree\n-----Original Message-----\nearlier", "I agree"),
        (">_< sorry", ">_< sorry"),
        ("wait… it’s  FINE", "wait… it’s  FINE"),
    ],
)
def test_the_authors_own_characters(text, authored):
    cleaned = clean(text)
    assert cleaned.authored == authored


def test_prose_has_no_tags_hashtags_emoji_or_typography():
    assert clean("@kim “Great”  day 🎉 #sunny\nhttps://a.example/x it’s here").prose == '"Great" day it\'s here'


def test_spam_sees_code_signatures_and_hidden_links_but_not_quotes():
    cleaned = clean('> old\n<a href="https://www.Cash.example/x">here</a> `loans`\n-- \nCall 555', ["http://b.example"])
    assert cleaned.folded == "here loans -- call 000"
    assert cleaned.quoted == "old"


def test_a_links_host_is_not_fooled_by_a_user_name():
    assert [parse_link(link).host for link in clean("http://good.example@Evil.example:80/a").links] == ["evil.example"]


@pytest.mark.parametrize(
    "text",
    [
        "frее mоnеy nоw",
        "𝐟𝐫𝐞𝐞 𝓶𝓸𝓷𝓮𝔂 ｎｏｗ",
        "ⓕⓡⓔⓔ 🅼🅾🅽🅴🆈 ɴᴏᴡ",
        "fr\u200dee mo\ufeffney n\U000e0020ow",
        "f̶r̶e̶e̶ m̲o̲n̲e̲y̲ now",
        "f r e e  m o n e y  n o w",
        "f.r.e.e m-o-n-e-y now",
    ],
)
def test_disguises_fold_to_the_plain_words_and_are_counted(text):
    cleaned = clean(text)
    assert cleaned.folded == "free money now"
    assert cleaned.disguises > 0


def test_latin_letters_in_russian_words_fold_to_cyrillic():
    assert clean("Пpивeт вceм, paбoтa на дому").folded == "привет всем, работа на дому"


@pytest.mark.parametrize("text", ["नमस्ते दुनिया", "Tiếng Việt có dấu", "мой API-ключ", "5 μm", "🇩🇪🇫🇷 ❤️ 1️⃣", "a b or c"])
def test_ordinary_writing_is_no_disguise(text):
    assert clean(text).disguises == 0


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("The meeting has moved to the other room", "en"),
        ("La reunión se ha trasladado a la otra sala", "es"),
        ("Das Treffen wurde in den anderen Raum verlegt", "de"),
        ("The meeting\x00 has moved \ufffe to the other room", "en"),
        ("ok", "und"),
        ("", "und"),
    ],
)
def test_language(text, lang):
    assert identify(text) == lang


PIECES = [
    "<a href='",
    "</a>",
    "<code>",
    "```",
    "`",
    "> ",
    "\n",
    "&#0;",
    "&#xd800;",
    "[x](http://",
    ")",
    "@",
    ".",
    "\u0301",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=20).map("".join))
def test_any_text_gives_views_that_can_be_stored(text):
    cleaned = clean(text)
    views = cleaned.authored + cleaned.prose + cleaned.folded + cleaned.quoted
    assert views.encode(errors="replace").decode() == views
    assert cleaned.folded == " ".join(cleaned.folded.split())
    assert identify(cleaned.prose).isascii()


def test_no_table_would_change_the_letters_that_conversions_skip():
    skipped = UNUSUAL_RUN.sub("", "".join(map(chr, range(128, 0xD800))))
    assert "я" in skipped and "中" in skipped
    assert skipped.translate(PLAIN_CHARACTERS) == skipped == skipped.translate(PROSE_CHARACTERS)
