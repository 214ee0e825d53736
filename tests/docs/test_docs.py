"""Every example in the README, in docs/ and in the help of the basic commands runs. See page.py for the fences."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from docs.page import check_output, examples
from harness import BUILD, DEPS, PROJECT, barn
from PIL import Image

from docs import expected

PAGES = sorted([*PROJECT.glob("README.md"), *PROJECT.glob("CONTRIBUTING.md"), *PROJECT.glob("docs/*.md")])
BASIC_VERBS = ["ls", "stats", "scan", "draw", "explain", "run", "merge", "plot"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    subprocess.run([sys.executable, PROJECT / "examples/demo/make_events.py", directory], check=True)
    return directory


@pytest.fixture
def run_in_demo(demo, tmp_path):
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    env = os.environ | {
        "PATH": os.pathsep.join([str(BUILD), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(PROJECT / "python"),
        "BARN_BUILD": str(BUILD),
        "BARN_SOURCE": str(PROJECT),
        "BARN_STORE": str(tmp_path / "store"),
        "MPLBACKEND": "agg",
    }

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples(page, run_in_demo, demo, tmp_path):
    run_in_demo(sys.executable, Path(__file__).with_name("page.py"), page)
    for words, check in expected.CHECKS.get(page.name, []):
        line = next(line for line, _, title, text in examples(page) if not title and words in text)
        check((tmp_path / "printed" / str(line)).read_text(), expected.read_events(demo))
    for name in re.findall(r'src="images/gallery/(.+?)"', page.read_text()):
        check_picture(PROJECT / "docs/images/gallery" / name, tmp_path / name)


def check_picture(shown, made):
    """Coarsely, since fonts and their rendering differ a little between systems."""
    if DEPS.exists() and not subprocess.check_output(["fc-list", "Liberation Serif"]):
        pytest.skip("the examples ran, but their pictures cannot be compared without the Liberation fonts")
    one, other = (np.array(Image.open(path).convert("RGB").reduce(20), float) for path in (shown, made))
    assert (abs(one - other) > 40).mean() < 0.002, f"{shown.name} is out of date: run tools/gallery"


def test_a_page_that_shows_another_number_fails():
    check_output("a 1\nc 3\n", "  a 1\nb 2\nc 3\n")
    for shown in ("a 2\n", "c 3\na 1\n"):
        with pytest.raises(SystemExit):
            check_output(shown, "a 1\nb 2\nc 3\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_examples_in_help(run_in_demo):
    script = "barn run dimuon.barn zjets.root -o first.json; barn run dimuon.barn ttbar.root -o second.json\n"
    for verb in BASIC_VERBS:
        example = re.match(r"Example: (.*?)Usage:", barn(verb, "--help").stdout, flags=re.S)[1]
        assert example.startswith(f"barn {verb} ")
        script += example
    run_in_demo("bash", "-e", "-c", script)


def test_every_option_is_in_the_reference():
    reference = (PROJECT / "docs/commands.md").read_text() + (PROJECT / "docs/plots.md").read_text()
    for verb in BASIC_VERBS:
        options = barn(verb, "--help").stdout.partition("\nOptions:\n")[2].partition("\n\n")[0]
        assert [name for name in re.findall(r"^.{6}(--[\w-]+)", options, flags=re.M) if name not in reference] == []


def test_the_demo_shows_the_z_peak(run_in_demo):
    shown = run_in_demo("barn", "run", "dimuon.barn", "events.root")
    assert "█" in shown
    assert 89 < float(re.search(r"mean (\S+)", shown)[1]) < 92
