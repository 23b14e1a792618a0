"""The records of PBS, LSF and Grid Engine as inputs."""

import gzip
import re
import sqlite3
import subprocess
from pathlib import Path

import pytest

from harness import DATA, SHARED, sextant, sextant_json
from made_schedulers import GIB, MIB, SECRET, T0, grid, lsf, pbs, pbs_line, qstat, report, save

WILD = SHARED / "wild/schedulers"
GRID_ENGINE = DATA / "gridengine-8.1"
needs_samples = pytest.mark.skipif(not WILD.exists(), reason="skipped: others' samples are not here")


def runs(*inputs, **options):
    return sextant_json("jobs", *inputs, "--runs", "--fields", "all", "--tz", "UTC", **options)


def only_run(record, **options):
    (run,) = runs(save("records", record), **options)
    return run


def site(**settings):
    lines = (f"{key.replace('__', '.')} = {value}\n" for key, value in settings.items())
    return {"SEXTANT_CONFIG": save("site.conf", *lines)}


@needs_samples
@pytest.mark.parametrize(
    "name", [path.name for path in sorted(WILD.glob("*")) if path.suffix in (".log", ".txt")]
)
def test_the_totals_of_real_samples_are_those_of_their_readme(name):
    row = re.search(rf"^\|`{name}`\|([\d.|]+)\|$", (WILD / "README.md").read_text(), re.MULTILINE)
    count, elapsed_s, core_s, cpu_s, peak_kib = map(float, row[1].split("|"))
    if name == "pbs-torque-accounting.log":  # Its first job is there twice.
        count, elapsed_s, core_s = count - 1, elapsed_s - 2197, core_s - 32 * 2197
    found = runs(WILD / name)
    total = lambda column: sum(run[column] or 0 for run in found)  # noqa: E731
    rounding_s = 0.5 * count if name in ("uge-accounting.log", "ocs-qacct.txt") else 0
    assert len(found) == count
    assert total("elapsed_s") == pytest.approx(elapsed_s, abs=rounding_s)
    assert total("core_hours") * 3600 == pytest.approx(core_s, abs=1e-3 + 8 * rounding_s)
    assert total("cpu_s") == pytest.approx(cpu_s, abs=1e-3)
    assert max(run["mem_peak_bytes"] or 0 for run in found) == peak_kib * 1024


@needs_samples
@pytest.mark.parametrize(("name", "kind"), [("lsf-bjobs.json", "bjobs"), ("pbspro-qstat.json", "qstat -fx")])
def test_real_json_is_refused_by_name(name, kind):
    assert kind in sextant("jobs", WILD / name, status=1).stderr


@pytest.mark.parametrize(
    ("text", "kind", "instead"),
    [
        ('{\n"COMMAND":"bjobs",\n"JOBS":1,\n"RECORDS":[{"JOBID":"7"}]}', "JSON of LSF's bjobs", "lsb.acct"),
        (
            "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST\n7 ann RUN q a b\n",
            "LSF's bjobs",
            "lsb.acct",
        ),
        ('"JOB_NEW" "10.1" 1780000000 7\n', "lsb.events", "lsb.acct"),
        ('{\n"timestamp":1,\n"pbs_version":"22",\n"Jobs":{}}', "JSON of PBS's qstat", "qstat -fx"),
        ("<Data><Job><Job_Id>7.head</Job_Id></Job></Data>", "XML of Torque's qstat", "qstat -f"),
        (
            "Job id   Name   User   Time Use S Queue\n------\n7.head x ann 0 Q q\n",
            "table of PBS's qstat",
            "qstat -fx",
        ),
        ('{"job_number":7,"qname":"all.q"}\n', "accounting.jsonl", "qacct -j"),
        ((GRID_ENGINE / "qstat-running.txt").read_text(), "Grid Engine's qstat", "qacct -j"),
    ],
)
def test_a_kind_that_is_not_read_is_named_with_what_to_give(text, kind, instead):
    first, second = sextant("jobs", save("in/other", text), status=1).stderr.splitlines()
    assert "in/other: " in first and kind in first and instead in second
    save("in/log", pbs(7))
    assert kind in sextant("jobs", "in").stderr


# From the README beside them, which says what each job did.
GRID_ENGINE_JOBS = {
    **dict.fromkeys(("1", "5", "10.1", "10.3", "11", "12", "14"), "COMPLETED"),
    **dict.fromkeys(("2", "6", "8", "10.2", "13", "17", "19"), "FAILED"),
    **dict.fromkeys(("3", "4"), "TIMEOUT"),
    **dict.fromkeys(("7", "18"), "OUT_OF_MEMORY"),
    **dict.fromkeys(("9", "15"), "CANCELLED"),
}


