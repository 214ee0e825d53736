"""Writes the ctypes declarations of the Python package from the C headers.  generate_bindings.py INCLUDE OUTPUT

The headers are plain C with no macros in their types, so a few patterns read them. What these do not understand stops
the build. A test compares every struct's layout with the compiler's.

The module that it writes has each struct and enumerator under its C name, and PROTOTYPES, whose types are made when
first asked for. The type of a callback is OWNER_NAME, such as barn_run_options_on_progress.
"""

import re
import sys
from pathlib import Path

NUMBERS = {
    "bool": "c_bool",
    "char": "c_char",
    "int": "c_int",
    "unsigned": "c_uint",
    "float": "c_float",
    "double": "c_double",
    "size_t": "c_size_t",
    "ptrdiff_t": "c_ssize_t",
    **{f"{sign}int{bits}_t": f"c_{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
NOISE = r"/\*.*?\*/|^#(?:\\\n|[^\n])*|__attribute__\(\(.*?\)\)(?=;)|\bBARN_(?:API|INTERNAL|BEGIN_DECLS|END_DECLS)\b"
AUTOPTR = r"G_DEFINE_AUTO\w+\(.*?\)"


def split(text: str, separator: str) -> list[str]:
    """The parts between those separators that are outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "({[") - (character in ")}]")
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


class Module:
    def __init__(self, include: Path) -> None:
        self.include = include
        self.lines = ["# Generated from barn's headers by python/generate_bindings.py.", "from ctypes import *"]
        self.prototypes: list[str] = []
        self.types = dict(NUMBERS)  # of values, by their names in C
        self.seen: set[Path] = set()

    def read(self, header: Path) -> None:
        if header in self.seen or not header.exists():
            return
        self.seen.add(header)
        text = header.read_text(encoding="utf-8")
        for name in re.findall(r"^#include <(.+)>", text, re.MULTILINE):
            self.read(self.include / name)
        text = re.sub(f"{NOISE}|{AUTOPTR}", " ", text, flags=re.DOTALL | re.MULTILINE)
        for statement in split(" ".join(text.split()), ";"):
            try:
                self.statement(statement)
            except ValueError as error:
                sys.exit(f"{header}: no Python binding for '{statement}': {error}")

    def statement(self, text: str) -> None:
        if found := re.fullmatch(r"(?:typedef )?enum \{(.*)\} ?(\w*)", text):
            self.enum(found[2], found[1])
        elif found := re.fullmatch(r"(?:typedef )?struct (\w*) ?\{(.*)\} ?(\w*)", text):
            self.record("Structure", found[3] or found[1], found[2])
        elif re.fullmatch(r"typedef struct \w+ \w+", text) or text.endswith("...)"):
            pass  # an opaque type is only pointed at, and Python has no use for printf's kin
        elif found := re.fullmatch(r"typedef (.+\(\*\w+\)\(.*\))", text):
            self.types.update(self.declaration(found[1], "callback"))
        elif found := re.fullmatch(r"(?!typedef)([\w *]+?)(\w+)\((.*)\)", text):
            self.prototypes.append(f"    {found[2]!r}: lambda: ({self.signature(found[1], found[3], found[2])},),")
        else:
            raise ValueError("it is no enum, struct or function")

    def enum(self, name: str, body: str) -> None:
        following = "0"
        for item in split(body, ","):
            constant, _, value = (part.strip() for part in item.partition("="))
            self.lines.append(f"{constant} = {value or following}")
            following = f"{constant} + 1"
        if name:
            self.types[name] = "c_int"

    def record(self, kind: str, name: str, body: str) -> None:
        fields: list[tuple[str, str]] = []
        anonymous = []
        for member in split(body, ";"):
            if found := re.fullmatch(r"union \{(.*)\}", member):
                anonymous.append(f"{name}_union{len(anonymous)}")
                self.record("Union", anonymous[-1], found[1])
                fields.append((anonymous[-1], anonymous[-1]))
            else:
                fields += self.declaration(member, name)
        # With no slots, a member that the header lacks is an error and not a new attribute.
        self.lines += [f"class {name}({kind}):", "    __slots__ = ()", f"    _anonymous_ = {anonymous}"]
        self.lines.append(f"    _fields_ = [{', '.join(f'({field!r}, {type})' for field, type in fields)}]")
        self.types[name] = name

    def signature(self, returns: str, parameters: str, owner: str) -> str:
        """The types of the result and then of the parameters."""
        declared = ["" if returns.strip() == "void" else f"{returns} result"]
        declared += split(parameters, ",") if parameters != "void" else []
        return ", ".join(self.parameter(each, owner) if each else "None" for each in declared)

    def parameter(self, text: str, owner: str) -> str:
        if "(" not in text:
            text = re.sub(r"(\w+)\[.*\]", r"*\1", text)  # an array is passed as a pointer
            text += "unnamed" if text.endswith("*") else ""
        return self.declaration(text, owner)[0][1]

    def declaration(self, text: str, owner: str) -> list[tuple[str, str]]:
        """The names and types in `const double *x, y[3]` or `bool (*visit)(void *context)`."""
        if found := re.fullmatch(r"([\w *]+)\(\*(\w+)\)\((.*)\)", text):
            callback = f"{owner}_{found[2]}"
            self.lines.append(f"{callback} = CFUNCTYPE({self.signature(found[1], found[3], callback)})")
            return [(found[2], callback)]
        found = re.fullmatch(r"(const )?((?:struct )?\w+)\b(.*)", text)
        if not found:
            raise ValueError(f"'{text}' has no type")
        declared = []
        for declarator in split(found[3], ","):
            parts = re.fullmatch(r"((?:\* ?|const )*)(\w+)((?:\[[^]]+\])*)", declarator)
            if not parts:
                raise ValueError(f"cannot read '{declarator}'")
            type = self.pointed(found[2], bool(found[1]), parts[1].count("*"))
            for size in reversed(re.findall(r"\[(.+?)\]", parts[3])):
                type += f" * ({size})"
            declared.append((parts[2], type))
        return declared

    def pointed(self, base: str, is_const: bool, stars: int) -> str:
        """The type of `base` behind so many stars."""
        if stars and base == "char":
            # ctypes would turn a text that the caller must free into bytes, and lose its address.
            type, stars = "c_char_p" if is_const else "c_void_p", stars - 1
        elif base in self.types:
            type = self.types[base]
        elif stars:
            type, stars = "c_void_p", stars - 1
        else:
            raise ValueError(f"the type '{base}' is not known")
        return "POINTER(" * stars + type + ")" * stars


def main(include: Path, output: Path) -> None:
    module = Module(include)
    for header in sorted(include.glob("*/*.h")):
        module.read(header)
    output.write_text("\n".join([*module.lines, "PROTOTYPES = {", *module.prototypes, "}", ""]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
