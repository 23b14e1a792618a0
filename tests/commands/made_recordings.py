"""Journals of made-up jobs, whose right answers follow by arithmetic."""

import itertools
import time
from pathlib import Path

from journal_codec import encode

MIB = 1 << 20
T0 = 1_760_000_000  # 2025-10-09 08:53:20 UTC
_writers = itertools.count(1)


def at(value, second):
    return value(second) if callable(value) else value


def recorder(
    seconds=60,
    cores=1.0,
    mib=100,
    rss_mib=None,
    peak_mib=None,
    huge_mib=None,
    mpi=None,
    openmp=None,
    queued=0.0,
    io_bytes=1,
    begin=0.0,
    end=(("exit_code", 0),),
    more=(),
    **start,
):
    """One recorder's records, with a sample each second. A quantity is a number or a function of the second:
    `cores`, `mpi`, `openmp` and `queued` per second, the rest in MiB. `more` are (type, fields) to add."""
    writer = next(_writers)
    start = {"node": "n1", "command": "app", "launch": "a", "cpus": "0-3", "pid": 4_000_000 + writer, **start}
    wall_ms = round((time.time() - seconds if begin == "now" else T0 + begin) * 1000)
    records = [encode("start", writer, wall_ms=wall_ms, **start)]
    rates = {"cpu_ms": cores, "mpi_ms": mpi, "openmp_ms": openmp, "queued_ms": queued}
    counters = {name: 0 for name, rate in rates.items() if rate is not None}
    for second in range(1, seconds + 1):
        for name in counters:
            counters[name] += round(1000 * at(rates[name], second))
        over = second == seconds and end is not None
        levels = {"mem_kib": mib, "rss_kib": mib if rss_mib is None else rss_mib}
        levels = {name: 0 if over else round(1024 * at(level, second)) for name, level in levels.items()}
        peak = at(peak_mib, second)
        watched = None if mpi is None and openmp is None else counters["cpu_ms"]
        fields = {**counters, **levels, "mem_peak_kib": peak and peak * 1024, "watched_ms": watched}
        fields["huge_kib"] = huge_mib and huge_mib * 1024
        records.append(
            encode(
                "sample",
                writer,
                time_ms=second * 1000,
                next_ms=1000,
                read_bytes=io_bytes * second,
                write_bytes=second,
                **fields,
            )
        )
    records += [encode(kind, writer, **fields) for kind, fields in more]
    if end is not None:
        records.append(encode("end", writer, time_ms=seconds * 1000, **dict(end)))
    return b"".join(records)


def in_slurm(step="0", nodes=1, mem_mib=4096, **start):
    """The fields that job 77 gives a recorder's first record."""
    return {
        "cluster": "alpine",
        "job_id": 77,
        "step": step,
        "launch": step,
        "job_name": "made",
        "job_node_count": nodes,
        "job_cpus_on_node": 4,
        "job_mem_on_node_kib": mem_mib * 1024,
        "job_start_s": T0,
        "job_end_s": T0 + 100,
        "rss_enforced": 0,
        **start,
    }


def ranks(count, each=lambda rank: {}, nodes=1, **shared):
    """The journals of step 0, by file name. `each` gives what differs between ranks."""
    files = {}
    for rank in range(count):
        node = f"n{rank * nodes // count + 1}"
        start = in_slurm(nodes=nodes, node=node, rank=rank, rank_count=count, step_node_count=nodes)
        name = f"alpine.77.0.0.{node}"
        files[name] = files.get(name, b"") + recorder(**{**start, **shared, **each(rank)})
    return files


def save(files, folder="rec"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, data in ({"one": files} if isinstance(files, bytes) else files).items():
        Path(folder, f"{name}.journal").write_bytes(data)
    return folder


def accounting(*steps, seconds=60, nodes=1, state="COMPLETED"):
    """A dump of job 77. A step is (name, seconds, CPU seconds, MaxRSS in MiB)."""

    def clock(value):
        return f"{value // 3600:02}:{value // 60 % 60:02}:{value % 60:02}"

    lines = ["JobID|JobName|State|Start|Elapsed|Timelimit|NNodes|NTasks|AllocCPUS|AllocTRES|TotalCPU|MaxRSS"]
    start = "2025-10-09T10:53:20"
    tres = f"cpu={4 * nodes},mem={4 * nodes}G,node={nodes}"
    cpu = clock(sum(step[2] for step in steps))
    lines.append(f"77|made|{state}|{start}|{clock(seconds)}|01:00:00|{nodes}||{4 * nodes}|{tres}|{cpu}|")
    for name, elapsed, cpu_s, rss in steps:
        lines.append(
            f"77.{name}|app|{state}|{start}|{clock(elapsed)}||1|1|4|cpu=4,mem=4G,node=1|{clock(cpu_s)}|{rss}M"
        )
    Path("sacct.txt").write_text("\n".join(lines) + "\n")
    return "sacct.txt"


def codes(report):
    return [finding["code"] for finding in report["findings"]]


def finding(report, code):
    (found,) = (one for one in report["findings"] if one["code"] == code)
    return found


def advised(report, option):
    return next((line["amount"] for line in report["advice"]["requests"] if line["option"] == option), None)
