"""The language's values in plain Python, and each place where their operations depart from Python's."""

import math
import operator

import numpy as np


class EventError(Exception):
    """What barn must report as an error that names the event."""


class Array(list):
    """A field taken from a whole list: operations act on each element."""


class WrittenNone:
    """The None that a comparison names, which a missing value equals."""


class Precision:
    """Remembers whether a function was used whose last digit barn need not share with CPython."""

    is_rough = False


class Vector:
    """A four-vector that arithmetic made."""

    def __init__(self, px, py, pz, e):
        Precision.is_rough = True
        self.px, self.py, self.pz, self.e = self.parts = px, py, pz, e

    @classmethod
    def from_fields(cls, fields):
        spellings = {"m": "mass", "energy": "e"}
        f = {spellings.get(name.lower(), name.lower()): value for name, value in fields.items()}
        if any(f.get(part, 0) is None for part in ("px", "py", "pz", "pt", "eta", "phi", "e", "mass")):
            return None
        if "px" in f and "py" in f:
            px, py, pz = f["px"], f["py"], f.get("pz", 0.0)
        else:
            px, py, pz = (
                f["pt"] * math.cos(f["phi"]),
                f["pt"] * math.sin(f["phi"]),
                f["pt"] * math.sinh(f.get("eta", 0)),
            )
        mass = f.get("mass", 0.0)
        return cls(px, py, pz, f["e"] if "e" in f else math.sqrt(px * px + py * py + pz * pz + mass * abs(mass)))

    pt = property(lambda v: math.hypot(v.px, v.py))
    p = property(lambda v: math.hypot(v.px, v.py, v.pz))
    phi = property(lambda v: math.atan2(v.py, v.px))
    eta = property(lambda v: math.asinh(v.pz / v.pt) if v.pt else 0.0)
    rapidity = property(lambda v: 0.5 * math.log((v.e + v.pz) / (v.e - v.pz)))

    @property
    def mass(self):
        square = self.e**2 - self.px**2 - self.py**2 - self.pz**2
        return math.copysign(math.sqrt(abs(square)), square)


class Record:
    """Named fields. Copies that field assignment makes share the identity."""

    def __init__(self, fields, identity=None, kinematics=None):
        self.fields = fields
        self.identity = identity or object()
        self.kinematics = kinematics or fields

    def vector(self):
        return Vector.from_fields(self.kinematics)

    def replaced(self, name, value):
        kinematics = None if self.kinematics is self.fields else self.kinematics
        for kept in ("pt", "eta", "phi", "mass"), ("px", "py", "pz", "mass"):
            if name in kept and self.is_vector():
                kinematics = {part: field(self, part) for part in kept} | {name: value}
                break
        fields = self.fields | {name: value}
        if kinematics and name in kinematics:  # the other fields that spell a part follow
            vector = Record(kinematics)
            fields |= {
                part: field(vector, part) for part in fields.keys() & {"pt", "eta", "phi", "px", "py", "pz", "e"}
            }
        return Record(fields, self.identity, kinematics)

    def is_vector(self):
        names = {name.lower() for name in self.kinematics}
        return names >= {"px", "py"} or names >= {"pt", "phi"}


def is_vector(value):
    return isinstance(value, Vector | Record)


def as_vector(value):
    return value.vector() if isinstance(value, Record) else value


def elementwise(function):
    """Make a function of single values take arrays as well, as NumPy would."""

    def apply(*arguments):
        lengths = {len(argument) for argument in arguments if isinstance(argument, Array)}
        if not lengths:
            return function(*arguments)
        if len(lengths) > 1:
            raise EventError("arrays of unequal length")
        rows = [[a[i] if isinstance(a, Array) else a for a in arguments] for i in range(lengths.pop())]
        return Array(apply(*row) for row in rows)

    return apply


def of_numbers(function):
    """A function that passes None on, and takes arrays."""
    return elementwise(lambda *arguments: None if any(a is None for a in arguments) else function(*arguments))


def as_numpy_does(function, *arguments):
    with np.errstate(all="ignore"):
        return float(function(*map(np.float64, arguments)))


def checked(value):
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise EventError("integer overflow")
    return value


def field(value, name):
    if value is None:
        return None
    if isinstance(value, list) and name not in ("append", "copy", "pop", "reverse"):
        return Array(field(item, name) for item in value)
    if isinstance(value, Record):
        if name in value.fields:
            return value.fields[name]
        if name in value.kinematics:
            return value.kinematics[name]
        return field(value.vector(), name)
    return getattr(Vector(0.0, 0.0, 0.0, 0.0) if value == 0 else value, name)  # 0 is the sum of no four-vectors


def replaced(owner, name, value):
    if not isinstance(owner, list):
        return owner and owner.replaced(name, value)
    values = value if isinstance(value, list) else [value] * len(owner)
    if len(values) != len(owner):
        raise EventError("a field of another length")
    return [item and item.replaced(name, new) for item, new in zip(owner, values, strict=True)]


