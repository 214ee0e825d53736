"""examples/ttbar on one thread, against compiled RDataFrame with Vary."""

import json
import sys
from pathlib import Path

import frame

EXAMPLE = frame.PROJECT / "examples/ttbar"
EVENTS = 1_000_000  # in each of three samples


def make_samples(directory: Path) -> None:
    """ROOT writes the files once more, with the clusters and baskets that it likes best."""
    generated = directory.with_name("generated")
    frame.run([sys.executable, EXAMPLE / "make_samples.py", generated, EVENTS])
    directory.mkdir()
    listed = json.loads((generated / "samples.json").read_text())
    del listed["samples"]["data"]
    (directory / "samples.json").write_text(json.dumps(listed))
    for file in generated.glob("*.root"):
        frame.run([frame.use_root() / "hadd", "-f505", "-O", directory / file.name, file])


def check(result: dict, peer_output: str, weights: dict[str, float]) -> None:
    """The peer computes in float32, so a few events change bins; and its random numbers are its own."""
    lines = [line.split() for line in peer_output.splitlines()]
    expected = sum(2 * (1 + len(sample["variations"])) for sample in result["samples"].values())
    frame.require(len(lines) == expected, "the number of histograms")
    for sample, region, variation, *bins in lines:
        outputs = result["samples"][sample]
        outputs = outputs if variation == "nominal" else outputs["variations"][variation]
        for ours, theirs in zip(outputs["histograms"][region]["storage"]["values"], bins, strict=True):
            events = max(abs(ours), abs(float(theirs))) / weights[sample]
            slack = 5 + 5 * events**0.5 if variation == "pt_res_up" else 8
            frame.require(abs(ours - float(theirs)) <= slack * weights[sample], f"{sample} {region} {variation}")


def main() -> None:
    directory = frame.made("ttbar", make_samples)
    peer = frame.compiled_with_root(Path(__file__).with_name("ttbar_rdataframe.cxx"))
    listed = json.loads((directory / "samples.json").read_text())
    weights = {name: s["cross_section"] * listed["luminosity"] / EVENTS for name, s in listed["samples"].items()}
    ours = [frame.BARN, "run", EXAMPLE / "ttbar.barn", "--samples", directory / "samples.json", "-j", 1, "--json"]
    theirs = [peer, *(word for name, weight in weights.items() for word in (name, directory / f"{name}.root", weight))]
    times = frame.race({"barn": ours, "RDataFrame": theirs})
    check(json.loads(times["barn"].output), times["RDataFrame"].output, weights)
    rows = [(name, timing.seconds) for name, timing in times.items()]
    frame.table(f"Top pairs: {len(weights)} samples of {EVENTS:,} events, one thread", ["", "Seconds"], rows)
    frame.target("times faster than RDataFrame", times["RDataFrame"].seconds / times["barn"].seconds, least=4)


if __name__ == "__main__":
    main()
