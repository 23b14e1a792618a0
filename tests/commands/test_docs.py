"""The manual's commands print what it shows, its links lead somewhere, and it stays short."""

import re
from fnmatch import fnmatch

import pytest

import manual_blocks
from harness import BINARY, ROOT, SANITIZED, environment, need_parquet, need_tool
from record_support import forbid_perf

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
MANUAL = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
HOW_TOS = ("failed", "hangs", "slow", "waits", "request", "record", "site", "python", "moving")
GUIDES = [ROOT / "README.md", *(ROOT / f"docs/{name}.md" for name in ("tutorial", *HOW_TOS))]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def local_steps(text):
    # Python cannot load a library that was built with sanitizers.
    return [
        step
        for step in manual_blocks.steps(text)
        if not step.cluster and not (SANITIZED and step.kind == "python")
    ]


def run(text, scratch, **options):
    steps = local_steps(text)
    commands = "\n".join(step.command for step in steps)
    for tool in ("duckdb", "sqlite3", "gcc", "g++", "gfortran", "mpicc", "mpirun", "snakemake", "patch"):
        if re.search(rf"^{re.escape(tool)} ", commands, re.MULTILINE):
            need_tool(tool)
    if re.search(r"parquet|-o lake", commands, re.IGNORECASE):
        need_parquet()
    home = scratch / "home"
    home.mkdir()
    manual_blocks.furnish(home)
    env = environment(HOME=str(home), TMPDIR=str(scratch), PYTHONPATH=str(BINARY.parents[1] / "python"))
    env = {name: value for name, value in env.items() if not name.startswith("XDG_")}
    env["PATH"] = f"{BINARY.parent}:{env['PATH']}"
    manual_blocks.run(steps, home, env, **options)


@each([page for page in PAGES if re.search(r"^```(console|sh|python)$", page.read_text(), re.MULTILINE)])
def test_the_commands_of_a_page_print_what_it_shows(page, tmp_path):
    run(page.read_text(), tmp_path)


def test_the_readme_needs_no_perf(tmp_path):
    run((ROOT / "README.md").read_text(), tmp_path, preexec_fn=forbid_perf)


def test_the_tutorial_and_make_demo_use_the_readmes_example():
    [program] = [
        b for b in manual_blocks.blocks((ROOT / "docs/tutorial.md").read_text()) if b.save == "ising.py"
    ]
    assert program.text == (ROOT / "examples/ising.py").read_text()
    first = local_steps((ROOT / "README.md").read_text())[0].command
    assert first in (ROOT / "Makefile").read_text().replace("build/run1", "run1")


@each(GUIDES)
def test_a_guide_has_no_unchecked_command(page):
    assert manual_blocks.unchecked_blocks(page.read_text()) == []


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= 26_000


def prose(page):
    return manual_blocks.BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = re.sub(r"\]\(.*?\)|[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(next(n for n in (name, *(f"{name}-{i}" for i in range(1, 99))) if n not in found))
    return found


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@each(PAGES)
def test_the_links_of_a_page_lead_somewhere(page):
    assert broken_links(page) == []


def test_no_script_hides_that_sacct_failed():
    scripts = [path.read_text() for path in ROOT.glob("docs/*.sh")]
    for page in PAGES:
        scripts += re.findall(
            r"^```(?:crontab|shell|bash)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
        )
    piped = [script for script in scripts if re.search(r"\bsacct\b(.|\\\n)* \| ", script)]
    assert [script for script in piped if "pipefail" not in script] == []


def test_each_environment_variable_of_the_product_is_described():
    page = (ROOT / "docs/commands.md").read_text()
    described = re.findall(r"[A-Z][A-Z0-9_]+\*?", page)
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]pp"))
    read = re.findall(r'(?:getenv|variable|environment_setting)\("([A-Z]\w+)"', sources)
    assert "SEXTANT_CONFIG" in read
    assert {name for name in read if not any(fnmatch(name, pattern) for pattern in described)} == set()


def console(text, options=""):
    return (f"<!-- {options} -->\n" if options else "") + f"```console\n{text}\n```\n"


REPORT = "$ printf '%s\\n' 'Ran 2m01s on node07, 2 CPUs:' ' 93% ███ load a.py:12,' '1.2 GiB'\n"


@pytest.mark.parametrize(
    "text",
    [
        console("$ seq 3\n1\n2\n3\n$ echo a \\\n  b >&2\na b"),
        console("$ seq 10 15\n10\n...\n...4\n15\n..."),
        console("$ x=5") + console("$ echo $x\n5"),
        console("$ echo no; false\nno", "fails"),
        console("$ false", "cluster"),
        console("$ echo 'Ran 2s. Waiting for a CPU: 2s'\nRan 3s, but it leaked.\n\n...", "varies"),
        console("$ cat a\nb", "setup: echo b > a"),
        "<!-- save d/job.sh -->\n```bash\necho 'it ran'\n```\n" + console("$ sh d/job.sh\nit ran"),
        console(REPORT + "Ran 3s on laptop, 1 CPU: 88% █░░\nload a.py:12, 900 MiB", "varies"),
    ],
)
def test_the_runner_accepts_true_output(text, tmp_path):
    run(text, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        console("$ seq 3\n1\n2\n4"),
        console("$ seq 3\n1\n2"),
        console("$ seq 3\n...\n2"),
        console("$ seq 3\n1...3"),
        console("$ echo warning >&2"),
        console("$ echo warning >&2", "varies"),
        console("$ false | cat"),
        console("$ false && true\n$ true"),
        console("$ exit 0\n$ true"),
        console("$ true", "fails"),
        console("$ true", "setup: false"),
        console(REPORT + "93% load a.py:13", "varies"),
        console(REPORT + "93% save a.py:12", "varies"),
        console(REPORT + "Ran load", "varies"),
        console(REPORT + "load a.py:12\nRan 2m01s", "varies"),
        console("$ echo Ran 2s, but it waited\nRan 3s, but it leaked.\n\n...", "varies"),
        console("$ echo 'Ran 2s. Waiting for a CPU: 2s'\nRan 3s, but it leaked.\n\nMemory growth", "varies"),
        console(
            "$ echo It grew.\nIt grew. About 90% of that was first used in f; 10% is unexplained", "varies"
        ),
        "```sh\nfalse\n```\n",
        *([] if SANITIZED else ["```python\nx = 1\n```\n```python\nassert x == 2\n```\n"]),
    ],
)
def test_the_runner_rejects_wrong_output_and_failures(text, tmp_path):
    with pytest.raises(AssertionError, match="block at line"):
        run(text, tmp_path)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("```sh\nmake demo  # builds\npip install .\n```\n", []),
        ("```sh\nmake demo\nsextant jobs\n```\n", [1]),
        ("Then:\n```text\n$ sextant jobs\n```\n", [2]),
        ("<!-- save job.sh -->\n```bash\nsrun ./a\n```\n", [2]),
        ("<!-- save job.sh -->\n```bash\nsrun ./a\n```\n" + console("$ sbatch job.sh", "cluster"), []),
    ],
)
def test_unchecked_commands_are_found(text, lines):
    assert manual_blocks.unchecked_blocks(text) == lines


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# What's `new`?\n```\n# Code\n```\n[1](a.md#whats-new) [2](#code) [3](b.md)\n")
    assert broken_links(page) == ["#code", "b.md"]
