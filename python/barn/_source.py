"""Turns a Python function into an analysis text. The constants and helper functions that it refers to come along."""

from __future__ import annotations

import ast
import contextlib
import dis
import inspect
import itertools
import math
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from ._batched import Batched
from ._recipes import Recipe
from .errors import AnalysisError

_MAX_ITEMS = 1_000_000
_MODULES = {"math": math, "itertools": itertools}
# NumPy's functions whose meaning for one number the language has under another name.
_NUMPY_NAMES = {"absolute": "abs", "power": "pow", **{"arc" + f: "a" + f for f in ("sin", "cos", "tan", "tan2")}}
_NUMPY_NAMES |= {"arc" + f: "a" + f for f in ("sinh", "cosh", "tanh")}
_NUMPY_FUNCTIONS = ("argmax", "argmin", "clip", "linspace", "mean", "where")


class _NotConstant(Exception):
    pass


def _literal(value: Any, depth: int = 0) -> ast.expr:
    if type(value).__module__ == "numpy" and getattr(value, "size", math.inf) <= _MAX_ITEMS:
        value = value.tolist()
    if isinstance(value, float):
        number = ast.Constant(abs(float(value)))
        return ast.UnaryOp(ast.USub(), number) if math.copysign(1, value) < 0 else number
    if isinstance(value, int) and not isinstance(value, bool):
        return ast.UnaryOp(ast.USub(), ast.Constant(-int(value))) if value < 0 else ast.Constant(int(value))
    if isinstance(value, str):
        return ast.Constant(str.__str__(value))
    if value is None or isinstance(value, bool):
        return ast.Constant(value)
    if not isinstance(value, list | tuple | range | set | frozenset | dict) or len(value) > _MAX_ITEMS or depth > 16:
        raise _NotConstant
    items = [_literal(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return ast.Dict([*items], [_literal(item, depth + 1) for item in value.values()])
    if isinstance(value, set | frozenset):
        items.sort(key=ast.unparse)
    return ast.Tuple(items) if isinstance(value, tuple) else ast.List(items)


def _code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_objects(constant)


def _outer_values(function: types.FunctionType) -> dict[str, object]:
    """The variables from outside the function that it reads."""
    steps = (step for code in _code_objects(function.__code__) for step in dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    values = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    return values


def _find_lambda(code: types.CodeType) -> ast.Lambda:
    def outline(code: types.CodeType) -> object:
        return [(each.co_varnames, {*each.co_names, *each.co_freevars}) for each in _code_objects(code)]

    nodes = ast.walk(ast.parse("".join(inspect.findsource(code)[0])))
    found = [node for node in nodes if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno]
    if len(found) > 1:
        compiled = [compile(ast.Expression(node), "", "eval").co_consts for node in found]
        codes = [next(each for each in constants if isinstance(each, types.CodeType)) for constants in compiled]
        found = [node for node, each in zip(found, codes, strict=True) if outline(each) == outline(code)]
    if len({ast.dump(node) for node in found}) != 1:
        raise AnalysisError(f"{code.co_filename}:{code.co_firstlineno}: put each lambda on a line of its own")
    return found[0]


def _definition(function: types.FunctionType) -> tuple[ast.arguments, list[ast.stmt]]:
    code = function.__code__
    try:
        if code.co_name == "<lambda>":
            found = _find_lambda(code)
            return found.args, [ast.Return(found.body)]
        text = inspect.getsource(code)
        tree = ast.parse("if True:\n" + text if text[0].isspace() else text)
        node = next(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    except (OSError, SyntaxError, StopIteration):
        raise AnalysisError(
            f"Python has not kept the source of '{code.co_name}'; define it in a file or a notebook, or pass a text"
        ) from None
    return node.args, (node.body[1:] or [ast.Pass()]) if ast.get_docstring(node) is not None else node.body


def _returns(node: ast.AST) -> bool:
    inner = (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.FunctionDef))
    return isinstance(node, ast.Return) or (not isinstance(node, ast.FunctionDef) and any(map(_returns, inner)))


def _language_name(value: Any) -> str | None:
    """The language's own name for a function of math, itertools or NumPy."""
    name = getattr(value, "__name__", "")
    if type(value).__name__ == "ufunc":
        return _NUMPY_NAMES.get(name) or (name if hasattr(math, name) and name != "remainder" else None)
    if name in _NUMPY_FUNCTIONS and getattr(sys.modules.get("numpy"), name, None) is value:
        return name
    return name if any(getattr(module, name, None) is value for module in _MODULES.values()) else None


class _Linker(ast.NodeTransformer):
    """Replaces the references that one function makes to the outside with names in the text."""

    def __init__(self, text: Text, function: types.FunctionType) -> None:
        self.text = text
        self.outer = _outer_values(function)
        self.linked: set[ast.AST] = set()

    def resolve(self, node: ast.expr) -> tuple[str, object] | None:
        """The name and value of `x` or `x.y.z`, if x is from the outside."""
        if node in self.linked:
            return None
        if isinstance(node, ast.Name) and node.id in self.outer and isinstance(node.ctx, ast.Load):
            return node.id, self.outer[node.id]
        base = self.resolve(node.value) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) else None
        # Arrays of events that happen to share a column's name, such as `Muon`, must not hide it.
        if base is None or type(base[1]).__module__.split(".")[0] in ("awkward", "pandas"):
            return None
        assert isinstance(node, ast.Attribute)
        return (f"{base[0]}_{node.attr}", getattr(base[1], node.attr)) if hasattr(base[1], node.attr) else None

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        found = self.resolve(node)
        name = found and self.text.bring(*found)
        if not name:
            if found and isinstance(node, ast.Name):
                self.text.note_foreign(*found)
            return self.generic_visit(node)
        self.linked.add(replacement := ast.Name(name, ast.Load()))
        return replacement

    visit_Attribute = visit_Name

    def visit_Call(self, node: ast.Call) -> ast.AST:
        found = self.resolve(node.func)
        if not found or callable(found[1]):
            spelt = ast.unparse(node.func)
            self.generic_visit(node)
            if found and isinstance(node.func, ast.Attribute) and ast.unparse(node.func) == spelt:
                self.check_method(spelt, found[1])
            return node
        # A variable such as `cut`, or the module `hist`, does not hide the language's function.
        called, node.func = node.func, ast.Constant(None)
        self.generic_visit(node)
        node.func = called
        return node

    @staticmethod
    def check_method(spelt: str, method: object) -> None:
        if not isinstance(getattr(method, "__self__", None), dict | list | tuple | str):
            raise AnalysisError(f"barn cannot compile {spelt}(); to leave it to Python, wrap it in barn.batched")

    def visit_scope(self, node: ast.AST) -> ast.AST:
        """A comprehension or an inner function, whose variables hide the outer ones."""
        outer = self.outer
        if isinstance(node, ast.Lambda | ast.FunctionDef):
            node.args.defaults = [self.visit(default) for default in node.args.defaults]
            bound = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
            targets: list[ast.AST] = [*node.body] if isinstance(node, ast.FunctionDef) else []
        else:
            loops = node.generators  # type: ignore[attr-defined]
            loops[0].iter = self.visit(loops[0].iter)
            bound, targets = set(), [loop.target for loop in loops]
        names = (each for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
        bound |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        self.outer = {name: value for name, value in outer.items() if name not in bound}
        self.generic_visit(node)
        self.outer = outer
        return node

    visit_Lambda = visit_FunctionDef = visit_ListComp = visit_GeneratorExp = visit_SetComp = visit_DictComp = (
        visit_scope
    )


class Text:
    """The text for a function of no arguments, and the batched functions that it calls."""

    def __init__(self, function: types.FunctionType) -> None:
        self.name = f"<{function.__name__.strip('<>')}>"
        self.functions: dict[str, Batched] = {}
        self.foreign: dict[str, str] = {}  # for names that could not come along, what to say if they are no columns
        self._statements: list[ast.stmt] = []
        self._brought: dict[tuple[str, int], tuple[str, object]] = {}
        self._taken: set[str] = set()
        parameters, body = _definition(function)
        if ast.unparse(parameters):
            raise TypeError(f"an analysis takes no arguments, but '{function.__name__}' has {ast.unparse(parameters)}")
        if isinstance(body[-1], ast.Return):
            body[-1] = ast.Expr(body[-1].value) if body[-1].value else ast.Pass()
        body = self._link(function, body)
        if any(map(_returns, body)):
            name = self._reserve("analysis")
            body = [self._define(name, parameters, body), ast.Expr(ast.Call(ast.Name(name), [], []))]
        self.text = ast.unparse(ast.fix_missing_locations(ast.Module([*self._statements, *body], []))) + "\n"

    def _link(self, function: types.FunctionType, body: list[ast.stmt]) -> list[ast.stmt]:
        linker = _Linker(self, function)
        # The text has one outer scope, in which nothing may take the name of another function's variable or column.
        nodes = (node for statement in body for node in ast.walk(statement))
        self._taken |= {node.id for node in nodes if isinstance(node, ast.Name)} - linker.outer.keys()
        return [linker.visit(statement) for statement in body]

    def _reserve(self, wanted: str) -> str:
        names = itertools.chain([wanted], (f"{wanted}{n}" for n in itertools.count(2)))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name

    @staticmethod
    def _define(name: str, parameters: ast.arguments, body: list[ast.stmt]) -> ast.stmt:
        node = ast.parse(f"def {name}(): pass").body[0]
        assert isinstance(node, ast.FunctionDef)
        node.args, node.body = parameters, body
        return node

    def _bring_helper(self, name: str, helper: types.FunctionType) -> None:
        parameters, body = _definition(helper)
        for parameter in ast.walk(parameters):
            if isinstance(parameter, ast.arg):
                parameter.annotation = None
        try:
            parameters.defaults = [_literal(value) for value in helper.__defaults__ or ()]
            given = helper.__kwdefaults__ or {}
            parameters.kw_defaults = [_literal(given[p.arg]) if p.arg in given else None for p in parameters.kwonlyargs]
        except _NotConstant:
            raise AnalysisError(f"the defaults of '{helper.__name__}' must be constants") from None
        self._statements.append(self._define(name, parameters, self._link(helper, body)))

    def note_foreign(self, name: str, value: object) -> None:
        self.foreign[name] = (
            f"'{name}' is a Python {type(value).__name__}, which barn cannot compile; "
            "use it inside a function that is marked @barn.batched, and call that"
        )

    def bring(self, wanted: str, value: object) -> str | None:
        """Defines an outside value in the text and returns its name there; None if the language has no such value."""
        if (wanted, id(value)) in self._brought:
            return self._brought[wanted, id(value)][0]
        if name := callable(value) and _language_name(value):
            return name
        try:
            constant = None if isinstance(value, Batched | Recipe | types.FunctionType) else _literal(value)
        except _NotConstant:
            return None
        name = self._reserve(wanted)
        self._brought[wanted, id(value)] = name, value
        if isinstance(value, Batched):
            self.functions[name] = value
        elif isinstance(value, Recipe):
            self._statements.append(ast.ImportFrom(value._barn_module, [ast.alias(value._barn_name, name)], 0))
        elif isinstance(value, types.FunctionType):
            self._bring_helper(name, value)
        elif constant:
            self._statements.append(ast.Assign([ast.Name(name)], constant))
        return name


def translate(function: Callable[[], object]) -> Text:
    if not isinstance(function, types.FunctionType):
        raise TypeError(f"an analysis is a path, a text or a function, not {type(function).__name__}")
    return Text(function)
