"""Cuts a failing analysis down to a few lines that fail in the same way."""

import ast
import re

from language.compare import Difference


def places(tree):
    """Every (owner, field, index or None) that holds a node."""
    for node in ast.walk(tree):
        for name, value in ast.iter_fields(node):
            if isinstance(value, list):
                yield from ((node, name, i) for i, item in enumerate(value) if isinstance(item, ast.AST))
            elif isinstance(value, ast.expr):
                yield node, name, None


def simpler_texts(text):
    """The text without one statement or keyword, or with one node replaced by a part of itself."""
    tree = ast.parse(text)
    for owner, name, index in list(places(tree)):
        whole = getattr(owner, name)
        node = whole if index is None else whole[index]
        parts = [[part] for part in ast.walk(node) if isinstance(part, ast.expr) and part is not node][:6]
        choices = parts if isinstance(node, ast.expr) else [[]]
        if isinstance(node, ast.If):
            choices.append(node.body)
        if name == "ifs":
            choices.insert(0, [])
        for choice in choices:
            setattr(owner, name, choice[0] if index is None else whole[:index] + choice + whole[index + 1 :])
            try:
                yield ast.unparse(tree) + "\n"
            except (IndexError, AssertionError):
                continue
        setattr(owner, name, whole)


def symptom(difference):
    message = str(difference)
    return "a value" if "CPython" in message else re.sub(r"'[^']*'|\d+", "", message.partition("\n")[0])


def shrink(text, difference, attempt):
    """`attempt` takes a text, and raises a Difference if it fails. Returns the shortest text with its difference."""
    tried = 0
    while True:
        for position, simpler in enumerate(list(simpler_texts(text))[tried:], tried):
            try:
                attempt(simpler)
            except Difference as other:
                if symptom(other) == symptom(difference) and len(simpler) < len(text):
                    text, difference, tried = simpler, other, position
                    break
            except Exception:  # not Python, or not well typed
                continue
        else:
            if not tried:
                return text, difference
            tried = 0
