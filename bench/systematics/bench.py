"""What a large analysis costs: 50 weight variations, and the start of 10,000 histograms."""

import json
import tempfile
from pathlib import Path

import frame
from adl import samples

QUERY = frame.PROJECT / "bench/adl/q7.barn"
FACTOR = "1 + (i + 1) * MET.pt / 5000"  # another number for each event and variation

HISTOGRAMS = """
for i in range(100):
    jets = [j for j in Jet if j.pt > 20 + i]
    for k in range(100):
        if MET.pt > k:
            hist(f"jets{i}_met{k}", sum(jets.pt), bins=20, range=(0, 400))
"""
ONE_BY_JIT = """
import sys, ROOT
events = ROOT.RDataFrame("Events", sys.argv[1]).Filter("MET_pt > 7").Define("x", "Sum(Jet_pt[Jet_pt > 25])")
histogram = events.Histo1D(("", "", 20, 0, 400), "x")
print([histogram.GetBinContent(i) for i in range(22)])
"""


def barn_run(directory: Path, name: str, text: str, data: Path) -> list[object]:
    (directory / f"{name}.barn").write_text(text)
    return [frame.BARN, "run", directory / f"{name}.barn", data, "-j", 1, "-o", directory / f"{name}.json"]


def result(directory: Path, name: str) -> dict:
    return json.loads((directory / f"{name}.json").read_text())


def variations(directory: Path) -> None:
    query, data = QUERY.read_text(), samples.ttree()
    varied = f'weight(vary(1, **{{f"w{{i}}": {FACTOR} for i in range(50)}}))\n{query}'
    texts = {"nominal": query, "varied": varied}
    times = frame.race({name: barn_run(directory, name, text, data) for name, text in texts.items()})
    frame.run(barn_run(directory, "last", f"i = 49\nweight({FACTOR})\n{query}", data))
    found = result(directory, "varied")
    for outputs, alone in (found, "nominal"), (found["variations"]["w49"], "last"):
        expected = result(directory, alone)["histograms"]["q7"]["storage"]["values"]
        frame.require(outputs["histograms"]["q7"]["storage"]["values"] == expected, f"the {alone} histogram")
    rows = [(name, timing.seconds) for name, timing in times.items()]
    frame.table("ADL query 7 with 50 weight variations, one thread", ["", "Seconds"], rows)
    frame.target("cost of 50 variations", times["varied"].seconds / times["nominal"].seconds, most=3)


def start(directory: Path) -> None:
    ours = barn_run(directory, "many", HISTOGRAMS, samples.first())
    theirs = [frame.use_root() / "python", "-c", ONE_BY_JIT, samples.first()]
    times = frame.race({"barn, 10,000 histograms": ours, "RDataFrame's JIT, one": theirs}, min(frame.REPEATS, 3))
    barn, peer = times.values()
    found = result(directory, "many")["histograms"]
    frame.require(len(found) == 10_000, "the number of histograms")
    frame.require(found["jets5_met7"]["storage"]["values"] == json.loads(peer.output), "the histogram that both fill")
    rows = [(name, timing.seconds) for name, timing in times.items()]
    frame.table("From the command to the result, on 1000 events", ["", "Seconds"], rows)
    frame.target("share of the JIT's time", barn.seconds / peer.seconds, most=0.1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        variations(Path(scratch))
        start(Path(scratch))
