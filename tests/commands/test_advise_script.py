"""`sextant advise --script`. tests/cluster/test_scripts.py gives its results to a real sbatch."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import need_tool, sextant
from made_histories import HOUR, alike, history

# Five runs of 40 minutes and 5 GiB call for an hour and 6 GiB.
BUSY = alike()
BODY = 'echo "#SBATCH --time=9"\n#SBATCH --mem=1T\n./fit  \t\n'


def advise(script, dump=BUSY, *arguments, status=0):
    Path("job.sh").write_text(script)
    return sextant("advise", "-", "--script", "job.sh", *arguments, stdin=dump, status=status)


def corrected(options, dump=BUSY, body=BODY):
    head = "#!/bin/bash\n#SBATCH -J fit\n#SBATCH "
    text = advise(f"{head}{options}\n{body}", dump).stdout
    assert text.startswith(head)
    assert text.endswith("\n" + body)
    return text[len(head) : -len(body) - 1]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("--time=10:00:00 --mem=32G -c8", "--time=01:00:00 --mem=6G -c8"),
        ("-t 600 --mem 32000 -c 8  # -t 5", "-t 01:00:00 --mem 6G -c 8  # -t 5"),
        ("-Ht0-10 -c8 --mem='32gb'#x", "-Ht01:00:00 -c8 --mem=6G#x"),
        ('"--time=600:00" --mem-per-c=4G --cpus-per-t 8', "--time=01:00:00 --mem-per-c=768M --cpus-per-t 8"),
        ("-t 5 -t 10:00:00 --comment --mem=3 --mem=32G", "-t 5 -t 01:00:00 --comment --mem=3 --mem=6G"),
        ("-p short -t\n#SBATCH 600 --mem=6G", "-p short -t\n#SBATCH 01:00:00 --mem=6G"),
        ("-n 8 --mem-per-cpu=4G -t 600", "-n 8 --mem-per-cpu=768M -t 01:00:00"),
        ("-c8", "-c8\n#SBATCH --time=01:00:00\n#SBATCH --mem=6G"),
        ("-n8 -t60", "-n8 -t60\n#SBATCH --mem-per-cpu=768M"),
        ("-t UNLIMITED --mem=0", "-t 01:00:00 --mem=0"),
        ("-t 600 --exclusive", "-t 01:00:00 --exclusive"),
        ("-t 600 --time-min=2:00:00 --mem=6G", "-t 02:00:00 --time-min=2:00:00 --mem=6G"),
        ("-t 600 --signal=B:USR1@600 --mem=6G", "-t 01:10:00 --signal=B:USR1@600 --mem=6G"),
        ("-t {time} --mem={mem}", "-t {time} --mem={mem}"),
        ("-t 30 --mem=4G", "-t 01:00:00 --mem=6G"),
    ],
)
def test_only_the_values_change(given, expected):
    assert corrected(given) == expected


@pytest.mark.parametrize(("asked", "told"), [("12G", "2G"), ("2G", "500M")])
def test_a_cut_that_is_held_back_says_what_the_runs_needed(asked, told):
    result = advise(f"#!/bin/sh\n#SBATCH -J fit --mem={asked}\n./fit\n", alike(mem=asked, rss="260M"))
    assert f"--mem={told}\n" in result.stdout
    enough = re.search(r"next input may be larger; (\d+)M would do", result.stderr)
    assert 260 * 1.2 <= int(enough[1]) <= 350


def test_a_whole_cut_needs_no_excuse():
    notes = advise("#!/bin/sh\n#SBATCH -J fit --mem=32G\n./fit\n").stderr
    assert "32G becomes 6G, from 5 runs\n" in notes


def test_memory_is_not_cut_for_more_tasks_on_a_node_than_ever_ran():
    assert corrected("-t 60 --mem=64G -N1 -n32") == "-t 60 --mem=64G -N1 -n32"


def test_fewer_cpus_get_more_time_and_the_same_memory():
    # At worst the 80 CPU minutes were 10 minutes on all 8 CPUs, and take 30 minutes longer on 2.
    dump = alike(busy=2)
    assert corrected("-c 8 -t 600 --mem-per-cpu=4G", dump) == "-c 2 -t 01:30:00 --mem-per-cpu=3G"
    unsampled = alike(busy=2, rss="")
    assert corrected("-c 8 -t 600 --mem-per-cpu=4G", unsampled) == "-c 2 -t 01:30:00 --mem-per-cpu=16G"


@pytest.mark.parametrize(
    ("options", "body"),
    [
        ("-n 4 -c 2", "./fit\n"),
        ("-c 8", "mpirun -np 8 ./fit\n"),
        ("-c 8", "srun \\\n  --cpus-per-task=8 ./fit\n"),
        ("-c 8 --exclusive", "./fit\n"),
    ],
)
def test_cpus_stay_where_the_script_depends_on_them(options, body):
    assert corrected(f"{options} -t 600 --mem=32G", alike(busy=2), body) == f"{options} -t 01:00:00 --mem=6G"


def test_memory_stays_where_an_srun_asks_for_its_own():
    assert corrected("-t 60 --mem=32G", body="srun --mem=30G ./fit\n") == "-t 60 --mem=32G"
    assert corrected("-t 60 --mem=32G", body="srun --mem=$SLURM_MEM_PER_NODE ./fit\n") == "-t 60 --mem=6G"


def test_memory_per_cpu_and_per_gpu_on_several_nodes():
    dump = alike(
        nodes=2, tasks=8, rss="1G", gres=",gres/gpu=4"
    )  # 4.8 GiB for each node's 4 tasks and 2 GPUs.
    assert corrected("-n8 -t60 --mem-per-cpu=4G", dump) == "-n8 -t60 --mem-per-cpu=1280M"
    assert corrected("-N2 -n8 -t60 --mem-per-gpu=8G", dump) == "-N2 -n8 -t60 --mem-per-gpu=2560M"


def test_a_request_that_ran_out_is_raised():
    dump = history(*[{}] * 5, {"state": "TIMEOUT", "seconds": 10 * HOUR}, {"state": "OUT_OF_MEMORY"})
    assert corrected("-t 600 --mem-per-cpu=4G -c8", dump) == "-t 20:00:00 --mem-per-cpu=8G -c8"


def test_the_name_is_the_files_unless_given_and_numbers_do_not_count():
    assert "-t 01:00:00" in advise("#!/bin/sh\n#SBATCH -t 600\n", alike(name="job.sh")).stdout
    assert "-t 01:00:00" in advise('#!/bin/sh\n#SBATCH -t 600 -J "a b_7"\n', alike(name="a b_12")).stdout


@pytest.mark.parametrize(
    ("options", "dump", "reason"),
    [
        ("-J other -t 600", BUSY, "no ended job named other"),
        ("-J fit -t 600", alike(4), "--min-runs"),
        ("-J fit -t 600\n#SBATCH hetjob\n#SBATCH -n1", BUSY, "heterogeneous"),
    ],
)
def test_a_script_without_advice_comes_back_whole_with_the_reason(options, dump, reason):
    script = f"#!/bin/sh\n#SBATCH {options}\ntrue"
    result = advise(script, dump)
    assert result.stdout == script
    assert reason in result.stderr
    assert advise(script, dump, "--diff").stdout == ""


def test_the_runs_of_two_other_users_are_not_mixed():
    dump = history(*[{"user": "u1"}, {"user": "u2", "seconds": 4800}] * 5)
    script = "#!/bin/sh\n#SBATCH -J fit -t 600\n"
    assert "--user" in advise(script, dump, status=2).stderr
    assert "-t 02:00:00" in advise(script, dump, "--user", "u2").stdout


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo\n", "line 1: not a batch script"),
        ("#!/bin/sh\n#SBATCH -J 'fit\n", "line 2: a quote"),
        ("#!/bin/sh\n\n#SBATCH --time\n", "line 3: --time lacks"),
        pytest.param("#!/bin/sh\n" + "#" * 2**22, "is over 4 MiB", id="too large"),
    ],
)
def test_what_sbatch_would_refuse_is_named(script, cause):
    result = advise(script, status=1)
    assert (result.stdout, f"job.sh: {cause}" in result.stderr) == ("", True)


@pytest.mark.parametrize(
    "script",
    [
        "#!/bin/sh\n#SBATCH -J fit",
        "#!/bin/sh\n#SBATCH -J fit -t 600\n",
        "#!/bin/sh\n"
        + "# a\n" * 5
        + "#SBATCH -t 600\n"
        + "\n" * 9
        + "#SBATCH -J fit\n"
        + "true\n" * 5
        + "exit",
    ],
)
def test_the_diff_turns_the_script_into_the_corrected_one(script):
    whole = advise(script).stdout
    diff = advise(script, BUSY, "--diff").stdout
    subprocess.run([need_tool("patch"), "--fuzz=0", "-p0"], input=diff, text=True, check=True)
    assert Path("job.sh").read_text() == whole != script


@pytest.mark.parametrize(("name", "header"), [("job.sh", "--- job.sh"), ("my job.sh", "--- my job.sh\t")])
def test_the_diff_ends_a_name_with_a_tab_only_where_patch_needs_it(name, header):
    Path(name).write_text("#!/bin/sh\n#SBATCH -J fit -t 600 --mem=6G\n")
    diff = sextant("advise", "-", "--script", name, "--diff", stdin=BUSY).stdout
    assert diff.splitlines()[0] == header
    subprocess.run([need_tool("patch"), "--batch", "-p0"], input=diff, text=True, check=True)
    assert "-t 600" not in Path(name).read_text()


def test_bytes_of_any_encoding_are_kept_and_the_script_is_never_the_output():
    script = b"#!/bin/sh\n# caf\xe9\n#SBATCH -J fit -t 600 --mem=6G\nprintf 'a\rb'\r\n"
    Path("job.sh").write_bytes(script)
    sextant("advise", "-", "--script", "job.sh", "-o", "new.sh", stdin=BUSY)
    assert Path("new.sh").read_bytes() == script.replace(b"600", b"01:00:00")
    sextant("advise", "-", "--script", "job.sh", "-o", "job.sh", stdin=BUSY, status=2)


@pytest.mark.parametrize(("seconds", "is_cut"), [(15, False), (600, True)])
def test_cpus_that_stay_for_want_of_evidence_are_named(seconds, is_cut):
    script = "#!/bin/bash\n#SBATCH -J fit -c 8 -t 600 --mem=32G\n./fit\n"
    result = advise(script, alike(seconds=seconds, busy=2))
    assert ("-c 2 " in result.stdout) == is_cut
    assert ("--cpus-per-task is left as it is: a run of under 20 s" in result.stderr) != is_cut
