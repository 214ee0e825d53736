"""The build backend that pip calls: scikit-build-core, with compilers and libraries from conda-forge if need be.

A system that has all of barn's libraries gets a build against them. Any other gets the portable wheel, as does
`make wheel`, which sets BARN_PORTABLE.
"""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import prefix
from scikit_build_core import build as scikit_build
from scikit_build_core.build import *  # noqa: F403 (the other hooks)

HERE = Path(__file__).resolve().parent
WORK = HERE.parent / "build-wheel"
LIBRARIES = "glib-2.0 json-c libxxhash yaml-0.1 sleef libdeflate libzstd liblz4 liblzma zlib liblzf"
LIBRARIES += " hdf5 cairo gsl lapacke sqlite3 libcurl"
# These stay the site's own, so only their headers and names are needed. A later version will do at run time.
SITE_PACKAGES = ["xrootd 5.5.*", "openmpi 4.1.* h*", "mpich 4.1.* h*"]


def _system_has_libraries() -> bool:
    return bool(shutil.which("pkg-config")) and subprocess.call(["pkg-config", "--exists", *LIBRARIES.split()]) == 0


def _fetch_libraries() -> Path:
    print(f"Installing compilers and libraries from conda-forge into {WORK}", file=sys.stderr)
    records = prefix.solve(prefix.listed(["build"]))
    # ICU's tables would be a quarter of the wheel. cairo's package asks for it without linking it, so the libraries
    # that can do without are chosen apart.
    records.update(prefix.solve(["libarchive", "libcurl", "libsqlite"], constraints=["icu <0"]))
    # Only this package has the Liberation fonts, which need none of R.
    records["r-fontliberation"] = prefix.solve(["r-fontliberation"])["r-fontliberation"]
    prefix.place(WORK / "prefix", records.values())
    for spec in SITE_PACKAGES:
        name = spec.split()[0]
        prefix.place(WORK / name, [prefix.solve([spec])[name]])
    return WORK / "prefix"


def _use_only(libraries: Path) -> None:
    """Nothing of the user's environment may reach a wheel that is to run elsewhere."""
    for name in [
        "CFLAGS",
        "CXXFLAGS",
        "CPPFLAGS",
        "LDFLAGS",
        "CPATH",
        "LIBRARY_PATH",
        "LD_LIBRARY_PATH",
        "CMAKE_ARGS",
        "CMAKE_PREFIX_PATH",
    ]:
        os.environ.pop(name, None)
    os.environ["PATH"] = f"{libraries}/bin:{os.environ['PATH']}"
    os.environ.update(CC=f"{libraries}/bin/gcc", CXX=f"{libraries}/bin/g++")
    os.environ.update(PKG_CONFIG_LIBDIR=f"{libraries}/lib/pkgconfig:{libraries}/share/pkgconfig", PKG_CONFIG_PATH="")


def build_wheel(  # type: ignore[no-redef]
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    settings = dict(config_settings or {})
    if os.environ.get("BARN_PORTABLE") == "1" or not _system_has_libraries():
        _use_only(_fetch_libraries())
        settings["build-dir"] = str(WORK / "build")
        settings["cmake.define.CMAKE_PROJECT_barn_INCLUDE"] = str(HERE / "portable.cmake")
        settings["cmake.define.BARN_FETCHED"] = str(WORK)
        settings["wheel.tags"] = f"py3-none-manylinux_{prefix.OLDEST_GLIBC.replace('.', '_')}_{platform.machine()}"
        # The metadata that pip asked for earlier lacks that tag.
        metadata_directory = None
    return scikit_build.build_wheel(wheel_directory, settings, metadata_directory)
