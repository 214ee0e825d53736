"""The wheel and the archive, as an ordinary user of a bare system with glibc 2.28 builds, installs and runs them.

BARN_TEST_WHEEL names a wheel to try instead of building one.
"""

import functools
import http.server
import json
import os
import shutil
import ssl
import subprocess
import sys
import threading
import zipfile

import h5py
import hdf5plugin
import numpy as np
import pytest
import toy_events as toy
from harness import PROJECT, barn
from install import bare
from parallel.launch import isolated
from PIL import Image
from servers import Xrootd

pytestmark = [pytest.mark.system, pytest.mark.timeout(1800)]

MATHS = [
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
]
MATHS += ["cbrt", "erf", "erfc", "gamma", "lgamma"]


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    """The user has the wheel in dist/, and has installed it into the environment venv."""
    system = bare.System(tmp_path_factory.mktemp("wheel") / "system")
    system.run("python3 -m venv venv; mkdir dist")
    if os.environ.get("BARN_TEST_WHEEL"):
        shutil.copy(os.environ["BARN_TEST_WHEEL"], system.home / "dist")
    else:
        system.clone("source")
        system.run("venv/bin/pip wheel -q --no-deps -w dist git+file:///home/user/source")
    system.run("venv/bin/pip install -q dist/*.whl")
    toy.write(system.home / "events.root", toy.make(5000))
    yield system
    shutil.rmtree(system.top.parent)


@pytest.fixture(scope="module")
def wheel(system):
    (path,) = system.home.glob("dist/*.whl")
    return path


def run(system, script, **options):
    return system.run(f". venv/bin/activate; export BARN_CACHE=off; {script}", **options)


def without_files(path):
    """A result with its exact sums, less the lists of files, which have other paths outside the system."""
    return json.loads(path.read_text(), object_hook=lambda part: {**part, "inputs": None, "ledger": None})


def test_the_wheel_is_small_and_has_the_licences_of_what_it_carries(wheel):
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl") and wheel.stat().st_size < 60e6
    folder = "barn/native/share/licenses/barn/"
    with zipfile.ZipFile(wheel) as contents:
        packages = [line.split()[0] for line in contents.read(folder + "CARRIED").decode().splitlines()]
        texts = [name for name in contents.namelist() if name.startswith(folder) and "recipe" not in name]
        assert [name for name in contents.namelist() if b"/build-wheel/" in contents.read(name)] == []
    assert {"arrow", "cairo", "gsl", "hdf5", "libcurl", "libglib", "liblzma", "r-fontliberation"} <= set(packages)
    # SQLite is in the public domain, and FreeType's licence is under another of its names.
    bare_of_text = {name for name in packages if not any(text.startswith(f"{folder}{name}/") for text in texts)}
    assert bare_of_text <= {"libsqlite", "libfreetype6"} and "freetype" in packages


def test_every_module_finds_its_libraries_but_those_of_the_site(system):
    modules = list(system.home.glob("venv/lib/*/site-packages/barn/native/lib/barn/*.so"))
    needs = {module.stem: system.run(f"ldd -r {module.relative_to(system.home)}") for module in modules}
    lacking = {name for name, text in needs.items() if "not found" in text or "undefined" in text}
    assert len(needs) >= 15 and lacking == {"mpi", "mpich", "xrootd"}


def test_an_analysis_has_the_bits_of_the_systems_build_and_its_plots_have_text(system):
    work = shutil.copytree(PROJECT / "examples/ttbar", system.home / "ttbar")
    subprocess.run([sys.executable, "make_samples.py", "samples"], cwd=work, check=True)
    job = "run ttbar.barn --samples samples/samples.json -o"
    barn(*job.split(), "expected.json", cwd=work)
    system.give(work)
    assert "Fontconfig" not in run(system, f"cd ttbar; barn {job} found.json")
    assert without_files(work / "found.json") == without_files(work / "expected.json")

    for experiment in [], ["--experiment", "CMS"], ["--experiment", "LHCb"]:
        barn("plot", "found.json", "4j1b", *experiment, "-o", "expected.png", cwd=work)
        assert run(system, f"cd ttbar; barn plot found.json 4j1b {' '.join(experiment)} -o found.png") == ""
        found, expected = (np.asarray(Image.open(work / f"{n}.png").convert("L"), float) for n in ("found", "expected"))
        # Below the frame there is only text.
        assert (found[-100:] < 128).sum() > 500 and np.mean(abs(found - expected) > 128) < 0.002


def test_maths_has_the_bits_of_the_systems_build(system):
    values = np.random.default_rng(1).lognormal(0, 3, 50_000) * np.resize([1, -1], 50_000)
    np.savetxt(system.home / "values.csv", values, header="x", comments="")
    columns = ", ".join(f"{name}_x={name}(x)" for name in MATHS)
    (system.home / "maths.barn").write_text(f"keep({columns}, power=abs(x) ** 0.37, angle=atan2(x, 3), h=hypot(x, 3))")
    barn("run", "maths.barn", "values.csv", "-o", "expected.csv", cwd=system.home)
    run(system, "barn run maths.barn values.csv -o found.csv")
    assert (system.home / "found.csv").read_bytes() == (system.home / "expected.csv").read_bytes()


