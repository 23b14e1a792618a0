"""`hang`, beside jobs that only look like it."""

from datetime import UTC, datetime

import pytest

from harness import DATA, sextant_json
from made_profiles import START, table, write_node_step

REAL = DATA / "real-programs"
TIMES = list(range(0, 601, 10))
HEADER = "JobID|State|Start|End|Elapsed|Timelimit|AllocTRES|TotalCPU|TRESUsageInTot\n"


def hangs(*arguments, **options):
    report = sextant_json("job", *arguments, "--tz", "UTC", **options)
    return [finding for finding in report["findings"] if finding["code"] == "hang"]


def record(state="TIMEOUT", tres="cpu=2,node=1", cpu="01:40", usage="", steps=("batch",)):
    """Ten minutes, which is its limit."""
    start, end = (f"{datetime.fromtimestamp(START + at, UTC):%FT%T}" for at in (0, 600))
    lines = [f"7|{state}|{start}|{end}|10:00|10:00|{tres}|{cpu}|\n"]
    ending = "COMPLETED" if state == "COMPLETED" else "CANCELLED"
    lines += [f"7.{step}|{ending}|{start}|{end}|10:00||cpu=2,node=1|{cpu}|{usage}\n" for step in steps]
    return HEADER + "".join(lines)


def task(cores=lambda at: at <= 100, mib_written=lambda at: 0, gpu=lambda at: 0, times=TIMES):
    return table(
        times,
        CPUTime=[10.0 * cores(at) for at in times],
        ReadMB=[0.0] * len(times),
        WriteMB=[float(mib_written(at)) for at in times],
        GPUUtilization=[float(gpu(at)) for at in times],
    )


def profile(*tasks):
    return write_node_step("7_batch_a.h5", {f"Tasks/{rank}": rows for rank, rows in enumerate(tasks)})


def test_a_real_deadlock_is_dated_by_its_profile():
    for inputs, severity in (([REAL / "sacct/1005.txt"], "critical"), ([], "warning")):
        [hang] = hangs(1005, REAL / "profile", *inputs)
        assert (hang["severity"], hang["from_s"]) == (severity, pytest.approx(8, abs=1.5))


@pytest.mark.parametrize("job", [1006, 1042])
def test_a_job_that_hung_from_its_start_is_told_from_its_record(job):
    [hang] = hangs(job, REAL / f"sacct/{job}.txt")
    assert "seems" in hang["message"] and hang["from_s"] is None


@pytest.mark.parametrize(
    "rows", [task(), task(cores=lambda at: at <= 100 or at == 600, mib_written=lambda at: 50 * (at == 600))]
)
def test_a_hang_ends_with_the_job_even_if_the_signal_wakes_it(rows):
    [hang] = hangs(profile(rows), "-", stdin=record())
    assert (hang["from_s"], hang["to_s"]) == (100, 600)


LOOK_ALIKES = {
    "works to the end": ([task(cores=lambda at: 1)], record()),
    "works slowly": ([task(cores=lambda at: 0.02)], record()),
    "one rank works": ([task()] * 300 + [task(cores=lambda at: 1)], record()),
    "writes": ([task(mib_written=lambda at: 1)], record()),
    "waits for its GPU": ([task(gpu=lambda at: 90)], record()),
    "pauses as it did before": ([task(cores=lambda at: at in (10, 210, 410))], record()),
    "stopped just before the end": ([task(cores=lambda at: at <= 550)], record()),
    "was suspended": ([task(times=[*TIMES[:11], 570, 580, 590, 600])], record()),
    "completed": ([task()], record("COMPLETED")),
    "waits for a step without a profile": ([task()], record(steps=("batch", "0"))),
    "may work on another node": ([task()], record(tres="cpu=4,node=2")),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_profile_that_only_looks_like_a_hang(name):
    tasks, dump = LOOK_ALIKES[name]
    assert hangs(profile(*tasks), "-", stdin=dump) == []


@pytest.mark.parametrize("script", [task(), task(times=TIMES[:12])], ids=["sampled", "not sampled"])
def test_the_time_before_a_last_brief_step_is_no_hang(script):
    last = write_node_step("7_0_a.h5", {"Tasks/0": table([0, 10], start=START + 590, CPUTime=[0.0, 10])})
    assert hangs(profile(script), last) == []


@pytest.mark.parametrize(
    ("change", "hung"),
    [
        ({}, True),
        ({"cpu": "00:20", "usage": "cpu=00:00:20,fs/disk=1M"}, False),
        ({"usage": "cpu=00:00:01,fs/disk=9G"}, False),
        ({"usage": ""}, False),  # After a signal, TotalCPU alone leaves out the script's children.
        ({"tres": "cpu=2,gres/gpu=1,node=1"}, False),
        ({"tres": "cpu=4,node=2"}, False),
        ({"state": "COMPLETED"}, False),
    ],
)
def test_a_record_shows_a_hang_only_if_nothing_else_explains_it(change, hung):
    dump = record(**{"cpu": "00:01", "usage": "cpu=00:00:01,fs/disk=1M"} | change)
    assert bool(hangs("-", stdin=dump)) == hung
