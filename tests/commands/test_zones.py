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
