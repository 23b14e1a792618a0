"""The stacks of `sextant record` beside perf and py-spy, as an ordinary user.

Needs micromamba, for py-spy and pandas, and Debian's compilers, Open MPI, perf and LAMMPS, which it installs
if it may. The machine must be otherwise idle, with two cores or more.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Bench
from lab import ROOT, Lab, Words, monitor_cpu_ms, monitor_mib

KNOWN = ROOT / "tests/data/profiled-programs"
OWN = ROOT / "bench/programs"
SECONDS = 30
WITHIN_POINTS = 6
# The recorder samples twice as often in its first 5 s, and starts up then.
SETTLED_S = 6
PAIRS, TURNS, TURN_S = 8, 20, 0.2
T_95 = 2.365  # Student's, for 8 pairs.
Shares = dict[str, float]


def prepare(lab: Lab) -> None:
    for source in [*KNOWN.glob("*.py"), *OWN.glob("*.py")]:
        shutil.copy(source, lab.folder)
    lab.build("callers", KNOWN / "callers.c", ["cc", "-g", "-fomit-frame-pointer"])
    lab.build("templates", KNOWN / "templates.cpp", ["g++", "-g", "-fomit-frame-pointer"])
    lab.build("heat", KNOWN / "heat.f90", ["gfortran", "-g", "-fomit-frame-pointer", "-fno-inline"])
    lab.build("libquadrature.so", KNOWN / "quadrature.c", ["cc", "-g", "-shared", "-fPIC"])
    lab.build("counted", OWN / "counted.c", ["cc", "-g"])
    lab.build("counted_mpi", OWN / "counted.c", ["mpicc", "-g", "-DWITH_MPI"])


def output_of(lab: Lab, command: Words) -> str:
    return str(
        subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True, **lab.user).stdout
    )


@contextlib.contextmanager
def running(lab: Lab, command: Words) -> Iterator[int]:
    with subprocess.Popen(
        list(map(str, command)), start_new_session=True, stdout=subprocess.DEVNULL, **lab.user
    ) as run:
        try:
            yield run.pid
        finally:
            for pid in [run.pid, *processes_below(run.pid)]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def processes_below(pid: int) -> dict[int, str]:
    found: dict[int, str] = {}
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, children.read_text().split()):
                found |= {child: Path(f"/proc/{child}/comm").read_text().strip(), **processes_below(child)}
    return found


def shares_in(folded: str, pick: Callable[[list[str]], list[str]]) -> Shares:
    """Of the lines for which `pick` gives any names, the share of each name."""
    counts: Counter[str] = Counter()
    total = 0
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        names = set(pick(stack.split(";")))
        counts.update(dict.fromkeys(names, int(count)))
        total += int(count) if names else 0
    return {name: count / total for name, count in counts.items()}


def our_stacks(bench: Bench, lab: Lab) -> str:
    return subprocess.check_output([bench.sextant, "stacks", lab.folder / "out"], text=True)


def shares_row(bench: Bench, work: str, ours: Shares, judge: str, theirs: Shares) -> None:
    error = 100 * max(abs(ours.get(name, 0) - share) for name, share in theirs.items())
    both = [", ".join(f"{shares.get(name, 0):.0%}" for name in theirs) for shares in (ours, theirs)]
    bench.row(
        work,
        both[0],
        f"{judge} {both[1]}",
        f"{error:.1f} points",
        f"within {WITHIN_POINTS}",
        error < WITHIN_POINTS,
    )


def measure_shares(bench: Bench, lab: Lab) -> None:
    python = lab.peers / "bin/python"
    cases: dict[str, Words] = {
        "C": ["./callers"],
        "C++": ["./templates"],
        "Fortran": ["./heat"],
        "Python": [python, "pure.py"],
        "Python over C": [python, "native.py"],
    }
    for language, program in cases.items():
        truth = json.loads(output_of(lab, [*lab.ours(), *program, SECONDS]))
        found = shares_in(our_stacks(bench, lab), lambda stack: stack)
        ours = {name: sum(share for full, share in found.items() if name in full) for name in truth}
        shares_row(bench, f"Functions' shares in {language}, over {SECONDS} s", ours, "its own clock", truth)


def measure_agreement(bench: Bench, lab: Lab) -> None:
    """The peer watches the same run."""
    melt = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (lab.folder / "in.melt").write_text(re.sub(r"(?m)^run.*", "run 20000", melt))
    perf: Words = ["perf", "record", "-q", "-e", "cpu-clock:u", "-F", 997, "-m", 16, "-o", "perf", "--"]
    output_of(lab, [*lab.ours(), *perf, "lmp", "-in", "in.melt", "-log", "none"])
    by_symbol = ["--stdio", "--comms", "lmp", "--sort", "symbol", "--percentage", "relative"]
    report = output_of(lab, ["perf", "report", "-i", "perf", *by_symbol])
    theirs = {name: float(share) / 100 for share, name in re.findall(r"([\d.]+)% +\[\.\] (\S+)", report)[:3]}
    ours = shares_in(our_stacks(bench, lab), lambda stack: stack[-1:] if stack[0] == "lmp" else [])
    shares_row(bench, "The three hottest functions of LAMMPS", ours, "perf", theirs)

    scripts = {"frames": ["load", "enrich", "summarise", "tidy"], "arrays": ["match", "spectrum", "rank"]}
    for (script, names), library in zip(scripts.items(), ("pandas", "NumPy"), strict=True):
        # With --nonblocking, py-spy drops a third of its samples, and more in some functions than in others.
        spy: Words = [lab.peers / "bin/py-spy", "record", "-f", "raw", "-o", "spied", "--"]
        program: Words = [lab.peers / "bin/python", f"{script}.py", SECONDS]
        # py-spy now and then fails to reap the program, once it has written its file.
        subprocess.run(list(map(str, [*lab.ours(), *spy, *program])), capture_output=True, **lab.user)
        spied = shares_in(
            (lab.folder / "spied").read_text(), lambda stack: [one.split(" ")[0] for one in stack]
        )
        ours = shares_in(our_stacks(bench, lab), lambda stack: stack if stack[0].startswith("python") else [])
        shares_row(
            bench,
            f"The functions of a {library} script",
            ours,
            "py-spy",
            {name: spied[name] for name in names},
        )


def steady_use(lab: Lab, command: Words) -> tuple[float, float, float]:
    """The monitor's CPU milliseconds while it settles, its share of a core after that, and its MiB."""
    with running(lab, command) as pid:
        time.sleep(SETTLED_S)
        at_first = monitor_cpu_ms(pid)
        time.sleep(SECONDS - SETTLED_S)
        return (
            at_first,
            (monitor_cpu_ms(pid) - at_first) / 1000 / (SECONDS - SETTLED_S),
            monitor_mib(pid, "VmRSS"),
        )


