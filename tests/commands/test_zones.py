"""Clock changes, against Python's reading of the zone database."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from harness import sextant_json


@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Europe/Dublin", "Asia/Tokyo"]
)
def test_offsets_follow_the_seasons(zone):
    instants = [*range(1704067200, 1735689600, 1800), *range(700000000, 2500000000, 1000003)]
    dump = "JobID|Submit\n" + "".join(f"{number}|{instant}\n" for number, instant in enumerate(instants, 1))
    rows = sextant_json("jobs", "-", "--tz", zone, "--fields", "submit", stdin=dump)
    assert [row["submit"] for row in rows] == [
        datetime.fromtimestamp(at, ZoneInfo(zone)).isoformat() for at in instants
    ]


@pytest.mark.parametrize(
    ("setting", "zone"),
    [
        ("Europe/Berlin", "Europe/Berlin"),
        (":America/New_York", "America/New_York"),
        ("CET-1CEST,M3.5.0,M10.5.0/3", "Europe/Berlin"),
        ("<+1030>-10:30<+11>-11,M10.1.0,M4.1.0", "Australia/Lord_Howe"),
    ],
)
def test_clock_readings_are_read_in_the_local_zone(setting, zone):
    clocks = [datetime.fromtimestamp(at, ZoneInfo(zone)) for at in range(1704067200, 1735689600, 1800)]
    dump = "JobID|Submit\n" + "".join(f"{number}|{at:%FT%T}\n" for number, at in enumerate(clocks, 1))
    rows = sextant_json("jobs", "-", "--fields", "submit", stdin=dump, env={"TZ": setting})
    assert [row["submit"] for row in rows] == [at.replace(fold=0).isoformat() for at in clocks]
