"""barn: from particle-physics event files to results.

events = barn.open("data/*.root")
events.draw("Muon.pt", bins=50, range=(0, 100))
"""

import importlib

from .errors import AnalysisError as AnalysisError
from .errors import Error as Error
from .errors import InputError as InputError
from .errors import NotFoundError as NotFoundError
from .errors import SkippedFileWarning as SkippedFileWarning
from .errors import UsageError as UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._batched import batched as batched
    from ._calc import calc as calc
    from ._calc import collect as collect
    from ._calc import cutflow_table as cutflow_table
    from ._calc import efficiency as efficiency
    from ._call import rank as rank
    from ._call import rank_count as rank_count
    from ._dataset import Dataset as Dataset
    from ._dataset import open as open
    from ._fit import Fit as Fit
    from ._fit import fit as fit
    from ._histogram import Axis as Axis
    from ._histogram import Histogram as Histogram
    from ._result import Result as Result
    from ._saved import load as load
    from ._writer import Writer as Writer
    from .extension import BuildError as BuildError
    from .extension import extend as extend
    from .extension import view as view
    from .picture import render as render
    from .picture import watch as watch

# Each public name and the module that defines it. Modules load on first use, so that `import barn` costs nothing.
_HOMES = {
    "Axis": "_histogram",
    "BuildError": "extension",
    "Dataset": "_dataset",
    "Fit": "_fit",
    "Histogram": "_histogram",
    "Result": "_result",
    "Writer": "_writer",
    "batched": "_batched",
    "calc": "_calc",
    "collect": "_calc",
    "cutflow_table": "_calc",
    "efficiency": "_calc",
    "extend": "extension",
    "fit": "_fit",
    "load": "_saved",
    "open": "_dataset",
    "rank": "_call",
    "rank_count": "_call",
    "render": "picture",
    "view": "extension",
    "watch": "picture",
}
_SUBMODULES = ("grid", "model", "shell", "store")

__all__ = ["AnalysisError", "Error", "InputError", "NotFoundError", "SkippedFileWarning", "UsageError", *_HOMES]


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return importlib.import_module(f".{name}", __name__)
    if name == "__version__":
        return importlib.import_module("._lib", __name__).version()
    if name not in _HOMES:
        raise AttributeError(f"module 'barn' has no attribute '{name}'")
    value = globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBMODULES])
