"""The progress line, on a pseudo-terminal."""

import contextlib
import os
import pty
import subprocess
import time

import pytest

from harness import BINARY, environment

ROWS = 200_000


def shown_during_slow_input(flags, settings):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [BINARY, "usage", "-", *flags],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=environment(**{"TERM": "xterm", "NO_COLOR": "", **settings}),
    ) as process:
        os.close(terminal)
        process.stdin.write(b"JobID|User|State|Elapsed|AllocCPUS\n")
        for first, pause in ((1, 1.1), (1 + ROWS, 0)):
            rows = (b"%d|ann|COMPLETED|01:00:00|4\n" % job for job in range(first, first + ROWS))
            process.stdin.write(b"".join(rows))
            time.sleep(pause)  # Work of under a second shows no progress.
    assert process.returncode == 0
    shown = b""
    with open(screen, "rb", buffering=0) as reader, contextlib.suppress(OSError):
        while piece := reader.read(4096):
            shown += piece
    return shown.decode()


@pytest.mark.parametrize("settings", [{}, {"NO_COLOR": "1"}])
def test_progress_is_drawn_and_then_wiped(settings):
    shown = shown_during_slow_input([], settings)
    assert "\rReading standard input: " in shown
    assert "\r\x1b[K" in shown[shown.rindex("Reading") :]


@pytest.mark.parametrize(("flags", "settings"), [(["-q"], {}), ([], {"TERM": "dumb"})])
def test_progress_can_be_turned_off(flags, settings):
    assert "\x1b" not in shown_during_slow_input(flags, settings)