@pytest.mark.parametrize(
    "inputs", [["accounting"], ["qacct-all.txt"], ["accounting", "qacct-all.txt", "qacct-12.txt"]]
)
def test_what_real_jobs_of_grid_engine_did(inputs):
    paths = [GRID_ENGINE / name for name in inputs]
    jobs = {
        job["id"]: job for job in sextant_json("jobs", *paths, "--tz", "UTC", "--fields", "all", "--tasks")
    }
    assert {name: job["state"] for name, job in jobs.items()} == GRID_ENGINE_JOBS
    assert len(runs(*paths)) == 21
    assert jobs["1"]["cpu_s"] == pytest.approx(5, abs=0.1)
    assert jobs["1"]["mem_peak_bytes"] == pytest.approx(108 * MIB, rel=0.01)
    assert jobs["12"]["cpu_s"] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (8, "limit on CPU time"),
        (17, "limit on CPU time"),
        (13, "could not open its output"),
        (6, "could not allocate memory"),
    ],
)
def test_grid_engines_codes_and_the_output_say_why(job, words):
    found = sextant_json("job", job, GRID_ENGINE / "accounting", GRID_ENGINE / "output")
    assert words in found["verdict"] + found["next_step"]


DELETED = pbs_line("D", 7, "requestor=ann@login")
ENDINGS = [
    (pbs(7, status=-29), "TIMEOUT"),
    (pbs(7, status=-27), "OUT_OF_MEMORY"),
    (pbs(7, status=-28), "FAILED"),
    (pbs(7, status=-11), "FAILED"),
    (pbs(7, status=-10), "FAILED"),
    (pbs(7, status=-11, torque=True), "TIMEOUT"),
    (pbs(7, status=-10, torque=True), "OUT_OF_MEMORY"),
    (pbs(7, status=-10, torque=True, limit=3590), "TIMEOUT"),
    (DELETED + pbs_line("E", 7, f"user=ann ctime={T0} start=0 end={T0 + 9} Exit_status=0"), "CANCELLED"),
    (f"Job Id: 7.head\n    job_state = C\n    ctime = {T0}\n", "CANCELLED"),
    (re.sub(r"(?m)( 2026)$", r"\1.", report(7)), "COMPLETED"),
    (pbs(7, status=-20), "NODE_FAIL"),
    (pbs(7, status=271), "CANCELLED"),
    (pbs(7, status=271, limit=3590), "TIMEOUT"),
    (pbs(7, status=271, peak=17 * GIB), "OUT_OF_MEMORY"),
    (DELETED + pbs(7, status=271, peak=17 * GIB), "CANCELLED"),
    (pbs(7, status=265), "FAILED"),
    (DELETED + pbs(7, status=265), "CANCELLED"),
    (DELETED + pbs(7, status=1), "FAILED"),
    (pbs(7, status=0, limit=3590), "COMPLETED"),
    (qstat(7, status=-29), "TIMEOUT"),
    (qstat(7, status=271, peak=17 * GIB, substate=91), "CANCELLED"),
    (qstat(7, status=3), "FAILED"),
    (qstat(7, "R"), "RUNNING"),
    (lsf(7, status=140 << 8, reason=5), "TIMEOUT"),
    (lsf(7, status=1 << 8, reason=16), "OUT_OF_MEMORY"),
    (lsf(7, status=137 << 8, reason=14), "CANCELLED"),
    (lsf(7, status=137 << 8, reason=17), "FAILED"),
    (lsf(7, start=0), "CANCELLED"),
    (report(7, outcome="TERM_RUNLIMIT: job killed.\nExited with exit code 140."), "TIMEOUT"),
    (report(7, outcome="TERM_MEMLIMIT: job killed.\nExited with exit code 1."), "OUT_OF_MEMORY"),
    (report(7, outcome="TERM_OWNER: job killed by owner.\nExited with exit code 130."), "CANCELLED"),
    (report(7, outcome="Exited with signal termination: 11."), "FAILED"),
    (grid(7, failed=100, status=137, wants="h_rt=1:00:00"), "TIMEOUT"),
    (grid(7, failed=100, status=137), "CANCELLED"),
    (grid(7, failed=100, status=137, wants="arch=lx"), "FAILED"),
    (grid(7, failed=100, status=139), "FAILED"),
    (grid(7, failed=37, status=137, wants="h_vmem=1G", slots=2), "OUT_OF_MEMORY"),
    (grid(7, failed=37, status=137, wants="h_vmem=1G", slots=4), "FAILED"),
    (grid(7, failed=44, status=137, univa=True), "TIMEOUT"),
    (grid(7, failed=100, status=137, wants="arch=lx", univa="ann@login"), "CANCELLED"),
]


