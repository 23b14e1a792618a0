"""A recording as an input: finding it, surviving its damage, and every command that takes a profile."""

import csv
import shutil
import sqlite3
import struct
import zlib
from pathlib import Path

import h5py
import pytest

from harness import DATA, sextant, sextant_csv, sextant_json
from job_files import original_extract
from journal_codec import MARKER, REFUSED, encode, writers_in
from made_recordings import MIB, T0, accounting, advised, codes, finding, in_slurm, ranks, recorder, save

KEPT = DATA / "recording-v1"


def raw_record(version, kind, payload=b""):
    record = MARKER + struct.pack("<BBHI", version, kind, len(payload), 1) + payload
    return record + struct.pack("<I", zlib.crc32(record))


def test_a_command_outside_slurm_gets_a_whole_report():
    report = sextant_json("job", save(recorder(seconds=40, cores=3, mib=500)))
    assert (report["id"], report["name"], report["state"], report["exit_code"]) == (
        None,
        "app",
        "COMPLETED",
        0,
    )
    assert (report["elapsed_s"], report["cpus"], report["cpu_s"], report["cpu_efficiency"]) == (
        40,
        4,
        120,
        0.75,
    )
    assert (report["mem_peak_bytes"], report["mem_source"], report["mem_peak_bound"]) == (
        500 * MIB,
        "recording",
        "exact",
    )
    assert report["findings"] == [] and report["hints"] == []
    assert 600 * MIB <= advised(report, "mem") <= 700 * MIB


@pytest.mark.parametrize(("end", "words"), [({"exit_code": 3}, "status 3"), ({"signal": 11}, "signal 11")])
def test_how_it_failed(end, words):
    report = sextant_json("job", save(recorder(end=end)))
    assert report["state"] == "FAILED" and words in finding(report, "failed")["message"]


@pytest.mark.parametrize(("huge_mib", "bound"), [(None, "exact"), (512, "upper")])
def test_huge_pages_make_memory_an_upper_bound(huge_mib, bound):
    report = sextant_json("job", save(recorder(mib=600, huge_mib=huge_mib)))
    assert (report["mem_peak_bytes"], report["mem_peak_bound"]) == (600 * MIB, bound)
    assert ("huge pages" in sextant("job", "rec").stdout) == bool(huge_mib)
    sextant("export", "rec", "-o", "all.sqlite")
    for source in ("rec", "all.sqlite"):
        assert sextant_json("jobs", source, "--fields", "all")[0]["mem_peak_bound"] == bound


def test_a_second_command_in_the_same_folder_is_not_added_to_the_first():
    save({"a": recorder(cores=2), "b": recorder(begin=500, launch="b")})
    result = sextant("job", "rec", "--format", "json")
    assert "latest run" in result.stderr and '"cpu_s": 60' in result.stdout
    assert sextant_json("job", "rec/a.journal")["cpu_s"] == 120


def test_only_the_last_run_of_a_requeued_job_counts():
    save({"a": recorder(cores=2, **in_slurm()), "b": recorder(begin=200, **in_slurm(restart_count=1))})
    assert sextant_json("job", "rec")["cpu_s"] == 60


def test_a_copy_of_a_journal_counts_once_and_a_renamed_one_is_known():
    data = recorder()
    assert sextant_json("job", save({"a": data, "b": data}))["cpu_s"] == 60
    Path("saved.bin").write_bytes(data)
    assert sextant_json("job", "saved.bin")["cpu_s"] == 60


def test_the_default_place_is_found_by_id(tmp_path):
    env = {"SEXTANT_RECORDINGS": str(tmp_path / "root"), "PATH": ""}
    save(recorder(**in_slurm(array_job_id=70, array_task_id=7)), "root/alpine/77.70_7")
    save(recorder(cores=2, **in_slurm(job_id=78)), "root/alpine/78")
    assert [sextant_json("job", id, env=env)["cpu_s"] for id in ("77", "70_7", "78")] == [60, 60, 120]
    assert {row["job"] for row in sextant_csv("list", "78", env=env)} == {"78"}
    sextant("merge", "78", env=env)
    assert sextant_json("job", "job_78.h5")["cpu_s"] == pytest.approx(120)


@pytest.mark.parametrize(
    "tail", [b"\0" * 300_000, MARKER + b"\x01\x02\xff", encode("sample", 1, time_ms=1)[:-1]], ids=len
)
def test_a_torn_or_zero_filled_tail_is_no_damage(tail):
    report = sextant_json("job", save(recorder(end=None) + tail))
    assert (report["cpu_s"], report["cpu_s_bound"], report["recording"]["state"]) == (60, "lower", "killed")


