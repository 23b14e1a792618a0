"""The text accounting log, read into the job model."""

import gzip
import json
import random

import pytest

from harness import DATA, sextant, sextant_json

LOGS = DATA / "slurm-filetxt/logs"


def jobs(log, *arguments, **options):
    source = log if log == "-" else LOGS / f"{log}.log"
    return {job["id"]: job for job in sextant_json("jobs", source, *arguments, **options)}


def test_a_job_sums_its_steps():
    job = jobs("basic")["103"]
    assert (job["name"], job["user"], job["state"], job["elapsed_s"]) == (
        "two_srun",
        "41001",
        "COMPLETED",
        120,
    )
    assert job["cpu_efficiency"] == pytest.approx((77.810748 + 220.345372) / (120 * 8))
    assert job["mem_peak_bytes"] == 471158 * 1024 * 8


def test_what_was_not_logged_is_unknown():
    basic = jobs("basic")
    assert (basic["105"]["cpu_s"], basic["105"]["mem_peak_bytes"], basic["106"]["wait_s"]) == (
        None,
        None,
        None,
    )
    assert jobs("out-of-order")["115"]["cpus"] is None


def test_later_states_and_a_resize():
    later = jobs("later-states")
    assert [job["state"] for job in later.values()] == [
        "PREEMPTED",
        "BOOT_FAIL",
        "DEADLINE",
        "OUT_OF_MEMORY",
        "COMPLETED",
    ]
    assert later["215"]["core_hours"] == pytest.approx((8 * 100 + 4 * 200) / 3600)


@pytest.mark.parametrize(("job", "suspended"), [("5", 300), ("6", 280)])
def test_a17_suspensions_come_from_event_times(job, suspended):
    records = (line.split() for line in (LOGS / "writer-14.11.log").read_text().splitlines())
    logged = next(int(fields[9]) for fields in records if fields[0] == job and fields[8] == "3")
    assert jobs("writer-14.11")[job]["elapsed_s"] == logged - suspended


def test_both_writers_give_the_same_memory():
    assert (
        jobs("writer-14.11")["1"]["mem_peak_bytes"]
        == jobs("writer-20.02")["1"]["mem_peak_bytes"]
        == 8 * 2**29
    )
    assert "bytes and milliseconds" in sextant("jobs", LOGS / "writer-20.02.log").stderr


def test_a_stated_version_overrides_the_inference():
    assert jobs("writer-20.02", "--log-version", "17.11")["1"]["mem_peak_bytes"] == 8 * 2**39


def test_a_log_may_span_the_change_of_units():
    old = (LOGS / "version-2.2.log").read_text()
    both = jobs("-", stdin=old + (LOGS / "writer-20.02.log").read_text())
    assert both["1000"] == jobs("version-2.2")["1000"]
    assert both["1"] == jobs("writer-20.02")["1"]


def test_the_order_of_records_does_not_matter():
    lines = (LOGS / "mixed-1.2.log").read_text().splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    shuffled = jobs("-", stdin="".join(lines))
    for number, job in jobs("mixed-1.2").items():
        for key in ("name", "state", "elapsed_s", "core_hours", "cpu_s", "mem_peak_bytes"):
            assert shuffled[number][key] == pytest.approx(job[key]), (number, key)


def test_a_rotated_log_gives_the_same_jobs(tmp_path):
    lines = (LOGS / "mixed-1.2.log").read_bytes().splitlines(keepends=True)
    (tmp_path / "log.1.gz").write_bytes(gzip.compress(b"".join(lines[:300])))
    (tmp_path / "log").write_bytes(b"".join(lines[300:]))
    assert sextant_json("jobs", "log", "log.1.gz") == [
        pytest.approx(job) for job in jobs("mixed-1.2").values()
    ]


def test_bad_lines_are_named_and_the_rest_is_read():
    result = sextant("jobs", LOGS / "malformed.log", status=3)
    for place in (
        "line 2: not an accounting record",
        "line 7: unknown record type",
        "line 16: the record has too few",
    ):
        assert f"malformed.log: {place}" in result.stderr
    assert "long_nodelist" in result.stdout


@pytest.mark.parametrize("name", ["conflicts", "id-reuse", "malformed", "out-of-order", "writer-20.02"])
def test_jobs_and_messages_do_not_depend_on_the_number_of_threads(name):
    command = ["jobs", DATA / f"slurm-filetxt/logs/{name}.log", "--steps", "--format", "csv", "-v"]
    alone, shared = (sextant(*command, "--threads", threads, status=(0, 3)) for threads in (1, 7))
    assert alone.stdout.count("\n") > 2
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)


def test_a_resized_jobs_cpu_time_is_set_against_all_its_sizes():
    step = "215 batch 1201939000 1201939300 41001 42001 - - 1 0 3 0 4 4 300 1200 0 1200 "
    step += "0 " * 29 + "a.out cn01 0 0 0 0"
    job = jobs("-", stdin=f"{(LOGS / 'later-states.log').read_text()}{step}\n")["215"]
    assert job["cpu_efficiency"] == pytest.approx(1200 / (8 * 100 + 4 * 200))


DAMAGED_LOGS = {"malformed"}


@pytest.mark.parametrize("log", sorted(LOGS.glob("*.log")), ids=lambda path: path.stem)
def test_a_jobs_figures_do_not_depend_on_whether_its_steps_are_shown(log):
    status = 3 if log.stem in DAMAGED_LOGS else 0
    brief = sextant("jobs", log, "--format", "json", status=status)
    full = sextant("jobs", log, "--steps", "--format", "json", status=status)
    assert brief.stderr == full.stderr
    whole_jobs = [row for row in json.loads(full.stdout) if row["step"] is None]
    # Each record starts with its job's id.
    logged = {line.split()[0] for line in log.read_text(errors="replace").splitlines() if line.strip()}
    listed = {job["id"] for job in whole_jobs}
    assert listed == logged or (status == 3 and set() < listed < logged)
    for job, same in zip(json.loads(brief.stdout), whole_jobs, strict=True):
        assert job == {key: same[key] for key in job}


@pytest.mark.parametrize(("blank", "cause"), [("\u00a0", "no-break spaces"), ("\x1b[0m ", "colour codes")])
def test_what_pasting_did_to_a_line_is_named(blank, cause):
    log = (LOGS / "basic.log").read_text()
    assert cause in sextant("jobs", "-", stdin=log + log.splitlines()[0].replace(" ", blank), status=3).stderr
