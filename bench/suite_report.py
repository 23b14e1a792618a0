"""The page of one long job, beside Sextant's own extraction of its time series."""

from harness import Bench, describe
from slurm_jobs import LONG, WIDE, Shape, merged_file, node_step_files

LARGEST_PAGE_MB = 5
bench = Bench(__doc__)


def page(shape: Shape, merged: bool, target: float | None) -> None:
    job = merged_file(bench, shape) if merged else node_step_files(bench, shape)
    html, series = bench.data / "report.html", bench.data / "report.csv"
    ours = bench.time([bench.sextant, "job", job, "--html", html], 5, lambda: html.unlink(missing_ok=True))
    extraction = bench.time(
        [bench.sextant, "extract", job, "--series", "Tasks", "--level", "samples", "-o", series],
        3,
        lambda: series.unlink(missing_ok=True),
    )
    series.unlink()
    ratio = ours.seconds / extraction.seconds
    bench.row(
        f"`job --html`, {shape.name}",
        describe(ours),
        f"`extract` {extraction.seconds:.3g} s",
        f"{ratio:.2f} of its time",
        "" if target is None else f"at most {target:g}",
        None if target is None else ratio <= target,
    )
    size = html.stat().st_size / 1e6
    bench.row("Its page", f"{size:.2f} MB", "", "", f"under {LARGEST_PAGE_MB} MB", size < LARGEST_PAGE_MB)


if bench.wants("report-long"):
    page(LONG, merged=True, target=2)
if bench.wants("report-wide"):
    page(WIDE, merged=False, target=None)
bench.finish()
