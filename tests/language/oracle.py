"""Runs the text of an analysis under CPython, one event at a time and once for each variation."""

import bisect
import contextlib
import math
from collections import defaultdict
from fractions import Fraction
from types import SimpleNamespace

from language import functions, values
from language.rewrite import compile_analysis
from language.values import Array, EventError, Precision, Record


class Rejected(Exception):
    """A cut ended the event."""


def names_of(event):
    """The event's columns, with those of one prefix gathered into a record or a collection."""
    names, groups = {}, defaultdict(dict)
    for column, value in event.items():
        prefix, _, rest = column.partition("_")
        if rest:
            groups[prefix][rest] = value
        else:
            names[column] = Array(value) if isinstance(value, list) else value
    for prefix, fields in groups.items():
        if all(isinstance(value, list) for value in fields.values()):
            names[prefix] = [Record(dict(zip(fields, row, strict=True))) for row in zip(*fields.values(), strict=True)]
        else:
            names[prefix] = Record(fields)
    return names


def edges_of(bins, limits):
    if isinstance(bins, list):
        return bins
    low, high = map(Fraction, limits)
    return [float(low + (high - low) * i / bins) for i in range(bins + 1)]


class Outputs:
    """What the text gives for one variation. Sums are kept as lists of their terms."""

    def __init__(self, variation):
        self.variation = variation
        self.variations = {}  # the names that vary() was given, in order
        self.cuts = defaultdict(list)
        self.edges = {}
        self.cells = defaultdict(lambda: defaultdict(list))
        self.summaries = defaultdict(lambda: defaultdict(list))
        self.rows = []
        self.start_event()

    def start_event(self):
        self.event_weight = 1.0
        self.row = None
        self.prefix = ""

    @contextlib.contextmanager
    def region(self, name):
        outer = self.prefix, self.event_weight
        self.prefix += name + "/"
        with contextlib.suppress(Rejected):
            yield
        self.prefix, self.event_weight = outer

    def weight(self, factor):
        self.event_weight = values.binary("mul", self.event_weight, factor)

    def cut(self, name, condition):
        if not condition:
            raise Rejected
        self.cuts[self.prefix + name].append(math.nan if self.event_weight is None else self.event_weight)

    def vary(self, nominal, **alternatives):
        self.variations |= dict.fromkeys(alternatives)
        return alternatives.get(self.variation, nominal)

    def keep(self, **columns):
        if self.row is None:
            self.rows.append(row := {})
            self.row = row
        self.row |= {name: list(value) if isinstance(value, list) else value for name, value in columns.items()}

    def weight_of_fill(self, factor):
        weight = values.binary("mul", self.event_weight, factor)
        if weight is None or not math.isfinite(weight):
            raise EventError("the weight is not finite")
        return weight

    def hist(self, name, x, bins=100, range=None, weight=1, label=None):
        name = self.prefix + name
        if not isinstance(x, tuple):
            x, bins, range = (x,), (bins,), (range,)
        if name not in self.edges:
            bins = bins if isinstance(bins, tuple) else (bins,) * len(x)
            self.edges[name] = list(map(edges_of, bins, range or [None] * len(x)))

        @values.elementwise
        def fill(factor, *point):
            if None not in point:
                cell = tuple(map(bisect.bisect_right, self.edges[name], point))  # NaN is below no edge
                self.cells[name][cell].append(self.weight_of_fill(factor))

        fill(*(Array(part) if hasattr(part, "__iter__") else part for part in (weight, *x)))

    def summarize(self, name, features, group=None):
        if all(feature is not None and math.isfinite(feature) for feature in features):
            self.summaries[self.prefix + name][group].append((self.weight_of_fill(1), list(features)))


class Analysis:
    def __init__(self, path, columns, text=None):
        self.path = path
        self.columns = columns
        self.modules = {}
        self.builtins = functions.FUNCTIONS | functions.outside_functions(path.parent)
        self.builtins["has"] = lambda name: any(f"{c}_".startswith(name.replace(".", "_") + "_") for c in columns)
        self.outputs = ("cut", "hist", "keep", "region", "summarize", "vary", "weight")
        self.main = self.compile(path.read_text() if text is None else text)

    def compile(self, text):
        prefixes = {column.partition("_")[0] for column in self.columns if "_" in column}
        return compile_analysis(text, prefixes, [*self.builtins, *self.outputs, "col"])

    def execute(self, compiled, names, builtins):
        code, assigned = compiled
        scope = dict.fromkeys(assigned - builtins.keys()) | names | {"__builtins__": builtins}
        exec(code, scope)
        return scope

    def run(self, events, variation=None, sample=None):
        outputs, names = Outputs(variation), {}

        def import_module(name, *_):
            if name in functions.MODULES:
                return functions.MODULES[name]
            if name not in self.modules:
                self.modules[name] = self.compile(self.path.with_name(name + ".barn").read_text())
            return SimpleNamespace(**self.execute(self.modules[name], names, builtins))

        def col(name):
            prefix, _, rest = name.replace(".", "_").replace(":", "_").partition("_")
            return values.field(names[prefix], rest) if rest else names[prefix]

        builtins = self.builtins | {name: getattr(outputs, name) for name in self.outputs} | {"col": col}
        builtins |= {"_function_" + name: function for name, function in builtins.items()}
        builtins |= {"_values": values, "_slice": slice, "_in_place": values.in_place, "__import__": import_module}
        builtins["sample"] = SimpleNamespace(**{"name": "", "is_data": False} | (sample or {}))
        for entry, event in enumerate(events):
            names = names_of(event) | {"entry": entry}
            outputs.start_event()
            try:
                self.execute(self.main, names, builtins)
            except Rejected:
                pass
            except EventError as error:
                raise EventError(entry, *error.args) from error
        return outputs


def run(path, events, text=None, sample=None):
    """The outputs by variation, None being the nominal one; and whether their last digits may differ from barn's."""
    Precision.is_rough = False
    analysis = Analysis(path, list(events[0]), text)
    results, waiting = {}, [None]
    while waiting:
        variation = waiting.pop()
        results[variation] = analysis.run(events, variation, sample)
        waiting += [name for name in results[variation].variations if name not in results and name not in waiting]
    return results, Precision.is_rough
