"""Builds an alert: a stable id, and an excerpt that holds what the reasons point to."""

from typing import Any

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from streamstylo.detectors.base import Assessment, Detector, PostContext
from streamstylo.detectors.evidence import shown_text, shown_time
from streamstylo.events import Post, Probe
from streamstylo.results import Alert, Evidence, Finding, Reason

Grounds = tuple[list[Reason], Evidence]

EXCERPT_CHARS, LEAD_CHARS = 400, 80  # a few lines of a review queue, with one line before the first mark
ABSTENTIONS: dict[str | None, str] = {
    "too_short": "There are too few words to tell.",
    "no_history": "The account has too little history in this language.",
    "unsupported_language": "The detector does not know this language.",
    "not_authored": "The words are not the account's own.",
}


def alert_id(detector: str, post: Post, digest: int | None, number: int | None) -> str:
    """The same on a replay. The digest tells a post's revisions apart, and the number posts without an id."""
    occasion = None if digest is None else (digest, number if post.id is None else None)
    return xxh3_128_hexdigest(repr((detector, post.account, post.id, occasion)).encode())


def explain(
    detector: Detector, reading: PostContext, measure: Any, memory: Any, answer: Finding | Assessment, shown: str
) -> Grounds:
    """The grounds of what `judge` has just answered, whether it is a flag or not."""
    finding, seen = answer.finding if isinstance(answer, Assessment) else answer, Evidence(1, reading.text.words)
    if finding.verdict == "abstain":
        return [Reason(ABSTENTIONS.get(finding.reason, "The detector gave no verdict."), "abstain", 0.0)], seen
    if isinstance(answer, Assessment):
        return answer.explain(shown)
    if finding.verdict == "flag":
        return detector.explain(reading, measure, memory, shown), seen
    return [Reason("The score is below the threshold.", "score", 0.0)], seen


def probe_alert(probe: Probe, now: float | None, model: str) -> Alert:
    post = Post(probe.account, "", probe.id)
    grounds = [Reason("A probe: the path from posts to alerts works.", "probe", 1.0)], Evidence(0, 0)
    return build_alert(alert_id("probe", post, None, None), "probe", post, now, 1.0, grounds, model)


def build_alert(
    identity: str,
    detector: str,
    post: Post,
    now: float | None,
    score: float,
    grounds: Grounds,
    model: str,
    campaign: str | None = None,
) -> Alert:
    (reasons, evidence), shown = grounds, shown_text(post)
    first = next((reason.marks[0][0] for reason in reasons if reason.marks), 0)
    start = 0 if first < EXCERPT_CHARS - LEAD_CHARS else min(first - LEAD_CHARS, max(0, len(shown) - EXCERPT_CHARS))
    end = start + EXCERPT_CHARS
    excerpt = "…" * (start > 0) + shown[start:end] + "…" * (end < len(shown))
    shift = (start > 0) - start
    reasons = [
        replace(r, marks=sorted((low + shift, high + shift) for low, high in r.marks if start <= low and high <= end))
        for r in reasons
    ]
    return Alert(
        id=identity,
        detector=detector,
        account=post.account,
        post_id=post.id,
        channel=post.channel,
        ts=shown_time(post, now),
        score=score,
        reasons=reasons,
        evidence=evidence,
        excerpt=excerpt,
        model=model,
        campaign=campaign,
        name=post.name or None,
        url=post.url or None,
        channel_name=post.channel_name or None,
        attachments=post.attachments,
    )
