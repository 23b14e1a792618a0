"""`job` and `compare`, judged by what each job is known to have done (tests/data/slurm-22.05/jobs)."""

import json
import os
import shutil

import h5py
import pytest

from harness import DATA, sextant, sextant_csv, sextant_json

SLURM = DATA / "slurm-22.05"
PROFILES = SLURM / "profile"
RECORDS = SLURM / "accounting/parsable2-all.txt"
MIB = 2**20
# Job 1025's step 1 starts when step 0 has run for 15 s.
STEP_1 = 15
ALL_JOBS = sorted(path.stem.removeprefix("job_") for path in (SLURM / "merged").glob("*.h5"))


def merged(job):
    return SLURM / f"merged/job_{job}.h5"


def explain(job, *more, **options):
    return sextant_json("job", job, PROFILES, RECORDS, *more, **options)


def found(report, code):
    return [finding for finding in report["findings"] if finding["code"] == code]


def codes(report):
    return {finding["code"] for finding in report["findings"]}


def span(finding):
    return finding["from_s"] - STEP_1, finding["to_s"] - STEP_1


def requests(report):
    return {request["option"]: request["value"] for request in report["advice"]["requests"]}


def from_record(state="COMPLETED", elapsed="02:00:00", cpu="15:00:00", rss="3G", nodes=1, tasks=1, **more):
    """A made-up job with 8 CPUs, 8 GiB and a three-hour limit, whose batch step is its only step."""
    tres = f"cpu=8,mem=8G,node={nodes}{more.get('gres', '')}"
    hosts = f"n[1-{nodes}]" if nodes > 1 else "n1"
    record = (
        "JobID|State|Elapsed|Timelimit|TotalCPU|AllocTRES|NodeList|NTasks|MaxRSS|TRESUsageInTot\n"
        f"7|{state}|{elapsed}|03:00:00|{cpu}|{tres}|{hosts}|||\n"
        f"7.batch|{state}|{elapsed}||{cpu}|cpu=8,node=1{more.get('gres', '')}"
        f"|n1|{tasks}|{rss}|{more.get('used', '')}\n"
    )
    return sextant_json("job", "-", stdin=record)


@pytest.mark.parametrize("inputs", [[1025, PROFILES, RECORDS], [merged(1025)]], ids=["both", "profile"])
def test_the_demonstration_job_shows_each_planted_fault_at_its_time(inputs):
    report = sextant_json("job", *inputs)
    [imbalance] = found(report, "imbalance")
    assert (imbalance["step"], imbalance["rank"], imbalance["node"]) == ("1", 5, "node03")
    assert span(imbalance) == pytest.approx((20, 165), abs=5)
    [leak] = found(report, "memory_growth")
    assert (leak["rank"], leak["amount"]) == (2, pytest.approx(2 * MIB, rel=0.1))
    assert span(leak) == pytest.approx((20, 165), abs=5)
    [serial] = found(report, "serial_phase")
    assert (serial["rank"], span(serial)) == (0, pytest.approx((165, 190), abs=2))
    io = [span(finding) for finding in found(report, "io_phase") if finding["step"] == "1"]
    assert io == [pytest.approx(phase, abs=2) for phase in [(0, 20), (75, 90), (190, 205)]]


def test_peak_memory_is_what_the_tasks_held_at_one_moment():
    report = explain(1023)
    step = next(step for step in report["steps"] if step["step"] == "0")
    assert step["mem_peak_bytes"] == pytest.approx(340 * MIB, rel=0.01)
    assert report["mem_source"] == "profile"
    assert [finding["rank"] for finding in found(report, "imbalance")] == [4]


def test_step_totals_are_those_of_h5py():
    steps = {row["step"]: row for row in sextant_csv("job", merged(1010))}
    with h5py.File(merged(1010)) as file:
        assert set(steps) == set(file["Steps"])
        for name, step in file["Steps"].items():
            tasks = [table[:] for node in step["Nodes"].values() for table in node["Tasks"].values()]
            for key, field, scale in [("cpu_s", "CPUTime", 1), ("written_bytes", "WriteMB", MIB)]:
                expected = scale * sum(task[field].sum() for task in tasks)
                assert float(steps[name][key]) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("job", "code", "evidence"),
    [
        (1002, "timeout", {"amount": 60}),
        (1003, "missing_data", {"step": "0", "node": "node04"}),
        (1004, "requeued", {"step": "1"}),
        (1005, "suspended", {"amount": pytest.approx(10, abs=1)}),
        (1008, "memory_growth", {"amount": pytest.approx(12 * MIB, rel=0.05)}),
        (1011, "memory_over_request", {}),
        (1011, "time_over_request", {}),
        (1011, "low_cpu", {}),
        (1013, "failed", {"step": "0"}),
        (1028, "missing_data", {"step": "0", "node": "node02"}),
        (1029, "memory_near_limit", {}),
        (1030, "node_failure", {}),
    ],
)
def test_a_real_job_gets_its_finding(job, code, evidence):
    [finding] = found(explain(job, status=3 if job == 1003 else 0), code)
    assert {key: finding[key] for key in evidence} == evidence
    assert finding["remedy"]


