"""Where the library and the command are: inside a wheel, around an installed package, or in a checkout's build tree."""

import os


def _find_prefix() -> str:
    package = os.path.dirname(os.path.abspath(__file__))
    checkout = os.path.dirname(os.path.dirname(package))
    build = os.environ.get("BARN_BUILD") or os.path.join(checkout, "build")
    places = [os.path.join(package, "native"), build]
    if package.endswith("/share/barn/python/barn"):
        places.insert(1, os.path.join(package, "../../../.."))
    for place in places:
        if os.path.exists(os.path.join(place, "lib", "libbarn.so.0")):
            return os.path.abspath(place)
    raise ImportError(f"there is no lib/libbarn.so.0 in {build}; run `make`, set BARN_BUILD, or `pip install .`")


PREFIX = _find_prefix()
COMMAND = os.path.join(PREFIX, "bin" if os.path.exists(os.path.join(PREFIX, "bin", "barn")) else "", "barn")
