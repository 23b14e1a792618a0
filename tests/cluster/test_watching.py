"""`sextant watch` on jobs that really run."""

import re

from cluster_support import HOME, shell, wait_until

HOLD = """
import os, time
held = b"x" * (100 << 20)
while not os.path.exists("watched.done"):
    time.sleep(0.2)
"""


def test_a_job_is_watched_by_its_recording_or_else_by_sstat_until_it_ends():
    (HOME / "hold.py").write_text(HOLD)
    submit = "sbatch --parsable -N2 -n2 --mem=400M -t 10 --wrap 'srun {} python3 hold.py'"
    plain, recorded = (shell(submit.format(prefix)).stdout.strip() for prefix in ("", "sextant record --"))

    def shows(job, pattern):
        return re.search(pattern, shell(f"sextant watch {job} --once", status=None).stdout, re.M | re.S)

    try:
        wait_until(lambda: shows(plain, r"left\..*^0 +\S+ +>2\d\d MiB +2 .*sstat"), every=2)
        wait_until(
            lambda: shows(recorded, r"left\..*^Rank \(2\).*python3 hold.py +\S+ +2\d\d MiB +2"), every=2
        )
        log = shell(f"(sleep 3; touch watched.done) & sextant watch {recorded}", status=None).stdout
    finally:
        (HOME / "watched.done").touch()
    assert re.search(rf"COMPLETED.*sextant job {recorded}\n$", log, re.S)
