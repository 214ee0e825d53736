"""What keep() makes of whole records and of collections that the text has cut down, against plain Python."""

from pathlib import Path

import awkward as ak
import barn
import h5py
import numpy as np
import pyarrow as pa
import pytest
import uproot


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def kept(data, text, **options):
    return barn.open(data, **options).arrays(analysis=text).to_pydict()


@pytest.fixture(params=["root", "h5"])
def candidates(request):
    columns = {"event": np.array([1, 1, 2]), "mass": np.array([5.0, 6, 7]), "chi2": np.array([2.0, 1, 3])}
    path = f"candidates.{request.param}"
    if request.param == "root":
        with uproot.recreate(path) as file:
            file.mktree("DecayTree", {name: values.dtype for name, values in columns.items()}).extend(columns)
    else:
        with h5py.File(path, "w") as file:
            file.create_group("DecayTree").update(columns)
    return path


def test_the_best_candidate_is_kept_whole(candidates):
    found = kept(candidates, "keep(best=min(rows, key=lambda c: c.chi2))", event_key="event")
    assert found == {"best.chi2": [1, 3], "best.event": [1, 2], "best.mass": [6, 7]}


def test_a_cut_on_rows_holds_for_the_tables_own_name(candidates):
    found = kept(candidates, 'rows = rows[rows.chi2 < 2]\nrows.m2 = 2 * rows.mass\nkeep("*")', event_key="event")
    assert found["DecayTree.mass"] == [[6], []] and found["DecayTree.m2"] == [[12], []]


@pytest.mark.parametrize("candidates", ["h5"], indirect=True)
def test_the_event_table_is_kept_as_a_record(candidates):
    assert kept(candidates, "keep(all=DecayTree)")["all.mass"] == [5, 6, 7]


def test_a_struct_of_lists_keeps_its_single_values():
    table = pa.table({"spms": [{"energy": [1.0, 2.0], "t0": [3.0, 4.0], "total": 3.0}]})
    assert kept(table, "keep(s=spms)") == {"s.energy": [[1, 2]], "s.t0": [[3, 4]], "s.total": [3]}


def test_a_record_of_which_nothing_can_be_read_is_refused():
    with pytest.raises(barn.AnalysisError, match="'ids' has no fields"):
        kept(pa.table({"x": [1], "ids": pa.array([{"a": b"12"}], pa.struct({"a": pa.binary(2)}))}), "keep(x=x, i=ids)")


def test_counters_follow_a_cut_and_other_single_values_stay():
    jets = ak.Array([[{"pt": 5.0, "eta": 1.0}, {"pt": 50.0, "eta": 2.0}], []])
    columns = {"jet": jets, "jet_rho": np.array([0.5, 1.5]), "jet_n": np.array([2, 0])}
    with uproot.recreate("in.root") as file:
        types = {name: ak.Array(values).type.content for name, values in columns.items()}
        file.mktree("Events", types, counter_name=lambda _: "NumJets").extend(columns)
    assert kept("in.root", 'jet = jet[jet.pt > 9]\nkeep("*")') == {
        "NumJets": [1, 0],
        "jet_n": [1, 0],
        "jet_rho": [0.5, 1.5],
        "jet_pt": [[50], []],
        "jet_eta": [[2], []],
    }


def test_a_collection_takes_its_counter_along():
    with uproot.recreate("in.root") as file:
        jets = ak.Array([[{"pt": 5.0}, {"pt": 50.0}], []])
        file.mktree("Events", {"Jet": jets.type.content}).extend({"Jet": jets})
    assert kept("in.root", 'Jet = Jet[1:]\nkeep("Jet")') == {"nJet": [1, 0], "Jet_pt": [[50], []]}
    assert list(kept("in.root", 'keep("Jet", "!nJet")')) == list(kept("in.root", 'keep("Jet_pt")')) == ["Jet_pt"]


@pytest.fixture(scope="module")
def matched():
    chance, events = np.random.default_rng(3), []
    for _ in range(3000):
        pts = chance.random(chance.integers(0, 6)).tolist()
        indices = chance.integers(-2, len(pts) + 1, chance.integers(0, 4)).tolist()
        events.append({"Jet_pt": pts, "Muon_jetIdx": indices, "Muon_jetIdxRaw": indices, "Muon_jets": indices})
    lists = {name: pa.list_(pa.float64() if name == "Jet_pt" else pa.int16()) for name in events[0]}
    return pa.Table.from_pylist(events, pa.schema(lists))


@pytest.mark.parametrize(
    "text",
    [
        'Jet = Jet[Jet.pt > 0.5]\nkeep("*")',
        'Jet = sorted(Jet, key=lambda j: j.pt)[:3]\nkeep("Muon")\nkeep("Jet_pt")',
        'if len(Muon) > 1:\n    keep("*")\nelse:\n    Jet = Jet[::-1]\n    keep("*")',
        'keep("Muon", Jet=[j for j in Jet if j.pt > 0.5])',
        'Jet = Jet[Jet.pt > 0.5]\nMuon = Muon[:]\nif len(Jet) > 1:\n    keep("*")\nelse:\n    keep("Muon", "Jet")',
    ],
)
def test_indices_follow_the_items_that_are_kept(matched, text):
    table = barn.open(matched).arrays(analysis=text)
    table = table.rename_columns([name.replace(".", "_") for name in table.column_names])
    assert table["Muon_jetIdx"].type.value_type == pa.int16()
    for before, after in zip(matched.to_pylist(), table.to_pylist(), strict=True):
        places = {
            i: after["Jet_pt"].index(pt) if pt in after["Jet_pt"] else -1 for i, pt in enumerate(before["Jet_pt"])
        }
        expected = [places.get(i, i) for i in before["Muon_jetIdx"]]
        assert after["Muon_jetIdx"] == after["Muon_jetIdxRaw"] == expected
        assert after["Muon_jets"] == before["Muon_jets"]


def test_indices_stay_where_the_text_set_them_or_the_items_are_not_kept(matched):
    indices = matched["Muon_jetIdx"].to_pylist()
    assert kept(matched, 'Jet = Jet[1:]\nkeep("Muon")')["Muon_jetIdx"] == indices
    found = kept(matched, 'Jet = Jet[1:]\nMuon.jetIdx = Muon.jetIdx - 1\nkeep("*")')
    assert found["Muon_jetIdx"] == [[i - 1 for i in row] for row in indices]


def test_mothers_follow_a_cut_on_les_houches_particles():
    decay = [(21, -1, 0), (23, 2, 1), (13, 1, 2)]
    lines = "".join(f"{n} {status} {mother} 0 0 0 {n} 0 0 9 0 0 9\n" for n, status, mother in decay)
    start = "<LesHouchesEvents version='1.0'>\n<init>\n1 1 1 1 0 0 1 1 3 1\n1 0 1 1\n</init>\n"
    Path("a.lhe").write_text(f"{start}<event>\n3 1 1 91 0 0\n{lines}</event>\n</LesHouchesEvents>\n")
    barn.open("a.lhe").write("a.parquet", analysis='particles = particles[particles.status > 0]\nkeep("particles")')
    assert kept("a.parquet", "keep(ids=[p.mother.id for p in particles])") == {"ids": [[None, 23]]}
