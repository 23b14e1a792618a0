"""What `job` and `jobs` claim from a record: no more than it shows. Each case stands beside a control."""

import pytest
from pytest import approx

from harness import DATA, sextant, sextant_csv, sextant_json

EVIDENCE = DATA / "pitfalls/evidence"
OUTSIDE = DATA / "pitfalls/outside-rules"
MIB, GIB = 2**20, 2**30
JOB = {
    "State": "COMPLETED",
    "ExitCode": "0:0",
    "NNodes": 1,
    "AllocCPUS": 4,
    "Elapsed": "02:00:00",
    "TotalCPU": "07:00:00",
}
JOB |= {"ReqMem": "16G", "Timelimit": "03:00:00"}
STEP = {key: JOB[key] for key in ("State", "ExitCode", "NNodes", "AllocCPUS", "Elapsed")} | {
    "NTasks": 1,
    "MaxRSS": "10G",
}


def dump(*rows):
    columns = list(dict.fromkeys(key for row in rows for key in row))
    lines = [columns, *([str(row.get(key, "")) for key in columns] for row in rows)]
    return "".join("|".join(line) + "\n" for line in lines)


def rows(job_id=7, batch=None, steps=(), **job):
    """A well-sized job, but for what is given: 3.5 of 4 CPUs, 10 of 16 GiB and 2 of 3 hours."""
    shared = STEP | {key: job[key] for key in ("State", "ExitCode", "Elapsed") if key in job}
    launched = [{"JobID": f"{job_id}.{number}"} | STEP | step for number, step in enumerate(steps)]
    return [{"JobID": job_id} | JOB | job, {"JobID": f"{job_id}.batch"} | shared | (batch or {}), *launched]


def made(**changes):
    return sextant_json("job", "-", stdin=dump(*rows(**changes)))


def case(name, job_id, folder=EVIDENCE):
    return sextant_json("job", job_id, folder / f"{name}.txt", "--tz", "UTC")


def findings(report):
    return {finding["code"]: finding for finding in report["findings"]}


def requests(report):
    return {request["option"]: request["amount"] for request in report["advice"]["requests"]}


def peak(report):
    return report["mem_peak_bytes"], report["mem_peak_bound"]


def hints(report):
    return " ".join(report["hints"])


def test_a_well_measured_job_is_exact_and_its_waste_is_found():
    report = made()
    assert (peak(report), report["cpu_s_bound"], report["cpu_source"]) == (
        (10 * GIB, "exact"),
        "exact",
        "accounting",
    )
    assert findings(report) == {}
    wasteful = made(batch={"MaxRSS": "1G"}, TotalCPU="00:50:00", Timelimit="2-00:00:00")
    assert set(findings(wasteful)) == {"low_cpu", "memory_over_request", "time_over_request"}
    assert GIB < requests(wasteful)["mem"] < 16 * GIB


@pytest.mark.parametrize(
    ("folder", "job_id", "total", "fullest"),
    [
        (EVIDENCE, 41010, 28 * GIB, 28 * GIB),
        (EVIDENCE, 41016, 72 * GIB, 24 * GIB),
        (OUTSIDE, 101, 28000 * MIB, 28000 * MIB),
    ],
)
def test_steps_side_by_side_add_up_on_the_nodes_that_they_share(folder, job_id, total, fullest):
    report = case("side-by-side", job_id, folder)
    assert peak(report) == (approx(total, rel=0.001), "upper")
    assert report["node_mem_peak_bytes"] == approx(fullest, rel=0.001)
    assert "memory_over_request" not in findings(report)
    assert list(requests(report)) == ["time"]  # One --mem would make the steps run in turn.
    [listed] = sextant_json("jobs", folder / "side-by-side.txt", "-j", job_id)
    assert peak(listed) == peak(report)


def test_steps_one_after_another_do_not_add_up():
    report = case("side-by-side", 41015)
    assert peak(report) == (7 * GIB, "exact")
    assert "memory_over_request" in findings(report)


