"""Datasets: what barn.open returns."""

from __future__ import annotations

import dataclasses
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _analysis, _draw, _guard
from ._call import Call, ProgressFunction, Settings
from ._inputs import Inputs
from ._lib import Handle, encode, encode_optional, function, integer, take_text
from ._result import Profile, Result, free_result
from .errors import UsageError

if TYPE_CHECKING:
    from typing import Unpack

    from ._histogram import Histogram
    from ._rows import Rows
    from ._write import Paths, RowOptions

Functions = Mapping[str, Callable[..., Any]]
Path = str | os.PathLike[str]

run_analysis = function("barn_run")
_cache = function("barn_dataset_cache")
_profile_new = function("barn_profile_new")
_profile_free = function("barn_profile_free")
_profile_table = function("barn_profile_table")
_profile_json = function("barn_profile_json")
_cache_lock = threading.Lock()


def _attach_profile(result: Result, profile: Handle) -> None:
    import json

    text = take_text(_profile_json(profile))
    result._set_extra("profile", text)
    result.profile = Profile(json.loads(text))
    result.profile.table = take_text(_profile_table(profile)).rstrip("\n")


class Dataset:
    """Events from files or memory, and the conditions that select among them. Nothing is read until it is needed."""

    def __init__(self, inputs: Inputs, settings: Settings, conditions: tuple[str, ...] = ()) -> None:
        if not isinstance(inputs, Inputs):
            raise TypeError("datasets come from barn.open()")
        self._inputs, self._settings, self._conditions = inputs, settings, conditions

    def _handle(self) -> Handle:
        return self._inputs.for_call(self._settings)

    def _call(self, threads: int | None = None, analysis: _analysis.Analysis | None = None) -> Call:
        settings = self._settings if threads is None else dataclasses.replace(self._settings, threads=threads)
        return Call(settings, *([analysis.raised] if analysis else []))

    def close(self) -> None:
        """Frees the cache and lets go of data in memory, for the dataset's selections too."""
        self._inputs.close()

    def __enter__(self) -> Dataset:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def files(self) -> list[str]:
        return self._inputs.urls()

    @property
    def columns(self) -> dict[str, str]:
        """The names and types of the first input's columns. "float32[]" is a list in each event."""
        return self._inputs.columns()

    def __repr__(self) -> str:
        try:
            files = self.files
        except UsageError:
            return "<closed barn.Dataset>"
        what = repr(files[0]) if len(files) == 1 else f"{len(files)} inputs"
        return f"<barn.Dataset of {what}{''.join(f' where {condition}' for condition in self._conditions)}>"

    def where(self, condition: str) -> Dataset:
        """The events that pass a further condition. It shows in cut flows under its own text."""
        if not isinstance(condition, str):
            raise TypeError(f"a condition is a string, not {type(condition).__name__}")
        _ = self._inputs.handle, _analysis.make("pass", [condition])  # so that a mistake shows here
        return Dataset(self._inputs, self._settings, (*self._conditions, condition))

    def cache(self) -> Dataset:
        """Loads the columns used so far into memory, and keeps there whatever is read from now on."""
        call = self._call()
        with _cache_lock:
            call.make(_cache, self._handle(), call)
        self._inputs.set_local(False)  # what is cached no longer changes
        return self

    def count(self) -> int:
        """The number of events that pass the conditions."""
        result = self.run("pass")
        return int(result.cutflow[-1].events) if self._conditions else result.events

    def __len__(self) -> int:
        return self.count()

    def __bool__(self) -> bool:
        """True, so that `if events:` does not go through the files to count."""
        return True

    def head(self, n: int = 5) -> Any:
        """The first `n` events that pass the conditions, as a pyarrow.Table of all columns."""
        return self.arrays(limit=n)

    def draw(
        self,
        expression: str,
        bins: int | Sequence[Any] | None = None,
        range: Sequence[Any] | None = None,
        *,
        where: str | None = None,
        weight: str | None = None,
        label: str | Sequence[str] | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> Histogram:
        """A histogram of an expression; "x, y" gives two axes. Without a range or edges, a first pass finds one.

        `bins` is a number, a list of edges, or a tuple with one of these for each axis. A `where` that has the shape
        of the expression selects single values, and such a `weight` weights them.
        """
        return _draw.draw(self, expression, bins, range, where, weight, label, threads, seed)

    def run(
        self,
        analysis: _analysis.Source,
        *,
        functions: Functions | None = None,
        threads: int | None = None,
        seed: int = 0,
        rows: Paths | None = None,
        client: Any = None,
        batch: str | None = None,
        batch_options: str | Sequence[str] = (),
        jobs: int | None = None,
        checkpoint: Path | None = None,
        checkpoint_every: float = 30,
        profile: bool = False,
        limit: int | None = None,
        sample: str | Sequence[str] | None = None,
        variations: str | Sequence[str] | None = None,
        **row_options: Unpack[RowOptions],
    ) -> Result:
        """Runs an analysis: a path, a text, or a function of no arguments.

        `functions` are Python functions that the analysis may call by name: see barn.batched.
        `client` is a dask.distributed.Client whose workers do the reading. With `checkpoint`, a run that was killed
        goes on from that file. With `profile`, result.profile says where the time went.

        `rows` is a file for the rows of keep(), or a list of them, written in the same pass. It takes the
        `compression`, `rntuple`, `aligned` and `force` of write(), and gets no histograms.

        `batch` is "slurm" or "htcondor", which then gets so many `jobs` of `threads` each. `batch_options` are for
        sbatch or the submit file. After an interruption, the same call picks the jobs up.

        For a quick look, `limit` reads only the first events of each sample, `sample` names the samples or groups to
        read, and `variations` those to compute. Both take patterns such as "jes*"; "none" gives no variation.
        """
        if batch is None and (batch_options or jobs is not None):
            raise UsageError('batch_options and jobs need batch="slurm" or "htcondor"')
        if batch is not None and (client is not None or functions or checkpoint or profile):
            raise UsageError("a batch run takes no client, Python functions, checkpoint or profile")
        if rows is not None and (client is not None or checkpoint or limit is not None or variations is not None):
            raise UsageError("a run that writes rows takes no client, checkpoint, limit or variations")
        compiled = _analysis.make(analysis, self._conditions, functions, seed)
        files = None
        if rows is not None or row_options:
            from ._write import row_files

            files = row_files(self, compiled, rows, row_options)
        if variations is not None:
            compiled.choose_variations(variations)
        if client is None:
            self._inputs.for_call(self._settings)
        most = None if limit is None else integer(limit, "limit", 1, 2**63 - 1)
        inputs = self._inputs.narrowed([sample] if isinstance(sample, str) else sample, most)
        if client is not None:
            if checkpoint or profile:
                raise UsageError(
                    "a run on Dask has no checkpoint or profile; Dask retries tasks, and shows their times"
                )
            from . import _dask

            result = _dask.run(client, compiled, inputs, dataclasses.replace(self._settings, threads=threads or 1))
        elif batch is not None:
            from . import _batch

            call = self._call(threads or 1, compiled)
            result = _batch.run(compiled, inputs.handle, call, batch, batch_options, jobs, files)
        else:
            compiled.describe_functions()
            call = self._call(threads, compiled)
            call.options.checkpoint = encode_optional(checkpoint, "checkpoint")
            call.options.checkpoint_seconds = checkpoint_every
            spent = Handle(_profile_new(), _profile_free) if profile else None
            call.options.profile = spent._as_parameter_ if spent else None
            call.needs = spent
            if files:
                result = files.write(compiled, inputs.handle, call)
            else:
                result = Result._take(call.make(run_analysis, compiled, inputs.handle, call, release=free_result))
            if spent:
                _attach_profile(result, spent)
        return self._sign(result, compiled)

    def _sign(self, result: Result, compiled: _analysis.Analysis) -> Result:
        """Notes what a result was made from."""
        result._guards = (_guard.of_run(self._inputs.handle, compiled, self._inputs.samples_file),)
        result._set_extra("analysis", f'"{compiled.hash()}"')
        return result

    def _keeping(
        self, what: Sequence[Any], analysis: Any, functions: Functions | None, seed: int
    ) -> _analysis.Analysis:
        """The analysis that keeps the expressions, or else the one that is given, or else one that keeps all."""
        if (
            len(what) == 1
            and analysis is None
            and (callable(what[0]) or _analysis.is_path(what[0]) and str(what[0]).endswith(".barn"))
        ):
            analysis, what = what[0], []
        if what and analysis is not None:
            raise TypeError("give expressions or an analysis, not both")
        if len(what) == 1 and isinstance(what[0], list | tuple):
            what = what[0]
        if what:
            joined = ", ".join(encode(each, "an expression").decode() for each in what)
            compiled = _analysis.select(joined, self._conditions, functions, seed)
        else:
            everything = ", ".join(f"{name!r}: col({name!r})" for name in self.columns) if analysis is None else ""
            compiled = _analysis.make(
                f"keep(**{{{everything}}})" if analysis is None else analysis, self._conditions, functions, seed
            )
        return compiled

    def _rows(
        self,
        what: Sequence[Any],
        analysis: Any,
        functions: Functions | None,
        seed: int,
        threads: int | None,
        **how: Any,
    ) -> Rows:
        from ._rows import Rows

        compiled = self._keeping(what, analysis, functions, seed)
        return Rows(compiled, self._handle(), self._call(threads, compiled), **how)

    def write(
        self,
        path: Paths,
        *expressions: Any,
        analysis: _analysis.Source | None = None,
        compression: str | None = None,
        rntuple: bool = False,
        aligned: bool = False,
        names: str | None = None,
        force: bool = False,
        functions: Functions | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> Result:
        """Writes the rows that arrays() would give to a file, whose ending chooses its format. Returns the result.

        A .root file gets a TTree, or with `rntuple` an RNTuple, and the histograms under the template `names`.
        `compression` is a name such as "zstd", perhaps with a level: "zstd:5". Events that barn did not write are
        replaced only with `force`, and an input never. A list of paths is written in one pass.

        A path with {file} makes a file for each input. With `aligned` it has a row for every event, and is a friend.
        """
        from ._write import RowFiles, RowOptions

        compiled = self._keeping(expressions, analysis, functions, seed)
        inputs = self._handle()
        how = RowOptions(compression=compression, rntuple=rntuple, aligned=aligned, force=force)
        files = RowFiles(self, compiled, path, how, histograms=True, names=names)
        compiled.describe_functions()
        return self._sign(files.write(compiled, inputs, self._call(threads, compiled)), compiled)

    def arrays(
        self,
        *expressions: Any,
        analysis: _analysis.Source | None = None,
        limit: int | None = None,
        functions: Functions | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> Any:
        """A pyarrow.Table, in input order: of the expressions, of what an analysis keeps, or else of all columns.

        Under MPI every rank gets all rows.
        """
        most = 0 if limit is None else max(integer(limit, "limit", 0, 2**63 - 1), 1)
        rows = self._rows(expressions, analysis, functions, seed, threads, rows=1 << 20, limit=most, everywhere=True)
        return rows.table().slice(0, limit)

    def iterate(
        self,
        *expressions: Any,
        analysis: _analysis.Source | None = None,
        rows: int = 100_000,
        functions: Functions | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> Any:
        """As arrays(), in bounded memory: a pyarrow.RecordBatchReader, which yields batches of `rows` rows.

        Under MPI each rank gets a part of the rows.
        """
        import importlib

        size = integer(rows, "rows", 1, 2**31 - 1)
        scan = self._rows(expressions, analysis, functions, seed, threads, rows=size, limit=0, everywhere=False)
        return importlib.import_module("pyarrow").RecordBatchReader.from_batches(scan.schema, scan.batches())


def open(
    *inputs: Any,
    tree: str | None = None,
    samples: Path | Mapping[str, Any] | None = None,
    skip_bad_files: bool = False,
    threads: int | None = None,
    progress: bool | ProgressFunction = True,
    local: bool | None = None,
    alone: bool = False,
    friends: Any = None,
    friend_key: str | Sequence[str] | None = None,
    unique: str | Sequence[str] | None = None,
    **format_options: object,
) -> Dataset:
    """A dataset of paths, globs, URLs, "@list.txt" and /store/ names, or of `samples`: a file, or the same as a dict.

    An input may also be data in memory, which is not copied: a dict of arrays, a NumPy record array, a pandas, Polars
    or Awkward table, or anything else with __arrow_c_stream__. Other keywords are the command's options for file
    formats, such as event_key="run,evt". `progress` may be a function of the events done and the fraction.

    `friends` has more columns for the same events: an input, a list of inputs, or a dict of them by name. Their rows
    match by position, or by the columns of `friend_key`. Of the events with one `unique` key, only the first is read.

    Under MPI, all ranks make the same calls and share the work. With `local`, each rank's inputs are its own part of
    the events; that is the default for data in memory that differs between ranks. With `alone`, a rank works by itself.
    """
    settings = Settings(threads, bool(skip_bad_files), progress, bool(alone))
    opened = Inputs.new(tree, format_options)
    opened.add(inputs)
    if samples is not None:
        opened.add_samples(samples)
    if local is not None:
        opened.set_local(local)
    if not local and not opened.urls():
        raise UsageError("there is no input")
    opened.join(friends, friend_key, unique)
    return Dataset(opened, settings)
