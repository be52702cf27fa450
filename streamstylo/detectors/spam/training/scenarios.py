"""Staged behaviour, abusive and honest, acted out with held-back texts.

No public corpus labels behaviour. Each scenario's share is thus an assumption of how common it is, on a scale where
all single spam posts have 1. The real timelines and labelled posts show how often honest people give the same signals.
"""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from streamstylo.detectors.spam.link_signals import IMITATED
from streamstylo.events import DAY, HOUR, Post
from streamstylo.text.links import known

CROWD = 10  # accounts; a wave's signals stop growing at about this size
SHORT_CHARS = 70  # a cheer or a remark
NAME_CHARS = 64  # the longest display name on most platforms


class Texts:
    """Random parts for posts. Made-up links are only ever parsed."""

    def __init__(self, spam: list[str], plain: list[str], rng: Random) -> None:
        self.rng, self._spam, self._plain = rng, spam, plain

    def spam(self, most: int = 10_000) -> str:
        return self._choose(self._spam, 0, most)

    def plain(self, least: int = 0, most: int = 300) -> str:
        return self._choose(self._plain, least, most)

    def either(self, spam_share: float) -> str:
        """Some abuse has words that the models cannot tell from honest ones."""
        return self.spam() if self.rng.random() < spam_share else self.plain(most=2 * SHORT_CHARS)

    def word(self) -> str:
        return "".join(self.rng.choices("bcdfghjkmnpqrstvwz", k=9))

    def link(self, path: str = "a") -> str:
        return f"https://{self.word()}.example/{path}"

    def lookalike(self) -> str:
        name = self.rng.choice([name for domain in IMITATED if len(name := domain.partition(".")[0]) > 6])
        place = self.rng.randrange(1, len(name))
        return f"https://{name[:place]}{name[place - 1]}{name[place:]}.example/a"

    def branded(self) -> str:
        return f"https://{self.rng.choice(IMITATED).partition('.')[0]}-{self.word()}.example/a"

    def service(self) -> str:
        starts = [f"{self.rng.choice(sorted(known.SHORTENERS))}/", self.rng.choice(known.INVITES[:8]), "192.0.2.1/"]
        return self.rng.choice([*(f"https://{start}{self.word()}" for start in starts), self.link("setup.zip")])

    def _choose(self, texts: list[str], least: int, most: int) -> str:
        for text in self.rng.choices(texts, k=200):
            if least <= len(text) <= most:
                break
        return text[:most]


class Scenario(NamedTuple):
    """A post's `ts` counts from the scenario's start. Posts before `first` only set the scene."""

    is_abuse: bool
    share: float
    act: Callable[[Texts], list[Post]]
    first: int = 0
    members: float = 0.5  # the chance that its accounts have a history
    labelled_spam: bool = False  # a moderator has labelled its links


def one(text: str, ts: float = 0, **fields: object) -> list[Post]:
    return [Post("a", text, ts=ts, **fields)]  # type: ignore[arg-type]


def series(texts: list[str], gap: float, *, channels: bool = False, attachments: int = 0) -> list[Post]:
    return [
        Post("a", text, ts=n * gap, channel=str(n * channels), attachments=attachments) for n, text in enumerate(texts)
    ]


def crowd(texts: list[str]) -> list[Post]:
    return [Post(f"a{n}", text, ts=n * 20) for n, text in enumerate(texts)]


def edited(before: str, after: str, delay: float) -> list[Post]:
    return [Post("a", before, "1", 1), Post("a", after, "1", 1, edited_at=1 + delay)]


def with_link(t: Texts, text: str, delay: float) -> list[Post]:
    return edited(text, f"{text} {t.link()}", delay)


def sharing(t: Texts, words: Callable[[], str]) -> list[Post]:
    link = t.link()
    return crowd([f"{words()} {link}" for _ in range(CROWD)])


def copying(t: Texts, count: int) -> list[Post]:
    texts = [t.plain(SHORT_CHARS) for _ in range(count)]
    return crowd(texts) + [Post("b", text, ts=HOUR * (2 + n)) for n, text in enumerate(texts)]


