"""The Python package's view of the headers is the compiler's."""

import ctypes
import re
import subprocess
import sys

import pytest
from barn._lib import c, library
from harness import PROJECT

INCLUDE = PROJECT / "include"
GENERATOR = PROJECT / "python" / "generate_bindings.py"


def layout_claims(name, struct):
    spelt = f"struct {name}" if name.startswith("Arrow") else name
    yield f"sizeof({spelt}) == {ctypes.sizeof(struct)}"
    for member, field in vars(struct).items():
        if hasattr(field, "offset") and member not in struct._anonymous_:
            yield f"offsetof({spelt}, {member}) == {field.offset} && sizeof((({spelt} *)0)->{member}) == {field.size}"


def test_layouts_and_constants_are_the_compilers():
    claims = [f"{name} == {value}" for name, value in vars(c).items() if name.startswith("BARN_")]
    for name, value in vars(c).items():
        if hasattr(value, "_fields_") and issubclass(value, ctypes.Structure):
            claims += layout_claims(name, value)
    assert any("barn_field, original" in claim for claim in claims)
    lines = [f'#include "{header}"' for header in INCLUDE.glob("*/*.h")]
    lines += [f'_Static_assert({claim}, "{claim}");' for claim in claims]
    subprocess.run(["cc", "-fsyntax-only", "-I", INCLUDE, "-xc", "-"], input="\n".join(lines), text=True, check=True)


def test_every_prototype_is_a_symbol_of_the_library():
    assert [name for name, types in c.PROTOTYPES.items() if not (hasattr(library, name) and types())] == []


def test_the_package_names_only_what_the_headers_have():
    text = "".join(path.read_text() for path in (PROJECT / "python" / "barn").rglob("*.py"))
    assert set(re.findall(r"\bc\.((?:barn|BARN)_\w+)", text)) - vars(c).keys() == set()
    assert set(re.findall(r'\bfunction\("(\w+)"', text)) - c.PROTOTYPES.keys() == set()


def test_a_member_that_the_header_lacks_is_an_error():
    with pytest.raises(AttributeError):
        c.barn_run_options(thread=2)


def test_a_declaration_that_is_not_understood_stops_the_build(tmp_path):
    (tmp_path / "barn").mkdir()
    (tmp_path / "barn" / "odd.h").write_text("typedef struct { int flag : 1; } barn_odd;")
    done = subprocess.run([sys.executable, GENERATOR, tmp_path, tmp_path / "out.py"], capture_output=True, text=True)
    assert done.returncode == 1 and "odd.h: no Python binding" in done.stderr
