"""Stacks for the made-up journals of made_recordings.py."""

from journal_codec import FRAME_KINDS, FRAME_ORIGINS, Frame, _leb128

PROGRAM = Frame("app", "", "", 0, "program", "own")
KERNEL = Frame("(kernel)", "", "", 0, "kernel", "system")


def own(function, line, kind="native", file="src/app.c"):
    return Frame(function, file, "app", line, kind, "own")


def compiled(function, library, origin="library", kind="native"):
    return Frame(function, "", library, 0, kind, origin)


def python(function, line, package=""):
    file = f"{package}/core.py" if package else "/home/ana/analysis.py"
    return Frame(function, file, package, line, "python", "library" if package else "own")


def _numbers(values):
    return b"".join(map(_leb128, values)).decode(errors="surrogateescape")


def noted(*notes, windows=()):
    return stack_records(*windows, notes=notes)


def stack_records(*windows, per_second=50, program=PROGRAM, notes=()):
    """For recorder(more=...). A window is (from, to, {frames, outermost first: CPU seconds}), and a note
    (type, frames, fields)."""
    strings, frames, stacks, records = [""], [None], [()], []

    def define(known, item, **fields):
        if item not in known:
            firsts = {"first_string": len(strings), "first_frame": len(frames), "first_stack": len(stacks)}
            records.append(("names", {**firsts, **fields}))
            known.append(item)
        return known.index(item)

    def number_of(stack):
        caller = number_of(stack[:-1]) if len(stack) > 1 else 0
        *texts, line, kind, origin = stack[-1]
        row = [define(strings, text, string=text) for text in texts]
        row += [line, FRAME_KINDS.index(kind), FRAME_ORIGINS.index(origin)]
        frame = define(frames, stack[-1], frames=_numbers(row))
        return define(stacks, stack, stacks=_numbers([len(stacks) - caller, frame]))

    for start, end, spent in windows:
        values, last = [], 0
        for number, seconds in sorted((number_of((program, *one)), value) for one, value in spent.items()):
            values += [number - last, round(per_second * seconds), round(1000 * seconds)]
            last = number
        records.append(
            ("stacks", {"time_ms": end * 1000, "from_ms": start * 1000, "values": _numbers(values)})
        )
    for kind, stack, fields in notes:
        number = number_of((program, *stack))
        records.append((kind, {**fields, "stack": number}))
    return records
