"""Nothing is lowered on a run that did not do its work, or was seen only in part. Each has its control."""

import os
from pathlib import Path

import pytest

from harness import DATA, sextant, sextant_csv, sextant_json
from made_recordings import MIB, T0, accounting, advised, codes, finding, in_slurm, ranks, recorder, save

TRACEBACK = "Traceback (most recent call last):\n  File \"fit.py\", line 3, in <module>\nKeyError: 'label'\n"


def script(*commands, seconds=60, seen_mib=9, state="COMPLETED"):
    """Job 77 of 4 GiB, whose script recorded these commands."""
    journals = [
        recorder(**{"mib": 9, **in_slurm("batch", launch=str(number), job_end_s=T0 + 3600), **command})
        for number, command in enumerate(commands)
    ]
    cpu_s = sum(command["seconds"] for command in commands)
    return save(b"".join(journals)), accounting(
        ("batch", seconds, cpu_s, seen_mib), seconds=seconds, state=state
    )


def lowered(inputs, *flags):
    """The options that `job` or `advise` would lower."""
    report = sextant_json("job", 77, *inputs, *flags)
    asked = {"mem": 4096 * MIB, "time": 3600}
    options = {option for option, amount in asked.items() if (advised(report, option) or amount) < amount}
    for advice in sextant_json("advise", *inputs, "--min-runs", 1) if not flags else []:
        for option, key in (("mem", "mem_bytes"), ("time", "time_s")):
            assert ((advice[key] or asked[option]) < asked[option]) == (option in options)
    return options


@pytest.mark.parametrize(
    ("end", "words"),
    [
        ({"exit_code": 1}, "python3 exited with status 1 at 2s"),
        ({"signal": 11}, "python3 was killed by signal 11"),
    ],
)
def test_a_recorded_command_that_failed_is_reported_though_the_script_went_on(end, words):
    inputs = script(
        {"seconds": 2, "command": "python3", "end": end}, {"seconds": 58, "begin": 2, "command": "plot"}
    )
    Path("out.log").write_text(TRACEBACK + "going on\n" * 45)
    report = sextant_json("job", 77, *inputs, "--log", "out.log")
    assert finding(report, "failed")["message"].startswith(words)
    assert "went on" in finding(report, "failed")["message"] and "part of it failed" in report["verdict"]
    assert "KeyError: 'label'" in sextant("job", 77, *inputs, "--log", "out.log").stdout
    assert not {"memory_over_request", "time_over_request", "low_cpu"} & set(codes(report))
    assert report["commands"] == [
        {"command": "python3", "exit_code": None, "signal": None, **end, "from_s": 0, "to_s": 2},
        {"command": "plot", "exit_code": 0, "signal": None, "from_s": 2, "to_s": 60},
    ]
    assert [row["command"] for row in sextant_csv("job", 77, *inputs, "--table", "commands")] == [
        "python3",
        "plot",
    ]
    assert lowered(inputs) == set()


@pytest.mark.parametrize("end", [{"exit_code": 0}, {"signal": 13}, {"exit_code": 141}])
def test_a_command_that_succeeded_or_whose_reader_had_enough_holds_nothing_back(end):
    inputs = script({"seconds": 2, "end": end}, {"seconds": 58, "begin": 2})
    Path("out.log").write_text(TRACEBACK + "going on\n" * 45)
    assert "failed" not in codes(sextant_json("job", 77, *inputs, "--log", "out.log"))
    assert lowered(inputs) == {"mem", "time"}


@pytest.mark.parametrize(
    ("line", "is_failure"),
    [
        ("[E::bwa_idx_load_from_disk] fail to locate the index files", True),
        ("samtools: error: truncated file", True),
        ("ERROR: the input has no reads", True),
        ("fatal: not a git repository", True),
        ("gzip: reads.fq.gz: No such file or directory", True),
        ("rm: cannot remove 'scratch/*': No such file or directory", False),
        ("Standard error: 0.02", False),
        ("error: 0.0013", False),
        ("Warning: error: estimates are rough", False),
    ],
)
def test_a_failure_inside_a_recorded_shell_is_read_from_the_output(line, is_failure):
    inputs = script({"seconds": 60, "command": "bash"})
    Path("out.log").write_text(f"{line}\nfinished\n")
    report = sextant_json("job", 77, *inputs, "--log", "out.log")
    assert ("failed" in codes(report)) == is_failure
    assert lowered(inputs, "--log", "out.log") == (set() if is_failure else {"mem", "time"})
    os.mkdir("logs")
    os.rename("out.log", "logs/slurm-77.out")
    assert lowered([*inputs, "logs"]) == (set() if is_failure else {"mem", "time"})


