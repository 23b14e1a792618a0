"""The HTML pages and SVG figures, as a browser and an XML parser see them."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

from harness import DATA, sextant

SLURM = DATA / "slurm-22.05"
RECORDS = SLURM / "accounting/parsable2-all.txt"
DEMO = SLURM / "merged/job_1025.h5"
HOSTILE = "<script>document.title='run'</script><img src=x>&amp;"


@pytest.fixture
def page(browser):
    sextant("job", DEMO, RECORDS, "--html", "job.html")
    yield browser.open("job.html")
    browser.assert_quiet()


def pictures(page):
    return page.driver.execute_script(
        "return [...document.querySelectorAll('canvas')].map(c => c.toDataURL())"
    )


def shown_range(page):
    return page.one(".toolbar output").text


def write_job(path, node, rss_kib):
    """One step of two tasks, sampled every second."""
    rows = np.zeros(
        len(rss_kib), [("ElapsedTime", "u8"), ("EpochTime", "u8"), ("CPUTime", "f8"), ("RSS", "u8")]
    )
    rows["ElapsedTime"] = np.arange(len(rows))
    rows["EpochTime"] = rows["ElapsedTime"] + 1_800_000_000
    rows["RSS"] = rss_kib
    with h5py.File(path, "w") as file:
        for rank, cores in enumerate([0.5, 1]):
            rows["CPUTime"] = cores
            file[f"Steps/0/Nodes/{node}/Tasks/{rank}"] = rows


def test_dragging_one_chart_zooms_all_of_them(page):
    from selenium.webdriver import ActionChains  # noqa: PLC0415

    whole, before = shown_range(page), pictures(page)
    chart = page.all(".u-over")[1]
    page.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", chart)
    ActionChains(page.driver).click_and_hold(chart).move_by_offset(100, 0).move_by_offset(
        100, 0
    ).release().perform()
    assert shown_range(page).startswith("2m")
    assert all(old != new for old, new in zip(before, pictures(page), strict=True))
    page.button("Reset").click()
    assert shown_range(page) == whole


def test_the_keyboard_zooms_and_a_finding_shows_its_span(page):
    assert shown_range(page) == "0 to 4m1s"
    page.one(".time-charts").send_keys("+")
    assert shown_range(page) == "1m to 3m1s"
    page.driver.find_element("xpath", "//li[.//h3='Serial phase']//button").send_keys("\n")
    assert re.fullmatch(r"2m5\ds to 3m[23]\ds", shown_range(page))


def test_tables_sort_by_value_and_not_by_text(page):
    page.button("Elapsed").send_keys("\n")
    first_column = "[aria-label=Steps] td:first-child"
    assert page.texts(first_column) == ["batch", "1", "2", "0"]
    page.button("Elapsed").click()
    assert page.texts(first_column) == ["0", "2", "1", "batch"]


def test_the_theme_switches_and_the_charts_follow(page):
    paper, before = page.one("body").value_of_css_property("background-color"), pictures(page)
    page.one("#theme").click()
    assert page.one("body").value_of_css_property("background-color") != paper
    assert pictures(page) != before


@pytest.mark.parametrize(
    "command",
    [
        ["job", DEMO, RECORDS],
        ["job", 1009, SLURM / "accounting/by-id.txt"],
        ["compare", DEMO, SLURM / "merged/job_1023.h5"],
    ],
)
def test_a_page_fits_a_phone(browser, command):
    sextant(*command, "--html", "page.html")
    assert not browser.open("page.html", width=380).scrolls_sideways()


def test_names_stay_text(browser):
    node = "<b>&\"'<!--<script>"
    write_job("job_7.h5", node, [1000] * 40)
    Path("record.txt").write_text(f"JobID|JobName|State|Elapsed\n7|{HOSTILE}|COMPLETED|00:00:40\n")
    sextant("job", "job_7.h5", "record.txt", "--html", "job.html", "--svg", "job.svg")
    page = browser.open("job.html")
    assert page.driver.title == page.one("h1").text == f"Job 7: {HOSTILE}"
    assert node in page.one(".notices").text
    assert page.all("img, b") == []
    assert page.all("canvas")
    assert ElementTree.parse("job.svg").find("{*}title").text == f"Job 7: {HOSTILE}"


def test_downsampling_keeps_a_peak_of_one_sample():
    rss = np.full(100_000, 1000)
    rss[54_321] = 9000
    write_job("long.h5", "n1", rss)
    sextant("job", "long.h5", "--html", "long.html")
    data = json.loads(re.search(r'application/json">(.*?)</script>', Path("long.html").read_text(), re.S)[1])
    [memory] = next(chart for chart in data["charts"] if chart["title"] == "Memory")["curves"]
    assert len(memory["values"]) <= 1200
    assert max(memory["values"]) == pytest.approx(2 * 9000 * 1024, rel=1e-3)
    peak = memory["values"].index(max(memory["values"]))
    assert data["edges"][peak] <= 54_321 < data["edges"][peak + 1]


def test_the_page_of_a_data_file_has_its_sizes_and_faults(browser):
    with h5py.File("data.h5", "w") as file:
        for index in range(20):
            file[f"<i>{index}/values"] = np.zeros(128 * (index + 1))
        file["broken"] = h5py.SoftLink("/nowhere")
    sextant("stat", "data.h5", "--html", "data.html", status=3)
    page = browser.open("data.html", width=380)
    assert page.texts(".bars .label")[0].endswith("<i>19")
    assert page.texts(".bars .value")[0] == "20.0 KiB"
    assert sum(map(int, page.texts(".histogram .value"))) == 20
    assert "Missing link" in page.texts(".notices h3")
    assert not page.scrolls_sideways()
