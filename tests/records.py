"""Events as dictionaries, and JSON Lines."""

import json


def post(post_id, account, text, **fields):
    return {"id": post_id, "account": account, "text": text, **fields}


def label(post_id, value=True, detector="spam", **fields):
    return {"type": "feedback", "post_id": post_id, "detector": detector, "label": value, **fields}


def json_lines(records):
    """A string stands as it is, for a line that is not JSON."""
    return "".join(f"{record if isinstance(record, str) else json.dumps(record)}\n" for record in records)


def parse_lines(text):
    return [json.loads(line) for line in text.splitlines()]
