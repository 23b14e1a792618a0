"""Every command has the same figures and bounds for a job, whatever its sources."""

import random
import sqlite3
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from harness import BINARY, DATA, environment, sextant, sextant_json
from made_recordings import MIB, T0, accounting, advised, in_slurm, recorder, save
from made_schedulers import lsf, pbs

FIGURES = (
    *("elapsed_s", "cpu_s", "cpu_s_bound", "cpu_efficiency", "mem_peak_bytes", "mem_peak_bound"),
    *("mem_source", "gpu_utilization", "gpu_utilization_bound", "energy_j", "read_bytes", "written_bytes"),
)
SLURM = DATA / "slurm-22.05"
NEWER = SLURM / "slurm-26.05"
# What is read together. Each file of job records, and each folder of profiles, is also read alone.
JOINED = [
    *(
        (top / "accounting/parsable2-all.txt", top / kind)
        for top in (SLURM, NEWER)
        for kind in ("profile", "merged")
    ),
    (DATA / "real-programs/sacct", DATA / "real-programs/profile"),
    *((folder,) for folder in sorted((DATA / "recording-v1").iterdir()) if folder.is_dir()),
]
ALONE = sorted(
    path
    for folder in (
        *(top / "accounting" for top in (SLURM, NEWER)),
        *(DATA / name for name in ("slurm-filetxt", "pitfalls", "live", "real-programs/sacct")),
    )
    for path in folder.rglob("*")
    if path.suffix in (".txt", ".log", ".json", ".tsv")
) + [DATA / "gridengine-8.1" / name for name in ("accounting", "qacct-all.txt")]
PROFILES = sorted({path.parent for top in DATA.glob("slurm-*") for path in top.rglob("*.h5")})
MOST_JOBS = 40


def ask(*arguments):
    return sextant_json(*arguments, "--tz", "UTC", status=(0, 3))


def figures(row):
    return {name: row[name] for name in FIGURES}


def same(row):
    return {name: pytest.approx(value, rel=1e-9) for name, value in figures(row).items()}


def listed(*inputs):
    return ask("jobs", *inputs, "--fields", "all")


def stored_jobs():
    with sqlite3.connect("all.sqlite") as database:
        database.row_factory = sqlite3.Row
        return {row["id"]: row for row in database.execute("SELECT * FROM jobs")}


def assert_usage_adds_up_the_runs(inputs):
    """`usage` has no row for a job, so its totals are set beside the sums of what `jobs` has for each run."""
    runs = ask("jobs", *inputs, "--runs", "--fields", "all")
    expected = defaultdict(float)
    for run in runs:
        if run["cpu_efficiency"] is not None:
            expected["cpu"] += run["cpu_s"] / 3600
        if (
            run["mem_efficiency"] is not None
            and run["elapsed_s"]
            and run["mem_peak_bound"] in ("exact", "upper")
        ):
            spare = max(0, run["mem_alloc_bytes"] - run["mem_peak_bytes"])
            expected["memory"] += spare * run["elapsed_s"] / 2**30 / 3600
    rows = ask("usage", *inputs, "--by", "cluster")
    assert sum(row["used_core_hours"] or 0 for row in rows) == pytest.approx(expected["cpu"])
    assert sum(row["wasted_mem_gib_hours"] or 0 for row in rows) == pytest.approx(
        expected["memory"], abs=1e-6
    )


