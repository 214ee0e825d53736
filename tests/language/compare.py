"""Runs an analysis under barn and under CPython, and finds the first difference."""

import json
import math

import numpy as np
from harness import barn

from language import oracle
from language.values import EventError, Record

# Batches of one event, of an odd size and of the default size, each on another instruction set. barn falls back to
# what the machine has.
SETTINGS = [{}, {"BARN_BATCH": "1", "BARN_ISA": "baseline"}, {"BARN_BATCH": "7", "BARN_ISA": "avx2"}]


class Difference(AssertionError):
    settings = SETTINGS  # those that show it


def run_barn(path, data, *options, env=None):
    """The result and the kept rows, or the message of the failure."""
    rows = path.with_suffix(".jsonl")
    keeps = "keep(" in path.read_text()
    inputs = [data] if data else []
    done = barn("run", path, *inputs, "--json", *(["-o", rows] if keeps else []), *options, status=None, env=env)
    if done.returncode == 1:
        return done.stderr
    if done.returncode != 0:
        raise Difference(f"exit status {done.returncode}: {done.stderr}")
    return json.loads(done.stdout), list(map(json.loads, rows.read_text().splitlines())) if keeps else []


def is_equal(got, wanted, is_rough):
    if isinstance(got, list):
        wanted = [] if wanted is None else wanted
        return (
            isinstance(wanted, list | tuple)
            and len(got) == len(wanted)
            and all(is_equal(a, b, is_rough) for a, b in zip(got, wanted, strict=True))
        )
    if isinstance(wanted, float) and got in ("nan", "inf", "-inf"):
        return got == str(wanted)
    if is_rough and isinstance(got, float) and isinstance(wanted, float):
        return math.isclose(got, wanted, rel_tol=1e-8, abs_tol=1e-8)
    return got == wanted


def check(what, got, wanted, is_rough):
    if not is_equal(got, wanted, is_rough):
        raise Difference(f"{what}: barn gives {got}, CPython {wanted}")


def kept_value(row, column):
    """A kept record arrives as a column for each field."""
    if column in row:
        return row[column]
    name, _, field = column.replace(".", "_", 1).partition("_")
    return oracle.values.field(row.get(name), field)


def compare_rows(got, wanted, is_rough):
    check("the number of rows", len(got), len(wanted), False)
    for index, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
        for column, value in ours.items():
            check(f"{column} in row {index}", value, kept_value(theirs, column), is_rough)
        for name, value in theirs.items():
            is_record = isinstance(value, Record | list) or value is None
            if name not in ours and not (is_record and any(column.startswith(name) for column in ours)):
                raise Difference(f"barn does not keep {name}")


def exact_sum(terms):
    return math.fsum(terms) if all(map(math.isfinite, terms)) else sum(terms)


def compare_histogram(what, got, cells, edges, is_rough):
    shape = [len(axis) + 1 for axis in edges] if edges else np.shape(got["storage"]["values"])
    for key, power in ("values", 1), ("variances", 2):
        sums = np.zeros(shape)
        for cell, weights in cells.items():
            sums[cell] = exact_sum([weight * weight if power == 2 else weight for weight in weights])
        check(f"the {key} of {what}", np.array(got["storage"][key], float).tolist(), sums.tolist(), is_rough)


def compare_summary(what, got, groups):
    check(f"the groups of {what}", len(got["groups"]), len(groups), False)
    for group in got["groups"]:
        rows = groups[group["group"]]
        weights, features = np.array([row[0] for row in rows]), np.array([row[1] for row in rows], float)
        check(f"the rows of {what}", group["n"], len(rows), False)
        for key, sums in ("sums", weights @ features), ("products", features.T * weights @ features):
            check(f"the {key} of {what}", np.array(group[key], float).tolist(), sums.tolist(), True)


def compare_outputs(got, wanted, is_rough):
    """An output that no event reaches is unknown to CPython, and must be empty."""
    where = f" under {wanted.variation}" if wanted.variation else ""
    check("the cuts" + where, [cut["name"] for cut in got["cutflow"]][: len(wanted.cuts)], list(wanted.cuts), False)
    for cut in got["cutflow"]:
        weights = wanted.cuts.get(cut["name"], [])
        check(f"cut {cut['name']}{where}", [cut["events"], cut["weight"]], [len(weights), exact_sum(weights)], is_rough)
    for name in wanted.edges.keys() | got["histograms"].keys():
        if name not in got["histograms"]:
            raise Difference(f"barn has no histogram {name}{where}")
        compare_histogram(name + where, got["histograms"][name], wanted.cells[name], wanted.edges.get(name), is_rough)
    for name in wanted.summaries.keys() | got.get("summaries", {}).keys():
        compare_summary(name + where, got["summaries"][name], wanted.summaries[name])


def compare_result(got, wanted, is_rough):
    compare_outputs(got, wanted[None], is_rough)
    if missing := wanted.keys() - got["variations"].keys() - {None}:
        raise Difference(f"barn lacks the variations {missing}")
    for name, outputs in got["variations"].items():
        compare_outputs(outputs, wanted.get(name, wanted[None]), is_rough)


def compare(path, data, events, python_text=None, settings=SETTINGS):
    """Raise a Difference unless the two agree under every setting. Return barn's rows."""
    try:
        wanted, is_rough = oracle.run(path, events, python_text)
    except EventError as error:
        wanted, entry = None, error.args[0]
    for env in settings:
        outcome = run_barn(path, data, env=env)
        try:
            if wanted is None:
                if not isinstance(outcome, str) or f"entry {entry}" not in outcome:
                    raise Difference(f"CPython fails at entry {entry}, and barn gives {str(outcome)[:300]}")
            elif isinstance(outcome, str):
                raise Difference(outcome)
            else:
                check("the number of events", outcome[0]["events"], len(events), False)
                compare_rows(outcome[1], wanted[None].rows, is_rough)
                compare_result(outcome[0], wanted, is_rough)
        except Difference as difference:
            difference.settings = [env]
            difference.args = (f"{difference} {env or ''}",)
            raise
    return outcome[1] if wanted else None
