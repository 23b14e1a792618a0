"""`memory_growth` is a warning only when it is a threat."""

import pytest

from harness import DATA, sextant_json
from made_profiles import table, write_node_step

REAL = DATA / "real-programs"
SLURM = DATA / "slurm-22.05"


def severities(*arguments, **options):
    report = sextant_json("job", *arguments, **options)
    return [finding["severity"] for finding in report["findings"] if finding["code"] == "memory_growth"]


@pytest.mark.parametrize(("job", "expected"), [(1001, ["warning"]), (1003, []), (1019, [])])
def test_a_real_leak_is_told_from_a_java_heap_and_a_pipeline(job, expected):
    assert severities(job, REAL / "profile", REAL / f"sacct/{job}.txt", "--tz", "UTC") == expected
    assert severities(job, REAL / "profile") == ["note"] * len(expected)


def test_a_leak_that_stopped_before_the_end_is_a_note():
    assert severities(1025, SLURM / "profile", SLURM / "accounting/parsable2-all.txt") == ["note"]


def leak(at):
    return 100 + at


def heap(at):
    return 1700 + at // 75 * 100


# MiB over 600 s, the limit, the time limit, the state, and what is found.
GROWTHS = {
    "heading for the limit": (leak, "1G", "15:00", "COMPLETED", ["warning"]),
    "far from the limit": (leak, "16G", "15:00", "COMPLETED", ["note"]),
    "there within the time limit": (leak, "16G", "12:00:00", "COMPLETED", ["warning"]),
    "nothing beside the limit": (leak, "200G", "15:00", "COMPLETED", []),
    "freed before the end": (lambda at: leak(at) if at < 500 else 50, "1G", "15:00", "COMPLETED", ["note"]),
    "killed by it": (lambda at: leak(at) if at < 595 else 2, "700M", "15:00", "OUT_OF_MEMORY", ["warning"]),
    "levelling off": (lambda at: 900 - 800 * 0.993**at, "1G", "15:00", "COMPLETED", []),
    "a heap with room to spare": (heap, "4G", "15:00", "COMPLETED", []),
    "a heap about to burst": (heap, "2700M", "15:00", "COMPLETED", ["warning"]),
    "a steady leak on a large base": (lambda at: 1700 + at * 4 / 3, "4G", "15:00", "COMPLETED", ["warning"]),
}


@pytest.mark.parametrize("name", GROWTHS)
def test_growth_is_judged_by_where_it_is_heading(name):
    mib_at, memory, limit, state, expected = GROWTHS[name]
    times = list(range(0, 601, 5))
    rows = table(times, CPUTime=[5.0] * len(times), RSS=[int(1024 * mib_at(at)) for at in times])
    dump = f"JobID|State|Elapsed|Timelimit|AllocTRES\n7|{state}|10:00|{limit}|cpu=1,mem={memory},node=1\n"
    assert severities(write_node_step("7_batch_a.h5", {"Tasks/0": rows}), "-", stdin=dump) == expected
