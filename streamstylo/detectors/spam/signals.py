"""The named signals of spam, each with the sentence that an alert shows. `train` fits their weights."""

from collections.abc import Mapping
from math import exp, log1p

from msgspec import Struct

RAISING = {
    "wording": "Wording common in spam: {}.",
    "wording.name": "The display name reads like an advert: “{}”.",
    "wording.joined": "Read together, the account's last {} posts are like spam.",
    "disguises": "Look-alike, hidden or spaced-out letters disguise it in {} of its words.",
    "phone": "It gives a phone number in pieces or in odd digits, as if to pass a filter.",
    "tags": "It is stuffed with {} hashtags or tickers.",
    "link.unfamiliar": "It links to {}, which is not well known and which few members here have shared.",
    "link.pitch": "A few words lead to {}, a site that few members here have shared.",
    "link.lookalike": "It links to {}, which imitates {}.",
    "link.brand": "It links to {}, which uses the name of {} and is another site.",
    "link.masked": "A link shows {} and leads to {}.",
    "link.concealed": "A link to {} is hidden behind a mark or a space.",
    "link.anchored": "A link to {} lies behind other words or a button.",
    "link.quoted": "It quotes an earlier post, with a link to {} that the post did not have.",
    "link.button": "It is a picture with a link to {} that its text does not show.",
    "link.shortener": "A link's target is hidden by {}.",
    "link.invite": "It invites to a group or a private chat on {}.",
    "link.download": "It links to a download on {}.",
    "link.password": "It gives a password with a download, which keeps virus scanners from looking inside.",
    "link.ip_address": "It links to a bare IP address, {}.",
    "link.name": "The display name holds a link to {}.",
    "link.labelled": "Your moderators marked another post with {} as spam.",
    "link.first": "It is the account's first link.",
    "link.dormant": "The account comes back with a link after {} days of silence.",
    "edit.link": "An edit added a link to {}.",
    "edit.late": "The link was added {} hours after the post was written.",
    "edit.switched": "An edit replaced the post's words and added a link.",
    "channels": "The account sent this to {} channels within seconds.",
    "channels.short": "The account sent these few words to {} channels within seconds.",
    "channels.slow": "The account sent this to {} channels within ten minutes.",
    "mentions": "It mentions {} accounts.",
    "everyone": "It pings everyone.",
    "everyone.link": "It calls everyone to a link.",
    "burst": "The account sent about {} posts in half a minute.",
    "repeats": "The account has sent this same text {} times in its last few posts.",
    "copies": "The account has copied {} posts of other people.",
    "campaign.wording": "{} other accounts have just posted nearly the same words.",
    "campaign.verbatim": "{} other accounts posted this long text word for word.",
    "campaign.link": "{} other accounts have just posted the same link.",
    "campaign.both": "{} other accounts posted the same words with the same link.",
    "history": "The account has just posted other spam.",
    "owner.unlike": "It is not written in the style of the account's earlier posts.",
}
LOWERING = {
    "owner.like": "The account has long written like this.",
    "owner.length": "It is a long post in the style of an account that often writes long ones.",
    "owner.style": "It is written in the style of the account's earlier posts.",
    "platform": "Established members here often write like this.",
}
# What an honest member's ordinary post may have. Any other signal costs the account its trust.
ROUTINE = frozenset(
    {"wording", "link.unfamiliar", "link.pitch", "link.anchored", "link.first", "tags", "burst", *LOWERING}
)
# On an established account, these say that someone else is using it.
OUT_OF_CHARACTER = frozenset({"owner.unlike", "link.first", "link.dormant", "channels", "campaign.both"})
DOUBTFUL_WORDING = 3.0  # logits above the median honest post, which few honest posts reach
MAX_EXPONENT = 30  # beyond it, softplus is its argument


class Signals(Struct, gc=False):
    values: dict[str, float] = {}
    details: dict[str, tuple[object, ...]] = {}  # what each sentence names

    def add(self, name: str, value: float, *details: object) -> None:
        """Keeps the strongest of a name, and nothing of a value of 0 or less."""
        if value > self.values.get(name, 0):
            self.values[name], self.details[name] = float(value), details


class SignalWeights(Struct, frozen=True):
    """A logistic regression, shifted so that its logit is 0 at the default threshold."""

    bias: float
    weights: dict[str, float]

    def logit(self, values: Mapping[str, float]) -> float:
        total, weights = self.bias, self.weights
        for name, value in values.items():
            total += weights.get(name, 0.0) * value
        return total

    def share(self, values: Mapping[str, float], prefix: str) -> float:
        """What the signals whose names start so add to the logit."""
        return sum(self.weights.get(name, 0.0) * value for name, value in values.items() if name.startswith(prefix))


def wording_value(logit: float) -> float:
    """Softplus: very ordinary words excuse no behaviour, so the scale flattens below the median honest post."""
    return logit if logit > MAX_EXPONENT else log1p(exp(logit))
