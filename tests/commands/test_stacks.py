"""Where the time went, on screens, in tables and for other viewers. The journals are made up."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from export_support import delete_table, export, query
from harness import BINARY, DATA, environment, need_parquet, need_tool, sextant, sextant_csv, sextant_json
from journal_codec import REFUSED
from made_recordings import in_slurm, ranks, recorder, save
from made_stacks import KERNEL, PROGRAM, compiled, own, python, stack_records

MAIN = own("main", 30)
SOLVE = (MAIN, own("solve", 12), own("damp", 4, "inlined"))
SET_UP = (own("main", 28), own("set_up", 7))
WAIT = (own("main", 31), own("exchange", 40), compiled("MPI_Waitall", "libmpi.so.40", "mpi"))
HEADING = "Where the time went"


def job_of(spent, per_second=50, more=(), **fields):
    """A minute on one core."""
    records = stack_records((0, 60, spent), per_second=per_second)
    return save(recorder(more=[*records, *more], **fields))


def two_ranks():
    """Rank 0 sets up for 40 s and solves for 80. Rank 1 sleeps for 40, solves for 20 and waits for 60."""
    windows = [
        [(0, 40, {SET_UP: 40}), (40, 80, {SOLVE: 40}), (80, 120, {SOLVE: 40})],
        [(40, 80, {SOLVE: 20, WAIT: 20}), (80, 120, {WAIT: 40})],
    ]

    def each(rank):
        return {"cores": lambda second: rank == 0 or second > 40, "more": stack_records(*windows[rank])}

    return save(ranks(2, each, seconds=120))


def block(text):
    """Its lines, with single blanks."""
    lines = text[text.index(HEADING) :].split("\n\n")[0].splitlines()
    assert max(map(len, lines)) <= 80
    return [" ".join(line.split()) for line in lines]


def shown(*arguments):
    return block(sextant("stacks", *arguments, "--format", "text").stdout)


def seconds(*arguments):
    rows = sextant_json("job", *arguments)["functions"]
    return {row["function"]: pytest.approx(row["cpu_s"]) for row in rows}


def folded(*arguments):
    lines = sextant("stacks", *arguments).stdout.splitlines()
    counts = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
    assert len(counts) == len(lines)
    return counts


def test_functions_have_their_own_time_and_hottest_line():
    folder = job_of({SOLVE: 30, (MAIN, own("solve", 11)): 15, (*SET_UP, KERNEL): 9, WAIT: 6})
    rows = sextant_json("job", folder)["functions"]
    keys = (
        "function",
        "file",
        "line",
        "library",
        "cpu_s",
        "share",
        "samples",
        "inlined_function",
        "inlined_line",
    )
    assert [tuple(row[key] for key in keys) for row in rows] == [
        ("solve", "src/app.c", 12, "app", 45, 0.75, 2250, "damp", 4),
        ("(kernel)", None, None, None, 9, 0.15, 450, None, None),
        ("MPI_Waitall", None, None, "libmpi.so.40", 6, 0.1, 300, None, None),
    ]
    assert sextant_json("job", folder, "--table", "functions") == rows
    assert [row["function"] for row in sextant_csv("job", folder, "--table", "places")] == [
        "solve",
        "set_up",
        "exchange",
    ]


def test_python_shows_the_users_line_and_what_it_calls():
    rows = (python("enrich", 12), python("DataFrame.iterrows", 99, "pandas"))
    folder = job_of(
        {
            (*rows, python("Series.__init__", 5, "pandas")): 14,
            (*rows, python("sanitize", 8, "pandas")): 13,
            rows: 12,
            (python("match_sources", 31), compiled("dgemm_kernel", "libopenblas-r0.3.21.so")): 15,
            (python("tidy", 50),): 6,
        }
    )
    assert block(sextant("job", folder).stdout) == [
        HEADING,
        "65% enrich analysis.py:12 in pandas (DataFrame.iterrows)",
        "25% match_sources analysis.py:31 in libopenblas (dgemm_kernel)",
        "10% tidy analysis.py:50",
    ]
    rows = {row["function"]: row for row in sextant_json("job", folder)["functions"]}
    assert rows["match_sources"]["library"] == "libopenblas-r0.3.21.so"
    assert rows["match_sources"]["native_function"] == "dgemm_kernel"
    assert (rows["sanitize"]["library"], rows["sanitize"]["package"]) == (None, "pandas")


def test_a_line_that_only_calls_a_large_library_lists_its_functions():
    entry = (MAIN, compiled("lammps_file", "liblammps.so.0"))
    spent = {
        (*entry, compiled(name, "liblammps.so.0")): cpu_s for name, cpu_s in [("pair", 42), ("build", 18)]
    }
    assert shown(job_of(spent))[1:] == ["100% main app.c:30 in liblammps", "70% pair", "30% build"]


def test_a_system_call_is_named_and_a_librarys_source_is_not():
    write = compiled("write", "libc.so.6", "system")
    fmod = compiled("fmod", "libm.so.6")._replace(file="w_fmod.c", line=28)
    lines = shown(job_of({(MAIN, write, KERNEL): 30, (MAIN, KERNEL): 15, (fmod,): 15}))
    assert lines[1:] == ["75% main app.c:30 in libc (write)", "25% fmod in libm"]


def test_long_names_lose_their_least_telling_parts():
    deep = (
        "mesh::Solver<std::vector<std::pair<double, double>, std::allocator<std::pair<double, double> > >, 3>"
    )
    scopes = "::".join(["a_rather_long_namespace"] * 4)
    lines = shown(job_of({(own(f"{deep}::operator<<", 5),): 40, (own(f"{scopes}::Grid::refine", 6),): 20}))
    assert lines[1] == "67% mesh::Solver<std::vector<...>, 3>::operator<< app.c:5"
    assert lines[2].endswith("namespace::Grid::refine app.c:6")


def test_shares_say_what_they_rest_on():
    assert len(shown(job_of({SET_UP: 60}))) == 2
    assert shown(job_of({SET_UP: 50}, per_second=2))[2:] == [
        "From 100 samples, so a share may be off by 10 percentage points."
    ]
    assert shown(job_of({SET_UP: 30}))[2].startswith("Only 50% of the CPU time was sampled")
    few = job_of({SET_UP: 0.2})
    assert sextant("stacks", few, "--format", "text").stdout == ""
    assert HEADING not in sextant("job", few).stdout


def test_a_rank_a_phase_or_a_span_is_chosen():
    folder = two_ranks()
    assert seconds(folder) == {"solve": 100, "MPI_Waitall": 60, "set_up": 40}
    assert seconds(folder, "--rank", 1) == {"solve": 20, "MPI_Waitall": 60}
    assert seconds(folder, "--from", "1m20s") == {"solve": 40, "MPI_Waitall": 40}
    assert seconds(folder, "--rank", 0, "--from", 30, "--to", "1m") == {"set_up": 10, "solve": 20}
    first = sextant_csv("job", folder, "--table", "phases")[0]
    assert (first["phase"], first["activity"], float(first["to_s"])) == ("1", "serial", 40)
    assert seconds(folder, "--phase", 1) == seconds(folder, "--phase", "serial") == {"set_up": 40}
    assert folded(folder, "--phase", 1) == {"app;main;set_up": 40_000}
    expected = [f"{HEADING} in rank 1", "75% exchange app.c:40 in MPI (MPI_Waitall)"]
    for command in (["job"], ["watch", "--once"], ["stacks", "--format", "text"]):
        assert block(sextant(*command, folder, "--rank", 1).stdout)[:2] == expected
    assert "1 serial" in sextant("job", folder).stdout


def test_a_span_shorter_than_its_windows_says_so():
    assert "about 75% of these are from" in " ".join(shown(two_ranks(), "--from", 40, "--to", 50))
    assert len(shown("rec", "--to", 40)) == 2


@pytest.mark.parametrize(
    "command", [["job"], ["job", "--table", "functions"], ["watch", "--once"], ["stacks"]]
)
def test_a_part_that_is_not_there_is_an_error(command):
    folder = two_ranks()
    for flags, status, words in [
        (["--rank", 2], 1, "no rank 2; its lowest is 0 and its highest 1"),
        (["--phase", 9], 1, "no phase '9'\n  1: serial, 0s to 40s"),
        (["--from", "1h"], 1, "ends at 2m00s"),
        (["--phase", 1, "--from", 50], 1, "do not overlap"),
        (["--from", 9, "--to", 3], 2, "later than --from"),
        *((["--to", bad], 2, "is not a time") for bad in ("soon", "1m30", "m", "nan", "1m-3s")),
    ]:
        result = sextant(*command, folder, *flags, status=status)
        assert words in result.stderr and result.stdout == ""


def test_a_job_without_stacks_says_why():
    profile = next(DATA.rglob("job_1025.h5"))
    assert "found no recording" in sextant("stacks", profile, status=1).stderr
    assert "sextant record" in sextant("job", profile, "--rank", 0, status=1).stderr
    assert sextant_json("job", profile)["functions"] == []
    refusal = ("source", {"time_ms": 1, "name": "perf", "state": REFUSED, "reason": "Permission denied"})
    folder = save(recorder(more=[refusal]))
    assert "has no stacks\n  perf: Permission denied" in sextant("stacks", folder, status=1).stderr
    assert sextant("stacks", folder, "--format", "text").stdout == ""


def test_watch_shows_a_running_jobs_recent_functions():
    records = stack_records((0, 100, {SET_UP: 100}), (100, 150, {(own("solve", 12),): 50}))
    folder = save(recorder(seconds=160, begin="now", end=None, more=records))
    assert block(sextant("watch", folder, "--once").stdout) == [
        f"{HEADING} in 1m40s to 2m30s",
        "100% solve app.c:12",
    ]
    assert block(sextant("watch", folder, "--once", "--from", 0).stdout)[1] == "67% set_up app.c:7"


def test_last_is_the_command_that_ended_last_and_asks_no_slurm():
    Path("bin").mkdir()
    for name in ("sacct", "scontrol", "squeue", "sstat"):
        Path("bin", name).write_text("#!/bin/sh\n: > asked\n")
        Path("bin", name).chmod(0o755)
    commands = [
        recorder(
            begin=begin, more=stack_records((0, 60, {stack: 60})), **in_slurm("batch", 2, launch=str(begin))
        )
        for begin, stack in [(0, SOLVE), (61, SET_UP)]
    ]
    journal = Path(save({"alpine.77.0.batch.n1": b"".join(commands)}), "alpine.77.0.batch.n1.journal")
    result = sextant(
        "stacks", journal, "--format", "text", "--last", env={"PATH": str(Path("bin").absolute())}
    )
    assert (block(result.stdout), result.stderr) == ([HEADING, "100% set_up app.c:7"], "")
    assert not Path("asked").exists()
    assert len(folded(journal)) == 2


def hints(spent, **fields):
    return " ".join(sextant_json("job", job_of(spent, **fields))["hints"])


def test_hints_say_what_hides_the_time():
    assert "app has no line numbers" in hints(
        {(compiled("main", "app"), compiled("exp", "libm.so.6", "system")): 60}
    )
    assert "app has no symbols" in hints({(compiled("app+0x10", "app", kind="unnamed"),): 60})
    for quiet in (
        {SOLVE: 20, (compiled("solve", "app"),): 40},
        {(compiled("main", "lmp"), compiled("pair", "liblammps.so.0")): 60},
        {(python("f", 1), compiled("sort", "_multiarray_umath.so")): 60},
    ):
        assert "-g" not in hints(quiet)
    installed = stack_records(
        (0, 60, {(compiled("deflate", "gzip"),): 60}), program=PROGRAM._replace(origin="library")
    )
    assert sextant_json("job", save(recorder(more=installed)))["hints"] == []
    generated = (compiled("(generated code)", "", kind="unnamed"),)
    for library, words in [
        ("libR.so", "no R f"),
        ("libjvm.so", "no Java m"),
        ("libjulia-internal.so.1", "no Julia f"),
    ]:
        said = hints({(compiled("run", library),): 20, generated: 40})
        assert words in said and "-g" not in said


@pytest.mark.parametrize(
    ("source", "lost"),
    [
        ("perf", "Compiled functions"),
        ("python", "Python's"),
        ("stacks", "stacks are missing"),
        ("lines", "Source lines"),
    ],
)
def test_a_refusal_says_what_it_loses(source, lost):
    refusal = ("source", {"time_ms": 1, "name": source, "state": REFUSED, "reason": "not today"})
    assert re.search(f"{lost}.*: not today", hints({SOLVE: 60}, more=[refusal]))


def test_names_stay_text():
    name = "=a;b\n\x1b[2J<i>"
    folder = job_of({(own(name, 1, file="\x1b[1m.c"), compiled(name, "lib\x07.so")): 30, (own(name, 2),): 30})
    for command in (["job"], ["job", "--table", "functions"], ["watch", "--once"], ["stacks"]):
        text = sextant(*command, folder).stdout
        assert r"b\n\x1b[2J" in text and not set(text) & {"\x1b", "\x07"}
    assert sorted(stack.count(";") for stack in folded(folder)) == [1, 2]
    assert sextant_csv("job", folder, "--table", "functions")[0]["function"].startswith("'=")
    sextant("job", folder, "--html", "page.html")
    page = Path("page.html").read_text()
    assert "[2J&lt;i&gt;" in page and "[2J<i>" not in page


def test_folded_stacks_join_lines_and_count_milliseconds():
    folder = job_of({SOLVE: 30, (own("main", 29), *SOLVE[1:]): 0.25, WAIT: 6})
    assert folded(folder) == {"app;main;solve;damp": 30_250, "app;main;exchange;MPI_Waitall": 6000}


def pprof(*flags):
    command = [need_tool("go"), "tool", "pprof", *flags, "cpu.pb.gz"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(HOME=os.getcwd()))
    assert result.returncode == 0, result.stderr
    return " ".join(result.stdout.split())


def test_pprof_reads_functions_lines_inlining_and_ranks():
    sextant("stacks", two_ranks(), "-o", "cpu.pb.gz")
    top = pprof("-top", "-lines", "-unit=s")
    assert "Total samples = 200s" in top
    assert "100s 50.00% 50.00% 100s 50.00% damp src/app.c:4 (inline)" in top
    assert re.search(r" 0 0% \S+ 100s 50.00% solve src/app.c:12", top)
    assert re.search(r" 60s \S+ \S+ 60s \S+ MPI_Waitall", top)
    assert "accounting for 120s" in pprof("-top", "-unit=s", "-tagfocus=rank=0")
    assert "accounting for 80s" in pprof("-top", "-unit=s", "-tagfocus=rank=1")
    assert "of 10000 total" in pprof("-top", "-sample_index=samples")


def test_pprof_keeps_template_arguments():
    sextant("stacks", job_of({(own("Field<double, 4>::smooth", 1),): 60}), "-o", "cpu.pb.gz")
    assert "Field<double, 4>::smooth" in pprof("-top")


def test_outputs_are_guarded():
    folder = job_of({SOLVE: 60})
    journal = Path(folder, "one.journal")
    journal.chmod(0o600)
    for name in ("cpu.folded", "cpu.pprof"):
        sextant("stacks", folder, "-o", name)
        assert Path(name).stat().st_mode & 0o077 == 0
    assert Path("cpu.pprof").read_bytes().startswith(b"\x1f\x8b")
    assert "is an input" in sextant("stacks", folder, "-o", journal, status=2).stderr
    assert "the name says" in sextant("stacks", folder, "-o", "cpu.svg", status=2).stderr
    reader, terminal = pty.openpty()
    result = subprocess.run(
        [BINARY, "stacks", folder, "--format", "pprof"], stdout=terminal, stderr=subprocess.PIPE
    )
    os.close(reader), os.close(terminal)
    assert result.returncode == 2 and b"not for a terminal" in result.stderr


@pytest.mark.parametrize("target", ["jobs.sqlite", "lake"])
def test_an_export_answers_as_the_recording_does(target):
    if target == "lake":
        need_parquet()
    folder = two_ranks()
    export(folder, "-o", target)
    for flags in ([], ["--rank", 1], ["--phase", 2]):
        assert sextant_json("job", 77, target, *flags) == sextant_json("job", folder, *flags)
        for form in ("folded", "pprof"):
            flags_and_form = (*flags, "--format", form)
            assert (
                sextant("stacks", target, *flags_and_form).stdout
                == sextant("stacks", folder, *flags_and_form).stdout
            )
    sql = "SELECT job_id, function, cpu_s FROM functions ORDER BY share DESC"
    expected = [("77", "solve", 100), ("77", "MPI_Waitall", 60), ("77", "set_up", 40)]
    assert [tuple(row.values()) for row in query(target, sql)] == expected
    assert len(query(target, "SELECT * FROM ranks")) == 2
    delete_table(target, "functions")
    assert "is rebuilt" in export("-", "-o", target, stdin="JobID|State\n")
    assert [tuple(row.values()) for row in query(target, sql)] == expected


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("frames", 0), 999),
        (("frames", 3), -1),
        (("stacks", 0), 1),
        (("stacks", 1), 999),
        (("stacks", 1), 0.5),
        (("stacks",), [0]),
        (("stacks",), "none"),
        (("owners", 0, "step"), "?"),
        (("windows", 0, "owner"), 7),
        (("windows", 0, "to"), 0),
        (("windows", 0, "values", 0), 999),
        (("windows", 0, "values", 2), -1),
    ],
)
def test_damaged_stacks_in_an_export_are_an_error_that_totals_never_meet(path, value):
    export(two_ranks(), "-o", "jobs.sqlite")
    layout = json.loads(query("jobs.sqlite", "SELECT layout FROM _profiles")[0]["layout"])
    place = layout["recording"]["cpu_stacks"]
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    query("jobs.sqlite", "UPDATE _profiles SET layout = '{}'".format(json.dumps(layout).replace("'", "''")))
    assert re.search(
        r"jobs.sqlite: job 77: the \w+ of its stored stacks are damaged",
        sextant("stacks", "jobs.sqlite", status=1).stderr,
    )
    for command in ("jobs", "usage"):
        assert len(sextant_csv(command, "jobs.sqlite")) > 0


def test_an_older_export_keeps_a_table_of_the_users_that_has_a_new_name():
    Path("old.sqlite").write_bytes((DATA / "export/v3/jobs.sqlite").read_bytes())
    query("old.sqlite", "CREATE TABLE ranks AS SELECT 'mine' AS note")
    assert "named ranks" in export(two_ranks(), "-o", "old.sqlite", status=1)
    assert query("old.sqlite", "SELECT * FROM ranks") == [{"note": "mine"}]
