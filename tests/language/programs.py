"""Random analyses that are well typed and cannot fail on an event.

Each kind of value has a list of templates, in which <kind> stands for a random value of that kind. Values whose last
digit may differ from CPython's are of the kind "rough": they are kept, or compared with a number that they never equal.
"""

import random
import re

# In a template, @kind binds a new name for the rest of it, and $1 is that name.
# The first list of each kind ends the recursion; the second goes on.
TEMPLATES = {
    "finite": (
        ["y", "MET.pt", "MET_phi", "0.5", "2.0", "20.0", "30.0", "-1.5"],
        [
            "<particle>.pt", "<particle>.eta", "<jet>.btag", "(<finite> + <finite>)", "(<finite> - <finite>)",
            "(<finite> * <finite>)", "(<finite> * <int>)", "(<finite> / 4)", "(-<finite>)", "abs(<finite>)",
            "float(<int>)", "float(sum(<finites>))", "max(<finites>)", "min(<finites>, default=-1.0)",
            "<finites>[<index>]", "(<finite> if <bool> else <finite>)", "(<finite> if <bool> else None)",
            "(<finite> % 7.0)", "(<finite> // 2.5)", "sqrt(abs(<finite>))", "round(<finite>, 1)",
            "(lambda @finite: <finite>)(MET.pt)", "max(<finite>, 25.0, y)", "(<finite> or <finite>)",
            "<candidate>.score", "min(<particle>.pt, 35.0)", "max([<jet>.btag, 0.5, <muon>.eta])",
            "max(<muon>.pt, <jet>.pt)",
        ],
    ),
    "float": (
        ["x", "y"],
        [
            "<finite>", "<finite>", "<muon>.iso", "(<float> + <float>)", "(<float> * <finite>)", "(<float> / <finite>)",
            "(<int> / <int>)", "sqrt(<float>)", "max(<floats>)", "min(<floats>)", "float(sum(<floats>))",
            "(<float> if <bool> else <float>)", "<floats>[<index>]", "abs(<float>)", "(<finite> % <float>)",
        ],
    ),
    "int": (
        ["n", "run", "nJet", "entry", "0", "1", "2", "3", "-2"],
        [
            "len(<particles>)", "len(<finites>)", "<lepton>.charge", "<muon>.jetIdx", "<muon>.id", "<jet>.flavour",
            "(<int> + <int>)", "(<int> - <int>)", "(<int> * <small>)", "(<int> // <int>)", "(<int> % <int>)",
            "(<int> & <int>)", "(<int> | <int>)", "xor(<int>, <int>)", "(<int> >> 1)", "(<int> << 2)", "(~<int> + 1)",
            "abs(<int>)", "sum(<bools>)", "sum(<ints>)", "max(<ints>)", "min(<ints>, default=9)", "<ints>[<index>]",
            "int(<bool>)", "(<bool> + <bool>)", "(<int> if <bool> else <int>)", "(<int> and <int>)", "int(y * 7)",
            "round(<particle>.eta)", "floor(<particle>.eta)", "len(<pairs>)",
        ],
    ),
    "small": (["n", "run", "2", "nMuon"], []),
    "index": (
        ["0", "0", "1", "-1", "-2", "2", "n", "(nJet - 1)", "-run"],
        ["(n + <int>)", "<muon>.jetIdx", "-<int>", "-1 - <int>", "~nMuon"],
    ),
    "slice": (["1:", ":2", ":-1", "::-1", "::2", "1:3", "-2:", ":n", "n:", "run:0:-1"], []),
    "order": (["<", "<=", ">", ">=", "==", "!="], []),
    "bool": (
        ["flag", "HLT.IsoMu24", "(y > 0.3)", "(n != 1)", "(kind == 'ee')", "(kind in ('mumu', 'emu'))"],
        [
            "(<float> <order> <float>)", "(<finite> <order> <finite>)", "(<finite> > 25)", "(<int> <order> <int>)",
            "(<int> <order> <float>)", "(<finite> < <finite> <= <finite>)", "(<bool> and <bool>)", "(<bool> or <bool>)",
            "(not <bool>)", "(not <int>)", "(not <leptons>)", "any(<bools>)", "all(<bools>)", "(<finite> is None)",
            "(<particle> is not None)", "(<lepton> is <lepton>)", "(<jet> == <jet>)", "(<jet> in <jets>)",
            "(<int> in <ints>)", "(<int> not in (0, 2))", "(<rough> > 41.2345)", "(<muon>.tight or flag)",
            "(delta_r(<jet>, <lepton>) < 1.7654)", "(<bool> if <bool> else <bool>)", "(big <order> event)",
            "all([<muon>.tight, <bool>])",
            "(<finite> == None)", "(None != <particle>)", "(<int> in (None, 1))", "(None not in <finites>)",
        ],
    ),
    "rough": (
        ["MET.px", "exp(y)"],
        [
            "(<particle> + <particle>).mass", "(<jet> + <lepton> + MET).pt", "(<jet> - <lepton>).pz", "<particle>.e",
            "(2 * <jet> + <particle>).p", "delta_r(<jet>, <lepton>)", "delta_phi(<particle>, MET)", "log(<float>)",
            "atan2(<finite>, 3.0)", "<vector>.pt", "<vector>.e", "(<vector> + <jet>).pz", "<candidate>.whole.px",
        ],
    ),
    "vector": (
        ["(Jet[0] + MET)", "(1 * Track[0])", "p4(pt=MET.pt, phi=MET.phi)"],
        [
            "(<particle> + <particle>)", "(<vector> + <vector>)", "(y * <vector>)",
            "(<vector> if <bool> else <vector>)",
            "p4(px=<finite>, py=y, pz=<finite>, mass=5.0)", "p4(pt=<particle>.pt, eta=y, phi=<jet>.phi, mass=1.0)",
            "(replace(<jet>, pt=30 + y) + <lepton>)", "(replace(<lepton>, px=<particle>.pt) + <vector>)",
            "[a + b for a, b in <pairs>][<index>]",
        ],
    ),
    "candidate": (
        ["record(score=y, jet=Jet[0], parts=Muon[:], whole=1 * MET)"],
        [
            "record(score=<finite>, jet=<jet>, parts=<muons>, whole=<vector>)", "replace(<candidate>, score=<finite>)",
            "(<candidate> if <bool> else <candidate>)", "(<candidate> if <bool> else None)", "<candidates>[<index>]",
            "max(<candidates>, key=lambda @candidate: <finite>)",
        ],
    ),
    "candidates": (
        ["[record(score=j.btag, jet=j, parts=Muon[:1], whole=1 * j) for j in Jet]"],
        ["<candidates>[<slice>]"],
    ),
    "muon": (["Muon[0]", "Muon[-1]"], ["<muons>[<index>]", "max(<muons>, key=lambda @muon: <finite>)"]),
    "jet": (
        ["Jet[0]", "Jet[1]"],
        [
            "<jets>[<index>]", "min(<jets>, key=lambda @jet: <float>)", "max(<jets>, key=lambda @jet: <int>)",
            "Jet[<muon>.jetIdx]", "<candidate>.jet", "(<jet> if <bool> else <jet>)",
        ],
    ),
    "lepton": (
        ["Electron[0]"],
        [
            "<muon>", "<leptons>[<index>]", "max(<leptons>, key=lambda @lepton: $1.pt)", "<pairs>[<index>][0]",
            "min(<pairs>, key=lambda @pair: <finite>)[1]", "(<lepton> if <bool> else <lepton>)",
        ],
    ),
    "particle": (["Jet[0]", "Muon[0]"], ["<jet>", "<lepton>", "<muon>"]),
    "muons": (["Muon"], ["Muon[Muon.pt > 25]", "Muon[Muon.tight]", "Muon[Muon.id != 0]", "<muons>[<slice>]"]),
    "jets": (
        ["Jet"],
        [
            "Jet[<jet_mask>]", "<jets>[<slice>]", "sorted(<jets>, key=lambda @jet: <finite>)", "Jet[Muon.jetIdx]",
            "sorted(<jets>, key=lambda @jet: $1.pt, reverse=True)", "(<jets> + <jets>)",
            "(<jets> if <bool> else <jets>)",
        ],
    ),
    "leptons": (["Electron", "(Muon + Electron)"], ["<muons>", "(<muons> + <leptons>)", "<leptons>[<slice>]"]),
    "particles": (["Jet"], ["<jets>", "<leptons>", "(<jets> + <leptons>)"]),
    "pairs": (
        ["[(a, b) for a, b in combinations(Muon, 2)]"],
        [
            "[(a, b) for a, b in combinations(<leptons>, 2) if a.charge != b.charge]",
            "[(a, b) for a, b in product(<muons>, Electron)]", "[(b, a) for a, b in zip(<leptons>, <muons>)]",
            "[(a, b) for a, b in permutations(<muons>, 2) if a.pt >= b.pt]",
        ],
    ),
    "jet_array": (
        ["Jet.pt", "Jet_eta", "Jet.btag"],
        ["(<jet_array> * <jet_array>)", "(<jet_array> - <finite>)", "abs(<jet_array>)", "(y * <jet_array>)"],
    ),
    "jet_mask": (
        ["(Jet.pt > 30)", "(Jet.flavour == 5)"],
        [
            "(<jet_array> <order> <finite>)", "(<jet_array> < <jet_array>)", "(<jet_mask> & <jet_mask>)",
            "(<jet_mask> or <jet_mask>)", "(<jet_mask> and <bool>)", "(~<jet_mask>)", "(not <jet_mask>)",
            "(0.25 < <jet_array> <= 40)",
        ],
    ),
    "finites": (
        ["Jet.pt", "Muon.eta"],
        [
            "<particles>.pt", "<jet_array>", "<jet_array>[<jet_mask>]", "Jet.btag[Muon.jetIdx]", "sorted(<finites>)",
            "<finites>[<slice>]", "list([<finite>, <finite>])", "sorted(<finites>, reverse=True)",
            "Jet.pt[-Muon.jetIdx]",
        ],
    ),
    "floats": (["Muon.iso"], ["<finites>", "<muons>.iso", "(Muon.pt / Muon.iso)"]),
    "ints": (["Jet.flavour", "Muon.jetIdx"], ["<leptons>.charge", "list([<int>, <int>, 1])", "(Jet.flavour // <int>)"]),
    "bools": (["Muon.tight"], ["<jet_mask>"]),
}  # fmt: skip

