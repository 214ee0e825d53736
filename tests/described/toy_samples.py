"""Small samples with lists of weights as NanoAOD has them, and their yields by NumPy."""

import json

import awkward as ak
import numpy as np
import uproot
from harness import barn

EDGES = np.linspace(0, 100, 6)
SIZES = {"tt": 600, "tt_more": 300, "hdamp": 500, "w": 400, "stop": 200, "data": 571, "fakes": 45}
ANALYSIS = """
cut("hard", x > 5)
if not sample.is_data:
    weight(1 + x / 1000)
    weight(vary(1, **{f"scale{i}": LHEScaleWeight[i] for i in range(6)}))
    weight(vary(1, **{f"pdf_{i}": LHEPdfWeight[i] for i in range(8)}))
hist("x", vary(x, jes_up=1.1 * x) if not sample.is_data else x, bins=5, range=(0, 100))
"""
FAMILIES = {"scale": {"envelope": "scale*"}, "pdf": {"replicas": "pdf*"}}


def write(path, events, kept=None):
    """With `kept`, only those events, and a tree Runs that tells of all in two rows."""
    columns = {name: values if kept is None else values[kept] for name, values in events.items()}
    tables = {"Events": columns}
    if kept is not None:
        parts = np.array_split(np.arange(len(kept)), [len(kept) // 3])
        w = events["genWeight"]
        tables["Runs"] = {
            "genEventCount": np.array([len(part) for part in parts]),
            "genEventSumw": np.array([w[part].sum() for part in parts]),
            **{
                f"LHE{name}Sumw": np.array([np.average(events[f"LHE{name}Weight"][p], 0, w[p]) for p in parts])
                for name in ("Scale", "Pdf")
            },
        }
    with uproot.recreate(path) as file:
        for name, table in tables.items():
            table = {key: ak.from_regular(values) if values.ndim > 1 else values for key, values in table.items()}
            file.mktree(name, {key: ak.type(values).content for key, values in table.items()}).extend(table)


class Toys:
    def __init__(self, directory):
        self.directory, self.events, chance = directory, {}, np.random.default_rng(5)
        for name, size in SIZES.items():
            x = chance.uniform(0, 100, size)
            self.events[name] = {
                "x": x,
                "genWeight": chance.normal(2, 1, size),
                "LHEScaleWeight": 1 + np.outer(x / 100, np.linspace(-0.2, 0.3, 6)) + chance.normal(0, 0.02, (size, 6)),
                "LHEPdfWeight": chance.normal(1.01, 0.1, (size, 8)),
            }
            write(directory / f"{name}.root", self.events[name])
        self.analysis = directory / "x.barn"
        self.analysis.write_text(ANALYSIS)

    def describe(self, uncertainties=FAMILIES, **changes):
        samples = {
            "tt": {"cross_section": 40, "color": "#3f90da", "order": 2},
            "hdamp": {"cross_section": 44, "variation_of": "tt", "variation": "hdamp_up"},
            "w": {"cross_section": 15, "order": 1},
            "stop": {"cross_section": 3, "is_signal": True},
            "data": {"is_data": True},
            "fakes": {"is_data": True, "group": "fakes"},
        }
        for name, change in changes.items():
            samples[name] = {**samples.get(name, {}), **change}
        samples = {name: {"files": str(self.directory / f"{name}.root"), **keys} for name, keys in samples.items()}
        return {"luminosity": 10, "weight": "genWeight", "samples": samples, "uncertainties": uncertainties}

    def run(self, directory, description, *options, name="result.json", analysis=None, **keywords):
        (directory / "samples.json").write_text(json.dumps(description, ensure_ascii=False))
        given = "--samples", directory / "samples.json", "-o", directory / name
        done = barn("run", analysis or self.analysis, *given, *options, **keywords)
        return done.stderr if keywords.get("status") else directory / name

    def yields(self, name, cross_section=None, factor=1.0, keep_total=False, jes=1.0, power=1):
        x, w = self.events[name]["x"], self.events[name]["genWeight"]
        if cross_section is None:
            return np.histogram(x[x > 5], EDGES)[0]
        w = w * factor * (1 + x / 1000) * cross_section * 10 / (w * factor if keep_total else w).sum()
        return np.histogram(jes * x[x > 5], EDGES, weights=w[x > 5] ** power)[0]

    def family(self, name, cross_section, column, **options):
        return np.array([self.yields(name, cross_section, f, **options) for f in self.events[name][column].T])


def templates(path):
    """For each sample of a workspace's first channel: its yields, and the data of its modifiers, by name."""
    samples = json.loads(path.read_text())["channels"][0]["samples"]
    return {s["name"]: {"": s["data"], **{m["name"]: m["data"] for m in s["modifiers"]}} for s in samples}


def card(result, *options):
    barn("card", result, "x", "-o", result.with_name("workspace.json"), *options)
    return templates(result.with_name("workspace.json"))