def measure_cost(bench: Bench, lab: Lab) -> None:
    spy: Words = [lab.peers / "bin/py-spy", "record", "-r", 49, "-f", "raw", "-o", "spied", "--"]
    for script, kind in (("pure.py", "a loop in Python"), ("frames.py", "a pandas script")):
        program: Words = [lab.peers / "bin/python", script, 2 * SECONDS]
        first_ms, ours, our_mib = steady_use(lab, [*lab.ours(), *program])
        _, peer, peer_mib = steady_use(lab, [*spy, *program])
        bench.row(
            f"CPU for {kind}",
            f"{ours:.2%} of a core, after {first_ms:.0f} ms in the first {SETTLED_S} s",
            f"py-spy at 49 Hz {peer:.2%}",
            f"{ours / peer:.2f} of its CPU",
            "under 0.6 of it, and 1%",
            ours < min(0.6 * peer, 0.01),
        )
        bench.row(
            "Memory that stays",
            f"{our_mib:.1f} MiB",
            f"py-spy {peer_mib:.1f} MiB",
            "",
            "under 23 MiB",
            our_mib < 23,
        )


def counter(lab: Lab, name: str) -> Path:
    path = lab.folder / name
    path.write_bytes(bytes(8))
    path.chmod(0o666)
    return path


