"""The drop-in on files of Slurm 15.08 and later. The differences are in docs/moving.md."""

import os
import resource
import shlex
import shutil
import stat
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import BINARY, sextant_csv
from job_files import (
    SLURM,
    copy_job,
    nodes_of_job,
    nodes_of_sources,
    read_manifest,
    read_records,
    read_rows,
    sh5util,
)

MANIFESTS = [SLURM / name / "manifest.tsv" for name in ("sh5util", "sh5util-26.05", "slurm-26.05/sh5util")]


def cases(wanted):
    return [
        pytest.param(path.parents[1], case, id=f"{path.parent.relative_to(SLURM)}/{case['case']}")
        for path in MANIFESTS
        for case in read_manifest(path)
        if wanted(case)
    ]


def replay(root, case):
    for name in ("merged", "profile", "config"):
        Path(name).symlink_to(root / name)
    for name in ("sh5util", "sh5util-26.05"):
        Path(name).mkdir()
    return sh5util(*shlex.split(case["command"])[1:], status=int(case["exit"]))


def export(mode, job, *flags, **options):
    source = SLURM / f"merged/job_{str(job).split('.')[0]}.h5"
    return sh5util(mode, "-j", job, "-i", source, "-o", "out.csv", *flags, **options)


def merge(job, *flags, **options):
    return sh5util("-j", job, "-p", "profile", "-u", "alice", *flags, **options)


def stored_tables(job, series):
    """(step, node, rank, rows) in the original's order, read with h5py."""
    with h5py.File(SLURM / f"merged/job_{job}.h5") as file:
        for step in sorted(file["Steps"]):
            for node, group in sorted(file[f"Steps/{step}/Nodes"].items()):
                if series == "Tasks":
                    yield from (
                        (step, node, rank, t[()]) for rank, t in sorted(group.get("Tasks", {}).items())
                    )
                elif series in group:
                    yield step, node, None, group[series][()]


@pytest.mark.parametrize(("root", "case"), cases(lambda case: case["check"].startswith("ok")))
def test_correct_output_of_the_original_is_matched(root, case):
    result = replay(root, case)
    assert result.stdout == case["stdout"].replace("\\n", "\n")
    assert result.stderr.startswith(case["stderr"].replace("\\n", "\n"))
    if case["output"] != "-":
        assert Path(case["output"]).read_bytes() == (root / case["output"]).read_bytes()


REFUSALS = (
    "no-args",
    "unknown-option",
    "no-series",
    "bad-series",
    "no-data-item",
    "no-job",
    "missing-input-E",
    "missing-input-I",
    "missing-input-L",
    "not-hdf5",
    "unwritable-E",
    "merge-unknown-user",
)


@pytest.mark.parametrize(("root", "case"), cases(lambda case: case["case"] in REFUSALS)[: len(REFUSALS)])
def test_refusals_keep_their_words_and_status(root, case):
    expected = [line for line in case["stderr"].split("\\n") if line and "is empty, removing" not in line]
    assert replay(root, case).stderr.splitlines()[: len(expected)] == expected
    assert os.listdir("sh5util") == []


def test_default_names_and_the_name_it_is_called_by():
    sources = copy_job(1001)
    Path("sh5util").symlink_to(BINARY)
    Path("acct_gather.conf").write_text("ProfileHDF5Dir=profile\n")
    for flags in (
        ["-u", "alice", "-p", "profile"],
        ["-E", "-s", "Tasks"],
        ["-I", "-s", "Energy", "-d", "Power"],
    ):
        subprocess.run(["./sh5util", "-j", "1001", *flags], check=True, capture_output=True)
    assert {"job_1001.h5", "extract_1001.csv", "Energy_Power_1001.csv"} <= set(os.listdir())
    assert not any(path.exists() for path in sources)
    result = sh5util("-j", 5, "-u", os.getuid(), status=255, env={"SLURM_CONF": "slurm.conf"})
    assert "Cannot open profile/" in result.stderr
    assert "--profiledir" in sh5util("-j", 5, status=1, env={"SLURM_CONF": "none/slurm.conf"}).stderr


def test_numbers_are_printed_as_printf_prints_them():
    random = np.random.default_rng(1025)
    reals = np.concatenate(
        [
            random.integers(0, 2**64, 5000, np.uint64).view("f8"),
            10 ** random.uniform(-9, 15, 20_000),
            np.arange(5000) / 128,  # Exact ties at the seventh decimal.
            (np.arange(5000) + 0.5) / 1e6,
            [0.0, -0.0, 0.9999995, 9999.9999999, 1e13, np.nextafter(1e13, 0), 5e-324, np.inf],
        ]
    )
    reals = reals[~np.isnan(reals)]
    table = np.zeros(
        len(reals), [("ElapsedTime", "u8"), ("EpochTime", "u8"), ("Whole", "u8"), ("Real", "f8")]
    )
    table["Real"] = reals
    table["Whole"] = random.integers(0, 2**64, len(reals), np.uint64) >> random.integers(
        0, 64, len(reals), np.uint64
    )
    table["Whole"][:40] = [10**power - less for power in range(20) for less in (0, 1)]
    with h5py.File("job_1.h5", "w") as file:
        file["Steps/0/Nodes/n1/Energy"] = table
    sh5util("-E", "-j", 1, "-s", "Energy", "-l", "Node:TimeSeries", "-o", "out.csv")
    assert [row[4:] for row in read_rows()[1:]] == [[str(row[2]), f"{row[3]:.6f}"] for row in table.tolist()]


