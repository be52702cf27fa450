import pytest

from streamstylo.errors import BadRecord
from streamstylo.sources.times import AmbiguousDate, TimeReader

T = 1_769_853_600  # 2026-01-31T10:00:00Z


@pytest.mark.parametrize(
    "value",
    [
        *(T, float(T), T * 10**3, T * 10**6, T * 10**9, f"{T}", f"{T}000", f"{T},0", "1.7698536E+09", "20260131100000"),
        *("2026-01-31T10:00:00Z", " 2026-01-31 10:00:00 ", "2026-01-31t10:00:00z", "2026-01-31T15:30:00+0530"),
        *("2026-01-31 10:00:00 UTC", "2026/01/31 10:00", "2026.01.31 10:00", "31/01/2026 10:00", "1/31/26 10:00 AM"),
        *("31.01.2026 10:00:00", "31-01-2026T10:00:00Z", "10:00 31/01/2026", "31 Jan 2026 10:00", "31-Jan-26 10:00"),
        *("January 31, 2026 5:00 am EST", "Sat, 31 Jan 2026 11:00:00 +0100", "Sat Jan 31 10:00:00 +0000 2026"),
        *("Sat Jan 31 2026 11:00:00 GMT+0100", "Sat Jan 31 2026 11:00:00 GMT+0100 (Central European Standard Time)"),
        "2026年1月31日 10:00",
    ],
)
def test_every_spelling_gives_the_same_moment(value):
    assert TimeReader().seconds(value) == T


@pytest.mark.parametrize(
    "value", ["10:00", "Monday", "31 Jan", "5th", "31/31/2026", "2026-02-30", "31 Jan 2026 10:00 IST", True, [1]]
)
def test_what_is_no_whole_date_is_refused(value):
    with pytest.raises(BadRecord):
        TimeReader().seconds(value)


@pytest.mark.parametrize(
    "spelling",
    [
        *("31/01/2026 10:{}", "1/31/26 10:{}AM", "31.01.2026 15:{} +05:00", "Sat Jan 31 10:{} +0000 2026"),
        *("31 Jan 2026 5:{} am EST", "10:{} 31/01/2026"),
    ],
)
def test_times_within_one_hour_keep_their_minutes_and_seconds(spelling):
    read = TimeReader().seconds
    assert [read(spelling.format(clock)) - T for clock in ("00", "07", "07:09", "59:59")] == [0, 420, 429, 3599]
    with pytest.raises(BadRecord):
        read(spelling.format("07:61"))


def test_day_and_month_are_never_guessed():
    with pytest.raises(AmbiguousDate, match=r"01/02/2026 can be read two ways; set input.date_order"):
        TimeReader().seconds("01/02/2026 10:00")
    assert TimeReader("day-first").seconds("01/02/2026 10:00") == T + 86_400
    assert TimeReader("month-first").seconds("02/01/2026 10:00") == T + 86_400
    assert TimeReader().seconds("01.02.2026 10:00") == T + 86_400
    assert TimeReader("day-first").seconds("2026/02/01 10:00") == T + 86_400


def test_a_date_against_the_set_order_is_refused():
    with pytest.raises(BadRecord, match="is day-first, but"):
        TimeReader("month-first").seconds("31/01/2026")
