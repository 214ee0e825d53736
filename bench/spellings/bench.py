"""The calibrated analysis spelt in several ways, with 100 variations fewer, and on two threads.

The events are an uncompressed collection, so that the time is the engine's and no decoder hides a difference.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import frame

HERE = frame.PROJECT / "bench/calibrated"
EVENTS = 500_000
TEXT = (HERE / "calibrated.barn").read_text()

JETS_BY_LOOP = """jets, tags, ht, leading = [], 0, 0, None
for jet in Jet:
    if jet.pt <= 30 or abs(jet.eta) >= 2.4:
        continue
    if delta_r(jet, lepton) > 0.4:
        jets.append(jet)
        ht += jet.pt
        if jet.btag > 0.6:
            tags += 1
        if leading is None or jet.pt > leading.pt:
            leading = jet
"""
JETS_BY_ARRAYS = """jets = Jet[(Jet.pt > 30) & (abs(Jet.eta) < 2.4) & (delta_r(Jet, lepton) > 0.4)]
tags = sum(jets.btag > 0.6)
"""
MISSING_BY_SUM = """moved = [p4(pt=j.pt - j.bare, phi=j.phi) for j in Jet if j.pt > 15 and j.emFraction < 0.9]
missing = p4(pt=RawMET.pt, phi=RawMET.phi) - sum(moved)
"""
TAGGING_BY_PRODUCT = """def tagging(jet):
    ratio = 0.93 + 0.0003 * min(jet.pt, 250) + vary(0, btag_up=0.04, btag_down=-0.04)
    chance = {0: 0.05, 4: 0.3, 5: 0.75}[jet.hadronFlavour]
    return ratio if jet.btag > 0.6 else (1 - ratio * chance) / (1 - chance)
weight(prod(tagging(jet) for jet in jets))
"""


def part(first: str, after: str) -> str:
    return TEXT[TEXT.index(first) : TEXT.index(after)]


def edited(*changes: tuple[str, str]) -> str:
    text = TEXT
    for old, new in changes:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def spellings() -> dict[str, str]:
    jets, leptons, cut = part("jets = [", "weight(genW"), part("muons = [", "jets = ["), part("cut(", "lepton = (")
    total, hardest = "sum(jet.pt for jet in jets)", "max(jet.pt for jet in jets)"
    return {
        "as it stands": TEXT,
        "loops that carry state": edited((jets, JETS_BY_LOOP), (total, "ht"), (hardest, "leading.pt")),
        "comprehensions": edited(
            (part("missing = ", "muons = ["), MISSING_BY_SUM),
            (part("for jet in jets:", "weight(vary(1, pileup"), TAGGING_BY_PRODUCT),
        ),
        "arrays": edited((jets, JETS_BY_ARRAYS), (total, "sum(jets.pt)"), (hardest, "max(jets.pt)")),
        "the cut first": edited((leptons, ""), ("rho = ", leptons + "rho = ")),
        "the cut last": edited((cut, ""), ("flavours = ", cut + "flavours = ")),
    }


def bins(path: Path) -> list[float]:
    result = json.loads(path.read_text())
    outputs = [result, *(result["variations"][name] for name in sorted(result["variations"]))]
    return [value for each in outputs for h in each["histograms"].values() for value in h["storage"]["values"]]


def main(scratch: Path) -> None:
    sys.path.insert(0, str(HERE))
    from calibrated.bench import make_sample

    sample = frame.made(f"calibrated_{EVENTS}", lambda path: make_sample(path, EVENTS))
    shutil.copy(sample / "corrections.json.gz", scratch)
    os.environ["BARN_STORE"] = str(scratch)
    events = "/store/events"
    frame.run([frame.BARN, "import", sample / "events.root", "--to", events, "--compress", "none"])

    def command(name: str, text: str, threads: int = 1) -> frame.Command:
        (scratch / f"{name}.barn").write_text(text)
        return [frame.BARN, "run", scratch / f"{name}.barn", events, "-j", threads, "-o", scratch / f"{name}.json"]

    texts = spellings()
    jobs = {name: command(name, text) for name, text in texts.items()}
    jobs["without 100 weight variations"] = command("fewer", edited((part('weight(vary(1, **{f"pdf', "values = "), "")))
    jobs["on two threads"] = command("threads", TEXT, 2)
    seconds = {name: timing.seconds for name, timing in frame.race(jobs).items()}
    expected = bins(scratch / "as it stands.json")
    for name in *texts, "threads":
        pairs = zip(bins(scratch / f"{name}.json"), expected, strict=True)
        frame.require(all(abs(a - b) <= 1e-9 * abs(b) + 1e-9 for a, b in pairs), name)
    frame.table("The calibrated analysis on uncompressed events", ["", "Seconds"], seconds.items())

    # Each event fills five histograms, or four if it has no jet. So this counts too few fills, if any.
    fills = 100 * 4 * json.loads((scratch / "fewer.json").read_text())["cutflow"][0]["events"]
    plain, spelt = seconds["as it stands"], [seconds[name] for name in texts]
    frame.target("the slowest spelling over the fastest", max(spelt) / min(spelt), most=1.3)
    frame.target(
        "ns a fill of a weight variation", (plain - seconds["without 100 weight variations"]) / fills * 1e9, most=3
    )
    frame.target("two threads, times faster", plain / seconds["on two threads"], least=1.8)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
