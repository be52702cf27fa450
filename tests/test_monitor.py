from datetime import datetime

import numpy as np
import pytest

from streamstylo import BadRecord, Monitor, UserError
from tests.samples import ADVERT


def test_a_bad_record_is_named_and_nothing_is_applied():
    with Monitor(depth="fast") as monitor:
        with pytest.raises(BadRecord, match="account"):
            monitor.process([{"id": 1, "account": "a", "text": ADVERT}, {"text": "no account"}])
        assert [alert.post_id for alert in monitor.process([{"id": 1, "account": "a", "text": ADVERT}]).alerts] == ["1"]


def test_values_as_a_program_has_them():
    record = {"id": np.int64(7), "account": "a\ud800", "text": f"{ADVERT} \ud83d", "ts": datetime(2026, 1, 31, 10)}
    with Monitor(depth="fast") as monitor:
        [alert] = monitor.process([record]).alerts
        assert (alert.post_id, alert.account, alert.ts) == ("7", "a\ufffd", "2026-01-31T10:00:00Z")
        assert monitor.score("b", record["text"]).alerts == ["spam"]
        with pytest.raises(BadRecord, match="a value of type bytes"):
            monitor.score("a", b"hello")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"plugins": ["nowhere:Thing"]}, "Cannot load the plug-in"),
        ({"plugins": ["builtins:dict"]}, "must give a streamstylo.Detector"),
        ({"model": "no-such-folder"}, "Cannot read the bundle manifest"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(UserError, match=message):
        Monitor(**settings)
