"""Real jobs on Grid Engine: recorded, explained, and run again as advised."""

import json
import re

import pytest

from cluster_support import HOME, MIB, shell, wait_until


def submit(name, *directives, body):
    script = "".join(f"#$ {line}\n" for line in (f"-N {name}", *directives))
    (HOME / f"{name}.sh").write_text(f"#!/bin/bash\n{script}{body}\n")
    return shell(f"qsub -terse {name}.sh").stdout.strip().split(".")[0]


def wait_for_end(job, tasks=1):
    wait_until(lambda: shell(f"qacct -j {job}", status=None).stdout.count("jobnumber") >= tasks)


def explain(job):
    return json.loads(shell(f"sextant job {job} --format json").stdout)


def test_a_recorded_job_is_watched_and_then_explained_with_its_record():
    job = submit(
        "model",
        "-l h_rt=1:00:00,h_vmem=1G",
        "-pe smp 2",
        "-v TOKEN=hunter2",
        body="sextant record -- work.py 25 50 200",
    )
    wait_until(lambda: "work.py" in shell(f"sextant watch {job} --once", status=None).stdout)
    running = explain(job)
    assert (running["state"], running["cpus"], running["time_limit_s"]) == ("RUNNING", 2, 3600)
    wait_for_end(job)
    ended = explain(job)
    assert (ended["state"], ended["nodes"], ended["mem_source"]) == ("COMPLETED", 1, "recording")
    assert ended["cpu_s"] == pytest.approx(float((HOME / f"model.o{job}").read_text()), abs=1)
    assert 200 * MIB < ended["mem_peak_bytes"] < 230 * MIB
    assert ended["functions"][0]["file"].endswith("work.py")
    assert "hunter2" not in json.dumps(running) + json.dumps(ended)
    # Its peak was resident memory, which says nothing of the address space that h_vmem limits.
    lines = [request["line"] for request in ended["advice"]["requests"]]
    assert lines[:2] == ["#$ -pe smp 1", "#$ -l h_vmem=2G"] and lines[2].startswith("#$ -l h_rt=")


def test_a_job_that_was_killed_at_its_limit_completes_with_the_corrected_script():
    job = submit("late", "-l h_rt=5", body="sextant record -- work.py 9 20 10")
    wait_for_end(job)
    killed = explain(job)
    assert killed["state"] == "TIMEOUT" and "Next time: -l h_rt=00:01:00" in killed["next_step"]
    shell(f"qacct -j {job} | sextant advise - --script late.sh --min-runs 1 > better.sh")
    assert "#$ -l h_rt=00:01:00\n" in (HOME / "better.sh").read_text()
    again = shell("qsub -terse better.sh").stdout.strip()
    wait_for_end(again)
    assert explain(again)["state"] == "COMPLETED"


def test_a_job_that_was_killed_for_memory_completes_with_the_corrected_script():
    job = submit("large", "-l h_vmem=100M", "-pe smp 2", body="work.py 4 5 120 & work.py 4 5 120; wait")
    wait_for_end(job)
    assert explain(job)["state"] == "OUT_OF_MEMORY"
    (HOME / "site.conf").write_text("gridengine.one_host = smp\n")
    shell(
        "sextant advise /var/lib/gridengine/default/common/accounting --script large.sh "
        "--min-runs 1 --config site.conf > better.sh"
    )
    assert re.search(r"h_vmem=[23]\d\dM\n", (HOME / "better.sh").read_text())
    again = shell("qsub -terse better.sh").stdout.strip()
    wait_for_end(again)
    assert explain(again)["state"] == "COMPLETED"


def test_a_deletion_is_no_kill_and_a_held_job_says_so():
    job = submit("unwanted", "-l h_rt=600", body="sleep 100")
    held = submit("held", f"-hold_jid {job}", body="true")
    wait_until(lambda: explain(job)["state"] == "RUNNING")
    assert "is held, or waits for another job" in explain(held)["verdict"]
    shell(f"qdel {held} {job}")
    wait_for_end(job)
    assert explain(job)["state"] == "CANCELLED"


def test_an_array_has_each_tasks_recording_and_the_cause_of_its_failure():
    job = submit(
        "sweep",
        "-t 1-3",
        body="""sextant record -- python3 -c "import time; time.sleep(1); 1 / ($SGE_TASK_ID - 2)" """,
    )
    wait_for_end(job, 3)
    assert "of 3 tasks, 1 failed" in explain(job)["verdict"]
    task = explain(f"{job}.2")
    assert task["mem_source"] == "recording" and "ZeroDivisionError" in task["output"]["reason"]
