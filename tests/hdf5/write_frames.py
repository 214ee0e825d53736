"""Writes what tests/fixtures/pandas-frames.h5.gz holds, for which pandas needs PyTables: write_frames.py FILE"""

import sys

import numpy as np
import pandas as pd

frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "ok": [True, False, True], "n": [1, 2, 3]})
frame.to_hdf(sys.argv[1], key="plain", mode="w")
frame[:0].to_hdf(sys.argv[1], key="empty")
frame.x[:0].to_hdf(sys.argv[1], key="empty_series")
frame.set_index("n").to_hdf(sys.argv[1], key="indexed")
pd.DataFrame(np.arange(6.0).reshape(3, 2)).to_hdf(sys.argv[1], key="numbered")
frame[["x"]].to_hdf(sys.argv[1], key="blosc", complib="blosc", complevel=5)
categories = frame.assign(c=pd.Categorical([10, 20, 10]))
categories.to_hdf(sys.argv[1], key="appendable", format="table", data_columns=True, index=False)
times = pd.DataFrame({"t": pd.to_datetime([5, None, 7], unit="ns"), "d": pd.to_timedelta([None, 1, 2], unit="ns")})
times.assign(n=[1, 2, -(2**63)]).to_hdf(sys.argv[1], key="times")
times.set_index("t").to_hdf(sys.argv[1], key="times_indexed")
times.t.to_hdf(sys.argv[1], key="times_series")
times.to_hdf(sys.argv[1], key="times_appendable", format="table", data_columns=True, index=False)