@pytest.mark.parametrize(
    ("job", "series", "item"),
    [
        (1023, "Tasks", "RSS"),
        (1023, "Tasks", "Pages"),
        (1023, "Tasks", "CPUUtilization"),
        (1007, "Network", "OutMB"),
        (1031, "Tasks", "RSS"),
        (1012, "Tasks", "CPUTime"),
        (1025, "Energy", "Power"),
    ],
)
def test_item_lines_follow_from_the_tables(job, series, item):
    result = export("-I", job, "-s", series, "-d", item)
    header, *lines = read_rows()
    tables = list(stored_tables(job, series))
    show = "{:.6f}".format if tables[0][3].dtype[item].kind == "f" else str
    for step in sorted({table[0] for table in tables}):
        members = [table for table in tables if table[0] == step]
        peak = (0, 0)
        for row in range(max(len(table[3]) for table in members)):
            live = [
                (f"{rank} {node}" if rank else node, rows[row])
                for _, node, rank, rows in members
                if row < len(rows)
            ]
            low, high = (pick(live, key=lambda one: one[1][item]) for pick in (min, max))
            total, time = sum(one[1][item] for one in live), live[-1][1]["ElapsedTime"]
            peak = (total, time) if total > peak[0] else peak
            line = lines.pop(0)
            assert line[:9] == [
                step,
                str(time),
                low[0],
                show(low[1][item]),
                high[0],
                show(high[1][item]),
                show(total),
                f"{total / len(live):.6f}",
                str(len(live)),
            ]
            cells = [
                (name.split()[-1], cell) for name, cell in zip(header[9:], line[9:], strict=True) if cell
            ]
            assert sorted(cells) == sorted(
                (t[1], show(t[3][row][item] if row < len(t[3]) else 0)) for t in members
            )
        assert (
            f"Step {step} Maximum accumulated {item} Value ({show(peak[0])}) occurred at Time={peak[1]},"
            in result.stdout
        )
    assert lines == []


@pytest.mark.parametrize(
    ("job", "series"), [(1012, "Tasks"), (1021, "Tasks"), (1021, "Energy"), (1028, "Tasks")]
)
def test_a_step_without_the_series_is_skipped(job, series):
    assert "Skipped" in export("-E", job, "-s", series).stderr
    expected = [
        (step, node, int(rows["EpochTime"].sum())) for step, node, _, rows in stored_tables(job, series)
    ]
    assert [(row["Step"], row["Node"], int(row["Sum_EpochTime"])) for row in read_records()] == expected
    assert export("-L", job, "-s", series).stdout.startswith("ElapsedTime\nEpochTime\n")


def test_tasks_are_named_as_documented():
    export("-E", 1007, "-s", "Task")
    assert read_rows() == read_rows(SLURM / "sh5util/E_1007_Tasks_Totals.csv")
    for spelling in ("Task_0", "Tasks/0"):
        export("-E", 1007, "-s", spelling)
        assert read_rows() == read_rows(SLURM / "sh5util/E_1007_Tasks-0_Totals_node01.csv")
    assert "Series Task_9 not found" in export("-E", 1007, "-s", "Task_9", status=237).stderr


@pytest.mark.parametrize(
    ("job", "group"),
    [("1007.0", "0"), ("1007.batch", "batch"), ("1031.extern", "-4"), ("1032.interactive", "-6")],
)
def test_only_the_named_step_under_its_stored_name(job, group):
    export("-E", job, "-s", "Tasks")
    everything = read_rows(SLURM / f"sh5util/E_{job[:4]}_Tasks_Totals.csv")
    assert read_rows()[1:] == [row for row in everything if row[0] == group] != []


def test_partial_merge_fails_and_counts_the_nodes_present():
    sources = copy_job(1003)
    broken = Path("profile/alice/1003_0_node04.h5")
    expected = nodes_of_sources(set(sources) - {broken})
    assert f"sh5util: error: Failed to open {broken}\n" in merge(1003, status=255).stderr
    assert nodes_of_job("job_1003.h5") == expected
    assert list(broken.parent.iterdir()) == [broken]


