"""`sextant record -- a | b` records only a. Slurm's variables are made up."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from harness import environment, sextant
from journal_codec import decode, encode, writers_in
from made_recordings import accounting, ranks, save
from record_support import RECORD, wait_until

MIB = 1024  # In KiB.
JOB = {
    "SLURM_JOB_ID": "7",
    "SLURMD_NODENAME": "node1",
    "SLURM_JOB_NUM_NODES": "1",
    "SLURM_CPUS_ON_NODE": "1",
    "SLURM_MEM_PER_NODE": "4096",
}
# Each runs until the file "stop" exists.
STAGES = {
    "big": "held = b'x' * (200 << 20)",
    "late": "open('started', 'w').close(); os.read(0, 1); held = b'x' * (200 << 20)",
}
SENTENCE = (
    "Only part of this job was recorded: {} ran beside it in a pipeline. Wrap the whole: sextant record -- sh"
)


def start_script(script):
    for name, work in STAGES.items():
        os.symlink(sys.executable, name)
        wait = "while not os.path.exists('stop'): time.sleep(0.02)"
        Path(f"{name}.py").write_text(f"import os, time\n{work}\n{wait}\n")
    Path("light").write_text("until [ -e stop ]; do echo line; sleep 0.1; done")
    variables = environment(R=shlex.join([*RECORD, "--interval", "0.1", "--"]), **JOB)
    return subprocess.Popen(["bash", "-c", script], env=variables, stdout=subprocess.DEVNULL)


def run_until(script, condition):
    with start_script(script) as run:
        try:
            wait_until(lambda: any(map(condition, writers_in("out"))))
        finally:
            Path("stop").touch()
    assert run.returncode == 0
    # A run of a second or two would get no advice anyway.
    (journal,) = Path("out").iterdir()
    records = decode(journal.read_bytes())[0]
    for _, _, fields in records:
        fields |= {
            key: 600 * value for key, value in fields.items() if key.endswith("_ms") and key != "wall_ms"
        }
    return report_on(encode(kind, writer, **fields) for kind, writer, fields in records)


def report_on(records):
    Path("a.journal").write_bytes(b"".join(records))
    report = sextant("job", "a.journal")
    return " ".join((report.stdout + report.stderr).split())


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("./big -S big.py | $R sh light", "big"),
        ("$R sh light | cat | (./big -S big.py; cat)", "big"),
        ("{ $R sh light; :; } 2>&1 | { ./big -S big.py; cat; }", "big"),
        ("$R sh light > >(./big -S big.py; cat)", "big"),
        ("mkfifo started; $R cat started | ./late -S late.py", "late"),
        ("$R sh light | { ./big -S big.py; cat; }", "big"),
    ],
)
def test_a_large_stage_that_was_not_recorded_is_named_and_nothing_is_cut(script, name):
    report = run_until(script, lambda writer: any(one["mem_peak_kib"] > 150 * MIB for one in writer["stage"]))
    assert SENTENCE.format(name) in report and "--mem=" not in report


@pytest.mark.parametrize(
    "script",
    [
        "./big -S big.py | cat & $R sh light | cat; wait",
        "{ ./big -S big.py & $R sh light; wait; } | cat",
        "$R sh light | $R sh -c './big -S big.py; cat'",
        """./big -S -c 'import os, subprocess; held = b"x" * (200 << 20)
subprocess.run(os.environ["R"] + " sh light", shell=True, capture_output=True)'""",
        "$R sh light | tee log | gzip | cat",
    ],
    ids=["another pipeline", "another writer", "both recorded", "a launcher that reads", "small stages"],
)
def test_other_neighbours_leave_the_advice(script):
    report = run_until(script, lambda writer: writer["sample"] and writer.total["time_ms"] > 1500)
    assert "Only part" not in report and "--mem=" in report


@pytest.mark.parametrize(("cpu_ms", "matters"), [(50_000, True), (3000, False)])
def test_a_stage_matters_by_its_share_of_a_cpu(cpu_ms, matters):
    records = [
        encode("start", 1, wall_ms=1_700_000_000_000, launch="a", node="n", command="a"),
        encode("sample", 1, time_ms=60_000, cpu_ms=60_000, mem_kib=100 * MIB),
        encode("stage", 1, time_ms=60_000, pid=5, name="xz\x1b", cpu_ms=cpu_ms, mem_peak_kib=8 * MIB),
        encode("stage", 1, time_ms=60_000, pid=6, name="tee", cpu_ms=200, mem_peak_kib=MIB),
        encode("end", 1, time_ms=60_000, exit_code=0),
    ]
    assert (SENTENCE.format(r"xz\x1b") in report_on(records)) == matters


@pytest.mark.parametrize(("stage_mib", "is_whole"), [(1, True), (1200, False)])
def test_one_cpu_is_advised_only_if_the_whole_pipeline_was_seen(stage_mib, is_whole):
    ((name, journal),) = ranks(1).items()
    writer = decode(journal)[0][0][1]
    stage = encode(
        "stage", writer, time_ms=30_000, pid=5, name="sort", cpu_ms=0, mem_peak_kib=stage_mib * MIB
    )
    folder = save({name: journal + stage})
    report = sextant("job", folder, accounting(("batch", 60, 0, 1), ("0", 60, 60, 100))).stdout
    assert ("Ask for one CPU" in report) == is_whole
