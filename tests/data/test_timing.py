import numpy as np
import pytest
from numpy.testing import assert_array_equal

from blocks.support.errors import DataError


def log(name, stamps):
    return f"{name},y\n" + "".join(f"{stamp},{i}.5\n" for i, stamp in enumerate(stamps))


@pytest.mark.parametrize(
    ("name", "stamps", "dt"),
    [
        ("t", np.arange(50) * 0.1, 0.1),
        ("T", [0, 2, 4], 2),
        ("T", [20.1, 20.5, 21.7], None),
        ("T [C]", [20, 21, 22], None),
        ("time_constant", [1, 2, 3], None),
        ("TIME (ms)", [0, 20, 40], 0.02),
        ("time_min", [0, 1, 2], 60),
        ("timestamp", 1.7e9 + np.arange(50) * 0.01, 0.01),
        ("t", [0, "", 2, 3], 1),
        ("when", ["2024-03-31T01:30+01:00", "2024-03-31T03:00+02:00", "2024-03-31T03:30+02:00"], 1800),
        ("date", ["12/01/2024", "13/01/2024", "14/01/2024"], 86400),
        ("date", ["1/12/24", "1/13/24", "1/14/24"], 86400),
        ("date", ["01.02.2024", "02.02.2024", "03.02.2024"], 86400),
        ("date", ["1/2/2024 11:59 AM", "1/2/2024 12:00 PM", "1/2/2024 12:01 PM"], 60),
        ("date", ["31-Jan-2024 23:00", "01-Feb-2024 00:00", "01-Feb-2024 01:00"], 3600),
        ("time", ["23:59:59.5", "00:00:00", "00:00:00.5"], 0.5),
        ("time", ["59:59.8", "59:59.9", "00:00.0"], 0.1),
        ("Ts", [0.25, "", ""], 0.25),
        ("fs [kHz]", [2, 2, 2], 0.0005),
    ],
)
def test_sample_time(read, name, stamps, dt):
    data = read(log(name, stamps))
    assert (data.dt, data.notes) == (dt, [])


@pytest.mark.parametrize(
    ("name", "stamps", "dt", "note"),
    [
        (
            "t",
            [0, 1, 2, 5, 6],
            1,
            "uneven at 1 of 4 steps, first at sample 3. The worst step, to sample 3, is 3 s",
        ),
        ("t", [0, 1, 2, 0, 1], 1, "backwards at 1 of 4 steps, first at sample 3"),
        ("t", [0, 1, 1, 2, 3], 1, "repeats at 1 of 4 steps, first at sample 2"),
        ("t", [3, 2, 1], None, "backwards"),
        ("t", (np.arange(999) * 0.0013).round(3), 0.0013, "uneven"),
        ("t", [0, "oops", 2], None, "row 3, column 't'"),
        ("time [ticks]", [0, 1, 2], None, "no unit of time"),
        ("time", [1700000000000, 1700000000010], None, "may not count seconds"),
        ("timestamp", [45365.5, 45365.75], None, "may not count seconds"),
        ("time", ["10:00", "10:01"], 60, "hours and minutes"),
        ("date", ["2024-01-01", "2024-13-45", "2024-01-03"], None, "'2024-13-45' (sample 1) is no date"),
    ],
)
def test_flawed_time_is_noted(read, name, stamps, dt, note):
    data = read(log(name, stamps))
    assert (data.dt, len(data)) == (dt, len(stamps))
    assert note in " ".join(data.notes)


def test_day_and_month_are_not_guessed(read):
    text = log("date", ["01/02/2024", "02/02/2024"])
    assert read(text).dt is None
    with pytest.raises(DataError, match="set dayfirst"):
        read(text, time="date")
    assert read(text, dayfirst=True).dt == 86400
    assert read(text, dayfirst=False).dt == 31 * 86400


def test_a_named_column_and_a_unit_row(read):
    assert read("0 1\n3 5\n6 2\n", time=0).dt == 3
    assert read(log("clock_ms", [0, 5]), time="clock_ms").dt == 0.005
    assert read("time,y\nms,V\n0,1\n5,2\n").dt == 0.005


def test_date_and_clock_in_two_columns(read):
    data = read("Date,Time,y\n2024-01-01,06:00:00,1\n2024-01-02,06:00:00,2\n")
    assert_array_equal(data["time"], [0, 86400])
    assert read("2024-01-01 23:59:59 1\n2024-01-02 00:00:01 2\n").dt == 2


def test_time_tells_a_lost_sample_from_a_spacer(read):
    data = read("t,y\n0,1\n1,2\n,\n3,4\n,\n4,5\n5,6\n")
    assert_array_equal(data["y"], [1, 2, np.nan, 4, 5, 6])


def test_disagreeing_sources_are_noted(read):
    data = read("t,y,Ts\n0,1,4\n1,2,\n2,3,\n")
    assert data.notes == ["The sample time is taken as 1 s, but 'Ts' says 4 s."]
