import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import sextant
from job_files import SLURM, copy_job, nodes_of_job, nodes_of_sources, original_extract

ROW = np.dtype([("ElapsedTime", "<u8"), ("EpochTime", "<u8"), ("RSS", "<u8")])


def merge(job, *flags, **options):
    return sextant("merge", job, "-p", "profile", *flags, **options)


def write_node(table, name="7_0_n1.h5"):
    Path("profile").mkdir(exist_ok=True)
    path = Path("profile") / name
    with h5py.File(path, "w") as file:
        file.create_dataset("n1/Tasks/0", data=table)
    return path


@pytest.mark.parametrize("job", [1001, 1007, 1012, 1014, 1015, 1025, 1028, 1031, 1032])
@pytest.mark.parametrize("backend", ["auto", "library"])
def test_job_file_holds_each_source_unchanged(job, backend):
    sources = copy_job(job)
    merge(job, env={"SEXTANT_HDF5": backend})
    assert nodes_of_job(f"job_{job}.h5") == nodes_of_sources(sources)
    assert sorted(os.listdir()) == [f"job_{job}.h5", "profile"]


@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_slurms_sh5util_reads_the_result(flags):
    sources = copy_job(1025)
    expected = nodes_of_sources(sources)
    merge(1025, "--remove", *flags)
    assert nodes_of_job("job_1025.h5") == expected
    assert not any(path.exists() for path in sources)
    assert (
        original_extract("job_1025.h5", "-s", "Tasks")
        == (SLURM / "sh5util/E_1025_Tasks_Totals.csv").read_text()
    )


def test_compress_shrinks_an_existing_job_file():
    expected = nodes_of_sources(copy_job(1025))
    merge(1025, "--remove")
    plain = os.path.getsize("job_1025.h5")
    merge(1025, "--compress")
    assert os.path.getsize("job_1025.h5") < plain / 2
    assert nodes_of_job("job_1025.h5") == expected
    with h5py.File("job_1025.h5") as file:
        table = file["Steps/1/Nodes/node01/Tasks/0"]
        assert (table.compression, table.shuffle, table.chunks) == ("gzip", True, table.shape)


@pytest.mark.parametrize("rows", [0, 1, 21_846, 50_001])
@pytest.mark.parametrize("row_type", [ROW, ROW.newbyteorder(">"), np.dtype("i1,>i2,<f4,S3,>u4")])
def test_tables_of_any_length_and_byte_order_survive_compression(rows, row_type):
    table = np.zeros(rows, row_type)
    table[row_type.names[1]] = np.arange(rows) % 30_000
    expected = nodes_of_sources([write_node(table)])
    merge(7, "--compress", "--remove")
    assert nodes_of_job("job_7.h5") == expected


@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_later_steps_are_added_to_the_job_file(flags):
    expected = nodes_of_sources(copy_job(1007))
    merge("1007.2", "--remove")
    assert {step for step, _ in nodes_of_job("job_1007.h5")} == {"2"}
    merge(1007, "--remove", *flags)
    assert nodes_of_job("job_1007.h5") == expected
    assert "added 0" in merge(1007).stderr


@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_slurms_job_file_is_extended_and_keeps_a_users_notes(flags):
    sources = copy_job(1023)
    shutil.copyfile(SLURM / "merged/job_1023.h5", "job_1023.h5")
    with h5py.File("job_1023.h5", "a") as file:
        del file["Steps/batch"]
        file["notes"] = [1, 2]
    assert "added 1 node-step, already had 3" in merge(1023, *flags).stderr
    assert nodes_of_job("job_1023.h5") == nodes_of_sources(sources)
    with h5py.File("job_1023.h5") as file:
        assert file["notes"][()].tolist() == [1, 2]


def test_requeued_run_does_not_replace_the_first():
    first_run = nodes_of_sources(copy_job(1004, SLURM / "snapshots"))
    assert first_run
    merge(1004, "--remove")
    sources = copy_job(1004)
    second_run = nodes_of_sources(sources)
    result = merge(1004, "--remove", status=3)
    assert "requeue" in result.stderr
    assert nodes_of_job("job_1004.h5") == second_run | first_run
    left = nodes_of_sources([path for path in sources if path.exists()])
    assert left == {key: second_run[key] for key in first_run}


def test_a_source_that_grew_replaces_its_copy():
    table = np.array([(second, 100 + second, 5) for second in range(9)], ROW)
    write_node(table[:4])
    merge(7)
    expected = nodes_of_sources([write_node(table)])
    merge(7, "--remove")
    assert nodes_of_job("job_7.h5") == expected


def test_what_cannot_be_compared_is_merged_but_never_removed():
    source = write_node(np.arange(6).reshape(2, 3))
    assert "kept" in merge(7, "--remove", status=3).stderr
    assert nodes_of_job("job_7.h5") == nodes_of_sources([source])


def test_a_source_with_more_than_its_node_is_kept():
    source = write_node(np.zeros(3, ROW))
    with h5py.File(source, "a") as file:
        file["notes"] = [1]
    merge(7, "--remove", status=3)
    assert source.exists()


def test_a_job_file_can_be_a_source_and_is_never_removed():
    shutil.copyfile(SLURM / "merged/job_1023.h5", "job_1023.h5")
    sextant("merge", "job_1023.h5", "--compress", "--remove", "-o", "small.h5")
    assert nodes_of_job("small.h5") == nodes_of_sources(copy_job(1023))
    assert Path("job_1023.h5").exists()


def test_two_jobs_do_not_share_a_file():
    expected = nodes_of_sources(copy_job(1016))
    others = copy_job(1019)
    merge(1016, "-o", "out.h5")
    assert "holds Slurm job 1016" in merge(1019, "-o", "out.h5", "--remove", status=1).stderr
    assert nodes_of_job("out.h5") == expected
    assert all(path.exists() for path in others)


def test_an_output_that_is_no_job_file_is_left_alone():
    sources = copy_job(1001)
    Path("thesis.txt").write_text("years of work")
    for output in (Path("thesis.txt"), sources[0]):
        before = output.read_bytes()
        merge(1001, "-o", output, "--remove", status=1)
        assert output.read_bytes() == before


def test_the_folder_comes_from_slurms_configuration():
    sources = copy_job(1001)
    Path("acct_gather.conf").write_text('#ProfileHDF5Dir=/old\nprofilehdf5dir = "profile"  # shared\n')
    sextant("merge", 1001, env={"SLURM_CONF": "slurm.conf"})
    assert nodes_of_job("job_1001.h5") == nodes_of_sources(sources)


def test_unknown_and_ambiguous_jobs_are_refused():
    copy_job(1001)
    assert "no node-step files of job 5" in merge(5, status=1).stderr
    assert "JobIDRaw" in merge("1016_2", status=2).stderr
    copy_job(1001, user="bob")
    assert "two folders" in merge(1001, status=1).stderr
    assert os.listdir() == ["profile"]
    merge(1001, "-u", "bob")
