"""Each stated limit (docs/inputs.md) refuses by name, within the memory that a login node might allow."""

import base64
import gzip
import lzma
import os
import re
import resource
import struct
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import DATA, SANITIZED, sextant, sextant_json
from job_files import LEGACY
from made_profiles import table, write_node_step

MIB = 2**20
CAP = 1024 * MIB
HEADER = "JobID|State|Start|End|AllocCPUS|NodeList|AdminComment\n"
EVENTS = DATA / "event-files/inputs/key_ok.h5"


def capped(*arguments, **options):
    def cap():
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))

    result = sextant(*arguments, preexec_fn=cap, **options)
    assert "out of memory" not in result.stderr
    return result


def refusal(*arguments, status=(1, 2, 3), **options):
    return capped(*arguments, status=status, **options).stderr


def row(job="1", end="2026-01-02T00:00:00", nodes="n1", comment=""):
    return f"{job}|COMPLETED|2026-01-01T00:00:00|{end}|4|{nodes}|{comment}\n"


def bomb(head, filler=b"x"):
    """A gzip file that unpacks to four times the cap."""
    piece = gzip.compress(filler * (16 * MIB // len(filler)))
    Path("bomb.gz").write_bytes(gzip.compress(head) + piece * (4 * CAP // (16 * MIB)))
    return "bomb.gz"


@pytest.mark.skipif(SANITIZED, reason="skipped: sanitizers need more address space than any cap")
def test_the_cap_bites_and_running_out_is_an_error_not_a_crash():
    with h5py.File("events.h5", "w") as file:
        file.create_dataset("spill/evt", (190_000_000, 1), "u1", chunks=(4096, 1))
    os.truncate("events.h5", 200_000_000)  # Sparse, but large enough for so many events.
    result = sextant(
        "stat", "events.h5", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    )
    assert "out of memory" in result.stderr


@pytest.mark.parametrize(
    "start",
    [
        HEADER + row(),
        (DATA / "slurm-filetxt/logs/basic.log").read_text(),
        (DATA / "slurm-22.05/accounting/jobcomp.log").read_text(),
    ],
    ids=["sacct", "log", "jobcomp"],
)
def test_the_length_of_a_line(start):
    assert "longer than the limit of 16 MiB" in refusal("jobs", bomb(start.encode()))


def test_the_memory_that_xz_asks_for():
    packed = bytearray(lzma.compress((HEADER + row()).encode()))
    packed[16] = 40  # The first block's dictionary: 4 GiB.
    packed[20:24] = struct.pack("<I", zlib.crc32(packed[12:20]))
    Path("dump.xz").write_bytes(packed)
    assert "256 MiB" in refusal("jobs", "dump.xz")


def test_the_size_of_a_json_record():
    assert "larger than the limit of 256 MiB" in refusal("jobs", bomb(b'{"jobs": [{"name": "'))


def test_the_nesting_of_json():
    assert "limit of 1,024 levels" in refusal(
        "jobs", "-", stdin='{"jobs": [' + "[" * 10**6 + "]" * 10**6 + "]}"
    )


def test_the_number_of_columns():
    assert "512 columns" in refusal("jobs", "-", "--columns", "JobID" + ",Comment" * 512, stdin="1|x\n")
    assert "512 columns" in refusal("jobs", "-", stdin="JobID" + "|Comment" * 512 + "\n1" + "|x" * 512 + "\n")


def test_the_size_of_jobstats_data():
    comment = "JS1:" + base64.b64encode(gzip.compress(b" " * 64 * MIB)).decode()
    assert "limit of 16 MiB" in refusal("jobs", "-", stdin=HEADER + row(comment=comment), status=3)
    assert "damaged" in refusal("jobs", "-", stdin=HEADER + row(comment=comment[:80]), status=3)


@pytest.mark.parametrize(
    ("part", "most", "words"), [("a|", 1024, "1,024 delimiters"), ("a\n", 255, "256 lines")]
)
def test_the_size_of_a_name(part, most, words):
    def dump(times):
        return f"JobID|JobName|State|NCPUS\n1|x|FAILED|1\n2|{part * times}a|FAILED|1\n3|x|FAILED|1\n4|x|?|1\n"

    assert refusal("jobs", "-", stdin=dump(most)).count("\n") == 1
    for times in (most + 1, 3 * most):
        result = capped("jobs", "-", "--fields", "id", "--format", "csv", stdin=dump(times), status=3)
        too_long, last = result.stderr.splitlines()
        assert "line 3: " in too_long and f"limit of {words}" in too_long
        assert f"line {dump(times).count(chr(10))}: " in last
        assert result.stdout.split() == ["id", "1", "3"]


def test_the_lines_above_a_header():
    capped("jobs", "-", stdin="title\n" * 50 + HEADER + row())
    assert "limit of 50 title lines" in refusal("jobs", "-", stdin="title\n" * 51 + HEADER + row())


def test_the_tasks_of_an_array():
    for tasks in ("0-4000001", "1,0-4000000000:2%5"):
        message = refusal("jobs", "-", stdin=HEADER + row(f"1_[{tasks}]"), status=3)
        assert "line 2" in message and "limit of 4,000,001 tasks" in message
    assert "4000001 tasks" in capped("jobs", "-", stdin=HEADER + row("1_[0-4000000]")).stdout


@pytest.mark.parametrize(
    ("hosts", "cause"),
    [
        ("n[1-1000001]", "1,000,000"),
        ("n[0-99999999999]", "1,000,000"),
        ("a[0-999]b[0-999]c[0-999]", "1,000,000"),
        ("n" + "[1]" * 9, "8 brackets"),
    ],
)
def test_the_hosts_of_a_list(hosts, cause):
    assert cause in refusal("jobs", "-", "--node", hosts, stdin=HEADER + row(), status=2)
    # In a record, it costs only the split by node.
    result = capped("usage", "-", "--by", "node", "--format", "csv", stdin=HEADER + row(nodes=hosts))
    assert hosts in result.stdout and cause in result.stderr


def test_a_host_list_that_belies_its_count_is_not_expanded():
    dump = "JobID|State|Elapsed|AllocCPUS|NNodes|NodeList\n1|COMPLETED|01:00:00|4|1|n[1-1000000]\n"
    dump += "2|COMPLETED|01:00:00|4|9|n001,n00+\n"
    rows = sextant_json("usage", "-", "--by", "node", stdin=dump)
    assert {each["node"]: each["core_hours"] for each in rows} == {"n[1-1000000]": 4, None: 4}
    assert "but it ran on 1;" in sextant("usage", "-", "--by", "node", stdin=dump).stderr


def test_the_rows_of_usage():
    dump = "JobID|User|State|Start|End|AllocCPUS\n"
    dump += "".join(
        f"{n}|u{n}|COMPLETED|2026-01-01T00:00:00|2027-01-01T00:00:00|1\n" for n in range(1, 14_001)
    )
    sextant("export", "-", "-o", "all.sqlite", stdin=dump)
    for source in ("-", "all.sqlite"):
        assert "limit of 5,000,000 rows" in refusal("usage", source, "--by", "day,user", stdin=dump, status=1)
    assert len(sextant_json("usage", "-", "--by", "day,user", "--user", "u7", stdin=dump)) == 365


def years_of_users(jobs, users, first=1):
    row = "{}|u{}|COMPLETED|2026-01-01T00:00:00|2027-01-01T00:00:00|1\n"
    return "".join(row.format(n, n) for n in range(first, first + users)) + "".join(
        f"{n}|brief|COMPLETED|2026-01-01T00:00:00|2026-01-01T01:00:00|1\n"
        for n in range(first + users, first + jobs)
    )


def test_the_rows_of_usage_from_an_export_too_large_to_hold(out):
    header = "JobID|User|State|Start|End|AllocCPUS\n"
    sextant("export", "-", "-o", out, stdin=header + years_of_users(66_000, 7000))
    more = header + years_of_users(7000, 7000, first=100_000)
    by_day = ["--by", "day,user", "--threads", 2]
    # Each alone is within the limit.
    assert "limit of 5,000,000 rows" in refusal("usage", out, "-", *by_day, stdin=more, status=1)
    sextant("export", "-", "-o", out, stdin=more)
    assert "limit of 5,000,000 rows" in refusal("usage", out, *by_day, status=1)
    # Enough rows to be counted, and yet allowed.
    (top,) = sextant_json("usage", out, *by_day, "--until", "2026-01-09", "--sort", "core_hours", "--top", 1)
    assert (top["user"], top["core_hours"]) == ("brief", 59_000)


def test_the_span_that_is_split_into_periods():
    assert "20 years" in refusal("usage", "-", "--by", "day", stdin=HEADER + row(end="2090-01-01T00:00:00"))
    wide = HEADER + row(end="2027-01-01T00:00:00", nodes="n[1-900000]")
    assert "1,000,000 node-days" in refusal("usage", "-", "--by", "node,day", stdin=wide)


def test_a_profile_that_spans_centuries_takes_no_more_memory():
    write_node_step(
        "1_0_n1.h5", {"Tasks/0": table([0, 10, 4_000_000_000], RSS=[1, 2, 3], CPUTime=[0.0, 1, 1])}
    )
    capped("job", "1_0_n1.h5", "--html", "job.html")
    assert Path("job.html").stat().st_size < MIB


def test_the_size_of_a_configuration_file():
    assert "over 1 MiB" in refusal("job", "--show-config", "--config", "/dev/zero")
    Path("acct_gather.conf").write_text("#" * (MIB + 1))
    assert "over 1 MiB" in refusal("merge", "1", env={"SLURM_CONF": "slurm.conf"})


def test_the_bins_of_a_histogram():
    graphs = DATA / "event-files/inputs/min_over_2gib.h5"
    assert "10,000,000 bins" in refusal("nu_stat", "-b", "1", graphs, status=1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["export", "-", "-o", "lake.sqlite", "--shard", "0/1000001"], "1000000"),
        (["stat", EVENTS, "--partition", "1000001"], "1000000"),
    ],
)
def test_counts_on_the_command_line(command, cause):
    assert cause in refusal(*command, status=2)


def declare_table(rows, chunk=10, padding=0):
    path = write_node_step("1_0_n1.h5", {})
    with h5py.File(path, "a") as file:
        kind = table([0], RSS=[1]).dtype
        file.create_dataset("n1/Tasks/0", (rows,), kind, chunks=(chunk,), maxshape=(None,))
    with path.open("ab") as file:
        file.write(bytes(padding))
    return path


@pytest.mark.parametrize("backend", ["auto", "library"])
@pytest.mark.parametrize("command", ["extract", "job"])
def test_the_declared_size_of_a_table(command, backend):
    env = {"SEXTANT_HDF5": backend}
    assert "more than a file of" in refusal(command, declare_table(10_000_000), env=env)
    assert "limit of 1 GiB" in refusal(command, declare_table(100_000_000, padding=4 * MIB), env=env)


def test_the_declared_size_of_a_chunk():
    with h5py.File(declare_table(0), "a") as file:
        kind = table([0], RSS=[1]).dtype
        rows = file.create_dataset(
            "n1/Tasks/1", (10,), kind, chunks=(170_000_000,), maxshape=(None,), compression=6
        )
        rows.id.write_direct_chunk((0,), zlib.compress(bytes(240)))
    assert "chunk" in refusal("extract", "1_0_n1.h5")


def test_the_fields_of_a_series():
    write_node_step("1_0_n1.h5", {"Tasks/0": table([0], **{f"f{index}": [1] for index in range(1023)})})
    assert "over 1024 fields" in refusal("extract", "1_0_n1.h5")


def test_the_nesting_of_types():
    kind = np.dtype("u1")
    for _ in range(40):
        kind = np.dtype([("inner", kind)])
    with h5py.File("deep.h5", "w") as file:
        file.create_dataset("x", (1,), kind)
    assert "nest" in refusal("stat", "deep.h5")


@pytest.mark.parametrize(("shape", "limit"), [((300_000_000, 1), "200,000,000"), ((10**8, 16), "37,500,000")])
def test_the_number_of_events(shape, limit):
    with h5py.File("events.h5", "w") as file:
        file.create_dataset("spill/evt", shape, "u1", chunks=(4096, 1))
    assert f"the limit is {limit}" in refusal("stat", "events.h5", status=3)
    assert f"the limit is {limit}" in refusal("stat", "events.h5", "--partition", "4", status=1)


@pytest.mark.parametrize("events", [9_000_000, 60_000_000])
def test_more_events_than_a_small_file_can_tell_apart(events):
    chunk = 1_000_000
    with h5py.File("events.h5", "w") as file:
        for name in ("run", "subrun", "evt"):
            column = file.create_dataset(f"spill/{name}", (events, 1), "u1", chunks=(chunk, 1), compression=9)
            for row in range(0, events, chunk):
                column.id.write_direct_chunk((row, 0), zlib.compress(bytes(chunk)))
    assert "the limit is 8,000,000 for a file of its size" in refusal("stat", "events.h5", status=3)


def test_a_legacy_series_made_of_links_to_one_dataset():
    path = Path("501_0_cn01.h5")
    path.write_bytes((LEGACY / "node-step/root" / path.name).read_bytes())
    with h5py.File(path, "a") as file:
        series = file["Node_cn01/Time Series/Energy"]
        sample = series[sorted(series)[-1]]
        kind = np.dtype([(name, "u1") for name in next(iter(sample.values())).dtype.names])
        block = file.create_dataset("block", (10**6,), kind, chunks=(1000,))
        for index in range(100):
            sample[f"link{index}"] = block
    assert "more rows than" in refusal("extract", path, "--series", "Energy")


def test_attributes_that_all_point_at_one_long_text():
    path = write_node_step("1_0_n1.h5", {"Tasks/0": table([0, 10], RSS=[1, 2])})
    long, short = 100_000, 77
    with h5py.File(path, "a") as file:
        file["n1"].attrs["long"] = "x" * long
        for index in range(20):
            file["n1"].attrs[f"short{index}"] = "y" * short
    capped("extract", path)
    stored = path.read_bytes()
    # A reference is the text's length, its heap's address and its number there.
    heaps = b"|".join(re.escape(struct.pack("<Q", heap.start())) for heap in re.finditer(b"GCOL", stored))

    def reference(length):
        return re.compile(re.escape(struct.pack("<I", length)) + b"(?:" + heaps + b")....", re.DOTALL)

    (to_long,) = reference(long).findall(stored)
    changed, count = reference(short).subn(lambda _: to_long, stored)
    assert count >= 20
    path.write_bytes(changed)
    assert "the text of its attributes" in refusal("extract", path)
