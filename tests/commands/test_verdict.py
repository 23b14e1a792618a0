"""What a report leads with, and that it does not contradict itself. Made-up jobs answer by arithmetic."""

import re
from pathlib import Path

import pytest

from harness import DATA, sextant, sextant_json
from journal_codec import encode
from made_recordings import T0, accounting, advised, codes, finding, in_slurm, ranks, recorder, save
from test_job_live import Cluster

SLURM = DATA / "slurm-22.05"
RECORDS = SLURM / "accounting/parsable2-all.txt"
PROFILES = SLURM / "profile"
REAL = DATA / "real-programs"
HOUR = {"job_end_s": T0 + 3600}
TIMED_OUT = (("exit_code", 124),)
KEY = {">": "> at least", "<": "< at most", "~<": "~< perhaps up to", "~": "~ about"}

CLUSTER_JOBS = sorted(path.stem.removeprefix("job_") for path in (SLURM / "merged").glob("*.h5"))
SAMPLES = [
    *((job, RECORDS) for job in CLUSTER_JOBS),
    *((job, RECORDS, PROFILES) for job in CLUSTER_JOBS),
    *((path.stem, path, REAL / "profile") for path in sorted((REAL / "sacct").iterdir())),
    (7503, DATA / "pitfalls/memory-steps.txt"),
    (41015, DATA / "pitfalls/evidence/side-by-side.txt"),
    *((folder,) for folder in sorted((DATA / "recording-v1").iterdir()) if folder.is_dir()),
]


def screen(*arguments, **options):
    return sextant(*arguments, status=(0, 3), **options).stdout


def prose(*arguments, **options):
    return " ".join(screen(*arguments, **options).split())


def first_lines(*arguments, **options):
    return " ".join(screen(*arguments, **options).splitlines()[:3])


def page_text(*arguments):
    screen(*arguments, "--html", "page.html")
    html = re.sub(
        r"<style.*?</style>|<script>.*?</script>", "", Path("page.html").read_text(), flags=re.DOTALL
    )
    return " ".join(re.sub(r"<[^>]+>", " ", html).split()).replace("&gt;", ">").replace("&lt;", "<")


def dump(state="COMPLETED", cpu="01:00:00", tres="cpu=8,mem=64G,node=1", used="", code="0:0"):
    """Two hours of a day's limit, in 1 GiB."""
    return (
        "JobID|State|ExitCode|Elapsed|Timelimit|TotalCPU|AllocTRES|NTasks|MaxRSS|TRESUsageInTot\n"
        f"7|{state}|{code}|02:00:00|1-00:00:00|{cpu}|{tres}|||\n"
        f"7.batch|{state}|{code}|02:00:00||{cpu}|{tres}|1|1G|{used}\n"
    )


def queueing(share, name="rec"):
    return save(ranks(2, cores=1 - share, queued=share, mpi=0.1, job_cpus_on_node=2, **HOUR), name)


def local_ranks(each, name="rec", count=2, **shared):
    journals = (recorder(rank=rank, rank_count=count, **shared, **each(rank)) for rank in range(count))
    return save(b"".join(journals), name)


def test_waiting_for_a_cpu_leads_spare_requests_and_has_its_cost():
    report = sextant_json("job", queueing(0.63))
    assert codes(report) == ["cpu_wait", "memory_over_request", "time_over_request"]
    wait = finding(report, "cpu_wait")
    assert (wait["cost_s"], wait["cost_core_hours"]) == pytest.approx((0.63 * 60, 2 * 0.63 / 60), rel=0.01)
    lead = first_lines("job", "rec")
    assert "waited for a CPU 63.0% of the time, which cost about 37.8s and 1.3 core-minutes" in lead
    assert "too much" not in lead and "administrators" in lead


def test_without_a_loss_spare_requests_lead_with_what_to_ask_for():
    lead = first_lines("job", queueing(0.02))
    assert "asked for too much memory" in lead and re.search(r"--mem=\S+ --time=", lead)


@pytest.mark.parametrize(("alone_s", "first"), [(120, "serial_phase"), (20, "imbalance")])
def test_the_larger_loss_comes_first(alone_s, first):
    def each(rank):
        return {"mpi": lambda second: 0 if rank == 0 else 1 if second <= alone_s else 0.5}

    report = sextant_json("job", save(ranks(4, each, seconds=200, job_end_s=T0 + 300)))
    assert codes(report)[0] == first
    assert finding(report, "serial_phase")["cost_s"] == pytest.approx(alone_s * 3 / 4, abs=2)
    assert finding(report, "imbalance")["cost_s"] == pytest.approx((200 - alone_s) * 3 / 8, abs=2)


