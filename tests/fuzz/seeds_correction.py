import json
import sys
from pathlib import Path

from outside.trees import FILES

for name, document in {**FILES, "mask": {"1": [[1, 3], [7, 7]], "5": [[2, 9]]}}.items():
    Path(sys.argv[1], name).write_text(json.dumps(document, separators=(",", ":")))
