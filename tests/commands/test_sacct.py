"""The sacct stand-in, against what sacct 1.2.35 printed and against the right answer where it was wrong."""

import csv
import re

import pytest

from harness import DATA, sextant

FOLDER = DATA / "slurm-filetxt"
CASES = list(csv.DictReader((FOLDER / "manifest.tsv").read_text().splitlines(), delimiter="\t"))
# The jobs that a defect touches. The tests further down give their right answers.
TOUCHED = {
    "out-of-order": {110, 111, 112, 113, 114, 115, 116},
    "suspend": {160, 161, 162},
    "suspend-padded": {163, 164, 165},
    "special-steps": {170, 171, 172},
    "optional-fields": {182},
    "large-memory": {202, 203, 204},
    "later-states": {215},
    "malformed": {220, 222},
}


def sacct(*arguments, **options):
    return sextant("sacct", "-a", *arguments, env={"TZ": "UTC"}, cwd=FOLDER, **options)


def cells(log, fields, *arguments):
    """The rest of each row, by job or step id."""
    text = sacct("-f", f"logs/{log}.log", "--noheader", f"--fields=jobid,{fields}", *arguments).stdout
    return {line.split()[0]: " ".join(line.split()[1:]) for line in text.splitlines()}


def untouched(text, log, name):
    text = re.sub(r"job->header.job_submit = \d{10}|Bad data on a .*\n", "", text)
    text = re.sub(r"(JOB_START .* [01] )-(\d+)", lambda m: f"{m[1]}{2**32 - int(m[2])}", text)
    text = text.replace(" s420", " 420").replace("UNKNOWN -------", "JOB_SUSPEND -------")
    text = text.replace("      requid: (null)\n", "")
    if name == "long":  # Only the last of the four extremes names the right node.
        text = re.sub(r"/\w+(:\d+ - [\d.]+[KMG]? ) *(?=\S+/\w+:)", r"/node\1", text)
    jobs = set(TOUCHED.get(log, ()))
    jobs |= {("basic", "dump"): {104}, ("attribution", "long"): {190, 191}}.get((log, name), set())
    if log == "id-reuse":
        text = re.sub(r"(?m)^122 .*(CANCELLED| 1201916000 ).*\n", "", text)  # Records before their START.
        jobs |= {122} if name in ("nodup", "byid") else set()  # A reused id.
    return [line for line in text.splitlines() if not (m := re.match(r"\d+", line)) or int(m[0]) not in jobs]


def is_comparable(case):
    wholly_touched = ("step-35", "step-36", "version-1.1", "writer-", "basic/1.2-dump_state")
    return not case["case"].startswith(wholly_touched)


@pytest.mark.parametrize("case", list(filter(is_comparable, CASES)), ids=lambda case: case["case"])
def test_equals_the_original_where_no_defect_touches_it(case):
    log, name = case["case"].split("/1.2-")
    ours = sacct(*case["command"].split()[1:]).stdout
    assert untouched(ours, log, name) == untouched((FOLDER / case["stdout"]).read_text(), log, name)


@pytest.mark.parametrize(
    ("log", "row", "fields", "answer"),
    [
        ("out-of-order", "110.0", "elapsed,status", "0:37.000 COMPLETED"),
        ("out-of-order", "111", "jobname,elapsed,status", "term_first 1:30.000 COMPLETED"),
        ("out-of-order", "115", "jobname,elapsed,ncpus", "unknown 1:30.000 8"),
        ("version-1.1.1", "1000", "status", "COMPLETED"),
        ("suspend", "161", "status", "SUSPENDED"),
        ("suspend-padded", "163", "elapsed", "4:58.000"),
        ("suspend-padded", "165", "elapsed,status", "1:40.000 RUNNING"),
        ("large-memory", "202", "rss", "4G/fat1:0 - 3G"),
        ("large-memory", "203", "rss", "6G/fat1:0 - 4.50G"),
        ("special-steps", "170", "rss", "720.03M/- - -"),
        ("special-steps", "171.batch", "elapsed", "1:42.000"),
        ("out-of-order", "112.0", "start,end", "02/01-03:20:01 02/01-03:21:03"),
        ("out-of-order", "116.0", "start,end", "02/01-04:26:41 02/01-04:27:41"),
        ("step-35-fields", "185.0", "elapsed,rss", "1:01.000 -/'N/A':- - -"),
        ("step-36-fields", "184.0", "vsize_short,rss", "1004.09M -/'N/A':- - -"),
        ("malformed", "220.0", "jobname,account,pages", "my prog phys 55/cn04:7 - 27"),
        ("malformed", "222", "account", "phys"),
        ("later-states", "215", "elapsed,status", "5:00.000 COMPLETED"),
        ("special-steps", "172.extern", "gid", "42001"),
        ("out-of-order", "114", "status", "CANCELLED by 41001"),
        ("writer-20.02", "1.0", "ntasks,ncpus,rss", "8 8 512M/cn02:7 - 384M"),
        ("basic", "104", "start", "02/01-01:06:40"),
        ("out-of-order", "113", "status", "CANCELLED by 41001"),
    ],
)
def test_gives_the_right_answer(log, row, fields, answer):
    assert cells(log, fields)[row] == answer


