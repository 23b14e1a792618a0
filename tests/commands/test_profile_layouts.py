"""Other versions and plugins of Slurm, in synthetic files with answers by arithmetic."""

import json

import h5py
import numpy as np
import pytest
from pytest import approx

from harness import sextant, sextant_json
from made_profiles import START, table, write_node_step

MIB = 2**20


def totals_and_messages(series, rows, **attributes):
    path = write_node_step("7_0_n1.h5", {series: rows}, **attributes)
    result = sextant("extract", path, "--level", "totals", "--format", "json")
    return json.loads(result.stdout)[0], result.stderr


@pytest.mark.parametrize("order", "<>")
def test_means_are_weighted_by_time_and_repeats_add_only_amounts(order):
    rows = table(
        [10, 20, 50, 50, 51],
        order,
        CPUTime=[0.0, 10, 3, 2, 0],
        CPUUtilization=[0.0, 100, 10, 0, 0],
        RSS=[1, 100, 200, 200, 0],
        Pages=[2, 2, 5, 5, 6],
    )
    total, messages = totals_and_messages("Tasks/0", rows)
    assert (total["cpu_s"], total["major_faults"], total["rss_bytes_min"]) == (15, 6, 1024)
    assert total["cpu_utilization_mean"] == approx(15 / 41)
    assert total["rss_bytes_mean"] == approx(1024 * (100 * 10 + 200 * 30) / 40)
    assert messages == ""


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("batch", "batch"),
        ("4294967294", "batch"),
        ("4294967295", "extern"),
        ("4294967292", "extern"),
        ("4294967290", "interactive"),
        ("12", "12"),
    ],
)
def test_every_spelling_of_a_step(spelling, name):
    write_node_step(f"7_{spelling}_big_mem.h5x.h5", {"Energy": table([0], Power=[1])})
    assert [(row["step"], row["node"]) for row in sextant_json("extract", 7, ".")] == [(name, "big_mem.h5x")]


def test_a_field_never_seen_is_shown_and_never_summed():
    kinds = [("EpochTime", "u4"), ("L3MissRate", "f4"), ("ElapsedTime", "u2"), ("Drift", "i1"), ("Tag", "S3")]
    rows = np.array([(START + 1, 0.5, 1, -3, b"a"), (START + 3, 1.5, 3, 4, b"b")], dtype=kinds)
    total, _ = totals_and_messages("Tasks/0", rows)
    assert (total["l3_miss_rate_max"], total["drift_min"], total["elapsed_s"]) == (1.5, -3, 3)
    assert "drift" not in total


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {"NodePower": [0, 100, 200], "SocketPower": [0, 10, 20]},
            {"node_energy_j": 5000, "socket_energy_j": 500},
        ),
        ({"Energy": [0, 7, 8], "CurrPower": [0, 100, 200]}, {"energy_j": 15, "power_w_max": 200}),
        ({"GPU0Power": [0, 1, 2], "GPU1Power": [0, 3, 4]}, {"gpu0_energy_j": 50, "gpu1_energy_j": 110}),
    ],
)
def test_each_energy_plugin(columns, expected):
    total, _ = totals_and_messages("Energy", table([0, 10, 30], **columns))
    assert {key: total[key] for key in expected} == expected


def test_a_sound_network_table_is_left_alone():
    rows = table([0, 1], PacketsIn=[0, 1000], PacketsOut=[0, 10], InMB=[0, 2.0], OutMB=[0, 0.5])
    total, messages = totals_and_messages("Network", rows)
    assert (total["packets_in"], total["in_bytes"], messages) == (1000, 2 * MIB, "")


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("Filesystem", [0, 5, 0, 7, 2], 14),  # Amounts, up to 18.08.5.
        ("Network", [0, 1, 2, 3, 4], 10),  # Amounts under the name of 15.08.
        ("Filesystem", [0, 90000, 90000, 90003, 90004], 4),  # The node's lifetime.
        ("Filesystem", [0, 5, 5, 8, 9], 9),  # Since the step began.
        ("Filesystem", [0, 90000, 90001, 90002, 90003, 1, 2, 3, 4], 7),  # Mounted again.
    ],
)
def test_the_three_meanings_of_lustre_fields(name, written, expected):
    rows = table(
        range(len(written)), Reads=[0] * len(written), Writes=written, WriteMB=[float(w) for w in written]
    )
    total, _ = totals_and_messages(name, rows)
    assert (total["series"], total["write_bytes"]) == ("Filesystem", expected * MIB)


