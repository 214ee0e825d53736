"""correctionlib trees that use every kind of node, over the inputs x, y (real), n (int) and s (string)."""

INPUTS = [{"name": n, "type": t} for n, t in [("x", "real"), ("y", "real"), ("n", "int"), ("s", "string")]]
OUTPUT = {"name": "weight", "type": "real"}


def formula(expression, *parameters, variables=("x", "y")):
    node = {"nodetype": "formula", "expression": expression, "parser": "TFormula", "variables": list(variables)}
    return {**node, "parameters": list(parameters)}


def binning(edges, flow, content=(1.0, 2.0, 3.0), of="x"):
    return {"nodetype": "binning", "input": of, "edges": edges, "content": list(content), "flow": flow}


def category(of, items, default=None):
    content = [{"key": key, "value": value} for key, value in items.items()]
    return {"nodetype": "category", "input": of, "content": content, "default": default}


def transform(of, rule, content):
    return {"nodetype": "transform", "input": of, "rule": rule, "content": content}


def layer(weights, bias, activation, architecture="dense"):
    return {"architecture": architecture, "weights": weights, "bias": bias, "activation": activation}


def network(activation):
    inputs = [{"name": "x", "offset": 0.5, "scale": 0.3}, {"name": "n", "offset": -1.0, "scale": 2.0}]
    layers = [
        layer([0.1, -0.2, 0.3, 0.4, -0.5, 0.6], [0.1, 0.0, -0.1], activation),
        layer([1.5, 0.5, -1.0], [0.2, 0.1, 0.0], "linear", "normalization"),
        layer([0.7, -0.8, 0.9, 0.2, 0.3, -0.4], [0.0, 0.5], "linear"),
    ]
    opaque = {"inputs": inputs, "layers": layers, "outputs": ["a", "b"], "defaults": {}}
    return {"nodetype": "lwtnn", "opaque": opaque, "finalizer": formula("x - 2 * y", variables=["b", "a"])}


EDGES, UNIFORM = [-1.0, 0.0, 0.3, 2.0], {"n": 3, "low": -0.3, "high": 0.6}
TREES = {
    "number": 1.5,
    **{f"edges-{flow}": binning(EDGES, flow) for flow in ("clamp", "wrap", 7.0)},
    **{f"uniform-{flow}": binning(UNIFORM, flow) for flow in ("clamp", "wrap", 7.0)},
    "infinite": binning(["-inf", 0.0, 1.0, "inf"], "error"),
    "integer-bins": binning([0.0, 1.0, 3.0, 4.0], "clamp", of="n"),
    "multibinning": {
        "nodetype": "multibinning",
        "inputs": ["y", "x"],
        "edges": [[0.0, 1.0, 5.0], UNIFORM],
        "content": [1.0, 2.0, formula("x * y"), 4.0, 5.0, 6.0],
        "flow": formula("y"),
    },
    "categories": category(
        "s", {"up": category("n", {0: 1.0, 5: formula("x")}, 2.0), "down": binning(EDGES, 0.5)}, 9.0
    ),
    "references": binning(
        EDGES, "clamp", [{"nodetype": "formularef", "index": i % 2, "parameters": [i, 2.5]} for i in range(3)]
    ),
    "precedence": formula("1 + 2*x - y/3*2 + -y^2 + 2^y^0.5 + (x < y == 1) + (x >= 0) - (x != y) - 1e-2"),
    "logic": formula("(x > 0 && y < 1 || x <= -1) * [1] + x[1]", 3.0, 4.0),
    "functions": formula(
        "log(y) + log10(y) + exp(x) + erf(x) + sqrt(y) + abs(x) + cos(x) + sin(x) + tan(x) + atan(x) + cosh(x)"
        " + sinh(x) + acos(tanh(x)) + asin(tanh(y)) + acosh(1 + y) + asinh(x) + atanh(tanh(x))"
        " + atan2(x, y) + pow(y, x) + max(x, y) - min(x, 0.5)"
    ),
    "transform": transform("x", formula("abs(x) - y"), binning(EDGES, formula("x"))),
    "transform-integer": transform("n", formula("x"), category("n", {0: 1.0, 1: 2.0, -2: 3.0}, 4.0)),
    **{
        f"random-{kind}": {"nodetype": "hashprng", "inputs": ["x", "n"], "distribution": kind}
        for kind in ("stdflat", "stdnormal", "normal")
    },
    **{f"network-{kind}": network(kind) for kind in ("sigmoid", "rectified", "tanh", "hard_sigmoid", "softmax")},
}


def correction(name, tree):
    generic = [{**formula(text), "parameters": None} for text in ("[0] + [1] * x", "[1] ^ y + [0]")]
    return {"name": name, "version": 1, "inputs": INPUTS, "output": OUTPUT, "generic_formulas": generic, "data": tree}


def plain(tree):
    return {"schema_version": 2, "corrections": [correction("c", tree)]}


def compound(input_op, output_op):
    parts = [correction("first", formula("1.5 + y")), correction("second", binning(EDGES, formula("x + 10")))]
    whole = {"name": "c", "inputs": INPUTS, "output": OUTPUT, "inputs_update": ["x"], "stack": ["first", "second"] * 2}
    compounds = [{**whole, "input_op": input_op, "output_op": output_op}]
    return {"schema_version": 2, "corrections": parts, "compound_corrections": compounds}


FILES = {
    **{name: plain(tree) for name, tree in TREES.items()},
    **{f"compound-{i}": compound(*ops) for i, ops in enumerate([("*", "*"), ("+", "last"), ("/", "+"), ("*", "/")])},
}


def random_axis(chance, of):
    bins = chance.choice([1, 2, 3, 4, 7])
    if chance.random() < 0.3:
        return bins, {"n": bins, "low": chance.choice([-1.0, -0.3, 0.0]), "high": chance.choice([0.6, 2.0, 5.0])}
    points = range(-2, 8) if of == "n" else [k / 4 for k in range(-8, 12)]
    return bins, [float(edge) for edge in sorted(chance.sample(points, bins + 1))]


def random_tree(chance, numbers, depth=3):
    """`chance` draws the shape and `numbers` the contents, so trees can share the one and differ in the other."""

    def below():
        return random_tree(chance, numbers, depth - 1 - (chance.random() < 0.3))

    def number():
        return numbers.randrange(1, 64) / 16

    def flow():
        return chance.choice(["clamp", "clamp", "wrap", None, None]) or below()

    kind = chance.choice(["binning", "binning", "grid", "texts", "integers", "transform"]) if depth > 0 else "leaf"
    if kind == "binning":
        of = chance.choice("xyn")
        bins, edges = random_axis(chance, of)
        return binning(edges, flow(), [below() for _ in range(bins)], of)
    if kind == "grid":
        inputs = chance.sample("xyn", 2)
        (rows, first), (columns, second) = (random_axis(chance, of) for of in inputs)
        content = [random_tree(chance, numbers, depth - 2) for _ in range(rows * columns)]
        return {
            "nodetype": "multibinning",
            "inputs": inputs,
            "edges": [first, second],
            "content": content,
            "flow": flow(),
        }
    if kind == "texts":
        return category("s", {key: below() for key in chance.sample(["up", "down", "other", ""], 2)}, below())
    if kind == "integers":
        return category("n", {key: below() for key in chance.sample(range(-2, 7), 3)}, below())
    if kind == "transform":
        return transform(chance.choice("xn"), formula("abs(x) + 0.25"), below())
    leaves = [number(), number(), formula(f"{number()} * x + {number()}"), formula("[0] * log(y) - [1]", number(), 2.0)]
    return chance.choice(leaves)
