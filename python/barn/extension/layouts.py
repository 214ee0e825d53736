"""Learns from the compiler where the members of each struct are, so that an array of structs has a record type."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy


class _Member(ctypes.Structure):
    """A row of barn_members; see barn.i."""

    _fields_ = [
        *((name, ctypes.c_char_p) for name in ("owner", "name", "struct")),
        ("code", ctypes.c_char),
        ("owner_size", ctypes.c_size_t),
        ("offset", ctypes.c_size_t),
        ("dimensions", ctypes.c_int),
        ("sizes", ctypes.c_size_t * 4),
    ]


def _attributes(node: ElementTree.Element) -> dict[str, str]:
    return {each.attrib["name"]: each.attrib["value"] for each in node.findall("attributelist/attribute")}


def table(tree: Path) -> str:
    """The C table of members, for the structs in SWIG's parse tree."""
    rows = []
    for struct in ElementTree.fromstring(tree.read_bytes().decode("latin-1")).iter("class"):
        about = _attributes(struct)
        if "sym_name" not in about or "classtype" not in about or "feature_ignore" in about:
            continue
        for member in map(_attributes, struct.findall("cdecl")):
            steps = member.get("decl", "").split(".")[:-1]
            is_array = all(step.startswith("a(") and step != "a()" for step in steps)
            if member.get("kind") == "variable" and "bitfield" not in member and is_array and len(steps) < 4:
                names = f'"{about["sym_name"]}", "{member["name"]}", "{member["type"].split()[-1]}"'
                parts = [member["name"] + "[0]" * depth for depth in range(len(steps) + 1)]
                sizes = ", ".join(f"sizeof((({about['classtype']} *)0)->{part})" for part in parts)
                place = f"BARN_MEMBER({about['classtype']}, {parts[0]}, {parts[-1]})"
                rows.append(f"    {{{names}, {place}, {len(steps)}, {{{sizes}}}}},\n")
    return f"SWIGEXPORT const barn_member barn_members[] = {{\n{''.join(rows)}    {{0}}}};\n"


def read(library: Path, names: Mapping[str, Any]) -> dict[type, numpy.dtype[Any]]:
    """The record type of each of a module's struct classes. Pointers and bit fields are gaps in it."""
    rows = ctypes.pointer(_Member.in_dll(ctypes.CDLL(str(library)), "barn_members"))
    fields: dict[bytes, dict[str, tuple[Any, int]]] = {}
    types: dict[bytes, numpy.dtype[Any]] = {}
    index = 0
    while (row := rows[index]).owner:
        index += 1
        item = numpy.dtype(row.code.decode()) if row.code != b"\0" else types.get(row.struct)
        if item is None or item.itemsize != row.sizes[row.dimensions]:
            continue
        shape = tuple(row.sizes[depth] // max(row.sizes[depth + 1], 1) for depth in range(row.dimensions))
        members = fields.setdefault(row.owner, {})
        members[row.name.decode()] = numpy.dtype((item, shape)), row.offset
        formats, offsets = zip(*members.values(), strict=True)
        layout: Any = {"names": list(members), "formats": formats, "offsets": offsets, "itemsize": row.owner_size}
        types[row.owner] = numpy.dtype(layout)
    return {names[owner.decode()]: layout for owner, layout in types.items() if owner.decode() in names}
