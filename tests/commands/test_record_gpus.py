"""GPUs, through a stand-in for NVML and a made-up sysfs."""

import subprocess
from pathlib import Path

import pytest

from journal_codec import ABSENT, FAILED, REFUSED, WORKING, writers_in
from record_support import build, record, start, wait_until, write_files

GIB = 1 << 20  # In KiB.


def with_nvml(behaviour=""):
    library = build("nvml.c", "-shared", "-fPIC", name="nvml/libnvidia-ml.so.1")
    return {"LD_LIBRARY_PATH": str(library.parent), "STAND_IN": behaviour, "CUDA_VISIBLE_DEVICES": ""}


def record_until(condition, env, prepare="echo $$ > gpu-user"):
    how = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start("sh", "-c", f"{prepare}; cat; exit 6", options=["--interval", "0.05"], env=env, **how) as run:
        wait_until(lambda: any(map(condition, writers_in("out"))))
        output, errors = run.communicate(timeout=60)
    assert (run.returncode, output) == (6, "")
    return writers_in("out")[0], errors


def has_readings(writer):
    return len(writer["gpu_sample"]) > 6 and writer.latest("gpu_sample", "index")[0].get("own_processes")


def state_of(writer, source):
    return writer.latest("source", "name").get(source, {}).get("state")


@pytest.mark.parametrize(("driver", "used"), [("", 4 * GIB), ("old", 5 * GIB)])
def test_each_devices_use_memory_and_power_are_recorded(driver, used):
    writer, errors = record_until(has_readings, with_nvml(driver))
    assert errors == "" and state_of(writer, "nvml") == WORKING
    device = {
        "index": 0,
        "uuid": "GPU-0234abcd",
        "name": "Stand-in",
        "vendor": "nvidia",
        "mem_total_kib": 40 * GIB,
    }
    assert writer["gpu"][0] == device
    names = ("busy_permille", "mem_kib", "power_mw", "own_processes", "own_mem_kib", "other_processes")
    readings = {(one["index"], *(one[name] for name in names)) for one in writer["gpu_sample"]}
    assert {(0, 870, used, 250_000, 1, 3 * GIB, 1), (1, 0, used, 60_000, 0, 0, 1)} <= readings
    assert 0 < writer["gpu_sample"][-1]["energy_mj"] < 1 << 30


@pytest.mark.parametrize(
    ("variables", "assigned"),
    [
        ({"CUDA_VISIBLE_DEVICES": "1"}, [1]),
        ({"CUDA_VISIBLE_DEVICES": "GPU-0234"}, [0]),
        ({"CUDA_VISIBLE_DEVICES": "0", "SLURM_STEP_GPUS": "1"}, [1]),
        ({"CUDA_VISIBLE_DEVICES": "0,1", "SLURM_JOB_GPUS": "4,5"}, [0, 1]),
    ],
)
def test_the_jobs_devices_are_told_from_the_others(variables, assigned):
    writer, _ = record_until(lambda writer: len(writer["gpu"]) == 2, with_nvml() | variables)
    assert [device["index"] for device in writer["gpu"] if device.get("assigned")] == assigned


def test_under_mig_use_is_unknown_and_memory_is_not():
    writer, _ = record_until(has_readings, with_nvml("mig"))
    assert writer["gpu"][0]["mig"] == 1
    assert all("busy_permille" not in one and one["mem_kib"] == 4 * GIB for one in writer["gpu_sample"])


@pytest.mark.parametrize(
    ("behaviour", "state", "message"),
    [
        ("crash", FAILED, "NVML crashed"),
        ("denied", REFUSED, "NVML would not start"),
        ("no_driver", ABSENT, ""),
    ],
)
def test_a_library_that_fails_costs_only_its_figures(behaviour, state, message):
    writer, errors = record_until(lambda writer: state_of(writer, "nvml") == state, with_nvml(behaviour))
    assert message in errors and bool(message) == bool(errors) and writer.end["exit_code"] == 6


@pytest.mark.parametrize("behaviour", ["hang_at_start", "hang_later"])
def test_a_library_that_hangs_holds_up_nothing_and_is_not_left_running(behaviour):
    def has_hung_for_a_while(writer):
        heard = [one["time_ms"] for one in writer["gpu_sample"] + writer["source"]]
        has_begun = writer["gpu_sample"] if behaviour == "hang_later" else state_of(writer, "amdgpu")
        return has_begun and writer["sample"] and writer.total["time_ms"] > max(heard) + 1400

    writer, errors = record_until(has_hung_for_a_while, with_nvml(behaviour))
    assert state_of(writer, "nvml") == FAILED and "NVML did not answer" in errors
    probe = Path(f"/proc/{Path('gpu-probe').read_text()}")
    wait_until(lambda: not (probe / "exe").exists())


def test_amd_devices_are_read_from_sysfs():
    card = "sys/class/drm/card1/device"
    write_files(
        "root",
        {
            "sys/class/drm/card0/device/vendor": "0x1a03",  # A server's plain display.
            "sys/class/drm/card1-DP-1/device/gpu_busy_percent": 1,
            f"{card}/gpu_busy_percent": 63,
            f"{card}/mem_info_vram_total": 64 << 30,
            f"{card}/mem_info_vram_used": 9 << 30,
            f"{card}/unique_id": "5f2e",
            f"{card}/hwmon/hwmon4/power1_input": 310_000_000,
            f"{card}/drm/renderD128/dev": "226:128",
            "sys/class/kfd/kfd/topology/nodes/2/properties": "simd_count 440\ndrm_render_minor 128",
            "sys/class/kfd/kfd/topology/nodes/2/gpu_id": 4711,
            "sys/class/kfd/kfd/proc/1/vram_4711": 0,
        },
    )
    use = f"cd root/sys/class/kfd/kfd/proc; mkdir $$; echo {8 << 30} > $$/vram_4711"
    writer, _ = record_until(
        has_readings, {"SEXTANT_RECORD_SYSROOT": "root", "ROCR_VISIBLE_DEVICES": "0"}, use
    )
    assert writer["gpu"] == [
        {"index": 0, "uuid": "GPU-5f2e", "vendor": "amd", "mem_total_kib": 64 * GIB, "assigned": 1}
    ]
    names = ("busy_permille", "mem_kib", "power_mw", "own_mem_kib", "other_processes")
    assert [630, 9 * GIB, 310_000, 8 * GIB, 0] in [
        [one[name] for name in names] for one in writer["gpu_sample"]
    ]


def test_a_machine_without_gpus_has_nothing_to_report():
    result, writer = record(
        "sleep", "0.2", env=with_nvml("no_driver") | {"SEXTANT_RECORD_SYSROOT": "nowhere"}
    )
    assert (result.stderr, writer["gpu"]) == ("", [])
