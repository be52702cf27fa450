"""Reads times as platforms and spreadsheets write them. A time without a zone is UTC."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from streamstylo.errors import BadRecord
from streamstylo.settings.source import DateOrder

# Just short of the last day that `datetime` holds, in any zone.
MAX_TIME = datetime(9999, 12, 30, tzinfo=UTC).timestamp()

_NO_TIME = {"", "-", "null", "none", "nan", "nat", "na", "n/a"}
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:[0-2]\d[0-5]\d[0-5]\d)?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:+./-])(\d{1,2})([-/. ]) ?(\d{1,2})\2 ?\d{2}(?:\d{2})?(?![\d:])")
_YEAR_FIRST = re.compile(r"\d{4}\D")
_NUMERIC = re.compile(r"[\d\s:+,./TZ-]{1,40}")
# Dropped before parsing: a zone's long name, and the GMT of GMT+1, which dateutil reads as an hour behind.
_ZONE_WORDS = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|(?<=[+-]\d{4}) \([^()]*\)$")
# A date, then a clock, then at most AM or PM, a zone and a year.
_WITH_CLOCK = re.compile(
    r"(?P<hour>[^:+]*[\w,][ T]\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
    r"(?P<rest>(?: ?[AaPp][Mm])?(?: ?[+-]\d\d:?\d\d| ?[A-Z]{1,4})?(?: \d{4})?)"
)
_CJK_UNITS = str.maketrans("年月日", "// ")
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
_NO_DATE = datetime(1, 1, 1)


class AmbiguousDate(BadRecord):
    """The day and the month could be either way round."""


class TimeReader:
    """Turns a time into seconds since 1970.

    A time before 1970 or after 9999 becomes None: clients set their own clocks, and the post must still be read.
    `orders_seen` collects what the dates that can be read only one way say about the others.
    """

    def __init__(self, order: DateOrder | None = None) -> None:
        self.order = order
        self.orders_seen: set[DateOrder] = set()

    def seconds(self, value: object) -> float | None:
        if isinstance(value, str):
            try:
                if value[4:5] == "-":  # fromisoformat would also take some runs of digits that are Unix times
                    return _from_moment(datetime.fromisoformat(value))
            except ValueError:
                pass
            return self._from_spelling(value.strip())
        if value is None:
            return None
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _from_number(value)
        raise BadRecord("the time must be a date or a number")

    def _from_spelling(self, text: str) -> float | None:
        if text.lower() in _NO_TIME:
            return None
        if len(text) > 80:
            raise _unreadable(text)
        if not _COMPACT_DATE.fullmatch(text):
            try:
                return _from_number(float(text.replace(",", ".")))
            except ValueError:
                pass
        spelled = _ZONE_WORDS.sub("", text).translate(_CJK_UNITS)
        day_first = self._day_first(spelled)
        try:
            moment = _parse_by_hour(spelled, day_first)
            seconds = _from_moment(moment)
        except BadRecord:
            raise
        except (ValueError, ArithmeticError):
            raise _unreadable(text) from None
        if moment.year == _NO_DATE.year:
            raise _unreadable(text)
        return seconds

    def _day_first(self, text: str) -> bool:
        match = None if _YEAR_FIRST.match(text) else _DAY_AND_MONTH.search(text)
        if not match:
            return False
        first, second = int(match[1]), int(match[3])
        if (first > 12) != (second > 12):
            order: DateOrder = "day-first" if first > 12 else "month-first"
            if self.order not in (None, order):
                raise BadRecord(f"the date {match[0]} is {order}, but dates are being read {self.order}")
            self.orders_seen.add(order)
            return first > 12
        if self.order or first == second or first > 12 or match[2] == ".":
            return self.order != "month-first"
        raise AmbiguousDate(
            f'the date {match[0]} can be read two ways; set input.date_order to "day-first" or "month-first"'
        )


def from_spreadsheet(cell: str) -> float | None:
    """The time of a spreadsheet's day number, if the cell holds one from 1990 to 2099."""
    try:
        days = float(cell.replace(",", "."))
    except ValueError:
        return None
    return float(round((days - 25_569) * 86_400)) if 32_874 <= days < 73_051 else None


def _parse_by_hour(text: str, day_first: bool) -> datetime:
    """Cached by the hour, as one call to dateutil takes as long as reading ten posts."""
    if clock := _WITH_CLOCK.fullmatch(text):
        hour = _parse(f"{clock['hour']}:00:00{clock['rest']}", day_first)
        return hour + timedelta(seconds=60 * int(clock["minute"]) + int(clock["second"] or 0))
    return _parse(text, day_first)


@lru_cache(maxsize=10_000)
def _parse(text: str, day_first: bool) -> datetime:
    from dateutil import parser  # most inputs never need it

    return parser.parse(text, default=_NO_DATE, dayfirst=day_first, tzinfos=_offset)


def _from_moment(moment: datetime) -> float | None:
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return seconds if 0.0 <= seconds < MAX_TIME else None


def _from_number(number: float) -> float | None:
    """Tell seconds, milli-, micro- and nanoseconds apart by size, which is right from 1974 to 5138."""
    for per_second in (1, 10**3, 10**6, 10**9):
        if 0 <= number < 10**11 * per_second:
            return round(number / per_second, 6)
    return None


def _offset(name: str | None, offset: int | None) -> int:
    if offset is not None or name is None:
        return offset or 0
    if name not in _ZONE_HOURS:
        raise BadRecord("the time's zone is unknown or has several meanings; write an offset such as +05:30")
    return _ZONE_HOURS[name] * 3600


def _unreadable(text: str) -> BadRecord:
    # Words are left out: in a row whose cells have slipped they would be the post.
    shown = f" {text!r}" if _NUMERIC.fullmatch(text) else ""
    return BadRecord(f"the time{shown} is not a date; write it like 2026-01-31T10:00:00Z")
