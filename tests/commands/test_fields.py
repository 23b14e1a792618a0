"""A field goes from its one entry in the registry to totals, charts and the export."""

from pathlib import Path
from xml.etree import ElementTree

from export_support import query
from harness import sextant, sextant_json
from made_profiles import table, write_node_step

MIB = 2**20


def chart_titles(*arguments):
    sextant("job", *arguments, "--svg", "job.svg")
    return [text.strip() for text in ElementTree.parse("job.svg").getroot().itertext()]


def gpu_job(first, second):
    """Two ranks on two nodes, with these MiB of GPU memory after the first row, which Slurm never sets."""
    for rank, (node, held) in enumerate({"a": first, "b": second}.items()):
        rows = table(
            [0, 10, 20, 30], CPUTime=[0.0, 9, 9, 9], GPUMemMB=[2**47, *held], GPUUtilization=[0.0] * 4
        )
        write_node_step(f"7_0_{node}.h5", {f"Tasks/{rank}": rows})
    return "7_0_a.h5", "7_0_b.h5"


def test_gpu_memory_is_totalled_charted_and_exported():
    files = gpu_job([100, 700, 200], [300, 100, 500])
    report = sextant_json("job", *files)
    assert report["gpu_mem_peak_bytes"] == report["steps"][0]["gpu_mem_peak_bytes"] == 800 * MIB
    assert [node["gpu_mem_peak_bytes"] for node in report["by_node"]] == [700 * MIB, 500 * MIB]
    assert "GPU memory" in chart_titles(*files)
    sextant("job", *files, "--html", "job.html")
    assert "Peak GPU mem" in Path("job.html").read_text()
    sextant("export", *files, "-o", "jobs.sqlite")
    assert query("jobs.sqlite", "SELECT gpu_mem_peak_bytes FROM jobs") == [{"gpu_mem_peak_bytes": 800 * MIB}]


def test_a_job_that_held_no_gpu_memory_has_no_chart_of_it():
    titles = chart_titles(*gpu_job([0, 0, 0], [0, 0, 0]))
    assert "CPUs busy" in titles and "GPU memory" not in titles


def test_lustre_is_charted_if_it_was_used():
    for written, charted in (([0.0, 50, 20, 0], True), ([0.0] * 4, False)):
        lustre = table([0, 10, 20, 30], ReadMB=[0.0] * 4, WriteMB=written)
        write_node_step("7_0_a.h5", {"Tasks/0": table([0, 10, 20, 30], RSS=[1] * 4), "Filesystem": lustre})
        assert ("Lustre" in chart_titles("7_0_a.h5")) == charted
