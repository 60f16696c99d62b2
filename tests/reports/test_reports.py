import base64
import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import rc_context
from pypdf import PdfReader

import sigfactor
from sigfactor.catalog import ANALYSES
from sigfactor.errors import InputError, Notice
from sigfactor.reporting import finding
from sigfactor.runner import analyze
from tests.support.reports import AWKWARD, Page, drawn, outline, pixels, recording_of

CSS = (Path(sigfactor.__file__).parent / "reports" / "report.css").read_text()
SHA256 = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
ABOUT = {
    "inputs": [{"role": "data", "name": "<i>步态.c3d", "sha256": SHA256, "start_s": 2.5}],
    "labels": {f"label{index}": text for index, text in enumerate(AWKWARD)},
    "versions": {"sigfactor": "1.2.3", "numpy": "4.5"},
}
TAGS = {
    *("html", "head", "meta", "title", "style", "body", "main", "h1", "h2", "p", "dl", "dt", "dd"),
    *("figure", "img", "figcaption", "div", "table", "thead", "tbody", "tr", "th", "td", "code"),
    *("footer", "span", "svg", "use", "defs", "path"),
}


def pdf_text(content):
    return " ".join(
        word
        for page in PdfReader(io.BytesIO(content)).pages
        for word in page.extract_text().split()
    )


@pytest.mark.parametrize("analysis", ANALYSES)
def test_every_analysis_gives_a_page_that_needs_nothing_else(run_of, analysis):
    run = run_of(analysis)
    content, said = drawn(run, "report.html", **ABOUT), outline(run, **ABOUT)
    page = Page(content)

    assert len(content) < 2_000_000
    assert {tag for tag, _ in page.tags} <= TAGS
    assert [tag for tag, _ in page.tags].count("style") == 1
    assert page.css == CSS
    for _, attributes in page.tags:
        assert not [name for name in attributes if name == "style" or name.startswith("on")]
        assert attributes.get("href", "#").startswith("#")
    images = [attributes for tag, attributes in page.tags if tag == "img"]
    assert len(images) == len(said["figures"]) > 0
    for image in images:
        assert image["alt"]
        svg = base64.b64decode(
            image["src"].removeprefix("data:image/svg+xml;base64,"), validate=True
        )
        for element in ElementTree.fromstring(svg).iter():
            assert element.tag.split("}")[1] not in ("script", "text", "b")
            links = [value for name, value in element.attrib.items() if name.endswith("href")]
            assert all(link.startswith(("#", "data:")) for link in links)

    names = [figure["name"] for figure in said["figures"]]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("[a-z0-9_]{1,60}", name) for name in names)
    assert said["finding"] == finding(run.spec, run.outcome.result)
    parts = [said["finding"], f"1. {said['figures'][0]['title']}", "\nWarnings\n", "\nMethods\n"]
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)
    clinical = analysis in ("synergies", "cohort", "compare")
    assert ("not a certified medical device" in page.text) == clinical


@pytest.mark.parametrize("analysis", ANALYSES)
def test_every_analysis_gives_a_pdf_with_its_figures_and_checksum(run_of, analysis):
    run = run_of(analysis)
    text, said = pdf_text(drawn(run, "report.pdf", **ABOUT)), outline(run)

    assert text.startswith(f"{said['title']} {said['finding'][:12]}")
    assert f"{len(said['figures'])}. {said['figures'][-1]['title']}" in text
    assert SHA256 in text
    assert ("not a certified medical device" in text) == bool(said["disclaimer"])


@pytest.mark.parametrize("analysis", ANALYSES)
def test_methods_hold_every_parameter_the_version_and_the_inputs(run_of, analysis):
    run = run_of(analysis)
    methods = outline(run, **ABOUT)["methods"]

    for name in run.spec.model_dump():
        assert re.search(rf"\b{name}(\.\w+)* = ", methods)
    assert "sigfactor 1.2.3 (numpy 4.5)" in methods
    assert f"<i>步态.c3d, read with start_s = 2.5, SHA-256 {SHA256}" in methods
    assert not re.search(r"\b(None|nan|True|False)\b", methods)