@pytest.mark.parametrize(("job", "code"), [(1004, "requeued"), (1005, "suspended"), (1028, "missing_data")])
def test_a_profile_alone_shows_interruptions(job, code):
    assert code in codes(sextant_json("job", merged(job)))


def test_the_record_names_a_node_that_a_merge_dropped():
    [finding] = found(sextant_json("job", merged(1003), RECORDS), "missing_data")
    assert finding["node"] == "node04"


@pytest.mark.parametrize("job", ALL_JOBS)
def test_each_job_fits_the_screen_and_is_not_falsely_accused(job):
    for locale in ("C.UTF-8", "C"):
        screen = sextant("job", merged(job), RECORDS, env={"LC_ALL": locale}, status=(0, 3)).stdout
        assert max(map(len, screen.splitlines())) <= 80
        assert locale != "C" or screen.isascii()
    assert ("Imbalance" in screen) == (job in ("1023", "1025"))
    assert ("Memory growth" in screen) == (job in ("1008", "1025"))
    assert ("Serial phase" in screen) == (job == "1025")


@pytest.mark.parametrize(
    ("given", "shown", "raw"),
    [("1016_3", "1016_3", "1024"), ("1019+1", "1019+1", "1020"), ("1017", "1016_1", "1017")],
)
def test_a_record_and_a_profile_are_joined_by_raw_id(given, shown, raw):
    report = explain(given)
    assert (report["id"], report["raw_id"]) == (shown, raw)
    assert report["mem_peak_bytes"] == sextant_json("job", merged(raw))["mem_peak_bytes"]


def test_with_less_data_it_says_less_and_how_to_get_more():
    assert "--profile=all" in sextant("job", 1025, RECORDS).stdout
    alone = sextant_json("job", merged(1025))
    assert [alone[key] for key in ("id", "state", "cpu_efficiency", "mem_alloc_bytes")] == [
        "1025",
        None,
        None,
        None,
    ]
    assert "sacct" in alone["hints"][0]
    assert sextant_json("job", 1009, SLURM / "accounting/by-id.txt")["findings"] == []


