"""A trained model in barn, whole process, against its own library's call alone on one thread.

The trees are those of the Analysis Grand Challenge if BARN_TEST_DATA has them, and else trained here.
"""

import gzip
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import frame
import h5py
import numpy as np
import onnx
import onnxruntime
import xgboost
from onnx import TensorProto, helper, numpy_helper

ROWS = 300_000
CHANCE = np.random.default_rng(1)
FEATURES = CHANCE.exponential([2, 2, 2, 2, 100, 100, 200, *[70] * 5, *[0.5] * 8], (ROWS, 20)).astype("f4")


def trees(path: Path) -> Callable[[], np.ndarray]:
    public = Path(os.environ.get("BARN_TEST_DATA", "")) / "models/model_even.json.gz"
    if public.exists():
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(gzip.decompress(public.read_bytes())))
    else:
        data = xgboost.DMatrix(FEATURES[:50_000], FEATURES[:50_000, 4] * CHANCE.random(50_000) > FEATURES[:50_000, 5])
        booster = xgboost.train({"nthread": 1, "objective": "binary:logistic"}, data, 200)
    path.write_bytes(booster.save_raw("json"))
    return lambda: booster.inplace_predict(FEATURES)


def network(path: Path) -> Callable[[], np.ndarray]:
    """Three hidden layers of 128."""
    sizes, nodes, weights = [20, 128, 128, 128, 1], [], []
    for k in range(4):
        matrix = CHANCE.normal(0, 0.1 if k else 0.002, sizes[k : k + 2]).astype("f4")
        weights.append(numpy_helper.from_array(matrix, f"w{k}"))
        nodes += [helper.make_node("MatMul", [f"x{k}", f"w{k}"], [f"y{k}"])]
        nodes += [helper.make_node("Relu" if k < 3 else "Sigmoid", [f"y{k}"], [f"x{k + 1}"])]
    ends = [[helper.make_tensor_value_info(f"x{k}", TensorProto.FLOAT, ["rows", sizes[k]])] for k in (0, 4)]
    graph = helper.make_graph(nodes, "network", *ends, weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda: np.concatenate([session.run(None, {"x0": part})[0] for part in np.array_split(FEATURES, 300)])[:, 0]


def compare(name: str, make: Callable[[Path], Callable[[], np.ndarray]], scratch: Path) -> list[object]:
    theirs = make(scratch / name)
    score = f"predictor('{scratch / name}')([col(f'x{{i}}') for i in range(20)])"
    command = [frame.BARN, "draw", score, scratch / "x.h5", "--bins", 50, "--range", 0, 1, "-j", 1]
    ours, peer = [], []
    for _ in range(frame.REPEATS):
        ours.append(frame.race({"barn": command}, 1)["barn"].seconds)
        start = time.perf_counter()
        expected = theirs()
        peer.append(time.perf_counter() - start)
    lines = frame.run([frame.BARN, "scan", score, scratch / "x.h5", "--json"]).splitlines()
    difference = abs(np.array([json.loads(line).popitem()[1] for line in lines]) - expected).max()
    frame.require(difference < 1e-6, name)
    seconds = statistics.median(ours), statistics.median(peer)
    return [name, *seconds, seconds[1] / seconds[0], float(difference)]


def main(scratch: Path) -> None:
    os.environ["VIRTUAL_ENV"] = sys.prefix
    with h5py.File(scratch / "x.h5", "w") as file:
        for i, column in enumerate(FEATURES.T):
            file[f"x{i}"] = column
    rows = [compare("XGBoost", trees, scratch), compare("ONNX", network, scratch)]
    frame.table(f"{ROWS:,} rows of 20 numbers", ["", "barn", "Its library", "Ratio", "Largest difference"], rows)
    frame.target("against inplace_predict", rows[0][3], least=1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
