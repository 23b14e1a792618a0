"""The figures of `jobs`, against values worked out by hand or published with the data."""

import csv

import pytest
from pytest import approx

from harness import DATA, sextant, sextant_csv, sextant_json

PITFALLS = DATA / "pitfalls"
DUMPS = DATA / "slurm-22.05/accounting"
KIB, MIB, GIB, TIB = (1024**power for power in range(1, 5))
NO_HEADER = {
    "habrok-2023": "JobID,JobName,User,Partition,NodeList,NNodes,NCPUs,NTasks,State,Submit,Start,End,"
    "Timelimit,Elapsed,TotalCPU,CPUTime,UserCPU,SystemCPU,ReqMem,MaxRSS,MaxVMSize,ReqTRES,AllocTRES,"
    "TRESUsageInMax,TRESUsageInTot,TRESUsageOutTot,MaxDiskRead,MaxDiskWrite,MaxRSSNode,MaxRSSTask,"
    "MaxVMSizeNode,MaxVMSizeTask,MaxDiskReadNode,MaxDiskReadTask,MaxDiskWriteNode,MaxDiskWriteTask,Comment",
    "sonar-2025": "JobID,JobIDRaw,User,Account,State,Start,End,AveCPU,AveDiskRead,AveDiskWrite,AveRSS,"
    "AveVMSize,ElapsedRaw,ExitCode,Layout,MaxRSS,MaxVMSize,MinCPU,ReqCPUS,ReqMem,ReqNodes,Reservation,"
    "Submit,Suspended,SystemCPU,TimelimitRaw,UserCPU,NodeList,Partition,AllocTRES,Priority,JobName",
    "xdmod": "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,"
    "Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName",
    "harvard-2014": "User,JobID,JobName,State,Partition,NCPUS,NNodes,CPUTime,TotalCPU,UserCPU,SystemCPU,"
    "ReqMem,MaxRSS,Submit,Start,End,NodeList",
    "reportseff-jobs": "AdminComment,AllocCPUS,Elapsed,JobID,JobIDRaw,MaxRSS,NNodes,ReqMem,State,Timelimit,"
    "TotalCPU",
}


def jobs(*arguments, **options):
    return {job["id"]: job for job in sextant_json("jobs", *arguments, **options)}


def check(rows, keys, expected, **tolerance):
    assert len(rows) == len(expected)
    for row, values in zip(rows, expected, strict=True):
        assert tuple(row[key] for key in keys.split()) == approx(values, **(tolerance or {"abs": 5e-5}))


def pitfall(name, *flags):
    return sextant_json("jobs", PITFALLS / f"{name}.txt", *flags)


def count_states(rows):
    states = [row["state"] for row in rows]
    return {state: states.count(state) for state in states}


@pytest.fixture
def wild(shared):
    def read(name, *flags):
        columns = NO_HEADER.get(name) or NO_HEADER.get(name.split("-")[0])
        return sextant_json(
            "jobs", shared / f"wild/sacct/{name}.txt", *(["--columns", columns] * bool(columns)), *flags
        )

    return read


def test_memory_requests_per_cpu_per_node_and_in_total():
    expected = [
        (16000 * MIB, 8000 * MIB, 0.5),
        (3072 * MIB, 1152 * MIB, 0.375),
        (None, 4096 * MIB, None),
        (None, 2 * MIB, None),
        (4000 * MIB, 1000 * MIB, 0.25),
        (12288 * MIB, 9216 * MIB, 0.75),
    ]
    check(pitfall("reqmem-suffix"), "mem_alloc_bytes mem_peak_bytes mem_efficiency", expected)


def test_names_holding_the_delimiter_or_a_newline():
    expected = [
        ("plain", "odile", "COMPLETED", 0.9, 1),
        ("sort|uniq", "odile", "COMPLETED", 0.5, 2),
        ("first half\nsecond half", "odile", "FAILED", 0.25, 2),
        ("a|7|b", "tarek", "CANCELLED", 0.75, 2),
        ('say "hi", <b>twice</b>', "tarek", "COMPLETED", 0.6, 2),
        ("größe_測定", "tarek", "COMPLETED", 0.8, 1),
    ]
    check(pitfall("job-names"), "name user state cpu_efficiency core_hours", expected)
    assert [row["name"] for row in sextant_csv("jobs", PITFALLS / "job-names.txt")] == [
        row[0] for row in expected
    ]


