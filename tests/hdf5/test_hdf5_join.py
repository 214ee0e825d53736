"""Choosing the event table, and joining the others to it by id."""

import barn
import h5py
import numpy as np
import pytest
from reader import Source
from servers import Relay, Xrootd


def write(path, tables, **options):
    with h5py.File(path, "w") as f:
        for table, columns in tables.items():
            for name, values in columns.items():
                f.create_dataset(f"{table}/{name}", data=values, **options)
    return path


def sample(events, shuffle_events=False, shuffle_particles=False):
    """Ids with gaps, each particle's event, and the particles' numbers in each event."""
    random = np.random.default_rng(events)
    ids = np.cumsum(random.integers(1, 5, events))
    owners = np.sort(random.integers(0, events, events))
    if shuffle_events:
        random.shuffle(ids)
    if shuffle_particles:
        random.shuffle(owners)
    expected = [[] for _ in ids]
    for number, owner in enumerate(owners.tolist()):
        expected[owner].append(number)
    return ids, owners, expected


KEYS = {
    "one": lambda ids: {"event": ids},
    "negative": lambda ids: {"event": ids - 1000},
    "three": lambda ids: {"run": (ids // 1000).astype("u2"), "subrun": ids // 50 % 20, "evt": (ids % 50)[:, None]},
    "matrix": lambda ids: {"event_id": np.stack([ids // 1000, ids // 50 % 20, ids % 50], axis=1)},
}


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("shuffled", [(False, False), (True, False), (False, True)])
def test_join(tmp_path, key, shuffled):
    ids, owners, expected = sample(140_000 if key in ("one", "three") and not any(shuffled) else 3000, *shuffled)
    tables = {
        "Info": {**KEYS[key](ids), "rho": ids * 0.5},
        "Electron": {**KEYS[key](ids[owners]), "n": np.arange(len(owners))},
    }
    source = Source(write(tmp_path / "f.h5", tables))
    assert source.info.table == b"Info"
    assert source.read("Electron.n", batch=1000) == expected
    assert source.read("rho") == source.read("Info.rho") == (ids * 0.5).tolist()


def test_unsorted_arrays_and_strings(tmp_path):
    particles = {"event": [2, 1, 2], "xy": [[1, 2], [3, 4], [5, 6]], "name": ["a", "bb", ""]}
    source = Source(write(tmp_path / "f.h5", {"Info": {"event": [1, 2, 3]}, "P": particles}))
    assert source.read("P.xy") == [[[3, 4]], [[1, 2], [5, 6]], []]
    assert source.read("P.name", batch=1) == [["bb"], ["a", ""], []]


@pytest.mark.parametrize("orphan", [0, 15, 99])
@pytest.mark.parametrize("order", [sorted, list])
def test_a_particle_without_an_event_is_named(tmp_path, orphan, order):
    tables = {"Info": {"event": [10, 20, 30]}, "P": {"event": order([20, 20, orphan, 10]), "x": [1, 2, 3, 4]}}
    with pytest.raises(barn.Error, match=f"f.h5.*event={orphan},"):
        Source(write(tmp_path / "f.h5", tables)).read("P.x")


def test_repeating_ids_read_as_flat_rows(tmp_path):
    path = write(tmp_path / "f.h5", {"Info": {"event": [1, 2]}, "P": {"event": [2, 1, 2], "x": [1, 2, 3]}})
    source = Source(path, "P")
    assert source.read("x") == [1, 2, 3]
    assert "Info.event" not in source.fields


def test_two_unique_tables_need_a_name(tmp_path):
    path = write(tmp_path / "f.h5", {"A": {"event": [1, 2, 3]}, "B": {"event": [1, 3], "x": [5, 6]}})
    with pytest.raises(barn.Error, match="'A', 'B'.*--tree"):
        Source(path)
    assert Source(path, "A").read("B.x") == [[5], [], [6]]


def test_a_doubtful_key_needs_confirming(tmp_path):
    path = write(tmp_path / "f.h5", {"A": {"charge": [1, 2]}, "B": {"charge": [2, 2], "x": [5, 6]}})
    with pytest.raises(barn.Error, match="charge.*--event-key"):
        Source(path)
    assert Source(path, event_key="charge").read("B.x") == [[], [5, 6]]
    with pytest.raises(barn.Error, match="did you mean 'charge'"):
        Source(path, event_key="charg")


@pytest.mark.parametrize("scheme", ["root", "http"])
def test_remote_join_reads_little(scheme):
    ids, owners, expected = sample(140_000)
    noise = np.random.default_rng(2).random(len(ids))
    tables = {"Info": {"event": ids, "a": noise}, "P": {"event": ids[owners], "n": np.arange(len(ids)), "b": noise}}
    with Xrootd() as server, Relay(server) as relay:
        write(server.directory / "f.h5", tables, chunks=(2000,), fletcher32=True)
        assert Source(relay.url(scheme, "f.h5")).read("P.n") == expected
        assert relay.bytes < 1.2 * 3 * ids.nbytes
        assert relay.turns < 50
