"""The rows of an analysis, to a file."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from . import _guard
from ._analysis import Analysis
from ._call import Call
from ._lib import encode, encode_optional, function
from ._result import Result, free_result

if TYPE_CHECKING:
    from ._inputs import Inputs