def test_cpu_time_in_every_spelling():
    expected = [
        (2730.25, 0.9101),
        (21600, 0.75),
        (4976640, 0.6),
        (180, 0.15),
        (420249600, 0.95),
        (11520, 0.8),
        (0.004, None),
    ]
    check(pitfall("cpu-time"), "cpu_s cpu_efficiency", expected)


def test_jobs_that_never_started_or_still_run():
    never = (None, None, None, 0)
    expected = [(600, 0.75, 0.5, 4), never, never, (1800, None, None, 7), never]
    check(pitfall("never-started"), "wait_s cpu_efficiency time_efficiency core_hours", expected)


def test_requeued_runs_add_up_and_reused_ids_do_not():
    expected = [
        ("7401", "yusuf", "COMPLETED", 3, 28, 12, 22 * 3600, 0.7857, 3 * GIB),
        ("7402", "greta", "COMPLETED", 1, 1, 0, 1800, 0.5, 100 * MIB),
        ("7402", "yusuf", "COMPLETED", 1, 2, 0, 6480, 0.9, 200 * MIB),
    ]
    check(
        pitfall("requeued"),
        "id user state runs core_hours lost_core_hours cpu_s cpu_efficiency mem_peak_bytes",
        expected,
    )
    check(pitfall("requeued", "--runs", "-j", 7401), "run cpu_efficiency", [(1, 0.75), (2, 0.5), (3, 0.875)])


def test_memory_is_the_largest_steps_total():
    expected = [(12 * GIB, 0.75), (15.5 * GIB, 0.4844), (9 * GIB, 0.9), (1.5 * TIB, 0.75), (None, None)]
    check(pitfall("memory-steps"), "mem_peak_bytes mem_efficiency", expected)


def test_groningens_published_figures(wild, shared):
    rows = wild("habrok-2023")
    assert count_states(rows) == {
        "COMPLETED": 39,
        "CANCELLED": 5,
        "FAILED": 5,
        "PENDING": 5,
        "TIMEOUT": 4,
        "RUNNING": 2,
    }
    ours = {row["id"]: row for row in rows}
    published = list(csv.DictReader((shared / "wild/sacct/habrok-2023.expected.tsv").open(), delimiter="\t"))
    measured = [line for line in published if line["CPUEffPercent"] != "--"]
    assert (len(published), len(measured)) == (53, 35)
    for line in published:
        job = ours[line["JobID"]]
        if line not in measured:
            assert (job["cpu_efficiency"], job["mem_peak_bytes"]) == (None, None)
            continue
        # Their elapsed time runs to the end of the last step, which can be some seconds later.
        days, _, clock = line["Elapsed"].rpartition("-")
        elapsed = int(days or 0) * 86400 + sum(
            int(part) * 60**power for power, part in enumerate(clock.split(":")[::-1])
        )
        assert job["cpu_efficiency"] * job["elapsed_s"] / elapsed * 100 == approx(
            float(line["CPUEffPercent"]), abs=0.011
        )
        unit = {"K": KIB, "M": MIB, "G": GIB}[line["MemUsed"][-1]]
        assert job["mem_peak_bytes"] / unit == approx(float(line["MemUsed"][:-1]), abs=0.0051)
    assert (ours["8069225"]["gpu_types"], ours["8069225"]["gpu_utilization"]) == ("v100=1", approx(0.12))


def test_sonar_has_no_total_cpu_and_typed_gpus(wild):
    rows = wild("sonar-2025")
    assert count_states(rows) == {
        "COMPLETED": 49,
        "RUNNING": 32,
        "PENDING": 31,
        "CANCELLED": 5,
        "TIMEOUT": 3,
        "FAILED": 2,
    }
    check(
        [row for row in rows if row["id"] == "1902893"],
        "gpus gpu_types time_limit_s",
        [(4, "a100_80=4", 10080 * 60)],
    )
    assert any(row["cpu_efficiency"] for row in rows)


