"""Random analyses that give lists, arrays, records and four-vectors several names, and change them in place.

barn may refuse one, with a message among REFUSALS. If it runs, it must give what CPython gives.
"""

import random
import re

REFUSALS = ["another name", "several times", "goes through it", "comprehension cannot change", "default argument"]

START = """\
cut("enough", len(Jet) >= 2 and len(Muon) >= 1)
def same(thing): return thing
def scale(r): r.pt = r.pt * 2
def scaled(r):
    r.pt += 1
    return r
def retag(r):
    if flag: r.btag = r.btag + 1
def scale_all(rs): rs.pt = rs.pt * 2
def all_scaled(rs):
    others = rs
    others.pt = others.pt + 3
    return others
def grow(items): items.append(7.0)
def doubled(array):
    array *= 2
    return array
def fill(box): box.items.append(y)
def reader(thing): return lambda: thing
"""

# For each kind, the values that need no name, and those that are made of others. No list is ever empty.
VALUES = {
    "jet": (
        ["Jet[0]", "Jet[1]", "Jet[-1]", "record(pt=y + 9, eta=0.5, phi=1.0, mass=2.0, btag=y)"],
        [
            "<jets>[0]", "<jets>[-1]", "max(<jets>, key=lambda j: j.eta)", "<box>.lead", "scaled(<jet>)",
            "replace(<jet>, btag=3.0)", "replace(<jet>, pt=15.0)", "(<jet>, 1)[0]",
        ],
    ),
    "jets": (
        ["Jet", "Jet[:2]"],
        [
            "[<jet>, <jet>]", "list(<jets>)", "<jets>[::-1]", "(<jets> + [<jet>])", "all_scaled(<jets>)",
            "[scaled(j) for j in Jet]", "replace(<jets>, btag=0.25)", "sorted(<jets>, key=lambda j: j.phi)",
        ],
    ),
    "items": (
        ["[y]", "[1.0, MET.pt]", "[j.eta for j in Muon]"],
        [
            "list(<items>)", "<items>[:]", "<items>.copy()", "(<items> + [y])", "<box>.items", "<table>[0]",
            "<dict>['a']",
        ],
    ),
    "array": (["Muon.eta", "(Muon.pt * y)"], ["(<array> + 1)", "<array>[:]", "doubled(<array>)", "<dict>['b']"]),
    "box": (["record(items=[y], lead=Jet[0])"], ["record(items=<items>, lead=<jet>)"]),
    "table": (["[[y], [2.0]]", "([[y]] * 2)", "[[m.pt] for m in Muon]"], ["[<items>, <items>]", "list(<table>)"]),
    "dict": (["{'a': [y], 'b': Muon.phi}"], ["{'a': <items>, 'b': <array>}", "dict(a=<items>, b=<array>)"]),
}  # fmt: skip
HANDED_ON = ["same(<KIND>)", "(<KIND> if flag else <KIND>)", "reader(<KIND>)()"]
# $ is the name.
CHANGES = {
    "jet": [
        "$.pt = $.pt + 5", "$.btag = y", "$.mass *= 2", "scale($)", "retag($)", "$.btag += 1", "$.px += 1", "$.eta = y",
    ],
    "jets": [
        "$[0].pt = 11.0", "$[-1].btag = 4.0", "scale($[0])", "scale_all($)", "for j in $: retag(j)",
        "for a, b in combinations($, 2): hist('pairs', scaled(a).pt + b.pt, bins=999, range=(0, 200))",
        "for j in $: hist('each', scaled(<jet>).pt + j.pt, bins=999, range=(0, 200))",
        "hist('lists', [scaled(<jet>).pt for m in Muon], bins=999, range=(0, 200))",
    ],
    "items": ["$.append(y)", "$ += [3.0]", "$[0] = MET.phi", "$.reverse()", "grow($)", "if len($) < 4: $ *= 2"],
    "array": ["$ *= 2", "$ += y", "$[0] = 0.5", "doubled($)"],
    "box": [
        "$.items.append(4.0)", "$.lead.pt = 13.0", "$.items += [y]", "$.items = <items>", "fill($)", "$.lead = <jet>",
    ],
    "table": ["$[0].append(y)", "$[-1][0] = 6.0", "$.append(<items>)", "$[0] += [y]", "$[0] = <items>"],
    "dict": ["$['a'].append(y)", "$['b'] *= 2", "$['a'] = <items>"],
}  # fmt: skip
READINGS = {
    "jet": ["$.pt", "$.btag", "($ + Muon[0]).mass", "$.px", "$.eta"],
    "jets": ["$.pt", "$.btag", "sum($).e"],
    "items": ["list($)"],
    "array": ["$ + 0"],
    "box": ["list($.items)", "$.lead.pt", "$.lead.btag"],
    "table": ["[v for row in $ for v in row]"],
    "dict": ["list($['a'])", "$['b'] + 0"],
}
FAMILIES = [["jet"], ["jet", "jets"], ["jet", "box"], ["items"], ["items", "box"], ["items", "table"]]
FAMILIES += [["array"], ["array", "items", "dict"]]


class Program:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.kinds = self.rng.choice(FAMILIES)
        self.names = []  # with their kinds
        self.lines = []

    def value(self, kind, depth):
        known = [name for name, own in self.names if own == kind]
        if known and self.rng.random() < (0.3 if depth else 0.8):
            return self.rng.choice(known)
        leaves, branches = VALUES[kind]
        if not depth or self.rng.random() < 0.3:
            return self.rng.choice(leaves)
        return self.fill(self.rng.choice(branches + HANDED_ON).replace("KIND", kind), depth - 1)

    def fill(self, template, depth=1):
        return re.sub(r"<(\w+)>", lambda match: self.value(match[1], depth), template)

    def of_a_name(self, templates, names):
        name, kind = self.rng.choice(names)
        return self.fill(self.rng.choice(templates[kind]).replace("$", name), 0)

    def reading(self):
        return self.of_a_name(READINGS, self.names + [("Jet", "jets")] * ("jet" in self.kinds))

    def statement(self, indent):
        choice = self.rng.random()
        if choice < 0.3 and indent < 2:
            heads = ["if flag:", "if n > 1:", "for m in Muon:", "for k in range(2):", "for k in range(run):"]
            self.lines.append("    " * indent + self.rng.choice(heads))
            for _ in range(self.rng.randint(1, 3)):
                self.statement(indent + 1)
            return
        if choice < 0.55:
            name, kind = self.rng.choice(self.names)
            line = f"{name} = {self.value(kind, 1)}"
        elif choice < 0.62:
            line = f"hist('h{len(self.lines)}', {self.reading()}, bins=997, range=(-3.01, 200))"
        else:
            line = self.of_a_name(CHANGES, self.names)
        self.lines.append("    " * indent + line)


def make_changing_program(seed):
    program = Program(seed)
    for index in range(program.rng.randint(2, 3)):
        kind = program.rng.choice(program.kinds)
        program.lines.append(f"v{index} = {program.value(kind, program.rng.randint(0, 2))}")
        program.names.append((f"v{index}", kind))
    for _ in range(program.rng.randint(1, 3)):
        program.statement(0)
    return START + "\n".join(program.lines) + f"\nkeep(k={program.reading()})\n"
