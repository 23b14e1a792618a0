"""Sources and job files that Slurm would not have written."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import sextant, sextant_json
from job_files import LEGACY, SLURM, copy_job
from made_profiles import table, write_node_step

ROWS = table(list(range(30)), RSS=[7] * 30)
SECRET = b"not yours to read, at all" * 24


def source(node="n1", step="0"):
    return write_node_step(f"1_{step}_{node}.h5", {"Tasks/0": ROWS})


def corrupt_first_chunk(path, name):
    with h5py.File(path) as file:
        chunk = file[name].id.get_chunk_info(0)
    with Path(path).open("r+b") as file:
        file.seek(chunk.byte_offset + 20)
        file.write(b"\xff" * 8)


@pytest.mark.parametrize("kind", ["external", "virtual"])
def test_values_in_other_files_are_neither_merged_nor_read(kind):
    Path("secret").write_bytes(SECRET)
    with h5py.File("secret.h5", "w") as file:
        file["rows"] = np.frombuffer(SECRET, ROWS.dtype)
    source()
    with h5py.File(source("n2"), "a") as file:
        if kind == "external":
            file.create_dataset("n2/Tasks/1", (25,), ROWS.dtype, external=str(Path("secret").resolve()))
        else:
            layout = h5py.VirtualLayout((25,), ROWS.dtype)
            layout[:] = h5py.VirtualSource("secret.h5", "rows", (25,))
            file.create_virtual_dataset("n2/Tasks/1", layout)
    assert "lie in other files" in sextant("merge", "1", "-p", ".", status=3).stderr
    assert SECRET[:24] not in Path("job_1.h5").read_bytes()
    with h5py.File("job_1.h5") as file:
        assert list(file["Steps/0/Nodes"]) == ["n1"]
    assert "lie in other files" in sextant("extract", "1_0_n2.h5", status=3).stderr


def test_a_corrupt_table_is_noticed_in_a_node_that_is_copied_as_it_is():
    source()
    with h5py.File(source("n2"), "a") as file:
        file["n2"].attrs["Array"] = [1, 2, 3]
    corrupt_first_chunk("1_0_n2.h5", "n2/Tasks/0")
    assert "1_0_n2.h5: /n2/Tasks/0" in sextant("merge", "1", "-p", ".", status=3).stderr
    with h5py.File("job_1.h5") as file:
        assert list(file["Steps/0/Nodes"]) == ["n1"]


def test_a_corrupt_table_does_not_follow_its_neighbour_to_libhdf5():
    with h5py.File(source(), "a") as file:
        file.create_dataset("n1/Energy", data=ROWS, chunks=(10,), fletcher32=True)
    corrupt_first_chunk("1_0_n1.h5", "n1/Tasks/0")
    # Only the direct reader words it so.
    assert "/n1/Tasks/0: a chunk fails its checksum" in sextant("merge", "1", "-p", ".", status=1).stderr


def test_a_job_file_that_is_found_corrupt_is_not_added_to():
    source()
    sextant("merge", "1", "-p", ".", "--compress")
    corrupt_first_chunk("job_1.h5", "Steps/0/Nodes/n1/Tasks/0")
    before = Path("job_1.h5").read_bytes()
    source("n2")
    assert "left as it is" in sextant("merge", "1", "-p", ".", "--remove", status=1).stderr
    assert Path("job_1.h5").read_bytes() == before
    assert len(list(Path().glob("1_0_*.h5"))) == 2


@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_adding_to_a_job_file_keeps_what_it_says_of_itself(flags):
    source()
    sextant("merge", "1", "-p", ".", "--remove")
    comment = b"kept for the paper " * 40
    with h5py.File("job_1.h5", "a") as file:
        file["Steps/0"].attrs.modify("Number of Nodes", np.array([4], "i4"))
        file.id.set_comment(b".", comment)
    source(step="1")
    sextant("merge", "1", "-p", ".", *flags)
    with h5py.File("job_1.h5") as file:
        assert [file[f"Steps/{step}"].attrs["Number of Nodes"][0] for step in "01"] == [4, 1]
        assert file.id.get_comment(b".") == comment


def test_another_jobs_file_is_not_merged_in():
    assert "belongs to job 1023" in sextant("merge", "1025", SLURM / "merged/job_1023.h5", status=2).stderr
    assert not Path("job_1025.h5").exists()


@pytest.mark.parametrize("folder", [["profile"], ["-p", "profile"], ["profile/alice"]])
def test_a_named_user_keeps_the_merge_out_of_other_folders(folder):
    theirs = copy_job(1023, user="bob")
    Path("profile/alice").mkdir()
    sextant("merge", "1023", *folder, "-u", "alice", "--remove", status=1)
    assert all(path.exists() for path in theirs)
    ours = copy_job(1023, user="alice")
    sextant("merge", "1023", *folder, "-u", "alice", "--remove")
    assert not any(path.exists() for path in ours)
    assert all(path.exists() for path in theirs)


@pytest.mark.parametrize("cpus", [-1, 2**62])
def test_an_impossible_count_of_cpus_in_a_legacy_file_is_unknown(cpus):
    path = shutil.copyfile(LEGACY / "node-step/root/501_0_cn01.h5", "501_0_cn01.h5")
    with h5py.File(path, "a") as file:
        for task in file["Node_cn01/Tasks"].values():
            task.attrs["CPUs per Task"] = np.array([cpus], "i8")
    assert [step["cpus"] for step in sextant_json("job", path)["steps"]] == [None]


def test_a_legacy_steps_name_cannot_control_the_terminal():
    path = shutil.copyfile(LEGACY / "merged/job_501.h5", "job_501.h5")
    with h5py.File(path, "a") as file:
        file.move("Step_0", "Step_\x1b[2J")
    result = sextant("sh5util", "-j", "501", "-I", "-s", "Energy", "-d", "Power", status=None)
    assert "Maximum accumulated" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr
