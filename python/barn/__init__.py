"""barn: from particle-physics event files to results.

events = barn.open("data/*.root")
events.draw("Muon.pt", bins=50, range=(0, 100))
"""

import importlib

from .errors import AnalysisError as AnalysisError
from .errors import Error as Error
from .errors import InputError as InputError
from .errors import NotFoundError as NotFoundError
from .errors import UsageError as UsageError

# Each public name and the module that defines it. Modules load on first use, so that `import barn` costs nothing.
_HOMES: dict[str, str] = {}
_SUBMODULES = ("grid", "model", "shell", "store")

__all__ = ["AnalysisError", "Error", "InputError", "NotFoundError", "UsageError", *_HOMES]


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return importlib.import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'barn' has no attribute '{name}'")
    value = globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBMODULES])