def test_real_gpu_readings_survive_the_first_row_and_a_missing_reading():
    rows = table(
        [1, 2, 3, 4],
        GPUMemMB=[139634541067216, 100, 17592186044415, 300],
        GPUUtilization=[0, 50, 1.8446744073709552e19, 70],
    )
    total, messages = totals_and_messages("Tasks/0", rows)
    assert (total["gpu_mem_bytes_max"], total["gpu_utilization_mean"], messages) == (
        300 * MIB,
        approx(0.6),
        "",
    )


def test_impossible_values_are_never_totalled():
    rows = table([1, 2, 3, 4], ReadMB=[0, -5, float("nan"), 2], RSS=[1, 2**64 - 1, 3, 2])
    total, messages = totals_and_messages("Tasks/0", rows)
    assert (total["read_bytes"], total["rss_bytes_max"]) == (2 * MIB, 3072)
    assert "impossible values" in messages


def test_time_that_runs_backwards_gives_no_negative_interval():
    total, messages = totals_and_messages("Energy", table([0, 10, 5, 20], Power=[100] * 4))
    assert total["energy_j"] == 2000 and "backwards" in messages


def test_items_are_aligned_by_time_not_by_row():
    write_node_step("7_0_a.h5", {"Tasks/0": table([0, 10, 20], RSS=[1, 5, 1], CPUTime=[0.0, 10, 10])})
    write_node_step("7_0_b.h5", {"Tasks/1": table([0, 10], start=START + 15, RSS=[7, 2], CPUTime=[0.0, 4])})
    levels = sextant_json("extract", ".", "--item", "rss")
    assert [
        (r["elapsed_s"], r["count"], r["rss_bytes_sum"] / 1024, r["max_rank"], r["peak"]) for r in levels
    ] == [
        (0, 1, 1, 0, False),
        (10, 1, 5, 0, False),
        (15, 2, 12, 1, True),
        (20, 2, 8, 1, False),
        (25, 1, 2, 1, False),
    ]
    amounts = sextant_json("extract", ".", "--item", "CPU_Time")
    assert [row["cpu_s_sum"] for row in amounts] == [0, 10, 5, 7, 2]


def test_a_missing_node_shows_in_the_others_indexes():
    write_node_step("7_0_n3.h5", {"Energy": table([0], Power=[1])}, **{"Node Index": 2})
    assert "no file for at least 2 nodes" in sextant("extract", ".").stderr


def test_a_damaged_table_is_named_and_the_others_are_given():
    rows = table(range(30), RSS=list(range(1, 31)))
    path = write_node_step("7_0_n1.h5", {"Tasks/0": rows, "Tasks/1": rows})
    with h5py.File(path) as file:
        offset = file["n1/Tasks/1"].id.get_chunk_info(1).byte_offset
    content = bytearray(path.read_bytes())
    content[offset + 40] ^= 1
    path.write_bytes(content)
    result = sextant("extract", path, "--level", "totals", "--format", "json", status=3)
    assert [row["rank"] for row in json.loads(result.stdout)] == [0]
    assert "7_0_n1.h5: /n1/Tasks/1" in result.stderr


def test_a_declared_size_past_the_limit_is_refused_at_once():
    path = write_node_step("7_0_n1.h5", {"Energy": table([0], Power=[1])})
    with h5py.File(path, "r+") as file:
        file["n1/Energy"].resize((2**40,))
    assert "limit" in sextant("extract", path, status=(1, 3)).stderr


def test_control_characters_in_a_node_name_never_reach_the_terminal():
    write_node_step("7_0_n\x1b[2J.h5", {"Energy": table([0, 1], Power=[1, 2**63])})
    for command in ("list", "extract"):
        result = sextant(command, ".")
        assert "\x1b" not in result.stdout + result.stderr and "n\\x1b[2J" in result.stdout


@pytest.mark.parametrize("sensor", ["GPUPower", "CPUPower"])
def test_an_impossible_reading_of_any_power_sensor_is_left_out(sensor):
    write_node_step("1_0_n1.h5", {"Energy": table([0, 10, 20], **{sensor: [100, 2**32 - 2, 100]})})
    assert sextant_json("job", "1_0_n1.h5")["energy_j"] <= 100 * 20


def test_list_says_when_a_step_is_not_there():
    write_node_step("1_0_n1.h5", {"Tasks/0": table([0], RSS=[1])})
    assert "has no step 7" in sextant("list", "1.7", ".", status=1).stderr