def rounds_in(path: Path) -> int:
    return int.from_bytes(path.read_bytes(), "little")


def paired_slowdown(lab: Lab, launcher: Words, program: Words) -> float:
    """Two runs, one of them recorded, take short turns. So a slow spell of the machine hits both alike."""
    counters = [counter(lab, "bare"), counter(lab, "recorded")]
    # Below a shell, the program can be stopped without the recorder passing that on.
    shell: Words = ["sh", "-c", '"$@"; exit', "sh", *program]
    with (
        running(lab, [*launcher, *shell, counters[0]]) as bare,
        running(lab, [*launcher, *lab.ours(), *shell, counters[1]]) as recorded,
    ):
        time.sleep(SETTLED_S)
        workers = ("sextant-sample", "sextant-stacks", Path(str(program[0])).name)
        groups = [
            [pid for pid, name in processes_below(top).items() if name in workers] for top in (bare, recorded)
        ]
        for pid in groups[0] + groups[1]:
            os.kill(pid, signal.SIGSTOP)
        rates: list[list[float]] = [[], []]
        for turn in range(2 * TURNS):
            for pid in groups[turn % 2]:
                os.kill(pid, signal.SIGCONT)
            start, before = time.perf_counter(), rounds_in(counters[turn % 2])
            time.sleep(TURN_S)
            rates[turn % 2].append((rounds_in(counters[turn % 2]) - before) / (time.perf_counter() - start))
            for pid in groups[turn % 2]:
                os.kill(pid, signal.SIGSTOP)
    return sum(rates[0]) / sum(rates[1]) - 1


def plain_rate(lab: Lab, command: Words) -> float:
    path = counter(lab, "bare")
    with running(lab, [*command, path]):
        time.sleep(2)
        before = rounds_in(path)
        time.sleep(5)
        return (rounds_in(path) - before) / 5


def measure_slowdown(bench: Bench, lab: Lab) -> None:
    python: Words = [lab.peers / "bin/python", "counted.py"]
    one_cpu: Words = ["taskset", "-c", max(os.sched_getaffinity(0))]
    spy: Words = [lab.peers / "bin/py-spy", "record", "--native", "-r", 49, "-f", "raw", "-o", "spied", "--"]
    spied = plain_rate(lab, [*one_cpu, *python]) / plain_rate(lab, [*one_cpu, *spy, *python]) - 1
    cases: list[tuple[str, Words, Words, str, float]] = [
        ("a compute-bound program", one_cpu, ["./counted"], "", 0.01),
        (
            "an MPI program",
            ["mpirun", "-n", 2, "--bind-to", "hwthread", "--use-hwthread-cpus"],
            ["./counted_mpi"],
            "",
            0.035,
        ),
        ("a Python program", one_cpu, python, f"py-spy --native {spied:+.1%}", 0.01),
    ]
    for work, launcher, program, peer, most in cases:
        slowdowns = [paired_slowdown(lab, launcher, program) for _ in range(PAIRS)]
        mean, margin = statistics.mean(slowdowns), T_95 * statistics.stdev(slowdowns) / PAIRS**0.5
        interval = f"{mean - margin:+.2%} to {mean + margin:+.2%} (95%)"
        bench.row(
            f"Slowdown of {work}, with no CPU to spare",
            f"{mean:+.2%}",
            peer,
            interval,
            f"not shown to be over {most:.1%}",
            mean - margin < most,
        )


def main() -> None:
    bench = Bench(__doc__)
    sections = {
        "shares": measure_shares,
        "agreement": measure_agreement,
        "cost": measure_cost,
        "slowdown": measure_slowdown,
    }
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="sextant-bench-") as folder:
        from_debian = ["g++", "gfortran", "linux-perf", "lammps", "lammps-examples"]
        lab = Lab(bench, Path(folder), ["py-spy", "python=3.12", "pandas"], from_debian)
        prepare(lab)
        for name, measure in sections.items():
            if bench.wants(name):
                measure(bench, lab)
    bench.finish()


if __name__ == "__main__":
    main()