@pytest.mark.parametrize(
    ("name", "job_id", "limit"), [("killed-step", 41020, 32 * GIB), ("oom-low-peak", 41030, 64 * GIB)]
)
def test_a_killed_jobs_peak_is_its_limit(name, job_id, limit):
    report = case(name, job_id)
    assert (peak(report), report["mem_source"]) == ((limit, "lower"), "limit")
    assert set(findings(report)) == {"out_of_memory"}
    assert requests(report) == {"mem": 2 * limit}
    assert peak(sextant_json("jobs", EVIDENCE / f"{name}.txt")[0]) == (limit, "lower")


def test_a_step_killed_at_a_limit_of_its_own_is_told_so():
    report = made(
        batch={"MaxRSS": "8M"},
        steps=[{"State": "OUT_OF_MEMORY", "MaxRSS": "1G", "AllocTRES": "cpu=1,mem=2G,node=1"}],
    )
    assert peak(report) == (2 * GIB, "lower")
    assert "srun" in findings(report)["out_of_memory"]["remedy"]
    assert requests(report)["mem"] >= 16 * GIB


@pytest.mark.parametrize(("length", "side_by_side"), [("02:00:00", True), ("00:30:00", False)])
def test_a_farm_is_not_given_one_limit_for_which_its_steps_would_queue(length, side_by_side):
    steps = [{"Elapsed": length, "MaxRSS": "500M", "AllocTRES": "cpu=1,mem=4G,node=1"}] * 4
    report = made(batch={"MaxRSS": "8M"}, steps=steps)
    assert ("mem" not in requests(report)) == side_by_side
    assert ("side by side" in " ".join(report["advice"]["notes"])) == side_by_side
    assert ("--mem-per-cpu" in findings(report)["memory_over_request"]["remedy"]) == side_by_side


@pytest.mark.parametrize(
    ("state", "status", "held", "code"),
    [
        ("FAILED", "0:9", "15G", "out_of_memory"),
        ("FAILED", "137:0", "17G", "out_of_memory"),
        ("FAILED", "0:9", "3G", "failed"),
        ("FAILED", "1:0", "15G", "failed"),
        ("TIMEOUT", "0:9", "15G", "timeout"),
    ],
)
def test_signal_9_is_a_kill_for_memory_only_at_the_limit(state, status, held, code):
    report = made(State=state, ExitCode=status, batch={"MaxRSS": held})
    assert [one["code"] for one in report["findings"] if one["severity"] == "critical"] == [code]


def test_a_signal_just_before_the_time_limit_is_a_timeout():
    assert set(findings(case("nextflow-usr2", 110, OUTSIDE))) == {"timeout"}
    assert set(findings(made(State="FAILED", ExitCode="140:0"))) == {"failed"}
    assert set(findings(made(State="FAILED", ExitCode="1:0", Timelimit="02:01:00"))) == {"failed"}


def test_few_samples_show_no_waste():
    report = case("unsampled", 41040)
    assert peak(report) == (412 * 1024, "lower")
    assert "memory_over_request" not in findings(report)
    assert requests(report).get("mem", 16 * GIB) >= 16 * GIB
    assert "true peak may be higher" in hints(report)


@pytest.mark.parametrize(("count", "length", "bound"), [(300, "00:00:24", "lower"), (4, "00:30:00", "exact")])
def test_a_long_script_of_short_steps_is_sampled_no_better_than_one_of_them(count, length, bound):
    report = made(batch={"MaxRSS": "8M"}, steps=[{"Elapsed": length, "MaxRSS": "900M"}] * count)
    assert report["mem_peak_bound"] == bound
    assert ("memory_over_request" in findings(report)) == (bound == "exact")


