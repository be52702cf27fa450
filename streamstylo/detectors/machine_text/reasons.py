"""The grounds of a verdict on machine text: what a moderator reads, and the posts to check it against."""

from collections.abc import Callable
from typing import NamedTuple

from streamstylo.detectors.base import PostContext
from streamstylo.detectors.evidence import excerpt_of
from streamstylo.detectors.machine_text.model import KINDS, MAX_CHARS, RECIPE
from streamstylo.detectors.machine_text.pool import Pool
from streamstylo.detectors.reasons import MIN_WEIGHT, quote, reason, telling_phrases
from streamstylo.features.ngrams import Array
from streamstylo.results import Evidence, Reason
from streamstylo.text.cleaning import clean

SHOWN_POSTS = 4  # beside the alerted one: enough to show a manner of writing


class Grounds(NamedTuple):
    kind: str
    flagged: bool
    alone: bool  # the post is flagged by itself, and not the account
    pool: Pool
    mean: float
    logit: float  # of the post
    from_encoder: float
    from_labels: float


def explain(
    grounds: Grounds, reading: PostContext, shown: str, pull: Callable[[Array], Array], ranks: Array
) -> tuple[list[Reason], Evidence]:
    kind, seen = KINDS[grounds.kind], Evidence(round(grounds.pool.posts), round(grounds.pool.words))
    subject = "This post reads" if seen.posts == 1 else f"The account's last {seen.posts} posts read"
    if not grounds.flagged:
        return [reason(f"{subject} too little like {kind} ({seen.words} words).", "account.mean", grounds.mean)], seen
    # Each stored post keeps its logit, so the posts that weighed most can be shown.
    judged = [(s.signals[grounds.kind]["post"], s) for s in reading.history if grounds.kind in s.signals]
    if grounds.alone:
        seen = Evidence(1, reading.text.words, [excerpt_of(s.post, s.now) for _, s in judged[-SHOWN_POSTS:]])
        reasons = [reason(f"This post by itself reads like {kind} ({seen.words} words).", "post", grounds.logit)]
    else:
        judged = judged[max(0, len(judged) + 1 - seen.posts) :]
        strongest = sorted(sorted(range(len(judged)), key=lambda n: judged[n][0])[-SHOWN_POSTS:])
        seen.latest = [excerpt_of(judged[n][1].post, judged[n][1].now) for n in strongest]
        text = f"{subject} like {kind} ({seen.words} words)."
        if grounds.kind == "translated":
            text += " Many people write through a translator; this alone is no abuse."
        reasons = [reason(text, "account.mean", grounds.mean)]
    if seen.earlier or seen.latest:
        seen.latest.append(excerpt_of(reading.post, reading.now))
    if places := telling_phrases(shown[: 2 * MAX_CHARS], lambda word: clean(word).prose, RECIPE, pull, ranks):
        reasons.append(reason(f"Wording common in {kind}: {quote(shown, places)}.", "wording", grounds.logit, places))
    if grounds.from_encoder > 0:
        text = "A closer reading of the sentences by the language model agrees."
        reasons.append(reason(text, "encoder", grounds.from_encoder))
    if grounds.from_labels > MIN_WEIGHT:
        reasons.append(reason("It resembles posts that your moderators marked.", "labels", grounds.from_labels))
    return reasons, seen