ITEMS = {"muons": "muon", "jets": "jet", "leptons": "lepton", "finites": "finite", "floats": "float", "ints": "int"}
ITEMS |= {"bools": "bool", "candidates": "candidate"}
# What a name of one kind may stand in for.
USES = {
    "muon": {"muon": "{}", "lepton": "{}", "particle": "{}", "finite": "{}.pt", "float": "{}.iso", "int": "{}.charge"},
    "jet": {"jet": "{}", "particle": "{}", "finite": "{}.pt", "float": "{}.btag", "bool": "({}.pt > 30)"},
    "lepton": {"lepton": "{}", "particle": "{}", "finite": "{}.pt", "int": "{}.charge", "bool": "({}.eta > 0)"},
    "candidate": {"candidate": "{}", "finite": "{}.score", "jet": "{}.jet", "int": "len({}.parts)"},
    "pair": {"lepton": "{}[1]", "finite": "{}[0].pt"},
    "finite": {"finite": "{}", "float": "{}"},
}
ASSIGNED = ["finite", "float", "int", "bool", "jet", "lepton", "jets", "muons", "leptons", "finites", "pairs"]
ASSIGNED += ["vector", "candidate"]
KEPT = ["finite", "float", "int", "bool", "rough", "finites", "floats", "ints", "bools"]
AXES = ["bins=5, range=(0, 50)", "bins=10, range=(0, 1)", "bins=6, range=(-3, 3)", "bins=[-1, 0, 0.5, 20, 30, 70]"]