def set_field(owner, name, value):
    """Change a record, or those of a list, in place."""
    changed = replaced(owner, name, value)
    for old, new in zip(owner, changed, strict=True) if isinstance(owner, list) else [(owner, changed)]:
        if old is not None:
            vars(old).update(vars(new))


def with_field(owner, name, value, is_input):
    """A whole list, or a name of the input, is defined anew."""
    if is_input or isinstance(owner, list):
        return replaced(owner, name, value)
    set_field(owner, name, value)
    return owner


def vector_arithmetic(name, a, b):
    if name in ("mul", "truediv"):
        vector, number = (as_vector(a), b) if is_vector(a) else (as_vector(b), a)
        return vector and Vector(*(arithmetic(name, part, number) for part in vector.parts))
    a, b = as_vector(a), as_vector(b)
    return a and b and Vector(*map(getattr(operator, name), a.parts, b.parts))


NUMPY_NAMES = {"truediv": np.divide, "floordiv": np.floor_divide, "mod": np.mod, "pow": np.power}


@of_numbers
def arithmetic(name, a, b):
    if is_vector(a) or is_vector(b):
        return vector_arithmetic(name, a, b)
    are_integers = isinstance(a, int) and isinstance(b, int)
    if are_integers and b == 0 and name in ("floordiv", "mod"):
        return None
    if name == "pow" and not (are_integers and b >= 0):
        Precision.is_rough = True
        return as_numpy_does(np.power, a, b)
    try:
        return checked(getattr(operator, name)(a, b))
    except ZeroDivisionError:
        return as_numpy_does(NUMPY_NAMES[name], a, b)


def binary(name, a, b):
    if any(type(operand) in (list, tuple, str, set) for operand in (a, b)):
        return None if a is None or b is None else getattr(operator, name)(a, b)
    return arithmetic(name, a, b)


def in_place(name, a, b):
    result = binary(name, a, list(b) if name == "add" and type(a) is list else b)
    if not isinstance(a, list) or result is None:
        return result
    a[:] = result
    return a


@elementwise
def unary(name, a):
    if name == "not_":
        return not a
    if a is None:
        return None
    if is_vector(a):
        return vector_arithmetic("mul", a, -1)
    return not a if name == "invert" and isinstance(a, bool) else checked(getattr(operator, name)(a))


def is_same(a, b):
    return a.identity is b.identity if isinstance(a, Record) and isinstance(b, Record) else a is b


@elementwise
def compare_values(name, a, b):
    if isinstance(a, WrittenNone) or isinstance(b, WrittenNone):
        return all(side is None or isinstance(side, WrittenNone) for side in (a, b)) == (name == "eq")
    if a is None or b is None:
        return False
    if isinstance(a, Record):
        return is_same(a, b) == (name == "eq")
    return getattr(operator, name)(a, b)


def compare(name, a, b):
    if name in ("is", "is not"):
        return is_same(a, b) == (name == "is")
    if name not in ("in", "not in"):
        return compare_values(name, a, b)
    if isinstance(a, Array):
        return Array(compare(name, item, b) for item in a)
    if b is None or (a is None and (name == "not in" or isinstance(b, str))):
        return False
    found = a in b if isinstance(b, str) else any(compare_values("eq", a, item) for item in b)
    return found == (name == "in")


def logic(name, first, *others):
    """`and` or `or`. The operands after the first are functions, so that they may go unevaluated."""
    for other in others:
        if isinstance(first, Array):
            first = elementwise(lambda a, b: bool(a and b if name == "and" else a or b))(first, other())
        elif bool(first) == (name == "and"):
            first = other()
    return first


def chain(left, name, right, *rest):
    """A comparison of any length. Operands after the first are functions."""
    middle = right()
    outcome = compare(name, left, middle)
    return logic("and", outcome, lambda: chain(middle, *rest)) if rest else outcome


def subscript(value, index, from_end):
    if value is None or index is None:
        return None
    if isinstance(value, dict):
        return value[index]
    if isinstance(index, slice):
        is_view = isinstance(value, Array) and index == slice(None)
        return value if is_view else type(value)(value[index])
    if isinstance(index, Array):
        if any(isinstance(item, bool) for item in index):
            if len(index) != len(value):
                raise EventError("a mask of another length")
            return type(value)(item for item, chosen in zip(value, index, strict=True) if chosen)
        return type(value)(subscript(value, item, from_end) for item in index)
    lowest = -len(value) if from_end else 0
    return value[index] if lowest <= index < len(value) else None


def unpack(value, shape):
    """`shape` is None for a name, or a tuple of shapes."""
    if shape is None:
        return value
    items = [None] * len(shape) if value is None else list(value)
    if len(items) != len(shape):
        raise EventError("the wrong number of values to unpack")
    return tuple(map(unpack, items, shape))


def iterate(value, shape=None):
    return (unpack(item, shape) for item in (() if value is None else value))
