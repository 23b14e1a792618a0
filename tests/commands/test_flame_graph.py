"""The flame graph on a job's page, as a browser shows it."""

import json
import re
from pathlib import Path

import pytest

from harness import sextant
from made_calls import KERNEL, MAIN, REDUCE, SYSTEM, calls, library, own
from made_recordings import ranks, recorder, save

HOSTILE = "</script><img src=x onerror=alert(1)>&amp;"
READ = (MAIN, own("load", 7), library("read", "libc.so.6", SYSTEM), ("(kernel)", "", "", 0, KERNEL, SYSTEM))


def page_text(files):
    sextant("job", save(files), "--html", "job.html")
    return Path("job.html").read_text()


@pytest.fixture
def page(browser):
    def each(rank):
        later = {"solve": 30, HOSTILE: 10} if rank == 0 else {"solve": 30, REDUCE: 10}
        return {"more": calls((0, 20, {READ: 20}), (20, 60, later))}

    page_text(ranks(2, each))
    yield browser
    browser.assert_quiet()


def boxes(page):
    """Each function's share of the width, and its kind."""
    found = page.driver.execute_script("""
        const whole = document.querySelector('.frames svg').getAttribute('width');
        return [...document.querySelectorAll('.frames g')].map((box) =>
          [box.getAttribute('name'), box.getAttribute('width') / whole, box.dataset.kind]);""")
    return {name: (round(share, 3), kind) for name, share, kind in found}


def test_it_follows_the_zoom_and_the_rank(page):
    shown = boxes(page.open("job.html"))
    assert [shown[name] for name in ("solve", "read", "(kernel)", "MPI_Allreduce", HOSTILE)] == [
        (0.5, "own"),
        (0.333, "library"),
        (0.333, "kernel"),
        (0.083, "runtime"),
        (0.083, "own"),
    ]
    assert page.one(".flame .note").text == "From 0 to 1m: 120 s of CPU, in 6,000 samples."
    assert page.all("img") == []
    page.button("Zoom in").click()
    assert boxes(page)["load"][0] == 0.167  # From 15 s to 45 s, of which it has 5.
    assert "a wider span, 0 to 1m" in page.one(".flame .note").text
    page.button("Reset").click()
    page.one(".flame select").send_keys("Rank 1")
    assert boxes(page)["MPI_Allreduce"][0] == 0.167 and HOSTILE not in boxes(page)


def test_the_keyboard_reads_and_opens_functions(page):
    from selenium.webdriver import Keys  # noqa: PLC0415

    whole = page.open("job.html").one(".toolbar output").text
    page.one(".frames").send_keys(Keys.DOWN, Keys.DOWN, Keys.DOWN)
    assert page.texts(".frame-readout > *") == [
        "solve",
        "src/app.c:10 in app",
        "50.0%, 50.0% in itself; 60 s of CPU; 3,000 samples",
    ]
    page.press(Keys.RIGHT, Keys.ENTER)
    assert boxes(page)["load"][0] == 1 and "solve" not in boxes(page)
    assert page.one(".toolbar output").text == whole
    page.press("+")
    assert boxes(page)["load"][0] == 1
    page.press(Keys.ESCAPE)
    assert "solve" in boxes(page)


def test_a_phone_a_theme_and_paper(page):
    box = page.open("job.html", width=360).one(".frames [name=solve]")
    assert not page.scrolls_sideways()
    light = page.one(".frames [name=solve] rect").value_of_css_property("fill")
    box.click()
    assert page.one(".frame-readout strong").text == "solve" and "load" not in boxes(page)
    page.button("All functions").click()
    page.one("#theme").click()
    assert page.one(".frames [name=solve] rect").value_of_css_property("fill") != light
    assert re.search(r"solve +load", "".join(page.printed()))


def test_only_a_page_with_stacks_has_the_library():
    assert "d3-flame-graph" not in page_text(recorder())
    assert "d3-flame-graph" in page_text(recorder(more=calls((0, 60, {"solve": 60}))))


def test_pruning_keeps_the_total_a_brief_phase_and_the_slow_rank():
    def each(rank):
        spent = {(MAIN, own(f"f{rank}"), own(f"g{index}")): 0.58 for index in range(100)}
        return {"mpi": 0 if rank == 39 else 0.5, "more": calls((0, 58, spent), (58, 60, {"end": 0.02}))}

    text = page_text(ranks(40, each))
    data = json.loads(re.search(r'class="flame".*?json">(.*?)</script>', text, re.S)[1])
    assert 1000 < len(data["calls"]) < 3100
    assert {"end", "(smaller calls)"} <= {function[0] for function in data["functions"]}
    total = sum(sum(one["values"][1::3]) for one in data["series"][0]["slices"])
    assert total == pytest.approx(40 * 58.02, rel=1e-3)
    assert [one["label"] for one in data["series"]][-2:] == ["Rank 6", "Rank 39"]