@pytest.mark.parametrize("hole", [b"\0" * 200_000, b"x" * 7], ids=len)
def test_damage_in_the_middle_is_reported_and_costs_only_detail(hole):
    data = recorder()
    result = sextant("job", save(data[:500] + hole + data[700:]), "--format", "json", status=3)
    assert "one.journal: byte 4" in result.stderr and "damaged" in result.stderr
    assert '"cpu_s": 60' in result.stdout and "missing_data" in result.stdout


def test_unknown_types_and_keys_are_skipped_and_a_later_version_is_refused():
    data = recorder()
    (writer,) = struct.unpack_from("<I", data, 8)
    header = MARKER + struct.pack("<BBHI", 1, 200, 3, writer) + b"\xff\xff\xff"
    source = MARKER + struct.pack("<BBHI", 1, 10, 5, writer) + b"\x02\x00\xfe\x7f\x05"
    save(data + b"".join(record + struct.pack("<I", zlib.crc32(record)) for record in (header, source)))
    assert sextant_json("job", "rec")["recording"]["partial"] is False
    assert "journal format 2" in sextant("job", save(raw_record(2, 1)), status=1).stderr


@pytest.mark.parametrize(
    ("data", "words"),
    [(b"", "first record"), (b"text\n" * 9, "first record"), (MARKER * 99_999, "damaged")],
    ids=range(3),
)
def test_what_is_no_journal_is_refused_by_name(data, words):
    error = sextant("job", save(data) + "/one.journal", status=1).stderr
    assert "one.journal" in error and words in error


def test_another_programs_journal_in_the_folder_is_left_alone():
    assert (
        sextant_json("job", save({"mesh": b"/file/read-case\n", "one": recorder()}))["recording"]["partial"]
        is False
    )


def test_an_empty_journal_among_others_makes_the_rest_a_lower_bound():
    files = ranks(4, nodes=2)
    files["alpine.77.0.0.n2"] = b""
    report = sextant_json("job", save(files))
    assert (report["cpu_s"], report["cpu_s_bound"]) == (120, "lower")


@pytest.mark.parametrize("begin", [0, 0.25, 0.9])
def test_outside_slurm_times_count_from_the_moment_the_command_began(begin):
    program = {"time_ms": 2000, "name": "sort", "count": 1, "cpu_ms": 1500, "first_ms": 500}
    report = sextant_json("job", save(recorder(seconds=2, begin=begin, more=[("program", program)])))
    (row,) = (row for row in report["processes"] if row["command"] == "sort")
    assert (row["from_s"], row["to_s"], report["elapsed_s"]) == pytest.approx((0.5, 2, 2), abs=0.001)


def test_names_stay_text(browser):
    name = "<img src=x>\x1b[2J"
    program = ("program", {"time_ms": 60_000, "name": name, "count": 1, "cpu_ms": 60_000, "mem_peak_kib": 9})
    refusal = ("source", {"time_ms": 0, "name": "perf", "state": REFUSED, "reason": name})
    save(recorder(command=name, node=name, more=[program, refusal]))
    assert "\x1b" not in sextant("job", "rec", "--html", "page.html").stdout + sextant("job", "rec").stdout
    browser.open("page.html")
    assert browser.driver.execute_script("return document.images.length") == 0


def test_list_extract_and_compare():
    program = ("program", {"time_ms": 60_000, "name": "solver", "cpu_ms": 59_000, "processes": 0})
    save(ranks(2, lambda rank: {"mpi": rank / 4}, more=[program]))
    assert {row["series"]: row["samples"] for row in sextant_csv("list", "rec")} == {
        "Tasks": "122",
        "Processes": "4",
    }
    totals = sextant_csv("extract", "rec", "--level", "totals")
    assert [(row["rank"], float(row["cpu_s"]), float(row["mpi_s"])) for row in totals] == [
        ("0", 60, 0),
        ("1", 60, 15),
    ]
    programs = sextant_csv("extract", "rec", "--series", "Processes", "--level", "totals")
    assert [(row["command"], float(row["cpu_s"])) for row in programs] == [("solver", 59)] * 2
    save(recorder(seconds=30), "quick")
    assert sextant_json("compare", "rec", "quick")["speedup"] == 2


def test_export_holds_the_samples():
    sextant("export", save(ranks(2)), "-o", "out.db")
    with sqlite3.connect("out.db") as database:
        assert database.execute("select sum(cpu_s), max(rss_bytes) from samples").fetchone() == (
            120,
            100 * MIB,
        )
    database.close()


@pytest.mark.parametrize("name", ["mpi", "pipeline"])
def test_an_export_answers_as_the_recording_did(name):
    sextant("export", KEPT / name, "-o", "out.db")
    direct, stored = sextant_json("job", KEPT / name), sextant_json("job", "out.db")
    for key in ("state", "cpu_s", "mem_peak_bytes", "mem_source", "processes", "ranks", "findings", "advice"):
        assert stored[key] == (pytest.approx(direct[key]) if key == "cpu_s" else direct[key])


