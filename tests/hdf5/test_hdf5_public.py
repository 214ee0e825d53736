"""The public HDF5 files against the digests that h5py gave."""

import json

import pytest
from harness import public_data
from reader import Source, check_digest


def test_every_column_matches_its_digest():
    checked = 0
    for file in json.loads(public_data("hdf5", "expected.json").read_text())["files"]:
        for table in file["tables"]:
            source = Source(public_data("hdf5", file["file"]), table["path"])
            assert source.info.events == table["entries"], (file["file"], table["path"])
            for column in table["columns"]:
                check_digest(source.read(column["name"]), column)
                checked += 1
    assert checked > 900


@pytest.mark.parametrize(
    ("file", "table", "collection", "particles"),
    [
        ("nova_r11981_s06.h5", None, "rec.me.trkkalman.meanpos.x", 294),
        ("km3net_mupage.h5", "event_info", "hits.time", 1293),
        ("km3net_numu_blosc.h5", "event_info", "mc_hits.time", 174),
    ],
)
def test_tables_are_joined(file, table, collection, particles):
    assert sum(map(len, Source(public_data("hdf5", file), table).read(collection))) == particles
