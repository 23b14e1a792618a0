"""A synthetic sacct dump as a pandas frame, from a fresh interpreter each time."""

import os
import sys

from harness import Bench
from suite_accounting import MILLION, sacct_dump


def main() -> None:
    bench = Bench(__doc__)
    os.environ["PYTHONPATH"] = str(bench.bin.parent / "python")
    if bench.wants("pandas"):
        jobs = int(os.environ.get("JOBS_IN_DUMP", MILLION))
        dump = sacct_dump(bench, jobs)
        ours = f"import sextant, sys; assert len(sextant.jobs(sys.argv[1]).to_pandas()) == {jobs}"
        peer = "import pandas, sys; pandas.read_csv(sys.argv[1], sep='|', dtype=str, na_filter=False)"
        frame, text = bench.time_in_turn(
            [[sys.executable, "-c", code, dump] for code in (ours, peer)], runs=3
        )
        bench.compare(f"{jobs:,} jobs to a pandas frame", frame, "`pandas.read_csv`, as text", text, 1)
    bench.finish()


if __name__ == "__main__":
    main()
