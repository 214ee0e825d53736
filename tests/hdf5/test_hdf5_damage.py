"""Damaged files give the right answer or a refusal that names them, and absurd ones are refused cheaply."""

import resource
import struct

import barn as package
import h5py
import numpy as np
import pytest
from harness import barn, barn_error
from reader import Source

IDS = np.arange(300)
TABLES = {"Info": {"event": IDS, "rho": IDS / 7}, "P": {"event": IDS // 2, "x": IDS / 3}}


def write(path, writer):
    if writer == "barn":
        with package.Writer(path) as out:
            for table, columns in TABLES.items():
                out.append(table, columns)
        return
    with h5py.File(path, "w", libver=writer) as f:
        for table, columns in TABLES.items():
            for name, values in columns.items():
                f.create_dataset(f"{table}/{name}", data=values, chunks=(64,), compression="gzip", fletcher32=True)


def read(path):
    try:
        source = Source(path)
        return source.read("rho"), source.read("P.x")
    except package.Error as error:
        assert path.name in str(error)
        return None


@pytest.mark.parametrize("writer", ["barn", "latest", "earliest"])
def test_cut_and_changed_bytes(tmp_path, writer):
    path = tmp_path / "f.h5"
    write(path, writer)
    whole, right = path.read_bytes(), read(path)
    assert right
    for size in range(1, len(whole), 211):
        path.write_bytes(whole[:size])
        assert read(path) is None
    for at in range(0, len(whole), len(whole) // 700):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ (1 << at % 8)]) + whole[at + 1 :])
        assert read(path) in (right, None) or writer == "earliest", at  # whose structures have no checksums


def refusal(path, *options):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return barn_error("stats", path, "-j", 1, *options, preexec_fn=limit)


def test_an_extent_that_was_never_written(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as f:
        f.create_dataset("t/x", (1 << 40,), "f8", chunks=(1000,))
    assert "never written" in refusal(tmp_path / "f.h5")


def test_a_chunk_that_claims_too_much(tmp_path):
    path = tmp_path / "f.h5"
    with h5py.File(path, "w") as f:
        f.create_dataset("t/x", data=np.zeros(12345, "u1"), chunks=(12345,), compression="gzip")
    for claim, message in (1 << 30, "chunk size"), (1 << 31, "limit of 1 GiB"):
        content = path.read_bytes().replace(struct.pack("<II", 12345, 1), struct.pack("<II", claim, 1))
        (tmp_path / "g.h5").write_bytes(content)
        assert message in refusal(tmp_path / "g.h5", "--column", "x")


def test_deep_and_endless_groups(tmp_path):
    with h5py.File(tmp_path / "deep.h5", "w") as f:
        f["g/" * 40 + "x"] = [1]
    assert "deeper than 32" in refusal(tmp_path / "deep.h5")
    with h5py.File(tmp_path / "wide.h5", "w") as f:
        group = f
        for _ in range(30):
            group["b"] = group.create_group("a")
            group = group["a"]
    assert "more than 1048576 names" in refusal(tmp_path / "wide.h5")


def test_a_flag_of_presence_that_is_neither(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n-1,3\n")
    (tmp_path / "keep.barn").write_text("keep(a=a if a > 0 else None)")
    barn("run", tmp_path / "keep.barn", tmp_path / "in.csv", "-o", tmp_path / "f.h5")
    with h5py.File(tmp_path / "f.h5", "r+") as f:
        f["Events"][f["Events/a"].attrs["barn_valid"]][0] = np.array(2, "u1").view(bool)
    assert "which values it has are damaged" in refusal(tmp_path / "f.h5")