@pytest.mark.parametrize(("record", "state"), ENDINGS, ids=range(len(ENDINGS)))
def test_a_kill_for_time_or_memory_is_told_from_a_deletion(record, state):
    assert only_run(record)["state"] == state


def test_a_deletion_counts_from_the_log_of_the_day_before():
    save("logs/20260528", DELETED)
    save("logs/20260529", pbs(7, status=265))
    assert [run["state"] for run in runs("logs")] == ["CANCELLED"]


RERUN = {"start": T0 + 4000, "ran": 2000, "cpu": 1900}


@pytest.mark.parametrize(
    "files",
    [
        [pbs(7, "R", status=-11), pbs(7, run_count=2, **RERUN)],
        [pbs(7, "R", status=-11) + pbs(7, **RERUN), pbs(7, **RERUN), qstat(7, **RERUN)],
        [lsf(7, status=256), lsf(7, **RERUN), lsf(7, **RERUN)],
        [report(7, outcome="Exited with exit code 1.") + report(7, start=T0 + 4000, ran=2000)],
        [grid(7, failed=25, status=99), grid(7, **RERUN)],
    ],
    ids=["daily logs", "with qstat", "lsb.acct", "report", "grid engine"],
)
def test_each_run_of_a_job_that_ran_again_counts_once(files):
    for index, text in enumerate(files):
        save(f"logs/{index}", text)
    (job,) = sextant_json("jobs", "logs", "--fields", "all", "--tz", "UTC")
    assert (job["state"], job["elapsed_s"], job["cpu_s"], job["wait_s"]) == (
        "COMPLETED",
        5600,
        5400,
        60 + 400,
    )
    assert sextant_json("usage", "logs", "--tz", "UTC")[0]["core_hours"] == pytest.approx(5600 / 3600)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (pbs("7[1]") + pbs("7[2]", status=1) + pbs("7[]", cpu=7000), ["7[1]", "7[2]", "7[2].head", "7_2"]),
        (qstat("7[]", "B") + qstat("7[1]", "X") + qstat("7[2]", "X", status=1), ["7[1]", "7[2]"]),
        (
            lsf(7, task=1, name="fit[1-2]") + lsf(7, task=2, status=256, name="fit[1-2]"),
            ["7[1]", "7[2]", "7_2"],
        ),
        (grid(7, task=1) + grid(7, task=2, status=1), ["7.1", "7.2", "7_2"]),
    ],
    ids=["pbs", "qstat", "lsf", "grid engine"],
)
def test_an_array_is_its_tasks_under_their_own_ids(text, ids):
    log = save("log", text)
    assert [(run["id"], run["name"]) for run in runs(log)] == [(ids[0], "fit"), (ids[1], "fit")]
    assert "of 2 tasks, 1 failed and 1 completed" in sextant_json("job", 7, log)["verdict"]
    for spelling in ids[1:]:
        assert sextant_json("job", spelling, log)["verdict"].startswith(f"Job {ids[1]} (fit) failed")


def test_an_array_that_qstat_gives_without_its_tasks_is_not_left_out_in_silence():
    told = lambda *blocks: sextant("jobs", save("log", qstat(6), *blocks)).stderr  # noqa: E731
    assert "left out 1 array" in told(qstat("7[]", "Q"))
    assert "left out" not in told(qstat("7[]", "B"), qstat("7[1]", "X"))


def codes(*records):
    return {finding["code"] for finding in sextant_json("job", 7, save("log", *records))["findings"]}


def test_a_job_that_was_put_back_before_it_started_has_lost_no_work():
    assert "requeued" not in codes(grid(7, failed=25, start=0, ran=0))
    assert "requeued" in codes(grid(7, failed=25, status=99))


def test_a_sum_over_nodes_is_not_set_against_the_memory_of_one():
    assert "memory_near_limit" not in codes(pbs(7, hosts=4, cpu=14000, peak=15 * GIB))
    assert "memory_near_limit" in codes(pbs(7, peak=15 * GIB))