class Program:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.count = 0
        self.lines = []
        self.functions = []  # (name, the kinds of its parameters, that of its result)

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def value(self, kind, scope, depth=None):
        """`scope` lists (name, kind), the innermost last."""
        rng = self.rng
        depth = rng.randint(1, 3) if depth is None else depth
        known = [USES.get(own, {own: "{}"}).get(kind, "").format(name) for name, own in scope]
        known = [text for text in known if text]
        if known and rng.random() < (0.3 if depth else 0.7):
            return known[-1] if rng.random() < 0.5 else rng.choice(known)
        callable_here = [function for function in self.functions if function[2] == kind]
        if depth and callable_here and rng.random() < 0.3:
            name, parameters, _ = rng.choice(callable_here)
            return f"{name}({', '.join(self.value(parameter, scope, depth - 1) for parameter in parameters)})"
        if depth and kind in ITEMS and rng.random() < 0.4:
            return self.comprehension(ITEMS[kind], scope, depth - 1)
        leaves, branches = TEMPLATES[kind]
        return self.fill(rng.choice(branches if depth and branches else leaves), scope, max(depth - 1, 0))

    def fill(self, template, scope, depth=None):
        scope, bound = list(scope), []

        def replace(match):
            kind, binding, reference = match.groups()
            if kind:
                return self.value(kind, scope, depth)
            if binding:
                bound.append(self.name("v"))
                scope.append((bound[-1], binding))
            return bound[int(reference or 0) - 1]

        return re.sub(r"<(\w+)>|@(\w+)|\$(\d)", replace, template)

    def loop_head(self, scope, depth):
        """The text "for ... in ...", and the scope within it."""
        a, b, c = self.name("v"), self.name("v"), self.name("v")
        source = self.rng.choice(["jets", "muons", "leptons", "finites", "ints"])
        item = ITEMS[source]
        head, bound = self.rng.choice(
            [(f"{a} in <{source}>", [item])] * 4
            + [
                (f"{a}, {b} in enumerate(<{source}>)", ["int", item]),
                (f"{a}, {b} in combinations(<{source}>, 2)", [item, item]),
                (f"{a}, {b}, {c} in combinations(Jet, 3)", ["jet"] * 3),
                (f"{a}, {b} in zip(<{source}>, <leptons>)", [item, "lepton"]),
                (f"{a}, {b} in <pairs>", ["lepton"] * 2),
                (f"{a} in reversed(<{source}>)", [item]),
                (f"{a} in range(<small>)", ["int"]),
                (f"{a} in (0.5, 30.0)", ["finite"]),
            ]
        )
        return "for " + self.fill(head, scope, depth), scope + list(zip((a, b, c), bound, strict=False))

    def comprehension(self, item, scope, depth):
        clauses = []
        for level in range(self.rng.choice([1, 1, 1, 2])):
            head, scope = self.loop_head(scope, 0 if level else depth)
            clauses += [head] + ["if " + self.value("bool", scope, depth)] * (self.rng.random() < 0.5)
        return f"[{self.value(item, scope, depth)} {' '.join(clauses)}]"

    def write(self, indent, template, scope):
        self.lines.append("    " * indent + self.fill(template, scope))

    def assignment(self, indent, scope):
        kind, name = self.rng.choice(ASSIGNED), self.name("v")
        varies = kind in ("finite", "int", "jets") and self.rng.random() < 0.3
        self.write(indent, f"{name} = " + (self.varied(kind) if varies else f"<{kind}>"), scope)
        return [(name, kind)]

    def varied(self, kind):
        names = self.rng.sample(["up", "down", "other"], self.rng.randint(1, 2))
        return f"vary(<{kind}>, {', '.join(f'{name}=<{kind}>' for name in names)})"

    def fill_histogram(self, indent, scope):
        name, axis = self.name("h"), self.rng.choice(AXES)
        weight = self.rng.choice(["", "", ", weight=y", ", weight=(<finite> or 0.1)"])
        arguments = self.rng.choice(
            [f"<{kind}>, {axis}{weight}" for kind in KEPT if kind != "rough"]
            + [
                f"<jet_array>, {axis}, weight=Jet.btag",
                f"(<float>, <int>), bins=(4, 3), range=((0, 40), (0, 3)){weight}",
                f"(<jet_array>, <finite>), bins=(2, 3), range=((0, 1), (0, 60)){weight}",
            ]
        )
        self.write(indent, f"hist('{name}', {arguments})", scope)
        return []

    def condition(self, indent, scope):
        """A name that only some paths assign is None on the others."""
        kind, name = self.rng.choice(["finite", "int", "jet"]), self.name("v")
        for word in ["if <bool>", "elif <bool>", "else"][:: self.rng.choice([1, 2, 3])]:
            self.write(indent, word + ":", scope)
            inner = self.block(indent + 1, scope, self.rng.randint(0, 1))
            self.write(indent + 1, f"{name} = <{kind}>", inner)
        return [(name, kind)]

    def change_state(self, indent, scope, state):
        count, total, best, items, pool = state
        template = self.rng.choice(
            [
                f"{count} += 1", f"{count} = ({count} * 3 + (<int> or 0)) % 11", f"{total} += <finite>",
                f"{total} = {total} / 2 + y", f"{items}.append(<finite>)", f"{best} = <jet>",
                f"if {best} is None or <finite> > {best}.pt: {best} = <jet>", f"if <bool>: {count} -= 1",
                "if <bool>: break", "if <bool>: continue", f"if {count} > 1: break", f"if len({items}) == 2: continue",
                f"if <bool>: {items}.append({total})", f"{items} = {items}[1:] + [{total}]", f"{pool} = {pool}[1:]",
                f"{pool} = [j for j in {pool} if j is not <jet>]", f"if len({pool}) < 5: {pool} = {pool} + <jets>",
                f"{total} = max({pool}.pt, default={total})", f"{best} = {pool}[<index>]",
                f"if all(v != <finite> for v in {items}): {items}.append(<finite>)",
                f"{count}, {total} = len({items}), float({count})",
            ]
        )  # fmt: skip
        self.write(indent, template, scope)

    def loop(self, indent, scope):
        state = count, total, best, items, pool = [self.name("v") for _ in range(5)]
        self.write(indent, f"{count}, {total}, {best}, {items}, {pool} = 0, 0.0, None, [y], <jets>", scope)
        carried = [(count, "int"), (total, "finite")]
        if self.rng.random() < 0.25:
            rounds = self.name("v")
            self.write(indent, f"{rounds} = 0", scope)
            self.write(indent, f"while {rounds} < <small> + 1:", scope)
            self.write(indent + 1, f"{rounds} += 1", scope)
            inner = [*scope, (rounds, "int")]
        else:
            head, inner = self.loop_head(scope, self.rng.randint(0, 2))
            self.write(indent, head + ":", scope)
        for _ in range(self.rng.randint(1, 3)):
            self.change_state(indent + 1, carried + inner, state)
            if self.rng.random() < 0.3:
                inner = self.block(indent + 1, carried + inner, 1)
        self.write(indent + 1, f"if {count} == 2: {best} = Jet[0]", scope)
        return [*carried, (best, "jet"), (items, "finites"), (pool, "jets")]

    def function(self, indent, scope):
        name, result = self.name("f"), self.rng.choice(["finite", "int", "bool", "jet"])
        parameters = [(self.name("v"), self.rng.choice(ASSIGNED)) for _ in range(self.rng.randint(1, 2))]
        self.write(indent, f"def {name}({', '.join(parameter for parameter, _ in parameters)}):", scope)
        inner = scope + parameters
        if self.rng.random() < 0.3:
            head, within = self.loop_head(inner, 0)
            self.write(indent + 1, head + ":", inner)
            self.write(indent + 2, f"if <bool>: return <{result}>", within)
        elif self.rng.random() < 0.5:
            self.write(indent + 1, f"if <bool>: return <{result}>", inner)
        self.write(indent + 1, f"return <{result}>", inner)
        self.functions.append((name, [kind for _, kind in parameters], result))
        return []

    def cut(self, indent, scope):
        self.write(indent, f"cut('{self.name('c')}', <bool> or <bool>)", scope)
        return []

    def event_statement(self, indent, scope):
        template = self.rng.choice(
            [
                "weight(y - 0.25)", "weight(<finite> or 2.0)", "weight(vary(1.0, up=y, other=1.5))",
                "Jet.pt = Jet.pt * vary(1.0, up=1.5, down=0.5)", "Jet.btag = <jet_array>", "Muon_pt = Muon.pt + n",
                "MET.pt = MET.pt * 2", "MET_pt = MET_pt + y", "Jet.flavour = Jet.flavour * n",
            ]
        )  # fmt: skip
        self.write(indent, template, scope)
        return []

    def block(self, indent, scope, statements):
        choices = [self.assignment] * 3 + [self.fill_histogram] * 2
        choices += [self.condition, self.loop] * (indent < 2) + [self.event_statement]
        choices += [self.function, self.cut] * (indent == 0)
        for _ in range(statements):
            scope = scope + self.rng.choice(choices)(indent, scope)
        return scope


def make_program(seed):
    program = Program(seed)
    scope = program.block(0, [], program.rng.randint(2, 7))
    program.fill_histogram(0, scope)
    shown = {"jet": "{}.eta", "lepton": "{}.eta", "pairs": "len({})", "vector": "{}.px", "candidate": "{}.score"}
    shown |= dict.fromkeys(["jets", "muons", "leptons"], "{}.eta")
    kept = [shown.get(kind, "{}").format(name) for name, kind in scope]
    kept += [f"<{program.rng.choice(KEPT)}>" for _ in range(2)]
    program.write(0, f"keep({', '.join(f'k{i}={value}' for i, value in enumerate(kept))})", scope)
    return "\n".join(program.lines) + "\n"
