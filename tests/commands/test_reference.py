"""The generated parts of the manual say what the program declares."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BINARY, ROOT, environment, sextant

PAGES = ("commands.md", "columns.md", "schedulers.md")


def regenerate(edit):
    for name in PAGES:
        Path(name).write_text(edit((ROOT / "docs" / name).read_text()))
    command = [sys.executable, ROOT / "scripts/reference.py", BINARY, "."]
    return subprocess.run(command, env=environment(), capture_output=True, text=True)


@pytest.mark.parametrize("name", PAGES)
def test_the_generated_parts_are_current(name):
    result = regenerate(lambda page: re.sub(r"(?s)(generated: \w+ -->\n).*?(<!-- end)", r"\1stale\n\2", page))
    assert result.returncode == 0, result.stderr
    assert Path(name).read_text() == (ROOT / "docs" / name).read_text(), "run `make reference`"


def test_a_part_that_lost_its_place_is_an_error():
    result = regenerate(lambda page: page.replace("<!-- generated: thresholds -->", ""))
    assert result.returncode == 1 and "no page has a place for thresholds" in result.stderr


def test_the_page_gives_each_command_the_flags_of_its_help():
    page = (ROOT / "docs/commands.md").read_text().split("\n## Inputs")[0]
    own, shared = page.split("\n## Shared flags\n")
    sections = dict(section.split("\n", 1) for section in own.split("\n### ")[1:])
    assert list(sections) == re.findall(r"^  (\w+)  ", sextant("--help").stdout.split("Drop-ins")[0], re.M)
    for name, text in sections.items():
        for group in shared.split("\nFor ")[1:]:
            heading = group.splitlines()[0]
            if (f"`{name}`" in heading) != heading.startswith("all"):
                text += group
        in_help = re.findall(r"^  (?:-\w, )?(--[\w-]+)", sextant(name, "--help").stdout, re.M)
        assert sorted(re.findall(r"^- `(?:-\w, )?(--[\w-]+)", text, re.M)) == sorted(in_help), name
