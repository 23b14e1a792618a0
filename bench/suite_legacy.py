"""Legacy profiles, 16 nodes x 8 tasks x 1,000 samples: Sextant beside a plain libhdf5 loop."""

import csv
import subprocess
import sys

from harness import Bench

bench = Bench(__doc__)

if bench.wants("legacy"):
    folder = bench.input(
        "profile-legacy",
        lambda path: subprocess.run(
            [bench.bin / "make_legacy_profile", path, "1", "16", "8", "1000"], check=True
        ),
    )
    our_output, their_output = bench.data / "legacy-ours.csv", bench.data / "legacy-theirs.txt"
    ours = bench.time(
        [bench.sextant, "extract", folder, "--level", "totals", "--format", "csv"], stdout=our_output
    )
    theirs = bench.time(
        [bench.bin / "peer_legacy_totals", *sorted(folder.iterdir())], runs=1, stdout=their_output
    )
    cpu_seconds = sum(float(row["cpu_s"]) for row in csv.DictReader(our_output.read_text().splitlines()))
    if cpu_seconds != int(their_output.read_text()):
        sys.exit(f"{our_output} and {their_output} differ in CPU seconds")
    bench.compare("Totals, legacy node-step files", ours, "libhdf5 loop", theirs, 10)
bench.finish()