def pinging(t: Texts, text: str, least: int, most: int) -> list[Post]:
    return one(" ".join([text, *(f"@{t.word()}" for _ in range(t.rng.randint(least, most)))]))


def tagged(t: Texts, text: str) -> list[Post]:
    return one(" ".join([text, *(f"#{t.word()}" for _ in range(t.rng.randint(5, 12)))]))


def planting(t: Texts) -> list[Post]:
    words = " ".join(t.plain(SHORT_CHARS).split())
    return crowd([words, f"> {words} {t.link()}\n\n{t.plain(30)}"])


def in_pieces(text: str) -> list[Post]:
    words = text.split()
    return series([" ".join(words[len(words) * n // 3 : len(words) * (n + 1) // 3]) for n in range(3)], 8)


def by_script(t: Texts, text: str, attachments: int = 0) -> list[Post]:
    return series([text] * 4, t.rng.uniform(1, 12), channels=True, attachments=attachments)


ABUSE = {
    "stolen account": Scenario(True, 0.15, lambda t: one(t.spam()), members=1),
    "first link": Scenario(True, 0.05, lambda t: one(f"{t.spam()} {t.link()}"), members=1),
    "dormant account": Scenario(True, 0.05, lambda t: one(f"{t.spam()} {t.link()}", 90 * DAY), members=1),
    "more spam": Scenario(True, 0.1, lambda t: series([t.spam(), t.spam(), t.spam()], HOUR), 1, members=0),
    "every channel": Scenario(True, 0.3, lambda t: by_script(t, t.either(0.5)), 2),
    "few words in every channel": Scenario(True, 0.03, lambda t: by_script(t, t.spam(19)), 2),
    "pictures in every channel": Scenario(True, 0.05, lambda t: by_script(t, "", 2), 2),
    "channel after channel": Scenario(True, 0.05, lambda t: series([t.spam()] * 4, 90, channels=True), 1),
    "flood": Scenario(True, 0.1, lambda t: series([t.plain(1, 40)] * 12, 1), 8),
    "repeated advert": Scenario(True, 0.05, lambda t: series([t.spam()] * 5, HOUR), 2),
    "mass mention": Scenario(True, 0.1, lambda t: pinging(t, t.either(0.3), 18, 60)),
    "ping and link": Scenario(True, 0.15, lambda t: one(f"@everyone {t.either(0.6)} {t.link()}")),
    "phone number in pieces": Scenario(True, 0.05, lambda t: one(f"{t.either(0.4)} +1.5.5.5.0.1.0.0.1.9.9")),
    "tag stuffing": Scenario(True, 0.05, lambda t: tagged(t, t.spam())),
    "ping": Scenario(True, 0.05, lambda t: one(f"@everyone {t.spam()}")),
    "wave": Scenario(True, 1.2, lambda t: crowd([t.spam()] * CROWD), 1),
    "wave of one comment": Scenario(True, 0.15, lambda t: crowd([t.plain(SHORT_CHARS + 10)] * CROWD), 3, 0),
    "wave with a link": Scenario(True, 0.15, lambda t: crowd([f"{t.plain(15)} {t.link()}"] * CROWD), 3),
    "reworded wave": Scenario(True, 0.1, lambda t: sharing(t, t.spam), 2),
    "copied comments": Scenario(True, 0.1, lambda t: copying(t, 4), 6, members=0),
    "look-alike": Scenario(True, 0.2, lambda t: one(f"{t.either(0.4)} {t.lookalike()}")),
    "borrowed name": Scenario(True, 0.1, lambda t: one(f"{t.either(0.9)} {t.branded()}")),
    "masked link": Scenario(True, 0.15, lambda t: one(f"{t.either(0.4)} [{t.rng.choice(IMITATED)}/a]({t.link()})")),
    "concealed link": Scenario(True, 0.1, lambda t: one(f"{t.plain()} [.]({t.link()})")),
    "link behind words": Scenario(True, 0.03, lambda t: one(t.spam(), links=(t.link(),))),
    "picture and button": Scenario(True, 0.05, lambda t: one("", links=(t.link(),), attachments=1), members=0),
    "invite, shortener or download": Scenario(True, 0.2, lambda t: one(f"{t.spam()} {t.service()}")),
    "locked download": Scenario(True, 0.05, lambda t: one(f"{t.either(0.3)} {t.link('fix.zip')} password: {t.word()}")),
    "link put into a quotation": Scenario(True, 0.1, planting, 1, members=0),
    "labelled link": Scenario(True, 0.2, lambda t: one(f"{t.either(0.3)} {t.link()}"), labelled_spam=True),
    "switched by an edit": Scenario(True, 0.08, lambda t: edited(t.plain(30), f"{t.either(0.3)} {t.link()}", 300), 1),
    "link added late": Scenario(True, 0.08, lambda t: with_link(t, t.either(0.3), 2 * DAY), 1),
    "advert added": Scenario(True, 0.05, lambda t: edited(w := t.plain(), f"{w} {t.spam()} {t.link()}", 300), 1),
    "advert as a name": Scenario(True, 0.1, lambda t: one(t.plain(), name=t.spam(NAME_CHARS)), members=0),
    "link as a name": Scenario(True, 0.03, lambda t: one(t.plain(), name=t.service()), members=0),
    "advert in pieces": Scenario(True, 0.05, lambda t: in_pieces(t.spam(150)), 2, members=0),
}
HONEST = {
    "cheering crowd": Scenario(False, 1.0, lambda t: crowd([t.plain(35, SHORT_CHARS)] * CROWD), 1),
    "crowd that shares news": Scenario(False, 0.5, lambda t: sharing(t, lambda: t.plain(most=SHORT_CHARS)), 1),
    "one copy": Scenario(False, 0.3, lambda t: crowd([t.plain(SHORT_CHARS)] * 2), 1),
    "cross-post": Scenario(False, 0.3, lambda t: series([t.plain()] * 3, t.rng.uniform(25, 200), channels=True), 1),
    "greeting": Scenario(False, 0.1, lambda t: series([t.plain(2, 19)] * 5, t.rng.uniform(5, 30), channels=True), 2),
    "same link again": Scenario(False, 0.1, lambda t: series([f"{t.plain()} {t.link()}"] * 3, HOUR), 2),
    "announcement": Scenario(False, 0.1, lambda t: one(f"@everyone {t.plain(30)}"), members=1),
    "announcement with a link": Scenario(False, 0.02, lambda t: one(f"@everyone {t.plain(30)} {t.link()}"), members=1),
    "fast typing": Scenario(False, 1.0, lambda t: series([t.plain(most=SHORT_CHARS) for _ in range(12)], 2), 7),
    "tagged post": Scenario(False, 0.2, lambda t: tagged(t, t.plain())),
    "team": Scenario(False, 0.1, lambda t: pinging(t, t.plain(), 6, 12)),
    "newcomer's link": Scenario(False, 0.2, lambda t: one(f"{t.plain()} {t.link()}"), members=0),
    "locked archive": Scenario(False, 0.01, lambda t: one(f"{t.plain()} {t.link('logs.zip')} password: {t.word()}")),
    "article with a source": Scenario(False, 1.0, lambda t: one(f"{t.plain(300, 2000)} {t.link()}"), members=0),
    "fan site": Scenario(False, 0.2, lambda t: one(f"{t.plain()} {t.branded()}")),
    "invite, shortener or download": Scenario(False, 0.1, lambda t: one(f"{t.plain()} {t.service()}")),
    "forgotten link": Scenario(False, 0.2, lambda t: with_link(t, t.plain(), 60), 1),
    "link added to an old post": Scenario(False, 0.015, lambda t: with_link(t, t.plain(), 2 * DAY), 1),
    "similar name by chance": Scenario(False, 0.005, lambda t: one(f"{t.plain()} {t.lookalike()}")),
    "after a false alarm": Scenario(False, 0.3, lambda t: series([t.spam(), t.plain(), t.plain()], HOUR), 1),
    "long name": Scenario(False, 0.3, lambda t: one(t.plain(), name=t.plain(12, 40)), members=0),
    "own site as a name": Scenario(False, 0.03, lambda t: one(t.plain(), name=t.link()), members=0),
    "sentence in pieces": Scenario(False, 0.3, lambda t: in_pieces(t.plain(30, 150)), 2, members=0),
}