@pytest.mark.parametrize("make", [qstat, lsf, report])
def test_text_from_a_mail_with_no_break_spaces_gives_the_same(make):
    assert runs(save("mail", make(1), make(2).replace(" ", "\u00a0"), make(3))) == runs(
        save("clean", make(1), make(2), make(3))
    )


@pytest.mark.parametrize("make", [pbs, qstat, lsf, report, grid])
@pytest.mark.parametrize("pattern", ["^.", "[0-9]+", "ann"])
def test_records_that_grep_has_coloured_give_the_same(make, pattern):
    clean = save("clean", make(1), make(2), make(3))
    coloured = subprocess.check_output(["grep", "--color=always", "-E", f"{pattern}|$", clean], text=True)
    assert "\x1b[" in coloured and runs(save("coloured", coloured)) == runs(clean)


def test_a_step_of_slurms_is_not_taken_for_a_task():
    dump = DATA / "slurm-22.05/accounting/parsable2-all.txt"
    assert "not the id of a job of Slurm" in sextant("job", "1016.1", dump, status=2).stderr


def test_one_id_in_two_schedulers_is_two_jobs():
    assert len(runs(save("a", pbs(7)), save("b", grid(7)), save("c", lsf(7)))) == 3


def test_the_tasks_of_a_parallel_job_add_their_cpu_time_and_not_their_slots():
    run = only_run(grid(7, slots=4, cpu=6000, pe_task="1.n2") + grid(7, slots=4, cpu=7000))
    assert (run["cpus"], run["cpu_s"]) == (4, 13000)


@pytest.mark.parametrize(
    ("record", "cpu_bound", "memory_bound"),
    [
        (pbs(7), "exact", "exact"),
        (pbs(7, ran=600, cpu=500), "exact", "lower"),
        (pbs(7, hosts=2, cpus=4, cpu=28000), "exact", "upper"),
        (pbs(7, hosts=2, cpus=4, cpu=14000), "lower", "estimate"),
        (lsf(7, ran=600, cpu=500), "exact", "exact"),
        (lsf(7, ran=200, cpu=100), "exact", "lower"),
        (grid(7), "exact", "lower"),
        (grid(7, univa=True), "exact", "exact"),
        (grid(7, univa=True, slots=4), "lower", "lower"),
    ],
    ids=range(9),
)
def test_each_figure_has_the_bound_of_its_way_of_measuring(record, cpu_bound, memory_bound):
    run = only_run(record)
    assert (run["cpu_s_bound"], run["mem_peak_bound"]) == (cpu_bound, memory_bound)


@pytest.mark.parametrize(
    ("record", "settings", "expected"),
    [
        (lsf(7, wants="rusage[mem=4000]"), {"lsf__memory_unit": "MB"}, 4000 * MIB),
        (lsf(7, wants="rusage[mem=4G]", slots=4, hosts=2), {"lsf__memory_per": "slot"}, 32 * GIB),
        (lsf(7, wants="rusage[mem=4G]", slots=4, hosts=2), {"lsf__memory_per": "host"}, 8 * GIB),
        (lsf(7, wants="rusage[mem=4G]", slots=4, hosts=2), {"lsf__memory_per": "job"}, 4 * GIB),
        (grid(7, wants="mem_free=4G", slots=4), {"gridengine__memory": "mem_free"}, 16 * GIB),
        (grid(7, wants="ram=4g"), {"gridengine__memory": "ram"}, 4e9),
    ],
    ids=range(6),
)
def test_what_depends_on_the_site_is_unknown_until_it_is_given(record, settings, expected):
    assert only_run(record)["mem_alloc_bytes"] is None
    assert only_run(record, env=site(**settings))["mem_alloc_bytes"] == expected


def test_a_wrong_setting_is_refused_with_its_line():
    message = sextant("jobs", save("log", lsf(7)), env=site(lsf__memory_per="core"), status=1).stderr
    assert "site.conf: line 1: lsf.memory_per must be one of: job host slot" in message


def test_cpus_that_were_not_asked_for_are_a_finding_and_no_damage():
    assert codes(grid(7, cpu=28000)) & {"cpu_overuse", "suspect_data"} == {"cpu_overuse"}
    assert "cpu_overuse" not in codes(grid(7, cpu=4000))
    assert only_run(grid(7, cpu=28000))["cpu_s"] == 28000


