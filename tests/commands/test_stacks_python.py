"""Python's stacks, on this Python and on each that SEXTANT_PYTHONS names, with spaces between."""

import os
import re
import shutil
import sys

import pytest

from harness import sextant, sextant_csv
from record_support import PROGRAMS, need_perf_buffers

SECONDS = 0.3
PATHS = [
    r"<module>;main;größe;spin",
    r"<module>;main;generator;spin",
    r"<module>;main;(Cell\.)?__init__;spin",
    r"<module>;main;run;.*_run;coroutine;spin",
    r";(deep;){20,}spin",
    r"<module>;main;brief_calls;fib;fib;fib",
    r"<module>;main;replaced;<module>;made_a;spin",
    r"<module>;main;replaced;<module>;made_b;spin",
    r"<module>;main;replaced;<module>;made_c;spin",
    r"<module>;main;once_found;in_child;spin",
    r"_bootstrap_inner;(Thread\.)?run;once_found;in_thread;spin",
]


@pytest.mark.parametrize("python", [*os.environ.get("SEXTANT_PYTHONS", "").split(), sys.executable])
def test_each_kind_of_frame_gets_its_time(python):
    need_perf_buffers()
    script = shutil.copy(PROGRAMS / "python_kinds.py", "軌道.py")
    output = sextant("record", "-o", "out", "--", python, script, SECONDS).stdout
    folded = [line.rsplit(" ", 1) for line in sextant("stacks", "out").stdout.splitlines()]

    in_interpreter = (
        [r"main;Interpreter\.exec;<module>;in_interpreter"] if "has interpreters" in output else []
    )
    for path in PATHS + in_interpreter:
        seconds = sum(int(ms) for stack, ms in folded if re.search(path, stack)) / 1000
        # Each rests on 15 to 30 samples.
        assert SECONDS / 4 < seconds < SECONDS * 1.75, path

    hottest = sextant_csv("job", "out", "--table", "functions")[0]
    lines = (PROGRAMS / "python_kinds.py").read_text().splitlines()
    assert hottest["function"] == "spin" and hottest["file"].endswith(script)
    assert lines[int(hottest["line"]) - 1].endswith("# hottest")