def test_xdmod_totals_and_the_per_cpu_flag(wild):
    rows = wild("xdmod-phillips", "--tz", "UTC")
    assert count_states(rows) == {"COMPLETED": 2324, "FAILED": 1717, "CANCELLED": 243, "TIMEOUT": 1}
    assert len({row["user"] for row in rows}) == 4
    assert sum(row["core_hours"] for row in rows) * 3600 == approx(42364758, abs=0.5)
    assert sum(row["mem_alloc_bytes"] == 3000 * MIB * row["cpus"] for row in rows) >= 4238


def test_array_ranges_count_their_tasks(wild):
    assert sorted(row["array_tasks"] or 1 for row in wild("xdmod-array-ids")) == [1, 2, 3, 4, 4, 9]


def test_array_ranges_hold_the_published_tasks(wild):
    found = {}
    for task in [*range(22), *range(90, 93), *range(99, 104)]:
        for row in wild("xdmod-array-ids", "-j", f"4103947_{task}"):
            found.setdefault(row["id"].removeprefix("4103947_"), []).append(task)
    assert found == {
        "100": [100],
        "[1-3]": [1, 2, 3],
        "[1,5]": [1, 5],
        "[9-11,20]": [9, 10, 11, 20],
        "[91,100-102]": [91, 100, 101, 102],
        "[9-11,13,16-20]": [9, 10, 11, 13, 16, 17, 18, 19, 20],
    }


def test_old_and_edited_dumps(wild):
    check(wild("harvard-2014"), "cpu_efficiency", [(0.9552,)])
    check(wild("aalto-2019"), "id wait_s", [("43974388", 1), ("43977780", 1)])


def test_jobstats_data(wild):
    keys = "id cpu_efficiency mem_efficiency gpu_utilization gpu_utilization_floor gpu_mem_efficiency"
    short, *measured = wild("reportseff-jobs")
    assert short["cpu_efficiency"] == approx(0.05, abs=6e-4)
    # The publisher counts a GPU with no reading as idle, which is our floor.
    check(
        measured,
        keys,
        [("45352405", 0.995, 0.391, None, 0, 0.01), ("46044267", 0.962, 0.864, 0.095, 0.048, 0.111)],
        abs=6e-4,
    )


def test_fixed_width_excerpts(wild):
    check(
        wild("lumi-hetjob-fixed", "--fold"),
        "id cpus",
        [("4285795", 768), ("4285795+0", 256), ("4285795+1", 512)],
    )
    check(
        wild("csc-memory-fixed"),
        "mem_peak_bytes mem_alloc_bytes mem_source",
        [(145493 * KIB, 8000 * MIB, "max_rss")],
    )


def test_cscs_published_peak_follows_from_its_count_of_tasks(shared):
    # The publisher's text, not its listing, says that the step had 40 tasks.
    lines = (shared / "wild/sacct/csc-memory-fixed.txt").read_text().splitlines()
    tasks = ["NTasks", "-" * 8, "", "1", "1", "40"]
    dump = "".join(f"{line:<57}{count:>8}\n" for line, count in zip(lines, tasks, strict=True))
    assert jobs("-", stdin=dump)["22361601"]["mem_peak_bytes"] / GIB == approx(5.55, abs=0.005)


def test_json_of_five_releases(shared):
    expected = [
        ("4", "RUNNING", 83853331, 7200 * 60, 4, 32768 * MIB, 2),
        ("5749", "COMPLETED", 30, 120, 4, 2048 * MIB, 0),
        ("649717", "TIMEOUT", 83, 60, 1, 512 * MIB, 0),
        ("55978384", "REQUEUED", 86301, 1440 * 60, 4, 40960 * MIB, 1),
    ]
    rows = sextant_json("jobs", shared / "wild/json")
    check([rows.pop(2)], "id state core_hours time_limit_s start", [("6370", "PENDING", 0, 60, None)])
    check(rows, "id state elapsed_s time_limit_s cpus mem_alloc_bytes gpus", expected)
    assert {(row["energy_j"], row["cpu_efficiency"], row["mem_efficiency"]) for row in rows} == {
        (None, None, None)
    }


