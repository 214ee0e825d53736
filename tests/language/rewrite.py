"""Routes the operators of an analysis through values.py. Control flow, scopes and calls stay CPython's own."""

import ast

BINARY = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
}
UNARY = {ast.USub: "neg", ast.UAdd: "pos", ast.Not: "not_", ast.Invert: "invert"}
COMPARISONS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"}
COMPARISONS |= {ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in"}


def load(name):
    return ast.Name(name, ast.Load())


def call(function, *arguments):
    """A call of a function of values.py."""
    nodes = [argument if isinstance(argument, ast.AST) else ast.Constant(argument) for argument in arguments]
    return ast.Call(ast.Attribute(load("_values"), function, ast.Load()), nodes, [])


def deferred(node):
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), node)


def shape_of(target):
    return tuple(map(shape_of, target.elts)) if isinstance(target, ast.Tuple | ast.List) else None


def is_constant(node):
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def has_leading_minus(node):
    if isinstance(node, ast.BinOp):
        return has_leading_minus(node.left)
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.Invert)


def with_none_spelt_out(node):
    if isinstance(node, ast.Tuple | ast.List):
        node.elts = list(map(with_none_spelt_out, node.elts))
    return call("WrittenNone") if isinstance(node, ast.Constant) and node.value is None else node


def limits_among(arguments):
    """Which of the values that a call of min or max lists are constants."""
    if len(arguments) == 1:
        arguments = arguments[0].elts if isinstance(arguments[0], ast.Tuple | ast.List) else []
    return tuple(map(is_constant, arguments))


def assigned_names(statements):
    """The names that these statements bind in their own scope."""
    for node in statements:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, ast.FunctionDef | ast.Lambda | ast.comprehension):
            yield from assigned_names(ast.iter_child_nodes(node))


class Rewriter(ast.NodeTransformer):
    def __init__(self, prefixes, functions):
        self.prefixes = prefixes
        self.functions = functions
        self.functions_entered = 0

    def visit_Name(self, node):
        prefix, _, rest = node.id.partition("_")
        if rest and prefix in self.prefixes:
            return self.visit(ast.Attribute(load(prefix), rest, node.ctx))
        return node

    def visit_Attribute(self, node):
        self.generic_visit(node)
        return call("field", node.value, node.attr) if isinstance(node.ctx, ast.Load) else node

    def visit_Call(self, node):
        if isinstance(node.func, ast.Name) and node.func.id in self.functions:
            if node.func.id in ("min", "max"):
                node.keywords.append(ast.keyword("are_limits", ast.Constant(limits_among(node.args))))
            if node.func.id == "all" and isinstance(node.args[0], ast.List | ast.Tuple):
                node.args[0].elts = [
                    call("logic", "or", item, deferred(ast.Constant(False))) for item in node.args[0].elts
                ]
            node.func = load("_function_" + node.func.id)
        return self.generic_visit(node)

    def visit_BinOp(self, node):
        self.generic_visit(node)
        return call("binary", BINARY[type(node.op)], node.left, node.right)

    def visit_UnaryOp(self, node):
        self.generic_visit(node)
        return call("unary", UNARY[type(node.op)], node.operand)

    def visit_BoolOp(self, node):
        first, *others = self.generic_visit(node).values
        return call("logic", type(node.op).__name__.lower(), first, *map(deferred, others))

    def visit_Compare(self, node):
        self.generic_visit(node)
        if not isinstance(node.ops[0], ast.Is | ast.IsNot):
            node.left, *node.comparators = map(with_none_spelt_out, [node.left, *node.comparators])
        links = [(COMPARISONS[type(op)], deferred(right)) for op, right in zip(node.ops, node.comparators, strict=True)]
        return call("chain", node.left, *(part for link in links for part in link))

    def visit_Subscript(self, node):
        from_end = is_constant(node.slice) or has_leading_minus(node.slice)
        index = self.generic_visit(node).slice
        if isinstance(index, ast.Slice):
            index = ast.Call(
                load("_slice"), [end or ast.Constant(None) for end in (index.lower, index.upper, index.step)], []
            )
        if isinstance(node.ctx, ast.Store):
            return node
        return call("subscript", node.value, index, from_end)

    def visit_Assign(self, node):
        target = self.generic_visit(node).targets[0]
        owner = getattr(target.value, "id", None) if isinstance(target, ast.Attribute) else None
        if owner and (owner in self.prefixes or not self.functions_entered):
            changed = call("with_field", load(owner), target.attr, node.value, owner in self.prefixes)
            return ast.Assign([ast.Name(owner, ast.Store())], changed)
        if isinstance(target, ast.Attribute):
            return ast.Expr(call("set_field", target.value, target.attr, node.value))
        node.value = call("unpack", node.value, shape_of(target))
        return node

    def visit_AugAssign(self, node):
        before = ast.parse(ast.unparse(node.target), mode="eval").body
        return self.visit(
            ast.Assign(
                [node.target],
                ast.Call(load("_in_place"), [ast.Constant(BINARY[type(node.op)]), before, node.value], []),
            )
        )

    def visit_For(self, node):
        self.generic_visit(node)
        node.iter = call("iterate", node.iter, shape_of(node.target))
        return node

    visit_comprehension = visit_For

    def visit_FunctionDef(self, node):
        self.functions_entered += 1
        self.generic_visit(node)
        self.functions_entered -= 1
        parameters = {argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)}
        for name in set(assigned_names(node.body)) - parameters:
            node.body.insert(0, ast.Assign([ast.Name(name, ast.Store())], ast.Constant(None)))
        return node


def compile_analysis(text, prefixes, functions):
    """The code of an analysis, and the names that it assigns. It calls a built-in function as _function_NAME."""
    tree = ast.parse(text)
    defined = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    tree = Rewriter(prefixes, set(functions) - defined).visit(tree)
    return compile(ast.fix_missing_locations(tree), "<analysis>", "exec"), set(assigned_names(tree.body))
