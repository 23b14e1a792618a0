"""A bound is rounded outwards, and has a key wherever it appears."""

import re
from pathlib import Path

import pytest

from harness import DATA, sextant
from usage_support import HISTORY, job, run_usage

RECORDS = DATA / "slurm-22.05/accounting/parsable2-all.txt"
MEANINGS = {">": "> at least", "<": "< at most", "~<": "~< perhaps up to", "~": "~ about"}
REPORTS = ("--by", "account", "--reports", ".")


def marks_in(text):
    return set(re.findall(r"(?<!\S)([<>~]+)\d", text))


def keys_in(text):
    return {mark for mark, words in MEANINGS.items() if re.search(rf"(\(|; ){words}", " ".join(text.split()))}


@pytest.mark.parametrize(
    "command",
    [
        ["job", 1004, RECORDS, "--html", "ml.html"],
        ["job", 1016, RECORDS, "--html", "ml.html"],
        ["compare", 1004, 1025, RECORDS, "--html", "ml.html"],
        ["usage", RECORDS, "--html", "ml.html"],
        ["usage", HISTORY / "gpu.txt", *REPORTS],
    ],
    ids=["job", "array", "compare", "usage", "report"],
)
def test_a_page_explains_the_marks_that_it_has_on_screen_and_paper(browser, command):
    sextant(*command)
    page = browser.open("ml.html")
    for text in (page.one("main").text, page.printed_words()):
        assert keys_in(text) == marks_in(text) != set()


def test_the_texts_of_usage_explain_their_marks():
    screen = sextant("usage", RECORDS, HISTORY / "gpu.txt", *REPORTS).stdout
    for text in (screen, Path("ml.txt").read_text(), Path("physics.txt").read_text()):
        assert keys_in(text) == marks_in(text) != set()


def test_exact_figures_get_no_key(browser):
    screen = run_usage([job(1, busy=1)], *REPORTS, "--html", "all.html").stdout
    pages = [browser.open(name).one("main").text for name in ("all.html", "lab.html")]
    for text in (screen, Path("lab.txt").read_text(), *pages):
        assert "25.0%" in text
        assert keys_in(text) == set()


def test_an_upper_bound_is_rounded_up(browser):
    """The peak of the eight GPUs together was 1% of one, or 0.125%."""
    screen = sextant("usage", HISTORY / "gpu.txt", *REPORTS, "--html", "all.html").stdout
    pages = [browser.open(name).one("main").text for name in ("all.html", "ml.html")]
    for text in (screen, Path("ml.txt").read_text(), *pages):
        assert set(re.findall(r"(?:<|at most )([\d.]+%)", text)) == {"0.2%"}


def test_a_lower_bound_is_rounded_down(browser):
    """One run has no billing. The other has 999 billing units for 40 minutes: 666 hours, which cost 7.659."""
    jobs = [job(1, hours=2 / 3, tres="billing=999,cpu=4"), job(2)]
    screen = run_usage(jobs, *REPORTS, "--rate", 0.0115, "--html", "all.html").stdout
    pages = [browser.open(name).one("main").text for name in ("all.html", "lab.html")]
    for text in (screen, Path("lab.txt").read_text(), *pages):
        assert set(re.findall(r">[\d.]+", text)) == {">666", ">7.65"}


def test_a_real_lower_bound_under_a_tenth_of_a_percent(browser, shared):
    sextant("usage", shared / "wild/sacct/aalto-2019.txt", "--html", "usage.html")
    text = browser.open("usage.html").one("main").text
    assert ">0.0%" in text
    assert ">0.1%" not in text


@pytest.mark.parametrize(
    ("state", "elapsed", "kib", "shown"),
    [("COMPLETED", "01:00:00", 262_400, "<1.01 GiB"), ("RUNNING", "01:00:00", 1_058_000, ">1.00 GiB")],
    ids=["four tasks that may not have peaked together", "one task so far"],
)
@pytest.mark.parametrize("command", [["job", 1], ["jobs"], ["jobs", "--steps"], ["compare", 1, 2]])
def test_every_view_of_a_job_rounds_outwards(command, state, elapsed, kib, shown):
    """To the nearest, 1.001 GiB would be "<1.00", and 1.009 GiB ">1.01"."""
    tasks = 4 if state == "COMPLETED" else 1
    rows = ["JobID|State|Elapsed|AllocCPUS|NNodes|NTasks|ReqMem|TotalCPU|MaxRSS"]
    for number in (1, 2):
        rows.append(f"{number}|{state}|{elapsed}|4|1||2G|01:00:00|")
        rows.append(f"{number}.0|{state}|{elapsed}|4|1|{tasks}||01:00:00|{kib}K")
    Path("dump.txt").write_text("\n".join(rows) + "\n")
    screen = sextant(*command, "dump.txt").stdout
    assert set(re.findall(r"[<>][\d.]+ GiB", screen)) == {shown}