@pytest.mark.parametrize(
    ("length", "bound", "mark"), [("02:00:00", "upper", " <8.00 GiB"), ("00:01:00", "estimate", "~<8.00 GiB")]
)
def test_a_sum_of_peaks_is_a_bound_only_if_well_sampled(length, bound, mark):
    text = dump(
        *rows(
            Elapsed=length,
            TotalCPU="",
            batch={"MaxRSS": "8M"},
            steps=[{"Elapsed": length, "NTasks": 4, "MaxRSS": "2G"}],
        )
    )
    assert sextant_csv("jobs", "-", stdin=text)[0]["mem_peak_bound"] == bound
    for command in (["job"], ["jobs"], ["jobs", "--fields", "id,mem_peak_bytes"]):
        assert mark in sextant(*command, "-", stdin=text).stdout


def test_a_peak_at_the_limit_after_much_reading_may_be_file_cache():
    report = case("file-cache", 41090)
    near = findings(report)["memory_near_limit"]
    assert (near["severity"], report["mem_peak_bound"], "cache" in near["remedy"]) == ("note", "upper", True)
    control = made(batch={"MaxRSS": "15800M", "TRESUsageInTot": "fs/disk=1000000,mem=15800M"})
    assert findings(control)["memory_near_limit"]["severity"] == "warning"
    assert requests(control)["mem"] > 16 * GIB


def test_far_above_the_limit_and_not_killed_is_shared_pages():
    report = made(batch={"MaxRSS": "60G"})
    assert (set(findings(report)), report["mem_peak_bound"]) == ({"shared_memory"}, "upper")
    assert requests(report).get("mem", 16 * GIB) == 16 * GIB
    # The largest of 16 ranks, times 16, is above the limit for another reason.
    assert findings(made(batch={"MaxRSS": "8M"}, steps=[{"NTasks": 16, "MaxRSS": "4G"}])) == {}


@pytest.mark.parametrize(("earlier", "waste"), [("12G", False), ("1G", True)])
def test_a_requeued_job_needs_the_most_that_any_run_held(earlier, waste):
    first = rows(State="REQUEUED", Start="2026-01-05T08:00:00", batch={"MaxRSS": earlier})
    report = sextant_json(
        "job", "-", stdin=dump(*first, *rows(Start="2026-01-05T12:00:00", batch={"MaxRSS": "2G"}))
    )
    assert report["node_mem_peak_bytes"] == (2 if waste else 12) * GIB
    assert ("memory_over_request" in findings(report)) == waste
    assert requests(report).get("mem", 16 * GIB) > report["node_mem_peak_bytes"]
    assert not waste or requests(report)["mem"] <= 4 * GIB


@pytest.mark.parametrize(
    ("other", "floor"),
    [
        ({"batch": {"MaxRSS": "12G"}}, 12),
        ({"State": "OUT_OF_MEMORY"}, 16),
        ({"State": "RUNNING"}, 16),
        ({"batch": {"MaxRSS": "1G"}}, 0),
    ],
)
def test_an_arrays_request_must_fit_every_task(other, floor):
    text = dump(*rows("7_0", JobIDRaw=8, **other), *rows("7_1", JobIDRaw=7, batch={"MaxRSS": "1G"}))
    report = sextant_json("job", 7, "-", stdin=text)
    assert ("memory_over_request" in findings(report)) == (floor == 0)
    assert requests(report).get("mem", 16 * GIB) >= floor * GIB
    assert floor > 0 or requests(report)["mem"] <= 4 * GIB
    assert "all 2 tasks" in hints(report)
    assert "others may need more" in hints(sextant_json("job", "7_1", "-", stdin=text))


@pytest.mark.parametrize(
    ("recorded", "exclusive", "severity"), [("", None, "note"), ("NO", False, "warning"), ("YES", True, None)]
)
def test_only_a_recorded_whole_node_excuses_unused_memory(recorded, exclusive, severity):
    report = made(ReqCPUS=1, AllocCPUS=8, TotalCPU="14:00:00", Exclusive=recorded, batch={"MaxRSS": "1G"})
    assert report["exclusive"] is exclusive
    assert findings(report).get("memory_over_request", {}).get("severity") == severity


