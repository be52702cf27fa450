"""What release 0.1.0 was given, to write the fixture. In a checkout of that release:

    python -m streamstylo scan EVENTS --depth fast --state state && tar czf state-0.1.0.tar.gz state

`python -m tests.migrations.events` prints the events.
"""

import json

from tests.samples import ADVERT, GENERATED, INTRUDER, NUISANCE, ORDINARY, OWNER, START

LINK = "have a look at this one https://zorb.example/go"
TIMELINES = {
    "owner": OWNER,
    "stolen": OWNER + INTRUDER[:-1],
    "bot": [ADVERT, *ORDINARY, *ORDINARY],
    "machine": GENERATED[:-1],
    "nuisance": NUISANCE[:2],
    **{f"new{n}": [LINK] for n in range(12)},
}
_posts = [(account, n, text) for account, texts in TIMELINES.items() for n, text in enumerate(texts)]
POSTS = [
    {"id": f"{account}-{n}", "account": account, "text": text, "ts": START + 60 * place}
    for place, (account, n, text) in enumerate(_posts)
]
END = POSTS[-1]["ts"]
LABELS = [
    {"type": "feedback", "post_id": "nuisance-0", "account": "nuisance", "detector": "spam", "label": True},
    {"type": "feedback", "post_id": "owner-20", "account": "owner", "detector": "mismatch", "label": True},
    {"type": "feedback", "post_id": "machine-0", "account": "machine", "detector": "generated", "label": False},
    {"type": "feedback", "post_id": "gone", "detector": "spam", "label": False, "text": ORDINARY[0]},
]
EVENTS = [*POSTS, {"type": "delete", "id": "nuisance-1", "account": "nuisance"}, *LABELS]

if __name__ == "__main__":
    print(*map(json.dumps, EVENTS), sep="\n")
