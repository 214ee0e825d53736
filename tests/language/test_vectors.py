"""Four-vectors in every spelling and coordinate system, against formulas in NumPy."""

import itertools
import json

import awkward as ak
import numpy as np
import pytest
import uproot
from harness import barn, barn_error

COUNT = 12
PARTS = "px", "py", "pz", "e"


def coordinates(px, py, pz, mass):
    pt = np.hypot(px, py)
    p = np.hypot(pt, pz)
    e = np.hypot(p, mass)
    return {
        **{"px": px, "py": py, "pz": pz, "e": e, "pt": pt, "p": p, "mass": mass, "mass2": mass**2, "et": e * pt / p},
        **{"phi": np.arctan2(py, px), "eta": np.arcsinh(pz / pt), "theta": np.arccos(pz / p), "cos": pz / p},
        **{"y": np.arctanh(pz / e), "zero": 0 * px},
    }


random = np.random.default_rng(4)
V = coordinates(*random.normal(0, 30, (3, COUNT)), random.uniform(5, 20, COUNT))


def columns(spelling, prefix="v"):
    """`spelling` is such as "PX=px theta": names of fields, each with its coordinate if that has another name."""
    pairs = (field.partition("=") for field in spelling.split())
    return {f"{prefix}_{name}": V[coordinate or name] for name, _, coordinate in pairs}


def write(directory, data, text):
    with uproot.recreate(directory / "in.root") as file:
        types = {name: ak.Array(values).type.content for name, values in data.items()}
        file.mktree("t", types).extend(data)
    (directory / "a.barn").write_text(text)
    return directory / "a.barn", directory / "in.root"


def run(directory, analysis, source):
    barn("run", analysis, source, "-o", directory / "out.jsonl", "--force")
    rows = [json.loads(line) for line in (directory / "out.jsonl").read_text().splitlines()]
    return {name: [row[name] for row in rows] for name in rows[0]}


def kept(directory, data, text):
    return run(directory, *write(directory, data, text))


def refusal(directory, data, text):
    """What `explain` says, which reads no event."""
    return barn_error("explain", *write(directory, data, text))


def keep_parts(name, label=""):
    return f"keep({', '.join(f'{part}{label}=(1 * {name}).{part}' for part in PARTS)})\n"


def assert_parts(got, wanted, label=""):
    for part in PARTS:
        np.testing.assert_allclose(got[f"{part}{label}"], wanted[part], rtol=1e-9, err_msg=f"{part}{label}")


SPELLINGS = [
    "pt eta phi mass",
    "PT=pt Eta=eta Phi=phi Mass=mass T=zero",
    "pt eta phi m=mass",
    "PX=px PY=py PZ=pz PE=e",
    "PX=px PY=py PZ=pz MM=mass P=p PT=pt",
    "momentum.x=px momentum.y=py momentum.z=pz energy=e",
    "momentum.m_v1=px momentum.m_v2=py momentum.m_v3=pz momentum.m_v4=e",
    "fP.fX=px fP.fY=py fP.fZ=pz fE=e",
    "fCoordinates.fX=px fCoordinates.fY=py fCoordinates.fZ=pz fCoordinates.fT=e",
    "fCoordinates.fPt=pt fCoordinates.fEta=eta fCoordinates.fPhi=phi fCoordinates.fM=mass",
    "fPt=pt fEta=eta fPhi=phi fM=mass",
    "p_x=px p_y=py p_z=pz E=e",
    "pt theta phi E=e",
    "pt cosTheta=cos phi mass",
    "pt pz phi mass",
    "px py eta e",
    "px py theta mass2",
    "pt rapidity=y phi mass",
    "pt rapidity=y phi e",
    "pt eta phi Et=et",
    "p theta phi mass",
    "p eta phi e",
]


def test_spellings_alone_joined_and_in_p4(tmp_path):
    data, text = {}, ""
    for i, spelling in enumerate(SPELLINGS):
        data |= columns(spelling, f"v{i}")
        text += keep_parts(f"v{i}", f"_{i}") + keep_parts(f"(v{i} if entry % 2 else v0)", f"_mixed{i}")
    text += keep_parts("p4(p=v20.p, theta=v20.theta, phi=v0.phi, mass=v0.mass)", "_p4")
    text += keep_parts("record(pt=v0.pt, THETA=v20.theta, phi=v0.phi, PE=v0.e)", "_record")
    got = kept(tmp_path, data, text)
    for label in ["p4", "record", *(f"{kind}{i}" for kind in ("", "mixed") for i in range(len(SPELLINGS)))]:
        assert_parts(got, V, f"_{label}")