def test_unused_cpus_cost_only_what_other_losses_leave():
    report = sextant_json(
        "job", save(recorder(cores=0.75, queued=1.25, **in_slurm("batch", job_cpus_on_node=8)))
    )
    # Unhindered, it would have taken 22.5 s, with six CPUs to spare.
    assert codes(report)[:2] == ["cpu_wait", "low_cpu"]
    assert finding(report, "low_cpu")["cost_core_hours"] == pytest.approx(6 * 22.5 / 3600, rel=0.02)


@pytest.mark.parametrize(
    ("record", "code", "key", "hours", "words"),
    [
        ({}, "low_cpu", "cost_core_hours", 15, "about 15 core-hours"),
        ({"state": "FAILED", "code": "1:0"}, "failed", "cost_core_hours", 16, "about 16 core-hours"),
        ({"state": "OUT_OF_MEMORY"}, "out_of_memory", "cost_core_hours", 16, "about 16 core-hours"),
        (
            {"tres": "cpu=8,mem=64G,node=1,gres/gpu=4", "used": "gres/gpumem=1G,gres/gpuutil=0"},
            "idle_gpu",
            "cost_gpu_hours",
            8,
            "about 8 GPU-hours",
        ),
    ],
)
def test_the_first_lines_say_the_cost_and_what_to_do(record, code, key, hours, words):
    report = sextant_json("job", "-", stdin=dump(**record))
    first = report["findings"][0]
    assert (first["code"], first[key]) == (code, pytest.approx(hours))
    lead = first_lines("job", "-", stdin=dump(**record))
    assert words in lead and first["remedy"][:30] in lead
    assert report["next_step"].startswith(first["remedy"])


@pytest.mark.parametrize("start", [{}, in_slurm("batch", **HOUR)], ids=["alone", "in Slurm"])
def test_a_hang_that_timeout_ended_leads(start):
    how = {**start, "seconds": 90, "command": "timeout", "end": TIMED_OUT}
    report = sextant_json("job", save(recorder(cores=lambda second: second <= 4, **how)))
    assert codes(report)[:2] == ["hang", "failed"] and report["findings"][0]["cost_s"] == 86
    assert "hung at 4s" in report["verdict"] and "More time will not help" in report["next_step"]
    assert codes(sextant_json("job", save(recorder(cores=4, **how))))[0] == "failed"


def test_a_hang_leads_although_the_script_went_on():
    how = {"seconds": 90, "command": "timeout", "end": TIMED_OUT, **in_slurm("batch", **HOUR)}
    save(recorder(cores=lambda second: second <= 4, **how))
    report = sextant_json("job", "rec", accounting(("batch", 90, 4, 100), seconds=90))
    assert report["state"] == "COMPLETED" and codes(report)[:2] == ["hang", "failed"]
    assert "hung at 4s, and a timeout ended that" in report["verdict"]


@pytest.mark.parametrize(("alone_s", "code"), [(60, "imbalance"), (20, "serial_phase")])
def test_a_rank_that_works_alone_throughout_is_an_imbalance(alone_s, code):
    def each(rank):
        return {"mpi": lambda second: 0.99 if rank and second <= alone_s else 0.01}

    report = sextant_json("job", local_ranks(each))
    assert codes(report) == [code]
    assert report["findings"][0]["cost_s"] == pytest.approx(alone_s / 2, rel=0.1)


@pytest.mark.parametrize("seconds", [1, 2, 4, 18, 19, 21])
def test_a_run_that_is_too_brief_to_judge_gets_no_advice(seconds):
    report = sextant_json("job", save(recorder(seconds, **in_slurm("batch", job_cpus_on_node=1, **HOUR))))
    assert ("too briefly" in report["verdict"]) == (report["advice"]["requests"] == []) == (seconds < 3)
    assert ("so short a run" in " ".join(report["advice"]["notes"])) == (3 <= seconds < 20)


def test_fewer_cpus_come_with_a_number_and_the_figure_of_the_gauge():
    save(recorder(cores=0.75, queued=1.25, **in_slurm("batch", job_cpus_on_node=8, **HOUR)))
    report = sextant_json("job", "rec")
    assert (advised(report, "ntasks"), advised(report, "cpus-per-task")) == (None, 2)
    text = prose("job", "rec")
    assert "CPU 9.4%" in text and "used 9.4% of its 8 CPUs" in text


