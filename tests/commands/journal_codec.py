"""Reads and writes journals, from the specification in the comments of src/journal/ alone."""

import struct
import zlib
from collections import Counter, namedtuple
from pathlib import Path

MARKER = b"\x89SXJ"
SAMPLE = """time_ms cpu_ms system_ms queued_ms mem_kib mem_peak_kib rss_kib file_kib swap_kib virtual_kib
    read_bytes write_bytes disk_read_bytes disk_write_bytes major_faults processes threads watched_ms mpi_ms
    openmp_ms next_ms rank signal mem_is_rss blocked_ms huge_kib"""
NOTE = "time_ms from_ms rank stack "
# Types and keys are numbered from 1.
LAYOUT = {
    "start": """wall_ms recorder_version launch node command pid uid attached outer_pid interval_ms rank
        rank_count cpus node_cpus node_mem_kib cluster job_id restart_count step array_job_id array_task_id
        job_name user job_nodes job_node_count step_node_count step_task_count cpus_per_task job_cpus_on_node
        job_mem_on_node_kib job_start_s job_end_s job_gpus_on_node job_task_count rss_enforced
        further_outer_pids joined_after_ms""",
    "sample": SAMPLE,
    "rank_sample": SAMPLE,
    "program": """time_ms name first_ms count processes cpu_ms brief_cpu_ms mem_kib mem_peak_kib read_bytes
        write_bytes""",
    "thread": "time_ms tid pid first_ms program rank cpu_ms queued_ms watched_ms mpi_ms openmp_ms cpus ended",
    "placement": "time_ms busy_threads cpus crowded_threads crowded_cpus",
    "node": """time_ms wall_ms busy_ms steal_ms mem_available_kib cgroup_scope cgroup_mem_kib cgroup_cache_kib
        cgroup_peak_kib cgroup_limit_kib cgroup_oom_kills cgroup_cpu_ms cgroup_throttled_ms
        cgroup_quota_millicpus""",
    "gpu": "index uuid name vendor mem_total_kib assigned mig",
    "gpu_sample": """time_ms index busy_permille mem_kib mem_peak_kib power_mw energy_mj own_processes
        own_mem_kib other_processes shared own_busy_permille own_mem_peak_kib""",
    "source": "time_ms name state reason",
    "end": """time_ms exit_code signal largest_process_kib left_running lost_records looks recorder_cpu_us
        recorder_mem_kib runs_on""",
    "stage": "time_ms pid name cpu_ms mem_peak_kib",
    "summary": "bytes counts_shared_pages_again record",
    "names": "first_string string first_frame frames first_stack stacks",
    "stacks": "time_ms from_ms rank values",
    "wait": NOTE + "pid tid on medium path variable holder_pid holder_tid holder_name unbroken ended",
    "gil": NOTE + "pid looks contended waiters threads",
    "calls": NOTE + "kind call path bytes error samples kernel_ms per_s",
    "growth": NOTE + "kib samples from_kib to_kib",
    "file": "time_ms index path read_bytes write_bytes position size",
}
TYPES = list(LAYOUT)
KEYS = {kind: names.split() for kind, names in LAYOUT.items()}
FRAME_KINDS = ("program", "native", "inlined", "python", "unnamed", "kernel", "omitted")
FRAME_ORIGINS = ("own", "library", "system", "mpi", "openmp")
Frame = namedtuple("Frame", "function file library line kind origin")
WORKING, ABSENT, REFUSED, FAILED = 1, 2, 3, 4


def _leb128(value):
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out) + bytes([value])


def _take_leb128(data, at):
    value = shift = 0
    while data[at] > 127:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def encode(kind, writer, /, **fields):
    """One record, such as encode("sample", 7, time_ms=1000, cpu_ms=990). A field of None is left out."""
    payload = b""
    for name, given in fields.items():
        tag = 2 * (KEYS[kind].index(name) + 1)
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, str):
                text = value.encode(errors="surrogateescape")
                payload += _leb128(tag + 1) + _leb128(len(text)) + text
            elif value is not None:
                payload += _leb128(tag) + _leb128(value)
    record = MARKER + struct.pack("<BBHI", 1, TYPES.index(kind) + 1, len(payload), writer) + payload
    return record + struct.pack("<I", zlib.crc32(record))


def _decode_fields(kind, payload):
    fields, at = {}, 0
    while at < len(payload):
        tag, at = _take_leb128(payload, at)
        value, at = _take_leb128(payload, at)
        if tag % 2:
            value, at = payload[at : at + value].decode(errors="surrogateescape"), at + value
        name = KEYS[kind][tag // 2 - 1]
        fields[name] = [*fields.get(name, []), value] if name == "string" else value
    return fields


def _rows(text, width):
    data, numbers, at = text.encode(errors="surrogateescape"), [], 0
    while at < len(data):
        value, at = _take_leb128(data, at)
        numbers.append(value)
    return [numbers[first : first + width] for first in range(0, len(numbers), width)]


def decode(data):
    """The good records, as (type, writer, fields), and how many bytes were in none."""
    records, used, at = [], 0, 0
    while (at := data.find(MARKER, at)) >= 0 and at + 16 <= len(data):
        version, number, size, writer = struct.unpack_from("<BBHI", data, at + 4)
        end = at + 12 + size
        if data[end : end + 4] != struct.pack("<I", zlib.crc32(data[at:end])):
            at += 1
            continue
        assert version == 1
        kind = TYPES[number - 1]
        records.append((kind, writer, _decode_fields(kind, data[at + 12 : end])))
        used, at = used + size + 16, end + 4
    return records, len(data) - used


class Writer:
    """One recorder's records: `writer["sample"]` lists the fields of each of that type."""

    def __init__(self, start):
        self.start = start
        self._records = {kind: [] for kind in TYPES}

    def __getitem__(self, kind):
        return self._records[kind]

    def latest(self, kind, key):
        """The last record of that type for each value of a field."""
        return {fields[key]: fields for fields in self[kind]}

    def stacks(self, rank=None):
        """CPU milliseconds by stack, which is a tuple of frames, the outermost first."""
        strings, frames, stacks, spent = [""], [None], [()], Counter()
        for names in self["names"]:
            strings += names.get("string", [])
            for *texts, line, kind, origin in _rows(names.get("frames", ""), 6):
                frames.append(
                    Frame(*(strings[n] for n in texts), line, FRAME_KINDS[kind], FRAME_ORIGINS[origin])
                )
            for back, frame in _rows(names["stacks"], 2):
                stacks.append((*stacks[-back], frames[frame]))
        for window in self["stacks"]:
            number = 0
            for step, _, ms in _rows(window["values"], 3) if window.get("rank") == rank else []:
                number += step
                spent[stacks[number]] += ms
        return spent

    @property
    def total(self):
        return self["sample"][-1]

    @property
    def end(self):
        (end,) = self["end"]
        return end

    @property
    def peak_kib(self):
        return max(sample.get("mem_peak_kib", sample["mem_kib"]) for sample in self["sample"])


def writers_in(folder):
    """Of all journals below a folder, in the order that they started."""
    writers = {}
    for path in Path(folder).rglob("*.journal"):
        for kind, number, fields in decode(path.read_bytes())[0]:
            if kind == "start":
                writers[path, number] = Writer(fields)
            elif (path, number) in writers:
                writers[path, number][kind].append(fields)
    return sorted(writers.values(), key=lambda writer: writer.start["wall_ms"])


if __name__ == "__main__":
    import sys

    for kind, number, fields in decode(Path(sys.argv[1]).read_bytes())[0]:
        print(f"{number:08x}", kind, *(f"{name}={value}" for name, value in fields.items()))
