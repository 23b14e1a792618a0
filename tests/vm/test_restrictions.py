"""What an ordinary user gets under Yama's scope 1, and where perf is restricted or forbidden."""

from pathlib import Path

import pytest

from vm_support import HOME, VERSION, Job

pytestmark = pytest.mark.skipif(VERSION == 1, reason="skipped: the same as with cgroups of version 2")

PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
SCRIPT = """import time
def crunch():
    until = time.process_time() + 4
    while time.process_time() < until:
        for _ in range(10000):
            pass
crunch()
"""


@pytest.fixture(params=[2, 3])
def paranoid(request):
    assert Path("/proc/sys/kernel/yama/ptrace_scope").read_text() == "1\n"
    PARANOID.write_text(str(request.param))
    yield request.param
    PARANOID.write_text("2")


def functions_and_refusals(launcher, command):
    job = Job(launcher, command)
    assert job.finish() == "COMPLETED"
    report = job.report()
    print(report["cpu_s"], report["functions"][:3], report["recording"], job.output())
    assert report["cpu_s"] >= 4
    return str(report["functions"]), str(report["recording"]["refused"])


def test_compiled_functions_need_perf(paranoid):
    functions, refused = functions_and_refusals("script", "work spin 4")
    assert ("spin" in functions, "perf" in refused) == (paranoid == 2, paranoid == 3)


def test_pythons_functions_are_read_by_its_parent(paranoid):
    (HOME / "script.py").write_text(SCRIPT)
    functions, refused = functions_and_refusals("script", "/usr/bin/python3 -IS script.py")
    assert "crunch" in functions
    assert ("perf" in refused) == (paranoid == 3)


def test_yama_keeps_pythons_functions_from_a_task_prolog():
    (HOME / "script.py").write_text(SCRIPT)
    functions, refused = functions_and_refusals("prolog", "/usr/bin/python3 -IS script.py")
    assert "crunch" not in functions and "_PyEval_EvalFrameDefault" in functions
    assert "python" in refused