def test_on_a_cluster_the_id_is_enough(tmp_path):
    (tmp_path / "sacct").write_text(f"#!/bin/sh\ncat '{SLURM}/accounting/by-id.txt'\n")
    (tmp_path / "sacct").chmod(0o755)
    (tmp_path / "slurm.conf").write_text("")
    (tmp_path / "acct_gather.conf").write_text(f"ProfileHDF5Dir={PROFILES}\n")
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "SLURM_CONF": str(tmp_path / "slurm.conf")}
    report = sextant_json("job", "1016_3", env=env)
    assert (report["state"], report["mem_source"]) == ("FAILED", "profile")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "Name a job"),
        ([PROFILES], 2, "id of one"),
        ([RECORDS], 2, "id of one"),
        ([999, PROFILES, RECORDS], 1, "job 999"),
        (["1016_3", PROFILES], 1, "raw id"),
        (["absent.h5"], 1, "absent.h5"),
        ([1025, RECORDS, "--svg", "out.svg", "--html", "out.html"], 1, "no profile"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(arguments, status, cause):
    nowhere = {"PATH": "/nonexistent", "SEXTANT_RECORDINGS": "/nonexistent"}
    result = sextant("job", *arguments, status=status, env=nowhere)
    assert cause in result.stderr
    assert (result.stdout, os.listdir()) == ("", [])


def test_a_page_never_replaces_an_input():
    shutil.copy(merged(1008), "job.h5")
    sextant("job", "job.h5", "--html", "job.h5", status=2)
    assert h5py.is_hdf5("job.h5")


def test_jsonl_is_the_same_object_on_one_line():
    [line] = sextant("job", merged(1008), "--format", "jsonl").stdout.splitlines()
    assert json.loads(line) == sextant_json("job", merged(1008))


def test_a_well_sized_job_has_no_findings():
    assert from_record()["findings"] == []


@pytest.mark.parametrize(
    ("record", "expected_codes", "expected_requests"),
    [
        (
            {"cpu": "01:59:00"},
            {"serial_program"},
            {"ntasks": "1", "cpus-per-task": "1", "mem": "3750M"},
        ),
        ({"nodes": 2, "rss": "2G"}, {"idle_node"}, {"nodes": "1", "mem": "2500M"}),
        ({"state": "OUT_OF_MEMORY", "rss": "1G"}, {"out_of_memory"}, {"mem": "16G"}),
        ({"state": "TIMEOUT", "rss": "1G"}, {"timeout"}, {"time": "06:00:00"}),
        ({"state": "CANCELLED", "rss": "1G"}, set(), {}),
        ({"cpu": "2-00:00:00"}, {"suspect_data"}, {"mem": "3750M"}),
        ({"cpu": "00:00:00", "rss": ""}, set(), {}),
        (
            {"gres": ",gres/gpu=1", "used": "gres/gpumem=1G,gres/gpuutil=3", "rss": ""},
            {"idle_gpu"},
            {},
        ),
    ],
)
def test_findings_and_advice_from_a_record(record, expected_codes, expected_requests):
    report = from_record(**record)
    assert (codes(report), requests(report)) == (expected_codes, expected_requests)


def test_memory_advice_fits_the_fullest_node_and_spares_whole_nodes():
    # Rank 4's 129 MiB and three ranks of 19 MiB, plus 20%, is 223 MiB, but no cut goes below 500 MiB.
    assert requests(explain(1023))["mem"] == "500M"
    exclusive = explain(1025)
    assert "mem" not in requests(exclusive)
    # Its record does not say that it had whole nodes, and a guess silences no finding.
    assert [finding["severity"] for finding in found(exclusive, "memory_over_request")] == ["note"]


def test_thresholds_come_from_the_site_and_then_the_user(tmp_path):
    (tmp_path / "site.conf").write_text("\ufeff# Ours\r\nimbalance_ratio = 50\r\ngrowth_min_mib=9999\r\n")
    (tmp_path / "mine.conf").write_text("growth_min_mib = 10  # back on\n")
    env = {"SEXTANT_CONFIG": "site.conf"}
    assert not {"imbalance", "memory_growth"} & codes(explain(1025, env=env))
    assert {"imbalance", "memory_growth"} & codes(explain(1025, "--config", "mine.conf", env=env)) == {
        "memory_growth"
    }


@pytest.mark.parametrize(
    "line", ["low_cpu", "low_cpu = half", "low_cpu = 50", "low_cpu = nan", "low_cups = 0.5"]
)
def test_a_bad_setting_is_refused_with_its_line(tmp_path, line):
    (tmp_path / "bad.conf").write_text(f"\n{line}\n")
    assert "bad.conf: line 2" in sextant("job", "--show-config", "--config", "bad.conf", status=1).stderr


def test_compare_gives_speedup_and_parallel_efficiency_either_way_round(tmp_path):
    (tmp_path / "runs.txt").write_text(
        "JobID|State|Elapsed|AllocCPUS\n1|COMPLETED|06:00:00|8\n2|COMPLETED|02:00:00|32\n"
    )
    forward, backward = (sextant_json("compare", *order, "runs.txt") for order in [(1, 2), (2, 1)])
    assert (forward["speedup"], forward["parallel_efficiency"]) == (3, 0.75)
    assert (backward["speedup"], backward["parallel_efficiency"]) == pytest.approx((1 / 3, 0.75))
    cost = next(row for row in sextant_csv("compare", 1, 2, "runs.txt") if row["figure"] == "core_hours")
    assert (float(cost["a"]), float(cost["b"])) == (48, 64)
    assert sextant_json("compare", 1, 1, "runs.txt")["parallel_efficiency"] is None


def test_compare_joins_files_to_their_records():
    both = sextant_json("compare", merged(1023), merged(1025), RECORDS)
    assert (both["a"]["name"], both["b"]["name"]) == ("imbalanced ranks", "ocean-model")


def test_a_real_alignment_job_has_a_cpu_spike_and_no_leak(shared):
    report = sextant_json("job", shared / "wild/profile/balsamic-bwa-mem.h5")
    assert report["mem_peak_bytes"] == 21149536 * 1024
    assert "suspect_data" in codes(report)
    assert "memory_growth" not in codes(report)


@pytest.mark.parametrize(("start", "elapsed"), [("None", "00:00:00"), ("2026-01-01T00:00:00", "00:30:00")])
def test_a_missed_deadline_is_not_met_with_more_time(start, elapsed):
    dump = f"JobID|State|Start|Elapsed|Timelimit\n1|DEADLINE|{start}|{elapsed}|01:00:00\n"
    screen = sextant("job", "-", stdin=dump).stdout
    assert "--deadline" in screen
    assert "#SBATCH --time" not in screen


def test_compare_searches_further_inputs_for_jobs_that_came_from_files(tmp_path):
    for job in ("1023", "1025"):
        (tmp_path / f"{job}.txt").write_text(f"JobID|State\n{job}|COMPLETED\n")
    assert sextant_csv("compare", "1023.txt", "1025.txt", RECORDS) == sextant_csv(
        "compare", "1023", "1025", RECORDS
    )


def test_compare_refuses_a_profile_that_could_be_either_jobs():
    shutil.copyfile(merged(1023), "before.h5")
    assert "before.h5" in sextant("compare", "1023", "1025", "before.h5", RECORDS, status=2).stderr


def test_a_folder_named_after_the_job_does_not_hide_the_usual_places(tmp_path):
    (tmp_path / "1025").mkdir()
    (tmp_path / "1025/slurm.out").write_text("done\n")
    shutil.copyfile(merged(1025), "job_1025.h5")
    expected = sextant_json("job", merged(1025))
    assert sextant_json("job", "1025", env={"PATH": "/nonexistent"}) == expected
    shutil.move("job_1025.h5", "1025")
    assert sextant_json("job", "1025", env={"PATH": "/nonexistent"}) == expected
