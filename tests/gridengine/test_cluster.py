"""The cluster itself, so that its faults are told from Sextant's."""

from cluster_support import HOME, shell, wait_until


def test_a_job_runs_the_installed_build_and_is_accounted():
    job = shell("echo 'sextant --version; exit 3' | qsub -terse -N probe -pe smp 2").stdout.strip()
    wait_until(lambda: shell(f"qacct -j {job}", status=None).returncode == 0)
    record = dict(line.split()[:2] for line in shell(f"qacct -j {job}").stdout.splitlines()[1:])
    assert (record["slots"], record["failed"], record["exit_status"]) == ("2", "0", "3")
    assert (HOME / f"probe.o{job}").read_text() == shell("sextant --version").stdout