def test_users_text_stays_text(run_of):
    run = replace(run_of("nmf"), warnings=[Notice("odd", "<script>#panic() 警告")])
    page = Page(drawn(run, "report.html", **ABOUT))

    for text in (page.text, pdf_text(drawn(run, "report.pdf", **ABOUT))):
        for name in (*AWKWARD[:4], r"bell\x07\x00\n\u202e", AWKWARD[5], "<script>#panic()", "警告"):
            assert name in text


def test_a_page_carries_the_outline_of_each_chinese_character(run_of):
    tags = Page(drawn(run_of("nmf"), "report.html", labels={"name": "张伟张"})).tags

    outlines = {f"#{given['id']}": given["d"] for tag, given in tags if tag == "path"}
    first, second, third = (outlines[given["href"]] for tag, given in tags if tag == "use")
    assert first == third != second


def test_a_pdf_embeds_a_font_for_chinese(run_of):
    (page, *_) = PdfReader(io.BytesIO(drawn(run_of("nmf"), "report.pdf", **ABOUT))).pages

    assert any("NotoSansCJK" in font["/BaseFont"] for font in page["/Resources"]["/Font"].values())


def test_a_figure_draws_chinese_with_real_glyphs(run_of):
    svg = drawn(run_of("nmf"), "figure-fit.svg").decode()

    assert len(set(re.findall(r'id="(NotoSansCJK[^"]*)"', svg))) == len(AWKWARD[3])


@pytest.mark.parametrize("name", ["figure-other.svg", "figure-fit.gif", "report.doc", "../fit"])
def test_an_unknown_file_is_refused_with_the_figures_that_exist(run_of, name):
    with pytest.raises(InputError) as caught:
        drawn(run_of("nmf"), name)

    assert caught.value.code == "not_found"
    assert "factors, rank, fit" in caught.value.detail


def test_a_figure_is_the_same_on_any_thread_and_under_any_matplotlib_settings(run_of):
    run = run_of("nmf")
    expected = drawn(run, "figure-fit.svg")

    with rc_context({"text.usetex": True, "font.size": 30}), ThreadPoolExecutor(2) as pool:
        assert set(pool.map(drawn, [run] * 3, ["figure-fit.svg"] * 3)) == {expected}


def test_one_sample_in_a_million_shows():
    def highest_ink(spike):
        V = np.ones((2, 1_000_000), np.float32)
        V[:, 0], V[:, 612_345] = 9, spike  # the first sample fixes the scale
        run = analyze({"analysis": "nmf", "rank": 1, "baseline": "keep"}, recording_of(V))
        image = pixels(run, "factors").astype(int)
        blue = (image[..., 2] - image[..., 0] > 40)[:, int(0.6 * image.shape[1]) :]
        return blue.any(axis=1).argmax()

    assert highest_ink(8) < highest_ink(1) - 100


def test_findings_need_no_plotting_library_and_no_solver():
    code = (
        "import importlib, sys, sigfactor.reporting, sigfactor.catalog as catalog\n"
        "for name in catalog.ANALYSES:\n"
        "    importlib.import_module(f'sigfactor.analyses.{name}.wording')\n"
        "print({'matplotlib', 'typst', 'jinja2', 'numba'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)

    assert done.stdout == "set()\n"


def test_findings_tell_what_was_planted(run_of):
    def said(analysis):
        return outline(run_of(analysis))["finding"]

    assert said("bearing").startswith(f"Fault: inner race of {AWKWARD[0]}{AWKWARD[3]}.")
    assert said("bearing").endswith("The trend is rising.")
    assert "On the left, 4 synergies" in said("synergies")
    assert "On the right, 3 synergies" in said("synergies")
    assert "4 typical synergies" in said("cohort")
    assert "modulation is at 50 Hz" in said("robust_nmf")
    assert f"follows “{AWKWARD[1]}”" in said("fmri")
    assert "8 channels of 3,000 samples at 1000 Hz, lasting 3 s" in said("inspect")
