"""The console in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from sigfactor.catalog import ANALYSES
from tests.support.jobs import ENDLESS, NOISE, QUICK, TINY
from tests.support.programs import chromium

NAMES = ["<b>TA", "$x_{", "胫骨前肌", "GM [2]", "<img src=x>"]
TABLE = "\n".join(
    [",".join(NAMES), *(",".join(str(row * step % 7) for step in range(1, 6)) for row in range(40))]
)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=["--disable-quic"])


@pytest.fixture
def page(browser, service, api):
    """Signed in. Any script error, refusal by the policy or outside request fails the test."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on(
        "request",
        lambda sent: (
            sent.url.startswith((service.address, "data:", "blob:")) or faults.append(sent.url)
        ),
    )
    assert "default-src 'none'" in page.goto(service.address).headers["content-security-policy"]
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(f"{api.key}\n")
    expect(page.get_by_role("heading", name="New analysis")).to_be_focused()
    yield page
    page.close()
    assert faults == []


def _drop(page, name, text):
    files = page.evaluate_handle(
        """([name, text]) => {
            const dragged = new DataTransfer();
            dragged.items.add(new File([text], name));
            return dragged;
        }""",
        [name, text],
    )
    page.get_by_text("Drop recordings here").dispatch_event("drop", {"dataTransfer": files})


def _tab_to(page, target):
    expect(target).to_be_attached()
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError("the keyboard does not reach it")


def test_from_a_file_to_a_report_by_keyboard_alone(page, api):
    with page.expect_file_chooser() as choosing:
        _tab_to(page, page.locator("[type=file]"))
        page.keyboard.press("Space")
    choosing.value.set_files(
        {"name": "<i>walk.csv", "mimeType": "text/csv", "buffer": TABLE.encode()}
    )
    _tab_to(page, page.get_by_role("checkbox", name=NAMES[4]))
    page.keyboard.press("Space")
    _tab_to(page, page.get_by_label("Analysis", exact=True))
    page.keyboard.type("nmf")
    _tab_to(page, page.get_by_label("Rank", exact=True))
    page.keyboard.type("2")
    _tab_to(page, page.get_by_label("Labels"))
    page.keyboard.type("patient: <u>p17\n")

    report = page.frame_locator("iframe")
    expect(report.get_by_role("img").first).to_be_visible()
    expect(page.get_by_role("heading", name="nmf: <i>walk.csv")).to_be_visible()
    _tab_to(page, page.get_by_role("button", name="job.json"))
    with page.expect_download() as saving:
        page.keyboard.press("Enter")

    job = json.loads(saving.value.path().read_text())
    assert [channel["name"] for channel in job["result"]["channels"]] == NAMES[:4]
    assert (job["spec"]["rank"], job["labels"]) == (2, {"patient": "<u>p17"})
    assert report.locator("img").first.evaluate("image => image.naturalWidth") > 0
    assert page.locator("main b, main i, main u, main img").count() == 0
    assert api.get("/v1/jobs").json()["items"] == [job]  # looking at the file left nothing

    page.get_by_role("link", name="Change and run again").click()
    expect(page.get_by_label("Rank", exact=True)).to_have_value("2")
    page.get_by_role("link", name="New analysis").click()
    expect(page.get_by_role("checkbox", name=NAMES[0])).to_have_count(0)
    expect(page.get_by_label("Labels")).to_have_value("")


def test_a_bad_file_and_a_wrong_parameter_are_explained_in_place(page):
    _drop(page, "empty.csv", "")
    expect(page.get_by_role("alert").filter(has_text="is empty")).to_be_visible()
    page.get_by_role("button", name="Remove empty.csv").click()
    _drop(page, "walk.csv", TABLE)
    page.get_by_text("More parameters").click()
    page.get_by_label("Starts").fill("0")
    page.get_by_text("More parameters").click()

    page.get_by_role("button", name="Run").click()

    expect(page.get_by_role("alert").filter(has_text="spec.starts")).to_be_visible()
    expect(page.get_by_label("Starts")).to_be_focused()


def test_every_parameter_of_every_analysis_has_a_field(page):
    for name, analysis in ANALYSES.items():
        page.get_by_label("Analysis", exact=True).select_option(name)
        fields = page.locator("[name^='spec.']").evaluate_all(
            "all => all.map(e => e.name.split('.')[1])"
        )
        assert {*fields, "analysis"} == set(analysis.spec.model_json_schema()["properties"])


def test_a_running_job_shows_progress_and_can_be_cancelled(page, api, service):
    job_id = api.submit(api.upload(NOISE), ENDLESS)
    page.goto(f"{service.address}/#/jobs/{job_id}")
    expect(page.get_by_role("progressbar")).to_be_visible()

    page.get_by_role("button", name="Cancel").click()

    expect(page.get_by_role("status")).to_have_text("cancelled")
    assert api.job(job_id)["status"] == "cancelled"


def test_earlier_jobs_are_found_by_label_and_erased_after_asking(page, api):
    kept, doomed = (api.analyze(TINY, QUICK, labels=json.dumps({"patient": p})) for p in "ab")
    page.get_by_role("link", name="Earlier jobs").click()
    expect(page.get_by_text("2 shown")).to_be_visible()
    page.get_by_label("Labels").fill("patient: b")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 shown")).to_be_visible()
    erase = page.get_by_role("button", name=re.compile("Erase"))

    page.once("dialog", lambda dialog: dialog.dismiss())
    erase.click()
    assert api.job(doomed["id"]) == doomed
    page.once("dialog", lambda dialog: dialog.accept())
    erase.click()

    expect(page.get_by_text("No jobs.")).to_be_visible()
    assert api.get("/v1/jobs").json()["items"] == [kept]


def test_a_wrong_key_is_refused_and_forgotten(page):
    page.get_by_role("button", name="Forget key").click()
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    assert page.evaluate("sessionStorage.getItem('key')") is None
