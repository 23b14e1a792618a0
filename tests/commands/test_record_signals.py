"""Each signal goes where it would have gone without the recorder, once."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import environment, need_tool
from journal_codec import writers_in
from record_support import (
    RECORD,
    members_of,
    processes_below,
    sampler_of,
    start,
    started_writer,
    state_of,
    wait_until,
)

# Prints each signal that it gets. Real-time signals queue, so a duplicate cannot hide.
LISTENER = [
    sys.executable,
    "-S",
    "-c",
    """
import os, signal
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP, signal.SIGRTMIN, signal.SIGRTMAX}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print(os.getpid(), flush=True)
while (got := signal.sigwait(wanted)) != signal.SIGRTMAX: os.write(1, b"%d\\n" % got)
""",
]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def as_slurms_task(proctrack):
    """A prefix for the command that is to be the task."""
    Path("slurm.conf").write_text(f"ProctrackType=proctrack/{proctrack}\n")
    return ["sh", "-c", 'SLURM_CONF=slurm.conf SLURM_JOB_ID=7 SLURM_TASK_PID=$$ exec "$@"', "-"]


LAUNCHERS = {
    "a shell": list,
    "mpirun": lambda: ["env", "PMI_RANK=0"],
    "Slurm": lambda: as_slurms_task("cgroup"),
    "Slurm, by group": lambda: as_slurms_task("pgid"),
}


@pytest.fixture(params=LAUNCHERS)
def job(request):
    """Starts a recorder that leads its group. Only under the last launcher does the command stay in it."""

    @contextlib.contextmanager
    def started(*command):
        with start(*command, prefix=LAUNCHERS[request.param](), **PIPES) as run:
            try:
                yield run
            finally:
                if run.poll() is None:
                    os.killpg(run.pid, signal.SIGKILL)

    return started


def rest_of(run):
    run.send_signal(signal.SIGRTMAX)
    return run.stdout.read().split(), run.wait()


@pytest.mark.parametrize("sampler", [None, signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("target", ["recorder", "every process", "group"])
def test_a_signal_arrives_once_whatever_has_become_of_the_sampler(job, target, sampler):
    with job(*LISTENER) as run:
        run.stdout.readline()
        started_writer()
        pids = {"recorder": [run.pid], "every process": [*processes_below(run.pid), run.pid]}
        if sampler:
            os.kill(sampler_of(run.pid), sampler)
        for number in (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGRTMIN):
            for pid in pids.get(target, [-run.pid]):
                with contextlib.suppress(ProcessLookupError):  # The probe for GPUs soon ends.
                    os.kill(pid, number)
            assert int(run.stdout.readline()) == number
        assert rest_of(run) == ([], 0)
        assert ("the sampler got signal 9" in run.stderr.read()) == (sampler == signal.SIGKILL)
    if not sampler:
        assert signal.SIGTERM in [sample.get("signal") for sample in writers_in("out")[0]["sample"]]


def test_signals_in_quick_succession_all_arrive(job):
    with job(*LISTENER) as run:
        run.stdout.readline()
        for pid in [run.pid, -run.pid, -run.pid] * 7:
            os.kill(pid, signal.SIGRTMIN)
            time.sleep(0.01)
        assert rest_of(run) == ([str(signal.SIGRTMIN.value)] * 21, 0)


def test_a_signal_reaches_the_commands_child_only_if_it_was_sent_to_the_group(job):
    with job("sh", "-c", 'trap "echo shell" USR1 TERM; "$@" & until wait; do :; done', "-", *LISTENER) as run:
        child = int(run.stdout.readline())
        os.kill(run.pid, signal.SIGTERM)
        assert run.stdout.readline() == "shell\n"
        os.killpg(run.pid, signal.SIGUSR1)
        assert {run.stdout.readline(), run.stdout.readline()} == {"shell\n", f"{signal.SIGUSR1.value}\n"}
        os.kill(child, signal.SIGRTMAX)
        assert (run.stdout.read(), run.wait()) == ("", 0)


def bare_and_recorded(launcher, script):
    """The launcher's "$@" is the script."""
    commands = [["bash", "-c", launcher, "-", *how, "bash", "-c", script] for how in ([], [*RECORD, "--"])]
    how = {"env": environment(), "stdout": subprocess.PIPE, "text": True, "timeout": 60}
    return [subprocess.run(command, start_new_session=True, **how).stdout for command in commands]


@pytest.mark.parametrize("job_control", ["set -m", "set +m"])
@pytest.mark.parametrize(
    "sender", ["kill -USR1 $PPID", 'sh -c "(kill -USR1 $PPID) &" | cat', "(kill -USR1 $PPID)"]
)
def test_a_signal_for_the_parent_reaches_the_launcher_from_any_descendant(sender, job_control):
    launcher = f'{job_control}; trap "echo told" USR1; "$@"; echo status $?'
    assert bare_and_recorded(launcher, f"{sender}; echo finished") == ["finished\ntold\nstatus 0\n"] * 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_for_the_commands_children_reaches_them_and_not_the_launcher(number):
    os.mkfifo("ready")
    launcher = f'"$@" & read < ready; {need_tool("pkill")} -{number} -P $!; wait $!; echo status $?'
    script = (
        "sleep 50 & until read name < /proc/$!/comm; [ $name = sleep ]; do :; done; echo > ready; wait $!"
    )
    assert bare_and_recorded(launcher, script) == [f"status {128 + number}\n"] * 2