def test_cpus_that_came_with_a_gpu_are_no_whole_node():
    report = case("cpus-per-gpu", 101, OUTSIDE)
    assert "memory_over_request" in findings(report)
    assert 9000 * MIB < requests(report)["mem"] < 256000 * MIB
    assert "whole node" not in sextant("job", OUTSIDE / "cpus-per-gpu.txt").stdout


@pytest.mark.parametrize(
    ("folder", "name", "job_id"),
    [(EVIDENCE, "two-threads", 41110), (EVIDENCE, "two-threads", 41115), (OUTSIDE, "nomultithread", 101)],
)
def test_hardware_threads_are_not_waste(folder, name, job_id):
    report = case(name, job_id, folder)
    assert not {"low_cpu", "serial_program"} & set(findings(report))
    assert not {"ntasks", "cpus-per-task"} & set(requests(report))
    assert "hardware threads" in hints(report)


def test_idle_cores_are_waste_with_or_without_hardware_threads():
    assert "serial_program" in findings(case("two-threads", 41116))
    assert findings(made(ReqCPUS=16, AllocCPUS=32, TotalCPU="08:00:00"))["low_cpu"]["amount"] == 0.25


@pytest.mark.parametrize(
    "given", [{"AllocCPUS": 1}, {"AllocCPUS": 2, "ReqCPUS": 1}, {"AllocCPUS": 64, "ReqCPUS": 1}]
)
def test_a_job_that_asked_for_one_cpu_is_not_told_to_ask_for_fewer(given):
    assert "fewer" not in findings(made(TotalCPU="00:10:00", **given))["low_cpu"]["remedy"]
    assert "fewer" in findings(made(TotalCPU="00:10:00"))["low_cpu"]["remedy"]


def test_cpu_time_after_a_signal_is_the_sampled_one_or_a_lower_bound():
    report = case("signalled", 41130)
    assert (report["cpu_efficiency"], set(findings(report))) == (approx(0.9), {"timeout"})
    unsampled = made(
        State="TIMEOUT", TotalCPU="00:00.012", batch={"State": "CANCELLED", "TotalCPU": "00:00.012"}
    )
    assert (unsampled["cpu_s_bound"], set(findings(unsampled))) == ("lower", {"timeout"})


def test_values_that_cannot_be_true_are_unknown_and_suspect():
    faulty, sound, *_ = sextant_json("jobs", EVIDENCE / "impossible-cpu.txt")
    assert (faulty["cpu_efficiency"], faulty["suspect_runs"]) == (None, 1)
    assert (sound["cpu_efficiency"], sound["suspect_runs"]) == (0.25, 0)
    assert findings(case("impossible-cpu", 41080))["suspect_data"]["amount"] == 40
    assert [job["energy_j"] for job in sextant_json("jobs", EVIDENCE / "energy.txt")] == [
        1800000,
        2160000,
        None,
    ]
    assert ["suspect_data" in findings(case("energy", job)) for job in (41161, 41162)] == [False, True]


def test_slurms_gpu_use_is_a_peak_and_shows_only_idleness():
    report = case("gpu-peak", 101, OUTSIDE)
    assert (report["gpu_utilization_bound"], report["gpu_utilization_floor"]) == ("upper", None)
    for command in ("job", "jobs"):
        assert "<100.0%" in sextant(command, OUTSIDE / "gpu-peak.txt").stdout
    assert "peak of GPU use" in hints(report)
    assert set(findings(case("gpu-unmeasured", 41063))) == {"idle_gpu"}


@pytest.mark.parametrize("job_id", [41060, 41061, 41062])
def test_a_gpu_that_was_not_read_is_not_idle(job_id):
    report = case("gpu-unmeasured", job_id)
    assert (report["gpu_utilization"], "idle_gpu" in findings(report)) == (None, False)
    assert "GPU use was not measured" in hints(report)