def test_a_script_that_may_count_on_its_tasks_keeps_them():
    slurm = in_slurm("batch", job_cpus_on_node=8, job_task_count=8, **HOUR)
    save(recorder(cores=0.75, queued=1.25, **slurm))
    report = sextant_json("job", "rec")
    assert (advised(report, "ntasks"), advised(report, "cpus-per-task")) == (None, None)
    assert "2 CPUs in all" in prose("job", "rec")


def test_a_tick_in_a_short_interval_is_no_second_cpu():
    times = [50, 100, *range(1000, 18001, 1000)]
    samples = [encode("sample", 1, time_ms=at, cpu_ms=70 if at == 50 else at, mem_kib=9000) for at in times]
    start = encode("start", 1, wall_ms=T0 * 1000, node="n1", command="app", cpus="0-3", pid=4_000_000)
    save(start + b"".join(samples) + encode("end", 1, time_ms=18000, exit_code=0))
    assert "max 1 CPU\n" in screen("job", "rec")


def test_the_line_of_phases_has_whole_words():
    (line,) = re.findall(r"^Phases (.*)", screen("job", 1025, RECORDS, PROFILES), re.MULTILINE)
    assert (
        {"compute"} <= set(re.findall("[a-z]+", line)) <= {"read", "compute", "write", "exchange", "serial"}
    )


LOCAL_RUNS = {
    "serial": lambda name: save(recorder(), name),
    "idle": lambda name: save(recorder(cores=0.2), name),
    "unequal": lambda name: local_ranks(lambda rank: {"mpi": 0.6 * rank}, name),
    "leaking": lambda name: local_ranks(lambda rank: {"mib": lambda second: 100 + 9 * second}, name),
    "reading": lambda name: save(recorder(cores=0.2, io_bytes=20 << 20), name),
    "queued": lambda name: save(recorder(cores=0.4, queued=0.6), name),
    "running": lambda name: save(recorder(begin="now", end=None), name),
}
SCHEDULER_WORDS = re.compile(r"SBATCH|\b[Ss]teps? \d|COMPLETED|RUNNING|FAILED|\bsrun\b|--mem|Slurm")


@pytest.mark.parametrize("kind", LOCAL_RUNS)
def test_outside_a_scheduler_there_is_no_word_of_one(kind):
    run, other = LOCAL_RUNS[kind]("a"), LOCAL_RUNS["serial"]("b")
    for command in (["job", run], ["watch", "--once", run], ["compare", run, other]):
        assert SCHEDULER_WORDS.findall(screen(*command)) == []
    assert SCHEDULER_WORDS.findall(page_text("compare", run, other)) == []
    assert SCHEDULER_WORDS.findall(page_text("job", run)) == []
    assert "step 0" not in Path("page.html").read_text()


def test_the_advice_for_a_cluster_is_given_in_words_outside_one():
    assert "On a cluster, ask for: 1 CPU, 150M of memory, 10m00s." in screen("job", save(recorder()))
    assert "#SBATCH --cpus-per-task=1" in screen("job", save(recorder(**in_slurm("batch")), "slurm"))


def assert_has_its_key(text):
    marks = set(re.findall(r"(?<!\S)(~<|[<>~])\d", text))
    assert {mark for mark, words in KEY.items() if re.search(rf"(\(|; ){words}", text)} == marks
    return marks


@pytest.mark.parametrize(
    ("command", "marks"),
    [
        (["job", 1021, RECORDS, PROFILES], {">", "~<"}),
        (["job", 1025, RECORDS, PROFILES], set()),
        (["job", 1016, RECORDS, PROFILES], {">"}),
        (["compare", 1021, 1025, RECORDS, PROFILES], {">", "<", "~"}),
        (["jobs", RECORDS, PROFILES, "-j", 1021], {">"}),
        (["jobs", RECORDS, PROFILES, "-j", 1025], set()),
    ],
)
def test_bounds_have_a_key_where_they_appear(command, marks):
    for locale in ("C.UTF-8", "C"):
        assert assert_has_its_key(screen(*command, env={"LC_ALL": locale})) == marks


def test_watch_gives_the_key_to_its_bounds(tmp_path):
    cluster = Cluster(tmp_path / "slurm")
    cluster.holds(1016, RunTime="00:00:10")
    assert ">" in assert_has_its_key(screen("watch", 1016, "--once", env=cluster.env))
    assert assert_has_its_key(screen("watch", "--once", LOCAL_RUNS["running"]("rec"))) == set()


