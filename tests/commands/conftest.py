import contextlib
import os
import signal
import tempfile

import pytest

from browser import Browser
from event_files import unpack_inputs
from harness import BINARY, NOBODY, PROGRAM, SHARED, need_parquet

# A shell's background jobs ignore SIGINT, and nohup's SIGHUP. The command under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_collection_modifyitems(items):
    """With SEXTANT_ONE_CASE, each test function runs with its last parameters only."""
    if os.environ.get("SEXTANT_ONE_CASE"):
        items[:] = {item.nodeid.partition("[")[0]: item for item in items}.values()


@pytest.fixture(autouse=True)
def _work_in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def shared():
    """The folder of reference data that is not ours to ship. Tests that need it are skipped without it."""
    if not SHARED.is_dir():
        pytest.skip(f"skipped: no reference data in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    """One Chromium for all page tests: `browser.open("page.html")`."""
    chromium = Browser(tmp_path_factory.mktemp("chromium"))
    yield chromium
    chromium.driver.quit()


@pytest.fixture(scope="session")
def event_inputs(tmp_path_factory):
    """A folder with every event and graph file, unpacked."""
    return unpack_inputs(tmp_path_factory.mktemp("event-files"))


@pytest.fixture
def ordinary_user():
    """Options to run as someone whom permissions bind, in a folder that they can reach."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if os.geteuid() != 0:
            yield {}
            return
        os.chown(folder, NOBODY, NOBODY)
        # The build folder may be closed to that user, but an open descriptor is not.
        is_open = all(above.stat().st_mode & 0o001 for above in BINARY.parents)
        with (BINARY if is_open else PROGRAM).open("rb") as program:
            descriptor = program.fileno()
            yield {
                "user": NOBODY,
                "group": NOBODY,
                "extra_groups": [],
                "pass_fds": [descriptor],
                "executable": f"/proc/self/fd/{descriptor}",
            }


@pytest.fixture(params=["lake", "jobs.sqlite"])
def out(request):
    """The name for an export of each kind."""
    if request.param == "lake":
        need_parquet()
    return request.param