def test_merge_gives_slurms_layout_and_keeps_the_journals():
    files = ranks(
        4,
        lambda rank: {"cores": (rank + 1) / 4, "begin": 0.3, "peak_mib": lambda s: 900 if s == 9 else None},
        nodes=2,
    )
    sextant("merge", save(files))
    assert {path.stem: path.read_bytes() for path in Path("rec").iterdir()} == files
    with h5py.File("job_77.h5") as job:
        table = job["Steps/0/Nodes/n2/Tasks/3"][:]
    assert table["CPUTime"].sum() == pytest.approx(60)
    assert table["RSS"].max() == 900 * 1024 and table["EpochTime"][0] == T0
    assert "already" in sextant("merge", "rec").stderr
    assert sextant_json("job", "job_77.h5")["cpu_s"] == pytest.approx(150)
    assert sextant_json("job", "job_77.h5", "rec")["cpu_s"] == pytest.approx(150)


def test_slurms_sh5util_reads_a_merged_recording():
    sextant("merge", save(ranks(4, lambda rank: {"cores": (rank + 1) / 4}, nodes=2)))
    totals = original_extract("job_77.h5", "-l", "Node:Totals", "-s", "Tasks").splitlines()
    assert [float(row["Sum_CPUTime"]) for row in csv.DictReader(totals)] == [15, 30, 45, 60]


def test_merge_leaves_out_a_running_step_and_notes_missing_nodes():
    assert "still running" in sextant("merge", save(ranks(2, begin="now", end=None)), status=1).stderr
    sextant("merge", save({"n1": ranks(4, nodes=2)["alpine.77.0.0.n1"]}, "half"))
    assert "missing_data" in codes(sextant_json("job", "job_77.h5"))


@pytest.mark.parametrize(("recorded_s", "source"), [(60, "recording"), (20, "profile")])
def test_beside_slurms_profile_nothing_counts_twice(recorded_s, source):
    sextant("merge", save(ranks(2, mib=300), "as-slurm"))
    save(ranks(2, seconds=recorded_s))
    shutil.move("job_77.h5", "rec")
    report = sextant_json("job", "rec")
    assert (report["cpu_s"], report["mem_source"]) == (pytest.approx(120), source)
    assert report["mem_peak_bytes"] == (200 if source == "recording" else 600) * MIB


def test_a_recorded_script_around_recorded_steps_and_commands():
    script = recorder(cores=0.5, mib=10, pid=50, **in_slurm("batch"))
    inner = recorder(seconds=20, begin=5, mib=8, outer_pid=50, **in_slurm("batch", launch="inner"))
    report = sextant_json("job", save({"batch": script + inner, **ranks(2, begin=0.5, outer_pid=50)}))
    assert (report["cpu_s"], report["mem_peak_bytes"]) == (150, 210 * MIB)


def test_open_mpis_ranks_on_other_nodes_count_once_and_leave_no_gap():
    sextant("merge", save(recorder(node="n2", rank=0, **in_slurm(nodes=2)), "as-slurm"))
    batch = [
        recorder(begin=2, node=f"n{rank + 1}", rank=rank, rank_count=2, **in_slurm("batch", nodes=2))
        for rank in (0, 1)
    ]
    dump = Path(accounting(("batch", 62, 60, 100), ("0", 61, 60, 900), nodes=2))
    dump.write_text(dump.read_text().replace("77.0|app", "77.0|orted"))
    for profile in ([], ["job_77.h5"]):
        report = sextant_json("job", save(b"".join(batch)), dump, *profile)
        assert (report["cpu_s"], report["mem_peak_bytes"], report["recording"]["partial"]) == (
            120,
            200 * MIB,
            False,
        )


def test_commands_of_one_script_add_up_and_are_not_ranks():
    first = recorder(mib=300, **in_slurm("batch"))
    beside = recorder(begin=30.5, cores=3, mib=50, **in_slurm("batch", launch="b"))
    after = recorder(begin=100, mib=320, **in_slurm("batch", launch="c"))
    report = sextant_json("job", save(first + beside + after))
    assert (report["cpu_s"], report["mem_peak_bytes"], report["ranks"]) == (pytest.approx(300), 350 * MIB, [])
    assert not {"imbalance", "serial_phase", "suspended"} & set(codes(report))


