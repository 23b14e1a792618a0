"""`compare` as a scaling study, and on functions. The runs are made up, so arithmetic has the answers."""

import shutil
from pathlib import Path

import pytest

from harness import DATA, sextant, sextant_csv, sextant_json
from made_calls import MAIN, REDUCE, calls, own
from made_recordings import in_slurm, recorder, save

SLURM = DATA / "slurm-22.05"
RECORDS = SLURM / "accounting/parsable2-all.txt"
MACHINE = "0-63"


def dump(*runs, name="runs.txt", first=1):
    """Each run is (CPUs, minutes) or (CPUs, minutes, state)."""
    lines = [
        f"{number}|{(*state, 'COMPLETED')[0]}|{minutes // 60:02}:{minutes % 60:02}:00|{cpus}\n"
        for number, (cpus, minutes, *state) in enumerate(runs, first)
    ]
    Path(name).write_text("JobID|State|Elapsed|AllocCPUS\n" + "".join(lines))
    return [*range(first, first + len(runs)), name]


def mpirun(count, seconds, name=None, each=lambda rank: {}, **how):
    how = {"cpus": MACHINE, "rank_count": count, "mpi": 0, **how}
    journal = b"".join(recorder(seconds, rank=rank, **{**how, **each(rank)}) for rank in range(count))
    return save(journal, name or f"np{count}")


def threads(count, seconds, name=None, **how):
    return save(recorder(seconds, **{"cpus": MACHINE, "cores": count, **how}), name or f"t{count}")


def column(study, name):
    return [run[name] for run in study["runs"]]


def said(study):
    return " ".join(study["verdict"])


def test_a_study_advises_the_largest_size_that_pays():
    arguments = dump((16, 40), (2, 240), (4, 120), (8, 75), (32, 30))
    study = sextant_json("compare", *arguments)
    assert column(study, "speedup") == pytest.approx([6, 1, 2, 3.2, 8])
    assert column(study, "efficiency") == pytest.approx([0.75, 1, 1, 0.8, 0.5])
    assert study["best_size"] == 16 and "Going to 32 CPUs saves 25% of the time and costs 50% more" in said(
        study
    )
    assert (study["speedup"], study["a"]["id"], len(study["others"])) == (pytest.approx(1 / 6), "1", 3)
    rows = sextant_csv("compare", *arguments)
    assert [float(row["core_hours"]) for row in rows] == pytest.approx([32 / 3, 8, 8, 10, 16])
    screen = sextant("compare", *arguments).stdout
    assert screen.startswith("Use 16 CPUs") and screen.index("B 2") < screen.index("A 1")


@pytest.mark.parametrize(
    ("runs", "best", "words"),
    [
        ([(1, 60), (2, 60), (4, 70)], 1, "is no faster"),
        ([(1, 60), (2, 30), (4, 15)], 4, "more may pay"),
        ([(1, 240), (4, 30), (8, 30)], 4, "is no faster"),
        ([(1, 60), (2, 20), (2, 58), (2, 59)], 1, "is no faster"),
        ([(1, 60), (2, 31), (4, 1, "FAILED")], 2, "C failed"),
        ([(1, 5, "TIMEOUT"), (2, 30), (4, 16)], 4, "A ran out of time"),
        ([(1, 60), (2, 1, "FAILED"), (4, 1, "CANCELLED")], None, "do not show how many"),
        (
            [(4, 60), (4, 30), (4, 45)],
            None,
            "no scaling study. The fastest (B) took 30m00s, and the slowest (A) 2.00",
        ),
    ],
)
def test_the_verdict(runs, best, words):
    study = sextant_json("compare", *dump(*runs))
    assert study["best_size"] == best and words in said(study)


def test_outside_slurm_the_size_is_what_ran():
    runs = [threads(1, 80), mpirun(2, 40, mpi=0.1), mpirun(2, 22, "hybrid", cores=2), mpirun(8, 20, mpi=0.5)]
    study = sextant_json("compare", *runs)
    assert [(run["ranks"], run["threads"], run["size"]) for run in study["runs"]] == [
        (1, 1, 1),
        (2, 1, 2),
        (2, 2, 4),
        (8, 1, 8),
    ]
    assert [3600 * hours for hours in column(study, "core_hours")] == pytest.approx([80, 80, 88, 160])
    assert column(study, "mpi_share") == [None, pytest.approx(0.1), 0, 0.5]
    assert study["best_size"] == 4 and "2 ranks of 2 threads" in said(study) and "to 50%" in said(study)
    pair = sextant_json("compare", runs[0], runs[3])
    assert (pair["size_ratio"], pair["parallel_efficiency"]) == (8, 0.5)
    assert "not all that it had" in said(pair)


def test_a_serial_part_does_not_hide_threads_and_a_burst_does_not_add_any():
    amdahl = threads(lambda second: 8 if second > 30 else 1, 40, "amdahl")
    burst = threads(lambda second: 8 if second == 1 else 1, 60, "burst")
    assert column(sextant_json("compare", amdahl, burst), "threads") == [8, 1]


