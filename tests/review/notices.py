"""Made-up notices, for tests that need no models."""

from streamstylo.results import Alert, Evidence, Raised, Reason
from streamstylo.review import recording


def raised(account, case=None, detector="spam", score=0.9, text="buy now", feature="wording", number=0, **fields):
    alert = Alert(
        id=f"{detector}/{account}/{number}",
        detector=detector,
        account=account,
        post_id=f"{account}-{number}",
        channel="general",
        ts=None,
        score=score,
        reasons=[Reason(f"It says “{text}”.", feature, 1, [(0, 3)])],
        evidence=Evidence(1, 2),
        excerpt=text,
        model="m",
        case=case or f"{detector}-{account}",
        **fields,
    )
    return Raised(alert, [])


def store(database, notices, received=1000.0):
    recording.record(database, [(received, notice) for notice in notices])