@pytest.mark.parametrize(
    ("times_ms", "was_paused"),
    [
        ([18, 336], False),
        ([10, 64, 1064, 1100], False),
        ([10, 64, 30_064, 30_100], False),
        ([10, 64, 30_064, 60_064, 90_064, 120_064, 120_100], False),
        ([*range(10, 8000, 1000), 60_010, 61_010], True),
    ],
    ids=["brief", "one interval", "one long interval", "four long intervals", "paused"],
)
def test_a_recorders_first_and_last_samples_do_not_make_its_interval_look_like_a_pause(times_ms, was_paused):
    start = {"node": "n1", "command": "app", "wall_ms": T0 * 1000, **in_slurm(rank=0, rank_count=1)}
    samples = [encode("sample", 1, time_ms=ms, cpu_ms=ms, mem_kib=1024) for ms in times_ms]
    end = encode("end", 1, time_ms=times_ms[-1], exit_code=0)
    report = sextant_json("job", save(b"".join([encode("start", 1, **start), *samples, end])))
    assert ("suspended" in codes(report)) == was_paused


def partial_recordings():
    yield "has no end", ranks(1, seconds=1, end=None), ()
    killed = ranks(1, end=None)
    yield "killed", killed, ()
    yield "saw only 1 of the job's 2 nodes", recorder(**in_slurm("batch", nodes=2)), ()
    yield "Only 1 of the 4 ranks", recorder(**in_slurm(rank=0, rank_count=4)), ()
    yield "1 step that srun launched", recorder(**in_slurm("1", rank=0, rank_count=1)), ()
    yield "could not write", ranks(1, end={"exit_code": 0, "lost_records": 2}), ()
    yield (
        "hidepid",
        ranks(1, more=[("source", {"time_ms": 0, "name": "proc", "state": REFUSED, "reason": "hidepid"})]),
        (),
    )
    yield "in step 1", ranks(1), [("0", 60, 60, 100), ("1", 20, 1, 1)]
    yield "in step batch", ranks(1), [("batch", 60, 30, 1), ("0", 60, 60, 100)]
    yield "For 40s of its 1m00s", recorder(seconds=20, **in_slurm("batch")), [("batch", 60, 20, 100)]


@pytest.mark.parametrize(("words", "files", "steps"), list(partial_recordings()), ids=range(10))
def test_a_partial_recording_says_so_and_lowers_nothing(words, files, steps):
    report = sextant_json("job", save(files), *([accounting(*steps)] if steps else []))
    assert words in finding(report, "missing_data")["message"]
    assert report["mem_peak_bound"] == "lower"
    assert (advised(report, "mem") or 4096 * MIB) >= 4096 * MIB
    assert "memory_over_request" not in codes(report)
    if not steps:
        assert report["advice"]["requests"] == []


def test_a_whole_recording_does_lower_the_request():
    save(ranks(1))
    for inputs in (["rec"], ["rec", accounting(("batch", 60, 0, 4), ("0", 60, 60, 100), ("1", 0, 0, 0))]):
        report = sextant_json("job", *inputs)
        assert "memory_over_request" in codes(report) and 120 * MIB <= advised(report, "mem") <= 1024 * MIB


def test_one_still_being_written():
    report = sextant_json("job", save(ranks(1, begin="now", end=None, job_start_s=None)))
    assert (report["state"], report["cpu_s_bound"], report["mem_peak_bound"]) == ("RUNNING", "lower", "lower")
    assert "still being written" in " ".join(report["hints"]) and report["advice"]["requests"] == []


def test_a_refused_source_is_named_and_its_figure_unknown():
    reason = "perf_event_paranoid is 3"
    more = [
        ("source", {"time_ms": 0, "name": name, "state": REFUSED, "reason": reason})
        for name in ("perf", "io")
    ]
    report = sextant_json("job", save(ranks(2, more=more)))
    assert [rank["mpi_share"] for rank in report["ranks"]] == [None, None]
    assert any("MPI" in hint and reason in hint for hint in report["hints"]) and report["io_bound"] == "lower"


@pytest.mark.parametrize("name", ["mpi", "pipeline"])
def test_the_kept_sample_of_format_1(name):
    writers = writers_in(KEPT / name)
    report = sextant_json("job", KEPT / name)
    assert report["cpu_s"] == pytest.approx(sum(writer.total["cpu_ms"] for writer in writers) / 1000)
    assert report["state"] == "COMPLETED" and report["mem_source"] == "recording"
    if name == "mpi":
        account = (KEPT / "mpi.txt").read_text()
        for rank in report["ranks"]:
            (line,) = (line for line in account.splitlines() if f" rank={rank['rank']} " in line)
            own = float(line.split("mpi_cpu=")[1].split("%")[0]) / 100
            assert rank["mpi_share"] == pytest.approx(own, abs=0.05)
        assert len(report["ranks"]) == 2 and finding(report, "imbalance")["rank"] == 0
    else:
        assert {"sort", "gzip"} <= {program["command"] for program in report["processes"]}
