"""The same events as TTree, RNTuple, HDF5 and Parquet, on disk and behind xrootd."""

import json

import awkward as ak
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot
from harness import PROJECT, barn, barn_error, barn_json
from servers import Relay, Xrootd

CLUSTERS, ROWS = 5, 20_000
FILES = ["ttree.root", "rntuple.root", "tables.h5", "rows.parquet"]
QUERIES = sorted(PROJECT.glob("bench/adl/q[1-8].barn"))
WEIGHTED = """
weight(vary(MET.pt / 7, up=MET.pt / 3))
cut("a jet", len(Jet) > 0)
hist("pt", Jet.pt, bins=20, range=(0, 100), weight=Jet.btag - 0.3)
"""


def make_events():
    chance, count = np.random.default_rng(1), CLUSTERS * ROWS
    events = {
        "MET_pt": chance.exponential(30, count).astype("f4"),
        "MET_phi": chance.uniform(-3, 3, count).astype("f4"),
    }
    for name, mean in ("Muon", 1.3), ("Electron", 0.5), ("Jet", 2):
        counts = chance.poisson(mean, count)
        n = counts.sum()
        fields = {"pt": chance.exponential(35, n), "eta": chance.normal(0, 1.5, n), "phi": chance.uniform(-3, 3, n)}
        fields = {key: values.astype("f4") for key, values in {**fields, "mass": chance.random(n)}.items()}
        extra = (
            {"btag": chance.random(n, "f4")} if name == "Jet" else {"charge": chance.choice([-1, 1], n).astype("i4")}
        )
        events[name] = ak.unflatten(ak.zip({**fields, **extra}), counts)
    return events


def write_root(path, events, create):
    with uproot.recreate(path, compression=uproot.ZSTD(1)) as file:
        getattr(file, create)("Events", {name: ak.type(values).content for name, values in events.items()})
        for first in range(0, CLUSTERS * ROWS, ROWS):
            file["Events"].extend({name: values[first : first + ROWS] for name, values in events.items()})


def write_hdf5(path, events):
    number = np.arange(CLUSTERS * ROWS)
    columns = {"Events/event": number, "Events/MET_pt": events["MET_pt"], "Events/MET_phi": events["MET_phi"]}
    for name in "Muon", "Electron", "Jet":
        columns[f"{name}/event"] = np.repeat(number, ak.num(events[name]))
        columns |= {f"{name}/{key}": ak.flatten(events[name][key]).to_numpy() for key in events[name].fields}
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            file.create_dataset(name, data=values, chunks=(8192,), shuffle=True, compression=1)


@pytest.fixture(scope="module")
def served(xrootd):
    events = make_events()
    write_root(xrootd.directory / "ttree.root", events, "mktree")
    write_root(xrootd.directory / "rntuple.root", events, "mkrntuple")
    write_hdf5(xrootd.directory / "tables.h5", events)
    ak.to_parquet(ak.Array(events), xrootd.directory / "rows.parquet", row_group_size=ROWS, extensionarray=False)
    return xrootd


def places(server, name):
    return [server.directory / name, server.url("root", name), server.url("http", name)]


def test_every_format_and_place_gives_the_same_bits(served, tmp_path):
    assert len(QUERIES) == 8
    (weighted := tmp_path / "weighted.barn").write_text(WEIGHTED)
    for analysis in [*QUERIES, weighted]:
        results = [barn_json("run", analysis, place, "-j", 2) for name in FILES for place in places(served, name)]
        answers = {
            json.dumps([r.get(key) for key in ("events", "cutflow", "histograms", "variations")]) for r in results
        }
        assert len(answers) == 1, analysis
        assert all(sum(h["storage"]["values"]) > 100 for h in results[0]["histograms"].values())


def stored_bytes(path):
    """What the jets' five columns take, with their counts."""
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return sum(dataset.id.get_storage_size() for dataset in [*file["Jet"].values(), file["Events/event"]])
    if path.suffix == ".parquet":
        groups = pq.read_metadata(path).to_dict()["row_groups"]
        return sum(c["total_compressed_size"] for g in groups for c in g["columns"] if "Jet" in c["path_in_schema"])
    with uproot.open(path) as file:
        table = file["Events"]
        if path.name == "ttree.root":
            return sum(branch.compressed_bytes for branch in table.branches if "Jet" in branch.name)
        columns = table.page_link_list
        return sum(page.locator.num_bytes for cluster in columns for column in cluster[-6:] for page in column.pages)


@pytest.mark.parametrize("scheme", ["root", "http"])
@pytest.mark.parametrize("name", FILES)
def test_only_the_needed_bytes_come_in_few_round_trips(served, scheme, name):
    columns = [word for key in ("pt", "eta", "phi", "mass", "btag") for word in ("--column", f"Jet.{key}")]
    with Relay(served) as opening:
        barn("ls", opening.url(scheme, name))
    with Relay(served) as relay:
        barn("stats", relay.url(scheme, name), *columns, "-j", 2)
    assert 1 <= relay.bytes / stored_bytes(served.directory / name) < 1.2
    assert relay.turns <= opening.turns + 2 * CLUSTERS


@pytest.mark.parametrize("scheme", ["root", "http"])
@pytest.mark.parametrize("name", FILES)
def test_a_server_that_dies_in_a_run(served, scheme, name):
    with Xrootd() as frail:
        (frail.directory / name).write_bytes((served.directory / name).read_bytes())
        with Relay(frail, after=2_000_000, interrupt=lambda: (frail.kill(), frail.start())) as relay:
            found = barn_json("stats", relay.url(scheme, name), env={"BARN_TIMEOUT": "60"})
        assert relay.after is None and found["columns"] == barn_json("stats", served.directory / name)["columns"]
        with Relay(frail, after=2_000_000, interrupt=frail.kill) as relay:
            assert relay.url(scheme, name) in barn_error("stats", relay.url(scheme, name), env={"BARN_TIMEOUT": "1"})


def test_threads_share_a_large_cluster(xrootd):
    with uproot.recreate(path := xrootd.directory / "large.root", compression=None) as file:
        file.mkrntuple("Events", {"x": np.arange(1_500_000, dtype="f4")})
    with Relay(xrootd) as relay:
        assert barn_json("stats", relay.url("root", path.name), "-j", 4)["columns"]["x"]["sum"] == sum(range(1_500_000))
    assert relay.bytes < 1.05 * path.stat().st_size
