"""An account's evidence: a mean of its recent posts' logits, which saturates, as a writer's posts all err one way."""

from math import sqrt

from msgspec import Struct

FULL_WEIGHT_WORDS = 12  # about a sentence; a shorter post counts in proportion, and a longer one by the root
KEPT_PER_POST = 0.92  # a memory of about 12 posts, so evidence cannot pile up against a steady honest writer
MIN_LOGIT, MAX_LOGIT = -5.0, 10.0  # no single post may decide an account's mean for long
PRIOR_WEIGHT = 1.5  # in posts: one odd post must not flag an account
MIN_POOLED_WORDS = 20  # an account is not judged on less than a sentence or two
MIN_LEAD = -1.0  # as a mean logit: an account is left to the other kind of machine text if that fits it so much better
SHIFT_STEP = 0.25  # so that about the last four closer readings set the shift


class Pool(Struct, array_like=True, gc=False):
    total: float = 0.0  # these three and `lead` are fading sums
    weight: float = 0.0
    posts: float = 0.0
    words: float = 0.0
    encoded: bool = False  # whether the encoder has read one of the posts
    lead: float = 0.0  # how much better this kind of machine text fits than the other
    shift: float = 0.0  # what the encoder adds to this account's logits, which is assumed for the posts it skips

    def plus(self, logit: float, words: int, lead: float, max_weight: float) -> "Pool":
        weight = words / FULL_WEIGHT_WORDS
        kept, weight = (KEPT_PER_POST**weight, weight) if weight < 1 else (KEPT_PER_POST, min(sqrt(weight), max_weight))
        logit = MIN_LOGIT if logit < MIN_LOGIT else MAX_LOGIT if logit > MAX_LOGIT else logit
        return Pool(
            self.total * kept + weight * logit,
            self.weight * kept + weight,
            self.posts * kept + 1.0,
            self.words * kept + words,
            self.encoded,
            self.lead * kept + weight * lead,
            self.shift,
        )

    def note_encoding(self, shift: float) -> None:
        self.encoded, self.shift = True, self.shift + SHIFT_STEP * (shift - self.shift)

    @property
    def fits_other_kind(self) -> bool:
        return self.lead < MIN_LEAD * self.weight

    def mean(self, prior: float) -> float:
        """Drawn towards the prior while there is little evidence."""
        return (self.total + PRIOR_WEIGHT * prior) / (self.weight + PRIOR_WEIGHT)
