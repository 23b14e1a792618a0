import uuid

import pytest

from harness import sextant, sextant_json
from test_usage import PHILLIPS

HEADER = "JobID|User|JobName|State|Submit|Start|End|ElapsedRaw|Timelimit|TotalCPU|AllocTRES|NTasks|MaxRSS\n"
DAY = 86400


def run(number, seconds=2400, **given):
    """One run a day: by default 40 minutes of 10 hours, 2 of 8 CPUs and 5 of 32 GiB."""
    job = {"name": f"fit_{number}", "state": "COMPLETED", "tres": "cpu=8,mem=32G,node=1", "tasks": 1, **given}
    start = 1_700_000_000 + number * DAY
    times = f"{job.get('submit', start)}|{start}|{start + seconds}|{seconds}"
    cpu = f"{2 * seconds // 3600:02}:{2 * seconds // 60 % 60:02}:00"
    return (
        f"{number}|u1|{job['name']}|{job['state']}|{times}|10:00:00|{cpu}|{job['tres']}||\n"
        f"{number}.0||a|{job['state']}|{times}||{cpu}|{job['tres']}|{job['tasks']}|5G\n"
    )


def usual(count=5, **given):
    return HEADER + "".join(run(number, **given) for number in range(1, count + 1))


def advise(dump, *arguments):
    return sextant_json("advise", "-", *arguments, stdin=dump)


def emitted(dump, kind):
    return sextant("advise", "-", "--emit", kind, stdin=dump).stdout


def test_advice_is_the_largest_need_with_a_margin():
    (advice,) = advise(usual())
    assert (advice["name"], advice["runs"]) == ("fit_#", 5)
    assert (advice["time_s"], advice["mem_bytes"], advice["cpus"]) == (3600, 6 * 2**30, 2)
    assert advice["saved_reserved_core_hours"] == 5 * 9 * 8
    assert advice["saved_mem_gib_hours"] == pytest.approx(5 * 26 * 2 / 3)


def test_too_few_runs_give_no_advice_and_failures_do_not_count():
    dump = usual(4) + run(9, 5, state="FAILED")
    assert advise(dump) == []
    assert "--min-runs" in sextant("advise", "-", stdin=dump).stderr
    assert len(advise(dump, "--min-runs", "4")) == 1


def test_killed_runs_are_lower_bounds():
    (advice,) = advise(usual() + run(8, 36000, state="TIMEOUT") + run(9, state="OUT_OF_MEMORY"))
    assert (advice["time_s"], advice["time_is_lower_bound"]) == (20 * 3600, True)
    assert (advice["mem_bytes"], advice["mem_is_lower_bound"]) == (64 * 2**30, True)


def test_memory_is_per_node_and_many_tasks_get_no_cpu_advice():
    (advice,) = advise(usual(tres="cpu=8,mem=64G,node=2", tasks=4))
    assert (advice["requested_mem_bytes"], advice["mem_bytes"], advice["cpus"]) == (
        32 * 2**30,
        12 * 2**30,
        None,
    )


def test_group_by_chooses_what_is_alike():
    dump = HEADER + "".join(run(number, name=name) for number, name in enumerate("abcde", 1))
    assert advise(dump) == []
    assert advise(usual() + run(6, name="other"), "--group-by", "user")[0]["runs"] == 6


def test_hashes_count_as_running_numbers():
    names = [f"cafe-run_{uuid.uuid5(uuid.NAMESPACE_OID, str(number))}" for number in range(5)]
    (advice,) = advise(HEADER + "".join(run(number, name=name) for number, name in enumerate(names, 1)))
    assert advice["name"] == "cafe-run_#"


def test_settings_to_paste():
    assert emitted(usual(), "sbatch").splitlines() == [
        "# u1 fit_#: from 5 runs",
        "#SBATCH --time=01:00:00",
        "#SBATCH --mem=6G",
        "#SBATCH --cpus-per-task=2",
    ]
    assert emitted(usual(name="snakejob.bowtie2.17.sh"), "snakemake") == (
        'set-resources:\n  "bowtie2":\n    runtime: 60\n    mem_mb: 6144\nset-threads:\n  "bowtie2": 2\n'
    )
    assert " ".join(emitted(usual(name="nf-RNA_STAR_(liver)"), "nextflow").split()) == (
        "process { withName: 'RNA[_:]STAR' { time = '60m' memory = '6144 MB' cpus = 2 } }"
    )


def test_a_name_cannot_become_code():
    dump = usual(name="a'\"; $(rm) {")
    assert "withName: 'a[_:]rm' {" in emitted(dump, "nextflow")
    assert all(line.startswith("#") for line in emitted(dump, "sbatch").splitlines())


def test_replay_uses_only_runs_that_ended_before_submission():
    # Run 8 was submitted before the long run 7 ended, so both outlast the advice. Run 9 knows better.
    dump = usual(6) + run(7, 7200) + run(8, 7200, submit=1_700_000_000 + 7 * DAY) + run(9, 7200)
    time = advise(dump, "--replay")[0]
    assert (time["completed_runs"], time["advised_runs"], time["killed_runs"]) == (9, 4, 2)
    assert time["saved_hours"] == (9 + 7) * 8


def test_replay_on_a_real_dump_kills_few_runs(shared):
    time = sextant_json(
        "advise", shared / "wild/sacct/xdmod-phillips.txt", "--columns", PHILLIPS, "--replay"
    )[0]
    assert time["completed_runs"] == 2324
    assert time["killed_share"] < 0.05