@pytest.mark.parametrize(
    ("spelling", "suspect", "part"),
    [
        ("pt eta phi E_calo=e", "E_calo", "mass"),
        ("px py pz trueEnergy=e", "trueEnergy", "mass"),
        ("px py pz t=e", "t", "mass"),
        ("pt eta phi mass_nom=mass", "mass_nom", "mass"),
        ("pt phi mass y", "y", "eta"),
        ("pt phi mass etaSC=eta", "etaSC", "eta"),
        ("px py p mass", "p", "eta"),
    ],
)
def test_a_field_that_may_be_the_missing_part(tmp_path, spelling, suspect, part):
    data = columns(spelling) | columns("pt eta phi mass", "w")
    for use in f"v.{part}", "(v + w).mass", "max([v, w], key=lambda x: x.pt).e", "sum(x for x in [v, w] if x.pt > 9).e":
        message = refusal(tmp_path, data, f"keep(x={use})")
        assert f"'{suspect}'" in message
        assert f"v.{part} = " in message
    got = kept(tmp_path, data, f"keep(pt=(v + w).pt)\nv.{part} = w.{part}\n" + keep_parts("v"))
    np.testing.assert_allclose(got["pt"], 2 * V["pt"])
    assert_parts(got, V)


def test_a_field_of_a_record_may_be_the_missing_part(tmp_path):
    assert "'y'" in refusal(tmp_path, columns("pt"), "keep(x=record(pt=v_pt, phi=0, y=1.5).pz)")


def test_fields_that_are_no_part(tmp_path):
    data = columns("pt eta phi energyErr=e energyRaw=e eCorr=e T=e jet_pt=pt jet_mass=mass")
    data |= columns("pt phi sumEt=e MetUnclustEnUpDeltaX=e covXY=e", "MET") | columns("px py pz x=e y=e z=e t=e", "hit")
    got = kept(tmp_path, data, "keep(v=v.e, met=MET.e, hit=hit.e)")
    np.testing.assert_allclose([got["v"], got["met"], got["hit"]], [V["p"], V["pt"], V["p"]])


def test_theta_in_degrees(tmp_path):
    data = columns("pt phi mass") | {"v_theta": np.degrees(V["theta"])}
    assert "degrees" in barn_error("run", *write(tmp_path, data, "hist('h', v.e, range=(0, 1))"))


def test_particles_along_the_beam(tmp_path):
    """ROOT writes pz + 22756 or pz - 22756 for eta."""
    zeros = [[0.0, 0.0]]
    data = {"G_pt": zeros, "G_phi": zeros, "G_mass": zeros, "G_eta": [[22756.0 + 1372, -22756.0 - 28]]}
    text = """keep(pz=G.pz, mass=[(a + b).mass for a, b in combinations(G, 2)], sum=sum(G).mass, eta=(1 * G[0]).eta)
v = G[0] + G[1]
v.phi = 1
keep(turned=v.pz)"""
    got = kept(tmp_path, {name: ak.Array(values) for name, values in data.items()}, text)
    assert got == {"pz": [[1372, -28]], "mass": [[392]], "sum": [392], "eta": [24128], "turned": [1344]}


NEW = coordinates(*random.normal(0, 30, (3, COUNT)), random.uniform(5, 20, COUNT))
SETS = ["pt eta phi e", "pt pz phi mass", "px py eta e", "px py pz mass", "p eta phi mass", "pt rapidity phi mass"]


@pytest.mark.parametrize("stored", ["pt eta phi mass", "pt eta phi E=e", "PX=px PY=py PZ=pz PE=e", "p theta phi mass"])
def test_assignments_in_any_order(tmp_path, stored):
    data = {f"new{name}": values for name, values in (NEW | {"rapidity": NEW["y"]}).items()}
    orders = [order for names in SETS for order in itertools.permutations(names.split())]
    orders += [("pt", "eta", "e", "mass", "phi"), ("mass", "e", "phi", "pt", "eta")]
    text = ""
    for i, order in enumerate(orders):
        data |= columns(stored, f"v{i}")
        text += "".join(f"v{i}.{name} = new{name}\n" for name in order) + keep_parts(f"v{i}", f"_{i}")
        text += f"keep(pt_{i}=v{i}.pt, eta_{i}=v{i}.eta, mass_{i}=v{i}.mass)\n"
    got = kept(tmp_path, data, text)
    for i, order in enumerate(orders):
        assert_parts(got, NEW, f"_{i}")
        for name in "pt", "eta", "mass":
            np.testing.assert_allclose(got[f"{name}_{i}"], NEW[name], rtol=1e-9, err_msg=f"{name} after {order}")