def test_formats_fits_models_and_the_store_work(system):
    run(system, "barn scan id,x events.root -o rows.parquet; barn scan id,x rows.parquet -o rows.h5")
    script = """
import barn, pyarrow.parquet
events = barn.open('rows.h5')
print(events.draw('id').sum(), pyarrow.parquet.read_table('rows.parquet')['id'][99])
print(barn.open('rows.parquet').count())"""
    assert run(system, f'python -c "{script}"') == "5000.0 99\n5000\n"
    (system.home / "peak.barn").write_text("hist('h', x, bins=20, range=(0, 1))")
    run(system, "barn run peak.barn events.root -o peak.json")
    for command in [
        "fit peak.json h --signal none --background poly1",
        "model linear events.root --target x --features id",
    ]:
        assert run(system, f"barn {command}") == barn(*command.split(), cwd=system.home).stdout
    (system.home / "few.barn").write_text("cut('few', id < 1000)")
    run(system, "export BARN_STORE=store; barn skim few.barn events.root --to /store/few; barn store reindex")
    assert run(system, "BARN_STORE=store barn scan id /store/few --limit 2000").split()[-1] == "999"


def test_https_trusts_the_authorities_of_a_red_hat_system(system, tmp_path):
    (system.home / "table.csv").write_text("x\n1\n2\n3\n")
    subject = ["-subj", "/CN=server", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "certificate"]
    subprocess.run([*make, *subject], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=system.home)
    debian, red_hat = system.top / "etc/ssl/certs", system.top / "etc/pki/tls/certs"
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stats = f"unset SSL_CERT_FILE; barn stats https://127.0.0.1:{server.server_port}/table.csv"
        assert "certificate" in run(system, stats, status=1)
        red_hat.mkdir(parents=True)
        shutil.copy(tmp_path / "certificate", red_hat / "ca-bundle.crt")
        hidden = debian.rename(debian.with_name("hidden"))
        try:
            assert run(system, stats) == run(system, "barn stats table.csv")
        finally:
            hidden.rename(debian)
            server.shutdown()


def test_blosc_comes_as_an_extra(system, wheel):
    with h5py.File(system.home / "blosc.h5", "w") as file:
        file.create_dataset("x", data=np.arange(5000), **hdf5plugin.Blosc())
    scan = "barn scan x blosc.h5 --where 'x > 4998'"
    assert "barn-hep[hdf5]" in run(system, scan, status=1)
    run(system, f"pip install -q 'dist/{wheel.name}[hdf5]'")
    assert run(system, scan).split()[-1] == "4999"


def test_xrootd_comes_as_an_extra(system, wheel):
    with Xrootd() as server:
        shutil.copy(system.home / "events.root", server.directory)
        draw = f"barn draw x {server.url('root', 'events.root')}"
        assert "barn-hep[xrootd]" in run(system, draw, status=1)
        # XRootD's wheel counts on the system's zlib.
        shutil.copy(system.top / "opt/python/lib/libz.so.1", system.top / "lib64")
        run(system, f"pip install -q 'dist/{wheel.name}[xrootd]'")
        assert run(system, draw) == run(system, "barn draw x events.root")


@pytest.mark.parametrize("mpi", ["system", "openmpi", "mpich"])
def test_mpi_comes_from_the_environment(system, wheel, tmp_path, mpi):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "bin/python", "install", "-q", wheel]
    subprocess.run(pip if mpi == "system" else [*pip, mpi], check=True)
    launcher = "mpirun.openmpi" if mpi == "system" else tmp_path / "bin/mpiexec"
    draw = ["draw", "x", system.home / "events.root"]
    # Open MPI 5 has its own word for more ranks than cores.
    settings = ["env", "-u", "PYTHONPATH", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe"]
    found = subprocess.check_output(isolated(*settings, launcher, "-n", 3, tmp_path / "bin/barn", *draw), text=True)
    assert found == barn(*draw).stdout


def test_the_archive_runs_wherever_it_is_moved_with_no_python(system, wheel, tmp_path):
    path = {**os.environ, "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
    subprocess.run([sys.executable, PROJECT / "packaging/archive.py", wheel], env=path, check=True)
    system.run("tar xf dist/barn-*.tar.gz; mv barn-* 'my tools'")
    (system.home / "recipe.barn").write_text("from barn.physics import nearest\nhist('h', x, range=(0, 1))")
    system.run("PATH='/home/user/my tools/bin'; barn run recipe.barn events.root -o recipe.pdf")
    assert (system.home / "recipe.pdf").stat().st_size > 1000
    assert (system.home / "my tools/share/man/man1/barn.1").read_text() == barn("manual").stdout
    where = "PYTHONPATH='my tools/share/barn/python' python -c 'import barn._place as p; print(p.COMMAND)'"
    assert run(system, where) == "/home/user/my tools/bin/barn\n"
