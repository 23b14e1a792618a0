"""Stacks for the journals of made_recordings.py, with 50 samples for each second of CPU time."""

from journal_codec import _leb128

PROGRAM, NATIVE, INLINED, PYTHON, UNNAMED, KERNEL, OMITTED = range(7)
OWN, LIBRARY, SYSTEM, MPI, OPENMP = range(5)


def own(function, line=10, file="src/app.c"):
    return (function, file, "app", line, NATIVE, OWN)


def library(function, name="libm.so.6", origin=LIBRARY):
    return (function, "", name, 0, NATIVE, origin)


MAIN = own("main", 5)
REDUCE = (MAIN, library("MPI_Allreduce", "libmpi.so.40", MPI))
BARRIER = (library("(OpenMP runtime)", "libgomp.so.1", OPENMP),)


def _rows(*rows):
    return b"".join(_leb128(number) for row in rows for number in row).decode(errors="surrogateescape")


def calls(*windows, program="app"):
    """Records for `more`. A window is (from, to, {path: CPU seconds}); a path is frames, or a name."""
    records, strings, frames, stacks = [], {"": 0}, {None: 0}, {(): 0}

    def number(table, key, **fields):
        if key not in table:
            firsts = {"first_string": len(strings), "first_frame": len(frames), "first_stack": len(stacks)}
            records.append(("names", {**firsts, **fields}))
            table[key] = len(table)
        return table[key]

    def stack(path):
        if path in stacks:
            return stacks[path]
        caller, frame = stack(path[:-1]), path[-1]
        row = (*(number(strings, text, string=text) for text in frame[:3]), *frame[3:])
        place = number(frames, frame, frames=_rows(row))
        return number(stacks, path, stacks=_rows((len(stacks) - caller, place)))

    for start, end, spent in windows:
        rows, last = [], 0
        root = ((program, "", "", 0, PROGRAM, LIBRARY),)
        paths = {
            root + ((MAIN, own(path)) if isinstance(path, str) else path): s for path, s in spent.items()
        }
        for place, cpu_s in sorted((stack(path), cpu_s) for path, cpu_s in paths.items()):
            rows.append((place - last, round(50 * cpu_s), round(1000 * cpu_s)))
            last = place
        times = {"from_ms": round(1000 * start), "time_ms": round(1000 * end)}
        records.append(("stacks", {**times, "values": _rows(*rows)}))
    return records
