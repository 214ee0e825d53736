"""The TTrees of the public files, against uproot's and ROOT's digests of them."""

import json

import pytest
from harness import public_data
from reader import Source, check_digest, flatten

# The links are stored member by member. uproot takes them for whole objects, so its digest is of other bytes.
MISREAD_BY_UPROOT = "METAssoc_AnalysisMETAux.jetLink.m_persKey"


def test_every_column_matches_its_digest():
    checked = 0
    for file in json.loads(public_data("root", "expected.json").read_text())["files"]:
        tolerance = 1e-6 if "double32-float16" in file["features"] else 1e-9
        for table in (table for table in file["tables"] if table["class"] == "TTree"):
            source = Source(public_data("root", file["file"]), table["path"])
            assert source.info.events == table["entries"]
            for column in table["columns"]:
                if column["name"] != MISREAD_BY_UPROOT:
                    check_digest(source.read(column["name"], batch=333), column, tolerance)
                    checked += 1
    assert checked > 3400


def test_links_stored_member_by_member():
    source = Source(public_data("root", "PHYSLITE_example.root"), "CollectionTree")
    assert len(set(flatten(source.read(MISREAD_BY_UPROOT))) - {0}) == 1  # the hash of the jets' container
    for indices in source.read(MISREAD_BY_UPROOT.replace("Key", "Index")):
        assert indices == [*range(len(indices) - 1), 2**32 - 1]  # each jet in turn, then none


def test_classes_that_write_themselves():
    keeping = Source(public_data("root", "uproot-issue-607.root"), "MGTree")
    assert keeping.read("event.fETotal")[0] == pytest.approx(86.983590)
    assert keeping.read("event.fActiveID")[0] == [index == 2 for index in range(24)]
    departing = Source(public_data("root", "uproot-issue124.root"), "KM3NET_EVENT")
    assert b"writes itself" in departing.fields["KM3NETDAQ::JDAQPreamble.length"].unreadable
