"""Prints, as JSON, the values of each column of Events as ROOT reads them, end to end.  read_in_root.py FILE...

It runs in ROOT's own Python.
"""

import json
import sys

import ROOT

ROOT.gInterpreter.Declare("""
#include <ROOT/RField.hxx>
#include <ROOT/RNTupleReader.hxx>
#include <sstream>
std::string shown(const char *path) {
    auto reader = ROOT::RNTupleReader::Open("Events", path);
    std::ostringstream out;
    out << "[";
    for (auto entry : *reader) {
        out << (entry ? "," : "");
        reader->Show(entry, out);
    }
    return out.str() + "]";
}
""")


def flat(value):
    return [leaf for item in value for leaf in flat(item)] if isinstance(value, list) else [value]


def leaf_values(tree, branch):
    leaf, values = branch.GetLeaf(branch.GetName()), []
    value_at = leaf.GetValueLong64 if leaf.ClassName() == "TLeafL" else leaf.GetValue
    for entry in range(tree.GetEntries()):
        tree.GetEntry(entry)
        values += [value_at(i) for i in range(leaf.GetLen())]
    return values


def vector_values(tree, branch):
    """A formula needs no dictionary for nested vectors."""
    formula, values = ROOT.TTreeFormula("f", branch.GetName(), tree), []
    value_at = formula.EvalInstance64 if "Long64" in branch.GetClassName() else formula.EvalInstance
    for entry in range(tree.GetEntries()):
        tree.LoadTree(entry)
        values += [value_at(i) for i in range(formula.GetNdata())]
    return values


def texts(value):
    is_text = isinstance(value, str | ROOT.std.string)
    return [str(value)] if is_text else [text for item in value for text in texts(item)]


def read_tree(tree):
    columns = {}
    for branch in tree.GetListOfBranches():
        name = branch.GetName()
        if "string" in branch.GetClassName():
            columns[name] = [text for entry in tree for text in texts(getattr(entry, name))]
        else:
            columns[name] = (vector_values if branch.GetClassName() else leaf_values)(tree, branch)
    return columns


def read(path):
    with ROOT.TFile.Open(path) as file:
        if file.GetKey("Events").GetClassName() == "TTree":
            return read_tree(file.Get("Events"))
    rows = json.loads(str(ROOT.shown(path)))
    return {name: flat([row[name] for row in rows]) for name in rows[0]}


print(json.dumps([read(path) for path in sys.argv[1:]]))