def test_steps_merge_one_by_one():
    sources = copy_job(1007)
    expected = nodes_of_sources(sources)
    merge("1007.2")
    assert [path.name for path in sources if not path.exists()] == ["1007_2_node01.h5", "1007_2_node02.h5"]
    merge(1007)
    assert nodes_of_job("job_1007.h5") == expected


def test_only_the_final_h5_counts():
    sources = copy_job(1015)
    expected = nodes_of_sources(sources)
    shutil.copyfile(sources[0], "profile/alice/1015_1_node01.h5.bak")
    merge(1015)
    assert nodes_of_job("job_1015.h5") == expected
    assert ("0", "r1.h5n2") in expected
    assert os.listdir("profile/alice") == ["1015_1_node01.h5.bak"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["1016_2"],
        ["1016+1"],
        ["1016,1017"],
        ["1016.0,1017"],
        ["1016.x"],
        [1016, "-s", "Energy", "-d", "power"],
        [5],
    ],
)
def test_doubtful_merges_touch_nothing(arguments):
    sources = copy_job(1016)
    merge(*arguments, status=255)
    assert all(path.exists() for path in sources)
    assert os.listdir() == ["profile"]


def test_unknown_level_is_refused():
    assert "--level" in export("-E", 1007, "-s", "Tasks", "-l", "Totals", status=255).stderr
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("manual", "stored"),
    [("CPU_Utilization", "CPUUtilization"), ("VM_Size", "VMSize"), ("Write_Megabytes", "WriteMB")],
)
def test_item_names_of_the_manual(manual, stored):
    export("-I", "1008.0", "-s", "Task", "-d", manual)
    values = next(stored_tables(1008, "Tasks"))[3][stored]
    assert [float(row["Sum"]) for row in read_records()] == pytest.approx(values.tolist(), abs=1e-6)


def test_output_that_cannot_be_created():
    result = sh5util(
        "-I", "-j", 1007, "-i", SLURM / "merged/job_1007.h5", "-s", "Tasks/0", "-d", "RSS", status=255
    )
    assert "Failed to create output file ./Tasks/0_RSS_1007.csv" in result.stderr


def test_output_that_does_not_fit_is_an_error():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    result = export("-E", 1007, "-s", "Tasks", "-l", "Node:TimeSeries", status=255, preexec_fn=limit)
    assert "cannot write" in result.stderr
    assert os.listdir() == []


def test_special_files_are_never_deleted():
    os.mkfifo("out.csv")
    reader = os.open("out.csv", os.O_RDONLY | os.O_NONBLOCK)
    export("-E", 1001, "-s", "Tasks")
    assert os.read(reader, 65536) == (SLURM / "sh5util/E_1001_Tasks_Totals.csv").read_bytes()
    os.close(reader)
    copy_job(1001)
    merge(1001, "-o", "out.csv", status=255)
    assert stat.S_ISFIFO(os.stat("out.csv").st_mode)


def test_output_equal_to_input():
    shutil.copyfile(SLURM / "merged/job_1001.h5", "job_1001.h5")
    sh5util("-E", "-j", 1001, "-s", "Tasks", "-o", "job_1001.h5", status=255)
    assert Path("job_1001.h5").read_bytes() == (SLURM / "merged/job_1001.h5").read_bytes()


def test_unknown_node_or_step_is_named():
    result = export("-I", 1007, "-s", "Tasks", "-d", "RSS", "-N", "nosuch", status=237)
    assert (result.stdout, "node nosuch" in result.stderr, os.listdir()) == ("", True, [])
    assert "step 99" in export("-E", "1007.99", "-s", "Tasks").stderr


def test_node_step_file_as_input():
    sh5util("-E", "-j", 1007, "-i", SLURM / "profile/alice/1007_3_node02.h5", "-s", "Tasks", "-o", "out.csv")
    everything = read_rows(SLURM / "sh5util/E_1007_Tasks_Totals.csv")
    assert read_rows()[1:] == [row for row in everything if row[:2] == ["3", "node02"]] != []


@pytest.mark.parametrize("flag", ["-h", "--usage", "-V"])
def test_help_succeeds(flag):
    assert "sextant" in sh5util(flag).stdout.lower()


def test_columns_and_order_stay_and_extract_does_better():
    export("-E", 1007, "-s", "Tasks", "-N", "node01")
    assert [row["Step"] for row in read_records()][:4] == ["0", "1", "10", "11"]
    assert "Sum_RSS" in read_rows()[0]
    better = sextant_csv("extract", SLURM / "merged/job_1007.h5", "--level", "totals", "--series", "Tasks")
    assert list(dict.fromkeys(row["step"] for row in better)) == ["batch", *map(str, range(13))]


def test_requeue_is_pointed_out():
    assert "Step 1 is from an earlier run" in export("-E", 1004, "-s", "Tasks").stderr
    copy_job(1004)
    assert "step 1 is from an earlier run" in merge(1004).stderr
