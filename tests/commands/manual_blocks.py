"""Runs the commands that a page of the manual shows, and checks the output that it shows.

usage: manual_blocks.py PAGE      Runs them in the current folder, with the `sextant` on PATH.

A `console` block holds `$ command` lines, continued by a trailing backslash, each followed by its stdout and
stderr. A line `...` stands for any lines, and `...` within a line for any text. A page runs in one bash.
Its `python` blocks are one program, which runs where the last of them stands. The output of that, and of
`sh` blocks, is not checked. An `sh` block of `make` and `pip` lines is left to CI.

Comments on the lines before a block change this. Their words can be combined, with `setup:` last:

    <!-- varies -->          A live measurement: see `has_the_words`.
    <!-- fails -->           The block's last command must fail.
    <!-- cluster -->         Needs Slurm, so only tests/cluster runs it.
    <!-- save job.sh -->     Write the block, of any language, to that file.
    <!-- setup: COMMAND -->  First run a command that the reader does not see.

To run a page elsewhere: `check(steps, what_bash_printed_for(script(steps)))`.
This file also checks installed packages, so it needs nothing but Python 3.9.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BLOCK = re.compile(r"^((?:<!--.*-->\n)*)```(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
END_OF_STEP = "@@ exit status"
SHELLS = ("sh", "bash", "shell", "zsh", "crontab")
PLACE_OR_WORD = re.compile(r"\w[\w.+-]*\.[A-Za-z]\w*:\d+|\w+")
UNIT = re.compile(r"[kKMGTP]?i?B|[kMG]?(J|W|Wh)|[mµu]?s|(second|minute|hour|day)s?|[Aa]bout|under")
HOST = re.compile(r"\b(node\d+|laptop|vm|" + re.escape(socket.gethostname().partition(".")[0]) + r")\b")
# A report that says the first need not have the second. Its findings are still compared.
EXCUSES = [
    (r"(Waiting for a CPU|Serial program): ", r"(?s)(?<=\ds), but .*?\n\n"),  # These would open it instead.
    (
        r"perf\s+could\s+not\s+be\s+used",
        r"(?s)(Nearly all|About \d+%) of that was first used.*?unexplained",
    ),
]


@dataclass
class Block:
    line: int
    language: str
    text: str
    varies: bool = False
    fails: bool = False
    cluster: bool = False
    save: str = ""
    setups: tuple[str, ...] = ()


@dataclass
class Step:
    kind: str  # console, sh, python, save or setup
    line: int
    command: str
    cluster: bool
    shown: str | None = None
    varies: bool = False
    fails: bool = False


def blocks(page: str) -> Iterator[Block]:
    for match in BLOCK.finditer(page):
        block = Block(page.count("\n", 0, match.start(2)) + 1, match[2].strip(), match[3])
        for comment in re.findall(r"<!--(.*?)-->", match[1]):
            options, _, setup = comment.partition("setup:")
            if setup:
                block.setups += (setup.strip(),)
            words = iter(options.replace(",", " ").split())
            for word in words:
                if word == "save":
                    block.save = next(words)
                elif word in ("varies", "fails", "cluster"):
                    setattr(block, word, True)
                else:
                    raise ValueError(f"line {block.line}: unknown word '{word}' before a block")
        yield block


def is_left_to_ci(block: Block) -> bool:
    return all(re.match(r"(make|pip) |make$|#|$", line) for line in block.text.splitlines())


def console_steps(block: Block) -> list[Step]:
    if not block.text.startswith("$ "):
        raise ValueError(f"line {block.line}: a console block starts with '$ '")
    found = [
        Step("console", block.line, command, block.cluster, shown, block.varies)
        for command, shown in COMMAND.findall(block.text)
    ]
    found[-1].fails = block.fails
    return found


def steps(page: str) -> list[Step]:
    """All that a page's text asks to run, in order. Outside the cluster, leave out those marked `cluster`."""
    found: list[Step] = []
    programs = {False: "", True: ""}
    for block in blocks(page):
        found += [Step("setup", block.line, command, block.cluster) for command in block.setups]
        if block.save:
            write = f'mkdir -p "$(dirname {block.save})"; printf %s {shlex.quote(block.text)} > {block.save}'
            found.append(Step("save", block.line, write, block.cluster))
        elif block.language == "console":
            found += console_steps(block)
        elif block.language == "sh" and not is_left_to_ci(block):
            found.append(Step("sh", block.line, block.text, block.cluster))
        elif block.language == "python":
            programs[block.cluster] += block.text
            found = [step for step in found if (step.kind, step.cluster) != ("python", block.cluster)]
            command = f"python3 -c {shlex.quote(programs[block.cluster])}"
            found.append(Step("python", block.line, command, block.cluster))
    return found


