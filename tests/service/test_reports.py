import json

from tests.support.jobs import QUICK, TINY


def test_a_report_comes_as_a_page_a_pdf_and_single_figures(api):
    job = api.analyze(TINY, QUICK, labels=json.dumps({"patient": "<b>p17"}))
    path = f"/v1/jobs/{job['id']}"

    page = api.get(f"{path}/report")
    outline = api.get(f"{path}/report?format=json").json()
    figure = f"{path}/figures/{outline['figures'][0]['name']}"

    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "&lt;b&gt;p17" in page.text
    assert "Measured" not in page.text
    assert job["inputs"][0]["sha256"] in outline["methods"]
    assert api.get(f"{path}/report?format=pdf").content.startswith(b"%PDF")
    assert b"<svg" in api.get(figure).content
    assert api.get(figure, params={"format": "png"}).content.startswith(b"\x89PNG")


def test_an_unknown_figure_lists_the_others_and_leaves_nothing(api, service):
    job = api.analyze(TINY, QUICK)
    fields = service.db.hkeys(f"record:{job['id']}")

    answer = api.get(f"/v1/jobs/{job['id']}/figures/nothing")

    assert (answer.status_code, "Its figures are" in answer.json()["detail"]) == (404, True)
    assert set(service.db.hkeys(f"record:{job['id']}")) == set(fields)


def test_a_failed_job_has_no_report(api):
    job = api.analyze(b"", QUICK)
    assert api.get(f"/v1/jobs/{job['id']}/report").json()["code"] == "job_not_succeeded"
