"""Les Houches files, against pylhe."""

import gzip
import json
import lzma
import math

import pylhe
import pytest
from formats.les_houches import FORMS, make
from harness import barn, barn_error, barn_json, public_data
from reader import Source

EVENT = ["nparticles", "pid", "weight", "scale", "aqed", "aqcd"]
PARTICLE = ["id", "status", "mother1", "mother2", "color1", "color2", "px", "py", "pz", "e", "m", "lifetime", "spin"]


def expected(path):
    events = list(pylhe.LHEFile.fromfile(path).events)
    columns = {f"eventinfo.{name}": [getattr(e.eventinfo, name) for e in events] for name in EVENT}
    columns |= {f"particles.{name}": [[getattr(p, name) for p in e.particles] for e in events] for name in PARTICLE}
    weights = {name for e in events for name in e.weights}
    return columns | {f"weights.{name}": [e.weights.get(name) for e in events] for name in weights}


def check(path, columns):
    source = Source(path)
    for name, values in columns.items():
        assert source.read(name, batch=1000) == values, name


def written(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("name", ["file-madgraph-2.0.0-wbj", "file-powheg-box-v2-Z", "file-whizard-3.1.4-eeWW"])
def test_files_of_generators(name):
    path = public_data("lhe", f"pylhe-test{name}.lhe")
    check(path, expected(path))


def test_weights_that_only_the_events_name():
    assert (
        Source(public_data("lhe", "pylhe-testfile-whizard-3.1.4-eeWW.lhe")).read("weights.sqme_prc")[1] == 5.302725146
    )


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_file(form, listed, tmp_path):
    text = make(20, listed)
    check(written(tmp_path / "a.txt", FORMS[form](text)), expected(written(tmp_path / "clean.lhe", text)))


def test_several_partitions_compressed_and_piped(tmp_path):
    text = make(2500).replace("</event>\n</Les", "<rwgt><wgt id='late'>7</wgt></rwgt></event>\n</Les")
    columns = expected(written(tmp_path / "a.lhe", text))
    assert len(text) > 2**20 and columns["weights.late"][-2:] == [None, 7]
    check(tmp_path / "a.lhe", columns)
    (tmp_path / "a.lhe.gz").write_bytes(gzip.compress(text.encode(), 1))
    (tmp_path / "a.lhe.xz").write_bytes(lzma.compress(make(5).encode()))
    check(tmp_path / "a.lhe.gz", {"particles.pz": columns["particles.pz"]})
    check(tmp_path / "a.lhe.xz", {"particles.pz": columns["particles.pz"][:5]})
    barn("scan", "eventinfo.pid", "-", "-j2", "-o", tmp_path / "pid.csv", input=text)
    assert list(map(int, (tmp_path / "pid.csv").read_text().split()[1:])) == columns["eventinfo.pid"]


def test_particles_are_four_vectors_with_mothers(tmp_path):
    events = list(pylhe.LHEFile.fromfile(path := written(tmp_path / "a.lhe", make(30))).events)
    mothers = "[p.mother.id for p in particles if p.mother is not None]"
    barn("scan", f"(particles[0] + particles[1]).pt, {mothers}", path, "-o", tmp_path / "rows.jsonl")
    pt, mothers = zip(*(json.loads(line).values() for line in (tmp_path / "rows.jsonl").open()), strict=True)
    assert list(mothers) == [[e.mothers(p)[0].id for p in e.particles if p.mother1] for e in events]
    pairs = [e.particles[:2] for e in events]
    assert pt == pytest.approx([math.hypot(a.px + b.px, a.py + b.py) for a, b in pairs])
    assert "17.5 pb" in str(barn_json("ls", path))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-200], "cut short after 2 events"),
        (lambda text: text.replace("</LesHouchesEvents>", ""), "cut short after 3 events"),
        (lambda text: text[:100], "no </init>"),
        (lambda text: text + text, "another file seems to begin after event 3"),
        (lambda text: text.replace("</event>", "", 1), "event 1 has no </event>"),
        (lambda text: text.replace("<event>", "", 1), "event 1 has no <event>"),
        (lambda text: text.replace(" 502 0 ", " 502 ", 1), "event 1: a line has 12 numbers"),
        (lambda text: text.replace(" 502 0 ", " **** 0 ", 1), "particles.color1 is '****'"),
        (lambda text: text.replace("<event>\n3 ", "<event>\n4 ", 1), "too few lines"),
        (lambda text: text.replace("<event>\n3 ", "<event>\n2 ", 1), "more particles than the 2"),
    ],
)
def test_damage_is_named(change, message, tmp_path):
    assert message in barn_error("scan", "particles.color1", written(tmp_path / "a.lhe", change(make(3))))


@pytest.mark.parametrize("listing", ["IO_GenEvent", "Asciiv3"])
def test_hepmc_is_refused_by_name(listing, tmp_path):
    text = f"\nHepMC::Version 3.02.05\nHepMC::{listing}-START_EVENT_LISTING\nE 0 1 2\nU GEV MM\n"
    (tmp_path / "events.gz").write_bytes(gzip.compress(text.encode()))
    for path in written(tmp_path / "events.dat", text), tmp_path / "events.gz":
        assert "this is a HepMC file" in barn_error("ls", path)