@pytest.mark.parametrize(("job_id", "gpu_memory"), [(41070, 6 * GIB), (41071, None)])
def test_a_share_of_a_gpu_makes_a_gpu_job(job_id, gpu_memory):
    report = case("gpu-shared", job_id)
    assert (findings(report), report["gpu_mem_bytes"]) == ({}, gpu_memory)
    without = (EVIDENCE / "gpu-shared.txt").read_text().replace("gres/", "license/")
    assert {"low_cpu", "serial_program"} & set(findings(sextant_json("job", job_id, "-", stdin=without)))


@pytest.mark.parametrize(
    ("folder", "name", "job_id", "cpu", "given", "fullest"),
    [
        (EVIDENCE, "jobstats-gap", 41100, 0.75, 40, 10),
        (EVIDENCE, "jobstats-gap", 41101, 0.75, 40, 10),
        (OUTSIDE, "jobstats-node-missing", 101, 0.972, 16, 6),
    ],
)
def test_jobstats_without_a_node_misleads_no_finding(folder, name, job_id, cpu, given, fullest):
    report = case(name, job_id, folder)
    figures = report["cpu_efficiency"], report["mem_alloc_bytes"] / GIB, report["node_mem_peak_bytes"] / GIB
    assert (figures, findings(report)) == (approx((cpu, given, fullest), rel=0.005), {})


def test_idle_nodes_follow_from_counts_alone():
    assert findings(case("one-node-of-many", 41190))["idle_node"]["amount"] == 3
    assert "idle_node" not in findings(made(NNodes=4, steps=[{"NNodes": 3}]))


def test_the_wait_once_eligible_stands_beside_the_whole_wait():
    report = case("dependency", 41150)
    assert (report["wait_s"], report["eligible_wait_s"]) == (173100, 300)
    assert made()["eligible_wait_s"] is None


def test_energy_that_only_one_step_profiled_is_not_the_jobs():
    slurm = DATA / "slurm-22.05"
    records = slurm / "accounting/parsable2-all.txt"
    recorded = sextant_json("jobs", records, "-j", 1021)[0]["energy_j"]
    assert sextant_json("job", 1021, slurm / "profile", records)["energy_j"] == recorded
    assert [sextant_json("job", job, slurm / "profile")["energy_bound"] for job in (1021, 1023)] == [
        "estimate",
        "upper",
    ]


@pytest.mark.parametrize(("exclusive", "bound"), [("NODE", "exact"), ("NO", "upper"), ("", "upper")])
def test_the_energy_of_nodes_is_a_jobs_own_only_if_it_had_them_alone(exclusive, bound):
    dump = (
        f"JobID|State|Elapsed|NNodes|ConsumedEnergyRaw|Exclusive\n7|COMPLETED|00:10:00|1|9000|{exclusive}\n"
    )
    report = sextant_json("job", "-", stdin=dump)
    assert (report["energy_j"], report["energy_bound"]) == (9000, bound)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({}, "Nothing stands out in the data given."),
        ({"batch": {"MaxRSS": ""}}, "Memory could not be judged."),
        ({"TotalCPU": ""}, "CPU use could not be judged."),
        ({"TotalCPU": "", "batch": {"MaxRSS": ""}}, "Too little was measured"),
        ({"Elapsed": "00:00:02", "TotalCPU": "00:01.000"}, "too briefly to judge"),
        ({"State": "RUNNING"}, "too early to judge"),
    ],
)
def test_nothing_stands_out_only_in_what_was_measured(changes, said):
    assert said in " ".join(sextant("job", "-", stdin=dump(*rows(**changes))).stdout.split())


def test_compare_and_the_page_show_bounds(tmp_path):
    (tmp_path / "two.txt").write_text(dump(*rows(1), *rows(2, State="OUT_OF_MEMORY")))
    row = next(row for row in sextant_csv("compare", 1, 2, "two.txt") if row["figure"] == "mem_peak_bytes")
    assert (row["a_bound"], row["b_bound"]) == ("exact", "lower")
    assert ">16.0 GiB" in sextant("compare", 1, 2, "two.txt").stdout
    sextant("job", 2, "two.txt", "--html", "job.html")
    assert "&gt;100.0%" in (tmp_path / "job.html").read_text()