@pytest.mark.parametrize("launcher", list(LAUNCHERS)[:3])
def test_a_script_that_leads_its_session_can_kill_its_group(launcher):
    script = "trap 'trap - TERM; kill -- -$$ && echo missed' EXIT; (sleep 5; echo left) & echo started"
    assert bare_and_recorded(f'exec {shlex.join(LAUNCHERS[launcher]())} "$@"', script) == ["started\n"] * 2


def test_slurms_first_task_can_kill_the_others_in_its_group():
    launcher = f'(sleep 5; echo left) & exec {shlex.join(as_slurms_task("cgroup"))} "$@"'
    assert bare_and_recorded(launcher, "echo started; kill -- -$$") == ["started\n"] * 2


@pytest.mark.parametrize(
    ("conf", "stays"),
    [
        ("ProctrackType=proctrack/pgid", True),
        ("proctracktype = pgid # as on a Mac", True),
        ("Include more.conf", True),
        (None, True),
        ("Include more.conf\nProctrackType=proctrack/linuxproc", False),
        ("#ProctrackType=proctrack/pgid", False),  # The default is cgroup.
    ],
)
def test_a_task_stays_in_its_group_if_slurm_may_measure_it_by_that(conf, stays):
    prefix = as_slurms_task("")
    Path("slurm.conf").write_text(conf) if conf else os.remove("slurm.conf")
    with start("sh", "-c", "echo $$; read line", prefix=prefix, **PIPES) as run:
        command = int(run.stdout.readline())
        assert os.getpgid(command) == (run.pid if stays else command)


def test_a_task_runs_though_slurms_configuration_cannot_be_opened_in_time():
    prefix = as_slurms_task("cgroup")
    os.remove("slurm.conf")
    os.mkfifo("slurm.conf")  # Opening it hangs, as on a dead server.
    with start("sh", "-c", "ps -o pgid= $$; exit 7", prefix=prefix, **PIPES) as run:
        assert (int(run.communicate(timeout=60)[0]), run.returncode) == (run.pid, 7)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_launcher_can_clean_up_its_group_after_the_command_has_ended(job, number):
    with job("sh", "-c", "sleep 100 >&- 2>&- & echo $!") as run:
        child = int(run.communicate(timeout=60)[0])
    assert state_of(child) in ("S", "R", "D")
    os.killpg(run.pid, number)
    wait_until(lambda: state_of(child) in ("gone", "Z"))
    wait_until(lambda: not members_of(run.pid))


def test_outside_a_launchers_job_nothing_of_the_recorder_stays_with_a_daemon():
    with start("sh", "-c", "sleep 100 >&- 2>&- & echo $!", **PIPES) as run:
        child = int(run.communicate(timeout=60)[0])
    wait_until(lambda: not members_of(run.pid))
    assert state_of(child) == "S"
    os.kill(child, signal.SIGKILL)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_mpirun_reaches_a_rank_that_runs_under_timeout(number):
    with start("timeout", 100, "sh", "-c", "echo $$; exec sleep 100", env={"PMI_RANK": "0"}, **PIPES) as run:
        program = int(run.stdout.readline())
        os.killpg(run.pid, number)
        wait_until(lambda: state_of(program) in ("gone", "Z"))


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP])
def test_a_group_stops_and_goes_on_as_a_whole(job, number):
    with job("sh", "-c", "sleep 50 >&- 2>&- & echo $!; read line; kill $!; exit 4") as run:
        child = int(run.stdout.readline())
        for _ in range(2):
            os.killpg(run.pid, number)
            assert os.WSTOPSIG(os.waitpid(run.pid, os.WUNTRACED)[1]) == number
            wait_until(lambda: state_of(child) == "T")
            os.killpg(run.pid, signal.SIGCONT)
            wait_until(lambda: state_of(child) == "S")
        run.communicate("\n", timeout=60)
        assert run.returncode == 4


@pytest.mark.parametrize("through", ["recorder", "command"])
def test_the_launcher_sees_a_command_stop_itself_and_either_pid_continues_it(job, through):
    with job("sh", "-c", "echo $$; kill -STOP $$; exit 4") as run:
        command = int(run.stdout.readline())
        assert os.WSTOPSIG(os.waitpid(run.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
        os.kill(run.pid if through == "recorder" else command, signal.SIGCONT)
        assert run.wait(60) == 4


def test_a_command_that_no_shell_could_continue_does_not_stop():
    assert bare_and_recorded('exec "$@"', "kill -TSTP $$; echo went on") == ["went on\n"] * 2


@pytest.mark.parametrize("whole_group", [False, True])
def test_kill_9_leaves_what_it_would_have_and_a_journal_without_an_end(job, whole_group):
    with job("sh", "-c", "sleep 50 >&- 2>&- & echo $!; wait") as run:
        child = int(run.stdout.readline())
        started_writer()
        others = set(processes_below(run.pid)) - {child}
        os.kill(-run.pid if whole_group else run.pid, signal.SIGKILL)
        run.wait()
    wait_until(lambda: all(state_of(pid) in ("gone", "Z") for pid in others))
    if not whole_group:
        assert state_of(child) in ("S", "R", "D")
        os.kill(child, signal.SIGKILL)
    wait_until(lambda: state_of(child) in ("gone", "Z"))
    (writer,) = writers_in("out")
    assert writer.start["command"] == "sh" and writer["end"] == []
