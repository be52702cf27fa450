"""Builds an alert: a stable id, and an excerpt that holds what the reasons point to."""

from datetime import UTC, datetime, timedelta
from typing import Any

from xxhash import xxh3_128_hexdigest

from streamstylo.detectors.base import Detector, Reading
from streamstylo.events import Post, Probe
from streamstylo.results import Alert, Evidence, Finding, Reason
from streamstylo.text.markup import split_parts

SHOWN_CHARS = 20_000
EXCERPT_CHARS, LEAD_CHARS = 400, 80
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def shown_text(post: Post) -> str:
    """The post without markup, on one line: its own words, then what they hide or quote."""
    own, quoted, aside, hidden = split_parts(post.text)
    links = [link for link in dict.fromkeys([*hidden, *post.links]) if link not in own]
    quotes = [f"> {quote}" for quote in (" ".join(quoted), post.quoted) if quote.strip()]
    return " ".join(" ".join([own, *aside, *links, *quotes]).split())[:SHOWN_CHARS]


def explained_alert(
    detector: Detector, reading: Reading, measure: Any, memory: Any, finding: Finding, occasion: object, model: str
) -> Alert:
    """The alert of the post that `detector` has just judged."""
    shown = shown_text(reading.post)
    return _build_alert(
        detector.name,
        reading.post,
        occasion=occasion,
        now=reading.now,
        score=finding.score or 0.0,
        reasons=detector.explain(reading, measure, memory, shown),
        evidence=detector.evidence(reading, memory),
        shown=shown,
        model=model,
    )


def probe_alert(probe: Probe, now: float | None, model: str) -> Alert:
    return _build_alert(
        "probe",
        Post(probe.account, "", probe.id),
        occasion=None,
        now=now,
        score=1.0,
        reasons=[Reason("A probe: the path from posts to alerts works.", "probe", 1.0)],
        evidence=Evidence(0, 0),
        shown="",
        model=model,
    )


def _build_alert(
    detector: str,
    post: Post,
    *,
    occasion: object,
    now: float | None,
    score: float,
    reasons: list[Reason],
    evidence: Evidence,
    shown: str,
    model: str,
) -> Alert:
    """`occasion` tells apart the alerts of one post id, such as its revisions, and must be the same on a replay."""
    first = next((reason.marks[0][0] for reason in reasons if reason.marks), 0)
    start = 0 if first < EXCERPT_CHARS - LEAD_CHARS else min(first - LEAD_CHARS, max(0, len(shown) - EXCERPT_CHARS))
    end = start + EXCERPT_CHARS
    excerpt = "…" * (start > 0) + shown[start:end] + "…" * (end < len(shown))
    shift = (start > 0) - start
    for reason in reasons:
        reason.marks = sorted((low + shift, high + shift) for low, high in reason.marks if start <= low and high <= end)
    seconds = now if post.ts is None else post.ts
    return Alert(
        id=xxh3_128_hexdigest(repr((detector, post.account, post.id, occasion)).encode()),
        detector=detector,
        account=post.account,
        post_id=post.id,
        channel=post.channel,
        ts=None if seconds is None else (EPOCH + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z"),
        score=score,
        reasons=reasons,
        evidence=evidence,
        excerpt=excerpt,
        model=model,
    )
