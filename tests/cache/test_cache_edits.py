"""Seeded random edits to texts, tables, options and inputs: with the cache, every run has the bits of one without."""

import json
import os
import random

import pytest
import uproot
from cache.rig import write_events

# Each <a|b> is a place where the text can be edited.
TEXT = """\
from helper import scaled
factor = correction("table.json", "<first|second>")
weight(<w|w * y|1|2 * w> * vary(1, <up=1.1|up=1.2|down=1.1|up=1.1, down=0.9|up=1>))
Jet.pt = Jet.pt * vary(1, <jes=1.05|jes=1.1|jer=1.05|jes=1 + y / 10>)
jets = [j for j in Jet if j.pt <\\>|\\<> <20|30> and abs(j.eta) \\< <1|2>]
<cut("jets", len(jets) \\>= 1)|cut("jets", len(jets) \\>= 2)|cut("some", len(jets) \\>= 1)|pass>
<pass|cut("x", x \\> 0.2)|cut("x", y \\> 0.2)|cut("x", x \\> sample.threshold)>
a, b = <0.0, 1.0|1.0, 0.0>
for j in <jets|Jet>:
    a, b = <b / 2 + j.eta, a|a / 2 + j.eta, b|b, a / 2 + j.eta|b / 3 + j.eta, a>
    if <a|b> \\> <1|2>:
        <break|continue>
    b += 0.1
older, newer = 0.0, 0.0
for j in Jet:
    older, newer = newer, older / <2|3> + j.eta
hist("late", older, bins=8, range=(-2, 2))
hist("state", <a|b>, bins=4, range=(-2, 2))
hist("<x|z>", <x|y|scaled(x)>,
     <bins=4, range=(0, 1)|bins=3, range=(0, 1)|bins=4, range=(0, 2)|bins=[0, 0.3, 1]|bins=[0, 0.4, 1]>)
<hist("n", len(Jet), bins=4, range=(0, 4))|hist("n", len(jets), bins=4, range=(0, 4))|pass>
hist("table", factor(x, <"a"|"b"|"a" if y \\> 0.5 else "b"|"b" if y \\> 0.5 else "a">), bins=4, range=(0, 4))
hist("listed", [1, <2|3>, 0][event % 3], bins=4, range=(0, 4))
hist("random", <gauss|uniform>(0, 1, key=event), bins=4, range=(-1, 1))
hist("best", <max|min|sum>(j.<pt|eta> for j in jets), bins=4, range=(0, 80))
<summarize("s", [x, y])|summarize("s", [y, x])|summarize("s", [x, y], group="p" if w \\> 1 else "q")|pass>
if <x|y> \\> 0.5:
    hist("<best|half>", <x|y>, bins=4, range=(0, 80))
"""
SAMPLES = """\
luminosity: <10|20>
samples:
  <mc|top>: {files: <a.root|[a.root, b.root]|b.root>, cross_section: <2|3>, threshold: <0.1|0.3>\
<|, weight: w|, weight: y><|, sum_of_weights: 500|, k_factor: 2>}
  <data: {files: c.root, is_data: true|other: {files: c.root, cross_section: 1|\
other: {files: a.root, cross_section: 1>, threshold: 0.2}
"""
HELPER = "def scaled(x):\n    return x * <0.5|0.7>\n"
TABLE = "<1.5|2.5> <0.5|3.5>"
OPTIONS = (
    "-j <1|2|3> --seed <0|1><| --where y\\>0.1| --skip-bad-files><| --variations none| --variations j*| --limit 30000>"
)
INPUTS = "<0|1> <zlib|lzma|zstd>"


class Editable:
    def __init__(self, template):
        plain = template.replace("\\<", "\0").replace("\\>", "\1").replace(">", "<")
        self.parts = [part.split("|") for part in plain.split("<")]
        self.chosen = [0] * len(self.parts)

    def edit(self, rng):
        place = rng.randrange(1, len(self.parts), 2)
        self.chosen[place] = (self.chosen[place] + rng.randrange(1, len(self.parts[place]))) % len(self.parts[place])

    def __str__(self):
        text = "".join(part[index] for part, index in zip(self.parts, self.chosen, strict=True))
        return text.replace("\0", "<").replace("\1", ">")


def corrections(values):
    def correction(name, a, b):
        def binned(value):
            return {"nodetype": "binning", "input": "x", "edges": [0, 0.5, 1], "content": [value, 0.2], "flow": "clamp"}

        content = [{"key": "a", "value": binned(a)}, {"key": "b", "value": binned(b)}]
        inputs = [{"name": "x", "type": "real"}, {"name": "kind", "type": "string"}]
        data = {"nodetype": "category", "input": "kind", "content": content}
        return {"name": name, "version": 1, "inputs": inputs, "output": {"name": "f", "type": "real"}, "data": data}

    a, b = map(float, values.split())
    return json.dumps({"schema_version": 2, "corrections": [correction("first", a, b), correction("second", b, a)]})


@pytest.mark.parametrize("seed", range(int(os.environ.get("BARN_TEST_SEEDS", 1))))
def test_random_edits(place, seed):
    rng = random.Random(seed)
    for number, name in enumerate("bc", 2):
        write_events(place.home / f"{name}.root", number)
    parts = text, samples, helper, table, options, inputs = [
        *map(Editable, (TEXT, SAMPLES, HELPER, TABLE, OPTIONS, INPUTS))
    ]
    runs = []
    for _ in range(60):
        edited = rng.choices([*parts, None], [24, 5, 1, 2, 3, 1, 2])[0]
        if edited:
            edited.edit(rng)
        if edited is inputs:
            number, codec = str(inputs).split()
            write_events(place.home / "a.root", int(number), getattr(uproot, codec.upper())(1))
        for name, content in ("a.barn", text), ("s.yaml", samples), ("helper.barn", helper):
            place.write(name, str(content))
        place.write("table.json", corrections(str(table)))
        runs.append(place.checked("a.barn", "--samples", "s.yaml", *str(options).split()))
    assert any(run.outputs and not run.events for run in runs)
    assert sum(bool(run.outputs and run.events and run.columns) for run in runs) > 10


def test_every_single_edit_of_the_text(place):
    text = Editable(TEXT)
    place.write("s.yaml", "samples: {mc: {files: a.root, threshold: 0.1}}")
    place.write("helper.barn", str(Editable(HELPER)))
    place.write("table.json", corrections(str(Editable(TABLE))))
    edits = [(i, k) for i, part in enumerate(text.parts) for k in range(1, len(part))]
    for i, k in [(0, 0), *edits]:
        text.chosen[i] = k
        place.write("a.barn", str(text))
        place.checked("a.barn", "--samples", "s.yaml")
        text.chosen[i] = 0
