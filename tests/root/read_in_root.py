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


def formula_values(tree, name, type_name):
    formula, values = ROOT.TTreeFormula("f", name, tree), []
    for entry in range(tree.GetEntries()):
        tree.LoadTree(entry)
        for i in range(formula.GetNdata()):
            values.append(formula.EvalInstance(i) if "f" in type_name else formula.EvalInstance64(i))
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
            columns[name] = formula_values(tree, name, "f" if name.startswith("float") else "i")
    return columns


def read(path):
    with ROOT.TFile.Open(path) as file:
        if file.GetKey("Events").GetClassName() == "TTree":
            return read_tree(file.Get("Events"))
    rows = json.loads(str(ROOT.shown(path)))
    return {name: flat([row[name] for row in rows]) for name in rows[0]}


print(json.dumps([read(path) for path in sys.argv[1:]]))