def gauge(text, label):
    """Its share, its amount and what that is a share of."""
    found = re.search(rf"^{label} +(\S+%) +[█░]+ +(.+?) of (\S+(?: \w?i?B)?)", text, re.MULTILINE)
    return found.groups() if found else None


def marked(words, figure):
    return {"": "", "at least ": ">", "at most ": "<", "perhaps up to ": "~<"}[words] + figure


@pytest.mark.parametrize(
    "inputs", SAMPLES, ids=lambda inputs: "+".join(Path(str(one)).name for one in inputs)
)
def test_a_screen_agrees_with_itself(inputs):
    text = screen("job", *inputs)
    words = " ".join(text.split())
    report = sextant_json("job", *inputs, status=(0, 3))
    assert_has_its_key(text)
    assert max(map(len, text.splitlines())) <= 80
    assert words.startswith(report["verdict"])
    assert "too briefly" not in words or "#SBATCH" not in text

    for cost in re.findall(r"which cost (about .*?)(?: in one task)?\.$", report["verdict"]):
        assert any(cost in one["message"] or one["waiting_cpu_s"] for one in report["findings"])
    spare = [code.endswith("_over_request") for code in codes(report)]
    assert spare == sorted(spare)
    if report["kind"] != "job":
        return
    cpu, memory, time = (gauge(text, label) for label in ("CPU", "Memory", "Time"))
    for share in re.findall(r"The job used (\S+%) of its", words):
        assert share == cpu[0].lstrip("<~")
    for most in re.findall(r"max ([\d.]+) CPU", text):
        assert cpu is None or float(most) >= float(cpu[1].removeprefix("under ")) or "under" in cpu[1]
    for most in re.findall(r"^Memory .* max (.*)", text, re.MULTILINE):
        assert memory is None or most == memory[1]
    peaks = re.findall(
        r"(?:node held|# peak) ([a-z ]*)([\d.]+ \w+)\b(?!(?:[^;.]|\.\d)*(?:earlier run|of what counts))",
        words,
    )
    if report["nodes"] == 1 and memory is not None:
        assert {marked(*peak) for peak in peaks} <= {memory[1]}
    for took in re.findall(r"(?:job|#) took (\w+)\b(?![^;.]* in \d runs)", words):
        assert time is None or took == time[1]


@pytest.mark.parametrize("inputs", [[RECORDS], [RECORDS, PROFILES]], ids=["record", "both"])
@pytest.mark.parametrize("job", [1016, 1004, 1005, 1019, 1021, 1025, 1028])
def test_no_line_advises_what_is_already_so(job, inputs):
    report = sextant_json("job", job, *inputs)
    assert advised(report, "time") != report["time_limit_s"]
    # Their scripts, in jobs/, all have one CPU for each task, and but for 1021 a sample each second.
    assert advised(report, "cpus-per-task") is None
    assert job == 1021 or "acctg-freq" not in " ".join(report["hints"])


def test_a_failure_is_not_followed_by_boilerplate():
    text = screen("job", REAL / "sacct/1007.txt", "--log", REAL / "out/fail-1007.out")
    assert not re.search("Next time|sextant record|sampled", text)


def test_a_light_job_that_ran_out_of_time_is_not_called_hung():
    report = sextant_json("job", 1002, RECORDS)
    assert "ran out of time" in report["verdict"] and "hung" not in report["verdict"]
    assert codes(report)[0] == "timeout" and "--time=00:02:00" in first_lines("job", 1002, RECORDS)


def test_the_figures_of_a_requeued_job_say_which_runs_they_cover():
    text = prose("job", 1004, RECORDS, PROFILES)
    assert "first ran 12s, then was requeued" in first_lines("job", 1004, RECORDS, PROFILES)
    assert "those of its last run" in text and "1, earlier" in text
    left = sextant_json("job", 1004, RECORDS, PROFILES)["steps"][-1]
    assert (left["step"], left["name"], left["state"]) == ("1", "work.py", "CANCELLED")