def test_an_id_shows_its_newest_job():
    assert cells("id-reuse", "status", "-j", "122") == {"122": "CANCELLED by 0"}


def test_each_extreme_names_its_own_node():
    assert re.findall(r"/(\w+):", cells("optional-fields", "vsize,rss,pages,cputime")["180.0"]) == [
        "cn02",
        "cn03",
        "cn04",
        "cn01",
    ]


def test_a_job_row_looks_in_the_steps_host_list():
    assert "/cn07:" in cells("attribution", "rss")["191"]


def test_means_leave_out_unfinished_steps():
    ending = sacct("-f", "logs/basic.log", "--dump", "-j", "104").stdout.splitlines()[-1]
    assert " 0 0 199779.75 0 0 101550.00 248 0 0 124.00 73.11 0 0 109.67 " in ending


def test_a_running_job_shows_its_steps_and_runs_to_its_last_event():
    lines = (FOLDER / "logs/basic.log").read_text().splitlines(keepends=True)
    log = "".join(line for line in lines if line.startswith("103 ") and line.split()[8] != "3")
    rows = sacct("-f", "-", "--noheader", "-F", "jobid,elapsed", stdin=log).stdout.split()
    assert rows == ["103", "1:35.000", "103.0", "0:14.000", "103.1", "0:35.000"]


@pytest.mark.parametrize("log", ["conflicts", "duplicate-termination"])
def test_conflicts_go_to_standard_error_alone(log):
    result = sacct("-f", f"logs/{log}.log")
    assert "job_submit" not in result.stdout
    assert result.stderr == (FOLDER / f"expected/{log}/1.2-default.err").read_text()


def test_dump_filters_by_state_and_keeps_the_priority():
    lines = sacct("-f", "logs/basic.log", "--dump", "-s", "to").stdout.splitlines()
    assert {line.split()[0] for line in lines} == {"105"}
    assert " 4294901654 " in lines[0]
    assert "Line 9 JOB_SUSPEND" in sacct("-f", "logs/suspend.log", "-O").stdout


def test_a_maximum_below_its_mean_is_flagged():
    assert "first in job 2: Slurm cut it to 32 bits" in sacct("-f", "logs/writer-20.02.log").stderr


def test_many_jobs_and_many_steps_are_indexed():
    """A search through all jobs or all steps for each record would not end within the harness's limit."""
    start, step = (FOLDER / "logs/basic.log").read_text().splitlines(keepends=True)[:2]
    log = "".join(f"{job}{start[3:]}" for job in range(1000, 101_000))
    log += "".join(step.replace(" - - 1 0 ", f" - - 1 {number % 20_000} ") for number in range(40_000))
    assert len(sacct("-f", "-", "-b", "--noheader", stdin=log).stdout.splitlines()) == 100_000 + 1 + 20_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--expire", "30d"], "controller"),
        (["--stat"], "controller"),
        (["-F", "jobid,colour"], '"colour"'),
        (["-j", "abc"], "abc"),
        (["-s", "asleep"], "asleep"),
        (["--log-version", "23.02"], "1.1 to 20.02"),
        (["-f", "missing.log"], "missing.log"),
        (["-f", "manifest.tsv"], "not a text accounting log"),
    ],
)
def test_refusals_name_their_cause(arguments, message):
    result = sacct("-f", "logs/basic.log", *arguments, status=1)
    assert message in result.stderr
    assert result.stdout == ""


def test_control_characters_do_not_reach_the_terminal():
    log = (FOLDER / "logs/basic.log").read_text().replace("single", "a\x1b[2J").replace("cn07", "c\x07")
    for mode in ("-l", "--dump", "-O"):
        assert not re.search("[\x1b\x07]", sacct("-f", "-", mode, stdin=log).stdout)
