"""Files of plot options with each kind of value."""

import sys
from pathlib import Path

TEXTS = [
    "experiment: CMS\nenergy: 13\nhistograms:\n  'm*': &a {log: yes, blind: [[1, 2], [3, inf]]}\n  other: *a\n",
    '{"x_range": [0, null], "legend": ["a", "b"], "note": ["#bf{#it{x}}", "$p_T^2$"], "panel": "pull", "blind": "all"}',
]
for number, text in enumerate(TEXTS):
    Path(sys.argv[1], str(number)).write_text(text)
