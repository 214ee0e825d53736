"""The page of plots, as text and in Chromium."""

import contextlib
import re

from grid.rig import eventually, isolated
from grid.test_page import Browser
from harness import barn

HOSTILE = "</td></figcaption></title><img src=x onerror=\"document.title='broken'\"><script>alert(1)</script>&amp;"
ANALYSIS = f"""
cut("positive", x > 0)
cut({HOSTILE!r}, x > 1)
hist("muon_pt", x, bins=4, range=(0, 8), label={HOSTILE!r})
hist("Muon_eta", x, bins=4, range=(0, 8))
hist({HOSTILE!r}, x, bins=4, range=(0, 8))
"""


def make_page(directory, *options):
    (directory / "simulated.csv").write_text("x\n" + "3\n" * 11)
    (directory / "seen.csv").write_text("x\n" + "5\n" * 739)
    (directory / "a.barn").write_text(ANALYSIS)
    name = "'" + HOSTILE.replace("'", "''") + "'"
    (directory / "samples.yaml").write_text(
        f"samples:\n  {name}: {{files: simulated.csv, label: {name}}}\n  data: {{files: seen.csv, is_data: true}}\n"
    )
    barn("run", "a.barn", "--samples", "samples.yaml", "-o", "<b>&amp;.json", cwd=directory)
    barn("plot", "<b>&amp;.json", "--note", HOSTILE, "-o", "plots.html", *options, cwd=directory)
    return directory / "plots.html"


def test_a_blinded_page_has_no_count_of_data(tmp_path, write_text):
    def prose(*options):
        return re.sub(r"base64,[^\"]*|sha256-[^']*", "", make_page(tmp_path, *options).read_text())

    assert "739" in prose()
    blinded = prose("Muon_eta", "--options", write_text("plots.yaml", "histograms: {muon_pt: {blind: [4, 6]}}"))
    assert "739" not in blinded and "positive" in blinded


def test_a_page_of_cuts_alone(tmp_path, write_text):
    barn(
        "run", write_text("a.barn", 'cut("positive", x > 0)'), write_text("a.csv", "x\n1\n"), "-o", tmp_path / "a.json"
    )
    for _ in range(2):  # a page may replace a page
        barn("plot", tmp_path / "a.json", "-o", tmp_path / "a.html")
    assert "positive" in (tmp_path / "a.html").read_text()


@isolated
def test_the_page_in_a_browser(tmp_path):
    page = make_page(tmp_path)
    with contextlib.closing(Browser(tmp_path / "profile")) as browser:

        def visible(selector):
            every = f"[...document.querySelectorAll({selector!r})]"
            return browser.evaluate(f"{every}.filter(e => e.checkVisibility()).map(e => e.textContent)")

        def search(words):
            browser.evaluate("document.querySelector('input').focus(); document.querySelector('input').select()")
            browser.call("Input.insertText", text=words)
            return visible("figcaption"), visible("tr > :first-child")[1:]

        browser.call("Page.navigate", url=page.as_uri())
        eventually(lambda: browser.shown("output") == "3 of 3 plots")
        eventually(lambda: browser.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 3)
        assert visible("figcaption") == ["muon_pt", "Muon_eta", HOSTILE]
        assert visible("th, td").count(HOSTILE) == 2
        assert browser.evaluate("[document.title, document.scripts.length]") == ["<b>&amp;", 1]
        assert browser.evaluate("performance.getEntriesByType('resource').length") == 0

        assert search("MUON") == (["muon_pt", "Muon_eta"], [])
        assert search("eta mu") == (["Muon_eta"], [])
        assert browser.shown("output") == "1 of 3 plots"
        assert search("<script>") == ([HOSTILE], [HOSTILE])
        assert search("posit") == ([], ["positive"])