def test_recordings_in_one_allocation_are_sized_and_timed_by_themselves():
    runs = [threads(count, 40 // count, begin=50 * count, **in_slurm(step="batch")) for count in (1, 2, 4)]
    study = sextant_json("compare", *runs)
    assert (column(study, "size"), column(study, "elapsed_s")) == ([1, 2, 4], [40, 20, 10])
    assert study["best_size"] == 4


@pytest.mark.parametrize(
    ("how", "doubt", "words"),
    [
        ({}, None, "Use 4 CPUs"),
        ({"cores": 3, "queued": 1}, "waited", "C waited for its CPUs 25.0% of the time"),
        ({"cores": 2, "queued": 2, "cpus": "0-1"}, "waited", "4 threads on 2 CPUs"),
        ({"end": [("exit_code", 1)]}, "unfinished", "C failed"),
        ({"end": None}, "partial", "C was recorded only in part"),
    ],
)
def test_a_doubtful_run_does_not_decide(how, doubt, words):
    runs = [threads(1, 40), threads(2, 20), threads(4, 10, **how)]
    study = sextant_json("compare", *runs, status=(0, 3))
    assert (study["runs"][2]["size"], study["runs"][2]["doubt"]) == (4, doubt)
    assert study["best_size"] == (2 if doubt else 4) and words in said(study)


def test_which_further_arguments_are_runs():
    def ids(*arguments):
        return column(sextant_json("compare", *arguments), "id")

    first, second, third = (SLURM / f"merged/job_{job}.h5" for job in (1023, 1025, 1008))
    assert ids(1023, 1025, 1008, SLURM / "merged", RECORDS) == ["1023", "1025", "1008"]
    assert ids(first, second, RECORDS, third) == ["1023", "1025", "1008"]
    assert ids(first, second, SLURM / "merged", first) == ["1023", "1025"]
    for folder in ("one", "2026"):
        Path(folder).mkdir()
        shutil.copy(third, folder)
        assert ids(1023, 1025, folder, RECORDS) == ["1023", "1025"]
    files = [dump((job, 60), name=f"{job}.txt", first=job)[-1] for job in (1, 2, 3)]
    assert ids(*files) == ["1", "2", "3"]
    assert ids(*files[:2], files[0], RECORDS) == ids(1, 2, *files) == ["1", "2"]


def test_a_run_that_left_no_recording_is_not_passed_over():
    Path("t4").mkdir()
    assert (
        "t4: there is no recording" in sextant("compare", threads(1, 4), threads(2, 2), "t4", status=1).stderr
    )


def test_jobs_with_one_allocation_each_are_sized_by_what_ran_only_in_a_study():
    runs = [threads(count, 40 // count, **in_slurm(step="batch", job_id=count)) for count in (1, 2, 4)]
    assert column(sextant_json("compare", *runs), "size") == [1, 2, 4]
    assert column(sextant_json("compare", *runs[:2]), "size") == [4, 4]


def sampled(name, spent, seconds=60):
    return threads(1, seconds, name, more=calls((0, seconds, spent)) if spent else [])


def changes(*runs):
    return [
        (row["function"], row["change"], row["change_s"])
        for row in sextant_json("compare", *runs)["functions"]
    ]


def test_functions_that_grew_and_shrank_beyond_noise():
    # 1,000 samples have a deviation of 0.63 s, and 10 one of 0.06 s.
    before = sampled("before", {"solve": 20, "read": 19.8, "same": 20, "rare": 0.2})
    after = sampled("after", {"solve": 45, "same": 22.4, "rare": 0.6, "new": 2}, 70)
    assert changes(before, after) == [("solve", "grew", 25), ("read", "shrank", -19.8), ("new", "grew", 2)]
    assert "+25s" in sextant("compare", before, after).stdout
    assert [row["b_cpu_s"] for row in sextant_csv("compare", before, after, "--table", "functions")] == [
        "45",
        "0",
        "2",
    ]
    assert "No function changed" in sextant("compare", before, before).stdout


def test_a_changed_function_is_shown_at_its_line_in_the_run_that_spent_more_there():
    slow = sampled("slow", {(MAIN, own("solve", 28)): 55, (MAIN, own("solve", 21)): 5})
    fixed = sampled("fixed", {(MAIN, own("solve", 21)): 5}, 5)
    for runs in ((slow, fixed), (fixed, slow)):
        assert [row["line"] for row in sextant_json("compare", *runs)["functions"]] == [28]


@pytest.mark.parametrize(("spent", "words"), [(None, "A has no stacks"), ({"solve": 20}, "33% of A's")])
def test_time_that_was_not_sampled_is_no_growth(spent, words):
    both = sextant_json("compare", sampled("before", spent), sampled("after", {"solve": 60}))
    assert both["functions"] == [] and words in both["functions_note"]


def test_a_study_names_the_functions_that_do_not_scale():
    def run(count):
        seconds = 10 + 2 + 80 // count

        def each(rank):
            spent = {"step": 80 / count, "mesh": 2, ("write" if rank == 0 else REDUCE): 10}
            return {"mpi": 10 / seconds if rank else 0, "more": calls((0, seconds, spent))}

        return mpirun(count, seconds, each=each)

    assert changes(run(1), run(2), run(4)) == [
        ("MPI_Allreduce", "grew", 30),
        ("write", "serial", 0),
        ("mesh", "grew", 6),
    ]


def test_the_page_of_a_study(browser):
    runs = [threads(1, 40, "<b>one"), threads(2, 20), threads(4, 19)]
    sextant("compare", *runs, "--html", "page.html", "--svg", "figure.svg")
    page = browser.open("page.html", width=360)
    assert page.one(".lead").text.startswith("Use 2 CPUs") and not page.scrolls_sideways()
    assert page.texts("[aria-label='CPUs busy'] .key") == ["A: <b>one", "B: t2", "C: t4"]
    assert [row[-1] for row in page.rows("By size, if all did the same work")] == ["", "best", ""]
