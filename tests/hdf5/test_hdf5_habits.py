"""Files as people leave them: pandas' frames, files that are still open, and ids under two names."""

import shutil

import h5py
import numpy as np
import pytest
from barn.errors import Error
from harness import PROJECT, barn, barn_error
from reader import Source

FRAMES = PROJECT / "tests/fixtures/pandas-frames.h5.gz"


def columns(table):
    source = Source(FRAMES, table)
    return {
        name: source.read(name) for name, field in source.fields.items() if not field.alias and not field.unreadable
    }


def test_frames_that_pandas_wrote():
    frame = {"x": [1.5, 2.5, 3.5], "ok": [True, False, True], "n": [1, 2, 3]}
    assert columns("plain") == columns("indexed") == frame
    assert columns("plain")["ok"][0] is True
    assert columns("numbered") == {"0": [0, 2, 4], "1": [1, 3, 5]}
    assert columns("appendable/table") == {"index": [0, 1, 2], **frame}
    assert b"categories" in Source(FRAMES, "appendable/table").fields["c"].unreadable


def test_a_time_that_pandas_lacks_is_missing():
    times = {"t": [5, None, 7], "d": [None, 1, 2]}
    assert columns("times") == {**times, "n": [1, 2, -(2**63)]}
    assert columns("times_indexed") == times
    assert columns("times_series")["values"] == times["t"]
    assert columns("times_appendable/table") == {"index": [0, 1, 2], **times}


def test_an_empty_frame_has_no_rows_and_its_own_types():
    assert columns("empty") == {"x": [], "ok": [], "n": []}
    assert columns("empty_series") == {"index": [], "values": []}
    empty, plain = Source(FRAMES, "empty"), Source(FRAMES, "plain")
    assert [field.type for field in empty.fields.values()] == [field.type for field in plain.fields.values()]


def test_a_frame_whose_filter_is_missing_is_refused_by_name(tmp_path):
    message = barn_error("stats", FRAMES, "--tree", "blosc", env={"HDF5_PLUGIN_PATH": str(tmp_path)})
    assert "'blosc'" in message and "hdf5-filter-plugin-blosc-serial" in message


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_a_file_is_refused_while_it_is_written(tmp_path, version):
    with h5py.File(tmp_path / "live.h5", "w", libver=version) as file:
        dataset = file.create_dataset("x", (4,), "f8", chunks=(2,))
        file.flush()
        dataset[:] = [1, 2, 3, 4]
        with pytest.raises(Error, match="open for writing"):
            Source(tmp_path / "live.h5")
    assert Source(tmp_path / "live.h5").read("x") == [1, 2, 3, 4]
    with h5py.File(tmp_path / "live.h5"):
        source = Source(tmp_path / "live.h5")
    h5py.File(tmp_path / "live.h5", "a").close()  # an open source keeps no writer out
    assert source.info.events == 4


def test_a_file_whose_writer_died(tmp_path):
    with h5py.File(tmp_path / "live.h5", "w", libver="latest") as file:
        file["x"] = [1, 2]
        file.flush()
        shutil.copy(tmp_path / "live.h5", tmp_path / "dead.h5")
    assert "h5clear -s" in barn_error("stats", tmp_path / "dead.h5")


def test_a_file_that_is_written_for_concurrent_readers(tmp_path):
    with h5py.File(tmp_path / "live.h5", "w", libver="latest") as file:
        dataset = file.create_dataset("x", data=[1, 2], maxshape=(None,))
        file.swmr_mode = True
        dataset.resize((3,))
        dataset[2] = 3
        dataset.flush()
        assert Source(tmp_path / "live.h5").read("x") == [1, 2, 3]


def test_an_id_with_two_names(tmp_path):
    path = tmp_path / "two.h5"
    with h5py.File(path, "w") as file:
        file.update({"events/run": [1, 1, 2], "events/Event ID": [7, 9, 7]})
        file.update({"electrons/run": [1, 1, 2], "electrons/Event": [7, 7, 7], "electrons/pt": np.array([1.0, 2, 3])})
    assert Source(path, event_key="run, Event ID = Event").read("electrons.pt") == [[1, 2], [], [3]]
    assert "A=B" in barn("stats", path, "--event-key", "Event ID,Event", status=2).stderr
    assert "did you mean 'Event'" in barn_error("stats", path, "--event-key", "Event ID=Evnt")


@pytest.mark.parametrize("ids", [{"Events/event": [1, 1, 3]}, {"Events/id": [1, 2, 3]}])
def test_a_rare_particle_is_not_taken_for_the_events(tmp_path, ids):
    with h5py.File(tmp_path / "rare.h5", "w") as file:
        file.update({**ids, "Photon/event": [1, 3], "Jet/event": [1, 1]})
    with pytest.raises(Error, match="'Events' has more rows"):
        Source(tmp_path / "rare.h5")
    assert Source(tmp_path / "rare.h5", "Photon").info.events == 2


def test_integers_that_are_packed_as_in_netcdf(tmp_path):
    with h5py.File(tmp_path / "packed.h5", "w") as file:
        file["x"] = file["noted"] = np.array([1, -32768, -999], "i2")
        file["x"].attrs.update(scale_factor=0.5, add_offset=10.0, _FillValue=np.int16(-999))
        file["noted"].attrs["scale_factor"] = 0.98
    np.testing.assert_equal(Source(tmp_path / "packed.h5").read("x"), [10.5, -16374, np.nan])
    assert Source(tmp_path / "packed.h5").read("noted") == [1, -32768, -999]
