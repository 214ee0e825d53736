"""The language's built-in functions and calls to the outside, on the values of values.py."""

import builtins
import ctypes
import functools
import itertools
import json
import math
import subprocess
from types import SimpleNamespace

import numpy as np

from language.values import (
    Array,
    EventError,
    Precision,
    Record,
    Vector,
    as_numpy_does,
    binary,
    checked,
    elementwise,
    field,
    is_vector,
    iterate,
    of_numbers,
    replaced,
)

EXACT_MATHS = "sqrt floor ceil trunc fabs copysign fmod remainder isnan isinf isfinite gcd isqrt comb perm factorial"
ROUGH_MATHS = (
    "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp expm1 log log2 log10 log1p pow hypot "
    "erf erfc gamma lgamma degrees radians ldexp"
)


def maths_function(name):
    def call(*arguments):
        Precision.is_rough |= name in ROUGH_MATHS.split()
        try:
            return checked(getattr(math, name)(*arguments))
        except (ValueError, OverflowError) as error:
            if name in ("floor", "ceil", "trunc"):
                raise EventError(name) from error
            in_numpy = {"pow": "power"}.get(name) or (name if hasattr(np, name) else "arc" + name[1:])
            return as_numpy_does(getattr(np, in_numpy), *arguments)

    return of_numbers(call)


def conversion(function):
    def call(*arguments):
        try:
            return checked(function(*arguments))
        except (ValueError, OverflowError) as error:
            raise EventError(function.__name__) from error

    return of_numbers(call)


def present(items):
    return [item for item in iterate(items) if item is not None]


def total(items, start=0):
    items = present(items)
    if items and is_vector(items[0]) and not is_vector(start):
        start = Vector(0.0, 0.0, 0.0, 0.0)
    return functools.reduce(functools.partial(binary, "add"), items, start)


def extreme(choose):
    def call(*arguments, key=lambda item: item, default=None, are_limits=()):
        items = arguments[0] if len(arguments) == 1 else arguments
        if any(are_limits) and not all(are_limits):
            limited = [item for item, is_limit in zip(items, are_limits, strict=True) if not is_limit]
            items = items if present(limited) else []
        keyed = [(key(item), item) for item in present(items)]
        keyed = [pair for pair in keyed if pair[0] is not None]
        return choose(keyed, key=lambda pair: pair[0])[1] if keyed else default

    return call


def in_order(items, key=lambda item: item, reverse=False):
    keyed = [(None if item is None else key(item), item) for item in iterate(items)]
    ordered = sorted((pair for pair in keyed if pair[0] is not None), key=lambda pair: pair[0], reverse=reverse)
    return [item for _, item in ordered] + [item for key, item in keyed if key is None]


def of_lists(function, lists=None):
    """A function whose first `lists` arguments (default: all) are iterated. It gives a list."""

    def call(*arguments, **keywords):
        iterated = [list(iterate(argument)) for argument in arguments[:lists]]
        return list(function(*iterated, *arguments[len(iterated) :], **keywords))

    return call


def replace(owner, **fields):
    for name, value in fields.items():
        owner = replaced(owner, name, value)
    return owner


@of_numbers
def delta_phi(a, b):
    Precision.is_rough = True
    return math.remainder(field(a, "phi") - field(b, "phi"), math.tau)


@of_numbers
def delta_r(a, b):
    return math.hypot(field(a, "eta") - field(b, "eta"), delta_phi(a, b))


def of_present(function):
    return lambda items: function(items) if present(items) else None


def index_of(function):
    def call(items):
        places = [i for i, item in enumerate(items) if item is not None]
        return places[function(present(items))]

    return of_present(call)


@elementwise
def clip(x, low, high):
    return None if x is None else np.clip(x, low, high).item()


@of_numbers
def transverse_mass(a, b):
    pt = field(a, "pt") + field(b, "pt")
    return math.sqrt(abs(pt**2 - field(binary("add", a, b), "pt") ** 2))


MATH = {name: maths_function(name) for name in (EXACT_MATHS + " " + ROUGH_MATHS).split()}
MATH |= {name: getattr(math, name) for name in ("pi", "tau", "e", "inf", "nan")}
MATH |= {"prod": lambda items: checked(math.prod(present(items))), "isclose": math.isclose}
ITERTOOLS = {
    "combinations": of_lists(itertools.combinations, 1),
    "permutations": of_lists(itertools.permutations, 1),
    "product": of_lists(itertools.product),
}
MODULES = {"math": SimpleNamespace(**MATH), "itertools": SimpleNamespace(**ITERTOOLS)}
FUNCTIONS = (
    MATH
    | ITERTOOLS
    | {function.__name__: conversion(function) for function in (abs, round, int, float, bool)}
    | {
        "len": lambda items: None if items is None else len(items),
        "sum": total,
        "min": extreme(builtins.min),
        "max": extreme(builtins.max),
        "any": lambda items: any(item for item in iterate(items) if item is not None),
        "all": lambda items: all(item for item in iterate(items) if item is not None),
        "sorted": in_order,
        "reversed": of_lists(reversed),
        "range": lambda *limits: None if None in limits else list(range(*limits)),
        "enumerate": of_lists(enumerate, 1),
        "zip": of_lists(zip),
        "list": of_lists(list),
        "next": lambda items, default=None: next(iter(items), default),
        "xor": functools.partial(binary, "xor"),
        "dict": dict,
        "set": lambda items=None: set(iterate(items)),
        "mean": of_present(lambda items: sum(present(items)) / len(present(items))),
        "argmin": index_of(np.argmin),
        "argmax": index_of(np.argmax),
        "clip": clip,
        "where": elementwise(lambda condition, a, b: a if condition else b),
        "linspace": lambda *arguments, **options: Array(np.linspace(*arguments, **options).tolist()),
        "transverse_mass": transverse_mass,
        "replace": replace,
        "delta_r": delta_r,
        "delta_phi": delta_phi,
        "p4": lambda **parts: Vector.from_fields(parts),
        "record": lambda **fields: Record(fields),
    }
)


@functools.cache
def correction(path, name):
    import correctionlib

    return of_numbers(correctionlib.CorrectionSet.from_file(str(path))[name].evaluate)


@functools.cache
def lookup(path, name):
    import uproot

    with uproot.open(path) as file:
        values, *edges = file[name].to_numpy()

    def find(*point):
        bins = (np.searchsorted(axis, x, side="right") - 1 for axis, x in zip(edges, point, strict=True))
        return float(values[tuple(np.clip(bin_, 0, size - 1) for bin_, size in zip(bins, values.shape, strict=True))])

    return of_numbers(find)


@functools.cache
def lumi_mask(path):
    runs = json.loads(path.read_text())
    return of_numbers(lambda run, block: any(first <= block <= last for first, last in runs.get(str(run), [])))


@functools.cache
def extern(path, name):
    """The C function must take and return doubles."""
    library = path.with_suffix(".oracle.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-ffp-contract=off", path, "-o", library, "-lm"], check=True)
    function = ctypes.CDLL(library)[name]
    function.restype = ctypes.c_double
    return of_numbers(lambda *arguments: function(*map(ctypes.c_double, arguments)))


def outside_functions(directory):
    return {
        function.__name__: lambda path, *rest, function=function: function(directory / path, *rest)
        for function in (correction, lookup, lumi_mask, extern)
    }
