"""Makes an installation of barn carry its libraries, fonts and their licences.

    bundle.py INSTALLATION PREFIX

PREFIX has the conda packages that it was built with. auditwheel does not serve here, since it leaves GLib, zlib and X11
to the system.
"""

import json
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

# The C and C++ runtimes, and what must match the site's servers and launchers.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|util|pthread|resolv|gcc_s|stdc\+\+|mpi|XrdCl|XrdUtils))\.so.*")
FONTS = re.compile(r"(DejaVuSans|Liberation(Sans|Serif))(-Regular|-(Bold)?(Oblique|Italic)?)?\.ttf")
# Two are compiled in, and the third has the licence of libfreetype6.
ALSO_LICENSED = ["fast_float", "libstdcxx", "freetype"]
LICENCE = re.compile(r"/share/licenses/|/LICENSE$")
# They are named because CMake leaves out a module whose library it does not find.
MODULES = "fit grid_archive grid_https grid_postgres grid_server hdf5 http index lapack parquet plot render"
SITE_MODULES = ["xrootd", "mpi", "mpich"]
# From site-packages/barn/native/lib/barn: pip's XRootD, and the environment's lib/ with pip's or conda's MPI.
SITE_PATHS = "$ORIGIN/../../../../pyxrootd:$ORIGIN/../../../../../.."


def patchelf(*arguments: str | Path) -> list[str]:
    return subprocess.check_output(["patchelf", *arguments], text=True).split()


class Bundle:
    def __init__(self, top: Path, prefix: Path) -> None:
        self.top, self.prefix = top, prefix
        self.carried: set[Path] = set()

    def carry_library(self, name: str) -> str:
        """Gives the copy's name, which is new: a Python that has loaded another version would lend barn that one."""
        source = (self.prefix / "lib" / name).resolve(strict=True)
        copy = self.top / "lib" / name.replace(".so", "-barn.so", 1)
        if not copy.exists():
            self.carried.add(source)
            shutil.copyfile(source, copy)
            subprocess.run([self.prefix / "bin/strip", "--strip-unneeded", copy], check=True)
            self.relink(copy, "$ORIGIN")
            patchelf("--set-soname", copy.name, copy)
        return copy.name

    def relink(self, binary: Path, search: str) -> None:
        # Libraries look for settings and plugins below the prefix, a path that on another machine anybody might make.
        # As many slashes name the system's /etc instead.
        path = bytes(self.prefix)
        binary.write_bytes(binary.read_bytes().replace(path, b"/" * len(path)))
        for name in patchelf("--print-needed", binary):
            is_own = name.startswith("libbarn.") or (binary.parent / name).exists()
            if not is_own and not SYSTEM.fullmatch(name):
                patchelf("--replace-needed", name, self.carry_library(name), binary)
        patchelf("--set-rpath", search, binary)

    def carry_fonts(self) -> None:
        fonts = self.top / "share/barn/fonts"
        fonts.mkdir()
        for font in [*self.prefix.glob("fonts/*.ttf"), *self.prefix.glob("lib/R/**/*.ttf")]:
            if FONTS.fullmatch(font.name):
                self.carried.add(font)
                shutil.copyfile(font, fonts / font.name)

    def carry_licences(self) -> None:
        folder = self.top / "share/licenses/barn"
        lines = []
        for path in sorted(self.prefix.glob("conda-meta/*.json")):
            package = json.loads(path.read_text())
            files = [self.prefix / name for name in package["files"]]
            if package["name"] in ALSO_LICENSED or self.carried.intersection(files):
                info, target = Path(package["extracted_package_dir"]) / "info", folder / package["name"]
                target.mkdir(parents=True)
                # The recipe names the exact source and holds the patches, which the GPL asks for.
                shutil.make_archive(str(target / "recipe"), "gztar", info / "recipe")
                texts = [*info.glob("licenses/**/*"), *(file for file in files if LICENCE.search(str(file)))]
                for text in filter(Path.is_file, texts):
                    shutil.copyfile(text, target / text.name)
                lines.append(f"{package['name']} {package['version']} {package['build']}: {package['license']}")
        (folder / "arrow").mkdir()
        for file in metadata.files("pyarrow") or []:
            if file.name in ("LICENSE.txt", "NOTICE.txt"):
                shutil.copyfile(file.locate(), folder / "arrow" / file.name)
        lines.append(f"arrow {metadata.version('pyarrow')}: Apache-2.0")
        shutil.copyfile(Path(__file__).parent.parent / "LICENSE", folder / "LICENSE")
        (folder / "CARRIED").write_text("\n".join(lines) + "\n")


def main(top: Path, prefix: Path) -> None:
    bundle = Bundle(top, prefix.resolve())
    (top / "lib/libbarn.so").unlink()
    (top / "lib/libbarn.so").write_text("INPUT(libbarn.so.0)\n")
    bundle.relink(top / "bin/barn", "$ORIGIN/../lib")
    bundle.relink(top / "lib/libbarn.so.0", "$ORIGIN")
    for module in MODULES.split():
        bundle.relink(top / f"lib/barn/{module}.so", "$ORIGIN/..:$ORIGIN")
    for module in SITE_MODULES:
        bundle.relink(top / f"lib/barn/{module}.so", f"$ORIGIN/..:{SITE_PATHS}")
    bundle.carry_fonts()
    bundle.carry_licences()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