def test_a_request_that_rests_on_earlier_runs_says_so():
    runs = "JobID|State|Submit|Start|Elapsed|Timelimit|TotalCPU|AllocTRES|NTasks|MaxRSS\n"
    for state, hour, rss in (("REQUEUED", 10, "3G"), ("COMPLETED", 12, "1G")):
        times = f"2026-01-01T{hour}:00:00|2026-01-01T{hour}:00:00|01:00:00"
        runs += f"7|{state}|{times}|1-00:00:00|01:00:00|cpu=1,mem=64G,node=1||\n"
        runs += f"7.batch|{state}|{times}||01:00:00|cpu=1,mem=64G,node=1|1|{rss}\n"
    assert max(map(len, screen("job", "-", stdin=runs).splitlines())) <= 80
    text = prose("job", "-", stdin=runs)
    assert "peak 3.00 GiB in an earlier run" in text and "took 2h00m in 2 runs" in text
    assert "(4.7%) in an earlier run" in text and "1.00 GiB of 64.0 GiB" in text


def test_an_array_uses_the_profiles_of_its_tasks():
    array, task = (sextant_json("job", job, RECORDS, PROFILES) for job in ("1016", "1016_7"))
    (spread,) = (one for one in array["array"]["spread"] if one["figure"] == "mem_peak_bytes")
    assert array["mem_peak_bytes"] == spread["max"] == task["mem_peak_bytes"]
    assert array["mem_source"] == "profile" and "every 30 s" not in " ".join(array["hints"])


@pytest.mark.parametrize("job", [1003, 1028])
def test_a_step_that_lacks_a_node_has_a_lower_bound(job):
    steps = sextant_json("job", job, RECORDS, PROFILES, status=(0, 3))["steps"]
    bounds = {step["step"]: step["mem_peak_bound"] for step in steps}
    assert (bounds["batch"], bounds["0"]) == ("exact", "lower")


def test_the_page_marks_the_bounds_of_steps():
    text = page_text("job", 1004, RECORDS, PROFILES)
    assert ">29.1 MiB" in text and "Peak is" not in text


@pytest.mark.parametrize(
    ("job", "table", "figure"),
    [(1004, "steps", ">29.1 MiB"), (1016, "tasks", ">91.1 MiB"), (1021, "nodes", ">580 J")],
)
def test_tables_for_people_mark_their_bounds_in_place(job, table, figure):
    arguments = ["job", job, RECORDS, PROFILES]
    for text in (screen(*arguments, "--table", table), page_text(*arguments)):
        assert figure in text and not re.search("Peak is|Only lower bounds|energy_j", text)
    assert re.search("_bound|partial_totals", screen(*arguments, "--table", table, "--format", "csv"))


def test_a_total_of_energy_below_a_step_is_explained():
    assert ">527 J" in screen("job", 1022, RECORDS)
    assert "step batch alone has 809 J" in page_text("job", 1022, RECORDS)
    assert "Energy 134 kJ" in screen("job", 1025, RECORDS, PROFILES)


def test_compare_puts_the_wait_before_any_efficiency():
    one = save(ranks(1, seconds=40, mpi=0.01, job_cpus_on_node=1), "one")
    text = screen("compare", one, queueing(0.63))
    assert "B waited for its CPUs 63.0% of the time" in first_lines("compare", one, "rec")
    assert "parallel efficiency" not in text
    assert re.search(r"^Share in MPI .*\nWaiting for a CPU .* 63.0%", text, re.MULTILINE)
    assert "parallel efficiency of 33.3%" in screen("compare", one, queueing(0, "quiet"))


def test_compare_takes_a_heterogeneous_job_whole_and_refuses_an_array():
    figures = {
        row["figure"]: row["a"] for row in sextant_json("compare", 1019, 1023, RECORDS, PROFILES)["figures"]
    }
    assert (figures["nodes"], figures["cpus"], figures["ranks"]) == (3, 4, 3)
    assert "1016 is an array" in sextant("compare", 1016, 1025, PROFILES, RECORDS, status=2).stderr
    assert sextant_json("compare", "1016_1", 1025, PROFILES, RECORDS)["a"]["id"] == "1016_1"


def test_compare_takes_a_third_run():
    assert len(sextant_json("compare", 1001, 1002, 1005, RECORDS)["runs"]) == 3
    folders = [local_ranks(lambda rank: {}, f"n{count}", count, seconds=60 // count) for count in (1, 2, 3)]
    assert [run["efficiency"] for run in sextant_json("compare", *folders)["runs"]] == [1, 1, 1]


def test_compare_has_words_in_place_of_codes_and_exponents():
    arguments = ["compare", 1025, 1023, RECORDS, PROFILES]
    assert "under 0.01x" in screen(*arguments)
    assert not re.search(r"\de-\d|[a-z]_[a-z]", screen(*arguments))
