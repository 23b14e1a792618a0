"""A page as someone else gets it: with no command line, on paper, on a phone, or with no mouse."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest

from browser import DOWN, END, HOME, LEFT, RIGHT, SHIFT, TAB
from harness import DATA, sextant

SLURM = DATA / "slurm-22.05"
RECORDS = SLURM / "accounting/parsable2-all.txt"
DEMO = SLURM / "merged/job_1025.h5"
DUMP = (
    "JobID|User|Partition|State|Start|Elapsed|AllocCPUS\n"
    "1|ann|cpu|COMPLETED|2026-03-02T10:00:00|01:50:00|4\n"
    "2|bob|cpu|COMPLETED|2026-03-02T10:00:00|00:10:00|4\n"
)


def write_ranks(path, cores, rss_kib=1000):
    """One step, sampled every second. `cores` has a row for each rank."""
    rows = np.zeros(
        len(cores[0]), [("ElapsedTime", "u8"), ("EpochTime", "u8"), ("CPUTime", "f8"), ("RSS", "u8")]
    )
    rows["ElapsedTime"] = np.arange(len(rows))
    rows["EpochTime"] = rows["ElapsedTime"] + 1_800_000_000
    rows["RSS"] = rss_kib
    with h5py.File(path, "w") as file:
        for rank, use in enumerate(cores):
            rows["CPUTime"] = use
            file[f"Steps/0/Nodes/n1/Tasks/{rank}"] = rows
    return path


def page_of(browser, *command, status=0, **view):
    sextant(*command, "--html", "page.html", status=status)
    return browser.open("page.html", **view)


@pytest.mark.parametrize("command", [["usage"], ["job", 1], ["compare", 1, 2]])
def test_a_page_names_its_sources_and_what_it_skipped(browser, command):
    Path("<i>whole.txt").write_text(DUMP)
    page = page_of(browser, *command, "<i>whole.txt")
    assert page.texts("#sources li")[0] == "<i>whole.txt"
    assert page.all(".banner") == []
    assert "no input was skipped" in page.one("#sources").text

    Path("cut.txt").write_text(DUMP.replace("\n2|", "\n1|ann\n2|ann\n2|"))
    page = page_of(browser, *command, "cut.txt", "--quiet", status=3)
    assert "skipped" in page.one(".banner").text
    assert page.in_view(page.one(".banner"))
    assert re.search(r"cut.txt: line [34]", page.one("#sources").text)
    assert "no input was skipped" not in page.one("#sources").text


def test_a_page_states_its_filters_on_paper_too(browser):
    Path("dump.txt").write_text(DUMP)
    page = page_of(browser, "usage", "dump.txt", "-u", "ann,eve", "-r", "cpu", "-s", "CD", "-S", "2026-03-01")
    said = "Only jobs of user ann or eve; in partition cpu; in state COMPLETED; from 2026-03-01 00:00:00."
    assert said in page.one(".banner").text
    assert said in " ".join(page.printed()[0].split())


def test_many_files_of_one_folder_are_counted(browser):
    Path("dumps").mkdir()
    for number in range(1, 31):
        Path(f"dumps/{number}.txt").write_text(DUMP)
    assert (
        page_of(browser, "usage", "dumps").texts("#sources li")[0] == "30 files, from dumps/1.txt to 30.txt"
    )


def test_trusted_keys_are_not_called_sound(browser, event_inputs):
    sound, stale = event_inputs / "ub_keyed.h5", event_inputs / "ub_stale_keys.h5"
    assert "No faults were found" in page_of(browser, "stat", sound).one("main").text
    assert "Wrong keys" in page_of(browser, "stat", stale, status=3).texts(".notices h3")
    page = page_of(browser, "stat", stale, "--trust-keys")
    assert "No faults" not in page.one("main").text
    assert "Keys were trusted, not checked" in page.texts(".notices h3")


def write_events(sizes):
    with h5py.File("events.h5", "w") as file:
        file["event_table/event_id"] = np.arange(len(sizes))[:, None]
        file["hits/event_id.seq"] = np.repeat(np.arange(len(sizes)), sizes)
        file["hits/charge"] = np.zeros((sum(sizes), 2), "f4")
    return "events.h5"


def test_the_screen_says_that_keys_were_trusted_beside_other_faults():
    with h5py.File(write_events([1, 2]), "a") as file:
        file["broken"] = h5py.SoftLink("/nowhere")
    assert "trusted, not checked" in sextant("stat", "events.h5", "--trust-keys", status=3).stdout


def test_the_page_has_the_partition(browser):
    page = page_of(browser, "stat", write_events([3, 1, 1, 1]), "--partition", 2)
    assert [row[:4] for row in page.rows("Events of each rank")] == [
        ["0", "0", "1", "24 B"],
        ["1", "1", "3", "24 B"],
    ]
    assert "even split by event count: largest rank 32 B, 33.3% above the mean" in page.one("main").text


def test_the_page_names_outliers_empty_edge_arrays_and_badly_chunked_datasets(browser):
    with h5py.File("graphs.h5", "w") as file:
        for index, hits in enumerate([10, 11, 12, 13, 14, 15, 16, 17, 500]):
            edges = ("hit_to_hit/edge_index", "i8", (2, hits) if index else ())
            file[f"dataset/g{index}"] = np.zeros((), [("hit/x", "f4", (hits, 2)), edges])
        for name, length in [("small", 10_000), ("large", 20_000)]:
            file.create_dataset(name, data=np.ones(length, "u1"), chunks=(100,))
    page = page_of(browser, "stat", "graphs.h5")
    assert [row[0] for row in page.rows("Outliers by size")] == ["dataset/g8"]
    [row] = page.rows("Graphs with empty edge arrays")
    assert (row[0], row[-1]) == ("dataset/g0", "hit_to_hit/edge_index")
    assert "In 2 datasets, of which the largest is /large." in page.one(".notices").text


def test_every_bar_of_a_histogram_is_printed_and_fits_a_phone(browser, event_inputs):
    page = page_of(browser, "stat", event_inputs / "nugraph_gen1.h5", width=390)
    assert max(bar.rect["x"] + bar.rect["width"] for bar in page.all(".histogram .value")) < 390
    lines = [line.split() for sheet in page.printed() for line in sheet.splitlines()]
    count = len(page.all(".histogram"))
    assert count == 3
    for index in range(count):
        figure = page.all(".histogram")[index]
        assert [value.text for value in figure.find_elements("css selector", ".value")] in lines


def test_a_table_has_its_headings_on_every_sheet(browser):
    sheets = page_of(browser, "stat", write_events([1] * 150), "--partition", 150).printed()
    with_rows = [sheet for sheet in sheets if len(re.findall(r"^ *\d+ +\d+ +1 +8 B", sheet, re.M)) > 0]
    assert len(with_rows) >= 3
    assert all(re.search(r"Rank +First event +Events +Size", sheet) for sheet in with_rows)


def test_chart_values_are_read_by_keyboard(browser):
    seconds = np.arange(41)
    page = page_of(browser, "job", write_ranks("job_7.h5", [[0.25] * 41, [1] * 41], 1024 * (100 + seconds)))

    def read(*keys):
        page.press(*keys)
        return page.one("figure:focus .readout[aria-live=polite]").text

    page.all(".toolbar button")[-1].send_keys("")
    while not page.all("figure:focus[aria-label='CPUs busy']"):
        page.press(TAB)
        assert page.all(".time-charts :focus")
    assert read(RIGHT) == "1s: 1.25"
    assert read(TAB) == "1s: rank 0, 0.25"
    assert read(DOWN) == "1s: rank 1, 1"
    assert read(TAB) == "1s: 202 MiB"
    assert read(SHIFT, RIGHT) == "11s: 222 MiB"
    assert read(HOME, LEFT) == "0: 200 MiB"
    assert read(END).startswith("39s")
    page.assert_quiet()


@pytest.mark.parametrize(("finding", "chart"), [("Memory growth", "Memory"), ("Serial phase", "CPUs busy")])
@pytest.mark.parametrize("width", [390, 1200])
def test_show_goes_to_the_chart_of_the_finding(browser, finding, chart, width):
    page = page_of(browser, "job", DEMO, RECORDS, width=width, height=500)
    page.driver.find_element("xpath", f"//li[.//h3='{finding}']//button").send_keys("\n")
    figure = page.one("figure:focus")
    assert figure.get_attribute("aria-label") == chart
    assert page.in_view(figure)
    toolbar = page.one(".toolbar").rect
    assert figure.rect["y"] >= toolbar["y"] + toolbar["height"]


@pytest.mark.parametrize("width", [390, 1600])
def test_the_heat_map_is_as_dark_on_a_phone_as_on_a_desk(browser, width):
    """Ranks that are a quarter busy, all the time or in bursts, beside one that is always busy."""
    cores = [[0.25] * 1000, [1, 0, 0, 0] * 250, [1] * 1000]
    page = page_of(browser, "job", write_ranks("job_7.h5", cores), width=width)
    opacity = page.driver.execute_script("""
        const figure = document.querySelector("[aria-label='CPUs busy by rank']");
        const {offsetLeft, offsetTop, offsetWidth, offsetHeight} = figure.querySelector(".u-over");
        const canvas = figure.querySelector("canvas").getContext("2d");
        const {data} = canvas.getImageData(offsetLeft, offsetTop, offsetWidth, offsetHeight);
        return [0, 1, 2].map(row => {
          const first = 4 * offsetWidth * Math.floor((row + 0.5) * offsetHeight / 3);
          const alphas = data.slice(first, first + 4 * offsetWidth).filter((_, index) => index % 4 === 3);
          return alphas.reduce((sum, alpha) => sum + alpha) / 255 / offsetWidth;
        });""")
    assert opacity == pytest.approx([0.25, 0.25, 1], abs=0.07)
    assert page.all(".note") == []


def test_a_heat_map_says_when_ranks_share_a_row(browser):
    page = page_of(browser, "job", write_ranks("job_7.h5", [[1] * 5] * 300), width=390)
    assert page.one("[aria-label='CPUs busy by rank'] .note").text == "Each row is the highest of 3 ranks."
    assert not page.scrolls_sideways()


@pytest.mark.parametrize(("order", "lead"), [((1, 2), "11x as fast"), ((2, 1), "11x as long")])
def test_a_comparison_leads_with_a_ratio_above_one(browser, order, lead):
    Path("dump.txt").write_text(DUMP)
    page = page_of(browser, "compare", *order, "dump.txt")
    assert page.texts(".tile strong")[0].replace(".0", "") == lead
    assert "Neither job has a profile" in page.one("main").text
    screen = sextant("compare", *order, "dump.txt").stdout
    assert screen.index("11 times") < screen.index(f"A: {order[0]}") < screen.index("Elapsed")


def test_a_comparison_names_its_curves_and_a_missing_profile(browser):
    page = page_of(browser, "compare", DEMO, SLURM / "merged/job_1023.h5", RECORDS)
    assert page.texts("[aria-label=Memory] .key") == ["A: 1025 ocean-model", "B: 1023 imbalanced ranks"]
    assert "no profile" not in page.one("main").text
    page = page_of(browser, "compare", DEMO, 1023, RECORDS)
    assert "B (Job 1023: imbalanced ranks) has no profile" in page.one("main").text
    assert page.texts("[aria-label=Memory] .key")[1] == "B: 1023 imbalanced ranks, not sampled"


def test_the_page_of_an_array_has_its_failed_tasks_spread_and_outliers(browser):
    """Of 60 tasks that take 10 minutes, 3 and 4 fail at once and 50 takes an hour."""
    lines = ["JobID|JobName|State|ExitCode|Start|Elapsed|Timelimit|AllocCPUS|NTasks|ReqMem|MaxRSS"]
    for task in range(60):
        state, elapsed = ("FAILED|1:0", "00:05") if task in (3, 4) else ("COMPLETED|0:0", "10:00")
        common = f"{state}|2026-03-02T10:00:00|{'01:00:00' if task == 50 else elapsed}|02:00:00|1"
        lines += [f"9_{task}|<i>sweep|{common}||4G|", f"9_{task}.batch|batch|{common}|1||{500 + task}M"]
    Path("dump.txt").write_text("\n".join(lines) + "\n")
    page = page_of(browser, "job", 9, "dump.txt", width=390)
    assert page.one("h1").text == "Array 9: <i>sweep"
    assert "2 failed" in page.one(".lead").text
    assert page.texts(".code pre")[0] == "sbatch --array=3-4\n"
    assert page.rows("Tasks that ran to their end")[0] == [
        "Time",
        "10m00s",
        "10m00s",
        "10m00s",
        "1h00m",
        "2h00m",
        "58",
    ]
    assert "Time: task 50 took 1h00m, against a median of 10m00s." in page.one("main").text
    counts = [value.text for value in page.one(".histogram").find_elements("css selector", ".value")]
    assert counts == ["0+2", "57", "0", "0", "0", "0", "1"]
    tasks = [row[0] for row in page.rows("Tasks, failures first")]
    assert (tasks[:3], len(tasks)) == (["9_3", "9_4", "9_0"], 60)
    assert not page.scrolls_sideways()


def test_each_task_of_a_small_array_has_a_bar(browser):
    page = page_of(browser, "job", 1043, DATA / "real-programs/sacct/1043.txt")
    memory = page.all(".bars")[1].text.splitlines()
    assert memory[memory.index("task 0") + 1] == ">611 MiB"


def test_the_page_of_a_heterogeneous_job_has_each_part(browser):
    page = page_of(browser, "job", 1019, RECORDS, width=390)
    assert [heading for heading in page.texts("h2") if "Part" in heading] == ["Part 0", "Part 1"]
    assert len(page.all("[aria-label=Steps]")) == 2
    assert not page.scrolls_sideways()


def test_the_page_of_a_failed_job_quotes_its_output_as_text(browser):
    Path("out.txt").write_text("starting\nrun.sh: line 3: <img src=x>: command not found\n")
    page = page_of(browser, "job", DATA / "real-programs/sacct/1007.txt", "--log", "out.txt")
    assert "not found" in page.one(".lead").text
    assert "<img src=x>: command not found" in page.texts(".code pre")[0]
    assert "out.txt" in page.texts("#sources li")
    assert page.all("img") == []