def assert_one_answer(*inputs):
    jobs = listed(*inputs)
    with_steps = [row for row in ask("jobs", *inputs, "--steps", "--fields", "all") if "." not in row["id"]]
    if all(job["runs"] == 1 for job in jobs):
        assert [figures(row) for row in with_steps] == [same(job) for job in jobs]
    ids = [job["id"] for job in jobs]
    unique = [job for job in jobs if ids.count(job["id"]) == 1 and "[" not in job["id"]]
    for job in unique[:: 1 + len(unique) // MOST_JOBS]:
        assert figures(ask("job", job["id"], *inputs, "--no-log")) == same(job), job["id"]
    assert_usage_adds_up_the_runs(inputs)

    sextant("export", *inputs, "-o", "all.sqlite", "--tz", "UTC", status=(0, 3))
    assert [figures(row) for row in listed("all.sqlite")] == [same(job) for job in jobs]
    assert_usage_adds_up_the_runs(["all.sqlite"])
    stored = stored_jobs()
    for job in unique:
        assert figures(stored[job["id"]]) == same(job), job["id"]
    advice = [ask("advise", *given, "--min-runs", 1) for given in (inputs, ["all.sqlite"])]
    assert advice[0] == advice[1]
    return jobs


@pytest.mark.parametrize("path", ALONE, ids=lambda path: str(path.relative_to(DATA)))
def test_the_commands_agree_on_job_records(path):
    if sextant("jobs", path, status=None).returncode == 1:
        pytest.skip("skipped: it holds no job records, or needs flags to be read")
    assert_one_answer(path)


@pytest.mark.parametrize("make", [pbs, lsf])
def test_the_commands_agree_on_other_schedulers_logs(make):
    Path("log").write_text("".join(make(number) for number in range(1, 7)))
    assert len(assert_one_answer("log")) == 6


@pytest.mark.parametrize("folder", PROFILES, ids=lambda path: str(path.relative_to(DATA)))
def test_job_and_the_export_agree_on_profiles_without_records(folder):
    sextant("export", folder, "-o", "all.sqlite", status=(0, 3))
    stored = stored_jobs()
    assert stored
    for job_id, row in stored.items():
        # A file that does not say which job it is goes by its name.
        ways = [[folder / job_id]] if job_id.endswith(".h5") else [[job_id, folder], [job_id, "all.sqlite"]]
        for way in ways:
            assert figures(ask("job", *way)) == same(row), way


@pytest.mark.parametrize("inputs", JOINED, ids=lambda inputs: str(inputs[-1].relative_to(DATA)))
def test_the_commands_agree_on_profiles_and_recordings(inputs):
    sources = {job["mem_source"] for job in assert_one_answer(*inputs)}
    assert sources & {"profile", "recording"}


@pytest.mark.parametrize(
    "folder", [folder for folder, *more in JOINED if not more], ids=lambda path: path.name
)
def test_advice_on_a_history_of_one_is_that_of_job(folder):
    (advice,) = ask("advise", folder, "--min-runs", 1)
    report = ask("job", folder)
    assert report["node_mem_peak_bytes"] <= advice["mem_bytes"] == advised(report, "mem")


@pytest.mark.parametrize("seed", range(12))
def test_the_outline_of_a_recording_gives_the_figures_of_all_its_samples(seed):
    draw = random.Random(seed)
    journal, begin = b"", 0
    for launch in range(draw.randint(1, 3)):
        seconds = draw.choice([2, 5, 40, 700])
        levels = [draw.uniform(10, 900) for _ in range(seconds + 1)]
        journal += recorder(
            seconds,
            begin=begin,
            cores=lambda second: draw.random(),
            mib=levels.__getitem__,
            rss_mib=lambda second, levels=levels: levels[second] * draw.choice([1, 1, 1.1, 4]),
            peak_mib=lambda second, levels=levels: draw.choice(
                [None, round(levels[second] * draw.uniform(1.1, 2))]
            ),
            end={"exit_code": 0, "largest_process_kib": draw.choice([1024, 1900 * 1024])},
            **in_slurm(
                "batch", mem_mib=16384, launch=str(launch), rss_enforced=seed % 2, job_end_s=T0 + 9000
            ),
        )
        begin += seconds + draw.choice([0.2, 0.2, -1])
    report = ask("job", save(journal))
    assert figures(listed("rec")[0]) == figures(report)
    for advice in ask("advise", "rec", "--min-runs", 1):
        assert advice["mem_bytes"] in (advised(report, "mem"), advice["requested_mem_bytes"])


WAVES = """
import sys, time
for mib in sys.argv[1:]:
    held = b"1" * (int(mib) << 20)
    time.sleep(0.15)
    del held
"""


@pytest.mark.parametrize("between", ["&", ";"], ids=["side by side", "one after another"])
def test_real_recordings_are_totalled_from_their_summaries_unless_they_overlap(between):
    record = f'"{BINARY}" record -o rec --interval 0.01 -- "{sys.executable}" -c "$0"'
    script = f"{record} 20 90 10 40 {between} sleep 0.1; {record} 30 10 120 5 50; wait"
    slurm = {"SLURM_JOB_ID": "77", "SLURM_CLUSTER_NAME": "alpine", "SLURM_JOB_CPUS_PER_NODE": "2"}
    subprocess.run(["sh", "-c", script, WAVES], env=environment() | slurm, check=True)
    (job,) = assert_one_answer("rec")
    assert 120 * MIB < job["mem_peak_bytes"] < 300 * MIB

    # Only a reader of the samples comes upon this.
    (path,) = Path("rec").iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:2500] + bytes(200) + whole[2700:])
    assert "damaged" in sextant("job", "rec", status=3).stderr
    if between == "&":
        assert "damaged" in sextant("jobs", "rec", status=3).stderr
    else:
        assert figures(sextant_json("jobs", "rec", "--fields", "all")[0]) == figures(job)


