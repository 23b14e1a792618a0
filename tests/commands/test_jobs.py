"""What `jobs` accepts, refuses, selects and asks of sacct."""

import csv
import gzip
import io
import json
import lzma
import os
import random
import select
import signal
import subprocess
import sys

import pytest

from harness import BINARY, DATA, environment, need_tool, sextant, sextant_json

DUMPS = DATA / "slurm-22.05/accounting"
FULL = DUMPS / "parsable2-all.txt"
SMALL = (DATA / "pitfalls/requeued.txt").read_text()
HEADER = "JobID|JobName|User|State|AllocCPUS|Elapsed\n"


def read(text, *flags, **options):
    return sextant_json("jobs", "-", *flags, stdin=text, **options)


def ids(*arguments):
    return [row["id"] for row in sextant_json("jobs", *arguments)]


def resaved(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(line.split("|") for line in SMALL.splitlines())
    return text.getvalue()


SAVED_FORMS = {
    "bom and crlf": "\ufeff" + SMALL.replace("\n", "\r\n"),
    "utf-16": SMALL.encode("utf-16"),
    "quoted": resaved(quoting=csv.QUOTE_ALL),
    "semicolons": resaved(delimiter=";"),
    "tabs": resaved(delimiter="\t"),
    "title and blank rows": "$ sacct -P -o JobID,JobName\nJune\n\n" + SMALL.replace("\n", "\n\n"),
    "no last newline": SMALL.rstrip(),
    "twice": SMALL * 2,
    "other columns first": "State|JobID\n" + SMALL,
    "wide delimiter": SMALL.replace("|", "☃"),
    "gzip members": gzip.compress(SMALL[:500].encode()) + gzip.compress(SMALL[500:].encode()),
    "xz": lzma.compress(SMALL.encode()),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_dump_saved_another_way_reads_the_same(form):
    assert read(SAVED_FORMS[form]) == read(SMALL)


def test_zstd():
    packed = subprocess.run([need_tool("zstd")], input=SMALL.encode(), capture_output=True, check=True).stdout
    assert read(packed) == read(SMALL)
    assert "ends too early" in sextant("jobs", "-", stdin=packed[:-9], status=1).stderr


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_cut_compressed_input_is_refused(compress):
    assert "ends too early" in sextant("jobs", "-", stdin=compress(SMALL.encode())[:-9], status=1).stderr


@pytest.mark.parametrize(
    "bad", ["2|cut", "2|b|ann|COMPLETED|many|00:01:00", "two|b|ann|COMPLETED|1|00:01:00", "???"]
)
def test_a_bad_row_is_named_and_costs_no_other(bad):
    text = f"{HEADER}1|a|ann|COMPLETED|1|00:01:00\n{bad}\n3|c|ann|FAILED|1|00:01:00\n"
    result = sextant("jobs", "-", "--format", "json", stdin=text, status=3)
    assert "standard input: line 3:" in result.stderr
    assert [(row["id"], row["name"]) for row in json.loads(result.stdout)] == [("1", "a"), ("3", "c")]


def test_a_dump_without_a_header_says_how_to_name_columns():
    assert "--columns JobID," in sextant("jobs", DUMPS / "parsable2-noheader.txt", status=1).stderr
    assert (
        "names 2 columns"
        in sextant("jobs", DUMPS / "parsable2-noheader.txt", "--columns", "JobID,State", status=2).stderr
    )


def test_an_endless_line_is_refused():
    assert "limit of 16 MiB" in sextant("jobs", "-", stdin=HEADER + "x" * (20 << 20), status=1).stderr


def test_a_cut_value_is_unknown_and_a_cut_step_id_stays_a_step():
    text = (
        "JobID         User   TotalCPU  AllocTRES MaxRSS\n"
        "------------ ----- ---------- ---------- ------\n"
        "12345678_123   ann 100-10:00+ cpu=12345+       \n"
        "12345678_12+                                 2G\n"
    )
    (job,) = read(text)
    assert (job["id"], job["cpu_s"], job["cpus"], job["mem_peak_bytes"]) == (
        "12345678_123",
        None,
        None,
        2 << 30,
    )


def test_the_hour_that_a_clock_change_repeats():
    (job,) = read(
        "JobID|State|Start|End|Elapsed\n1|COMPLETED|2024-10-27T02:50:00|2024-10-27T02:10:00|00:20:00\n"
    )
    assert (job["start"], job["end"]) == ("2024-10-27T02:50:00+02:00", "2024-10-27T02:10:00+01:00")


@pytest.mark.parametrize("threads", [1, 4])
def test_odd_names_survive_the_cuts_between_blocks(threads):
    choose = random.Random(1)
    names = ["a" + "".join(choose.choices("xyz|\n ", k=6)) + "z" for _ in range(30000)]
    rows = [
        f"{n}|{name}|ann|COMPLETED|1|00:01:00|\n{n}.0|s||COMPLETED|1|00:01:00|{n}K\n"
        for n, name in enumerate(names, 1)
    ]
    text = HEADER.replace("\n", "|MaxRSS\n") + "".join(rows)
    flags = ["--threads", threads, "--fields", "name,mem_peak_bytes", "--format", "json"]
    result = sextant("jobs", "-", *flags, stdin=text + "junk\n", status=3)
    assert json.loads(result.stdout) == [
        {"name": name, "mem_peak_bytes": n * 1024} for n, name in enumerate(names, 1)
    ]
    assert f"line {text.count(chr(10)) + 1}:" in result.stderr


@pytest.mark.parametrize(
    "other",
    [
        "parsable-while-running.txt",
        "default.txt",
        "raw-fields.txt",
        "time-utc.txt",
        "jobcomp.log",
        "sacct.json",
    ],
)
def test_overlapping_dumps_count_each_run_once(other):
    flags = ["--fields", "id,state,runs,core_hours,cpu_s,mem_peak_bytes", "--state", "CD,F,TO,NF,R"]
    alone = [pytest.approx(row, abs=0.004) for row in sextant_json("jobs", FULL, *flags)]
    assert sextant_json("jobs", FULL, DUMPS / other, *flags) == alone
    assert sextant_json("jobs", DUMPS / other, FULL, *flags) == alone


def test_tasks_that_have_started_leave_an_older_waiting_range(tmp_path):
    (tmp_path / "old").write_text(HEADER + "5_[1-4]|a|ann|PENDING|1|00:00:00\n")
    (tmp_path / "new").write_text(HEADER + "5_1|a|ann|COMPLETED|1|00:01:00\n")
    (tmp_path / "notes").write_text("nothing of use\n")
    assert ids(tmp_path) == ["5_1", "5_[2-4]"]


def test_completion_records_that_are_cut_or_hold_odd_names():
    rows = sextant_json("jobs", DUMPS / "jobcomp-damaged.log", status=3)
    assert [(row["name"][:10], row["account"]) for row in rows] == [
        ("x" * 10, None),
        ("after-long", "physics"),
        ("two\nlines", "physics"),
    ]
    (job,) = sextant_json("jobs", DUMPS / "jobcomp.log", "-j", 1022)
    assert (job["name"], job["nodes"]) == ("no profile NodeCnt=99", 1)


def test_json_that_breaks_off_keeps_the_jobs_before():
    text = (DUMPS / "sacct.json").read_text()
    assert read(text[: len(text) // 2], status=3)[0] == read(text)[0]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-j 1016_3,1020", "1016_3 1019+1"),
        ("-j 1019", "1019+0 1019+1"),
        ("--user bob --state failed,TO", "1002 1013"),
        ("--group carol --account biology --partition batch --name sw* --state F", "1016_3"),
        ("--node big_mem01", "1014 1030"),
        ("--until 2026-12-25T12:40", "1001"),
        ("--since 2026-12-25T12:40 -j 1001,1002", "1002"),
        ("--partition other", ""),
        ("-j 1001,1002,1025 --sort=-elapsed_s", "1025 1002 1001"),
        ("-j 1001,1022,1025 --sort mem_peak_bytes:desc", "1025 1001 1022"),
        ("-j 1001,1002,1025 --sort user,id:desc", "1025 1001 1002"),
        ("-j 1002 --steps", "1002 1002.batch 1002.0"),
    ],
)
def test_selection_and_order(flags, expected):
    assert ids(FULL, *flags.split()) == expected.split()


@pytest.mark.parametrize("command", ["jobs", "usage"])
@pytest.mark.parametrize("flag", ["--since", "--until"])
def test_jobs_without_times_are_not_dropped_silently(command, flag):
    text = HEADER + "".join(f"{id}|a|{user}|COMPLETED|1|00:01:00\n" for id, user in enumerate("aab", 1))
    assert "2 jobs left out" in sextant(command, "-", flag, "2026-01", "--user", "a", stdin=text).stderr
    assert "left out" not in sextant(command, FULL, flag, "2026-12-25T12:40").stderr


def test_since_goes_by_start_and_elapsed_where_there_is_no_end():
    text = "JobID|State|Start|Elapsed\n1|FAILED|2026-01-31T23:00:00|00:30:00\n"
    text += "2|FAILED|2026-01-31T23:00:00|02:00:00\n3|FAILED|2026-02-02T00:00:00|00:00:01\n"
    assert [row["id"] for row in read(text, "--since", "2026-02")] == ["2", "3"]


def test_colour_codes_are_named():
    text = "".join(f"\x1b[32m{line}\x1b[0m\n" for line in (DUMPS / "default.txt").read_text().splitlines())
    assert "colour codes" in sextant("jobs", "-", stdin=text, status=1).stderr


@pytest.mark.parametrize("name", ["parsable2-all", "parsable2-duplicates", "long-parsable2", "long"])
def test_a_job_has_the_same_figures_whether_or_not_its_steps_are_kept(name):
    arguments = ("jobs", DUMPS / f"{name}.txt", "--fields", "all")
    with_steps = [row for row in sextant_json(*arguments, "--steps") if row["kind"] == "job"]
    assert with_steps
    assert sextant_json(*arguments) == with_steps


def test_a_bad_cell_of_a_step_is_reported_though_the_job_does_not_need_it():
    text = HEADER + "1|a|u|COMPLETED|1|00:01:00\n1.0|a||COMPLETED|1|00:01:00\n1.1|a||COMPLETED|x|00:01:00\n"
    assert "line 4: 'x' is not a value of AllocCPUS" in sextant("jobs", "-", stdin=text, status=3).stderr


@pytest.mark.parametrize("measure", ["RSS", "VMSize", "Pages", "DiskRead", "DiskWrite"])
@pytest.mark.parametrize("form", ["Max{}", "Ave{}", "Max{}Task"])
def test_text_in_any_measure_of_a_step_is_reported(measure, form):
    column = form.format(measure)
    text = f"JobID|State|{column}\n1|COMPLETED|\n1.0|COMPLETED|2\n1.1|COMPLETED|x\n"
    errors = sextant("jobs", "-", stdin=text, status=3).stderr
    assert f"line 4: 'x' is not a value of {column}" in errors
    assert "line 3" not in errors


def test_cells_are_found_in_rows_of_every_length():
    names = ["n" * length for length in range(200)]
    text = HEADER + "".join(f"{id}|{name}|u|FAILED|7|00:01:00\n" for id, name in enumerate(names, 1))
    assert [(row["name"] or "", row["cpus"]) for row in read(text)] == [(name, 7) for name in names]


@pytest.mark.parametrize(
    "flags", ["--fields speed", "--sort speed", "--state HAPPY", "-j x", "--since soon", "--fold --steps"]
)
def test_wrong_flags(flags):
    assert flags.split()[-1] in sextant("jobs", FULL, *flags.split(), status=2).stderr


def test_an_array_folds_into_one_row():
    (row,) = sextant_json("jobs", FULL, "-j", 1016, "--fold")
    assert (row["id"], row["array_tasks"], row["array_failed_tasks"]) == ("1016", 4, "3")
    assert (row["elapsed_min_s"], row["elapsed_max_s"], row["core_hours"]) == (6, 7, pytest.approx(26 / 3600))
    assert "4 tasks, 6s to 7s, failed: 3" in sextant("jobs", FULL, "-j", 1016).stdout


def test_control_characters_do_not_reach_the_screen():
    assert "\\x1b[2J" in sextant("jobs", "-", stdin=HEADER + "1|\x1b[2J|ann|COMPLETED|1|00:01:00\n").stdout


@pytest.fixture
def mock_sacct(tmp_path):
    """Knows only five fields, and records its queries."""
    program = tmp_path / "sacct"
    program.write_text(f"""#!{sys.executable}
import json, os, sys
if sys.argv[1:] == ["--helpformat"]:
    print("JobID   JobName\\nState   User   Submit")
    sys.exit()
print(json.dumps(sys.argv[1:]), file=open("queries", "a"))
flags = dict(word.split("=", 1) for word in sys.argv if "=" in word)
row = dict(JobID="7", JobName="a|b", State="COMPLETED", User="ann;id", Submit="1700000000")
fields = flags["--format"].split(",")
print(flags["--delimiter"].join(fields))
print(flags["--delimiter"].join(row[field] for field in fields))
print(os.environ.get("MOCK_MESSAGE", ""), file=sys.stderr)
sys.exit(int(os.environ.get("MOCK_STATUS", 0)))
""")
    program.chmod(0o755)
    return {"PATH": str(tmp_path)}


def test_live_sacct_is_asked_once_with_the_filters(mock_sacct, tmp_path):
    (job,) = sextant_json("jobs", "--user", "ann;id", "-j", 7, "--until", "2030-01-01", env=mock_sacct)
    (query,) = map(json.loads, (tmp_path / "queries").read_text().splitlines())
    assert {"--duplicates", "--user=ann;id", "--jobs=7", "--endtime=2030-01-01T00:00:00"} <= set(query)
    assert job["name"] == "a|b"


def test_a_failing_sacct_gives_no_results(mock_sacct):
    assert sextant("jobs", env={**mock_sacct, "MOCK_STATUS": "1"}, status=1).stdout == ""


@pytest.mark.parametrize(
    ("message", "own_status", "status"),
    [
        ("sacct: error: cluster west is down", 0, 3),
        ("sacct: warning: slow", 0, 0),
        ("sacct: error: refused", 1, 1),
    ],
)
def test_what_sacct_says_is_passed_on_and_an_error_counts(mock_sacct, message, own_status, status):
    result = sextant(
        "jobs", env={**mock_sacct, "MOCK_MESSAGE": message, "MOCK_STATUS": str(own_status)}, status=status
    )
    assert message in result.stderr
    assert ("a|b" in result.stdout) == (own_status == 0)


def test_until_alone_sends_a_start_and_clusters_are_passed_on(mock_sacct, tmp_path):
    sextant("jobs", "--until", "2020-01-01", "--cluster", "east,west", env={**mock_sacct, "TZ": "UTC"})
    sextant("jobs", env=mock_sacct)
    until, plain = map(json.loads, (tmp_path / "queries").read_text().splitlines())
    assert {"--starttime=1970-01-02T00:00:00", "--clusters=east,west"} <= set(until)
    assert not any(word.startswith("--starttime") for word in plain)


def write_sacct(folder, script):
    (folder / "sacct").write_text(f'#!/bin/sh\n[ "$1" = --helpformat ] && exit 1\n{script}\n')
    (folder / "sacct").chmod(0o755)
    return {"PATH": f"{folder}:/usr/bin:/bin"}


def test_sacct_is_told_not_to_cut_array_ranges(tmp_path):
    path = write_sacct(tmp_path, 'echo "JobID|JobName"; echo "1|$SLURM_BITSTR_LEN"')
    assert sextant_json("jobs", env={**path, "SLURM_BITSTR_LEN": "64"})[0]["name"] == "0"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_sacct_ends_when_we_do(tmp_path, how):
    os.mkfifo("alive")
    path = write_sacct(tmp_path, "exec sleep 100 3> alive")
    with subprocess.Popen([BINARY, "jobs"], env=environment(**path)) as command, open("alive") as alive:
        command.send_signal(how)
        assert select.select([alive], [], [], 60)[0], "sacct still holds the pipe open"


@pytest.mark.parametrize("command", ["jobs", "usage", "advise"])
@pytest.mark.parametrize("profile", ["merged/job_1025.h5", "profile"])
def test_a_profile_without_any_record_is_not_an_empty_list(command, profile):
    slurm = DATA / "slurm-22.05"
    assert "a profile holds no job record" in sextant(command, slurm / profile, status=1).stderr
    sextant(command, slurm / profile, slurm / "accounting/parsable2-all.txt", "--user", "nobody-at-all")


def test_our_own_stand_in_is_not_taken_for_sacct(tmp_path):
    os.symlink(BINARY, tmp_path / "sacct")
    alone = {"PATH": str(tmp_path), "SEXTANT_RECORDINGS": str(tmp_path / "none")}
    assert "no sacct on PATH" in sextant("jobs", env=alone, status=2).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('```json\n{"jobs": []}\n```\n', "before the JSON"),
        ('{"jobs": [{"job_id": "1", "time": {"elapsed": "5"}}]}', "quoted as text"),
    ],
)
def test_json_that_another_program_rewrote_is_refused_with_the_cause(text, cause):
    assert cause in sextant("jobs", "-", stdin=text, status=(1, 3)).stderr


def test_blanks_after_a_row_do_not_matter_when_its_name_holds_the_delimiter():
    dump = "JobID|JobName|State|Elapsed \n1|sort|uniq|COMPLETED|00:01:00 \n"
    (job,) = sextant_json("jobs", "-", stdin=dump)
    assert (job["name"], job["elapsed_s"]) == ("sort|uniq", 60)
