"""A page still works inside the frame that the Python module gives a notebook."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import BINARY, DATA, SANITIZED, environment


@pytest.mark.skipif(SANITIZED, reason="skipped: Python cannot load a library built with sanitizers")
def test_charts_are_drawn_and_links_stay_within_the_frame(browser):
    script = "import sextant, sys; print(sextant.job(sys.argv[1])._repr_html_())"
    frame = subprocess.check_output(
        [sys.executable, "-c", script, DATA / "slurm-22.05/merged/job_1025.h5"],
        env=environment(PYTHONPATH=str(BINARY.parents[1] / "python")),
    )
    Path("notebook.html").write_bytes(b"<!doctype html><meta charset=utf-8><p>A cell</p>" + frame)
    browser.open("notebook.html")
    browser.driver.switch_to.frame(0)
    try:
        assert browser.all("canvas")
        browser.one("nav a[href='#sources']").click()
        assert browser.driver.execute_script("return location.href") == "about:srcdoc#sources"
        assert browser.all("canvas")
    finally:
        browser.driver.switch_to.default_content()