def dump(*rows):
    header = "JobID|State|ExitCode|ElapsedRaw|AllocCPUS|NNodes|NTasks|AllocTRES|TotalCPU|MaxRSS"
    Path("dump.txt").write_text("\n".join([header, *rows]) + "\n")
    return "dump.txt"


def job_of_steps(count, seconds):
    steps = [
        f"9.{step}|COMPLETED|0:0|{seconds}|1|1|1|cpu=1,mem=8G,node=1|00:10|100M" for step in range(count)
    ]
    return dump(f"9|COMPLETED|0:0|{count * seconds}|1|1||cpu=1,mem=8G,node=1|50:00|", *steps)


@pytest.mark.parametrize(("count", "seconds", "bound"), [(300, 24, "lower"), (3, 2400, "exact")])
def test_steps_that_are_too_short_to_sample_show_no_waste_in_any_command(count, seconds, bound):
    path = job_of_steps(count, seconds)
    (job,) = assert_one_answer(path)
    assert job["mem_peak_bound"] == bound
    assert bool(ask("usage", path)[0]["wasted_mem_gib_hours"]) == (bound == "exact")


@pytest.mark.parametrize(("peak", "source"), [("1000M", "limit"), ("100M", "max_rss_x_tasks")])
@pytest.mark.parametrize("ending", ["CANCELLED|0:9", "FAILED|137:0"])
def test_a_step_killed_at_its_own_limit_is_seen_by_every_command(ending, peak, source):
    step = f"9.0|{ending}|900|1|1|1|cpu=1,mem=1G,node=1|10:00|{peak}"
    above = f"9.batch|{ending.replace('9', '0').replace('137', '1')}|900|1|1|1|cpu=1,mem=1G,node=1|00:01|5M"
    (job,) = assert_one_answer(dump("9|COMPLETED|0:0|900|1|1||cpu=1,mem=8G,node=1|10:01|", above, step))
    assert job["mem_source"] == source


def slurm_conf(line):
    Path("slurm.conf").write_text(f"ClusterName=alpine\n{line}\n")
    return {"SLURM_CONF": str(Path("slurm.conf").resolve())}


@pytest.mark.parametrize(
    ("setting", "seconds", "bound"),
    [
        ("JobAcctGatherFrequency=300", 600, "lower"),
        ("JobAcctGatherFrequency=energy=10,task=300", 600, "lower"),
        ("JobAcctGatherFrequency=0", 86400, "lower"),
        ("JobAcctGatherFrequency=energy=300", 600, "exact"),
        ("JobAcctGatherFrequency=task=300", 3000, "exact"),
        ("JobAcctGatherFrequency=task=3", 60, "exact"),
        ("", 60, "lower"),
    ],
)
def test_the_sites_sampling_interval_is_read(setting, seconds, bound):
    path, env = job_of_steps(1, seconds), slurm_conf(setting)
    report = sextant_json("job", path, env=env)
    assert report["mem_peak_bound"] == sextant_json("jobs", path, env=env)[0]["mem_peak_bound"] == bound
    sextant("export", path, "-o", "all.sqlite", env=env)
    assert sextant_json("jobs", "all.sqlite")[0]["mem_peak_bound"] == bound
    if bound == "exact":
        assert advised(report, "mem") <= 2048 * MIB
    else:
        assert (advised(report, "mem") or 8192 * MIB) > 6000 * MIB


def test_a_set_interval_comes_before_slurm_conf_which_is_only_for_its_own_cluster():
    env = slurm_conf("JobAcctGatherFrequency=3")
    text = Path(job_of_steps(1, 60)).read_text().replace("JobID|", "Cluster|JobID|")

    def bound(cluster, **more):
        named = text.replace("\n9", f"\n{cluster}|9")
        return sextant_json("jobs", "-", stdin=named, env=env | more)[0]["mem_peak_bound"]

    Path("site.conf").write_text("sampling_interval_s = 60\n")
    assert [bound("alpine"), bound("other"), bound("alpine", SEXTANT_CONFIG="site.conf")] == [
        "exact",
        "lower",
        "lower",
    ]


