"""Where the library and the command are: inside an installed package, or else in the build tree of a checkout."""

import os


def _find_prefix() -> str:
    package = os.path.dirname(os.path.abspath(__file__))
    checkout = os.path.dirname(os.path.dirname(package))
    places = [os.path.join(package, "native"), os.environ.get("BARN_BUILD") or os.path.join(checkout, "build")]
    for place in places:
        if os.path.exists(os.path.join(place, "lib", "libbarn.so.0")):
            return os.path.abspath(place)
    raise ImportError(f"there is no lib/libbarn.so.0 in {places[1]}; run `make`, set BARN_BUILD, or `pip install .`")


PREFIX = _find_prefix()
COMMAND = os.path.join(PREFIX, "bin" if os.path.basename(PREFIX) == "native" else "", "barn")
