"""A name that only begins the names of columns is not a column, and neither is a name with a subscript."""

import awkward as ak
import numpy as np
import pytest

from language.test_vectors import kept, refusal

ONE, YES, LIST = np.array([1.0]), np.array([True]), ak.Array([[30.0, 20.0]])
DATA = {
    **{"HLT_HT800_MET75": YES, "HLT_HT800_prescale": np.array([1], np.int32), "HLT_Mu": YES, "HLT_Mu_eta2p1": YES},
    **{"Jet_pt": LIST, "Jet_phi": LIST, "Jet_btag_b": LIST, "Jet_btag_c": LIST, "pass_loose": YES},
    **{"MET_pt": ONE, "MET_phi": ONE, "MET_T1_pt": ONE, "MET_T1_phi": ONE, "HTXS_Higgs_pt": ONE, "HTXS_Higgs_y": ONE},
}


def test_has(tmp_path):
    absent = ["HLT_HT800", "HLT.HT800", "Jet_btag", "Jet_pt[1]", "Jet[0]"]
    present = ["HLT", "HLT_Mu", "Jet", "Jet_btag_b", "MET_T1", "HTXS_Higgs"]
    text = f"""keep(has=[has(name) for name in {absent + present}], guarded=has("HLT_HT800") and HLT.HT800,
     fields=[hasattr(HLT, "HT800"), hasattr(Jet[0], "btag"), hasattr(MET, "T1")], default=getattr(HLT, "HT800", 7))"""
    assert kept(tmp_path, DATA, text) == {
        "has": [[False] * len(absent) + [True] * len(present)],
        "guarded": [False],
        "fields": [[False, False, True]],
        "default": [7],
    }


@pytest.mark.parametrize(
    ("condition", "column"),
    [
        ("HLT_HT800", "HLT_HT800_MET75"),
        ("HLT.Mu and not HLT.HT800", "HLT_HT800_MET75"),
        ("any(col('HLT_' + name) for name in ['Mu', 'HT800'])", "HLT_HT800_MET75"),
        ("any(j.btag for j in Jet)", "Jet_btag_b"),
        ("Jet_btag", "Jet_btag_b"),
        ("has('pass') and col('pass')", "pass_loose"),
    ],
)
def test_a_prefix_has_no_truth(tmp_path, condition, column):
    assert column in refusal(tmp_path, DATA, f"cut('c', {condition})")


@pytest.mark.parametrize("condition", ["HLT.HT800 == 1", "HLT.HT800 != 0", "HLT_HT800 == True", "HLT.HT800 > 0"])
def test_a_prefix_is_no_number(tmp_path, condition):
    assert "record" in refusal(tmp_path, DATA, f"cut('c', {condition})")


def test_a_subscript_is_no_part_of_a_name(tmp_path):
    assert 'col("Jet_pt")[1]' in refusal(tmp_path, DATA, "keep(x=col('Jet_pt[1]'))")
    assert "pt[1]" in refusal(tmp_path, DATA, "keep(x=getattr(Jet, 'pt[1]'))")
