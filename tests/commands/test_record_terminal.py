"""What is typed at an interactive shell has the same effect with the recorder as without it."""

import contextlib
import os
import pty
import re
import select
import shlex
import signal
import sys
from pathlib import Path

import pytest

from harness import environment
from record_support import RECORD, wait_until

PROMPT = "ready> "
CTRL_C, CTRL_Z, CTRL_BACKSLASH = "\x03", "\x1a", "\x1c"
# Answers each line in capitals.
ECHO = """import os, signal
print("STARTED", flush=True)
while (line := input()) != "quit":
    if line == "suspend": signal.raise_signal(signal.SIGTSTP)
    if line == "suspend all": os.kill(0, signal.SIGTSTP)
    print(line.upper(), flush=True)
"""
COUNT = """import signal
wanted = {signal.SIGINT, signal.SIGQUIT}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("STARTED", flush=True)
while signal.sigwait(wanted) == signal.SIGINT: print("INTERRUPTED", flush=True)
"""


class Shell:
    def __init__(self, record):
        Path("echo.py").write_text(ECHO)
        variables = {"PS1": PROMPT, "TERM": "dumb", "HISTFILE": "", "R": record, "PY": f"{sys.executable} -S"}
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], environment(**variables))
        self.screen, self.read_to = "", 0
        self.type("", PROMPT)

    def type(self, keys, *expected):
        """Then waits for each pattern in turn."""
        os.write(self.terminal, keys.encode())
        for pattern in expected:
            while not (found := re.compile(pattern).search(self.screen, self.read_to)):
                assert select.select([self.terminal], [], [], 30)[0], f"no {pattern!r} in:\n{self.screen}"
                self.screen += os.read(self.terminal, 4096).decode()
            self.read_to = found.end()

    def suspend(self, keys=CTRL_Z):
        self.type(keys, "Stopped", PROMPT)
        # Until it has stopped, a program could still read what is typed for the shell.
        wait_until(
            lambda: all(state == "T" or "sextant" in name for name, state in self.processes().values())
        )

    def status_is(self, status):
        self.type("echo status=$?\n", f"status={status}\r", PROMPT)

    def processes(self):
        """The name and state of each in its session that is alive, but for itself."""
        found = {}
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                name, fields = path.read_text(errors="replace").rsplit(")", 1)
                state, _, _, session = fields.split()[:4]
                if int(session) == self.pid != int(path.parent.name) and state != "Z":
                    found[int(path.parent.name)] = name, state
        return found


@pytest.fixture(params=[0, 2, 1], ids=["bare", "nested", "recorded"])
def shell(request):
    """In which $R is the recorder, or nothing."""
    started = Shell(shlex.join([*RECORD, "--"] * request.param))
    yield started
    for pid in [*started.processes(), started.pid]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    os.waitpid(started.pid, 0)
    os.close(started.terminal)


@pytest.mark.parametrize(
    "line", ["$PY echo.py", "$PY echo.py | cat", "timeout 50 $PY echo.py | cat", "timeout 50 $PY echo.py"]
)
def test_a_program_reads_the_terminal_and_is_suspended_and_resumed(shell, line):
    shell.type(f"$R {line}\n", "STARTED")
    shell.type("one\n", "ONE")
    shell.suspend()
    shell.type("fg\ntwo\n", "TWO")
    shell.type("quit\n", PROMPT)
    shell.status_is(0)


@pytest.mark.parametrize("after", ["| (trap '' INT QUIT; cat)", ""])
def test_ctrl_c_arrives_once(shell, after):
    Path("count.py").write_text(COUNT)
    shell.type(f"$R $PY count.py {after}\n", "STARTED")
    shell.type(CTRL_C, "INTERRUPTED")
    shell.type(CTRL_BACKSLASH, PROMPT)
    assert shell.screen.count("INTERRUPTED") == 1


@pytest.mark.parametrize("first", ["echo started", "read line; echo started"])
def test_ctrl_c_ends_a_whole_pipeline(shell, first):
    # Python acts on a signal that comes just before a sleep only after it, so the sleeps are short.
    second = "$PY -c 'import time; print(input().upper()); [time.sleep(0.05) for _ in range(999)]'"
    shell.type(f"$R sh -c '{first}; exec sleep 50' | {second}\n" + "\n" * ("read" in first), "STARTED")
    shell.type(CTRL_C, "KeyboardInterrupt", PROMPT)
    wait_until(lambda: not shell.processes())


def test_a_pager_after_the_command_can_read_the_terminal_too(shell):
    shell.type(
        "$R sh -c 'head -1; exec sleep 50' | (head -1; head -1 < /dev/tty) | $PY -u echo.py\n", "STARTED"
    )
    shell.type("one\n", "ONE")
    shell.type("two\n", "TWO")


@pytest.mark.parametrize(("how", "after"), [("suspend all", "| cat"), ("suspend all", ""), ("suspend", "")])
def test_a_program_that_suspends_itself_gives_the_prompt_back(shell, how, after):
    shell.type(f"$R $PY echo.py {after}\n", "STARTED")
    shell.suspend(f"{how}\n")
    shell.type("fg\n", how.upper())
    shell.type("quit\n", PROMPT)
    shell.status_is(0)


def test_a_recorded_shell_runs_jobs_and_suspends(shell):
    shell.type("PS1='inner> ' $R bash --norc --noediting -i\n", "\ninner> ")
    shell.type("$PY echo.py\n", "STARTED")
    shell.type(CTRL_Z, "Stopped", "inner> ")
    shell.type("suspend\n", "Stopped", PROMPT)
    shell.type("fg\n", "inner> ")
    shell.type("fg\none\n", "ONE")
    shell.type("quit\n", "inner> ")
    shell.type("exit 3\n", PROMPT)
    shell.status_is(3)


@pytest.mark.parametrize("after", ["& wait", "| cat", ""])
def test_a_script_cleans_up_by_killing_its_group(shell, after):
    Path("group.sh").write_text("trap 'kill -- -$$' EXIT\nsleep 100 & sleep 100 &\n")
    shell.type(f"$R bash group.sh {after}\n", PROMPT)
    wait_until(lambda: not shell.processes())


def test_a_background_job_stops_to_read_and_gets_the_terminal_with_fg(shell):
    shell.type("set -b; $R $PY echo.py &\n", "STARTED", "Stopped")
    shell.type("fg\none\n", "ONE")


def test_a_running_background_job_gets_the_terminal_with_fg(shell):
    os.mkfifo("go")
    shell.type("$R timeout 50 sh -c 'echo $((6 * 7)); cat go; exec $PY echo.py' &\n", "42\r")
    shell.type("fg\n")
    wait_until(lambda: os.tcgetpgrp(shell.terminal) != shell.pid)
    Path("go").write_text("")
    shell.type("one\n", "ONE")


@pytest.mark.parametrize("ending", ["kill %1\n", "kill -9 %1\n", "kill -HUP $$\n", "kill -9 $$\n"])
def test_a_stopped_job_can_be_ended_with_all_its_processes(shell, ending):
    shell.type("$R sh -c 'sleep 100 & $PY echo.py'\n", "STARTED")
    shell.suspend()
    shell.type(ending)
    wait_until(lambda: not shell.processes())
