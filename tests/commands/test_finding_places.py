"""Findings name their place in the program, and only where the samples support it."""

import pytest

from harness import sextant, sextant_csv, sextant_json
from made_calls import BARRIER, MAIN, REDUCE, calls, library, own
from made_recordings import codes, finding, ranks, recorder, save


def found(files, code):
    return finding(sextant_json("job", save(files)), code)


def named(one):
    return [place["function"] for place in one["where"]]


def uneven(slow, usual, **more):
    """Rank 1 of 4 works for 60 s, and the others for 30."""

    def each(rank):
        spent = slow if rank == 1 else usual
        return {"mpi": 0 if rank == 1 else 0.5, "more": calls((0, 60, spent)) if spent else []}

    return ranks(4, each, **more)


def test_an_imbalance_names_what_only_the_slow_rank_runs():
    refine = (MAIN, own("refine", 40, "src/mesh.c"), library("pow"))
    slow = found(uneven({"step": 35, refine: 25}, {"step": 30, REDUCE: 30}), "imbalance")
    place = {"function": "refine", "file": "src/mesh.c", "line": 40, "library": "app", "path": None}
    assert slow["where"] == [place]
    row = sextant_csv("job", "rec", "--table", "findings")[0]
    assert (row["function"], row["file"], row["line"]) == ("refine", "src/mesh.c", "40")
    for command in (["job"], ["watch", "--once"]):
        assert "in refine (mesh.c:40), which the others never ran" in " ".join(
            sextant(*command, "rec").stdout.split()
        )


def test_an_imbalance_may_be_more_of_the_same():
    slow = found(uneven({"step": 50, "halo": 10}, {"step": 20, "halo": 10, REDUCE: 30}), "imbalance")
    assert named(slow) == ["step"] and "more of the same" in slow["message"]


@pytest.mark.parametrize(
    ("slow", "usual"),
    [
        ({"refine": 0.3}, {"step": 0.1}),
        ({"step": 0.8}, {"step": 0.4}),
        ({"step": 60}, None),
        ({f"f{index}": 2 for index in range(30)}, {f"f{index}": 1 for index in range(30)}),
    ],
    ids=["few samples", "within noise", "others not sampled", "spread thin"],
)
def test_an_imbalance_names_no_place_without_support(slow, usual):
    assert found(uneven(slow, usual), "imbalance")["where"] == []


def test_an_imbalance_has_a_price():
    # Even work is (60 + 3 * 30) / 4 s each.
    slow = found(uneven(None, None), "imbalance")
    assert (slow["lost_s"], slow["waiting_cpu_s"]) == pytest.approx((22.5, 90))
    assert "Sharing the work evenly would end the job about 22.5s sooner" in slow["message"]


def test_the_price_allows_for_threads_and_for_waiting_that_was_not_seen():
    slow = found(ranks(4, lambda rank: {"cores": 4 if rank == 1 else 2}), "imbalance")
    assert (slow["lost_s"], slow["waiting_cpu_s"]) == pytest.approx((22.5, 360))
    assert "If the others wait" in slow["message"]


def test_the_price_is_higher_where_ranks_wait_for_their_cpus():
    # At half speed, the 60 s would be (60 + 3 * 30) / 4.
    slow = found(ranks(4, lambda rank: {"mpi": 0 if rank == 1 else 0.25}, cores=0.5, queued=0.5), "imbalance")
    assert slow["lost_s"] == pytest.approx(22.5)


def test_the_ends_of_a_serial_phase_are_no_imbalance():
    def waiting(second):
        return 0.99 if 3 < second <= 15 else 0.7 * (second in (3, 16))

    report = sextant_json("job", save(ranks(2, lambda rank: {"mpi": waiting if rank else 0}, seconds=17)))
    assert "serial_phase" in codes(report) and "imbalance" not in codes(report)


def serial_ranks(*windows):
    """Rank 2 works alone from 20 s to 45 s."""

    def each(rank):
        if rank == 2:
            return {"mpi": 0.05, "more": calls(*windows)}
        return {
            "mpi": lambda s: 0.99 if 20 < s <= 45 else 0.05,
            "more": calls((0, 60, {REDUCE: 25, "step": 35})),
        }

    return found(ranks(4, each), "serial_phase")


def test_a_serial_phase_names_what_runs_in_it():
    phase = serial_ranks(
        (0, 19, {"step": 19}),
        (19, 45, {"step": 1, "write": 16, "pack": 8, REDUCE: 1}),
        (45, 60, {"step": 15}),
    )
    assert named(phase) == ["write", "pack"]
    assert "64% of that work is in write (app.c:10), 32% in pack" in phase["message"]


@pytest.mark.parametrize(
    "windows",
    [
        [(0, 60, {"step": 35, "write": 25})],
        [(0, 20, {"step": 20}), (20, 45, {"write": 0.2})],
        [(0, 20, {"step": 20}), (20, 23, {"write": 3}), (23, 60, {"step": 15, "pack": 22})],
    ],
    ids=["wide window", "few samples", "little of it seen"],
)
def test_a_serial_phase_names_no_place_without_support(windows):
    assert serial_ranks(*windows)["where"] == []


def team(*useful_s):
    def thread(number, useful):
        spent = {"cpu_ms": 60_000, "watched_ms": 60_000, "openmp_ms": 60_000 - 1000 * useful}
        return ("thread", {"time_ms": 60_000, "pid": 9, "tid": 9 + number, "program": "app", **spent})

    return [thread(*pair) for pair in enumerate(useful_s)]


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        ([(0, 30, {"setup": 30, BARRIER: 90}), (30, 60, {"step": 120})], ["setup"]),
        # Four threads do more in the last quarter of this window than one in the rest.
        ([(0, 40, {"setup": 30, BARRIER: 90, "step": 40}), (40, 60, {"step": 80})], []),
    ],
)
def test_a_serial_phase_of_threads_leaves_out_their_waiting(windows, expected):
    more = team(60, 30, 30, 30) + calls(*windows)
    phase = found(recorder(cores=4, openmp=lambda s: 3 if s <= 30 else 0, more=more), "serial_phase")
    assert named(phase) == expected


@pytest.mark.parametrize(("spent", "expected"), [({"step": 150}, ["step"]), ({"step": 120, "halo": 30}, [])])
def test_a_slow_thread_has_a_price_and_a_place_if_there_is_only_one(spent, expected):
    more = team(30, 30, 60, 30) + calls((0, 60, {**spent, BARRIER: 90}))
    slow = found(recorder(cores=4, openmp=1.5, more=more), "imbalance")
    assert (named(slow), slow["lost_s"], slow["waiting_cpu_s"]) == (expected, 22.5, 90)


@pytest.mark.parametrize(("spent", "expected"), [({"match": 50, "read": 10}, ["match"]), ({"match": 5}, [])])
def test_a_serial_program_names_its_hot_line_if_most_of_it_was_sampled(spent, expected):
    job = ranks(1, more=calls((0, 60, spent)))
    assert named(found(job, "serial_program")) == expected
