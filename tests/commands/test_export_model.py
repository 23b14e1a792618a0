"""The export must hold all that the models hold. A new member fails here until it is stored, or excused."""

import re

import pytest

from harness import ROOT

SOURCE = ROOT / "src/sextant"
MEMBERS = "import/export/members.cpp"
LAYOUT = "import/export/profile_layout.cpp"


def members_of(header, struct):
    body = re.search(
        rf"^( *)struct {struct}\b[^;{{]*\{{\n(.*?)^\1\}};", (SOURCE / header).read_text(), re.M | re.S
    )
    declaration = (
        rf"^{body[1]}    (?!using|enum|return|struct|//)[\w:][^;()=]*?\s(\w+)(?: : 1)?(?: = [^;]*)?;"
    )
    return set(re.findall(declaration, body[2], re.M))


@pytest.mark.parametrize(
    ("header", "struct", "stored_in", "excused"),
    [
        ("job.hpp", "JobId", MEMBERS, ""),
        ("job.hpp", "Extreme", MEMBERS, ""),
        ("job.hpp", "Record", MEMBERS, ""),
        ("job.hpp", "Step", MEMBERS, ""),
        ("job.hpp", "Submission", MEMBERS, ""),
        ("job.hpp", "RunDetail", MEMBERS, "energy_share"),
        # These are worked out as the runs are read.
        ("job.hpp", "Run", MEMBERS, "earlier_sizes_s source only_stored"),
        ("job.hpp", "NodeStats", "import/export/jobstats_text.cpp", ""),
        ("job.hpp", "Gpu", "import/export/jobstats_text.cpp", ""),
        *(
            ("measured.hpp", part, "import/export/model_json.cpp", "")
            for part in ("Measured", "Memory", "Failure")
        ),
        # The export is itself the source.
        ("profile.hpp", "Profile", LAYOUT, "sources"),
        ("profile.hpp", "Step", LAYOUT, ""),
        ("profile.hpp", "Node", LAYOUT, "source"),
        ("profile.hpp", "Series", LAYOUT, ""),
        ("profile.hpp", "Gap", LAYOUT, ""),
        ("fields.hpp", "Field", LAYOUT, ""),
    ],
)
def test_every_member_is_stored(header, struct, stored_in, excused):
    members = members_of(f"model/{header}", struct)
    assert len(members) > 2
    code = re.sub(r'".*?"|//.*', "", (SOURCE / stored_in).read_text())
    used = set(re.findall(r"(?:\.|->|SEXTANT_[A-Z]+\()(\w+)", code))
    assert members - used == set(excused.split())


def test_every_member_of_a_recording_is_stored():
    code = (SOURCE / "import/export/model_json.cpp").read_text()
    structs = re.findall(r"^struct (\w+) \{", (SOURCE / "model/recording.hpp").read_text(), re.M)
    assert "Recording" in structs
    for struct in structs:
        (listed,) = re.findall(rf"Is<profile::{struct}>.*?^\}}", code, re.M | re.S)
        stored = re.findall(r'(?:SEXTANT_STORED\(|visit\("\w+", of\.)(\w+)', listed)
        assert set(stored) == members_of("model/recording.hpp", struct)
