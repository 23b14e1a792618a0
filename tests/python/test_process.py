"""The module is a good guest in its process: signals, threads, fork, exit and other libraries."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from module_support import DUMP, INSTALLED, PROFILES, fresh_python, load_module, need_module

sextant = load_module()


@pytest.mark.parametrize("later_rows", [0, 100])
def test_ctrl_c_ends_a_query_that_would_never_end(later_rows):
    """The pipe stays open, and falls silent or goes on giving rows."""
    script = f"""
        import os, signal, threading, time, sextant
        signal.signal(signal.SIGINT, signal.default_int_handler)
        reading, writing = os.pipe()
        def feed():
            os.write(writing, b"JobID|State\\n" + b"1|COMPLETED\\n" * 50_000)
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)
            for _ in range(6000):
                os.write(writing, b"1|COMPLETED\\n" * {later_rows})
                time.sleep(0.01)
        threading.Thread(target=feed, daemon=True).start()
        try:
            sextant.jobs(f"/dev/fd/{{reading}}")
        except KeyboardInterrupt:
            for thread in threading.enumerate():
                if thread.name == "sextant":
                    thread.join()
            print("stopped", len(sextant.jobs(DUMP, job=1025)))
    """
    assert fresh_python(script) == "stopped 1\n"


def test_python_runs_on_during_a_query(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(sextant.jobs, tmp_path / "pipe")
        # Opening waits for the query, which then waits for this thread.
        (tmp_path / "pipe").write_bytes(DUMP.read_bytes())
        assert answer.result().to_dicts() == sextant.jobs(DUMP).to_dicts()


@pytest.mark.parametrize("reader", ["direct", "library"])
def test_threads_and_forked_children_get_the_same_answers(reader):
    script = """
        import multiprocessing, sextant
        from concurrent.futures import ThreadPoolExecutor
        def ask(_):
            return sextant.extract(1025, PROFILES, level="totals").to_dicts(), sextant.job(MERGED, DUMP)
        expected = ask(0)
        with ThreadPoolExecutor(4) as threads:
            meanwhile = threads.map(ask, range(8))
            with multiprocessing.get_context("fork").Pool(2) as children:
                print([*children.map(ask, range(2)), *meanwhile].count(expected))
    """
    assert fresh_python(script, **({"SEXTANT_HDF5": reader} if reader == "library" else {})) == "10\n"


def test_python_may_exit_during_a_query():
    script = """
        import os, threading, sextant
        reading, writing = os.pipe()
        threading.excepthook = lambda failure: None
        threading.Thread(target=sextant.jobs, args=[f"/dev/fd/{reading}"], daemon=True).start()
        os.write(writing, b"JobID|State\\n" + b"1|COMPLETED\\n" * 50_000)
    """
    assert fresh_python(script) == ""


def test_signals_descriptors_and_imports_are_left_alone(tmp_path):
    script = f"""
        import os, sys, threading
        def state():
            with open("/proc/self/status") as status:
                masks = [line for line in status if line.startswith(("SigCgt", "SigIgn", "SigBlk"))]
            return masks, sorted(os.listdir("/proc/self/fd"))
        threading.Thread().start()  # glibc takes two signals for its first thread.
        before = state()
        import sextant
        sextant.job(1025, PROFILES, DUMP, html="{tmp_path}/page.html")
        sextant.jobs(DUMP).to_dicts()
        print(state() == before, {{"numpy", "pandas", "pyarrow"}} & set(sys.modules))
    """
    assert fresh_python(script) == "True set()\n"


USE = {
    "sextant": "import sextant; assert sextant.stat(MERGED)['datasets'] and len(sextant.extract(MERGED))",
    "numpy": "import numpy; assert numpy.ones(3).sum() == 3",
    "h5py": "import h5py; assert list(h5py.File(MERGED)['Steps'])",
    "pyarrow": "import pyarrow; assert len(pyarrow.array([1, 2])) == 2",
}


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("other", ["numpy", "h5py", "pyarrow"])
def test_other_libraries_load_in_either_order(other, first):
    need_module(other)
    order = [other, "sextant"] if first else ["sextant", other]
    assert fresh_python("\n".join(USE[name] for name in order * 2), SEXTANT_HDF5="library") == ""


def test_it_loads_after_the_systems_libstdcxx():
    """As after importing PyPI's NumPy, whose own libraries bring that one in."""
    places = ["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"]
    system = next(path for place in places if os.path.exists(path := f"{place}/libstdc++.so.6"))
    for library in filter(None, [system, os.environ.get("SEXTANT_OLD_LIBSTDCXX")]):
        assert fresh_python(f"import ctypes; ctypes.CDLL({library!r}); {USE['sextant']}") == ""


@pytest.mark.parametrize("compression", ["gzip", "szip"])
def test_libhdf5_undoes_the_filters_of_real_files(compression, tmp_path, monkeypatch):
    h5py = need_module("h5py")
    ids = list(range(7, 1000, 3))
    with h5py.File(tmp_path / "events.h5", "w") as file:
        packed = file.create_dataset("events/id", data=ids, compression=compression)
        assert packed.id.get_storage_size() < 8 * len(ids)
    monkeypatch.setenv("SEXTANT_HDF5", "library")
    events = sextant.stat(tmp_path / "events.h5", event_id="/events/id", events=True).to_dicts()
    assert [int(event["id"]) for event in events] == ids


@pytest.mark.skipif(not INSTALLED, reason="skipped: about the wheel")
def test_the_wheel_says_that_it_has_no_parquet(tmp_path):
    with pytest.raises(sextant.Error, match="cannot write Parquet.*the wheel"):
        sextant.export(DUMP, PROFILES, output=tmp_path / "lake")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(INSTALLED, reason="skipped: pip removes an earlier release")
def test_the_library_of_an_earlier_release_in_the_same_prefix_is_not_loaded(tmp_path):
    shutil.copytree(Path(sextant.__file__).parent, tmp_path / "lib/sextant/python/sextant")
    for patch in range(9):
        (tmp_path / f"lib/libsextant.so.0.1.{patch}").touch()
    (tmp_path / "lib/libsextant.so").symlink_to(sextant._library.library._name)
    said = fresh_python(
        "import sextant; print(sextant.__file__)", PYTHONPATH=str(tmp_path / "lib/sextant/python")
    )
    assert said.startswith(str(tmp_path))
