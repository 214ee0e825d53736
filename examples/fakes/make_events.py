"""Writes toy events with one lepton each:  python make_events.py DIRECTORY

data.csv has prompt leptons from W decays and fake ones from jets. w.csv simulates the first kind alone.
The column `is_fake` is the truth, which the analysis does not look at.
"""

import sys
from pathlib import Path

import numpy as np

LUMINOSITY, W_CROSS_SECTION, JET_CROSS_SECTION = 1000, 40, 150


def leptons(rng: np.random.Generator, count: int, is_fake: bool) -> np.ndarray:
    pt = 20 + rng.exponential(20 if is_fake else 25, count)
    eta = rng.uniform(-2.5, 2.5, count)
    met = rng.exponential(22, count) if is_fake else rng.gamma(4, 12, count)
    chance = 0.1 + 0.25 * np.exp(-pt / 50) + 0.1 * (abs(eta) > 1.5) if is_fake else 0.9
    return np.column_stack([pt, eta, met, rng.random(count) < chance, np.full(count, is_fake)])


def main(directory: Path) -> None:
    rng = np.random.default_rng(1)
    prompt, fake = rng.poisson([LUMINOSITY * W_CROSS_SECTION, LUMINOSITY * JET_CROSS_SECTION])
    data = rng.permutation(np.vstack([leptons(rng, prompt, False), leptons(rng, fake, True)]))
    directory.mkdir(parents=True, exist_ok=True)
    for name, rows in {"data": data, "w": leptons(rng, 100_000, False)}.items():
        np.savetxt(directory / f"{name}.csv", rows, "%.6g", ",", header="pt,eta,met,tight,is_fake", comments="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
