"""A report for each account or user."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from harness import sextant
from usage_support import HEADER, job, run_usage

MARCH = ("--month", "2026-03")


def daily(month, days, first, **given):
    return [job(first + day, f"2026-{month:02}-{day:02}T06:00", **given) for day in days]


def reports(jobs, *flags, by="account", **options):
    run_usage(jobs, "--by", by, "--reports", "out", *flags, **options)
    return {path.name: path.read_text() for path in Path("out").iterdir()}


def figure(text, label):
    return re.split(r"\s\s+", re.search(rf"^{label}  +(.*)$", text, re.MULTILINE)[1])


def test_a_month_is_compared_with_the_calendar_month_before():
    jobs = daily(1, range(1, 32), 100, hours=9) + daily(2, range(1, 29), 200, busy=1, tres="billing=8,cpu=4")
    jobs += daily(3, range(1, 32), 300, hours=2, busy=2, tres="billing=8,cpu=4") + [job(999, account="young")]
    found = reports(jobs, *MARCH, "--rate", "0.25")
    text = found["lab.txt"]
    assert text.startswith("Usage of account lab, March 2026\n")
    assert "The period before is February 2026." in text
    assert figure(text, "Jobs") == ["31", "28", "+10.7%"]
    assert figure(text, "Core-hours") == ["248", "112", "+121.4%"]
    assert figure(text, "Cost") == ["124.00", "56.00", "+121.4%"]
    assert figure(text, "CPU efficiency") == ["50.0%", "25.0%", "+25.0 points"]
    assert "+121.4%" in found["lab.html"]
    assert figure(found["young.txt"], "Core-hours") == ["4", "0", "new"]
    assert figure(found["young.txt"], "Cost") == ["unknown", "0.00", "-"]
    assert max(map(len, text.splitlines())) <= 78
    assert (
        run_usage(jobs, *MARCH, "--by", "account", "--reports", "out").stdout
        == run_usage(jobs, *MARCH, "--by", "account").stdout
    )


def test_any_other_period_is_compared_with_as_many_days():
    jobs = daily(3, range(1, 11), 100) + daily(3, range(11, 32), 200, hours=3)
    text = reports(jobs, "--since", "2026-03-11", "--until", "2026-03-18")["lab.txt"]
    assert "The period before is 2026-03-04 to 2026-03-10." in text
    assert figure(text, "Core-hours") == ["84", "28", "+200.0%"]


@pytest.mark.parametrize(
    "february",
    [[], range(20, 29), range(4, 29), [*range(1, 8), 28]],
    ids=["nothing", "its end", "not its first days", "a hole"],
)
def test_the_change_is_unknown_if_the_records_do_not_cover_the_period_before(february):
    # A dump of March also has the jobs that ran into March.
    jobs = [job(1, "2026-01-25", 40 * 24), *daily(2, february, 100), *daily(3, range(1, 32), 200)]
    for name, text in reports(jobs, *MARCH).items():
        assert "the records do not cover February 2026" in text, name
        assert not re.search(r">was |Period before", text), name


def test_a_quiet_cluster_is_still_compared():
    text = reports([job(1, "2026-02-10"), job(2, "2026-03-10", 2)], *MARCH)["lab.txt"]
    assert figure(text, "Core-hours") == ["8", "4", "+100.0%"]


@pytest.mark.parametrize("by", ["account", "user"])
def test_a_report_holds_nothing_of_another_owner(by):
    marks = {"qqx": 7_100_000, "zzk": 7_200_000}
    for mark, first in marks.items():
        own = {key: key + mark for key in ("user", "account", "name", "nodes", "partition", "cluster")}
        # Both are in one account when reports are by user.
        own["account"] = own["account"] if by == "account" else "lab"
        jobs = daily(2, range(1, 29), first, **own) + daily(
            3, range(1, 32), first + 100, busy=1, rss="1G", **own
        )
        Path(f"{mark}.txt").write_text(HEADER + "".join(jobs) + f"damaged|user{mark}\n")
    flags = [f"--{by}", f"{by}qqx,{by}zzk", "--name", "nameqqx,namezzk", "--html", "all.html"]
    sextant("usage", "qqx.txt", "zzk.txt", *MARCH, "--by", by, "--reports", "out", *flags, status=3)
    for mark, other in (("qqx", "zzk"), ("zzk", "qqx")):
        for suffix in ("html", "txt"):
            text = Path(f"out/{by}{mark}.{suffix}").read_text()
            assert f"name{mark}" in text
            assert str(marks[mark] + 101) in text
            assert "damaged or skipped" in text
            assert other not in text
            assert str(marks[other])[:4] not in text
    assert len(list(Path("out").iterdir())) == 4


def test_a_task_that_was_moved_to_another_account_is_in_that_report_alone():
    jobs = [job("5_1", busy=1), job("5_2", hours=100, busy=1, account="other"), job("5_3", busy=1)]
    found = reports(jobs)
    assert "300 core-hours idle" in found["other.txt"]
    assert "30" not in found["lab.txt"]


def test_any_name_gives_a_safe_file_of_its_own(browser):
    names = [
        "../up",
        "/etc/x",
        ".",
        "..",
        "-rf",
        "a b",
        "a%20b",
        "a_b",
        "größe",
        "<b>x",
        "\x1b[2J",
        "x.txt",
        "j.doe@x",
    ]
    twins = ["Bio", "bio", "n" * 300 + "1", "n" * 300 + "2"]
    found = reports(
        [job(number + 1, account=name, name=name, busy=1) for number, name in enumerate(names + twins)]
    )
    assert [path.name for path in Path().iterdir()] == ["out"]
    assert len({name.lower() for name in found}) == 2 * len(names + twins)
    assert all(re.fullmatch(r"[\w%][\w%.@~-]{0,240}", name, re.ASCII) for name in found)
    assert {unquote(name[:-4]) for name in found if name.endswith(".txt") and "~" not in name} == set(names)
    assert not any("\x1b" in text for name, text in found.items() if name.endswith(".txt"))
    browser.open("out/%3Cb%3Ex.html", width=390)
    assert browser.texts("h1") == ["Usage of account <b>x"]
    assert not browser.all("b")
    assert not browser.scrolls_sideways()


def test_no_report_is_written_if_one_would_replace_an_input():
    dump = HEADER + job(1, hours=2, account="first") + job(2, account="dump")
    Path("dump.txt").write_text(dump)
    assert "input" in sextant("usage", "dump.txt", "--by", "account", "--reports", ".", status=2).stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"dump.txt": dump}


def test_a_report_is_replaced_whole():
    reports([job(1)])
    with Path("out/lab.txt").open() as earlier:
        assert figure(reports([job(1), job(2)])["lab.txt"], "Jobs") == ["2"]
        assert figure(earlier.read(), "Jobs") == ["1"]


def test_top_chooses_who_gets_a_report_and_jobs_of_no_owner_are_said():
    jobs = [job(1, user="idle", busy=1), job(2, user="busy", busy=4, account="")]
    assert sorted(reports(jobs, "--top", 1, by="user")) == ["idle.html", "idle.txt"]
    assert (
        "no report holds 1 job whose account"
        in run_usage(jobs, "--by", "account", "--reports", "more").stderr
    )


@pytest.mark.parametrize("largest", [0, 9])
def test_an_array_that_spans_two_batches_is_one_job_with_one_safe_request(largest):
    first_batch = 65_536
    others = [f"{number}||x" + "|" * 14 + "\n" for number in range(1, first_batch - 4)]
    tasks = [
        job(
            f"70000_{task}",
            1773100800,
            20 if task == largest else 1,
            busy=1,
            rss="40G" if task == largest else "1G",
            tres="cpu=1,mem=256G,node=1",
        )
        for task in range(10)
    ]
    text = reports(others + tasks, by="user")["ann.txt"]
    assert re.findall(r"^Job (\d+) .*, (\d+) tasks", text, re.MULTILINE) == [("70000", "10")]
    assert 40 < int(re.search(r"--mem=(\d+)G", text)[1]) < 256
