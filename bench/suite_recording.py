"""`job` on a synthetic recording of 1,000 ranks for a day."""

import json
import subprocess

from harness import Bench, describe

LONGEST_S, LARGEST_MIB = 10, 512
bench = Bench(__doc__)


def day_of_ranks(nodes: int, per_node: int) -> None:
    shape = [str(nodes), str(per_node), "86400"]
    folder = bench.input(
        f"recording-{nodes}x{per_node}",
        lambda path: subprocess.run([bench.bin / "make_recording", path, *shape], check=True),
    )
    output = bench.data / "recording.json"
    ours = bench.time([bench.sextant, "job", folder, "--format", "json"], 3, stdout=output)
    report = json.loads(output.read_text())
    named = [finding["rank"] for finding in report["findings"] if finding["code"] == "imbalance"]
    size_mb = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    bench.row(
        f"`job`, 1,000 ranks on {nodes:,} nodes recorded for a day ({size_mb:.0f} MB)",
        describe(ours),
        "none",
        "names the slow rank" if named == [7] else "misses the slow rank",
        f"under {LONGEST_S} s and {LARGEST_MIB} MiB",
        named == [7] and ours.seconds < LONGEST_S and ours.peak_mib < LARGEST_MIB,
    )


if bench.wants("recording-dense"):
    day_of_ranks(25, 40)
if bench.wants("recording-wide"):
    day_of_ranks(1000, 1)
bench.finish()