def unchecked_blocks(page: str) -> list[int]:
    """The lines of the blocks that hold a command whose output no test compares."""
    commands = "\n".join(step.command for step in steps(page) if step.kind != "save")
    looks_like_command = re.compile(r"^\s*(\$|sextant|sbatch|srun|sacct|mpirun|sudo) [^:\n]*$", re.MULTILINE)

    def is_unchecked(block: Block) -> bool:
        if block.language in SHELLS:
            return Path(block.save).name not in commands if block.save else not is_left_to_ci(block)
        is_run = block.save or block.language in ("console", "python")
        return not is_run and bool(looks_like_command.search(block.text))

    return [block.line for block in blocks(page) if is_unchecked(block)]


def is_the_text(shown: str, printed: str) -> bool:
    pattern = "".join(
        r"(?:.*\n)*?"
        if line.strip() == "..."
        else ".*".join(map(re.escape, line.rstrip().split("..."))) + "\n"
        for line in shown.rstrip().splitlines()
    )
    return bool(
        re.fullmatch(pattern, "".join(line.rstrip() + "\n" for line in printed.rstrip().splitlines()))
    )


def steady_words(text: str) -> str:
    words = []
    for word in PLACE_OR_WORD.findall(HOST.sub("", re.sub(r"Nearly\s+all", "", text))):
        if ":" in word:
            words.append(word)
        elif not word[0].isdigit() and not UNIT.fullmatch(word):
            words.append(word.removesuffix("s"))  # 1 CPU, 2 CPUs
    return "".join(f"<{word}>" for word in words)


def missing_line(shown: str, printed: str) -> str | None:
    for excuse, excused in EXCUSES:
        if re.search(excuse, printed):
            shown = re.sub(excused, "\n", shown)
    rest = steady_words(printed)
    for line in shown.splitlines():
        for words in filter(None, map(steady_words, re.split(r"\.\.\.|[.;] ", line))):
            _, found, rest = rest.partition(words)
            if not found:
                return line
    return None


def has_the_words(shown: str, printed: str) -> bool:
    """Each line's words, names and file:line places were printed together, and the lines in that order.

    Numbers, units, bars, wrapping and host names (show `node01` or `laptop`) may differ, and a busy machine
    may add lines and sentences. A command that is shown as silent must be silent.
    """
    return missing_line(shown, printed) is None if shown.strip() else not printed.strip()


def script(some: list[Step]) -> str:
    ends = f"printf '\\n{END_OF_STEP} %d\\n' $?\n"
    commands = [f"{{ {step.command}\n}} && true" if step.fails else step.command for step in some]
    return "exec 2>&1 < /dev/null\nset -e -o pipefail\n" + "".join(
        f"{command}\n{ends}" for command in commands
    )


def check(some: list[Step], output: str) -> None:
    """Raises AssertionError for the first step that failed, or did not print what is shown."""
    parts = re.split(rf"\n{END_OF_STEP} (\d+)\n", output)
    for step, printed, status in zip(some, parts[::2], [*parts[1::2], None]):  # noqa: B905
        if status is None or (status != "0") != step.fails:
            fault = "did not fail" if status == "0" else "failed, or did not end"
        elif step.shown is None or (has_the_words if step.varies else is_the_text)(step.shown, printed):
            continue
        else:
            fault = f"did not print:\n{step.varies and missing_line(step.shown, printed) or step.shown}"
        raise AssertionError(f"block at line {step.line}: $ {step.command}\n{fault}\nIt printed:\n{printed}")


def furnish(folder: Path) -> None:
    """Gives a folder the parts of the checkout that pages use. They may change the examples."""
    checkout = Path(__file__).resolve().parents[2]
    shutil.copytree(checkout / "examples", folder / "examples")
    for name in ("tests", "docs"):
        (folder / name).symlink_to(checkout / name)


def run(some: list[Step], folder: Path, env: Mapping[str, str], timeout: float = 300, **options: Any) -> None:
    """Runs and checks the steps, and ends whatever they leave running."""
    with tempfile.TemporaryFile() as output:
        bash = subprocess.Popen(
            ["bash", "-c", script(some)],
            cwd=folder,
            env=env,
            stdout=output,
            start_new_session=True,
            **options,
        )
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                bash.wait(timeout)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(bash.pid, signal.SIGKILL)
            bash.wait()
        output.seek(0)
        check(some, output.read().decode(errors="replace"))


if __name__ == "__main__":
    local = [step for step in steps(Path(sys.argv[1]).read_text("utf-8")) if step.kind != "python"]
    local = [step for step in local if not step.cluster]
    if not local:
        sys.exit(f"{sys.argv[1]} shows no command")
    run(local, Path.cwd(), os.environ)
    print(f"{sys.argv[1]}: {len(local)} commands print what it shows")