BWA = "[E::bwa_idx_load_from_disk] fail to locate the index files\nfinished\n"


def history_with_output(outputs, job_id="{}", name="slurm-{}.out"):
    """One completed run for each output, in order. Each took 20 min of 10 h, and 1 GiB of 64."""
    dump = "JobID|JobName|User|State|End|Elapsed|Timelimit|NNodes|NTasks|AllocTRES|TotalCPU|MaxRSS|WorkDir\n"
    for number, output in enumerate(outputs, 100):
        rest = f"{os.getuid()}|COMPLETED|{T0 + number}|00:20:00|10:00:00|1|1|cpu=1,mem=64G,node=1|19:00"
        job = job_id.format(number)
        dump += f"{job}|align|{rest}||{os.getcwd()}\n{job}.batch|batch|{rest}|1G|\n"
        Path(name.format(job)).write_text(output)
    Path("sacct.txt").write_text(dump)
    Path("align").write_text("#!/bin/bash\n#SBATCH --mem=64G --time=10:00:00\n./align\n")


@pytest.mark.parametrize("job_id", ["{}", "7_{}"])
@pytest.mark.parametrize("folder", [None, "logs"])
@pytest.mark.parametrize("output", [BWA, "finished\n"])
def test_advise_lowers_nothing_on_runs_whose_output_shows_a_failure(output, folder, job_id):
    os.mkdir("logs")
    history_with_output([output] * 6, job_id, "logs/align.{}.err" if folder else "slurm-{}.out")
    inputs = ["sacct.txt", *([folder] if folder else [])]
    (advice,) = sextant_json("advise", *inputs)
    assert ((advice["mem_bytes"] or 64 << 30) < 64 << 30) == (output != BWA)
    assert ((advice["time_s"] or 36000) < 36000) == (output != BWA)
    result = sextant("advise", *inputs, "--script", "align", "--diff")
    assert (result.stdout == "") == (output == BWA)
    assert ("6 completed runs whose output shows a failure" in result.stderr) == (output == BWA)


@pytest.mark.parametrize("flags", [[], ["--log", "slurm-%A_%a.out"]])
@pytest.mark.parametrize("output", [BWA, "finished\n"])
def test_an_array_lowers_nothing_on_tasks_whose_output_shows_a_failure(output, flags):
    history_with_output([output] * 6, "7_{}")
    os.remove("slurm-7_105.out")
    report = sextant_json("job", 7, "sacct.txt", *flags)
    assert ("failed" in codes(report)) == (output == BWA)
    assert ((advised(report, "mem") or 64 << 30) < 64 << 30) == (output != BWA)


def test_failed_runs_do_not_use_up_the_outputs_that_advise_reads():
    history_with_output(["finished\n", BWA] + ["finished\n"] * 999 + [BWA] * 20)
    assert "21 completed runs whose" in sextant("advise", "sacct.txt").stderr
    history_with_output([BWA] + ["finished\n"] * 1000 + [BWA] * 20)
    assert "20 completed runs whose" in sextant("advise", "sacct.txt").stderr


@pytest.mark.parametrize("begin", [0, 4])
def test_a_brief_unrecorded_command_before_or_after_lowers_nothing(begin):
    inputs = script({"seconds": 26, "begin": begin}, seconds=30)
    report = sextant_json("job", 77, *inputs)
    assert "For 4s of its 30s, nothing was recorded" in finding(report, "missing_data")["message"]
    assert report["mem_peak_bound"] == "lower" and lowered(inputs) == set()


@pytest.mark.parametrize(("recorded_s", "seconds"), [(29, 30), (880, 900)])
def test_a_script_that_starts_up_or_that_accounting_watched_is_still_cut(recorded_s, seconds):
    assert lowered(script({"seconds": recorded_s, "begin": seconds - recorded_s}, seconds=seconds)) >= {"mem"}


