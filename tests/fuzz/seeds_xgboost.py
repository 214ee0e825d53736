import sys
from pathlib import Path

import numpy as np
import xgboost

features = np.random.default_rng(1).normal(size=(40, 3))
data = xgboost.DMatrix(features, features.argmax(axis=1), nthread=1)
for name, more in {"trees": {}, "classes": {"objective": "multi:softprob", "num_class": 3, "booster": "dart"}}.items():
    booster = xgboost.train({"nthread": 1, "max_depth": 2, **more}, data, 1)
    for form in "json", "ubj":
        Path(sys.argv[1], f"{name}.{form}").write_bytes(booster.save_raw(form))
