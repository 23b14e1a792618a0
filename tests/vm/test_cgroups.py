"""Recordings of real jobs, beside what the kernel counts in their cgroups."""

from pathlib import Path

import pytest

from vm_support import HOME, MIB, Job, kills_on_node


def close_to(kernels):
    # Version 1 counts in batches, and the recorder's own memory varies.
    return pytest.approx(kernels, abs=4 * MIB)


def measure(launcher, command):
    """The kernel's counts while the command holds, and the report."""
    job = Job(launcher, command)
    job.wait_for_hold()
    earlier_cpu_s = job.kernel_counts()["cpu_s"]
    job.wait_for_samples()
    recorded = max((node for one in job.writers() for node in one["node"]), key=lambda node: node["wall_ms"])
    kernel = job.kernel_counts()
    assert job.finish() == "COMPLETED", job.output()
    report = job.report()
    print("kernel", kernel, "recorded", recorded, "reported", report["node_mem_peak_bytes"], report["cpu_s"])
    assert report["mem_alloc_bytes"] == kernel["limit"]
    assert recorded["cgroup_mem_kib"] * 1024 == close_to(kernel["held"])
    assert recorded["cgroup_cache_kib"] * 1024 == close_to(kernel["cache"])
    assert recorded["cgroup_peak_kib"] * 1024 == close_to(kernel["peak"])
    assert earlier_cpu_s <= recorded["cgroup_cpu_ms"] / 1000 + 0.001
    assert recorded["cgroup_cpu_ms"] / 1000 <= kernel["cpu_s"]
    return kernel, report


@pytest.mark.parametrize("launcher", ["step", "site"])
def test_memory_that_is_held(launcher):
    kernel, report = measure(launcher, "work hold 120 spin 1 $HOLD")
    assert kernel["limit"] == 200 * MIB
    (work,) = [program for program in report["processes"] if program["command"] == "work"]
    assert work["mem_peak_bytes"] == close_to(120 * MIB)
    assert report["node_mem_peak_bytes"] == close_to(kernel["held"])
    assert 1 <= report["cpu_s"] <= kernel["cpu_s"]


def test_a_peak_that_has_passed():
    kernel, report = measure("script", "work spike 150 $HOLD")
    assert kernel["held"] < 20 * MIB
    assert report["mem_peak_bytes"] == close_to(150 * MIB)
    assert 150 * MIB <= report["node_mem_peak_bytes"] <= kernel["peak"]


def test_files_in_dev_shm_count():
    fill = "dd if=/dev/zero of=/dev/shm/data bs=1M count=100"
    kernel, report = measure("script", f'sh -c "{fill}; work $HOLD; rm /dev/shm/data"')
    assert kernel["shmem"] == close_to(100 * MIB)
    assert report["node_mem_peak_bytes"] == close_to(kernel["held"])


def test_explicit_huge_pages_count():
    pool = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")
    (pool / "nr_hugepages").write_text("60")
    try:
        job = Job("script", "work hold 20 huge 100 $HOLD")
        job.wait_for_hold()
        job.wait_for_samples()
        assert int((pool / "free_hugepages").read_text()) == 10
        assert job.finish() == "COMPLETED", job.output()
    finally:
        (pool / "nr_hugepages").write_text("0")
    report = job.report()
    assert (report["mem_peak_bytes"], report["mem_peak_bound"]) == (close_to(120 * MIB), "upper")
    assert report["node_mem_peak_bytes"] >= 120 * MIB


def test_file_cache_does_not_count():
    fill = "dd if=/dev/zero of=data bs=1M count=260 conv=fsync"
    kernel, report = measure("script", f'sh -c "{fill}; work hold 30 $HOLD"')
    (HOME / "data").unlink()
    assert kernel["peak"] == close_to(kernel["limit"]) and kernel["cache"] > 100 * MIB
    assert report["node_mem_peak_bytes"] == close_to(kernel["held"])
    assert report["written_bytes"] == close_to(260 * MIB)


@pytest.mark.parametrize("launcher", ["script", "step", "site"])
def test_a_kill_for_memory(launcher):
    before = kills_on_node()
    job = Job(launcher, "work hold 300", memory="100M")
    assert job.finish() in ("OUT_OF_MEMORY", "FAILED")
    assert kills_on_node() == before + 1
    report = job.report()
    print("reported", report["node_mem_peak_bytes"], report["verdict"])
    assert (report["state"], report["mem_alloc_bytes"]) == ("OUT_OF_MEMORY", 100 * MIB)
    assert report["node_mem_peak_bytes"] == close_to(100 * MIB)


@pytest.mark.parametrize(("launcher", "killed"), [("script", "work"), ("step", "srun work")])
def test_a_failure_after_an_earlier_kill_is_not_for_memory(launcher, killed):
    before = kills_on_node()
    job = Job(launcher, "sh -c 'exit 2'", before=f"{killed} hold 300", memory="100M")
    job.finish()
    assert kills_on_node() == before + 1
    report = job.report()
    assert (report["state"], report["exit_code"]) == ("FAILED", 2)
