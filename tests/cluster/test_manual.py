"""The manual's commands that need Slurm print what it shows."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import manual_blocks
from cluster_support import CHECKOUT, CLUSTER, SITE_PAGE, entering, follow, site_undone_afterwards, wait_until

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]

# What the site's page calls unseen, to have jobs to show.
SITE_JOBS = """
submit() { setpriv --reuid $1 --regid $1 --clear-groups env HOME=/home/$1 sbatch -Q -D /home/$1 "${@:2}"; }
start_two_jobs() {
    submit alice -J cfd --mail-type=END,FAIL --wrap 'work.py 300 60 400'
    submit bob -J assemble -c 8 --wrap 'sleep 300'
    until [ "$(sextant top -q --format json | grep -c '"used_cpus": *[0-9]')" = 2 ]; do sleep 1; done
    until [ "$(sacct -anPX --name cfd,assemble -o State | grep -c RUNNING)" = 2 ]; do sleep 1; done
}
end_two_jobs() {
    scancel -p batch
    while [ -n "$(squeue -h)" ]; do sleep 0.5; done
}
"""


def steps_up_to_the_last_on_the_cluster(page):
    """Those that need no cluster may prepare files. Their output is checked elsewhere."""
    steps = [step for step in manual_blocks.steps(page.read_text()) if step.cluster or step.kind != "python"]
    while steps and not steps[-1].cluster:
        steps.pop()
    return [step if step.cluster else replace(step, shown=None) for step in steps]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != SITE_PAGE and steps_up_to_the_last_on_the_cluster(page)],
    ids=lambda page: page.name,
)
def test_the_commands_of_a_page_print_what_it_shows(page):
    # The cluster may not see the checkout.
    folder = CLUSTER / "home/carol" / page.stem
    for part in ("examples", "tests/data", "docs"):
        shutil.copytree(CHECKOUT / part, folder / part)
    subprocess.run(["chown", "-R", f"--reference={folder.parent}", folder], check=True)
    try:
        follow("carol", steps_up_to_the_last_on_the_cluster(page), f"cd {page.stem}")
    finally:
        subprocess.run(entering("carol", "scancel -u carol"), check=True)


def as_root(command):
    result = subprocess.run(entering("root", command), capture_output=True, text=True, timeout=180)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


def mails():
    return [path.read_text() for path in (CLUSTER / "log/mail").glob("*.txt")]


@pytest.fixture(scope="module")
def site():
    """A cluster on which root has followed the whole page, on a machine with Debian's node_exporter."""
    groups = CLUSTER / "group"
    before = groups.read_text()
    groups.write_text(before + "prometheus:x:2100:\n")
    # /var/lib is the host's, so the exporter's folder is one of ours, in a namespace of the command's own.
    (CLUSTER / "var-lib/prometheus/node-exporter").mkdir(parents=True)
    steps = [step for step in manual_blocks.steps(SITE_PAGE.read_text()) if step.cluster]
    try:
        with site_undone_afterwards(keep_mail=False):
            follow("root", steps, SITE_JOBS + "mount --bind /srv/var-lib /var/lib", ["unshare", "--mount"])
            yield
    finally:
        groups.write_text(before)


@pytest.mark.usefixtures("site")
class TestTheSiteThatThePageSetsUp:
    def test_it_mails_the_report(self):
        wait_until(lambda: any("(cfd) was cancelled" in mail for mail in mails()), 60)

    def test_its_archive_has_the_recordings_but_not_the_removed_user(self):
        jobs = json.loads(as_root("sextant jobs /srv/archive.sqlite -q --format json"))
        assert "alice" not in {job["user"] for job in jobs}
        assert not list((CLUSTER / "recordings").glob("alice/**/*.journal"))
        [trial] = [job["id"] for job in jobs if job["name"] == "trial"]
        assert json.loads(as_root(f"sextant job {trial} /srv/archive.sqlite -q --format json"))["recording"]

    def test_only_root_reads_the_archive_and_reports(self):
        paths = [CLUSTER / "archive.sqlite", *(CLUSTER / "usage").rglob("*")]
        assert len(paths) > 8
        assert [path for path in paths if path.stat().st_mode & 0o077] == []

    def test_each_cron_line_runs_in_silence(self):
        metrics = CLUSTER / "var-lib/prometheus/node-exporter/sextant-top.prom"
        metrics.write_text("")
        path, *lines = as_root("cat /etc/cron.d/sextant").splitlines()
        for line in lines:
            command = re.fullmatch(r"(?:\S+ +){5}root +([^%']*)", line)[1]
            cron = f"mount --bind /srv/var-lib /var/lib; env -i {path} sh -c '{command}'"
            assert as_root(f'unshare --mount sh -ec "{cron}"') == ""
        assert "sextant_last_run_timestamp_seconds" in metrics.read_text()
        assert (metrics.stat().st_mode & 0o777, metrics.stat().st_gid) == (0o640, 2100)
        assert len(list((CLUSTER / "usage").iterdir())) == 2
