"""Runs an analysis on a dask.distributed cluster: a task for each share of the dataset, merged as they come."""

from __future__ import annotations

import importlib
import pickle
import warnings
from types import ModuleType
from typing import Any

from . import _analysis
from ._batched import Batched
from ._call import Call, Settings
from ._dataset import run_analysis
from ._digest import digest_of
from ._inputs import Inputs
from ._lib import function
from ._progress import reporter
from ._result import Result
from .errors import InputError, SkippedFileWarning

_find_files = function("barn_find_analysis_files")
_new_total = function("barn_run_new_total")
_merge_part = function("barn_result_merge_part")

_TASKS_PER_THREAD = 4
_FEWEST_TASKS = 16  # a cluster that scales itself may have no worker yet
_INPUTS_PER_TASK = 8


def _pickle_whole(functions: dict[str, Batched]) -> bytes | None:
    """With the user's own modules in it, since a worker's module of that name may hold other code or values."""
    cloudpickle = importlib.import_module("cloudpickle")
    modules: set[ModuleType] = set()
    digest_of(functions, modules)
    modules = {module for module in modules if module.__name__ not in cloudpickle.list_registry_pickle_by_value()}
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(functions))
    except Exception:  # such as for a lock among a module's globals
        return None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class _Order:
    """What every task needs. It travels to each worker once."""

    def __init__(self, analysis: _analysis.Analysis, inputs: Inputs, settings: Settings, shares: int) -> None:
        self.bundle, self.inputs, self.shares = analysis.pack(), inputs.pack(), shares
        self.settings = Settings(settings.threads, settings.skip_bad_files, progress=False, alone=True)
        digests = analysis.describe_functions()
        whole = _pickle_whole(analysis.functions)
        self._functions = whole or analysis.functions
        # Functions that a worker imports for itself get their digests there, and its results are compared by these.
        self.digests = digests if whole else None

    def functions(self) -> dict[str, Batched]:
        if isinstance(functions := self._functions, bytes):
            self._functions = functions = dict(pickle.loads(functions))
        return functions

    def itself(self) -> _Order:
        return self


def run_share(share: int, order: _Order) -> Result:
    analysis = _analysis.unpack(order.bundle, order.functions())
    order.digests = analysis.describe_functions(order.digests)
    call = Call(order.settings, analysis.raised, warns=False)
    call.options.share, call.options.shares = share, order.shares
    return Result._take(call.make(run_analysis, analysis, Inputs.unpack(order.inputs).handle, call))


def _gather(client: Any, futures: list[Any], total: Result, settings: Settings) -> None:
    arrivals = importlib.import_module("distributed").as_completed(futures, loop=client.loop)
    with reporter(settings.progress) as report:
        for done, future in enumerate(arrivals, 1):
            part: Result = future.result()
            future.release()  # or a worker's death would have it computed again
            _merge_part(total._handle, part._handle)
            report(total.events, done / len(futures))


def run(client: Any, analysis: _analysis.Analysis, inputs: Inputs, settings: Settings) -> Result:
    if not all(hasattr(client, name) for name in ("submit", "map", "nthreads")):
        raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}")
    urls = inputs.urls()
    shares = max(_TASKS_PER_THREAD * sum(client.nthreads().values()), _FEWEST_TASKS, len(urls) // _INPUTS_PER_TASK)
    search = Call(Settings(progress=False, alone=True), warns=False)
    search.make(_find_files, analysis, inputs.handle, search)
    # A task's result can be made again if its worker dies, which scattered data cannot.
    order = client.submit(_Order(analysis, inputs, settings, shares).itself, pure=False)
    total = Result._take(_new_total(analysis, inputs.handle))
    futures = client.map(run_share, range(shares), order=order, pure=False)
    try:
        _gather(client, futures, total, settings)
    except BaseException:
        client.cancel(futures)
        raise
    if total.skipped.keys() and len(total.skipped) == len(set(urls)):
        raise InputError(f"no input could be read: {next(iter(total.skipped.values()))}")
    for url, reason in total.skipped.items():
        warnings.warn(f"left out '{url}': {reason}", SkippedFileWarning, stacklevel=3)
    return total