EACH_FORMAT = {
    "pbs": lambda job: pbs(job, L_vmem="20gb"),
    "qstat": qstat,
    "lsf": lambda job: lsf(job, wants="rusage[mem=4G]"),
    "report": lambda job: report(job, hosts=("4*n1",)),
    "grid engine": lambda job: grid(job, wants="h_rt=36000,h_vmem=8G", univa=True),
}


@pytest.mark.parametrize("kind", EACH_FORMAT)
def test_an_export_gives_the_same_answers_and_keeps_no_secret(kind):
    log = save(
        "log",
        EACH_FORMAT[kind](7),
        lsf(8, name=f"{SECRET} ./run") * (kind == "lsf"),
        report(8, name=f"{SECRET} ./run") * (kind == "report"),
    )
    for _ in range(2):
        sextant("export", log, "-o", "all.sqlite", "--tz", "UTC", "--submit-lines")
    assert runs("all.sqlite") == runs(log) == runs(log, "all.sqlite")
    direct, stored = (
        sextant_json("job", 7, source, "--tz", "UTC", "--no-log") for source in (log, "all.sqlite")
    )
    assert direct["advice"] == stored["advice"] and direct["advice"]["requests"]
    with sqlite3.connect("all.sqlite") as database:
        assert "hunter2" not in "".join(database.iterdump())
    assert "hunter2" not in sextant("jobs", log, "--fields", "all", "--format", "json").stdout


@pytest.mark.parametrize("kind", EACH_FORMAT)
def test_a_long_file_as_people_save_it_gives_every_job_once(kind):
    text = "[ann@login ~]$ cat log\n" + "".join(EACH_FORMAT[kind](job) for job in range(1, 4001))
    Path("log.gz").write_bytes(gzip.compress(("\ufeff" + text.replace("\n", "\r\n")).encode(), 1))
    jobs = sextant_json("jobs", "log.gz", "--fields", "id,cpu_s", "--threads", 2)
    assert jobs == [{"id": str(job), "cpu_s": 3500} for job in range(1, 4001)]


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        (pbs(1), pbs(2, U_mem="12x"), "resources_used.mem cannot be '12x'"),
        (pbs(1), pbs(2)[:150], "cut short"),
        (qstat(1), qstat(2, Exit_status="soon"), "Exit_status cannot be 'soon'"),
        (lsf(1), lsf(2)[:190], "cut short"),
        (report(1), report(2).split("Successfully")[0][62:], "cut short"),
        (grid(1), grid(2, slots=1).replace(":3500.000000:", ":lots:"), "cpu cannot be 'lots'"),
        (grid(1), grid(2)[:90], "has 1"),
    ],
    ids=range(7),
)
def test_a_damaged_record_is_named_and_the_rest_is_read(good, bad, cause):
    result = sextant("jobs", save("log", good, bad), "--fields", "id", "--format", "csv", status=3)
    assert result.stdout.split() == ["id", "1"]
    assert f"log: line {good.count(chr(10)) + 1}: " in result.stderr and cause in result.stderr
    assert "hunter2" not in result.stderr


def test_a_report_is_found_after_a_long_output_which_then_says_why():
    trace = 'Traceback (most recent call last):\n  File "fit.py", line 3, in <module>\n'
    trace += "ModuleNotFoundError: No module named 'scipy'\n"
    output = save("fit.out", "step done\n" * 600_000, trace, report(7, outcome="Exited with exit code 1."))
    text = sextant("job", output, "--tz", "UTC").stdout
    assert "fit.py:3" in text and "scipy" in text and "hunter2" not in text


def fake(name, script):
    Path(save(f"bin/{name}", "#!/bin/sh\n", script)).chmod(0o755)


@pytest.mark.parametrize(
    ("version", "flags"), [("echo pbs_version = 23", "-ftx"), ("echo Version: 6.1 >&2", "-ft")]
)
def test_without_an_input_qstat_is_asked_in_its_own_dialect(version, flags):
    save("answer", qstat("7[1]", status=-29, limit=3600), qstat("7[2]"))
    fake(
        "qstat",
        f'case "$*" in --version) {version};; "{flags} 7[]") /bin/cat answer;;\n'
        "*) echo Unknown Job Id >&2; exit 1;; esac\n",
    )
    only_pbs = {"PATH": str(Path("bin").resolve())}
    assert "1 ran out of time" in sextant_json("job", 7, env=only_pbs)["verdict"]
    assert "found no record" in sextant("job", 8, env=only_pbs, status=1).stderr