@pytest.mark.parametrize(
    ("stored", "order"),
    [
        ("pt eta phi E=e", "E pt"),
        ("pt eta phi E=e", "pt E"),
        ("pt eta phi E=e", "pt e"),
        ("pt eta phi Et=et", "Et pt"),
        ("pt eta phi Et=et", "pt Et"),
        ("pt eta phi E=e", "px py pz E"),
        ("pt eta phi e m=mass", "pt m e"),
        ("PX=px PY=py PZ=pz PE=e PT=pt P=p", "P PT PZ PY PX PE"),
        ("pt eta phi e m=mass", "e m pt"),
        ("PX=px PY=py PZ=pz PE=e PT=pt P=p", "PE PX PY PZ PT P"),
    ],
)
def test_scaling_the_stored_fields(tmp_path, stored, order):
    text = "".join(f"v.{name} = 1.1 * v.{name}\n" for name in order.split()) + keep_parts("v")
    assert_parts(kept(tmp_path, columns(stored), text), {part: 1.1 * V[part] for part in PARTS})


def test_an_energy_assigned_on_one_path(tmp_path):
    text = "if entry % 2:\n    v.e = 1.1 * v.e\nv.pt = 1.1 * v.pt\nkeep(mass=(1 * v).mass, field=v.mass)"
    got = kept(tmp_path, columns("pt eta phi mass"), text)
    np.testing.assert_allclose([got["mass"], got["field"]], [V["mass"] * np.resize([1, 1.1], COUNT)] * 2)


def test_an_energy_and_a_mass_that_disagree(tmp_path):
    text = "v.e = 2 * v.e\nv.mass = 0\nhist('h', (v + v).mass, range=(0, 1))"
    assert "disagree" in barn_error("run", *write(tmp_path, columns("pt eta phi mass"), text))


def test_columns_follow_a_part_that_is_not_stored(tmp_path):
    text = "MET.px = MET.px + 5\nMET.py = MET.py - 3\nv.mass = 1\nkeep(pt=MET.pt, column=MET_pt, phi=MET.phi, e=v.E)"
    got = kept(tmp_path, columns("pt phi", "MET") | columns("pt eta phi E=e"), text)
    px, py = V["px"] + 5, V["py"] - 3
    wanted = [np.hypot(px, py), np.hypot(px, py), np.arctan2(py, px), np.hypot(V["p"], 1)]
    np.testing.assert_allclose(list(got.values()), wanted)


def test_columns_that_are_never_assigned_follow(tmp_path):
    data = columns("pt eta phi E=e") | columns("PX=px PY=py PZ=pz PT=pt PE=e", "K")
    text = """r = record(pt=v.pt, eta=v.eta, phi=v.phi, E=v.E)
r.pt *= 2
v.pt *= 2
K.PX *= 2
K.PY *= 2
K.PZ *= 2
keep(a=v.E, b=v_E, c=K.PE, d=r.E, pt=K.PT)"""
    np.testing.assert_allclose(
        list(kept(tmp_path, data, text).values()), [*[np.hypot(2 * V["p"], V["mass"])] * 4, 2 * V["pt"]]
    )


def test_assignments_in_a_loop(tmp_path):
    text = "r = v\nfor i in range(entry % 3):\n    r.pt *= 1.1\n    r.E *= 1.1\n" + keep_parts("r")
    got = kept(tmp_path, columns("pt eta phi E=e"), text)
    assert_parts(got, {part: 1.1 ** (np.arange(COUNT) % 3) * V[part] for part in PARTS})


def test_a_skimmed_candidate_is_assigned_like_a_stored_one(tmp_path, monkeypatch):
    monkeypatch.setenv("BARN_STORE", str(tmp_path / "store"))
    data = {name: ak.unflatten(values, 1) for name, values in columns("px py pz e pt").items()}
    barn("skim", *write(tmp_path, data, "c = v[0]\nc.pt *= 2\nkeep(c=c)"), "--to", "/store/skim")
    (tmp_path / "b.barn").write_text("c.pt *= 2\n" + keep_parts("c") + "keep(field=c.e)")
    got = run(tmp_path, tmp_path / "b.barn", "/store/skim")
    wanted = coordinates(4 * V["px"], 4 * V["py"], 4 * V["pz"], V["mass"])
    assert_parts(got, wanted)
    np.testing.assert_allclose(got["field"], wanted["e"])


