"""What the manual's examples must print, worked out from the toy events with uproot, awkward and NumPy."""

import functools
import json
import re
from collections import defaultdict

import awkward as ak
import numpy as np
import uproot
from pytest import approx

CHECKS = defaultdict(list)


def prints(page, words):
    """Checks the output of the page's first example that holds these words."""

    def register(check):
        CHECKS[page].append((words, check))
        return check

    return register


@functools.cache
def read_events(demo):
    with uproot.open(demo / "events.root") as file:
        events = file["Events"].arrays()
    for name in events.fields:
        if "float32" in str(events[name].type):
            events[name] = ak.values_astype(events[name], np.float64)
    return events


def after(words, printed):
    return float(re.search(re.escape(words) + r" +([-+.\de]+)", printed)[1])


def in_range(printed):
    return [int(count) for count in re.findall(r"in range (\d+)", printed)]


def inside(values, low, high):
    return ak.sum((values >= low) & (values < high))


def muons_of(events):
    fields = {name: events[f"Muon_{name}"] for name in ("pt", "eta", "phi", "mass", "charge", "pfRelIso04_all")}
    return ak.zip(fields)


def mass_of(a, b):
    energy = sum(np.hypot(m.pt * np.cosh(m.eta), m.mass) for m in (a, b))
    x, y = (sum(m.pt * part(m.phi) for m in (a, b)) for part in (np.cos, np.sin))
    z = sum(m.pt * np.sinh(m.eta) for m in (a, b))
    return np.sqrt(np.maximum(energy**2 - x**2 - y**2 - z**2, 0))


def opposite_masses(muons):
    a, b = ak.unzip(ak.combinations(muons, 2))
    return mass_of(a, b)[a.charge != b.charge]


def central(muons):
    return muons[(muons.pt > 20) & (abs(muons.eta) < 2.4)]


def z_masses(events):
    """Of the tutorial's analysis."""
    muons = central(muons_of(events)[events.HLT_IsoMu24])
    masses = opposite_masses(muons[muons.pfRelIso04_all < 0.15])
    return ak.flatten(masses[ak.argmin(abs(masses - 91.2), axis=1, keepdims=True)], axis=None)


@prints("tutorial.md", "barn ls events.root")
@prints("commands.md", "barn ls ")
@prints("root.md", "barn ls ")
def listing(printed, events):
    assert f"{len(events)} events, {len(events.fields)} columns" in printed


@prints("commands.md", "barn stats ")
def column_statistics(printed, events):
    for name, column in json.loads(printed)["columns"].items():
        values = ak.flatten(events[name], axis=None)
        assert (column["count"], column["min"], column["max"]) == (len(values), ak.min(values), ak.max(values))
        assert column["sum"] == approx(ak.sum(values), rel=1e-12)


@prints("commands.md", "barn scan ")
def scanned_rows(printed, events):
    chosen = events[events.MET_pt > 150][:5]
    rows = [line.split() for line in printed.splitlines()[1:6]]
    assert [int(row[0]) for row in rows] == chosen.event.tolist()
    assert [float(row[1]) for row in rows] == approx(ak.max(chosen.Jet_pt, axis=1).tolist(), rel=1e-6)


@prints("commands.md", "barn draw ")
def central_jets(printed, events):
    assert in_range(printed)[0] == ak.sum(abs(events.Jet_eta) < 1)


@prints("tutorial.md", "barn draw ")
def first_drawings(printed, events):
    muons = muons_of(events)
    two = muons[ak.num(muons) >= 2]
    assert in_range(printed)[:2] == [ak.sum(abs(muons.eta) < 2.4), inside(mass_of(two[:, 0], two[:, 1]), 60, 120)]


@prints("tutorial.md", "barn run z.barn events.root")
def z_analysis(printed, events):
    masses = z_masses(events)
    assert in_range(printed)[0] == inside(masses, 70, 110)
    assert (after("trigger", printed), after("a muon pair", printed)) == (ak.sum(events.HLT_IsoMu24), len(masses))


@prints("tutorial.md", "hist.Hist")
def sum_in_python(printed, events):
    assert float(re.search(r"value=([\d.]+)", printed)[1]) == inside(z_masses(events), 70, 110)


@prints("commands.md", "barn run dimuon.barn events.root")
@prints("migrating.md", 'cut("two muons"')
def dimuon_analysis(printed, events):
    muons = central(muons_of(events))
    assert in_range(printed)[0] == inside(opposite_masses(muons), 60, 120)
    assert after("two muons", printed) == ak.sum(ak.num(muons) >= 2)


@prints("migrating.md", "nMuon >= 2 &&")
def pasted_cut(printed, events):
    two = events[(events.nMuon >= 2) & ~events.HLT_IsoMu24]
    assert in_range(printed) == [ak.sum(two.Muon_pt[:, 0] > 25)]


@prints("tutorial.md", "barn fit ")
@prints("fits.md", "barn fit ")
def fitted_peak(printed, _):
    assert after("mean =", printed) == approx(91.19, abs=0.15)


@prints("models.md", "barn model linear table.csv")
def straight_line(printed, _):
    """The table is 3 + 2x, with noise between 0 and 1."""
    assert after("intercept", printed) == approx(3.5, abs=0.5)
    assert after("\nx", printed) == approx(2, abs=0.025)


@prints("outside.md", "lumi_mask")
def certified_blocks(printed, events):
    assert in_range(printed) == [ak.sum((events.run == 1) & np.isin(events.luminosityBlock.to_numpy(), [1, 2, 3, 8]))]


@prints("outside.md", 'extern("response.c"')
def corrected_jets(printed, events):
    corrected = events.Jet_pt * (1 + 0.1 * np.exp(-events.Jet_pt / 50) * np.cosh(events.Jet_eta))
    assert in_range(printed) == [inside(corrected, 0, 200)]


@prints("store.md", "barn import ")
def imported(printed, events):
    assert after("/store/data/all:", printed) == len(events)


@prints("store.md", "barn skim groups.barn")
def skimmed_groups(printed, events):
    for least in (20, 40, 60):
        assert after(f"/store/groups/met{least}:", printed) == ak.sum(events.MET_pt > least)
