"""docs/findings.md has one entry for each kind of finding, under the title that the screen shows."""

import re

from harness import ROOT

SOURCES = ROOT / "src/sextant/analysis/findings"


def test_each_finding_has_its_entry():
    codes = re.findall(r"^ +RULE\((\w+)\)", (SOURCES / "rules.cpp").read_text(), re.MULTILINE)
    titles = [re.search(r'\.title = "(.*)"', (SOURCES / f"{code}.cpp").read_text())[1] for code in codes]
    page = (ROOT / "docs/findings.md").read_text()
    entries = re.findall(r"^- \*\*(.+?)\*\* \(`(\w+)`\)[ †‡]*: \S", page, re.MULTILINE)
    assert "hang" in codes
    assert sorted(entries) == sorted(zip(titles, codes, strict=True))
