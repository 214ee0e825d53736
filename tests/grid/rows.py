"""Inputs, requests and independent readers for the tests that compare the rows of jobs and ranks with a local run's."""

import json
import shutil

import awkward as ak
import h5py
import numpy as np
import pyarrow.parquet
import uproot
from datasets.joined_files import write

SIZE = 3000
SLIM = 'cut("odd", event % 2 == 1)\nhist("x", x, bins=10, range=(0, 9000))\nkeep("event", "x", "Jet", "genWeight")\n'
ANALYSES = {
    "slim": SLIM,
    "weighted": 'cut("odd", event % 2 == 1)\nkeep("event", w=event_weight(), far=x if x > 5000 else None)',
    "labelled": 'keep("x", "genWeight", process=sample.name)',
    "scored": 'keep("event", score=ml.score)',
    "grouped": "keep(run=run, n=len(rows), most=max(rows.x))",
    "varied": 'cut("high", vary(x, up=x + 1) > 4000)\nkeep("x", word="w")',
}
ALL_FORMATS = "-o OUT/a.root -o OUT/a.parquet -o OUT/a.h5 -o OUT/a.csv -o OUT/a.jsonl"
# The words after `barn run`, and the number of jobs.
REQUESTS = {
    "formats": (f"slim.barn in?.root {ALL_FORMATS}", 2),
    "divided-files": ("slim.barn in?.root --rntuple --compression lz4 --rows OUT/a.root -o OUT/plots.root", 7),
    "event-weight": ("weighted.barn --samples samples.json -o OUT/a.root", 3),
    "event-weight-each": ("weighted.barn --samples samples.json -o OUT/{file}.parquet", 3),
    "two-samples": ("labelled.barn --samples two.json -o OUT/a.root", 3),
    "each-sample": ("slim.barn --samples two.json -o OUT/{sample}-{file}.root", 3),
    "each": ("slim.barn in?.root -o OUT/{file}.root -o OUT/{file}.csv", 2),
    "aligned": ("slim.barn in?.root --unique event --aligned -o OUT/{file}.h5", 3),
    "aligned-one": ("slim.barn in1.root --aligned -o OUT/a.root", 2),
    "unique": ("slim.barn in?.root --unique event -o OUT/a.root", 4),
    "friend": ("scored.barn in?.root --friend ml=scores.csv --friend-key event -o OUT/a.parquet", 2),
    "event-key": ("grouped.barn in0.root --event-key run -o OUT/a.h5", 3),
    "variations": ("varied.barn in?.root -o OUT/a.root", 2),
    "own-types": ("slim.barn in?.root -o OUT/a.jsonl", 2),
    "two-tables": ("varied.barn two.root:Events two.root:More -o OUT/a.root", 2),
    "bad-file": ("slim.barn bad.root in?.root --skip-bad-files -o OUT/a.root", 4),
    "bad-file-each": ("slim.barn bad.root in?.root --skip-bad-files -o OUT/{file}.root", 4),
}


def events_of(number):
    """Each file shares a third of its events with the next."""
    return np.arange(SIZE) + number * SIZE * 2 // 3


def write_inputs(home):
    """Only the last file has `x` as floats, and a second column in its Runs."""
    for number, x_type in enumerate(["int16", "int32", "float64"]):
        event = events_of(number)
        columns = {"run": event // 7, "event": event, "x": event.astype(x_type), "genWeight": 1 + event % 5 / 8}
        path = write(
            home / f"in{number}.root", {**columns, "Jet_pt": ak.unflatten(np.repeat(event, event % 3), event % 3)}
        )
        runs = {"run": np.array([number]), "genEventSumw": np.array([columns["genWeight"].sum()])}
        runs |= {"late": np.array([7])} if number == 2 else {}
        tables = {"Runs": runs, "LuminosityBlocks": {"luminosityBlock": np.arange(3) + 10 * number}}
        with uproot.update(path) as file:
            for name, table in tables.items():
                file.mktree(name, {key: values.dtype for key, values in table.items()}).extend(table)
    with uproot.update(shutil.copy(home / "in0.root", home / "two.root")) as file:
        file.mktree("More", {"x": "int64"}).extend({"x": np.arange(5000)})
    (home / "bad.root").write_bytes(b"root")
    write(home / "scores.csv", {"event": np.arange(0, 6000, 3)[::-1], "score": np.arange(2000) / 8})
    sample = {"files": "in?.root", "cross_section": 5, "generator_weight": "genWeight"}
    (home / "samples.json").write_text(json.dumps({"luminosity": 3, "samples": {"mc": sample}}))
    two = {"mc": sample, "other": {**sample, "files": "in0.root"}}
    (home / "two.json").write_text(json.dumps({"luminosity": 3, "samples": two}))
    for name, text in ANALYSES.items():
        (home / f"{name}.barn").write_text(text)


def words_of(request, folder):
    """Makes the folder for the outputs too."""
    folder.mkdir()
    words = ["run", *REQUESTS[request][0].replace("OUT", str(folder)).split()]
    return [part for word in words for part in (["in0.root", "in1.root", "in2.root"] if word == "in?.root" else [word])]


def read_root(item):
    if hasattr(item, "arrays"):
        arrays = item.arrays()
        return type(item).__name__, str(arrays.type), ak.to_json(arrays, nan_string="nan")
    return item.values(flow=True).tolist()


def read(path):
    """All that a file holds: types, values, other tables, and its normalisation."""
    if path.suffix == ".root":
        with uproot.open(path) as file:
            found = {name: read_root(file[name]) for name, kind in file.classnames().items() if "Directory" not in kind}
        assert found
        return found
    if path.suffix == ".parquet":
        file = pyarrow.parquet.ParquetFile(path)
        return file.metadata.metadata, str(file.schema_arrow), file.read().to_pydict()
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            by_chance = {"barn_uuid": None, "barn_checksum": None}  # the second has the order of the chunks in it
            names = ["/"]
            file.visit(names.append)
            notes = {name: str({**file[name].attrs, **by_chance}) for name in names}
            sets = [file[name] for name in names if isinstance(file[name], h5py.Dataset)]
            return notes, {each.name: (str(each.dtype), str(each[...].tolist())) for each in sets}
    return path.read_text()


def assert_same_files(folder, expected):
    names = sorted(path.name for path in expected.iterdir())
    assert names and sorted(path.name for path in folder.iterdir()) == names
    for name in names:
        same = read(folder / name) == read(expected / name)  # a diff of these would take minutes
        assert same, f"{folder / name} differs from {expected / name}"