def test_memory_that_only_accounting_saw_is_the_jobs_peak_and_lowers_nothing():
    inputs = script({"seconds": 60}, seen_mib=1229)
    report = sextant_json("job", 77, *inputs)
    assert report["mem_peak_bytes"] == report["node_mem_peak_bytes"] == 1229 * MIB
    assert "not recorded" in finding(report, "missing_data")["message"] and lowered(inputs) == set()


def test_file_cache_that_only_accounting_saw_is_not_unrecorded_work():
    inputs = script({"seconds": 60, "io_bytes": 30 * MIB}, seen_mib=1229)
    assert "missing_data" not in codes(sextant_json("job", 77, *inputs)) and "mem" in lowered(inputs)


@pytest.mark.parametrize(("program", "is_cut"), [("java", False), ("python3", True)])
def test_a_recorded_jvm_keeps_its_memory(program, is_cut):
    seen = ("program", {"time_ms": 60_000, "name": program, "first_ms": 0, "count": 1, "cpu_ms": 60_000})
    inputs = script({"seconds": 60, "mib": 682, "more": [seen]}, seen_mib=682)
    assert ("mem" in lowered(inputs)) == is_cut
    assert ("-Xmx" in sextant("job", 77, *inputs).stdout) != is_cut


@pytest.mark.parametrize(("cpu_s", "is_cut"), [("0.02", False), ("40", False), ("5000.0", True)])
def test_a_benchmark_that_saw_only_a_containers_launcher_lowers_nothing(cpu_s, is_cut):
    table = (DATA / "pitfalls/real-failures/workflows/container.tsv").read_text()
    Path("call.tsv").write_text(table.replace("\t0.02\t", f"\t{cpu_s}\t"))
    (advice,) = sextant_json("advise", "call.tsv")
    assert ((advice["mem_bytes"] or 32000 * MIB) < 30000 * MIB) == ((advice["cpus"] or 32) < 32) == is_cut
    settings = sextant("advise", "call.tsv", "--emit", "snakemake").stdout
    assert ("mem_mb=" in settings) == is_cut


def mpi_job(in_mpi):
    """Two ranks that Slurm stops at their limit of 100 s."""
    return save(ranks(2, seconds=101, mpi=in_mpi, end={"signal": 15}))


def test_ranks_that_spin_in_a_deadlock_get_no_more_time_from_any_command():
    folder = mpi_job(lambda second: 0.02 if second <= 5 else 1.0)
    report = sextant_json("job", folder)
    assert "probably a deadlock" in finding(report, "hang")["message"]
    assert finding(report, "hang")["from_s"] == pytest.approx(5, abs=1)
    assert advised(report, "time") is None
    assert [advice["time_s"] for advice in sextant_json("advise", folder, "--min-runs", 1)] in ([], [None])


@pytest.mark.parametrize("in_mpi", [0.3, 0.97, lambda second: 0.6 if second == 1 else 1.0])
def test_ranks_that_work_or_only_communicate_get_more_time(in_mpi):
    folder = mpi_job(in_mpi)
    report = sextant_json("job", folder)
    assert "hang" not in codes(report) and advised(report, "time") >= 200
    assert sextant_json("advise", folder, "--min-runs", 1)[0]["time_s"] == advised(report, "time")


def test_a_light_job_that_ran_out_of_time_is_not_said_to_have_hung():
    arguments = ("job", 1002, DATA / "slurm-22.05/accounting/parsable2-all.txt")
    report = sextant_json(*arguments)
    assert "hung" not in report["verdict"] and codes(report)[0] == "timeout"
    assert advised(report, "time") == 120
    assert "would not help" not in sextant(*arguments).stdout


def test_the_recorders_signal_is_named_in_place_of_the_scripts_status():
    recording, dump = script({"seconds": 60, "command": "seg", "end": {"signal": 11}}, state="FAILED")
    header, *rows = Path(dump).read_text().splitlines()
    Path(dump).write_text("\n".join([f"{header}|ExitCode", *(f"{row}|11:0" for row in rows)]) + "\n")
    assert finding(sextant_json("job", 77, recording, dump), "failed")["message"].startswith(
        "seg was killed by signal 11 (SIGSEGV)"
    )