def spiking_array(raw_ids):
    """Three tasks that each hold 669 MiB for a moment, between Slurm's samples of 75 MiB."""
    lines = [
        "JobID|JobIDRaw|JobName|User|State|Start|Elapsed|Timelimit|NNodes|NTasks|AllocCPUS|ReqMem|TotalCPU|MaxRSS"
    ]
    for task in (1, 2, 3):
        start = in_slurm("batch", job_id=77 + task, array_job_id=81, array_task_id=task, job_end_s=T0 + 3600)
        journal = recorder(600, mib=75, peak_mib=lambda second: 669 if second == 301 else None, **start)
        save({f"alpine.{77 + task}.0.batch.n1": journal}, f"rec/alpine/{77 + task}.81_{task}")
        for step, limit, peak in (("", "01:00:00", ""), (".batch", "", "75M")):
            raw = f"{77 + task}{step}" if raw_ids else ""
            lines.append(
                f"81_{task}{step}|{raw}|spike|al|COMPLETED|2025-10-09T08:53:20|00:10:00|{limit}|1|1|1|4G|10:00|{peak}"
            )
    Path("dump.txt").write_text("\n".join(lines) + "\n")
    Path("spike.sh").write_text("#!/bin/sh\n#SBATCH -J spike --mem=4G\n./spike\n")


@pytest.mark.parametrize("raw_ids", [False, True])
def test_a_recorded_spike_reaches_the_array_the_listing_and_the_script(raw_ids):
    spiking_array(raw_ids)
    jobs = listed("dump.txt", "rec")
    assert [(job["id"], job["mem_peak_bytes"]) for job in jobs] == [(f"81_{n}", 669 * MIB) for n in (1, 2, 3)]
    for report in (ask("job", 81, "dump.txt", "rec"), ask("job", "81_2", "dump.txt", "rec")):
        assert (report["mem_peak_bytes"], report["mem_peak_bound"]) == (669 * MIB, "exact")
        assert 1.2 * 669 * MIB <= advised(report, "mem") < 1024 * MIB
    script = sextant(
        "advise", "dump.txt", "rec", "--script", "spike.sh", "--min-runs", 3, "--tz", "UTC"
    ).stdout
    assert 1.2 * 669 <= int(script.partition("--mem=")[2].partition("M")[0]) < 1024
    assert {job["mem_peak_bytes"] for job in ask("jobs", "dump.txt", "rec", "--records-only")} == {75 * MIB}


def test_a_recorded_spike_is_in_every_command_and_the_export():
    spiking_array(raw_ids=True)
    assert len(assert_one_answer("dump.txt", "rec")) == 3


def stand_in_sacct():
    Path("bin").mkdir()
    Path("bin/sacct").write_text(
        f'#!/bin/sh\ncase "$*" in *helpformat*) /bin/head -1 {Path.cwd()}/dump.txt | /bin/tr "|" " ";;\n'
        f"*) exec /bin/cat {Path.cwd()}/dump.txt;; esac\n"
    )
    Path("bin/sacct").chmod(0o755)
    return {"PATH": str(Path("bin").resolve()), "SEXTANT_RECORDINGS": str(Path("rec").resolve())}


def test_on_a_cluster_the_commands_find_the_recordings_themselves():
    spiking_array(raw_ids=True)
    save(recorder(command="at-home"), "rec/local/a")
    env = stand_in_sacct()
    assert [job["mem_peak_bytes"] for job in sextant_json("jobs", env=env)] == [669 * MIB] * 3
    assert sextant_json("job", 81, env=env)["mem_peak_bytes"] == 669 * MIB
    assert 1.2 * 669 * MIB <= sextant_json("advise", "--min-runs", 3, env=env)[0]["mem_bytes"] < 1024 * MIB


def test_without_slurm_jobs_lists_the_recordings_and_job_takes_their_ids():
    for number, (command, status) in enumerate([("fit", 0), ("fit", 3), ("plot", 0)]):
        journal = recorder(
            mib=100 + number, begin=1000 * number, command=command, end={"exit_code": status}, launch=command
        )
        save(journal, f"rec/local/{number}")
    env = {"PATH": str(Path.cwd()), "SEXTANT_RECORDINGS": str(Path("rec").resolve())}
    jobs = sextant_json("jobs", env=env)
    assert [(job["name"], job["state"], job["mem_peak_bytes"] / MIB) for job in jobs] == [
        ("fit", "COMPLETED", 100),
        ("fit", "FAILED", 101),
        ("plot", "COMPLETED", 102),
    ]
    assert sextant_json("job", jobs[1]["id"], env=env)["mem_peak_bytes"] == 101 * MIB
    assert [job["id"] for job in sextant_json("jobs", "--state", "FAILED", env=env)] == [jobs[1]["id"]]
    assert sextant_json("usage", env=env)[0]["used_core_hours"] == pytest.approx(180 / 3600)


def test_a_job_that_its_record_filters_out_does_not_come_back_as_its_recording():
    save(recorder(end={"exit_code": 1}, **in_slurm("batch")))
    assert ask("jobs", accounting(("batch", 60, 60, 100)), "rec", "--state", "FAILED") == []
    assert [job["id"] for job in ask("jobs", "rec", "--state", "FAILED")] == ["77"]