# These were made while jobs ran, hold later jobs only, or are not job records.
OTHER_FILES = {
    "manifest.tsv",
    "seff.txt",
    "completion.txt.stderr",
    "parsable-while-running.txt",
    "sstat-running.txt",
}
OTHER_FILES |= {"parsable2-odd-names.txt", "jobcomp-damaged.log"}
DUMP_FLAGS = {
    "default-noheader.txt": ["--columns", "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"],
    "parsable2-noheader.txt": [
        "--columns",
        (DUMPS / "parsable2-duplicates.txt").read_text().split()[0].replace("|", ","),
    ],
    "time-utc.txt": ["--tz", "UTC"],
}


@pytest.mark.parametrize("name", sorted({path.name for path in DUMPS.iterdir()} - OTHER_FILES))
def test_every_dump_agrees_with_the_fullest(name):
    fullest = sextant_json("jobs", DUMPS / "parsable2-all.txt", "--runs")
    reference = {
        row["raw_id" if name in ("raw-fields.txt", "completion.txt") else "id"]: row for row in fullest
    }
    last_runs = {
        row["id"]: row for row in sextant_json("jobs", DUMPS / name, "--runs", *DUMP_FLAGS.get(name, []))
    }
    compared = 0
    for job_id in last_runs.keys() & reference.keys():
        ours, theirs = last_runs[job_id], reference[job_id]
        keys = [
            "state",
            "cpus",
            "elapsed_s",
            "cpu_s",
            "mem_alloc_bytes",
            "time_limit_s",
            "wait_s",
            "energy_j",
            "user",
        ]
        keys += ["mem_peak_bytes"] * (ours["mem_source"] == theirs["mem_source"])
        if name == "time-custom.txt":  # Whole minutes.
            keys.remove("wait_s")
        if name == "jobcomp.log" and job_id in (
            "1005",
            "1025",
        ):  # It has no suspensions, and only the request.
            keys = ["state", "cpus"]
        if name == "completion.txt":  # It has uids only.
            keys.remove("user")
        if name.startswith("long"):  # Without TotalCPU, each step's time is cut to whole seconds.
            keys.remove("cpu_s")
            assert ours["cpu_s"] is None or ours["cpu_s"] == approx(theirs["cpu_s"], abs=4)
        for key in keys:
            if ours[key] is not None:
                assert ours[key] == approx(
                    theirs[key], rel=0.025 if name == "units-G.txt" else 0.005, abs=0.004
                ), (job_id, key)
                compared += 1
    assert compared >= 24


def test_the_fullest_dump_against_its_own_cells():
    found = jobs(DUMPS / "parsable2-all.txt")
    keys = "cpu_efficiency mem_peak_bytes mem_source energy_j time_efficiency"
    check([found["1001"]], keys, [(1.75 / 16, 121008 * KIB, "tres_usage", 1397, 4 / (7 * 86400))])
    check([found["1005"], found["1016_3"]], "elapsed_s raw_id exit_code", [(22, "1005", 0), (7, "1024", 1)])


def test_json_and_text_of_the_newest_release_agree(shared):
    folder = shared / "slurm-22.05/slurm-26.05/accounting"
    text = jobs(folder / "parsable2-all.txt")
    keys = "state exit_code elapsed_s cpu_s mem_peak_bytes mem_alloc_bytes"
    rows = sextant_json("jobs", folder / "sacct.json")
    check(
        rows, keys, [tuple(text[row["id"]][key] for key in keys.split()) for row in rows], rel=1e-3, abs=2e-3
    )


def test_a_peak_from_the_largest_task_is_marked_as_a_bound():
    assert "<1.52 GiB" in sextant("jobs", DUMPS / "parsable2-wide.txt", "-j", 1023).stdout
