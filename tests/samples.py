"""Invented posts for tests, all model-written. Most come from the demo's sample."""

import json

from streamstylo.demo import SAMPLE
from streamstylo.events import Feedback, Post

RECORDS = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]


def texts_of(account):
    return [record["text"] for record in RECORDS if record["account"] == account]


def posts_by(account, texts, first=0, **fields):
    return [Post(account, text, f"{account}-{n}", **fields) for n, text in enumerate(texts, first)]


ADVERT = "CONGRATULATIONS! You have won a £1000 cash prize! Claim your FREE reward now at http://prize.example/win"
GENERATED = texts_of("garden_sage")
TRANSLATED = texts_of("plot_30")
OWNER = [text for text in texts_of("rory_b") if not text[0].isupper()]
INTRUDER = [text for text in texts_of("rory_b") if text[0].isupper()]

# One account's posts that end in each detector's alert.
TIMELINES = {"spam": [ADVERT], "generated": GENERATED, "translated": TRANSLATED, "mismatch": OWNER + INTRUDER}

# What each planted account of the demo is there to show.
PLANTED = {
    "prize_desk_88": "spam",
    "coin_mentor": "spam",
    "best_followers": "spam",
    "garden_sage": "generated",
    "plot_30": "translated",
    "rory_b": "mismatch",
}
HONEST = [record["text"] for record in RECORDS if record["account"] not in PLANTED]
ONLY_SPAM = {name: {"mode": "off"} for name in ("generated", "translated", "mismatch")}
START = 1_767_261_601.0  # a second past ten on 1 January 2026

# A platform's own nuisance, which no shipped model knows, and its ordinary talk.
_SPOTS = ["by the pond", "at the gate", "near the shed", "behind the hall", "on the green", "in the lane"]
_DAYS = ["today", "tonight", "tomorrow", "on monday", "on friday", "this weekend", "after lunch"]
NUISANCE = [f"zorblat trading circle meets {spot} {day}, bring zorblat tokens" for spot in _SPOTS for day in _DAYS]
ORDINARY = [f"we are weeding the beds {spot} {day}, bring your own gloves" for spot in _SPOTS for day in _DAYS]


def finding(engine, detector, text, account="newcomer", **fields):
    return engine.process([Post(account, text, **fields)]).verdicts[0].detectors[detector]


def labelled(detector, texts, label, prefix=""):
    """Each text as a post of its own account, followed by its label."""
    events = []
    for n, text in enumerate(texts):
        name = f"{prefix}{label}{n}"
        events += [Post(name, text, name), Feedback(name, detector, label)]
    return events


def member(account, first=0):
    """A clean history without links, over the hours from START. Each value of `first` words it differently."""
    texts = [text.split() for text in HONEST if "http" not in text and len(text) > 25][:25]
    turned = [" ".join(words[first % len(words) :] + words[: first % len(words)]) for words in texts]
    return [Post(account, f"{text} {'ha' * first}", ts=START + 3000 * n + first) for n, text in enumerate(turned)]


def causes(engine, *posts):
    """The features behind the first spam alert that these posts raise, if any."""
    alerts = [alert for alert in engine.process(posts).alerts if alert.detector == "spam"]
    return [reason.feature for alert in alerts[:1] for reason in alert.reasons]