def test_an_unrelated_theta_moves_nothing(tmp_path):
    assert_parts(kept(tmp_path, columns("pt eta phi mass"), "v.theta = 1\nv.cosTheta = 0\n" + keep_parts("v")), V)


def test_a_kept_vector_is_read_back_the_same(tmp_path):
    data = columns("pt eta phi E=e") | columns("px py pz e pt", "w")
    text = "s = 1 * v\ns.pt = 2 * s.pt\ns.phi = v.phi\nv.pt = 2 * v.pt\nw.pt = 2 * w.pt\nkeep(a=v, b=w, c=s)"
    barn("run", *write(tmp_path, data, text), "-o", tmp_path / "kept.h5")
    (tmp_path / "b.barn").write_text("".join(keep_parts(name, f"_{name}") for name in "abc"))
    got = run(tmp_path, tmp_path / "b.barn", tmp_path / "kept.h5")
    for name in "abc":
        assert_parts(got, coordinates(2 * V["px"], 2 * V["py"], 2 * V["pz"], V["mass"]), f"_{name}")


def test_a_longer_name_hides_no_part(tmp_path):
    flat = columns("px py pz e pt_dressed=zero")
    data = flat | {f"L{name[1:]}": ak.unflatten(values, 1) for name, values in flat.items()}
    text = "keep(a=v.pt, b=v_px, c=L.pt[0], d=L[0].pt, e=[x.pt for x in L][0], f=v.pt.dressed, g=L[0].pt_dressed)"
    got = kept(tmp_path, data, text)
    np.testing.assert_allclose(list(got.values()), [V[name] for name in ("pt", "px", "pt", "pt", "pt", "zero", "zero")])


# What ROOT 6.40 gives for these PxPyPzEVectors and w = (20, 11, -45, 105): Theta, Et, M2, Beta, Dot(w),
# VectorUtil::Angle(v, w), and X, Z and T of VectorUtil::boost(v, w.BoostToCM()).
FROM_ROOT = {
    (12, -7, 30, 40): [
        0.4336790666014,
        16.80848476543,
        507,
        0.8265137627408,
        5387,
        2.362512086414,
        2.003877735007,
        52.49127509623,
        58.50253133752,
    ],
    (-3, 4, -100, 100.5): [
        3.091634257868,
        5.018730502861,
        75.25,
        0.9962678803234,
        6068.5,
        0.4787904234046,
        -19.88678003094,
        -62.00474493039,
        65.90358481933,
    ],
    (0, 0, 5, 13): [0, 0, 144, 0.3846153846154, 1590, 2.672176472248, -3.071553342476, 11.91099502057, 17.26731479983],
    (3, 4, 12, 10): [
        0.3947911196998,
        3.846153846154,
        -69,
        1.3,
        1486,
        2.297864472974,
        0.3475052427062,
        17.96811320391,
        16.13788037267,
    ],
    (0, 0, 0, 2): [0, 0, 4, 0, 210, 1.570796326795, -0.4343978565994, 0.9773951773486, 2.280588747147],
}


def test_properties_and_methods_equal_roots(tmp_path):
    data = {f"v_{name}": np.array(part, float) for name, part in zip(PARTS, zip(*FROM_ROOT, strict=True), strict=True)}
    text = """w = p4(px=20, py=11, pz=-45, e=105)
b = v.in_rest_frame_of(w)
keep(all=[v.theta, v.Et, v.mass2, v.beta, v.dot(w), v.angle(w), b.px, b.pz, b.E], listed=[v, w].dot(w)[0])"""
    got = kept(tmp_path, data, text)
    np.testing.assert_allclose(got["all"], list(FROM_ROOT.values()), rtol=1e-11)
    assert got["listed"] == [row[4] for row in got["all"]]


def test_a_kept_sum_has_no_column_for_its_charge(tmp_path):
    got = kept(tmp_path, columns("px py pz e charge=zero"), "keep(z=v + v, z_charge=(v + v).charge + 1)")
    assert got["z_charge"] == [1] * COUNT and len(got) == 9


@pytest.mark.parametrize(("typed", "advice"), [("v_py:v_px", "`x, y`"), ("v_px>>h(10,0,1)", "--bins")])
def test_roots_way_to_draw_is_answered_with_barns(tmp_path, typed, advice):
    assert advice in barn_error("draw", typed, write(tmp_path, columns("px py"), "")[1])
